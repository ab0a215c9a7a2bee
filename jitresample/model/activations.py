"""The activation functions. One record serves standalone, fused and backward use.

Names, constants, and the side that a derivative takes at a kink are oneDNN's. `a` is alpha and `b` is beta.
"""

import math
from collections.abc import Callable
from enum import Enum
from typing import Any

from .frozen import frozen
from .parsing import invalid, lookup, number

#: `formula(m, x, alpha, beta)`, where `m` is `kernels.vmath`, `x` a float vector, the rest run-time scalars.
Formula = Callable[[Any, Any, Any, Any], Any]

# gelu_tanh's gate, (1 + tanh u) / 2, is logistic(2u), which does not cancel. The coefficients of 2u:
_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR
# From here up mish's gate is 1 even in f64, and up to here e^4x fits in f32.
_MISH_LIMIT = 21


@frozen
class Activation:
    forward: Formula
    derivative: Formula
    #: The derivative as a function of the forward result.
    from_dst: Formula | None = None
    #: The defaults of the constants. None means that the caller must give one.
    alpha: float | None = 0.0
    beta: float | None = 0.0
    #: Whether it is bound by latency, yet needs so few registers that four vectors at once run faster.
    long_chain: bool = False


def _gated(m: Any, x: Any, gate: Any) -> Any:
    """x * gate, where a gate of zero wins over an infinite x."""
    return m.where(gate != 0, x, 0) * gate


def _only_if(m: Any, condition: Any, value: Any) -> Any:
    return m.where(condition, value, 0)


def _relu(m: Any, x: Any, a: Any, b: Any) -> Any:
    # With a slope of zero, negative inputs go first, so that minus infinity never meets it.
    x = m.maximum(m.where(a == 0, m.constant(0, a), -math.inf), x)
    return m.where_sign_bit(x, a * x, x)


def _relu_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    return m.where(x > 0, 1, a)


def _logistic(m: Any, x: Any) -> Any:
    e = m.exp_nonpositive(-abs(x))
    return m.where_sign_bit(x, e, 1) / (1 + e)


def _logistic_slope(m: Any, x: Any) -> Any:
    """e / (1 + e)^2, with the square expanded to round less."""
    e = m.exp_nonpositive(-abs(x))
    return e / m.fma(e, e + 2, 1)


def _soft_relu(m: Any, x: Any, a: Any, b: Any) -> Any:
    return _only_if(m, a * x > 0, x) + m.log1p_unit(m.exp_nonpositive(-abs(a * x))) / a


def _pow(m: Any, x: Any, a: Any, b: Any) -> Any:
    """In f64: the exponent magnifies the logarithm's error, and x^b may overflow where a x^b does not."""
    return (m.to_f64(a) * m.power(m.to_f64(x), m.to_f64(b))).cast(x.dtype)


def _pow_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    base, a, b = m.to_f64(x), m.to_f64(a), m.to_f64(b)
    return _gated(m, m.power(base, b - 1), a * b).cast(x.dtype)


def _clip_slope_from_dst(m: Any, y: Any, a: Any, b: Any) -> Any:
    return _only_if(m, (a < y) & (y < b), m.constant(1, y))


def _swish_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    return _logistic(m, a * x) + _gated(m, a * x, _logistic_slope(m, a * x))


def _mish(m: Any, x: Any, a: Any, b: Any) -> Any:
    """With e = exp x and n = e (e + 2), the gate tanh(ln(1 + e)) is n / (n + 2)."""
    e = m.exp(m.minimum(_MISH_LIMIT, x))
    n = e * (e + 2)
    return _gated(m, x, n / (n + 2))


def _mish_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    x = m.minimum(_MISH_LIMIT, x)
    e = m.exp(x)
    n = e * (e + 2)
    return n / (n + 2) + _gated(m, x, 4 * e * (e + 1) / ((n + 2) * (n + 2)))


def _hardsigmoid(m: Any, x: Any, a: Any, b: Any) -> Any:
    # Not fused: the product's rounding puts the default kinks at exactly -3 and 3, on every ISA.
    return m.clip(a * x + b, 0, 1)


def _hardsigmoid_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    ramp = a * x + b
    return _only_if(m, (ramp > 0) & (ramp < 1), a)


def _hardswish_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    ramp = a * x + b
    return m.where(ramp <= 0, 0, m.where(ramp >= 1, 1, ramp + a * x))


def _gelu_erf_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    return m.normal_cdf(x) + _gated(m, x, m.gaussian(x)) * (1 / math.sqrt(2 * math.pi))


def _gelu_tanh_argument(m: Any, x: Any) -> Any:
    return x * m.fma(x * x, _GELU_CUBIC, _GELU_LINEAR)


def _gelu_tanh_slope(m: Any, x: Any, a: Any, b: Any) -> Any:
    argument, argument_slope = _gelu_tanh_argument(m, x), m.fma(x * x, 3 * _GELU_CUBIC, _GELU_LINEAR)
    return _logistic(m, argument) + _gated(m, x * argument_slope, _logistic_slope(m, argument))


