"""A TIFF file of several pages: what its axes are, and what its pages say of them after a resize."""

import math
from dataclasses import dataclass, field, replace
from typing import Any
from warnings import warn

import numpy as np
import tifffile

from ...model.errors import InvalidArgument
from . import imagej, ome, shaped
from .geometry import GEO_TAGS, Change
from .metadata import DESCRIPTION, NODATA, ORIENTATION, Metadata
from .tags import BYTE, LONG, Tag, Tags

# tifffile's letters for an axis of which the file says nothing.
_UNNAMED = "IQ"
_IMAGEJ_COUNTS, _IMAGEJ_DATA, _PAGE_NUMBER = 50838, 50839, 297
# Of ImageJ's binary metadata, all that is not laid over the pixels. Labels name the pages.
_IMAGEJ_KEPT = ("Info", "Labels", "Ranges", "LUTs", "Properties")


@dataclass
class Stack:
    #: Of the axes along which the pages lie.
    shape: tuple[int, ...]
    #: tifffile's letters for them, such as "TZC".
    axes: str
    #: Whose description states them: "imagej", "ome", "shaped", or nobody's, "plain".
    kind: str
    #: The letters and sizes of the axes within a page, as the description has them.
    within: tuple[tuple[str, int], ...] = ()
    imagej: dict[str, Any] = field(default_factory=dict)
    #: Of the pages after the first.
    later: list[Metadata] = field(default_factory=list)

    @property
    def is_of_a_microscope(self) -> bool:
        return self.kind in ("imagej", "ome")

    @property
    def _deep_axes(self) -> list[int]:
        if "Z" in self.axes:
            return [self.axes.index("Z")]
        return [axis for axis, letter in enumerate(self.axes) if letter in _UNNAMED and self.shape[axis] > 1]

    @property
    def may_be_deep(self) -> bool:
        return bool(self._deep_axes)

    @property
    def depth_axis(self) -> int:
        if len(self._deep_axes) != 1:
            names = " and ".join(tifffile.TIFF.AXES_NAMES.get(letter, letter) for letter in self.axes)
            why = "it does not say which is depth" if self._deep_axes else "none is depth"
            raise InvalidArgument(f"has its pages along {self.axes} ({names}), and {why}; give only WxH or XxY")
        return self._deep_axes[0]

    def take_tags(self, first: Metadata, by_page: list[Tags], head: int) -> None:
        """`head` is the page that was first in the file, whose tags speak for all."""
        for code in by_page[head].keys() - (by_page[0].keys() - {DESCRIPTION}):
            by_page[0][code] = by_page[head].pop(code)
        self.later = [Metadata() for _ in by_page[1:]]
        if self.imagej.keys() & {"ROI", "Overlays", "Plot"}:
            warn("its ImageJ overlays are dropped", stacklevel=1)
        for metadata, tags in zip([first, *self.later], by_page, strict=True):
            metadata.take_tags({code: tag for code, tag in tags.items() if code != _IMAGEJ_DATA})

    def follow(self, first: Metadata, change: Change, bands: int) -> None:
        """Makes all pages' metadata true of the result, whose `shape` the stack has by now."""
        count, measures_subject = math.prod(self.shape), first.measures_subject(is_stack=True)
        if change.depth_ratio != 1 or len(self.later) != count - 1:
            self._renew_pages(first, count)
        description = first.description
        if self.kind == "shaped":
            first.description = b""
        for metadata in (first, *self.later):
            metadata.follow(change, measures_subject)
        if self.kind == "shaped":
            within = self._resized_within(change, bands)
            axes = self.axes + "".join(letter for letter, _ in within)
            first.description = shaped.of_stack(description, change, [*self.shape, *[n for _, n in within]], axes)
        elif self.kind != "plain":
            first.description = (ome if self.kind == "ome" else imagej).with_pages(first.description, change, count)
        first.tags |= self._imagej_tags(keeps_labels=change.depth_ratio == 1)

    def _renew_pages(self, first: Metadata, count: int) -> None:
        """The later pages are new, and get what all the old ones had in common."""

        def differs(code: int) -> bool:
            tags = [each.tags.get(code) for each in (first, *self.later)]
            return any(tag is None or not np.array_equal(tag.values, first.tags[code].values) for tag in tags)

        stated = {code for each in self.later for code in each.tags} - {DESCRIPTION}
        varying = {code for code in stated if code not in first.tags or differs(code)}
        if varying & GEO_TAGS:
            raise InvalidArgument("has pages that lie at different places on the ground, and so are no volume")
        if varying - {_PAGE_NUMBER}:
            warn("the tags of its single pages are dropped, as the pages are new", stacklevel=1)
        first.drop(*varying, _PAGE_NUMBER)
        common = {code: tag for code, tag in first.tags.items() if code != DESCRIPTION}
        self.later = [replace(first, tags=dict(common), xmp=b"") for _ in range(count - 1)]

    def _resized_within(self, change: Change, bands: int) -> list[tuple[str, int]]:
        sides = dict(zip("YX", change.size, strict=True))
        if math.prod(size for letter, size in self.within if letter not in sides) != bands:  # it had a palette
            return [*sides.items(), ("S", bands)]
        return [(letter, sides.get(letter, size)) for letter, size in self.within]

    def _imagej_tags(self, keeps_labels: bool) -> Tags:
        kept = {name: self.imagej[name] for name in _IMAGEJ_KEPT if name in self.imagej}
        if not keeps_labels and kept.pop("Labels", None):
            warn("the labels of its slices are dropped, as the slices are new", stacklevel=1)
        made = {code: value for code, _, _, value, _ in tifffile.imagej_metadata_tag(kept, "<")}
        return {code: Tag.of(LONG if code == _IMAGEJ_COUNTS else BYTE, value) for code, value in made.items()}


