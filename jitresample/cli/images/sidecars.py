"""The files beside an image that describe it: a world file with its .prj, and GDAL's .aux.xml and .msk."""

import os
from contextlib import suppress
from pathlib import Path
from warnings import warn
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from . import formats
from .geometry import RPC, Change, steps_of
from .metadata import Metadata
from .raster import Raster

# For other formats, the name of a world file may be that of another kind of file.
_WITH_WORLD_FILES = {"TIFF", "PNG", "JPEG", "JPEG2000", "GIF", "BMP", "WEBP"}
# Besides images: shapefiles, tables and plain grids.
_WITH_PRJ = (".shp", ".csv", ".asc", ".flt", ".bil", ".bip", ".bsq", ".sdat")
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


def _affine(text: str, order: list[int]) -> Array | None:
    """Takes (x, y, z, 1) in pixels to the ground. `order` has the places of its rows' six numbers in the text."""
    with suppress(ValueError):
        numbers = np.array(text.split()[: len(order)], np.float64)
        if len(numbers) == len(order) and np.isfinite(numbers).all():
            return np.insert(numbers[order].reshape(2, 3), 2, 0, axis=1)
    return None


def _read_world(path: Path) -> Array | None:
    # Programs write the decimal comma of their locale.
    return _affine(path.read_text("utf-8-sig", "replace").replace(",", "."), _WORLD_ORDER)


def _worlds(image: Path) -> list[Path]:
    return [path for path in _found(image, *_world_endings(image)) if _read_world(path) is not None]


def _require_unshared(path: Path, target: Path) -> None:
    """A world file or a .prj goes by the stem alone, and so may be another file's."""
    is_prj = path.suffix.lower() == ".prj"
    for other in _found(target, *formats.suffixes(_WITH_WORLD_FILES), *(_WITH_PRJ if is_prj else ())):
        is_target = target.exists() and other.samefile(target)
        if not is_target and (is_prj or path in _worlds(other)[:1]):
            raise InvalidArgument(f"{target} would share {path.name} with {other.name}; give the result another name")


def _numbers(affine: Array, order: list[int]) -> list[str]:
    return list(map(repr, np.delete(affine, 2, axis=1).ravel()[np.argsort(order)].tolist()))


class Sidecars:
    """One that cannot be read places nothing, in GDAL either, and is passed over with a note."""

    def __init__(self, image: Path) -> None:
        self._image, self._pam = image, None
        self._masks = _found(image, ".msk", after_suffix=True)
        self._worlds, self._pams = _worlds(image), _found(image, _PAM, after_suffix=True)
        self._world = _read_world(self._worlds[0]) if self._worlds else None
        unread = [path for path in _found(image, *_world_endings(image)) if path not in self._worlds]
        try:
            self._pam = ElementTree.parse(self._pams[0]).getroot() if self._pams else None
        except ElementTree.ParseError:
            unread += self._pams
        for path in unread:
            warn(f"{path.name} beside it cannot be read, and is passed over", stacklevel=1)

    def refuse_unmovable(self, metadata: Metadata) -> None:
        """A sensor model is only left out where a transform places the image as well."""
        is_placed = metadata.is_georeferenced or self._world is not None
        paths = _found(self._image, ".rpb", "_rpc.txt") if RPC not in metadata.tags else []
        if not is_placed:  # MapInfo's suffix is also that of plain tables
            paths += [path for path in _found(self._image, ".tab") if path.read_bytes().lower().startswith(b"!table")]
        if self._pam is not None and any(self._pam.find(each) is not None for each in _UNMOVABLE):
            paths, is_placed = self._pams, False
        if paths and not is_placed:
            raise InvalidArgument(f"has its georeferencing in {paths[0].name}, which cannot be resized with it")
        if paths:
            warn(f"its sensor model in {paths[0].name} describes the old size, and is left out", stacklevel=1)

    def mask(self, raster: Raster) -> Array | None:
        """True at the holes."""
        for path in self._masks:
            with suppress(tifffile.TiffFileError):
                if raster.stack is None and (mask := tifffile.imread(path, key=0)).shape == raster.size:
                    return np.asarray(mask == 0)
            raise InvalidArgument(f"has a mask in {path.name} that is not one page of the image's size")
        return None

    def _pam_affine(self) -> Array | None:
        text = None if self._pam is None else self._pam.findtext("GeoTransform")
        return _affine(text.replace(",", " "), _PAM_ORDER) if text else None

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
        if is_georeferenced or self._worlds or self._pam is not None or self._masks:
            files = dict.fromkeys(_found(target, _PAM, ".ovr", ".msk", after_suffix=True))
            # A .wld is read last, so it cannot outrank what is written.
            files |= {path: None for path in _worlds(target) if path.suffix.lower() != ".wld"}
        if self._world is not None:
            files |= self._moved_world(self._world, change, target)
        if self._pam is not None and len(pam := self._moved_pam(self._pam, change, keeps_values, nodata)):
            name = (_found(target, _PAM, after_suffix=True) or [target.with_name(target.name + _PAM)])[0]
            files[name] = ElementTree.tostring(pam, "utf-8") + b"\n"
        # A .prj goes by the stem, and so may be there already for the source.
        files = {path: new for path, new in files.items() if not (new and path.is_file() and path.read_bytes() == new)}
        for path in files:
            if path.stem == target.stem and path.exists():
                _require_unshared(path, target)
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
