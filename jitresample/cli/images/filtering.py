"""Resizes a raster's samples with Pillow's filters, in their own type."""

import numpy as np

from ...interop import pillow
from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .raster import Extra, Model, Raster

_FILTERS = {
    "nearest": pillow.NEAREST,
    "linear": pillow.BILINEAR,
    "cubic": pillow.BICUBIC,
    "lanczos": pillow.LANCZOS,
    "area": pillow.BOX,
}
_EXACT_IN_FLOAT64 = 2**53


def resized(raster: Raster, size: tuple[int, int], algorithm: str) -> Array:
    samples, resample = raster.samples, _FILTERS[algorithm]
    if samples.shape[:2] == size:
        return samples
    if algorithm == "nearest":
        return _bands(samples, size, resample)
    result = _blended(raster, size, resample)
    if samples.dtype.kind == "u":
        if raster.bits < 8 * samples.itemsize:
            result = np.minimum(result, raster.top)
        alpha, colours = raster.band(Extra.PREMULTIPLIED_ALPHA), slice(raster.colours)
        # Ringing must not make a colour greater than its alpha.
        if alpha is not None and (samples[..., colours] <= samples[..., alpha, None]).all():
            result[..., colours] = np.minimum(result[..., colours], result[..., alpha, None])
    return result if raster.nodata is None else _off_nodata(raster, result)


def _bands(samples: Array, size: tuple[int, int], resample: int) -> Array:
    """Each band by itself."""
    if samples.dtype.kind == "c":
        return np.ascontiguousarray(_bands(samples.view(samples.real.dtype), size, resample)).view(samples.dtype)
    if samples.dtype == np.uint8 and samples.shape[2] in (2, 4):  # of which the last would be taken for alpha
        return np.dstack([_bands(np.ascontiguousarray(part), size, resample) for part in np.dsplit(samples, [1])])
    result: Array = pillow.resize(samples, size[::-1], resample)
    return result


def _blended(raster: Raster, size: tuple[int, int], resample: int) -> Array:
    samples, alpha, colours = raster.samples, raster.band(Extra.ALPHA), slice(raster.colours)
    if raster.extras == (Extra.ALPHA,) and raster.colours in (1, 3) and samples.dtype == np.uint8:
        result: Array = pillow.resize(samples, size[::-1], resample)
        return result
    if raster.model == Model.MIN_IS_WHITE and not raster.extras and samples.dtype == np.uint8:
        return ~_bands(~samples, size, resample)  # rounds as the same picture in grey does
    is_wide = samples.dtype.name in ("uint32", "int64", "uint64")
    if alpha is None and not is_wide:
        return _bands(samples, size, resample)
    if is_wide and max(int(samples.max()), -int(samples.min())) > _EXACT_IN_FLOAT64:
        raise InvalidArgument(f"has {samples.dtype} samples past 2^53, which need --filter nearest")
    exact = samples.astype(np.result_type(samples, np.float64))
    if alpha is not None:
        exact[..., colours] *= exact[..., alpha, None]
    result = _bands(exact, size, resample)
    if alpha is not None:
        cover = result[..., alpha, None]
        result[..., colours] /= np.where(cover > 0, cover, np.inf)
        cover[...] = cover.clip(0, None if samples.dtype.kind in "iu" else max(1, samples[..., alpha].max()))
    if samples.dtype.kind in "iu":
        result = np.rint(result).clip(np.iinfo(samples.dtype).min, np.iinfo(samples.dtype).max)
    return result.astype(samples.dtype)


def _off_nodata(raster: Raster, result: Array) -> Array:
    """No source sample is nodata, so a result that rings or rounds to it moves one step towards the data."""
    hit = raster.is_nodata(result)
    if hit.any() and result.dtype.kind != "c":
        upwards = raster.samples.max() > raster.nodata
        if result.dtype.kind == "f":
            result[hit] = np.nextafter(result[hit], result.dtype.type(np.inf if upwards else -np.inf))
        else:
            result[hit] = result[hit] + 1 if upwards else result[hit] - 1
    return result
