"""Fits a planned sampling to the sizes and strides of a call's arrays."""

import operator
from functools import reduce
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.geometry import MAX_AXIS
from ...model.memory import MAX_BYTES
from ...specs.abi import StageHead, StageTask, Status
from ...specs.arguments import NO_BLOCKS, TensorArguments
from ...specs.launch import threads_and_grain
from ...specs.sampling.arguments import FootprintArguments, Sizes
from ...specs.sampling.family import FIRST_TENSOR, MODEST_REACH, MODEST_SIZE, Axes, FitArguments, FitSpec, Form
from ...specs.sampling.kernel import COLUMN_STEP
from ..lang import Kernel, Pointer, Value, ops
from ..lang.ops import clamp, maximum, where
from ..lang.records import record_at, store_record, word_count
from .walk import Walk

# No fetch tells apart pixels that lie this many elements from each other, or more.
_FAR_APART = 16


class _Along(NamedTuple):
    n: Value
    c: Value
    d: Value
    h: Value
    w: Value


def fit(k: Kernel, spec: FitSpec) -> Value:
    given: FitArguments[Value, Value] = k.arguments(FitArguments)
    (src_sizes, src), (grid_sizes, grid), (sizes, dst) = (
        _measured(k, slot, axes) for slot, axes in enumerate(given.tensors, FIRST_TENSOR)
    )
    outputs, is_matrix = _volume(*sizes[2:]), given.has_matrix != 0
    sizes, grid, dst = _with_long_rows(sizes, grid, dst, given.joins_below)
    reaches = [_volume(size, abs(stride)) for size, stride in zip(src_sizes[2:], src[2:], strict=True)]
    reach = reduce(operator.add, reaches)
    limits = [
        *(_volume(*src_sizes) > 0, _volume(*src_sizes) < MAX_BYTES // 8, outputs > 0, outputs <= MAX_AXIS),
        *(reduce(maximum, src_sizes[2:]) <= MODEST_SIZE, reach < MODEST_REACH),
        (grid_sizes.n == 1) | (grid_sizes.n == sizes.n),
    ]
    powers = [where(sizes.w >> bit > 0, k.index(1 << bit), 0) for bit in range(COLUMN_STEP.bit_length())]
    form = Form(
        channels=where(reduce(operator.and_, limits), sizes.c, 0),
        rows=grid_sizes.c,
        columns=where(is_matrix, grid_sizes.w, 0),
        narrowest=reduce(maximum, powers),
        src_c=_within_pixel(src),
        src_w=clamp(src.w, -_FAR_APART, _FAR_APART),
        positions_c=_within_pixel(grid),
        positions_w=clamp(grid.w, -_FAR_APART, _FAR_APART),
        dst_c=_within_pixel(dst),
        dst_w=dst.w,
    )
    memory, job = k.array(k.index(0), DType.S64), k.table(k.parameters[0], DType.S64)
    store_record(memory, form)

    following, matches = k.variable(Status.DECLINED), [each == job[word] for word, each in enumerate(form)]
    with k.when(reduce(operator.and_, matches, form.channels > 0)):
        stage = memory + word_count(Form)
        for word in k.nonempty_loop(0, given.stage_words):
            stage[word] = job[word + word_count(FitArguments)]
        zero, plain = k.index(0), k.index(NO_BLOCKS)
        tensors = [
            TensorArguments(k.index(slot), zero, *strides, zero, plain)
            for slot, strides in enumerate((src, grid, dst), FIRST_TENSOR)
        ]
        _write_sizes(k, stage, Sizes(tensors[0], tensors[1], tensors[2], src_sizes[2:], sizes[2:]), sizes.n, given)
        following.set(stage.address)
    return following.get()


def _measured(k: Kernel, slot: int, axes: Axes[Value]) -> tuple[_Along, _Along]:
    """An array's sizes and strides. As in a `Tensor`, those count elements, and are 0 along an axis of length 1."""
    shape, strides = k.shape_and_strides(slot)
    places = axes.n, axes.c, axes.d, axes.h, axes.w
    sizes = _Along(*[where(place < 0, 1, shape[maximum(place, 0)]) for place in places])
    steps = [where(size > 1, strides[maximum(at, 0)] >> axes.shift, 0) for at, size in zip(places, sizes, strict=True)]
    return sizes, _Along(*steps)


def _volume(*sizes: Value) -> Value:
    """As a float, which no sizes overflow."""
    return reduce(operator.mul, [size.cast(DType.F64) for size in sizes])


def _within_pixel(strides: _Along) -> Value:
    """The stride between channels if `Tensor.run` finds them side by side, or else 0."""
    finest = abs(where(strides.w != 0, strides.w, where(strides.h != 0, strides.h, strides.d)))
    return where((abs(strides.c) < finest) | (finest == 0), strides.c, 0)


def _with_long_rows(sizes: _Along, grid: _Along, dst: _Along, below: Value) -> tuple[_Along, _Along, _Along]:
    """As the planner's function of this name."""
    for axis in "hd":
        moves, outer = (sizes.w == 1) & (below > 0), [getattr(each, axis) for each in (sizes, grid, dst)]
        adjoins = (outer[1] == grid.w * sizes.w) & (outer[2] == dst.w * sizes.w)
        joins = moves | (adjoins & (below > (sizes.w if axis == "h" else 0)))
        sizes = sizes._replace(**{axis: where(joins, 1, outer[0]), "w": sizes.w * where(joins, outer[0], 1)})
        grid, dst = grid._replace(w=where(moves, outer[1], grid.w)), dst._replace(w=where(moves, outer[2], dst.w))
    return sizes, grid, dst


def _write_sizes(
    k: Kernel, stage: Pointer, sizes: Sizes[Value], batch: Value, given: FitArguments[Value, Value]
) -> None:
    """`stage` has one task, whose arguments follow it and begin with their `Sizes`."""
    task = stage + len(StageHead)
    arguments = task + len(StageTask)
    store_record(arguments, sizes)
    items = batch * Walk(k, record_at(arguments, FootprintArguments)).items_per_image
    nanoseconds = _volume(batch, *sizes.dst_sizes) * given.nanoseconds_per_output
    threads, grain = threads_and_grain(ops, given.sharing, _volume(items), nanoseconds)
    stage[StageHead.USEFUL_THREADS], stage[StageHead.GRAIN] = threads.cast(DType.S64), grain.cast(DType.S64)
    stage[StageHead.ITEMS] = task[StageTask.END] = items
