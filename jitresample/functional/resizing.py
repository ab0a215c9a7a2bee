"""`resize` and `reorder`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..descs.base import Primitive, parse_destination
from ..descs.endings import parse_verdict, verdict_dtype
from ..model.arrays import as_array
from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.parsing import integers, invalid, is_sequence, lookup
from ..pd import memo
from ..runtime.checks import checked_array
from ..runtime.cpu import choose_machine
from ..runtime.environment import isa_setting
from ..runtime.threads import threads_or_default
from ..specs.launch import Parameter
from .calls import NO_OPERANDS, freeze, freeze_options
from .frames import parse_axes, readable_source
from .masks import data_and_mask, data_of_out, is_masked, mask_for, masked_result
from .other_axes import (
    batches,
    in_array_order,
    layout_of,
    needs_batches,
    parse_numbered_axes,
    require_one_per_axis,
    result_of_batches,
    size_along,
)
from .resize_kinds import kind_of

#: The keyword arguments of `ResamplingDesc`.
OPTIONS = (
    "factors",
    "coordinates",
    "rounding",
    "antialias",
    "cubic_a",
    "edge",
    "roi",
    "post_ops",
    "labels",
    "nodata",
    "min_valid",
)
_NO_AXES: tuple[int, ...] = ()
_ORDERS = {"c": "C", "f": "F", "k": "K"}


def resize(
    x: Any,
    size: Sequence[int] | None = None,
    algorithm: str | Sequence[str] = "linear",
    *,
    layout: str | None = None,
    axes: int | Sequence[int] | None = None,
    out: Any = None,
    out_dtype: object = None,
    out_layout: str | None = None,
    order: str | None = None,
    reduce: str | None = None,
    threshold: float | None = None,
    threads: int | None = None,
    operands: Sequence[Any] = NO_OPERANDS,
    **options: Any,
) -> Any:
    """Resizes `x`, and returns a new array, or `out`. The masked samples of a masked array are holes, as with `nodata`.

    Args:
        size: The new sizes, in the array's order: `(height, width)`. Or give `factors`, or just `out`.
        layout: A letter for each axis of `x`, such as "hwc" or "nchw". Needed unless all axes are resampled.
        axes: Instead of `layout`: the one to three axes to resample, in an array of any rank. Whatever is given for
            each axis then has their order.
        out_dtype, out_layout: Those of the result, where they differ from those of `x`.
        order: That of a new result's axes in memory: "C", "F", or "K" for that of `x`. By default it is "C", except
            that channels which are innermost in `x` stay so.
        reduce: "argmax" gives the index of each pixel's largest resized channel, without the channel axis.
        threshold: Gives `resized > threshold`.
        operands: The arrays that `post_ops` take.
        options: As for `ResamplingDesc`.
    """
    if type(x) is not np.ndarray and is_masked(x):
        src, mask = data_and_mask("x", x)
    else:
        src, mask = readable_source(x, algorithm, "x", options.get("labels", False)), None
    size = None if size is None else integers("size", size, minimum=1)
    factors = roi = None
    if options:
        factors, roi = freeze("factors", options.pop("factors", None)), freeze("roi", options.pop("roi", None))
    if size is not None and factors is not None:
        raise InvalidArgument("give one of size and factors; got both")
    if size is None and factors is None and out is None:
        raise InvalidArgument("give size, factors or out; got none of them")
    dst = out if mask is None else data_of_out(out)
    filters, verdict, batched = freeze("algorithm", algorithm), None, _NO_AXES
    if axes is None:
        letters = parse_resize_axes(layout, src.shape, size, factors)
    elif layout is not None or out_layout is not None or reduce is not None or operands is not NO_OPERANDS:
        raise InvalidArgument("axes names no channels, so it cannot go with layout, out_layout, reduce or operands")
    else:
        numbers, order = parse_numbered_axes(axes, src.ndim), order or "C"
        if size is None and factors is None:
            size = size_along(numbers, as_array("out", dst, written=True), src.ndim)
        size, factors, roi, filters = map(partial(in_array_order, axes=numbers), (size, factors, roi, filters))
        require_one_per_axis(numbers, size, factors)
        batched = numbers if needs_batches(src, numbers) else ()
        letters = (not batched and layout_of(src, numbers)) or "nc" + "dhw"[-len(numbers) :]
    if reduce is not None or threshold is not None:
        verdict = parse_verdict(reduce, threshold)
        if verdict[0] and "c" not in letters:
            raise invalid("layout", layout, "one with a c, along which reduce='argmax' chooses")
        if out_dtype is None and out is None:
            out_dtype = verdict_dtype(verdict[0], src.shape[letters.find("c")])
    order = None if order is None else lookup("order", order, _ORDERS)
    kind = kind_of(
        src.dtype,
        letters,
        verdict,
        filters,
        None if out_dtype is None else freeze("out_dtype", out_dtype),
        None if out_layout is None else freeze("out_layout", out_layout),
        order,
        None if out is None else as_array("out", dst, written=True).dtype,
        freeze_options("resize", options, OPTIONS) if options else (),
        roi is not None,
        mask is not None,
        threads_or_default(threads),
        isa_setting(),
    )
    if size is None and factors is None:
        size = kind.resizer.size_of(as_array("out", dst, written=True))
    if mask is None and not batched:
        return kind.run(src, (size, factors, roi), out, operands)

    request = size, factors, roi
    if batched:
        dst = result_of_batches(kind.resizer, src, batched, request, dst, order)
    elif dst is None:
        dst = kind.resizer.new_result(src, request)
    arrays = [src, dst] if mask is None else [src, dst, mask, mask_for(dst)]
    for its_src, its_dst, *its_masks in batches(arrays, batched) if batched else [arrays]:
        kind.run(its_src, request, its_dst, operands, tuple(its_masks))
    if mask is None:
        return dst if out is None else out
    return masked_result(dst, arrays[-1], x, out)


def parse_resize_axes(layout: object, shape: tuple[int, ...], size: Sequence[int] | None, factors: Any) -> str:
    """The letters of the source's axes, of which `size` or `factors` may tell how many are resampled."""
    name, per_axis = ("factors", factors) if size is None else ("size", size)
    if not is_sequence(per_axis):
        # An array of two axes with nothing but a factor can only be meant as one plane.
        return parse_axes("layout", layout, shape, 2 if layout is None and len(shape) == 2 else None)
    if not 1 <= len(per_axis) <= 3:
        raise invalid(name, per_axis, "one number for each of 1 to 3 axes")
    return parse_axes("layout", layout, shape, len(per_axis))


def reorder(array: Any, src_desc: MemoryDesc, dst_desc: MemoryDesc, *, threads: int | None = None) -> Array:
    """The data of `array`, which `src_desc` describes, in a new array that `dst_desc` describes."""
    descs = parse_memory("src_desc", src_desc), parse_destination("dst_desc", dst_desc)
    if src_desc.dims != dst_desc.dims:
        raise invalid("the dims of dst_desc", dst_desc.dims, f"those of src_desc, {src_desc.dims}")
    src, dst = checked_array(Parameter("array", src_desc), array), dst_desc.empty()
    primitive = _reorder_primitive(*descs, choose_machine(), threads_or_default(threads))
    result: Array = primitive.execute(src, dst)
    return result


@memo.memoised
def _reorder_primitive(src: MemoryDesc, dst: MemoryDesc, machine: Machine, threads: int | None) -> Primitive:
    # A program that only resizes need not import it.
    from ..descs.eltwise import ReorderDesc

    return Primitive(ReorderDesc(src, dst), machine, threads)
