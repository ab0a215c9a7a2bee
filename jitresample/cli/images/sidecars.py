"""The files beside an image that place it on the ground: a world file with its .prj, and GDAL's .aux.xml."""

import os
from pathlib import Path
from warnings import warn
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from . import formats
from .geometry import RPC, Change, steps_of
from .metadata import Metadata

# For other formats, the name of a world file may be that of another kind of file.
_WITH_WORLD_FILES = {"TIFF", "PNG", "JPEG", "JPEG2000", "GIF", "BMP", "WEBP"}
_PAM = ".aux.xml"
_WORLD_ORDER, _PAM_ORDER = [0, 2, 4, 1, 3, 5], [1, 2, 0, 4, 5, 3]
# In .aux.xml: what refers to pixels in ways that are not followed, and what sums up the old samples.
_UNMOVABLE = ("Metadata[@domain='RPC']", "Metadata[@domain='GEOLOCATION']", ".//SourceGCPs", ".//CoeffX")
_STALE = ("Histograms", "Metadata[@domain='IMAGE_STRUCTURE']", "Metadata[@domain='OVERVIEWS']")


def _found(image: Path, *endings: str, after_suffix: bool = False) -> list[Path]:
    """The file of each ending that exists, in either letter case."""
    start = image.name if after_suffix else image.stem
    spellings = [[image.with_name(start + each) for each in (ending.lower(), ending.upper())] for ending in endings]
    return [path for paths in spellings for path in list(filter(os.path.isfile, paths))[:1]]


def _world_endings(image: Path) -> tuple[str, ...]:
    """In the order in which GDAL tries them, such as .tfw, .tifw and .wld."""
    suffix = image.suffix.lower()
    return (f"{suffix[:2]}{suffix[-1]}w", f"{suffix}w", ".wld") if formats.named(suffix) in _WITH_WORLD_FILES else ()


def _affine(text: str, path: Path, order: list[int]) -> Array:
    """Takes (x, y, z, 1) in pixels to the ground. `order` has the places of its rows' six numbers in the text."""
    try:
        numbers = np.array(text.split(), np.float64)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) != len(order) or not np.isfinite(numbers).all():
        raise InvalidArgument(f"{path.name} beside it does not hold the six numbers of a transform")
    return np.insert(numbers[order].reshape(2, 3), 2, 0, axis=1)


def _numbers(affine: Array, order: list[int]) -> list[str]:
    return list(map(repr, np.delete(affine, 2, axis=1).ravel()[np.argsort(order)].tolist()))


