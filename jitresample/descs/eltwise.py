"""Activations on their own, their gradients, and reorders. Each is a resize that filters no axis."""

from dataclasses import dataclass

from ..model.activations import ACTIVATIONS, parse_activation
from ..model.errors import InvalidArgument, Unsupported
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.parsing import flag, invalid
from ..model.post_ops import PlannedPostOp, derivative_name
from ..pd.resize.elementwise import plan_elementwise
from ..specs.launch import Parameter, Plan
from .base import Descriptor, parse_destination, require_floats


@dataclass(frozen=True, init=False, eq=False)
class EltwiseDesc(Descriptor):
    """Applies an activation function to every element. Run it as `execute(src, dst)`; `dst` may be `src`."""

    data: MemoryDesc
    algorithm: str
    alpha: float
    beta: float

    def __init__(self, data: MemoryDesc, algorithm: str, alpha: float | None = None, beta: float | None = None) -> None:
        data = parse_destination("data", data)
        if data.dtype.is_label:
            raise Unsupported(f"data has dtype {data.dtype}, which only nearest resampling takes")
        algorithm, alpha, beta = parse_activation(algorithm, alpha, beta)
        self._set(data=data, algorithm=algorithm, alpha=alpha, beta=beta)

    @property
    def src(self) -> MemoryDesc:
        return self.data

    dst = src

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        parameters = (Parameter("src", self.data), Parameter("dst", self.data, written=True, in_place_with=("src",)))
        post_ops = (PlannedPostOp(self.algorithm, (self.alpha, self.beta)),)
        return plan_elementwise(parameters, "src", "dst", post_ops, (), machine)

    def backward(self, use_dst: bool = False) -> "EltwiseBackwardDesc":
        """The descriptor of the gradient, from the forward input, or with `use_dst` from the forward output."""
        return EltwiseBackwardDesc(self, use_dst)


@dataclass(frozen=True, init=False, eq=False)
class EltwiseBackwardDesc(Descriptor):
    """The gradient of an activation: `execute(diff_dst, data, diff_src)`.

    `diff_dst` may be None, which means ones, and `diff_src` may be `diff_dst`.
    """

    forward: EltwiseDesc
    use_dst: bool

    def __init__(self, forward: EltwiseDesc, use_dst: bool = False) -> None:
        if not isinstance(forward, EltwiseDesc):
            raise invalid("forward", forward, "an EltwiseDesc")
        require_floats("backward", data=forward.data)
        self._set(forward=forward, use_dst=flag("use_dst", use_dst))
        if self.use_dst and ACTIVATIONS[forward.algorithm].from_dst is None:
            offered = ", ".join(name for name, each in ACTIVATIONS.items() if each.from_dst)
            raise Unsupported(f"use_dst is for {offered}; got {forward.algorithm}")
        if self.use_dst and forward.algorithm in ("relu", "elu") and forward.alpha < 0:
            raise InvalidArgument(
                f"use_dst needs alpha >= 0, or the output hides the input's sign; got {forward.alpha}"
            )

    @property
    def src(self) -> MemoryDesc:
        return self.forward.data

    dst = src

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        forward, data = self.forward, self.forward.data
        derivative = PlannedPostOp(derivative_name(forward.algorithm, self.use_dst), (forward.alpha, forward.beta))
        gradient = () if absent else ("diff_dst",)
        parameters = (
            *[Parameter(name, data, optional=True) for name in gradient],
            Parameter("data", data),
            Parameter("diff_src", data, written=True, in_place_with=gradient),
        )
        post_ops = (derivative,) if absent else (derivative, PlannedPostOp("binary mul", operands=(data,)))
        return plan_elementwise(parameters, "data", "diff_src", post_ops, gradient, machine)


@dataclass(frozen=True, init=False, eq=False)
class ReorderDesc(Descriptor):
    """Copies a tensor to another layout or dtype. Run it as `execute(src, dst)`."""

    src: MemoryDesc
    dst: MemoryDesc

    def __init__(self, src: MemoryDesc, dst: MemoryDesc) -> None:
        self._set(src=parse_memory("src", src), dst=parse_destination("dst", dst))
        if src.dims != dst.dims:
            raise invalid("the dims of dst", dst.dims, f"those of src, {src.dims}")

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        parameters = (Parameter("src", self.src), Parameter("dst", self.dst, written=True))
        return plan_elementwise(parameters, "src", "dst", (), (), machine)
