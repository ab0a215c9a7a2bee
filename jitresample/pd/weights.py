"""Chooses a resize's precision, and puts a table's weights into that precision's form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.dtypes import Array, DType, working_float
from ..model.plans import Arguments, Table
from ..model.precision import (
    EXACT_WEIGHT_BITS,
    FRACTION_BITS,
    MAX_WEIGHT_BITS,
    MIN_WEIGHT_BITS,
    PILLOW_WEIGHT_BITS,
    Precision,
)
from ..model.specs import AxisSpec, Blend
from . import schedule
from .memo import memoised
from .taps import AxisTaps

# The promise for 8-bit sources is a quarter of a level. The rest is for post-op arithmetic and the last rounding.
_MAX_FIXED_ERROR = 0.24
# Each float32 addition may lose 2^-24 of the total, and the promise is 1e-5.
_MAX_F32_TAPS = 160


class FixedWeights(NamedTuple):
    #: Integers that sum to exactly 2^bits for each output, so a flat image stays flat.
    weights: Array
    bits: int
    #: The greatest sum of absolute weights, and of absolute weight errors.
    gain: float
    error: float


def choose_precision(src: DType, dst: DType, axes: Sequence[AxisTaps]) -> Precision:
    """The fastest arithmetic that keeps the accuracy rules. Neither the ISA nor the layout has a say."""
    filtered = [axis.whole for axis in axes if not axis.whole.picks]
    if not filtered:
        return Precision.BITS
    if working_float(src, dst) is DType.F64:
        return Precision.F64
    if src.size == 1:
        return (
            Precision.FIXED
            if _fixed_is_accurate([fixed_weights(axis) for axis in filtered])
            else Precision.EXACT
        )
    return Precision.F32 if sum(axis.taps for axis in filtered) <= _MAX_F32_TAPS else Precision.F64


def _fixed_is_accurate(axes: Sequence[FixedWeights]) -> bool:
    # Weights sum to one and their errors to zero, so only a sample's distance from mid-grey counts.
    swing, gain, error = 127.5, 1.0, 0.0
    for axis in axes:
        gain *= axis.gain
        error += (swing * axis.error + 2.0 ** -(FRACTION_BITS + 1)) / axis.gain
    fits = swing * (1 + gain) < 2 ** (15 - FRACTION_BITS) - 2
    return fits and error * gain + 2.0**-FRACTION_BITS < _MAX_FIXED_ERROR


@memoised
def fixed_weights(table: AxisTaps) -> FixedWeights:
    peak = float(np.abs(table.whole.weights).max())
    # Two taps keep the fewest bits, at which their sum equals the cheaper lerp.
    choices = range(MAX_WEIGHT_BITS if table.taps > 2 else MIN_WEIGHT_BITS, MIN_WEIGHT_BITS - 1, -1)
    bits = next((bits for bits in choices if peak * 2**bits < 2**15 - 2), 0)
    weights = _rounded_to_sum(table.weights, bits)
    gain = np.einsum("ot->o", np.abs(table.weights)).max()
    error = np.einsum("ot->o", np.abs(weights * 2.0**-bits - table.weights)).max() if bits else np.inf
    return FixedWeights(weights.astype(np.int16), bits, float(gain), float(error))


def _rounded_to_sum(weights: Array, bits: int) -> Array:
    """Rounds the running sum, which carries each tap's rounding error on to the next."""
    sums: Array = np.rint(np.cumsum(weights, axis=1) * 2.0**bits)
    sums[:, -1] = 2.0**bits
    sums[:, 1:] -= sums[:, :-1].copy()
    return sums


def weights_in(precision: Precision, table: AxisTaps) -> tuple[Array, int]:
    """The weights that the arithmetic multiplies by, and their fraction bits if these vary."""
    if precision is Precision.FIXED:
        return fixed_weights(table)[:2]
    if precision is Precision.EXACT:
        return _rounded_to_sum(table.weights, EXACT_WEIGHT_BITS) * 2.0**-EXACT_WEIGHT_BITS, 0
    if precision is Precision.PILLOW8:
        return np.trunc(table.weights * 2**PILLOW_WEIGHT_BITS + np.copysign(0.5, table.weights)), 0
    return table.weights, 0


@memoised
def broadcast_axis(name: str, precision: Precision, table: AxisTaps) -> tuple[AxisSpec, Arguments]:
    """An axis whose kernel broadcasts each weight over a vector: depth, height, or width with many channels."""
    arguments: dict[str, int] = {f"{name}.starts": Table(table.starts, DType.S64), f"{name}.taps": table.taps}
    if table.picks:
        return AxisSpec(Blend.PICK), arguments
    weights, bits = weights_in(precision, table)
    steps = -(-table.taps // precision.taps_per_step)
    spec = AxisSpec(Blend.SUM, schedule.unrolled_steps(steps, precision))
    if precision is not Precision.FIXED:
        packed = Table(weights, precision.row_dtype(DType.F32))
    elif table.taps == 2 and weights.min() >= 0 and table.whole.weights.min() >= 0:
        spec, packed = AxisSpec(Blend.LERP), Table(weights[:, 1].astype(np.int32) * -2, DType.S32)
    else:
        pairs = np.zeros((table.size_out, 2 * steps), np.int16)
        pairs[:, table.taps % 2 :] = weights
        packed = Table(pairs, DType.S16)
    sums = {"weights": packed, "steps": steps, "odd": table.taps % 2, "weight_bits": bits}
    return spec, arguments | {f"{name}.{key}": value for key, value in sums.items()}
