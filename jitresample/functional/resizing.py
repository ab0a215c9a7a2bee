"""`resize` and `reorder`."""

from collections.abc import Hashable, Sequence
from typing import Any

from ..descs.base import Primitive, parse_destination
from ..descs.eltwise import ReorderDesc
from ..descs.resampling import ResamplingDesc, scaled_sizes
from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from ..model.geometry import check_axis_limit
from ..model.isa import Isa
from ..model.memory import MemoryDesc, parse_memory
from ..model.parsing import integers, invalid, is_sequence
from ..pd.memo import memoised
from ..runtime.cpu import choose_isa
from ..runtime.threads import threads_or_default
from .calls import NO_OPERANDS, Call, Options, freeze, freeze_options, out_frame, result_memory
from .frames import Frame, frame_of, parse_axes, parse_out_axes, readable, spatial_axes

_OPTIONS = ("factors", "coordinates", "rounding", "antialias", "cubic_a", "edge", "roi", "post_ops")


def resize(
    x: Any,
    size: Sequence[int] | None = None,
    algorithm: str = "linear",
    *,
    layout: str | None = None,
    out: Any = None,
    out_dtype: object = None,
    out_layout: str | None = None,
    threads: int | None = None,
    operands: Sequence[Any] = NO_OPERANDS,
    **options: Any,
) -> Any:
    """Resizes `x`, and returns a new array, or `out`.

    Args:
        size: The new sizes, in the array's order: `(height, width)`. Or give `factors`, or just `out`.
        layout: A letter for each axis of `x`, such as "hwc" or "nchw". Needed unless all axes are resampled.
        out_dtype, out_layout: Those of the result, where they differ from those of `x`.
        operands: The arrays that `post_ops` take.
        options: As for `ResamplingDesc`.
    """
    src = readable("x", x)
    call = _resize_call(
        frame_of(src),
        None if size is None else integers("size", size, minimum=1),
        freeze("algorithm", algorithm),
        freeze("layout", layout),
        freeze("out_dtype", out_dtype),
        freeze("out_layout", out_layout),
        out_frame(out),
        freeze_options("resize", options, _OPTIONS) if options else (),
        choose_isa(None),
        threads_or_default(threads),
    )
    return call.run((src,), out, operands)


@memoised
def _resize_call(
    x: Frame,
    size: tuple[int, ...] | None,
    algorithm: Any,
    layout: Hashable,
    out_dtype: Hashable,
    out_layout: Hashable,
    out: Frame | None,
    frozen_options: Options,
    isa: Isa,
    threads: int | None,
) -> Call:
    options = dict(frozen_options)
    factors = options.pop("factors", None)
    if size is not None and factors is not None:
        raise InvalidArgument("give one of size and factors; got both")
    if size is None and factors is None and out is None:
        raise InvalidArgument("give size, factors or out; got none of them")
    rank = len(size) if size is not None else len(factors) if is_sequence(factors) else None
    if rank is not None and not 1 <= rank <= 3:
        raise invalid("factors" if size is None else "size", factors or size, "one number for each of 1 to 3 axes")
    # An array of two axes with nothing but a factor can only be meant as one plane.
    axes = parse_axes("layout", layout, x.shape, 2 if (rank, layout, len(x.shape)) == (None, None, 2) else rank)
    spatial = spatial_axes(axes)
    src = x.memory("x", axes, spatial)
    if factors is not None:
        size = scaled_sizes(src.spatial, factors)
    elif size is None:
        assert out is not None
        if len(out.shape) != len(axes):
            raise invalid("the shape of out", out.shape, f"{len(axes)} axes long, like that of x")
        size = out.memory("out", parse_out_axes(out_layout, axes), spatial).spatial
    check_axis_limit("size", size)
    dst, result = result_memory(src, axes, size, out, out_dtype, out_layout)
    return Call.of(ResamplingDesc(src, parse_destination("out", dst), algorithm, **options), isa, threads, result, out)


def reorder(array: Any, src_desc: MemoryDesc, dst_desc: MemoryDesc, *, threads: int | None = None) -> Array:
    """The data of `array`, which `src_desc` describes, in a new array that `dst_desc` describes."""
    descs = parse_memory("src_desc", src_desc), parse_destination("dst_desc", dst_desc)
    primitive = _reorder_primitive(*descs, choose_isa(None), threads_or_default(threads))
    result: Array = primitive.execute(array, dst_desc.empty())
    return result


@memoised
def _reorder_primitive(src: MemoryDesc, dst: MemoryDesc, isa: Isa, threads: int | None) -> Primitive:
    return Primitive(ReorderDesc(src, dst), isa, threads)
