"""Brings samples of any type that a file holds to `jr.resize`, and back to that type."""

import math
from collections.abc import Mapping
from typing import Any
from warnings import warn

import numpy as np

from ..functional.resizing import resize
from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from . import workers
from .request import Request

#: The new size of each axis that is resized, by its index, in rising order.
Sizes = Mapping[int, int]
#: The types that are blended as float64.
WIDE = ("uint32", "int64", "uint64")
_EXACT_IN_FLOAT64 = 2**53
# The extremes of float32 are often written with too few digits to be exact.
_AS_PRINTED = 1e-5


def claim_result(samples: Array, sizes: Sizes) -> None:
    workers.claim(math.prod(sizes.get(axis, side) for axis, side in enumerate(samples.shape)) * samples.itemsize)


def as_sample(value: float, dtype: np.dtype[Any]) -> float | None:
    """The sample of this type that a nodata value stands for, if there is one."""
    if dtype.kind in "biu":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return int(value) if low <= value <= high and value == int(value) else None
    limits = np.finfo(dtype)
    top = float(limits.max)
    if limits.bits > 16 and math.isclose(abs(value), top, rel_tol=_AS_PRINTED):
        return math.copysign(top, value)
    return None if top < abs(value) < math.inf else float(limits.dtype.type(value))


def given_nodata(value: float, dtype: np.dtype[Any]) -> float:
    if (sample := as_sample(value, dtype)) is None:
        raise InvalidArgument(f"has {dtype.name} samples, which cannot be --nodata {value}")
    return sample


def holes_of(samples: Array, nodata: float | None) -> Array | None:
    """Where the samples are `nodata`, if any is."""
    if nodata is None:
        return None
    holes: Array = np.isnan(samples) if nodata != nodata else samples == nodata
    return holes if holes.any() else None


def note_nan(samples: Array, request: Request, nodata: float | None) -> None:
    spreads = request.makes_new_values and samples.dtype.kind == "f" and not math.isnan(nodata or 0)
    if spreads and np.isnan(samples.max()):
        warn("its NaN samples spread to their neighbours; --nodata nan takes them as holes", stacklevel=1)


def resized(samples: Array, sizes: Sizes, request: Request, nodata: float | None, has_colours: bool = False) -> Array:
    """In the samples' own type and byte order. With `has_colours`, the last axis has the bands of a colour."""
    nodata = None if request.algorithm == "nearest" else nodata
    note_nan(samples, request, nodata)
    resample = resized_colours if has_colours and request.votes else around_holes
    result, holes = resample(samples, holes_of(samples, nodata), sizes, request)
    if nodata is not None:
        mark_holes(result, holes, nodata, samples, request)
    return result


def mark_holes(result: Array, holes: Array | None, nodata: float, source: Array, request: Request) -> None:
    """Makes the holes `nodata`, and only them: a result that rings or rounds to it moves one step towards the data."""
    if request.makes_new_values and result.dtype.kind != "c" and (hit := result == nodata).any():
        upwards = (source > nodata).any()
        if result.dtype.kind == "f":
            result[hit] = np.nextafter(result[hit], result.dtype.type(np.inf if upwards else -np.inf))
        else:
            result[hit] = result[hit] + 1 if upwards else result[hit] - 1
    if holes is not None:
        np.copyto(result, np.array(nodata, result.dtype), where=holes)


def around_holes(samples: Array, holes: Array | None, sizes: Sizes, request: Request) -> tuple[Array, Array | None]:
    """The resized samples and their holes. What the result holds in a hole is not defined."""
    if samples.dtype.kind == "c":
        if not request.makes_new_values and request.algorithm != "nearest":
            raise InvalidArgument("has complex samples, which are not labels and have no order")
        (real, new_holes), (imaginary, _) = (
            around_holes(part, holes, sizes, request) for part in (samples.real, samples.imag)
        )
        result = real.astype(samples.dtype)
        result.imag = imaginary
        return result, new_holes
    if request.algorithm == "bspline":
        _require_whole(samples, holes)
    source = _as_taken(samples, holes, request)
    result = resize(
        source if holes is None else np.ma.MaskedArray(source, holes),
        tuple(sizes.values()),
        request.algorithm,
        axes=tuple(sizes),
        antialias=request.algorithm != "bspline",
        labels=request.votes,
    )
    new_holes = None if holes is None else np.ma.getmaskarray(result)
    return in_type(np.ma.getdata(result), samples.dtype), new_holes


def _require_whole(samples: Array, holes: Array | None) -> None:
    if holes is not None:
        raise InvalidArgument("has holes (nodata), which bspline cannot leave out; use --filter cubic")
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        raise InvalidArgument("has NaN or infinite samples, which bspline would spread everywhere; use --filter cubic")


def _as_taken(samples: Array, holes: Array | None, request: Request) -> Array:
    """The same values, in a type that the filter takes."""
    if request.votes and samples.dtype.kind == "f":
        values = samples if holes is None else np.where(holes, 0, samples)
        if np.isnan(values.max()):
            raise InvalidArgument("has NaN samples, which are not labels; --nodata nan takes them as holes")
        labels = values.astype(np.int32)
        if not np.array_equal(labels, values):
            raise InvalidArgument("has samples that are not 32-bit whole numbers, and so not labels")
        return labels
    if request.blends and samples.dtype.name in WIDE:
        return exactly(samples if holes is None else np.where(holes, 0, samples))
    return samples.view(np.uint8) if request.blends and samples.dtype.kind == "b" else samples


def exactly(samples: Array) -> Array:
    """A copy in double precision."""
    if samples.dtype.kind in "iu" and max(int(samples.max()), -int(samples.min())) > _EXACT_IN_FLOAT64:
        raise InvalidArgument(f"has {samples.dtype} samples past 2^53, which need --filter nearest or --labels")
    return samples.astype(np.result_type(samples, np.float64))


def in_type(values: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind in "iu" and values.dtype.kind == "f":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def resized_colours(pixels: Array, holes: Array | None, sizes: Sizes, request: Request) -> tuple[Array, Array | None]:
    """As `around_holes`, for labels that are whole colours. The bands lie along the last axis."""
    width = pixels.shape[-1] * pixels.itemsize
    if width > 8:
        raise InvalidArgument(f"has colours of {8 * width} bits, and a label has at most 64")
    packed = np.zeros((*pixels.shape[:-1], 4 if width <= 4 else 8), np.uint8)
    packed[..., :width] = np.ascontiguousarray(pixels).view(np.uint8)
    holes = None if holes is None else np.asarray(holes.all(axis=-1, keepdims=True))
    labels, holes = around_holes(packed.view(f"u{packed.shape[-1]}"), holes, sizes, request)
    result = np.ascontiguousarray(np.ascontiguousarray(labels).view(np.uint8)[..., :width]).view(pixels.dtype)
    return result, None if holes is None else np.broadcast_to(holes, result.shape)
