"""The eltwise algorithms and their derivatives. `a` is alpha and `b` is beta.

Where a formula is an infinity times zero, as relu or swish at minus infinity, the value is its limit.
At a kink the derivative takes oneDNN's side.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

GELU_SCALE = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715


class Activation(NamedTuple):
    value: Callable
    slope: Callable
    slope_from_output: Callable | None = None
    alpha: float | None = None
    beta: float | None = None


def _gated(x, gate):
    return np.where((gate == 0) & np.isinf(x), 0.0, x * gate)


def _logistic(x):
    return 1 / (1 + np.exp(-x))


def _logistic_slope(x):
    return _logistic(x) * _logistic(-x)


def _softplus(x):
    return np.logaddexp(0.0, x)


def _normal_cdf(x):
    return np.vectorize(math.erfc, otypes=[np.float64])(-x / math.sqrt(2)) / 2


def _gelu_erf_slope(x, a, b):
    return _normal_cdf(x) + _gated(x, np.exp(-x * x / 2) / math.sqrt(2 * math.pi))


def _gelu_argument(x):
    """`u` such that logistic(u) is gelu_tanh's (1 + tanh(...)) / 2, which cancels for negative x."""
    return 2 * GELU_SCALE * x * (1 + GELU_CUBIC * x * x)


def _gelu_tanh_slope(x, a, b):
    u = _gelu_argument(x)
    return _logistic(u) + _gated(2 * GELU_SCALE * x * (1 + 3 * GELU_CUBIC * x * x), _logistic_slope(u))


def _mish_slope(x, a, b):
    return np.tanh(_softplus(x)) + _gated(x, _logistic(x) / np.cosh(_softplus(x)) ** 2)


def _hardsigmoid(x, a, b):
    return np.clip(a * x + b, 0, 1)


def _hardswish_slope(x, a, b):
    return np.select([a * x + b <= 0, a * x + b >= 1], [0.0, 1.0], 2 * a * x + b)


def _relu_slope(x, a, b):
    return np.where(x > 0, 1.0, a)


def _strictly_between(x, a, b):
    return 1.0 * ((a < x) & (x < b))


ACTIVATIONS = {
    "relu": Activation(lambda x, a, b: np.where(x > 0, x, _gated(x, a)), _relu_slope, _relu_slope, alpha=0.0),
    "tanh": Activation(lambda x, a, b: np.tanh(x), lambda x, a, b: 1 / np.cosh(x) ** 2, lambda y, a, b: 1 - y * y),
    "elu": Activation(
        lambda x, a, b: np.where(x > 0, x, a * np.expm1(x)),
        lambda x, a, b: np.where(x > 0, 1.0, a * np.exp(x)),
        lambda y, a, b: np.where(y > 0, 1.0, y + a),
        alpha=1.0,
    ),
    "square": Activation(lambda x, a, b: x * x, lambda x, a, b: 2 * x),
    "abs": Activation(lambda x, a, b: np.abs(x), lambda x, a, b: np.sign(x)),
    "sqrt": Activation(lambda x, a, b: np.sqrt(x), lambda x, a, b: 0.5 / np.sqrt(x), lambda y, a, b: 0.5 / y),
    "linear": Activation(lambda x, a, b: a * x + b, lambda x, a, b: np.full_like(x, a)),
    "soft_relu": Activation(lambda x, a, b: _softplus(a * x) / a, lambda x, a, b: _logistic(a * x), alpha=1.0),
    "logistic": Activation(
        lambda x, a, b: _logistic(x), lambda x, a, b: _logistic_slope(x), lambda y, a, b: y * (1 - y)
    ),
    "exp": Activation(lambda x, a, b: np.exp(x), lambda x, a, b: np.exp(x), lambda y, a, b: y),
    "log": Activation(lambda x, a, b: np.log(x), lambda x, a, b: 1 / x),
    "pow": Activation(
        lambda x, a, b: a * np.power(x, b),
        lambda x, a, b: a * b * np.power(x, b - 1) if b else np.zeros_like(x),
    ),
    "clip": Activation(np.clip, lambda x, a, b: 1.0 * ((a < x) & (x <= b)), _strictly_between),
    "clip_v2": Activation(np.clip, _strictly_between, _strictly_between),
    "round": Activation(lambda x, a, b: np.rint(x), lambda x, a, b: np.zeros_like(x)),
    "swish": Activation(
        lambda x, a, b: _gated(x, _logistic(a * x)),
        lambda x, a, b: _logistic(a * x) + _gated(a * x, _logistic_slope(a * x)),
        alpha=1.0,
    ),
    "mish": Activation(lambda x, a, b: _gated(x, np.tanh(_softplus(x))), _mish_slope),
    "hardsigmoid": Activation(
        _hardsigmoid, lambda x, a, b: a * _strictly_between(a * x + b, 0, 1), alpha=1 / 6, beta=0.5
    ),
    "hardswish": Activation(lambda x, a, b: _gated(x, _hardsigmoid(x, a, b)), _hardswish_slope, alpha=1 / 6, beta=0.5),
    "gelu_erf": Activation(lambda x, a, b: _gated(x, _normal_cdf(x)), _gelu_erf_slope),
    "gelu_tanh": Activation(lambda x, a, b: _gated(x, _logistic(_gelu_argument(x))), _gelu_tanh_slope),
}


def _evaluate(function, activation, data, alpha, beta):
    alpha = activation.alpha if alpha is None else alpha
    beta = activation.beta if beta is None else beta
    return function(np.asarray(data, np.float64), alpha, beta)


@np.errstate(all="ignore")
def eltwise(data, algorithm, alpha=None, beta=None):
    activation = ACTIVATIONS[algorithm]
    return _evaluate(activation.value, activation, data, alpha, beta)


@np.errstate(all="ignore")
def eltwise_backward(diff_dst, data, algorithm, alpha=None, beta=None, *, use_dst=False):
    """`data` is the forward input, or its output with `use_dst`. A `diff_dst` of None means ones."""
    activation = ACTIVATIONS[algorithm]
    function = activation.slope_from_output if use_dst else activation.slope
    slope = _evaluate(function, activation, data, alpha, beta)
    return slope if diff_dst is None else slope * np.asarray(diff_dst, np.float64)
