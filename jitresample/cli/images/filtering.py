"""Resizes a raster's samples in their own type: with Pillow's filters where it has the case, and else with our own."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...interop import pillow
from ...model.dtypes import Array
from .. import samples
from ..request import Request
from .geometry import Change
from .raster import Extra, Model, Raster

_FILTERS = {
    "nearest": pillow.NEAREST,
    "linear": pillow.BILINEAR,
    "cubic": pillow.BICUBIC,
    "lanczos": pillow.LANCZOS,
    "area": pillow.BOX,
}


def resize(raster: Raster, change: Change, request: Request) -> None:
    source = raster.pages
    sizes = dict(enumerate(change.size, source.ndim - 3))
    if raster.stack and change.depth_ratio != 1:
        sizes = {raster.stack.depth_axis: change.depths[1]} | sizes
    if all(source.shape[axis] == side for axis, side in sizes.items()):
        return
    samples.claim_result(source, sizes)
    nodata = None if request.algorithm == "nearest" else raster.nodata
    if raster.mask is None:
        samples.note_nan(source, request, nodata)
    missing, holes = samples.holes_of(source, nodata), None
    if missing is not None or raster.mask is not None:
        result, holes = _around_holes(raster, missing, sizes, request)
    elif request.votes:
        result, _ = _resampler(raster, request)(source, None, sizes, request)
    elif raster.stack is None and request.algorithm in _FILTERS:
        result = _as_pillow(raster, change.size, _FILTERS[request.algorithm])
    elif not request.makes_new_values:
        result, _ = samples.around_holes(source, None, sizes, request)
    else:
        result = _under_alpha(raster, lambda bands: samples.around_holes(bands, None, sizes, request)[0])
    if request.makes_new_values and source.dtype.kind == "u":
        result = _within_range(raster, result)
    if nodata is not None:
        samples.mark_holes(result, holes, nodata, source, request)
    raster.pages = result


def _resampler(raster: Raster, request: Request) -> Callable[..., tuple[Array, Array | None]]:
    """In a picture a label is a whole colour, and in other rasters each band has its own."""
    is_colour = raster.colours > 1 or Extra.ALPHA in raster.extras
    return samples.resized_colours if request.votes and is_colour else samples.around_holes


def _around_holes(
    raster: Raster, missing: Array | None, sizes: samples.Sizes, request: Request
) -> tuple[Array, Array | None]:
    """The samples and their holes. It resizes the mask too."""
    source, holes = raster.pages, missing
    if raster.mask is not None and request.algorithm == "nearest":
        raster.mask = samples.around_holes(raster.mask, None, sizes, request)[0]
        return samples.around_holes(source, None, sizes, request)
    if raster.mask is not None:
        holes = np.repeat(raster.mask[..., None], source.shape[-1], axis=-1)
        holes |= False if missing is None else missing
    result, holes = _resampler(raster, request)(source, holes, sizes, request)
    assert holes is not None
    if raster.mask is not None:
        raster.mask = np.asarray(holes.all(axis=-1))
        np.copyto(result, np.zeros((), result.dtype), where=holes)
    return result, holes


def _as_pillow(raster: Raster, size: tuple[int, int], resample: int) -> Array:
    source = raster.samples
    if resample == pillow.NEAREST:
        return _bands(source, size, resample)
    if raster.extras == (Extra.ALPHA,) and raster.colours in (1, 3) and source.dtype == np.uint8:
        result: Array = pillow.resize(source, size[::-1], resample)
        return result
    if raster.model == Model.MIN_IS_WHITE and not raster.extras and source.dtype == np.uint8:
        return ~_bands(~source, size, resample)  # rounds as the same picture in grey does
    if source.dtype.name in samples.WIDE and Extra.ALPHA not in raster.extras:
        return samples.in_type(_bands(samples.exactly(source), size, resample), source.dtype)
    return _under_alpha(raster, partial(_bands, size=size, resample=resample))


def _bands(source: Array, size: tuple[int, int], resample: int) -> Array:
    """Each band by itself."""
    if source.dtype.kind == "c":
        return np.ascontiguousarray(_bands(source.view(source.real.dtype), size, resample)).view(source.dtype)
    if source.dtype == np.uint8 and source.shape[2] in (2, 4):  # of which the last would be taken for alpha
        return np.dstack([_bands(np.ascontiguousarray(part), size, resample) for part in np.dsplit(source, [1])])
    result: Array = pillow.resize(source, size[::-1], resample)
    return result


def _under_alpha(raster: Raster, resized: Callable[[Array], Array]) -> Array:
    """Weighs each colour by its alpha, if there is one."""
    source, alpha, colours = raster.pages, raster.band(Extra.ALPHA), slice(raster.colours)
    if alpha is None:
        return resized(source)
    exact = samples.exactly(source)
    exact[..., colours] *= exact[..., alpha, None]
    result = resized(exact)
    cover = result[..., alpha, None]
    result[..., colours] /= np.where(cover > 0, cover, np.inf)
    cover[...] = cover.clip(0, None if source.dtype.kind in "iu" else max(1, source[..., alpha].max()))
    return samples.in_type(result, source.dtype)


def _within_range(raster: Raster, result: Array) -> Array:
    source = raster.samples
    if raster.bits < 8 * source.itemsize:
        result = np.minimum(result, raster.top)
    alpha, colours = raster.band(Extra.PREMULTIPLIED_ALPHA), slice(raster.colours)
    # Ringing must not make a colour greater than its alpha.
    if alpha is not None and (source[..., colours] <= source[..., alpha, None]).all():
        result[..., colours] = np.minimum(result[..., colours], result[..., alpha, None])
    return result
