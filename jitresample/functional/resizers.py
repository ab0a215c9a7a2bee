"""The way of every one-call resize, ours and the fronts': a shape's own job if it has one, and else its family's."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import call, itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..descs.base import Descriptor, parse_destination
from ..descs.resampling import TableResizeDesc
from ..model.arrays import as_array
from ..model.dtypes import Array, DType, parse_dtype
from ..model.geometry import MAX_AXIS, Axis, check_axis_limit
from ..model.memory import MemoryDesc, may_overlap_itself
from ..model.post_ops import PostOp, planned_post_ops
from ..model.rules import Rule, Rules, each_axis
from ..pd import memo
from ..pd.output import PLAIN, Destination, Ending, output_parameters
from ..pd.resize.family import Kin
from ..pd.resize.request import FASTEST, Arithmetic, Resize
from ..pd.resize.taps import AxisTaps, axis_taps
from ..pd.resize.turns import turn
from ..pd.tensors import Tensor
from ..runtime.cpu import choose_machine
from ..runtime.launch import Job
from ..specs.resize.holes import Holed
from .calls import NO_OPERANDS, checked_operands, out_frame, refuse_sum, writable
from .families import Family, remember
from .frames import ALIGNED_FROM_BYTES, NewArray, frame_of, readable, spatial_axes
from .turning import Turn, needs_turn, viewer

#: Those of the source and of the destination, or none.
Masks = tuple[Array, ...]
# Below this, gathering each sample takes less time than a second launch.
_TURNED_FROM_ELEMENTS = 4096


class _Known(NamedTuple):
    """How to run one shape."""

    new: Callable[[], Array]
    #: Each takes the source, the destination and the operands. `run` has to follow an `attempt` that returns true.
    attempt: Callable[..., object]
    run: Callable[..., object]
    nbytes: int


class Resizer:
    """The calls that share a rule, types and an order of axes. A front overrides what it does in its own way."""

    #: Whether `table` departs from the rule, which is all that a family knows.
    makes_own_tables = False

    def __init__(
        self,
        rule: Rules,
        axes: str,
        dtype: np.dtype[Any],
        arithmetic: Arithmetic = FASTEST,
        *,
        name: str,
        out_axes: str | None = None,
        out_dtype: DType | None = None,
        post_ops: tuple[PostOp, ...] = (),
        ending: Ending = PLAIN,
        threads: int | None = None,
    ) -> None:
        """`name` is what errors call the source."""
        self.name, self.axes, self.out_axes, self.arithmetic = name, axes, out_axes or axes, arithmetic
        self.src_dtype = parse_dtype(f"the dtype of {name}", dtype)
        self.dst_dtype, self.post_ops, self.ending = out_dtype or self.src_dtype, post_ops, ending
        self._dtypes = self.src_dtype, ending.sink.dtype or self.dst_dtype
        self._machine, self._threads = choose_machine(), threads
        self._families: dict[tuple[int, ...], Family] = {}
        self._turned: dict[tuple[tuple[Rule, ...], Arithmetic], Resizer] = {}

        self._spatial = spatial_axes(axes)
        self.rules = each_axis(rule, len(self._spatial))
        # Index -1 finds the size or the stride that a call appends for the axes that its array lacks.
        letters = "nc" + self._spatial.rjust(3, "-")
        self.in_order, self._out_order = (itemgetter(*map(each.find, letters)) for each in (axes, self.out_axes))
        # The last index only makes this give a tuple even for a single axis.
        self._shape_of = itemgetter(*map(("nc" + self._spatial).index, self.out_axes), 0)

        self._planned = planned_post_ops(post_ops)
        self._operands = output_parameters(MemoryDesc((1, 1, 1)), self._planned)[1:]
        self._reads_dst = any(post_op.reads_dst for post_op in self._planned)
        takes_labels = arithmetic.takes_label_types or all(each.picks for each in self.rules)
        has_labels = not takes_labels and any(dtype.is_label for dtype in self._dtypes)
        has_sizes = any(math.prod(each.memory.dims) != each.memory.dims[1] for each in self._operands)
        self._has_families = not (has_labels or has_sizes or self.makes_own_tables)
        self._holes = arithmetic.source_stage if isinstance(arithmetic.source_stage, Holed) else None
        has_other_stage = arithmetic.source_stage is not self._holes
        self._may_turn = not (self._operands or self._reads_dst or self.makes_own_tables or has_other_stage)

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        """Each resampled axis, from the source's `sizes`. By default the request is the axes themselves."""
        return tuple(request)

    def in_memory(self, src: Array) -> str | None:
        """The letters of a new result from its coarsest stride to its finest, unless that is their own order."""
        return None

    def table(self, rule: Rule, axis: Axis) -> AxisTaps:
        return axis_taps(rule, axis)

    def describe(self, src: MemoryDesc, dst: MemoryDesc, axes: Sequence[Axis]) -> Descriptor:
        tables = tuple(map(self.table, self.rules, axes))
        return TableResizeDesc(src, parse_destination("dst", dst), tables, self.arithmetic, self.post_ops, self.ending)

    def run(self, src: Array, request: Any, out: Any = None, operands: Any = NO_OPERANDS, masks: Masks = ()) -> Any:
        """`request` is all that decides the sizes beside the source's shape, in any hashable form. Masks need `out`."""
        if out is not None or operands is not NO_OPERANDS or self._operands:
            return self._run_slowly((self, src.shape, src.strides, request, out_frame(out)), src, out, operands, masks)
        entry = memo.recent(key := (self, src.shape, src.strides, request))
        if entry is None:
            return self._run_slowly(key, src, out, operands)
        new, attempt, run, _ = entry[0]
        if attempt(src, dst := new()):
            run(src, dst)
        return dst

    def _run_slowly(self, key: tuple[Any, ...], src: Array, out: Any, operands: Any, masks: Masks = ()) -> Any:
        dst = None if out is None else as_array("out", out, written=True)
        if known := memo.find(key):
            run, dst = known.run, known.new() if dst is None else dst
        elif not src.flags.aligned and (copy := readable(self.name, src)) is not src:
            return self.run(copy, key[3], out, operands, masks)
        else:
            run, dst = self._way_of_new_shape(key, src, dst, masks)
        extra = checked_operands(self._operands, operands) if self._operands or operands is not NO_OPERANDS else ()
        if out is not None:
            writable(out, (src, *extra), "an input")
        run(src, dst, *extra, *masks)
        return dst if out is None else out

    def _way_of_new_shape(
        self, key: tuple[Any, ...], src: Array, out: Array | None, masks: Masks
    ) -> tuple[Callable[..., Any], Array]:
        """What runs the call, and its destination."""
        sizes, strides = self.in_order((*src.shape, 1)), self.in_order((*src.strides, 0))
        axes = self._placed(src, sizes, key[3])
        dims = (sizes[0], sizes[1], *[axis[1] for axis in axes])
        result = self._new_result(src, dims)
        dst = self._unless_doubtful(result, out) if src.size and max(*sizes[2:], *dims[2:]) <= MAX_AXIS else None

        family, turns = None, False
        if dst is not None:
            dst_strides = self._out_order((*dst.strides, 0))
            turns = needs_turn(sizes, strides) or needs_turn(self._out_order((*dst.shape, 1)), dst_strides)
            turns = turns and self._may_turn and max(src.size, dst.size) >= _TURNED_FROM_ELEMENTS
            family = self._family(sizes[1], strides, dst_strides) if self._has_families and not turns else None
        if family is None or not family.takes(key):
            desc = self._checked(src, axes, result, out)
            if family is None or not family.opens_for(desc._plan):
                dst = dst if dst is not None else result.make() if out is None else out
                known = self._with_turn((src, dst, *masks), axes, result) if turns else self._with_job(desc, result)
                return memo.keep(key, known).run, dst
        assert dst is not None
        return partial(family.run, [(1, 0, *strides, 2, 0, *dst_strides, sizes[0], *chain(*axes))]), dst

    def _placed(self, src: Array, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        if 0 in sizes[2:]:
            self._memory_of(src)
        return self.place(sizes[-len(self._spatial) :], request)

    def geometry(self, src: Array, request: Any) -> Sequence[Axis]:
        """Each resampled axis of a call, for a caller that has to allocate before it runs."""
        axes = self._placed(src, self.in_order((*src.shape, 1)), request)
        check_axis_limit(self.name, tuple([axis.size_in for axis in axes]))
        check_axis_limit("size", tuple([axis.size_out for axis in axes]))
        return axes

    def new_result(self, src: Array, request: Any) -> Array:
        sizes = [axis.size_out for axis in self.geometry(src, request)]
        return self._new_result(src, (*self.in_order((*src.shape, 1))[:2], *sizes)).make()

    def _new_result(self, src: Array, dims: tuple[int, ...]) -> NewArray:
        shape, dtype, letters = self._shape_of(dims)[:-1], self.dst_dtype.numpy, self.in_memory(src)
        is_aligned = math.prod(shape) * dtype.itemsize >= ALIGNED_FROM_BYTES
        if letters is None or letters == self.out_axes:
            return NewArray(shape, dtype, None, is_aligned)
        dense_shape = tuple([shape[self.out_axes.index(axis)] for axis in letters])
        return NewArray(dense_shape, dtype, tuple(map(letters.index, self.out_axes)), is_aligned)

    def _unless_doubtful(self, result: NewArray, out: Array | None) -> Array | None:
        """The destination, or None for any that `_checked` might refuse."""
        if out is None:
            try:
                return None if self._reads_dst else result.make()
            except (MemoryError, ValueError):
                return None
        is_plain = out.flags.aligned and (out.flags.forc or not may_overlap_itself(out.shape, out.strides))
        return out if is_plain and out.dtype == result.dtype and out.shape == result.frame().shape else None

    def _memory_of(self, src: Array) -> MemoryDesc:
        return frame_of(src).memory(self.name, self.axes, self._spatial)

    def _checked(self, array: Array, axes: Sequence[Axis], result: NewArray, out: Array | None) -> Descriptor:
        src = self._memory_of(array)
        check_axis_limit(self.name, src.spatial)
        check_axis_limit("size", tuple([axis.size_out for axis in axes]))
        dst = result.memory(None if out is None else frame_of(out), self.out_axes, self._spatial)
        desc = self.describe(src, dst, axes)
        if out is None:
            refuse_sum(desc)
        return desc

    def _family(self, channels: int, src: tuple[int, ...], dst: tuple[int, ...]) -> Family:
        """From the byte strides between pixels, and between channels unless those are planes."""
        src_c = src[1] if channels > 1 and abs(src[1]) < abs(src[4]) else 0
        dst_c = dst[1] if channels > 1 and abs(dst[1]) < abs(dst[4]) else 0
        form = (channels, src_c, src[4], dst_c, dst[4])
        if family := self._families.get(form):
            return family

        def tensor(slot: int, dtype: DType, c: int, w: int) -> Tensor:
            return Tensor(slot, dtype, 0, c // dtype.size, 0, 0, w // dtype.size)

        destination = Destination.before_operands(tensor(2, self.dst_dtype, dst_c, dst[4]), self._planned, self.ending)
        like = Resize(1, channels, tensor(1, self.src_dtype, src_c, src[4]), destination, (), self.arithmetic)
        kin = Kin(like, self.rules, len(self._spatial), self._machine)
        rules = ", ".join(map(str, dict.fromkeys(self.rules)))
        subject = f"{rules} of {channels} x {self.src_dtype} {self.axes}, at any size"
        return remember(self._families, form, Family(kin, self._threads, subject))

    def _with_job(self, desc: Descriptor, result: NewArray) -> _Known:
        job = Job(desc._plan, self._machine, self._threads, desc)
        new = result.make if result.transpose or result.aligned else partial(np.empty, result.dense_shape, result.dtype)
        return _Known(new, job.attempt, job.run, job.nbytes)

    def _with_turn(self, arrays: Sequence[Array], axes: Sequence[Axis], result: NewArray) -> _Known:
        letters, joins_channels = "nc" + self._spatial, self.ending.sink.joins_channels
        viewers = [viewer(self.axes, letters), viewer(self.out_axes, letters)] * (len(arrays) // 2)
        turner = partial(turn, self.rules, axes, *self._dtypes, self.arithmetic)
        refines = self._holes is not None and self._holes.refines
        way = Turn(list(map(call, viewers, arrays)), turner, self._machine, self._threads, reads_dst=refines)
        kind = tuple([self.rules[each] for each in way.order]), way.arithmetic
        if kind not in self._turned:
            options: Any = {"out_dtype": self.dst_dtype, "post_ops": self.post_ops, "threads": self._threads}
            options |= {"ending": self.ending, "out_axes": "n" + self._spatial if joins_channels else letters}
            inner = Resizer(kind[0], letters, self.src_dtype.numpy, way.arithmetic, name=self.name, **options)
            inner._may_turn = False
            self._turned[kind] = inner
        inner, turned_axes = self._turned[kind], tuple([axes[each] for each in way.order])

        def resize(src: Array, dst: Array, *masks: Array) -> None:
            inner.run(src, turned_axes, dst[:, 0] if joins_channels else dst, NO_OPERANDS, masks)

        def run(*arrays: Array) -> None:
            way.run(list(map(call, viewers, arrays)), resize)

        return _Known(result.make, run, run, 0)
