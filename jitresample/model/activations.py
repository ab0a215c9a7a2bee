"""The activation functions. One record serves standalone, fused and backward use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .parsing import lookup, number

#: `formula(m, x, alpha, beta)`, where `m` is `kernels.vmath`, `x` a float vector, and the rest run-time scalars.
Formula = Callable[[Any, Any, Any, Any], Any]


@dataclass(frozen=True)
class Activation:
    forward: Formula
    derivative: Formula
    #: The derivative as a function of the forward result.
    from_dst: Formula | None = None


ACTIVATIONS: dict[str, Activation] = {
    "square": Activation(lambda m, x, a, b: x * x, lambda m, x, a, b: x + x),
}


def parse_activation(algorithm: object, alpha: object, beta: object) -> tuple[str, float, float]:
    """The function's own name, and its constants with the defaults filled in."""
    name = lookup("algorithm", algorithm, {name: name for name in ACTIVATIONS})
    return name, number("alpha", alpha or 0), number("beta", beta or 0)