class Sidecars:
    def __init__(self, image: Path) -> None:
        self._image, self._world, self._pam = image, None, None
        self._worlds, self._pams = _found(image, *_world_endings(image)), _found(image, _PAM, after_suffix=True)
        if self._worlds:
            # Programs write the decimal comma of their locale.
            text = self._worlds[0].read_text("utf-8-sig", "replace").replace(",", ".")
            self._world = _affine(text, self._worlds[0], _WORLD_ORDER)
        if self._pams:
            try:
                self._pam = ElementTree.parse(self._pams[0]).getroot()
            except ElementTree.ParseError as error:
                raise InvalidArgument(f"{self._pams[0].name} beside it is damaged: {error}") from None

    def refuse_unmovable(self, metadata: Metadata) -> None:
        image = self._image
        paths = _found(image, ".msk", after_suffix=True)
        paths += _found(image, ".rpb", "_rpc.txt") if RPC not in metadata.tags else []
        if self._pam is not None and any(self._pam.find(each) is not None for each in _UNMOVABLE):
            paths += self._pams
        # MapInfo's suffix is also that of plain tables.
        if not (metadata.is_georeferenced or self._worlds):
            paths += [path for path in _found(image, ".tab") if path.read_bytes().lower().startswith(b"!table")]
        if paths:
            raise InvalidArgument(f"has a mask or georeferencing in {paths[0].name}, which cannot be resized with it")

    def _pam_affine(self) -> Array | None:
        text = None if self._pam is None else self._pam.findtext("GeoTransform")
        return _affine(text.replace(",", " "), self._pams[0], _PAM_ORDER) if text else None

    def spacing(self, metadata: Metadata) -> tuple[float, float] | None:
        """GDAL prefers .aux.xml to the image's own tags, and those to a world file."""
        affine = self._pam_affine()
        if affine is None and not metadata.is_georeferenced:
            affine = self._world
        return None if affine is None else steps_of(affine)

    def nodata(self) -> str | None:
        values = set() if self._pam is None else {each.text for each in self._pam.iterfind("*/NoDataValue")}
        if len(values) > 1:
            raise InvalidArgument(f"has a nodata value for each band in {self._pams[0].name}; give one with --nodata")
        return values.pop() if values else None

    def moved(
        self, change: Change, target: Path, is_georeferenced: bool, keeps_values: bool, nodata: float | None
    ) -> dict[Path, bytes | None]:
        """The files for the result, and as None those that lie there and would misdescribe it."""
        files: dict[Path, bytes | None] = {}
        if is_georeferenced or self._worlds or self._pams:
            stale = _found(target, _PAM, ".ovr", ".msk", after_suffix=True) + _found(
                target, *_world_endings(target)[:2]
            )
            files = dict.fromkeys(stale)
        if self._world is not None:
            files |= self._moved_world(self._world, change, target)
        if self._pam is not None and len(pam := self._moved_pam(self._pam, change, keeps_values, nodata)):
            name = (_found(target, _PAM, after_suffix=True) or [target.with_name(target.name + _PAM)])[0]
            files[name] = ElementTree.tostring(pam, "utf-8") + b"\n"
        # A .prj goes by the stem, and so may be there already for the source.
        files = {path: text for path, text in files.items() if not (path.is_file() and path.read_bytes() == text)}
        if not (target.exists() and target.samefile(self._image)):
            for path in filter(Path.exists, files):
                if any(map(path.samefile, self._worlds)):
                    raise InvalidArgument(f"{target} would share {path.name} with it; give the result another name")
        return files

    def _moved_world(self, world: Array, change: Change, target: Path) -> dict[Path, bytes | None]:
        if not (endings := _world_endings(target)):
            warn(f"{target.suffix} files have no world file, so the result is not georeferenced", stacklevel=1)
            return {}
        lines = _numbers(world @ change.to_stored(from_centres=True), _WORLD_ORDER)
        ending = self._worlds[0].suffix if target.suffix == self._image.suffix else endings[0]
        files: dict[Path, bytes | None] = {
            (_found(target, ending) or [target.with_suffix(ending)])[0]: "\n".join([*lines, ""]).encode()
        }
        return files | {target.with_suffix(prj.suffix): prj.read_bytes() for prj in _found(self._image, ".prj")}

    def _moved_pam(self, pam: Element, change: Change, keeps_values: bool, nodata: float | None) -> Element:
        to_stored = change.to_stored(from_centres=False)
        if (affine := self._pam_affine()) is not None:
            pam.findall("GeoTransform")[0].text = ", ".join(_numbers(affine @ to_stored, _PAM_ORDER))
        for point in pam.iterfind("GCPList/GCP"):
            x, y, *_ = np.linalg.solve(to_stored, [float(point.attrib["Pixel"]), float(point.attrib["Line"]), 0, 1])
            point.attrib |= {"Pixel": repr(float(x)), "Line": repr(float(y))}
        for element in pam.iterfind("*/NoDataValue") if nodata is not None else ():
            element.text, element.attrib = repr(nodata), {}
        if pam.find("*/GDALRasterAttributeTable") is not None and keeps_values:
            warn("its attribute table is copied, with any counts of the old pixels", stacklevel=1)
        _prune(pam, _STALE if keeps_values else (*_STALE, "PAMRasterBand"))
        return pam


def _prune(parent: Element, stale: tuple[str, ...]) -> None:
    """Drops what is stale, the statistics, and the containers that are then empty."""
    doomed = [child for path in stale for child in parent.findall(path)]
    for child in list(parent):
        _prune(child, stale)
        is_empty = child.tag in ("Metadata", "PAMRasterBand") and not len(child)
        if is_empty or child in doomed or child.get("key", "").startswith("STATISTICS_"):
            parent.remove(child)
