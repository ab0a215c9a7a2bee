"""The samples that a footprint at the border reads along one axis, under each rule."""

import math
from typing import NamedTuple

from ...model.borders import Fold, folded
from ...model.dtypes import DType
from ...specs.sampling.kernel import FootprintSpec
from ..lang import Value, ops
from ..lang.ops import clamp, floor, minimum, where
from .axes import Axis
from .positions import Coordinate, base_of, fraction_of

# Up to here, float64 takes a whole number modulo a period exactly.
FARTHEST = 2.0**52


class AxisFootprint(NamedTuple):
    #: Only fill leaves them outside the source.
    indices: list[Value]
    fraction: Value


def as_index(whole: Value, spec: FootprintSpec) -> Value:
    return whole.cast(DType.S32).cast(spec.offset_dtype)


def _around(base: Value, spec: FootprintSpec) -> list[Value]:
    return [as_index(base, spec) + (tap - spec.taps_before) for tap in range(spec.taps)]


def filled(spec: FootprintSpec, at: Coordinate, touches: Value) -> AxisFootprint:
    """A footprint that `touches` no sample moves to a whole position, where it gives the very fill."""
    base = where(touches, at.base, -spec.taps) if at.base.dtype.is_float else at.base
    return AxisFootprint(_around(base, spec), where(touches, at.fraction, 0))


def clamped(spec: FootprintSpec, position: Value, size: Value) -> AxisFootprint:
    position = clamp(position, -spec.taps - spec.margin, (size + spec.taps).cast(position.dtype))
    indices = [clamp(index, 0, size - 1) for index in _around(base_of(position, spec), spec)]
    return AxisFootprint(indices, fraction_of(position, spec))


def phase_of(spec: FootprintSpec, tap: Value, period: Value) -> Value:
    """`tap` is a whole float64, up to `FARTHEST`."""
    length = period.cast(DType.F64)
    return as_index(tap - floor(tap / length) * length, spec)


def next_phase(phase: Value, period: Value) -> Value:
    return where(phase + 1 == period, 0, phase + 1)


def repeated(spec: FootprintSpec, position: Value, axis: Axis) -> AxisFootprint:
    period, mirror = axis.period, axis.mirror
    position = clamp(position, -FARTHEST, FARTHEST)
    phases = [phase_of(spec, base_of(position, spec).cast(DType.F64) - spec.taps_before, period)]
    while len(phases) < spec.taps:
        phases.append(next_phase(phases[-1], period))
    return AxisFootprint([minimum(phase, mirror - phase) for phase in phases], fraction_of(position, spec))


def with_fold(spec: FootprintSpec, position: Value, size: Value) -> Value:
    """The position whose taps SciPy takes, or NaN for fill."""
    length = size.cast(DType.F64)
    if spec.fold is Fold.DROP:
        return where((position >= 0) & (position <= length - 1), position, math.nan)
    # For the other folds, repeating the taps comes to the same but for the ties of nearest.
    if spec.fold and (spec.fold is Fold.OVERLAP or spec.taps == 1):
        moved: Value = folded(ops, spec.fold, position, length)
        return moved
    return position