ACTIVATIONS: dict[str, Activation] = {
    "relu": Activation(_relu, _relu_slope, from_dst=_relu_slope),
    "tanh": Activation(
        lambda m, x, a, b: m.tanh(x),
        lambda m, x, a, b: 4 * _logistic_slope(m, x + x),
        from_dst=lambda m, y, a, b: (1 - y) * (1 + y),
        long_chain=True,
    ),
    "elu": Activation(
        lambda m, x, a, b: m.where(x > 0, x, a * m.expm1_nonpositive(x)),
        lambda m, x, a, b: m.where(x > 0, 1, a * m.exp_nonpositive(x)),
        from_dst=lambda m, y, a, b: m.where(y > 0, 1, y + a),
        alpha=1.0,
        long_chain=True,
    ),
    "square": Activation(lambda m, x, a, b: x * x, lambda m, x, a, b: x + x),
    "abs": Activation(lambda m, x, a, b: abs(x), lambda m, x, a, b: m.where(x > 0, 1, m.where(x < 0, -1, x))),
    "sqrt": Activation(
        lambda m, x, a, b: m.sqrt(x),
        lambda m, x, a, b: 0.5 / m.sqrt(x),
        from_dst=lambda m, y, a, b: 0.5 / y,
    ),
    "linear": Activation(lambda m, x, a, b: m.fma(a, x, b), lambda m, x, a, b: a.splat(x.lanes), alpha=None, beta=None),
    "soft_relu": Activation(_soft_relu, lambda m, x, a, b: _logistic(m, a * x), alpha=1.0),
    "logistic": Activation(
        lambda m, x, a, b: _logistic(m, x),
        lambda m, x, a, b: _logistic_slope(m, x),
        from_dst=lambda m, y, a, b: y * (1 - y),
        long_chain=True,
    ),
    "exp": Activation(
        lambda m, x, a, b: m.exp(x),
        lambda m, x, a, b: m.exp(x),
        from_dst=lambda m, y, a, b: y,
        long_chain=True,
    ),
    "log": Activation(lambda m, x, a, b: m.log(x), lambda m, x, a, b: 1 / x),
    "pow": Activation(_pow, _pow_slope, alpha=None, beta=None),
    "clip": Activation(
        lambda m, x, a, b: m.clip(x, a, b),
        lambda m, x, a, b: _only_if(m, (a < x) & (x <= b), m.constant(1, x)),
        from_dst=_clip_slope_from_dst,
        alpha=None,
        beta=None,
    ),
    "round": Activation(lambda m, x, a, b: m.rint(x), lambda m, x, a, b: m.constant(0, x)),
    "swish": Activation(lambda m, x, a, b: _gated(m, x, _logistic(m, a * x)), _swish_slope, alpha=1.0, long_chain=True),
    "mish": Activation(_mish, _mish_slope),
    "hardsigmoid": Activation(_hardsigmoid, _hardsigmoid_slope, alpha=1 / 6, beta=0.5),
    "hardswish": Activation(
        lambda m, x, a, b: _gated(m, x, _hardsigmoid(m, x, a, b)), _hardswish_slope, alpha=1 / 6, beta=0.5
    ),
    "gelu_erf": Activation(lambda m, x, a, b: _gated(m, x, m.normal_cdf(x)), _gelu_erf_slope, long_chain=True),
    "gelu_tanh": Activation(
        lambda m, x, a, b: _gated(m, x, _logistic(m, _gelu_tanh_argument(m, x))),
        _gelu_tanh_slope,
        long_chain=True,
    ),
}

_NAMES = {name: name for name in ACTIVATIONS} | {"clip_v2": "clip"}


def parse_activation(algorithm: object, alpha: object, beta: object) -> tuple[str, float, float]:
    """The function's own name, and its constants with the defaults filled in."""
    name = _parse_name(algorithm)
    a = _parse_constant(name, "alpha", alpha, ACTIVATIONS[name].alpha)
    b = _parse_constant(name, "beta", beta, ACTIVATIONS[name].beta)
    if name == "clip" and b < a:
        raise invalid("beta", beta, f"at least alpha ({a}) for clip")
    if name == "soft_relu" and a == 0:
        raise invalid("alpha", alpha, "a number other than zero for soft_relu")
    return name, a, b


def _parse_name(given: object) -> str:
    """oneDNN's names, with or without their prefix."""
    spelling = given.name if isinstance(given, Enum) and not isinstance(given, str) else given
    bare = spelling.lower().removeprefix("eltwise_") if isinstance(spelling, str) else None
    return lookup("algorithm", bare if bare in _NAMES else given, _NAMES)


def _parse_constant(algorithm: str, name: str, given: object, default: float | None) -> float:
    if given is not None:
        return number(name, given, finite=algorithm != "clip")
    if default is None:
        raise invalid(name, given, f"a number, as {algorithm} has no default for it")
    return default
