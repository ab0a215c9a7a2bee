"""Plans the copy of an array into another order of axes."""

import math
from collections.abc import Sequence

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..model.machine import Machine
from ..specs.launch import Plan, Task
from ..specs.transpose import CopiedAxis, TransposeArguments, TransposeSpec
from .scratch import Scratch

# More rows than this would not fit the registers.
_LONGEST_SIDE = 16


def plan_transpose(
    shape: Sequence[int], src: Sequence[int], dst: Sequence[int], itemsize: int, machine: Machine
) -> Plan:
    """For up to five axes, from their byte strides."""
    axes = [CopiedAxis(*axis) for axis in zip(shape, src, dst, strict=True) if axis[0] > 1]
    axes.sort(key=lambda axis: abs(axis.dst))
    element, shared = itemsize, []
    if axes and axes[0] is min(axes, key=_source_step):
        if axes[0].src == axes[0].dst == itemsize and axes[0].size * itemsize <= machine.transposed_pixel_bytes:
            element *= axes.pop(0).size
        else:
            shared.append(axes.pop(0))
    lone = CopiedAxis(1, 0, 0)
    written, *rest = axes or [lone]
    read, *others = sorted(rest, key=_source_step) or [lone]
    others = [*shared, *others, lone, lone, lone][:3]

    side = min(machine.isa.integer_bytes // element, _LONGEST_SIDE)
    is_square = element in (1, 2, 4, 8) and read.src == written.dst == element and min(read.size, written.size) >= side
    side, line = side if is_square else 1, CACHE_LINE // element
    spec = TransposeSpec(element, side, line if is_square and min(read.size, written.size) >= line else side)
    scratch = Scratch()
    buffers = scratch.rows(DType.U8, 2 * spec.tile**2 * element).offset
    # A strip uses up the cache lines that it reads.
    strip = max(line, side, 4)
    items = -(-read.size // strip) * math.prod([axis.size for axis in others])
    arguments = TransposeArguments(read, written, strip, buffers, (others[0], others[1], others[2]))
    nanoseconds = math.prod(shape) * itemsize / machine.transposed_bytes_per_nanosecond
    return Plan((), ((Task(spec, arguments, items, scratch.size, nanoseconds),),))


def _source_step(axis: CopiedAxis[int]) -> float:
    return abs(axis.src) or math.inf
