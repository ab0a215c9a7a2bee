"""Finds the axes that a transform resamples, and the engine for it: resizing if each moves alone, or else sampling."""

from collections.abc import Sequence

import numpy as np

from ...functional.spline_sampling import at_coordinates, at_matrix
from ...model.dtypes import Array, working_float
from ...model.errors import Unsupported
from ...model.geometry import Axis, check_axis_limit
from . import separable
from .splines import Spline, dtype_of

_MOST_AXES = 3


def along_axes(spline: Spline, src: Array, dst: Array, moves: Sequence[tuple[float, float, float]]) -> None:
    """Each axis has `(before, scale, after)`, and its output `o` lies at `(o + before) * scale + after`."""
    lines = {
        axis: Axis(old, new, before, after, scale)
        for axis, (old, new, (before, scale, after)) in enumerate(zip(src.shape, dst.shape, moves, strict=True))
    }
    moved = [
        axis for axis, line in lines.items() if (line.size_in, line.scale, line.start) != (line.size_out, 1, -line.stop)
    ]
    _check_limits(src, dst, moved)
    blurred = [axis for axis in lines if axis not in moved and not spline.interpolates]
    joined = _MOST_AXES - len(moved)
    src, axes = _blurred(spline, src, dst, blurred[joined:]), sorted(moved + blurred[:joined])
    if not axes:
        spline, axes = spline._replace(order=0), [src.ndim - 1]
    separable.resize(spline, src, dst, {axis: lines[axis] for axis in axes})


def by_matrix(spline: Spline, src: Array, dst: Array, matrix: Array, offset: Array) -> None:
    """The output at `index` lies at `matrix @ index + offset`."""
    if src.ndim != dst.ndim:
        return _to_other_rank(spline, src, dst, matrix, offset)
    scales, entries = matrix.diagonal().tolist(), matrix != 0
    alone = (entries.sum(0) + entries.sum(1) == 2 * entries.diagonal()).tolist()
    if all(alone):
        return along_axes(spline, src, dst, [(0.0, *each) for each in zip(scales, offset.tolist(), strict=True)])
    facts = zip(alone, scales, offset.tolist(), dst.shape, strict=True)
    axes = [axis for axis, each in enumerate(facts) if each != (True, 1, 0, src.shape[axis])]
    _check_limits(src, dst, axes)
    blurred = [axis for axis in range(src.ndim) if axis not in axes and not spline.interpolates]
    return within_axes(spline, _blurred(spline, src, dst, blurred), dst, axes, matrix[axes][:, axes], offset[axes])


def within_axes(spline: Spline, src: Array, dst: Array, axes: Sequence[int], matrix: Array, offset: Array) -> None:
    """As `by_matrix`, for each plane or volume along `axes`."""
    _check_limits(src, dst, axes)
    spline.sample(*spline.weighed(src, dst, axes), dst, axes, matrix, offset)


def by_coordinates(spline: Spline, src: Array, dst: Array, coordinates: Array) -> None:
    _check_limits(src, src, range(src.ndim))
    src, margin = spline.weighed(src, dst, range(src.ndim))
    at_coordinates(src, coordinates, dst, spline.order, spline.mode, spline.cval.real, margin=margin)


def _to_other_rank(spline: Spline, src: Array, dst: Array, matrix: Array, offset: Array) -> None:
    _check_limits(src, src, range(src.ndim))
    if dst.ndim < src.ndim:
        src, margin = spline.weighed(src, dst, range(src.ndim))
        return at_matrix(src, matrix, offset, dst, spline.order, spline.mode, spline.cval.real, margin=margin)
    coordinates = offset.reshape(-1, *[1] * dst.ndim)
    for axis, indices in enumerate(np.ix_(*map(np.arange, dst.shape))):
        coordinates = coordinates + np.multiply.outer(matrix[:, axis], indices)
    return by_coordinates(spline, src, dst, coordinates)


def _blurred(spline: Spline, src: Array, dst: Array, axes: Sequence[int]) -> Array:
    """Without its prefilter, a spline smooths even the axes that stay in place."""
    for axis in axes:
        # Sums in float32 would let the ISA show in bytes.
        dtype = np.float64 if dst.itemsize == 1 else working_float(dtype_of(src), dtype_of(dst)).numpy
        size, result = src.shape[axis], np.empty_like(src, dtype)
        separable.resize(spline, src, result, {axis: Axis(size, size, 0.0, 0.0, 1.0)})
        src = result
    return src


def _check_limits(src: Array, dst: Array, axes: Sequence[int]) -> None:
    if len(axes) > _MOST_AXES:
        raise Unsupported(f"at most 3 axes can be resampled, and any others must stay as they are; got {len(axes)}")
    check_axis_limit("input and output", (1, *[each.shape[axis] for each in (src, dst) for axis in axes]))
