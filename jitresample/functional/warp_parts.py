"""A box of an affine warp's result, from a box of its source. Sizes and origins are in the array's order."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..descs.positions import check_matrix_shape, matrix_values, placed
from ..descs.sampling import WarpDesc
from ..descs.widening import require_affine
from ..model.borders import REPEATS, Border
from ..model.dtypes import Array, DType, parse_dtype, working_float
from ..model.errors import InvalidArgument
from ..model.geometry import check_axis_limit
from ..model.options import Algorithm
from ..model.parsing import option
from ..model.splines import CUBIC_DEGREE
from ..specs.sampling.family import MODEST_SIZE
from ..specs.sampling.positions import Widening
from ..specs.sampling.stencils import TAPS, Stencil
from .calls import NO_OPERANDS
from .frames import parse_axes, spatial_axes
from .sampling import antialiased, sample

# Far more than rounding moves a position by: in pixels, and as a share of the terms that it is summed from.
_SLACK, _RELATIVE_SLACK = 2.0**-16, 2.0**-48
# The prefilter's weights fall by 0.27 a sample, and from here on do not show in a sum.
_SPLINE_OVERLAPS = {DType.F32: 13, DType.F64: 23}


def warp_part(
    x: Any,
    matrix: Any,
    size: Sequence[int],
    algorithm: str = "linear",
    *,
    whole: Sequence[int],
    src_origin: Sequence[int],
    origin: Sequence[int],
    layout: str | None = None,
    out: Any = None,
    threads: int | None = None,
    operands: Sequence[Any] = NO_OPERANDS,
    **options: Any,
) -> Any:
    """The `size` outputs from `origin` on, with the bits that `warp` gives them from a source of the sizes `whole`.

    `x` is that source from `src_origin` on, and has to hold the `source_ranges`. Under wrap it may pass the end.
    A B-spline's coefficients are made of `x` alone, and so agree with the whole's only up to rounding.
    """
    shape, rank = np.shape(x), len(size)
    check_axis_limit("the source", tuple(whole))
    axes, wraps = parse_axes("layout", layout, shape, rank), border_of(options) is Border.WRAP
    held = [shape[axes.index(axis)] for axis in spatial_axes(axes)]
    for first, count, length in zip(src_origin, held, whole, strict=True):
        if not (0 <= first < length and count <= (length if wraps else length - first)):
            raise InvalidArgument(f"a part of the sizes {held} at {src_origin} is not within a source of {whole}")
    matrices, setting = antialiased(affine_matrices(matrix, rank), rank, algorithm, options)
    matrices = placed(matrices, origin, src_origin, whole)
    setting = setting._replace(is_placed=True, is_long=max(whole) > MODEST_SIZE)
    return sample(WarpDesc, x, matrices, tuple(size), algorithm, layout, out, threads, operands, options, setting)


def source_ranges(
    matrix: Any,
    whole: Sequence[int],
    origin: Sequence[int],
    size: Sequence[int],
    algorithm: str = "linear",
    **options: Any,
) -> list[list[range]] | None:
    """For each axis, what a box of the result reads: one range, or under wrap perhaps two. None if it is all fill."""
    rank, border = len(whole), border_of(options)
    matrices = affine_matrices(matrix, rank)[..., :rank, :].reshape(-1, rank, rank + 1)
    reach = reaches(matrices, algorithm, **options)
    firsts = np.array([*origin[::-1], 1.0])
    with np.errstate(all="ignore"):
        terms = np.stack([matrices * firsts, matrices * (firsts + np.array([*size[::-1], 1]) - 1)])
        spare = reach + _SLACK + _RELATIVE_SLACK * np.abs(terms).sum(axis=(0, -1))
        lows = (terms.min(axis=0).sum(axis=-1) - spare).min(axis=0, initial=math.inf)
        highs = (terms.max(axis=0).sum(axis=-1) + spare).max(axis=0, initial=-math.inf)
    ranges = [_read(*each, border) for each in zip(lows[::-1].tolist(), highs[::-1].tolist(), whole, strict=True)]
    return ranges if all(ranges) else None


def reaches(matrices: Array, algorithm: str, *, dtype: Any = np.float64, **options: Any) -> Array:
    """How far from a position a sample of `dtype` can count, along each axis of the source, x first."""
    rank, chosen = matrices.shape[-1] - 1, option("algorithm", algorithm, Algorithm)
    if chosen is Algorithm.BSPLINE:
        dtypes = [parse_dtype("dtype", each) for each in (dtype, options.get("out_dtype")) if each is not None]
        return np.full(rank, Stencil.spline(CUBIC_DEGREE).taps / 2 + _SPLINE_OVERLAPS[working_float(*dtypes)])
    matrices, setting = antialiased(matrices, rank, chosen, options)
    if setting.widening is Widening.NONE:
        return np.full(rank, max(TAPS.get(chosen, 0) / 2, 1))
    taps: Array = matrices[..., rank, :rank].reshape(-1, rank).max(axis=0)
    return taps / 2


def border_of(options: dict[str, Any]) -> Border:
    return option("border", options.get("border", Border.CONSTANT), Border)


def affine_matrices(given: object, rank: int) -> Array:
    matrix = matrix_values(given, rank)
    check_matrix_shape(matrix, rank)
    require_affine(matrix, "a warp in parts")
    return matrix


def _read(low: float, high: float, length: int, border: Border) -> list[range]:
    """The samples that stand for the taps from `low` to `high`."""
    if not (math.isfinite(low) and math.isfinite(high)):
        return [range(length)]
    first, last = math.ceil(low), math.floor(high)
    if border is Border.CONSTANT and (last < 0 or first >= length):
        return []
    if border not in REPEATS:
        return [range(min(max(first, 0), length - 1), min(max(last, 0), length - 1) + 1)]
    copies, shared, beyond = REPEATS[border]
    period = max(copies * length - shared, 1)
    if last - first + 1 >= period or abs(first) > 2**51:
        return [range(length)]
    begin, end = first % period, first % period + last - first + 1
    if border is Border.WRAP:
        return [range(begin, end)] if end <= length else [range(begin, length), range(end - length)]
    # Between the taps that read the first and the last sample, samples only rise or only fall.
    turns = [tap for tap in (length - 1, period, period + length - 1) if begin <= tap < end]
    samples = [min(tap % period, 2 * length - beyond - tap % period) for tap in (begin, end - 1, *turns)]
    return [range(min(samples), max(samples) + 1)]