def of(tiff: Any, pages: list[Any]) -> tuple[Stack | None, list[Any]]:
    """The stack that a file's full-size pages form, unless it is one image; and the pages in the order of its axes."""
    first, description = pages[0], pages[0].description.encode()
    count = len(pages) * first.imagedepth
    if count == 1 and tiff.series[0].size <= first.size:
        _refuse_remains(tiff, first, description)
        return None, pages
    _require_alike(pages)
    kind = "ome" if ome.wrote(description) else "imagej" if imagej.wrote(description) else "plain"
    if kind != "plain" and count > 1:
        tiff.is_shaped = False  # tifffile may have added its own description to the one that it was given
    every = tiff.series
    series = every[0]
    if series.kind not in ("ome", "imagej", "shaped", "uniform", "generic"):
        raise InvalidArgument(f"is a stack of the kind {series.kind!r}, whose own metadata cannot be updated")
    if kind != "plain" and series.kind != kind:
        raise InvalidArgument("has several pages, which its description leaves to another file or does not fit")
    # Pages that were appended one by one are a series each.
    if series.kind in ("uniform", "generic") or (series.kind == "shaped" and count > 1 and len(every) == count):
        return Stack((count,), "I", "plain"), pages
    images = ome.images(description) if kind == "ome" else sum(not each.keyframe.is_reduced for each in every)
    if images > 1:
        raise InvalidArgument(f"has several pages that form {images} separate images; only one stack is resized")
    stack = _stated(series, first)
    stack.imagej = (tiff.imagej_metadata or {}) if kind == "imagej" else {}
    if kind == "ome":
        pages = _in_order(series, pages, tiff)
    if math.prod(stack.shape) != count and not (count == 1 and series.is_truncated):
        raise InvalidArgument(f"is damaged: it describes {math.prod(stack.shape)} pages, and has {count}")
    return stack, pages


def _refuse_remains(tiff: Any, page: Any, description: bytes) -> None:
    """Of an ImageJ stack that is cut short, tifffile sees one page. A page split off from one has no more pixels."""
    is_of_many = imagej.wrote(description) and imagej.fields(description).get(b"images", b"1") != b"1"
    if is_of_many and page.is_final and tiff.filehandle.size - page.dataoffsets[0] >= 2 * page.nbytes:
        raise InvalidArgument("is damaged: it is an ImageJ stack that is cut short")


def _require_alike(pages: list[Any]) -> None:
    def traits(page: Any) -> dict[str, object]:
        return {
            "size": (page.imagedepth, page.imagelength, page.imagewidth),
            "type of samples": (page.dtype, page.bitspersample, page.samplesperpixel),
            "palette": None if page.photometric != tifffile.PHOTOMETRIC.PALETTE else np.array(page.colormap).tobytes(),
            "orientation": page.tags.valueof(ORIENTATION, 1),
            "nodata value": page.tags.valueof(NODATA),
        }

    first = traits(pages[0])
    for number, page in enumerate(pages[1:], 2):
        for name, value in traits(page).items():
            if value != first[name]:
                raise InvalidArgument(f"has several pages that differ: page {number} has another {name}")


def _stated(series: Any, page: Any) -> Stack:
    """Parts the axes of a series into those of the pages and those within one."""
    shape, axes = tuple(series.shape), series.axes.upper()
    count = series.size * page.imagedepth // page.size
    lead = next((length for length in range(len(shape)) if math.prod(shape[:length]) == count), len(shape))
    row = axes.find("YX")
    if row < lead or shape[row : row + 2] != (page.imagelength, page.imagewidth) or "S" in axes[:lead]:
        raise InvalidArgument(f"has several pages, which are not the YX planes of its axes, {axes}")
    return Stack(shape[:lead], axes[:lead], series.kind, tuple(zip(axes[lead:], shape[lead:], strict=True)))


def _in_order(series: Any, pages: list[Any], tiff: Any) -> list[Any]:
    """OME may put any plane on any page, and in any file."""
    by_offset = {page.offset: page for page in pages}
    if any(each is None or each.parent is not tiff or each.offset not in by_offset for each in series.pages):
        raise InvalidArgument("describes several pages, of which some are missing or in other files")
    return [by_offset[each.offset] for each in series.pages]
