"""Chooses a resize's precision, and puts a table's weights into that precision's form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model import maths
from ...model.dtypes import Array, DType
from ...model.machine import Machine
from ...model.precision import (
    EXACT_WEIGHT_BITS,
    PILLOW_WEIGHT_BITS,
    Precision,
    f32_is_accurate,
    fixed_is_accurate,
    most_bits,
    precisions,
    weight_bits,
)
from ...specs.arguments import Table
from ...specs.resize.arguments import AxisArguments
from ...specs.resize.reducers import AxisSpec, Blend
from ..memo import memoised
from .taps import AxisTaps, row_sums


class FixedWeights(NamedTuple):
    #: Integers that sum to exactly 2^bits for each output, so a flat image stays flat.
    weights: Array
    bits: int
    #: The greatest sum of absolute weights, and of absolute weight errors.
    gain: float
    error: float


def choose_precision(src: DType, dst: DType, axes: Sequence[AxisTaps], height_last: bool) -> Precision:
    """The fastest arithmetic that keeps the accuracy rules. Neither the ISA nor the layout has a say."""
    filtered = {index: axis.whole for index, axis in enumerate(axes) if not axis.whole.picks}
    if not filtered:
        return Precision.BITS
    fast, safe = precisions(src, dst, any(axis.averages for axis in filtered.values()))
    facts = [axis.facts for axis in filtered.values()]
    if fast is not Precision.FIXED:
        return fast if f32_is_accurate(maths, facts) else safe
    fixed = [
        fixed_weights(axis, most_bits(maths, axis.taps, index == 1 and not height_last))
        for index, axis in filtered.items()
    ]
    is_accurate = fixed_is_accurate(maths, facts, [each.gain for each in fixed], [each.error for each in fixed])
    return fast if is_accurate else safe


@memoised
def fixed_weights(table: AxisTaps, most: int) -> FixedWeights:
    magnitudes = np.abs(table.weights)
    peak = float((magnitudes if table.whole is table else np.abs(table.whole.weights)).max())
    bits = weight_bits(maths, peak, most)
    weights = _rounded_to_sum(table.weights, bits)
    gain = row_sums(magnitudes).max()
    error = row_sums(np.abs(weights * 2.0**-bits - table.weights)).max() if bits else np.inf
    return FixedWeights(weights.astype(np.int16), bits, float(gain), float(error))


def _rounded_to_sum(weights: Array, bits: int) -> Array:
    """Rounds the running sum, which carries each tap's rounding error on to the next."""
    sums: Array = np.rint(np.add.accumulate(weights, axis=1) * 2.0**bits)
    sums[:, -1] = 2.0**bits
    sums[:, 1:] -= sums[:, :-1].copy(order="K")
    return sums


def weights_in(precision: Precision, table: AxisTaps, is_first_pass: bool = False) -> tuple[Array, int]:
    """The weights that the arithmetic multiplies by, and their fraction bits if these vary."""
    if precision is Precision.FIXED:
        return fixed_weights(table, most_bits(maths, table.taps, is_first_pass))[:2]
    if precision is Precision.EXACT:
        return _rounded_to_sum(table.weights, EXACT_WEIGHT_BITS) * 2.0**-EXACT_WEIGHT_BITS, 0
    if precision is Precision.PILLOW8:
        return np.trunc(table.weights * 2**PILLOW_WEIGHT_BITS + np.copysign(0.5, table.weights)), 0
    return table.weights, 0


def cheapest_blend(precision: Precision, table: AxisTaps) -> Blend:
    if table.picks:
        return Blend.PICK
    between_two = precision is Precision.FIXED and table.taps == 2 and table.whole.weights.min() >= 0
    return Blend.LERP if between_two else Blend.SUM


def lerp_weights(weights: Array) -> Array:
    """What `Blend.LERP` takes for two fixed-point weights."""
    return weights[:, 1].astype(np.int32) * -2


def unrolled_terms(machine: Machine, terms: int, precision: Precision) -> int:
    return terms if terms * precision.taps_per_term <= machine.unrolled_taps else 0


@memoised
def broadcast_axis(
    machine: Machine, precision: Precision, table: AxisTaps, is_first_pass: bool
) -> tuple[AxisSpec, AxisArguments[int]]:
    """An axis whose kernel broadcasts each weight over a vector: depth, height, or width with many channels."""
    starts = Table(table.starts, DType.S64)
    if table.picks:
        return AxisSpec(Blend.PICK), AxisArguments(table.size_out, starts, 1, 0, 1, 0)
    weights, bits = weights_in(precision, table, is_first_pass)
    terms = -(-table.taps // precision.taps_per_term)
    spec = AxisSpec(cheapest_blend(precision, table), unrolled_terms(machine, terms, precision))
    if precision is not Precision.FIXED:
        packed = Table(weights, precision.row_dtype(DType.F32))
    elif spec.blend is Blend.LERP:
        spec, packed = AxisSpec(Blend.LERP), Table(lerp_weights(weights), DType.S32)
    else:
        pairs = np.zeros((table.size_out, 2 * terms), np.int16)
        pairs[:, table.taps % 2 :] = weights
        packed = Table(pairs, DType.S16)
    return spec, AxisArguments(table.size_out, starts, table.taps, packed, terms, bits)
