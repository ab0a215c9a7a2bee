"""`grid_sample`, `remap` and `warp`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..descs.base import parse_destination
from ..descs.positions import WithPositions, matrix_memory, matrix_values
from ..descs.sampling import GridSampleDesc, RemapDesc, WarpDesc
from ..model.dtypes import Array, DType
from ..model.errors import InvalidArgument
from ..model.geometry import check_axis_limit
from ..model.machine import Machine
from ..model.memory import MemoryDesc
from ..model.parsing import integers, invalid
from ..pd.memo import memoised
from ..runtime.cpu import choose_machine
from ..runtime.threads import threads_or_default
from .calls import NO_OPERANDS, Call, Options, freeze, freeze_options, out_frame, result_memory
from .frames import Frame, frame_of, parse_axes, readable, readable_source, spatial_axes

_Desc = type[GridSampleDesc] | type[RemapDesc] | type[WarpDesc]

_OUTPUT_OPTIONS = ("post_ops", "out_dtype", "out_layout")
_FUNCTIONS = {
    GridSampleDesc: ("grid_sample", ("padding", "align_corners", *_OUTPUT_OPTIONS)),
    RemapDesc: ("remap", ("border", "fill", *_OUTPUT_OPTIONS)),
    WarpDesc: ("warp", ("border", "fill", *_OUTPUT_OPTIONS)),
}
_FLOATS = [dtype.numpy_name for dtype in DType if dtype.is_float]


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
    call = _call(GridSampleDesc, src, frame_of(points), None, algorithm, layout, out, threads, options)
    return call.run((src, points), out, operands)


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
    call = _call(RemapDesc, src, frame_of(points), None, algorithm, layout, out, threads, options)
    return call.run((src, points), out, operands)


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
    call = _call(WarpDesc, src, frame_of(matrices), sizes, algorithm, layout, out, threads, options)
    return call.run((src, matrices), out, operands)


def _call(
    kind: _Desc,
    src: Array,
    positions: Frame,
    size: tuple[int, ...] | None,
    algorithm: object,
    layout: object,
    out: object,
    threads: object,
    options: Mapping[str, object],
) -> Call:
    function, allowed = _FUNCTIONS[kind]
    return _cached_call(
        kind,
        frame_of(src),
        positions,
        size,
        freeze("algorithm", algorithm, 0),
        freeze("layout", layout, 0),
        out_frame(out),
        freeze_options(function, options, allowed) if options else (),
        choose_machine(),
        threads_or_default(threads),
    )


@memoised
def _cached_call(
    kind: _Desc,
    x: Frame,
    positions: Frame,
    size: tuple[int, ...] | None,
    algorithm: Any,
    layout: Hashable,
    out: Frame | None,
    frozen_options: Options,
    machine: Machine,
    threads: int | None,
) -> Call:
    """`size` is None for a grid or a map, which has its own."""
    name, options = kind._POSITIONS, dict(frozen_options)
    if size is None and positions.shape[-1:] not in ((2,), (3,)):
        raise invalid(f"the shape of {name}", positions.shape, "one that ends in 2 for (x, y), or 3 for (x, y, z)")
    axes = parse_axes("layout", layout, x.shape, len(size) if size else positions.shape[-1])
    src = x.memory("x", axes, spatial_axes(axes))
    batch = src.dims[0]
    form = matrix_memory(positions.shape, batch, len(size)) if size else _grid_memory(name, positions, axes, batch)
    size = size or form.spatial
    check_axis_limit("size", size)
    dst, result = result_memory(src, axes, size, out, options.pop("out_dtype", None), options.pop("out_layout", None))
    desc = kind(src, parse_destination("out", dst), algorithm, **options)
    return Call.of(WithPositions(desc, form), machine, threads, result, out)


def _grid_memory(name: str, grid: Frame, axes: str, batch: int) -> MemoryDesc:
    """The kernel converts any float type and follows any strides, so no grid is copied."""
    if grid.dtype.kind != "f" and grid.dtype.name not in _FLOATS:
        raise InvalidArgument(f"{name} must have a float dtype, such as float32; got {grid.dtype}")
    spatial, has_batch = spatial_axes(axes), "n" in axes
    if len(grid.shape) != has_batch + len(spatial) + 1 or (has_batch and grid.shape[0] not in (1, batch)):
        wanted = [f"{batch} or 1"] * has_batch + [*spatial, str(len(spatial))]
        raise InvalidArgument(f"{name} must have shape ({', '.join(wanted)}) for layout {axes!r}; got {grid.shape}")
    return grid.memory(name, "n" * has_batch + spatial + "c", spatial)
