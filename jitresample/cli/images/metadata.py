"""What a file says besides its samples, and how that changes with their size."""

import io
import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple
from warnings import warn

from ...model.errors import InvalidArgument
from . import descriptions, imagej, ome, shaped
from .geometry import GEO_TAGS, TURNS, Change, ground_spacing, move_georeferencing
from .tags import BYTE, EXIF, INTEROP, LONG, MAKER_NOTE, RATIONAL, SHORT, UNDEFINED, Directories, Tag, Tags

DESCRIPTION, COLOUR_MAP, GDAL_METADATA, NODATA = 270, 320, 42112, 42113
YCBCR_COEFFICIENTS, YCBCR_RANGE, INK_SET = 529, 532, 332
_XMP, _ICC, ORIENTATION = 700, 34675, 274
_X_RESOLUTION, _Y_RESOLUTION, _UNIT = 282, 283, 296
RESOLUTION = (_X_RESOLUTION, _Y_RESOLUTION, _UNIT)
# How the samples were stored, which the writer states anew.
_STORAGE = {*range(254, 267), 273, *range(277, 282), 284, 288, 289, 292, 293, 317, 320, *range(322, 329), 330}
_STORAGE |= {*range(338, 348), 400, *range(512, 522), 530, 531, *range(32995, 32999), 50674}
# Previews, and what is laid over the source's pixels: Photoshop's resources and layers, and ImageJ's overlays.
_OVERLAYS = {34377: "Photoshop resources", 37724: "Photoshop layers", 50839: "ImageJ overlays", 50838: ""}
# In the EXIF directory.
_WIDTH, _HEIGHT, _SENSOR_X, _SENSOR_Y = 40962, 40963, 41486, 41487
_STALE_EXIF = {37122, 37396, 41492}  # bits per pixel, and where the subject is
_RELATED_SIZE = {4097, 4098}
NO_UNIT, INCH, CENTIMETRE = 1, 2, 3


class Resolution(NamedTuple):
    """Pixels per unit. Without a unit it is the shape of a pixel."""

    x: float
    y: float
    unit: int

    def dpi(self) -> tuple[float, float] | None:
        factor = {INCH: 1, CENTIMETRE: 2.54}.get(self.unit)
        return (self.x * factor, self.y * factor) if factor else None

    def tags(self) -> Tags:
        return {_X_RESOLUTION: _rational(self.x), _Y_RESOLUTION: _rational(self.y), _UNIT: Tag.of(SHORT, [self.unit])}


def _rational(value: float) -> Tag:
    fraction = Fraction(min(value, 2**32 - 1)).limit_denominator(max(1, int((2**32 - 1) / (value + 1))))
    return Tag.of(RATIONAL, [fraction.as_integer_ratio()])


def _resolution(tags: Tags) -> Resolution | None:
    if _X_RESOLUTION not in tags:
        return None
    x, y = (tags.get(code, tags[_X_RESOLUTION]).numbers()[0] for code in (_X_RESOLUTION, _Y_RESOLUTION))
    unit = int(tags[_UNIT].numbers()[0]) if _UNIT in tags else INCH
    return Resolution(x, y, unit) if 0 < x < math.inf and 0 < y < math.inf else None


