"""`resize` and `reorder`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..descs.base import Primitive, parse_destination
from ..descs.eltwise import ReorderDesc
from ..descs.resampling import ResamplingDesc, refuse_filtered_labels, scaled_sizes
from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from ..model.geometry import check_axis_limit
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.options import Algorithm
from ..model.parsing import integers, invalid, is_sequence, option
from ..pd.memo import memoised
from ..runtime.checks import checked_array
from ..runtime.cpu import choose_machine
from ..runtime.threads import threads_or_default
from ..specs.launch import Parameter
from .calls import NO_OPERANDS, Call, Options, freeze, freeze_options, out_frame, result_memory
from .frames import Frame, frame_of, parse_axes, parse_out_axes, readable_source, spatial_axes

#: The keyword arguments of `ResamplingDesc`.
OPTIONS = ("factors", "coordinates", "rounding", "antialias", "cubic_a", "edge", "roi", "post_ops")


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
    src = readable_source(x, algorithm)
    call = _resize_call(
        frame_of(src),
        None if size is None else integers("size", size, minimum=1),
        freeze("algorithm", algorithm),
        freeze("layout", layout),
        freeze("out_dtype", out_dtype),
        freeze("out_layout", out_layout),
        out_frame(out),
        freeze_options("resize", options, OPTIONS) if options else (),
        choose_machine(),
        threads_or_default(threads),
    )
    return call.run((src,), out, operands)


def parse_resize_axes(layout: object, shape: tuple[int, ...], size: Sequence[int] | None, factors: Any) -> str:
    """The letters of the source's axes, of which `size` or `factors` may tell how many are resampled."""
    name, per_axis = ("factors", factors) if size is None else ("size", size)
    if not is_sequence(per_axis):
        # An array of two axes with nothing but a factor can only be meant as one plane.
        return parse_axes("layout", layout, shape, 2 if layout is None and len(shape) == 2 else None)
    if not 1 <= len(per_axis) <= 3:
        raise invalid(name, per_axis, "one number for each of 1 to 3 axes")
    return parse_axes("layout", layout, shape, len(per_axis))


def resize_desc(src: MemoryDesc, dst: MemoryDesc, algorithm: Any, options: Mapping[str, Any]) -> ResamplingDesc:
    """The descriptor, with errors that name the arguments of `resize`."""
    check_axis_limit("x", src.spatial)
    refuse_filtered_labels(option("algorithm", algorithm, Algorithm), src, dst, ("x", "the result"))
    return ResamplingDesc(src, parse_destination("out", dst), algorithm, **options)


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
    machine: Machine,
    threads: int | None,
) -> Call:
    options = dict(frozen_options)
    factors = options.pop("factors", None)
    if size is not None and factors is not None:
        raise InvalidArgument("give one of size and factors; got both")
    if size is None and factors is None and out is None:
        raise InvalidArgument("give size, factors or out; got none of them")
    axes = parse_resize_axes(layout, x.shape, size, factors)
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
    return Call.of(resize_desc(src, dst, algorithm, options), machine, threads, result, out)


def reorder(array: Any, src_desc: MemoryDesc, dst_desc: MemoryDesc, *, threads: int | None = None) -> Array:
    """The data of `array`, which `src_desc` describes, in a new array that `dst_desc` describes."""
    descs = parse_memory("src_desc", src_desc), parse_destination("dst_desc", dst_desc)
    if src_desc.dims != dst_desc.dims:
        raise invalid("the dims of dst_desc", dst_desc.dims, f"those of src_desc, {src_desc.dims}")
    src, dst = checked_array(Parameter("array", src_desc), array), dst_desc.empty()
    primitive = _reorder_primitive(*descs, choose_machine(), threads_or_default(threads))
    result: Array = primitive.execute(src, dst)
    return result


@memoised
def _reorder_primitive(src: MemoryDesc, dst: MemoryDesc, machine: Machine, threads: int | None) -> Primitive:
    return Primitive(ReorderDesc(src, dst), machine, threads)
