"""The weights of a window's taps, from how far its position lies past a sample."""

from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from ...model.dtypes import DType
from ...model.filters import DEFAULT_CUBIC_A, LINEAR_PIECES, cubic_pieces
from ...model.options import Algorithm
from ..lang import Value
from ..lang.ops import fma, minimum

#: Fixed-point weights sum to exactly this, which puts a result within 0.03 of an 8-bit level.
FIXED_ONE = 2**14

_T = TypeVar("_T", Value, np.poly1d)
_PIECES = {Algorithm.LINEAR: LINEAR_PIECES, Algorithm.CUBIC: cubic_pieces(DEFAULT_CUBIC_A)}


def tap_weights(algorithm: Algorithm, fraction: _T) -> list[_T]:
    pieces = list(enumerate(_PIECES[algorithm]))
    before = [piece(fraction + whole if whole else fraction) for whole, piece in reversed(pieces)]
    return before + [piece(whole + 1 - fraction) for whole, piece in pieces]


def tap_slopes(algorithm: Algorithm, fraction: Value) -> list[Value]:
    """The derivatives of `tap_weights`."""
    slopes = []
    for highest, *lower in _slope_coefficients(algorithm):
        slope = fraction.k.constant(highest, fraction.dtype, fraction.lanes)
        for coefficient in lower:
            slope = fma(slope, fraction, coefficient)
        slopes.append(slope)
    return slopes


@cache
def _slope_coefficients(algorithm: Algorithm) -> list[list[float]]:
    weights = tap_weights(algorithm, np.poly1d([1.0, 0.0]))
    return [weight.deriv().coeffs.tolist() for weight in weights]


def fixed_point_weights(fractions: Sequence[Value]) -> list[Value]:
    """For the upper and the lower row of a bilinear window: both s16 weights in each s32 lane."""
    target = fractions[0].k.target
    right = target.round_to_s32(fractions[0] * FIXED_ONE)
    down = minimum(target.round_to_s32(fractions[1] * 2**15), 2**15 - 1)
    both_rows = ((right << 16) | (FIXED_ONE - right)).bitcast(DType.S16)
    lower = target.multiply_q15(both_rows, ((down << 16) | down).bitcast(DType.S16))
    return [(both_rows - lower).bitcast(DType.S32), lower.bitcast(DType.S32)]
