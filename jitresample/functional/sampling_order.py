"""`order=` of `remap` and `warp`. A Fortran-ordered call is run as its transpose, whose rows lie along memory."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..descs.positions import check_matrix_shape
from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from ..model.parsing import invalid
from .calls import writable
from .frames import parse_axes, parse_out_axes, spatial_axes
from .masks import data_of_out, is_masked


def in_order(
    function: Callable[..., Any],
    order: object,
    src: Array,
    positions: Array,
    size: tuple[int, ...],
    rank: int,
    *,
    layout: str | None,
    out: Any,
    out_layout: str | None = None,
    **options: Any,
) -> Any:
    """`function` takes the source, the positions and the size, and then the rest by name."""
    letter = order.upper() if isinstance(order, str) else None
    if letter not in ("C", "F", "K"):
        raise invalid("order", order, "C, F or K")
    axes = parse_axes("layout", layout, src.shape, rank)
    if letter != "K" or out_layout is not None:
        out_layout = parse_out_axes(out_layout, axes)
    if letter == "F" or (letter == "K" and _lies_reversed(src, axes)):
        # The call as it was given raises the same error, in the caller's own shapes.
        with suppress(InvalidArgument):
            dst = out if out is None else _transposed_out(out, src)
            turned = _reversed_matrix(positions, rank) if size else _reversed_map(positions, rank)
            layouts = {"layout": axes[::-1], "out_layout": out_layout and out_layout[::-1]}
            result = function(src.T, turned, size[::-1], out=dst, **layouts, **options).T
            if out is not None and is_masked(out):
                out.mask = result.mask
            return result if out is None else out
    return function(src, positions, size, layout=layout, out=out, out_layout=out_layout, **options)


def _lies_reversed(src: Array, axes: str) -> bool:
    first, *_, last = [abs(src.strides[axes.index(axis)]) for axis in spatial_axes(axes)]
    return src.flags.f_contiguous > src.flags.c_contiguous if src.flags.forc else 0 < first < last


def _transposed_out(out: Any, src: Array) -> Array:
    if not is_masked(src):
        return writable(out, (), "an input").T
    data_of_out(out)
    transposed: Array = out.T
    return transposed


def _reversed_matrix(matrices: Array, rank: int) -> Array:
    check_matrix_shape(matrices, rank)
    columns = [*reversed(range(rank)), rank]
    return np.ascontiguousarray(matrices[..., columns[: matrices.shape[-2]], :][..., columns])


def _reversed_map(points: Array, rank: int) -> Array:
    """A view."""
    if points.ndim <= rank:
        raise invalid("the shape of map_xy", points.shape, "one with an axis for each that is sampled")
    return points.swapaxes(-2, -1 - rank)[..., ::-1]
