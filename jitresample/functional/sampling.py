"""`grid_sample`, `remap` and `warp`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..descs.positions import matrix_values
from ..descs.sampling import GridSampleDesc, RemapDesc, WarpDesc
from ..descs.sampling_options import PUBLIC, Setting
from ..model.arrays import as_array
from ..model.dtypes import Array
from ..model.parsing import integers, invalid
from ..runtime.cpu import choose_machine
from ..runtime.threads import parse_threads
from .calls import NO_OPERANDS, freeze, freeze_options
from .frames import readable, readable_source
from .sampling_family import Family, Kind, family_of

_OUTPUT_OPTIONS = ("post_ops", "out_dtype", "out_layout")
_PIXEL_OPTIONS = ("border", "fill", "rounding", "cubic_a")
_FUNCTIONS = {
    GridSampleDesc: ("grid_sample", ("padding", "align_corners", *_OUTPUT_OPTIONS)),
    RemapDesc: ("remap", (*_PIXEL_OPTIONS, "relative", *_OUTPUT_OPTIONS)),
    WarpDesc: ("warp", (*_PIXEL_OPTIONS, *_OUTPUT_OPTIONS)),
}


def grid_sample(
    x: Any,
    grid: Any,
    algorithm: str = "linear",
    *,
    layout: str | None = None,
    out: Any = None,
    threads: int | None = None,
    operands: Sequence[Any] = NO_OPERANDS,
    **options: Any,
) -> Any:
    """Samples `x` at the points of `grid`, and returns a new array, or `out`.

    Args:
        grid: Floats shaped `(N or 1, *sizes, rank)`, x first, with the source between -1 and 1. It has no
            batch axis if `x` has none.
        layout: A letter for each axis of `x`, such as "hwc" or "nchw". Needed unless all axes are sampled.
        operands: The arrays that `post_ops` take.
        options: Those of `GridSampleDesc`, and `out_dtype` and `out_layout` as for `resize`.
    """
    src, points = readable_source(x, algorithm), readable("grid", grid)
    family = family_for(
        GridSampleDesc, src, points, _rank(GridSampleDesc, points), algorithm, layout, out, threads, options
    )
    return family.run(src, points, (), out, operands)


def remap(
    x: Any,
    map_xy: Any,
    algorithm: str = "linear",
    *,
    layout: str | None = None,
    out: Any = None,
    threads: int | None = None,
    operands: Sequence[Any] = NO_OPERANDS,
    **options: Any,
) -> Any:
    """As `grid_sample`, with the points in pixels and the options of `RemapDesc`."""
    src, points = readable_source(x, algorithm), readable("map_xy", map_xy)
    family = family_for(RemapDesc, src, points, _rank(RemapDesc, points), algorithm, layout, out, threads, options)
    return family.run(src, points, (), out, operands)


def warp(
    x: Any,
    matrix: Any,
    size: Sequence[int],
    algorithm: str = "linear",
    *,
    layout: str | None = None,
    out: Any = None,
    threads: int | None = None,
    operands: Sequence[Any] = NO_OPERANDS,
    **options: Any,
) -> Any:
    """As `remap`, at `matrix @ (x, y[, z], 1)` for each output pixel. `WarpDesc` lists the forms of a matrix.

    `size` is that of the result, in the array's order: `(height, width)`.
    """
    src, sizes = readable_source(x, algorithm), integers("size", size, minimum=1)
    if len(sizes) not in (2, 3):
        raise invalid("size", size, "one number for each of 2 or 3 axes")
    matrices = matrix_values(matrix, len(sizes))
    family = family_for(WarpDesc, src, matrices, len(sizes), algorithm, layout, out, threads, options)
    return family.run(src, matrices, sizes, out, operands)


def _rank(kind: Kind, points: Array) -> int:
    rank: int = points.shape[-1] if points.ndim else 0
    if rank not in (2, 3):
        raise invalid(
            f"the shape of {kind._POSITIONS}", points.shape, "one that ends in 2 for (x, y), or 3 for (x, y, z)"
        )
    return rank


def family_for(
    kind: Kind,
    src: Array,
    positions: Array,
    rank: int,
    algorithm: object,
    layout: object,
    out: object,
    threads: object,
    options: Mapping[str, object],
    setting: Setting = PUBLIC,
) -> Family:
    function, allowed = _FUNCTIONS[kind]
    request = (
        kind,
        algorithm if type(algorithm) is str else freeze("algorithm", algorithm, 0),
        layout if type(layout) is str else freeze("layout", layout, 0),
        freeze_options(function, options, allowed) if options else (),
        choose_machine(),
        None if threads is None else parse_threads(threads),
        setting,
    )
    out_dtype = None if out is None else as_array("out", out, written=True).dtype
    return family_of(request, rank, (src.dtype, src.ndim), (positions.dtype, positions.ndim), out_dtype)
