"""Reads an image file, fits it to the format that it is to be written in, resizes it, and encodes it."""

from functools import partial
from pathlib import Path

from ...model.errors import InvalidArgument
from .. import samples
from ..outputs import Result
from ..request import Request
from . import filtering, fitting, formats, others, png, tiff, tiff_writing
from .geometry import Change
from .raster import Raster, check_size
from .sidecars import Sidecars


def resized(source: Path, target: Path, request: Request) -> Result:
    file_format = formats.of(target.suffix)
    raster, sidecars = _read(source), Sidecars(source)
    if raster.stack and file_format != "TIFF":
        raise InvalidArgument(f"has several pages, which {file_format} cannot hold; write .tif")
    sidecars.refuse_unmovable(raster.metadata)
    if raster.mask is None:
        raster.mask = sidecars.mask(raster)
    declares_nodata, coding = raster.nodata is not None, raster.coding
    _choose_nodata(raster, request, sidecars)
    change = _change(raster, request, sidecars)
    if not (file_format == "TIFF" and raster.metadata.is_georeferenced):
        check_size(*change.size)
    raster.turn(change.orientation)
    # A conversion for the format would change the values by which labels and holes are known.
    has_holes = raster.mask is not None or ((request.blends or not declares_nodata) and raster.holds_nodata())
    if request.labels or has_holes:
        fitting.fit_to_filter(raster, request)
        filtering.resize(raster, change, request)
        fitting.fit_resized(raster, file_format, request.labels, shows_holes=declares_nodata)
    else:
        fitting.fit(raster, file_format, request.blends)
        filtering.resize(raster, change, request)
    beside = sidecars.moved(change, target, raster.metadata.is_georeferenced, raster.coding == coding, request.nodata)
    if raster.stack:
        raster.stack.follow(raster.metadata, change, raster.samples.shape[2])
    else:
        raster.metadata.follow(change, raster.metadata.measures_subject(is_stack=False))
    if file_format == "TIFF":
        return Result(partial(tiff_writing.write, raster), beside)
    if file_format == "PNG":
        encoded = png.encode(raster)
    else:
        encoded = others.encode(raster, file_format, target.suffix, request.quality)
    return Result(lambda file: file.write(encoded), beside)


def _read(source: Path) -> Raster:
    with open(source, "rb") as file:
        start = file.read(8)
    if start.startswith(tiff.SIGNATURES):
        return tiff.read(source)
    return png.read(source) if start == png.SIGNATURE else others.read(source)


def _choose_nodata(raster: Raster, request: Request, sidecars: Sidecars) -> None:
    """The option wins over a file beside the image, and that over its tag, as in GDAL."""
    if request.nodata is not None:
        raster.declare(samples.given_nodata(request.nodata, raster.samples.dtype))
    elif text := sidecars.nodata():
        raster.declare(tiff.parse_nodata(text, raster.samples.dtype))


def _change(raster: Raster, request: Request, sidecars: Sidecars) -> Change:
    change = Change(raster.size, raster.metadata.orientation(), raster.size)
    seen, stack = raster.size[:: -1 if change.transposes else 1], raster.stack
    spacing: tuple[float | None, ...] = ()
    if request.spacing:
        across = (
            sidecars.spacing(raster.metadata) or raster.metadata.spacing(is_stack=stack is not None) or (None, None)
        )
        spacing = across if change.transposes else across[::-1]
    is_isotropic = request.spacing is not None and request.rank is None
    is_volume = stack is not None and (request.rank == 3 or (is_isotropic and stack.may_be_deep))
    if is_isotropic:
        raster.metadata.require_one_unit(3 if is_volume else 2)
    if stack is None or not is_volume:
        height, width = request.new_size(seen, spacing)
        return change._replace(size=(height, width))
    depth, along = stack.shape[stack.depth_axis], raster.metadata.depth_spacing() if request.spacing else None
    new_depth, height, width = request.new_size((depth, *seen), (along, *spacing))
    return change._replace(size=(height, width), depths=(depth, new_depth))
