"""Plans work on tensors of equal dims as a resize that filters no axis."""

from collections.abc import Sequence

from ...model.machine import Machine
from ...model.post_ops import PlannedPostOp
from ...specs.launch import Parameter, Plan
from ..axes import as_one_row
from ..output import Destination
from ..tensors import Tensor
from .plan import plan_resize
from .request import Resize
from .taps import identity


def plan_elementwise(
    parameters: tuple[Parameter, ...],
    src: str,
    dst: str,
    post_ops: tuple[PlannedPostOp, ...],
    operands: Sequence[str],
    machine: Machine,
) -> Plan:
    """`src`, `dst` and `operands` name parameters."""
    memories = as_one_row([parameter.memory for parameter in parameters])
    tensors = {each.name: Tensor.of(slot, memories[slot]) for slot, each in enumerate(parameters)}
    in_place = any(parameter.in_place_with for parameter in parameters)
    destination = Destination(tensors[dst], post_ops, tuple([tensors[name] for name in operands]), in_place)
    batch, channels, *sizes = memories[0].dims
    resize = Resize(batch, channels, tensors[src], destination, [identity(each) for each in sizes])
    return Plan(parameters, (plan_resize(resize, machine),))
