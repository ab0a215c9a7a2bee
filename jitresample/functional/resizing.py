"""`resize` and `reorder`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..descs.base import Primitive, parse_destination
from ..descs.endings import ending_of, parse_verdict, verdict_dtype
from ..descs.resampling import ResamplingDesc, parse_roi, parse_rule, refuse_filtered_labels, scaled_sizes
from ..model.arrays import as_array
from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument
from ..model.geometry import Axis, check_axis_limit
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.options import Algorithm
from ..model.parsing import integers, invalid, is_sequence, lookup, option
from ..model.post_ops import post_ops_of
from ..pd import memo
from ..pd.axes import memory_order
from ..runtime.checks import checked_array
from ..runtime.cpu import choose_machine
from ..runtime.environment import isa_setting
from ..runtime.threads import threads_or_default
from ..specs.launch import Parameter
from .calls import NO_OPERANDS, Options, freeze, freeze_options
from .frames import frame_of, has_channels_last, parse_axes, parse_out_axes, readable_source, spatial_axes
from .resizers import Resizer

#: The keyword arguments of `ResamplingDesc`.
OPTIONS = ("factors", "coordinates", "rounding", "antialias", "cubic_a", "edge", "roi", "post_ops")
_ORDERS = {"c": "C", "f": "F", "k": "K"}


def resize(
    x: Any,
    size: Sequence[int] | None = None,
    algorithm: str = "linear",
    *,
    layout: str | None = None,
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
    """Resizes `x`, and returns a new array, or `out`.

    Args:
        size: The new sizes, in the array's order: `(height, width)`. Or give `factors`, or just `out`.
        layout: A letter for each axis of `x`, such as "hwc" or "nchw". Needed unless all axes are resampled.
        out_dtype, out_layout: Those of the result, where they differ from those of `x`.
        order: That of a new result's axes in memory: "C", "F", or "K" for that of `x`. By default it is "C", except
            that channels which are innermost in `x` stay so.
        reduce: "argmax" gives the index of each pixel's largest resized channel, without the channel axis.
        threshold: Gives `resized > threshold`.
        operands: The arrays that `post_ops` take.
        options: As for `ResamplingDesc`.
    """
    src = readable_source(x, algorithm)
    size = None if size is None else integers("size", size, minimum=1)
    factors = roi = None
    if options:
        factors, roi = freeze("factors", options.pop("factors", None)), freeze("roi", options.pop("roi", None))
    if size is not None and factors is not None:
        raise InvalidArgument("give one of size and factors; got both")
    if size is None and factors is None and out is None:
        raise InvalidArgument("give size, factors or out; got none of them")
    axes, verdict = parse_resize_axes(layout, src.shape, size, factors), None
    if reduce is not None or threshold is not None:
        verdict = parse_verdict(reduce, threshold)
        if verdict[0] and "c" not in axes:
            raise invalid("layout", layout, "one with a c, along which reduce='argmax' chooses")
        if out_dtype is None and out is None:
            out_dtype = verdict_dtype(verdict[0], src.shape[axes.find("c")])
    resizer = _resizer(
        src.dtype,
        axes,
        verdict,
        freeze("algorithm", algorithm),
        None if out_dtype is None else freeze("out_dtype", out_dtype),
        None if out_layout is None else freeze("out_layout", out_layout),
        None if order is None else lookup("order", order, _ORDERS),
        None if out is None else as_array("out", out, written=True).dtype,
        freeze_options("resize", options, OPTIONS) if options else (),
        roi is not None,
        threads_or_default(threads),
        isa_setting(),
    )
    if size is None and factors is None:
        size = resizer.size_of(as_array("out", out, written=True))
    return resizer.run(src, (size, factors, roi), out, operands)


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
    judges = options.get("reduce") or options.get("threshold") is not None
    refuse_filtered_labels(option("algorithm", algorithm, Algorithm), src, src if judges else dst, ("x", "the result"))
    return ResamplingDesc(src, parse_destination("out", dst), algorithm, **options)


class _Resize(Resizer):
    """A request is the size, the factors and the region."""

    def __init__(
        self,
        dtype: np.dtype[Any],
        axes: str,
        verdict: tuple[str | None, float | None] | None,
        algorithm: Any,
        out_dtype: Hashable,
        out_layout: Hashable,
        order: str | None,
        dtype_of_out: np.dtype[Any] | None,
        options: Options,
        has_roi: bool,
        threads: int | None,
        _isa_setting: object,
    ) -> None:
        self._algorithm, self._options, self._has_roi = algorithm, dict(options), has_roi
        self._order, self._keeps_channels = order, out_layout is None and "c" in axes[:-1]
        (reduce, threshold), post_ops = verdict or (None, None), post_ops_of(self._options.get("post_ops", ()))
        self._options |= {"reduce": reduce, "threshold": threshold}
        result = None if dtype_of_out is None else parse_dtype("the dtype of out", dtype_of_out)
        super().__init__(
            parse_rule(algorithm, **{name: value for name, value in options if name != "post_ops"}),
            axes,
            dtype,
            name="x",
            out_axes=_without_channels(out_layout, axes) if reduce else parse_out_axes(out_layout, axes),
            out_dtype=result if out_dtype is None else parse_dtype("out_dtype", out_dtype),
            post_ops=post_ops,
            ending=ending_of(reduce, threshold, parse_dtype("the dtype of x", dtype), post_ops),
            threads=threads,
        )

    def size_of(self, out: Array) -> tuple[int, ...]:
        if out.ndim != len(self.out_axes):
            raise invalid("the shape of out", out.shape, f"{len(self.out_axes)} axes long, for {self.out_axes!r}")
        size = tuple([out.shape[self.out_axes.index(axis)] for axis in spatial_axes(self.axes)])
        return size if all(size) else frame_of(out).memory("out", self.out_axes, spatial_axes(self.axes)).spatial

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        size, factors, roi = request
        size = size or scaled_sizes(sizes, factors)
        if roi is None:
            return [Axis(old, new, 0, old) for old, new in zip(sizes, size, strict=True)]
        return list(map(Axis.of, sizes, size, parse_roi(roi, sizes)))

    def in_memory(self, src: Array) -> str | None:
        letters = self._letters_in_memory(src)
        return letters if letters is None or "c" in self.out_axes else letters.replace("c", "")

    def _letters_in_memory(self, src: Array) -> str | None:
        if self._order == "K" and not src.flags.forc:
            return "".join([self.axes[axis] for axis in memory_order(src.shape, src.strides)])
        if self._order == "K":
            return self.axes if src.flags.c_contiguous else self.axes[::-1]
        if self._order or not self._keeps_channels:
            return self.out_axes[::-1] if self._order == "F" else None
        is_last = has_channels_last(self.in_order((*src.shape, 1)), self.in_order((*map(abs, src.strides), 0)))
        return self.axes.replace("c", "") + "c" if is_last else None

    def describe(self, src: MemoryDesc, dst: MemoryDesc, axes: Sequence[Axis]) -> ResamplingDesc:
        roi = [(axis.start, axis.stop) for axis in axes] if self._has_roi else None
        return resize_desc(src, dst, self._algorithm, self._options | {"roi": roi})


def _without_channels(out_layout: object, axes: str) -> str:
    """An `out_layout` may name the axis that is dropped, or leave it out."""
    has_channels = not isinstance(out_layout, str) or "c" in out_layout.lower()
    return parse_out_axes(out_layout, axes if has_channels else axes.replace("c", "")).replace("c", "")


_resizer = memo.kinds(_Resize)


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
