"""`grid_sample`, `remap` and `warp`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..descs.positions import check_matrix_shape, matrix_values, with_margin
from ..descs.sampling import GridSampleDesc, RemapDesc, WarpDesc
from ..descs.sampling_options import PUBLIC, Setting
from ..descs.widening import widened
from ..model.arrays import as_array
from ..model.dtypes import Array, DType, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.memory import MemoryDesc
from ..model.options import Algorithm
from ..model.parsing import flag, integers, invalid, number, option
from ..model.prefilter import Prefilter
from ..pd import memo
from ..runtime.cpu import choose_machine
from ..runtime.threads import parse_threads
from ..specs.sampling.positions import Widening
from ..specs.sampling.stencils import TAPS
from .calls import NO_OPERANDS, Options, freeze, freeze_options, writable
from .frames import frame_of, parse_axes, readable, readable_source, spatial_axes
from .masks import data_and_mask, data_of_out, is_masked, mask_for, masked_result
from .sampling_family import Family, Kind, family_of
from .sampling_order import in_order

_OUTPUT_OPTIONS = ("post_ops", "out_dtype", "out_layout")
_PIXEL_OPTIONS = ("border", "fill", "rounding", "cubic_a", "labels", "nodata", "min_valid", "order")
_FUNCTIONS = {
    GridSampleDesc: ("grid_sample", ("padding", "align_corners", *_OUTPUT_OPTIONS)),
    RemapDesc: ("remap", (*_PIXEL_OPTIONS, "relative", *_OUTPUT_OPTIONS)),
    WarpDesc: ("warp", (*_PIXEL_OPTIONS, "antialias", *_OUTPUT_OPTIONS)),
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
    """As `grid_sample`, with the points in pixels and the options of `RemapDesc`.

    The masked samples of a masked array are holes, as with `nodata`, and the result is a masked array too.
    `order` is that of a new result in memory, as for `resize`; "K" is the fast way for a Fortran-ordered `x`.
    """
    points = readable("map_xy", map_xy)
    run = _ordered if "order" in options else sample
    return run(RemapDesc, x, points, (), algorithm, layout, out, threads, operands, options)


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
    sizes = integers("size", size, minimum=1)
    if len(sizes) not in (2, 3):
        raise invalid("size", size, "one number for each of 2 or 3 axes")
    matrices, setting = matrix_values(matrix, len(sizes)), PUBLIC
    if "order" in options:
        return _ordered(WarpDesc, x, matrices, sizes, algorithm, layout, out, threads, operands, options)
    if "antialias" in options:
        matrices, setting = antialiased(matrices, len(sizes), algorithm, options)
    return sample(WarpDesc, x, matrices, sizes, algorithm, layout, out, threads, operands, options, setting)


def _ordered(
    kind: Kind,
    x: Any,
    positions: Array,
    size: tuple[int, ...],
    algorithm: str,
    layout: str | None,
    out: Any,
    threads: int | None,
    operands: Sequence[Any],
    options: dict[str, Any],
) -> Any:
    def call(src: Any, at: Array, sizes: tuple[int, ...], **rest: Any) -> Any:
        if kind is RemapDesc:
            return remap(src, at, algorithm, threads=threads, **rest)
        return warp(src, at, sizes, algorithm, threads=threads, **rest)

    if (order := options.pop("order")) is None:
        return call(x, positions, size, layout=layout, out=out, operands=operands, **options)
    if not isinstance(operands, list | tuple) or operands:
        raise Unsupported("order cannot go with operands in a remap or a warp")
    src, rank = x if is_masked(x) else _source(x, algorithm, options), len(size) or _rank(kind, positions)
    return in_order(call, order, src, positions, size, rank, layout=layout, out=out, **options)


def _source(x: Any, algorithm: object, options: Mapping[str, Any]) -> Array:
    return readable_source(x, algorithm, "x", options.get("labels", False))


def _rank(kind: Kind, points: Array) -> int:
    rank: int = points.shape[-1] if points.ndim else 0
    if rank not in (2, 3):
        raise invalid(
            f"the shape of {kind._POSITIONS}", points.shape, "one that ends in 2 for (x, y), or 3 for (x, y, z)"
        )
    return rank


def sample(
    kind: Kind,
    x: Any,
    positions: Array,
    size: tuple[int, ...],
    algorithm: Any,
    layout: str | None,
    out: Any,
    threads: int | None,
    operands: Sequence[Any],
    options: Mapping[str, Any],
    setting: Setting = PUBLIC,
) -> Any:
    """A remap, or a warp to `size`. `positions` are as the kernel takes them, and all else is as a user gave it."""
    rank = len(size) or _rank(kind, positions)
    masks_fill = "fill" in options and is_masked(options["fill"]) and _is_masked_fill(options["fill"], x)
    if is_masked(x):
        (src, mask), dst = data_and_mask("x", x), data_of_out(out)
        setting = setting._replace(masked=True, masks_fill=masks_fill)
        options = {**options, "fill": 0} if masks_fill else options
        family = family_for(kind, src, positions, rank, algorithm, layout, dst, threads, options, setting)
        dst = family.new_result(src, positions, size) if dst is None else dst
        family.run(src, positions, size, dst, operands, masks := (mask, mask_for(dst)))
        return masked_result(dst, masks[1], x, out)
    src = _source(x, algorithm, options)
    if not (type(algorithm) is str and algorithm in TAPS) and _is_bspline(algorithm):
        src, dtype, prefilter = _coefficients(kind, src, rank, layout, out, threads, options)
        options = {**options, "out_dtype": dtype}
        setting = setting._replace(degree=prefilter.degree, margin=prefilter.margin)
        if setting.is_placed:
            positions = with_margin(positions, prefilter.margin)
    family = family_for(kind, src, positions, rank, algorithm, layout, out, threads, options, setting)
    return family.run(src, positions, size, out, operands)


def _is_masked_fill(fill: Any, x: Any) -> bool:
    if fill.mask.any() and (fill.ndim or not is_masked(x)):
        raise InvalidArgument("fill may be masked only as a whole, as np.ma.masked, and only if x is a masked array")
    return bool(fill.mask.any())


def _is_bspline(algorithm: object) -> bool:
    return option("algorithm", algorithm, Algorithm) is Algorithm.BSPLINE


def _coefficients(
    kind: Kind, src: Array, rank: int, layout: object, out: Any, threads: object, options: Mapping[str, Any]
) -> tuple[Array, DType, Prefilter]:
    """Those of the source, the dtype of the result, and the filter that has made them."""
    # Other samplings need not import it.
    from .coefficients import coefficients

    axes = parse_axes("layout", layout, src.shape, rank)
    if 0 in src.shape:
        frame_of(src).memory("x", axes, spatial_axes(axes))
    like = src if out is None else writable(out, (src,), "an input")
    function, allowed = _FUNCTIONS[kind]
    channel_axis = axes.index("c") if "c" in axes else None
    channels = 1 if channel_axis is None else src.shape[channel_axis]
    dtype, prefilter = _prefilter(kind, freeze_options(function, options, allowed), src.dtype, like.dtype, channels)
    sampled = tuple(map(axes.index, spatial_axes(axes)))
    count = None if threads is None else parse_threads(threads)
    return coefficients(src, prefilter, sampled, count, channel_axis), dtype, prefilter


@memo.kinds
def _prefilter(kind: Any, options: Options, src: Any, dst: Any, channels: int) -> tuple[DType, Prefilter]:
    """No size has a say in it, so a descriptor of one pixel checks the options."""
    given = {name: value for name, value in options if name not in _OUTPUT_OPTIONS}
    wanted = dict(options).get("out_dtype")
    dtypes = parse_dtype("the dtype of x", src), parse_dtype("out_dtype", dst if wanted is None else wanted)
    desc = kind(*[MemoryDesc((1, channels, 1, 1), dtype) for dtype in dtypes], Algorithm.BSPLINE, **given)
    return dtypes[1], desc._prefilter


def antialiased(matrices: Array, rank: int, algorithm: object, options: Mapping[str, Any]) -> tuple[Array, Setting]:
    """The matrices as the kernel takes them."""
    if not flag("antialias", options.get("antialias", False)):
        return matrices, PUBLIC
    check_matrix_shape(matrices, rank)
    cubic_a = None if options.get("cubic_a") is None else number("cubic_a", options["cubic_a"])
    matrices = widened(matrices, option("algorithm", algorithm, Algorithm), cubic_a)
    return matrices, Setting(widening=Widening.of(matrices.shape[-2], rank))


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
