"""Plans a B-spline's coefficients: which axes share a trip through memory, and what the lanes of each are."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..model.borders import Border
from ..model.dtypes import DType
from ..model.isa import Isa
from ..model.machine import Machine, PrefilterTuning
from ..model.memory import Layout, MemoryDesc, dense_strides
from ..model.prefilter import LONG_AXIS, Prefilter
from ..specs.arguments import Table, blank
from ..specs.launch import Stage, Task
from ..specs.prefilter import (
    MAX_PASSES,
    STRETCHES,
    Pass,
    PrefilterArguments,
    PrefilterSpec,
    SourceArguments,
    SourceAxis,
    Way,
)
from .axes import memory_order
from .scratch import Scratch

# Fewer long lines than this are cut into stretches. That shows in the last bits, and so is no matter of tuning.
_FEW_LINES = 3
# Results are multiples of 2^-24 of this. Those of floats may be small, and those of integers had better not be.
_TINY_OF_INTEGERS, _TINY = 2.0**-40, {DType.F32: 2.0**-88, DType.F64: 2.0**-900}
_LONE = SourceAxis(1, 0, 1, 0)


class Samples(NamedTuple):
    """An array of any rank, some of whose axes are to be filtered. Strides count elements."""

    dtype: DType
    shape: Sequence[int]
    strides: Sequence[int]
    axes: Sequence[int]
    #: For each axis along which the fill changes, the channels from one index to the next.
    channel_steps: dict[int, int]

    @property
    def order(self) -> tuple[int, ...]:
        """The axes from the coarsest to the finest, in the coefficients as in the source."""
        return memory_order(self.shape, self.strides)

    def padded_shape(self, prefilter: Prefilter) -> list[int]:
        return [size + 2 * prefilter.margin * (axis in self.axes) for axis, size in enumerate(self.shape)]


def _samples_of(src: MemoryDesc, axes: Sequence[int]) -> Samples:
    last, block = len(src.shape) - 1, src.layout.block
    first, steps = (1, {last: 1}) if src.layout is Layout.NSPC else (2, {1: block, last: 1} if block else {1: 1})
    return Samples(src.dtype, src.shape, src.array_strides, [first + axis for axis in sorted(axes)], steps)


def coefficient_memory(prefilter: Prefilter, src: MemoryDesc, axes: Sequence[int]) -> MemoryDesc:
    """`axes` are indices of `src.spatial`."""
    samples = _samples_of(src, axes)
    shape, order = samples.padded_shape(prefilter), samples.order
    strides = dense_strides([shape[axis] for axis in order])
    spatial = [size + 2 * prefilter.margin * (axis in axes) for axis, size in enumerate(src.spatial)]
    dtype = prefilter.coefficient_dtype(src.dtype)
    return MemoryDesc((*src.dims[:2], *spatial), dtype, src.layout, [strides[order.index(a)] for a in sorted(order)])


def plan_coefficients(
    prefilter: Prefilter, src: MemoryDesc, axes: Sequence[int], src_slot: int, slot: int, machine: Machine
) -> tuple[tuple[Stage, ...], MemoryDesc]:
    """The stages that fill the temporary in `slot`, and that temporary."""
    stages = plan_prefilter(prefilter, _samples_of(src, axes), src_slot, slot, machine)
    return stages, coefficient_memory(prefilter, src, axes)


def plan_prefilter(
    prefilter: Prefilter, samples: Samples, src_slot: int, slot: int, machine: Machine
) -> tuple[Stage, ...]:
    """The last of the axes is filtered first, wherever it lies in memory, so that the layout changes no bit."""
    spec = _spec(samples.dtype, prefilter.coefficient_dtype(samples.dtype), machine.isa)
    shape, order = samples.padded_shape(prefilter), samples.order
    total, tuning = math.prod(shape), machine.prefilter
    if not total:
        return ((),)
    passes = []
    for axis in reversed(samples.axes):
        if (size := shape[axis]) > 1:
            inner = math.prod([shape[each] for each in order[order.index(axis) + 1 :]])
            table, blocks = _recursions(prefilter, min(size, LONG_AXIS), spec.dtype), total // (size * inner)
            passes.append(Pass(_way(spec, blocks, size, inner, tuning), blocks, size, inner, table, len(table.array)))
    source = _source(prefilter, samples, shape, order, src_slot, spec.dtype, tuning)
    trips = _trips(passes, spec.dtype, tuning)
    return tuple([(_task(spec, trip, total, slot, source, trip is trips[0], tuning),) for trip in trips])


@lru_cache(maxsize=256)
def _spec(src: DType, dtype: DType, isa: Isa) -> PrefilterSpec:
    # Four registers hide the latency of a step, and a larger square would not fit the registers.
    lanes = isa.lanes(dtype)
    return PrefilterSpec(src.stored, dtype, 2 * lanes, 4 * lanes, min(lanes, 8))


@lru_cache(maxsize=256)
def _recursions(prefilter: Prefilter, size: int, dtype: DType) -> Table:
    words: list[float] = []
    for pole, start in prefilter.recursions(size, dtype):
        # Small terms go first, which loses the fewest bits.
        words += [pole, len(start), *[word for term in reversed(start.items()) for word in term]]
    return Table(np.array(words), DType.F64)


def _way(spec: PrefilterSpec, blocks: int, size: int, inner: int, tuning: PrefilterTuning) -> Way:
    if blocks * inner < _FEW_LINES and size >= STRETCHES * LONG_AXIS:
        return Way.STRETCHES
    if inner >= spec.lanes:
        return Way.COLUMNS
    fits = size * inner * spec.band * spec.dtype.size <= tuning.max_band_bytes
    return Way.ROWS if fits and blocks >= tuning.min_band_rows else Way.LINES


def _trips(passes: list[Pass[int]], dtype: DType, tuning: PrefilterTuning) -> list[list[Pass[int]]]:
    """Consecutive passes share a trip if the blocks of the coarsest stay in the cache."""

    def is_cached(each: Pass[int]) -> bool:
        nbytes = each.size * each.inner * dtype.size
        return nbytes <= (tuning.cached_bytes if each.blocks >= tuning.enough_blocks else tuning.unshared_bytes)

    trips: list[list[Pass[int]]] = [[]]
    for each in passes:
        if trips[-1] and not (len(trips[-1]) < MAX_PASSES and all(map(is_cached, [*trips[-1], each]))):
            trips.append([])
        trips[-1].append(each)
    return trips


def _task(
    spec: PrefilterSpec,
    passes: list[Pass[int]],
    total: int,
    slot: int,
    source: SourceArguments[int],
    converts: bool,
    tuning: PrefilterTuning,
) -> Task:
    itemsize, pixel = spec.dtype.size, source.channels.size
    # The blocks of a trip are those of its coarsest pass.
    shapes = [(each.blocks, each.size, each.inner) for each in passes]
    blocks, size, inner = min(shapes, default=(total // pixel, 1, pixel))
    passes = [Pass(each.way, each.blocks // blocks, *each[2:]) for each in passes]
    row_bytes = min(tuning.strip_row_bytes, blocks * inner * itemsize // tuning.enough_strips)
    strip = max(row_bytes, tuning.min_strip_row_bytes) // itemsize
    strip += -strip % (spec.lanes * pixel)
    strips = max(inner // strip, 1) if len(passes) == 1 else 1

    together = 1 if strips > 1 else -(-tuning.min_item_bytes // (size * inner * itemsize))
    banded = [each for each in passes if each.way is Way.ROWS]
    for each in banded:
        if each.blocks < spec.band:
            together += -together % (spec.band // each.blocks)
    scratch = Scratch()
    band = scratch.rows(spec.dtype, spec.band * max([each.size * each.inner for each in banded], default=0)).offset

    tiny = _TINY[spec.dtype] if spec.src_dtype.is_float else _TINY_OF_INTEGERS
    first, second, third = passes + [blank(Pass)] * (MAX_PASSES - len(passes))
    arguments = PrefilterArguments(
        slot=slot,
        blocks=blocks,
        size=size,
        inner=inner,
        blocks_per_item=together,
        strips=strips,
        strip=strip,
        converts=int(converts),
        source=source,
        tiny=tiny,
        band=band,
        pass_count=len(passes),
        passes=(first, second, third),
    )
    nanoseconds = tuning.nanoseconds_per_byte * total * itemsize * (1 + len(passes))
    return Task(spec, arguments, -(-blocks // together) * strips, scratch.size, nanoseconds)


def _source(
    prefilter: Prefilter,
    samples: Samples,
    shape: list[int],
    order: Sequence[int],
    slot: int,
    dtype: DType,
    tuning: PrefilterTuning,
) -> SourceArguments[int]:
    """Joins the axes that follow each other in the source, to make its rows long."""
    steps = samples.channel_steps if len(prefilter.fill) > 1 else {}
    finest_first = [axis for axis in reversed(order) if shape[axis] > 1]
    axes = [
        SourceAxis(shape[axis], (shape[axis] - samples.shape[axis]) // 2, samples.strides[axis], steps.get(axis, 0))
        for axis in finest_first
    ]
    has_channels = axes and finest_first[0] not in samples.axes and axes[0].size <= tuning.max_channels
    channels = axes.pop(0) if has_channels else _LONE
    joined = axes[:1] or [_LONE]
    for axis in axes[1:]:
        size, margin, stride, fill_stride = joined[-1]
        if axis[1:] == (0, size * stride, size * fill_stride) and not margin:
            joined[-1] = SourceAxis(size * axis.size, 0, stride, fill_stride)
        else:
            joined.append(axis)
    pixels, *others = joined
    # The channels that fill up a last block have fills too.
    fills = _fills(prefilter.fill, 1 + sum([(shape[axis] - 1) * step for axis, step in steps.items()]), dtype)
    is_filled = int(prefilter.border is Border.CONSTANT)
    table = Table(np.array([word for axis in others for word in axis]), DType.S64) if others else 0
    return SourceArguments(slot, channels, pixels, table, len(others), is_filled, fills)


@lru_cache(maxsize=256)
def _fills(fill: tuple[float, ...], channels: int, dtype: DType) -> Table:
    with np.errstate(over="ignore"):
        return Table(np.array([*fill, *[0.0] * (channels - len(fill))]), dtype)
