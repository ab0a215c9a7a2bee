"""The weights of a footprint's taps, from how far its position lies past a sample."""

from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from ...model import splines
from ...model.dtypes import DType
from ...model.filters import LINEAR_PIECES, cubic_pieces
from ...model.options import Algorithm
from ...specs.sampling.stencils import Stencil
from ..lang import Value
from ..lang.ops import fma, minimum, where

#: Fixed-point weights sum to exactly this, which puts a result within 0.04 of an 8-bit level.
FIXED_ONE = 2**14

_T = TypeVar("_T", Value, np.poly1d)


def tap_weights(stencil: Stencil, fraction: Value, may_fuse: bool) -> list[Value]:
    if stencil.degree is None:
        return _from_pieces(stencil, fraction)
    # The spline is even, so each tap takes the piece on its own side, which is the shorter sum.
    pieces, degree, rest = splines.pieces(stencil.degree), stencil.degree, 1 - fraction
    return [
        _polynomial(pieces[min(tap, degree - tap)], rest if 2 * tap < degree else fraction, may_fuse)
        for tap in range(stencil.taps)
    ]


def _from_pieces(stencil: Stencil, fraction: _T) -> list[_T]:
    pieces = list(enumerate(cubic_pieces(stencil.cubic_a) if stencil.algorithm is Algorithm.CUBIC else LINEAR_PIECES))
    before = [piece(fraction + whole if whole else fraction) for whole, piece in reversed(pieces)]
    return before + [piece(whole + 1 - fraction) for whole, piece in pieces]


def _polynomial(coefficients: Sequence[float], x: Value, may_fuse: bool) -> Value:
    """The coefficients are those of falling powers."""
    total = x.k.constant(coefficients[0], x.dtype, x.lanes)
    for coefficient in coefficients[1:]:
        total = total * x if not coefficient else fma(total, x, coefficient) if may_fuse else total * x + coefficient
    return total


def tap_slopes(stencil: Stencil, fraction: Value) -> list[Value]:
    """The derivatives of `tap_weights`."""
    return [_polynomial(coefficients, fraction, may_fuse=True) for coefficients in _slope_coefficients(stencil)]


@cache
def _slope_coefficients(stencil: Stencil) -> list[list[float]]:
    weights = _from_pieces(stencil, np.poly1d([1.0, 0.0]))
    return [weight.deriv().coeffs.tolist() for weight in weights]


def fixed_point_weights(across: Value, down: Value) -> list[Value]:
    """For the upper and the lower row of a bilinear footprint: both s16 weights in each s32 lane."""
    # The fractions become `right`, which counts 2^-14, and `below`, which counts 2^-15.
    target = across.k.target
    if across.dtype is DType.U32:
        right, below = (across >> 18).bitcast(DType.S32), (down >> 17).bitcast(DType.S32)
    else:
        right = target.round_to_s32(across.cast(DType.F32) * FIXED_ONE)
        below = minimum(target.round_to_s32(down.cast(DType.F32) * 2**15), 2**15 - 1)
    both_rows = ((right << 16) | (FIXED_ONE - right)).bitcast(DType.S16)
    lower = target.multiply_q15(both_rows, ((below << 16) | below).bitcast(DType.S16))
    return [(both_rows - lower).bitcast(DType.S32), lower.bitcast(DType.S32)]


def moved_weights(pair: Value, is_inside: Sequence[Value], is_second: Sequence[Value]) -> Value:
    """A row's weights by tap, as weights of the two pixels that are loaded. A tap outside loses its weight."""
    if not is_inside and not is_second:
        return pair
    left, right = pair & 0xFFFF, pair & -0x10000
    if is_second:
        left, right = where(is_second[0], pair << 16, left), where(is_second[1], right, pair >> 16)
    if is_inside:
        left, right = where(is_inside[0], left, 0), where(is_inside[1], right, 0)
    return left + right


def weight_left_over(upper: Value, lower: Value) -> Value:
    """What the taps outside have lost."""
    both_rows = upper + lower
    return FIXED_ONE - (both_rows & 0xFFFF) - (both_rows >> 16)
