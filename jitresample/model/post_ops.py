"""The operations that a primitive applies to each result before it converts and stores it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .activations import ACTIVATIONS, parse_activation
from .errors import InvalidArgument
from .memory import MemoryDesc, parse_memory
from .parsing import invalid, lookup, number, sequence
from .stored import Stored

MAX_POST_OPS = 32

#: `formula(m, x, *inputs)`, where `m` is `kernels.vmath`. The inputs are the old destination value if the post-op
#: reads it, then its constants, then its operands.
Formula = Callable[..., Any]


def _indicator(m: Any, condition: Any, like: Any) -> Any:
    return m.where(condition, m.constant(1, like), 0)


_BINARY: dict[str, Formula] = {
    "add": lambda m, x, y: x + y,
    "sub": lambda m, x, y: x - y,
    "mul": lambda m, x, y: x * y,
    "div": lambda m, x, y: x / y,
    "min": lambda m, x, y: m.where(y != y, y, m.minimum(y, x)),
    "max": lambda m, x, y: m.where(y != y, y, m.maximum(y, x)),
    "ge": lambda m, x, y: _indicator(m, x >= y, x),
    "gt": lambda m, x, y: _indicator(m, x > y, x),
    "le": lambda m, x, y: _indicator(m, x <= y, x),
    "lt": lambda m, x, y: _indicator(m, x < y, x),
    "eq": lambda m, x, y: _indicator(m, x == y, x),
    "ne": lambda m, x, y: _indicator(m, x != y, x),
    "prelu": lambda m, x, y: m.where(x >= 0, x, x * y),
}


def derivative_name(activation: str, from_dst: bool) -> str:
    """The key in `FORMULAS` of an activation's derivative."""
    return f"{activation}'{' from dst' if from_dst else ''}"


#: Only an activation goes by its bare name, so that no new formula can hide another.
FORMULAS: dict[str, Formula] = {
    "plus dst": lambda m, x, old, scale, zero_point: m.fma(old - zero_point, scale, x),
    "select by operand": lambda m, x, condition, other: m.where(condition != 0, x, other),
    "gain and bias": lambda m, x, gain, bias: m.fma(x, gain, bias),
    **{f"binary {name}": formula for name, formula in _BINARY.items()},
    **{name: each.forward for name, each in ACTIVATIONS.items()},
    **{derivative_name(name, False): each.derivative for name, each in ACTIVATIONS.items()},
    **{derivative_name(name, True): each.from_dst for name, each in ACTIVATIONS.items() if each.from_dst},
}

#: The formulas that are long chains of dependent operations.
LONG_CHAINS = frozenset(
    key for name, each in ACTIVATIONS.items() if each.long_chain for key in (name, derivative_name(name, False))
)


class PlannedPostOp(NamedTuple):
    """A post-op as a planner sees it."""

    formula: str
    constants: tuple[float, ...] = ()
    operands: tuple[MemoryDesc, ...] = ()
    reads_dst: bool = False


class PostOp(Stored):
    """Base of the public post-ops."""

    def _planned(self) -> PlannedPostOp:
        raise NotImplementedError


@dataclass(frozen=True, init=False)
class Sum(PostOp):
    """Adds `scale * (old dst - zero_point)`."""

    scale: float
    zero_point: float

    def __init__(self, scale: float = 1.0, zero_point: float = 0) -> None:
        self._set(scale=number("scale", scale), zero_point=number("zero_point", zero_point))

    def _planned(self) -> PlannedPostOp:
        return PlannedPostOp("plus dst", (self.scale, self.zero_point), reads_dst=True)


@dataclass(frozen=True, init=False)
class Eltwise(PostOp):
    """Applies an activation function."""

    algorithm: str
    alpha: float
    beta: float

    def __init__(self, algorithm: str, alpha: float | None = None, beta: float | None = None) -> None:
        algorithm, alpha, beta = parse_activation(algorithm, alpha, beta)
        self._set(algorithm=algorithm, alpha=alpha, beta=beta)

    def _planned(self) -> PlannedPostOp:
        return PlannedPostOp(self.algorithm, (self.alpha, self.beta))


@dataclass(frozen=True, init=False)
class Binary(PostOp):
    """Combines the result, on the left, with a tensor whose dims are each 1 or the destination's."""

    algorithm: str
    operand: MemoryDesc

    def __init__(self, algorithm: str, operand: MemoryDesc) -> None:
        name = lookup("algorithm", algorithm, {name: name for name in _BINARY})
        self._set(algorithm=name, operand=parse_memory("operand", operand))

    def _planned(self) -> PlannedPostOp:
        return PlannedPostOp(f"binary {self.algorithm}", operands=(self.operand,))


@dataclass(frozen=True, init=False)
class Select(PostOp):
    """Keeps the result where `condition` is not zero, and takes `other` elsewhere."""

    condition: MemoryDesc
    other: MemoryDesc

    def __init__(self, condition: MemoryDesc, other: MemoryDesc) -> None:
        self._set(condition=parse_memory("condition", condition), other=parse_memory("other", other))

    def _planned(self) -> PlannedPostOp:
        return PlannedPostOp("select by operand", operands=(self.condition, self.other))


def has_sum(post_ops: Sequence[PostOp]) -> bool:
    return any(isinstance(post_op, Sum) for post_op in post_ops)


def planned_post_ops(post_ops: Sequence[PostOp]) -> tuple[PlannedPostOp, ...]:
    planned = [post_op._planned() for post_op in post_ops]
    # Equal post-ops share a cached plan, so a constant of -0.0 has to act as 0.0.
    return tuple([post_op._replace(constants=tuple([each + 0.0 for each in post_op.constants])) for post_op in planned])


def post_ops_of(given: object) -> tuple[PostOp, ...]:
    kinds = PostOp.__subclasses__()
    allowed = f"a sequence of up to {MAX_POST_OPS} of {', '.join(kind.__name__ for kind in kinds)}"
    post_ops = sequence("post_ops", given, allowed, MAX_POST_OPS)
    if not all(isinstance(post_op, tuple(kinds)) for post_op in post_ops):
        raise invalid("post_ops", given, allowed)
    return post_ops


def parse_post_ops(given: object, dst: MemoryDesc) -> tuple[PostOp, ...]:
    post_ops = post_ops_of(given)
    for index, post_op in enumerate(planned_post_ops(post_ops)):
        for operand in post_op.operands:
            same_rank = len(operand.dims) == len(dst.dims)
            if not same_rank or any(mine not in (1, its) for mine, its in zip(operand.dims, dst.dims, strict=True)):
                raise InvalidArgument(
                    f"post_ops[{index}] has an operand with dims {operand.dims}; each must be 1 or dst's {dst.dims}"
                )
    return post_ops