@dataclass
class Metadata:
    #: Of a TIFF file or an EXIF block.
    tags: Tags = field(default_factory=dict)
    #: The byte order of the EXIF block that `tags` came from.
    exif_order: str | None = None
    icc: bytes = b""
    xmp: bytes = b""
    comment: bytes = b""
    resolution: Resolution | None = None
    #: Of a PNG file, as (name, data).
    chunks: list[tuple[bytes, bytes]] = field(default_factory=list)

    def take_tags(self, tags: Tags) -> None:
        self.tags = {code: tag for code, tag in tags.items() if code not in {*_STORAGE, *_OVERLAYS, _ICC, _XMP}}
        self.icc = self.icc or (tags[_ICC].values.tobytes() if _ICC in tags else b"")
        self.xmp = self.xmp or (tags[_XMP].text() if _XMP in tags else b"")
        self.resolution = self.resolution or _resolution(tags)
        if self.exif_order is None:
            self.drop(*RESOLUTION)
        if dropped := [name for code, name in _OVERLAYS.items() if name and code in tags]:
            warn(f"its {' and '.join(dropped)} are dropped", stacklevel=1)

    def take_exif(self, block: bytes) -> None:
        try:
            directories = Directories(io.BytesIO(block.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")))
            self.exif_order = directories.order
            self.take_tags(directories.read())
        except EOFError:
            warn("its EXIF data is damaged, and is dropped", stacklevel=1)
        self.drop(NODATA, YCBCR_COEFFICIENTS, YCBCR_RANGE)

    def drop(self, *codes: int) -> None:
        self.tags = {code: tag for code, tag in self.tags.items() if code not in codes}

    def orientation(self) -> int:
        tag = self.tags.get(ORIENTATION)
        orientation = tag.numbers()[0] if tag else descriptions.xmp_orientation(self.xmp)
        return int(orientation) if orientation in TURNS else 1

    @property
    def description(self) -> bytes:
        return self.tags[DESCRIPTION].text() if DESCRIPTION in self.tags else b""

    @description.setter
    def description(self, text: bytes) -> None:
        if text != self.description:
            self.drop(DESCRIPTION)
            self.tags |= {DESCRIPTION: Tag.of_text(text)} if text else {}

    @property
    def is_georeferenced(self) -> bool:
        return bool(self.tags.keys() & GEO_TAGS)

    def measures_subject(self, is_stack: bool) -> bool:
        """Whether the resolution is that of the subject. A lone picture's is a print size, unless it says otherwise."""
        if descriptions.is_calibrated(self.description):
            return True
        # Writers put this where they know none.
        return is_stack and (self.resolution != (1, 1, NO_UNIT) or self.depth_spacing() is not None)

    def spacing(self, is_stack: bool) -> tuple[float | None, float | None] | None:
        """The width and height of the subject under a stored pixel."""
        if self.is_georeferenced:
            return ground_spacing(self.tags)
        if ome.wrote(self.description):
            return ome.spacing(self.description, b"X"), ome.spacing(self.description, b"Y")
        if scale := dict(self.chunks).get(b"sCAL"):
            width, height = map(float, scale[1:].split(b"\0"))
            return width, height
        if is_stack and all(stated := shaped.spacing(self.description)[:2]):
            return stated[0], stated[1]
        if self.resolution and self.measures_subject(is_stack):
            return 1 / self.resolution.x, 1 / self.resolution.y
        return None

    def depth_spacing(self) -> float | None:
        if ome.wrote(self.description):
            return ome.spacing(self.description, b"Z")
        if imagej.wrote(self.description):
            return imagej.depth_spacing(self.description)
        return shaped.spacing(self.description)[2]

    def require_one_unit(self, axes: int) -> None:
        description = self.description
        writer = ome if ome.wrote(description) else imagej if imagej.wrote(description) else None
        if writer and len(set(units := writer.units(description)[:axes])) > 1:
            raise InvalidArgument(f"has the units {', '.join(units)}; give --spacing a number for each axis")

    def follow(self, change: Change, measures_subject: bool) -> None:
        """Makes everything true of the resized page."""
        self.drop(ORIENTATION)
        self.xmp = descriptions.fresh_xmp(self.xmp)
        move_georeferencing(self.tags, change)
        if GDAL_METADATA in self.tags:
            self.tags[GDAL_METADATA] = Tag.of_text(descriptions.fresh_gdal_metadata(self.tags[GDAL_METADATA].text()))
        self.description = descriptions.fresh_description(self.description, change)
        ratios = change.ratios if measures_subject else (1, 1)

        def moved(old: Resolution) -> Resolution:
            x, y = (old.y, old.x) if change.transposes else (old.x, old.y)
            return Resolution(x / ratios[0], y / ratios[1], old.unit)

        self.resolution = self.resolution and moved(self.resolution)
        if (stated := _resolution(self.tags)) and moved(stated) != stated:
            self.tags |= moved(stated).tags()
        if EXIF in self.tags:
            self.tags[EXIF] = Tag(LONG, _fresh_exif(self.tags[EXIF].values, change))
        self.chunks = [(name, _pixel_size(data, change) if name == b"sCAL" else data) for name, data in self.chunks]

    def tiff_tags(self) -> Tags:
        tags = self.tags | (self.resolution.tags() if self.resolution else {})
        return tags | {
            code: Tag.of(type, data)
            for code, type, data in [(_ICC, UNDEFINED, self.icc), (_XMP, BYTE, self.xmp)]
            if data
        }

    def exif(self, limit: float = math.inf) -> bytes:
        """The tags as an EXIF block, without any thumbnail. The longest go until it has at most `limit` bytes."""
        if not self.tags:
            return b""
        if self.is_georeferenced:
            warn("its georeferencing is kept only as EXIF, which map programs do not read; write .tif", stacklevel=1)
        exif = self.tags[EXIF].values if EXIF in self.tags else {}
        while True:
            start = b"MM\0*\0\0\0\0" if self.exif_order == ">" else b"II*\0\0\0\0\0"
            # A maker's note may hold offsets from the start of the block, so it stays where it was.
            if self.exif_order and MAKER_NOTE in exif:
                start = start.ljust(exif[MAKER_NOTE].offset, b"\0") + exif[MAKER_NOTE].values.tobytes()
            block = io.BytesIO(start)
            Directories(block).replace(self.tags)
            if len(block.getvalue()) <= limit:
                return block.getvalue()
            sizes = [(len(tag.values), code, tags) for tags in (self.tags, exif) for code, tag in tags.items()]
            _, code, tags = max(sizes, key=lambda each: each[0])
            del tags[code]
            exif = self.tags[EXIF].values if EXIF in self.tags else {}
            warn(f"its tag {code} is too long for this format, and is dropped", stacklevel=1)

    def note_losses(self, file_format: str, *held: str) -> None:
        has = {
            "georeferencing": self.is_georeferenced and "tags" not in held,
            "tags": self.tags,
            "XMP": self.xmp,
            "comment": self.comment,
            "text": any(name in (b"tEXt", b"zTXt", b"iTXt") for name, _ in self.chunks),
            "calibration": any(name in (b"sCAL", b"pCAL") for name, _ in self.chunks),
        }
        if lost := [name for name, value in has.items() if value and name not in held]:
            warn(f"{file_format} is written without its {', '.join(lost)}", stacklevel=1)


def _fresh_exif(old: Tags, change: Change) -> Tags:
    tags = {code: tag for code, tag in old.items() if code not in _STALE_EXIF}
    sides = zip((_HEIGHT, _WIDTH), change.size, strict=True)
    tags |= {code: Tag.of(LONG, [side]) for code, side in sides if code in tags}
    sensor = [tags.pop(code).numbers()[0] for code in (_SENSOR_X, _SENSOR_Y) if code in tags]
    if len(sensor) == 2 and all(0 < value < math.inf for value in sensor):
        x, y = sensor[::-1] if change.transposes else sensor
        tags |= {_SENSOR_X: _rational(x / change.ratios[0]), _SENSOR_Y: _rational(y / change.ratios[1])}
    if INTEROP in tags:
        tags[INTEROP] = Tag(LONG, {c: tag for c, tag in tags[INTEROP].values.items() if c not in _RELATED_SIZE})
    return tags


def _pixel_size(chunk: bytes, change: Change) -> bytes:
    """PNG's sCAL: a unit, and the width and height of the subject under one pixel."""
    width, height = map(float, chunk[1:].split(b"\0")[:: -1 if change.transposes else 1])
    return chunk[:1] + b"%r\0%r" % (width * change.ratios[0], height * change.ratios[1])
