"""The way of every one-call resize, ours and the fronts': a shape's own job if it has one, and else its family's."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..descs.base import Descriptor, parse_destination
from ..descs.resampling import TableResizeDesc
from ..model.arrays import as_array
from ..model.dtypes import Array, DType, parse_dtype
from ..model.geometry import MAX_AXIS, Axis, check_axis_limit
from ..model.memory import MemoryDesc, may_overlap_itself
from ..model.post_ops import PlannedPostOp
from ..model.rules import Rule
from ..pd import memo
from ..pd.output import Destination, operand_memories, output_parameters
from ..pd.resize.family import Kin
from ..pd.resize.request import FASTEST, Arithmetic, Resize
from ..pd.resize.taps import AxisTaps, axis_taps
from ..pd.tensors import Tensor
from ..runtime.cpu import choose_machine
from ..runtime.launch import Launcher
from .calls import NO_OPERANDS, Call, checked_operands, out_frame, result_memory, writable
from .families import Family, remember
from .frames import ALIGNED_FROM_BYTES, Frame, NewArray, frame_of, readable, spatial_axes


class _Known(NamedTuple):
    """A shape's own call, and the two parts of it that its usual run needs."""

    call: Call
    new: Callable[[], Array]
    attempt: Launcher

    @staticmethod
    def of(call: Call) -> "_Known":
        shape, dtype, transpose, aligned = call.result
        return _Known(
            call, call.result.make if transpose or aligned else partial(np.empty, shape, dtype), call.job.attempt
        )


