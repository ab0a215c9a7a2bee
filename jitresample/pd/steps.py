"""How many lanes the steps of a vector loop have."""

from ..model.dtypes import DType
from ..model.isa import SEGMENT_BYTES
from ..model.machine import Machine
from ..specs.stages import Stepping, Tail


def step_lanes(machine: Machine, computed: DType, stored: DType, *, long_chains: bool = False) -> int:
    """The lanes of one loop step: two registers, or four to hide the latency of long chains of operations.

    A narrower type in memory gets a whole register if four computed ones fill it.
    """
    lanes = machine.isa.lanes(computed)
    return min(4 * lanes, max((4 if long_chains else 2) * lanes, machine.isa.lanes(stored)), machine.max_step_lanes)


def exact_stepping(
    machine: Machine, lanes: int, count: int, *, indexed: bool, output_is_read: bool = False
) -> Stepping:
    """Steps of up to `lanes` that touch nothing outside a row of at least `count` elements."""
    if machine.isa.has_masks and not indexed:
        return Stepping(min(lanes, max(SEGMENT_BYTES, 1 << (count - 1).bit_length())), Tail.MASK)
    fitting = min(lanes, 1 << (count.bit_length() - 1), machine.indexed_lanes if indexed else lanes)
    return Stepping(fitting, Tail.KEEP if output_is_read else Tail.OVERLAP)


def channel_lanes(lanes: int, channels: int, register: int) -> int:
    """The step, up to `lanes`, that covers a pixel's channels with the least waste."""

    def cost(step: int) -> float:
        return -(-channels // step) * (max(step, register) + register / 2)

    return min([lanes >> halvings for halvings in reversed(range(lanes.bit_length()))], key=cost)