class Resizer:
    """The calls that share a rule, types and an order of axes. A front overrides what it does in its own way."""

    #: Whether `table` departs from the rule, which is all that a family knows.
    makes_own_tables = False

    def __init__(
        self,
        rule: Rule,
        axes: str,
        dtype: np.dtype[Any],
        arithmetic: Arithmetic = FASTEST,
        *,
        name: str,
        out_axes: str | None = None,
        out_dtype: DType | None = None,
        post_ops: tuple[PlannedPostOp, ...] = (),
        threads: int | None = None,
    ) -> None:
        """`name` is what errors call the source."""
        self.name, self.rule, self.axes, self.out_axes, self.arithmetic = name, rule, axes, out_axes or axes, arithmetic
        self.src_dtype = parse_dtype(f"the dtype of {self.name}", dtype)
        self.dst_dtype, self.post_ops = out_dtype or self.src_dtype, post_ops
        self._machine, self._threads = choose_machine(), threads
        self._families: dict[tuple[int, ...], Family] = {}

        spatial = spatial_axes(axes)
        self._rank, letters = len(spatial), "nc" + spatial.rjust(3, "-")
        # Index -1 finds the size or the stride that a call appends for the axes that its array lacks.
        self.in_order, self._dst_order = (itemgetter(*map(each.find, letters)) for each in (axes, self.out_axes))
        self._dense_shape = itemgetter(*map(("nc" + spatial).index, self.out_axes), 0)
        last = self.out_axes.replace("c", "") + "c" * ("c" in axes)
        self._last_shape = itemgetter(*map(("nc" + spatial).index, last), 0)
        self._from_last = None if last == self.out_axes else tuple(map(last.index, self.out_axes))

        operands = operand_memories(post_ops)
        self._operands = output_parameters(MemoryDesc((1, 1, 1)), post_ops)[1:] if operands else ()
        self._needs_out = any(post_op.reads_dst for post_op in post_ops)
        has_labels = (self.src_dtype.is_label or self.dst_dtype.is_label) and not rule.picks
        has_sizes = any(math.prod(operand.dims) != operand.dims[1] for operand in operands)
        self._has_families = not (has_labels or has_sizes or self.makes_own_tables)

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        """Each resampled axis, from the source's `sizes`. By default a request is the result's."""
        return [Axis(old, new, 0, old) for old, new in zip(sizes, request, strict=True)]

    def stays_channels_last(self, src: Array) -> bool:
        """Whether a new result has its channels innermost, wherever their axis is."""
        return False

    def table(self, axis: Axis) -> AxisTaps:
        return axis_taps(self.rule, axis)

    def describe(self, src: MemoryDesc, dst: MemoryDesc, axes: Sequence[Axis]) -> Descriptor:
        return TableResizeDesc(src, parse_destination("dst", dst), tuple(map(self.table, axes)), self.arithmetic, ())

    def run(self, src: Array, request: Any, out: Any = None, operands: Any = NO_OPERANDS) -> Any:
        """`request` is all that decides the sizes beside the source's shape, in any hashable form."""
        if out is not None or operands is not NO_OPERANDS:
            return self._run_slowly((self, src.shape, src.strides, request, out_frame(out)), src, out, operands)
        entry = memo.recent(key := (self, src.shape, src.strides, request))
        if entry is None:
            return self._run_slowly(key, src, out, operands)
        call, new, attempt = entry[0]
        if attempt(src, dst := new()):
            call.job.run(src, dst)
        return dst

    def _run_slowly(self, key: tuple[Any, ...], src: Array, out: Any, operands: Any) -> Any:
        if known := memo.find(key):
            return known.call.run((src,), out, operands)
        if not src.flags.aligned and (copy := readable(self.name, src)) is not src:
            return self.run(copy, key[3], out, operands)
        batch, channels, *sizes = self.in_order((*src.shape, 1))
        if not all(sizes):
            frame_of(src).memory(self.name, self.axes, spatial_axes(self.axes))
        axes = self.place(tuple(sizes[-self._rank :]), key[3])
        family, dst = None, self._destination(src, (batch, channels, *[axis[1] for axis in axes]), out)
        if dst is not None and self._has_families and src.size and max(sizes) <= MAX_AXIS:
            src_strides, dst_strides = self.in_order((*src.strides, 0)), self._dst_order((*dst.strides, 0))
            family = self._family(channels, src_strides[1], src_strides[4], dst_strides[1], dst_strides[4])
        if family is None or not family.takes(key):
            desc, result = self._described(src, axes, out_frame(out))
            if family is None or not family.opens_for(desc._plan):
                call = Call.of(desc, self._machine, self._threads, result, out_frame(out))
                # A call that lacks its operands must fail, and so must the next.
                returned = call.run((src,), out, operands)
                memo.keep(key, _Known.of(call))
                return returned
        assert dst is not None
        extra = checked_operands(self._operands, operands) if self._operands or operands is not NO_OPERANDS else ()
        if out is not None:
            writable(out, (src, *extra), "an input")
        family.run([(1, 0, *src_strides, 2, 0, *dst_strides, batch, *chain(*axes))], src, dst, *extra)
        return dst if out is None else out

    def _destination(self, src: Array, dims: tuple[int, ...], out: Any) -> Array | None:
        """None for any that `_described` might refuse."""
        shape, dtype = self._dense_shape(dims)[:-1], self.dst_dtype.numpy
        if max(dims[2:]) > MAX_AXIS or (out is None and self._needs_out):
            return None
        if out is not None:
            dst = as_array("out", out, written=True)
            is_plain = dst.flags.aligned and (dst.flags.c_contiguous or not may_overlap_itself(dst.shape, dst.strides))
            return dst if is_plain and dst.shape == shape and dst.dtype == dtype else None
        transpose = self._from_last if self._from_last and self.stays_channels_last(src) else None
        try:
            return NewArray(
                self._last_shape(dims)[:-1] if transpose else shape,
                dtype,
                transpose,
                math.prod(shape) * dtype.itemsize >= ALIGNED_FROM_BYTES,
            ).make()
        except (MemoryError, ValueError):
            return None

    def _family(self, channels: int, src_c: int, src_w: int, dst_c: int, dst_w: int) -> Family:
        """From the byte strides between channels and between pixels. Those between planes are a matter of size."""
        src_c, dst_c = (
            src_c * (channels > 1 and abs(src_c) < abs(src_w)),
            dst_c * (channels > 1 and abs(dst_c) < abs(dst_w)),
        )
        form = (channels, src_c, src_w, dst_c, dst_w)
        if family := self._families.get(form):
            return family
        src, dst = (
            Tensor(slot, dtype, 0, c // dtype.size, 0, 0, w // dtype.size)
            for slot, dtype, c, w in [(1, self.src_dtype, src_c, src_w), (2, self.dst_dtype, dst_c, dst_w)]
        )
        like = Resize(1, channels, src, Destination.before_operands(dst, self.post_ops), (), self.arithmetic)
        subject = f"{self.rule} of {channels} x {self.src_dtype} {self.axes}, at any size"
        return remember(
            self._families, form, Family(Kin(like, self.rule, self._rank, self._machine), self._threads, subject)
        )

    def _described(self, array: Array, axes: Sequence[Axis], out: Frame | None) -> tuple[Descriptor, NewArray]:
        """Checks everything."""
        src, sizes = (
            frame_of(array).memory(self.name, self.axes, spatial_axes(self.axes)),
            tuple([axis.size_out for axis in axes]),
        )
        check_axis_limit(self.name, src.spatial)
        check_axis_limit("size", sizes)
        layout = None if self.stays_channels_last(array) else self.out_axes
        dst, result = result_memory(src, self.axes, sizes, out, self.dst_dtype, layout)
        return self.describe(src, dst, axes), result
