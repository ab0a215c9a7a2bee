"""Where each output of a resize samples the source, in exact integer arithmetic."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .dtypes import Array
from .errors import TooLarge
from .options import Coordinates, Rounding
from .parsing import shown

MAX_AXIS = 2**27

#: A `(start, stop)` in pixel edges.
Interval = tuple[float | Fraction, float | Fraction]


def check_axis_limit(name: str, sizes: tuple[int, ...]) -> None:
    if max(sizes) > MAX_AXIS:
        raise TooLarge(f"{name} must have at most 2^27 samples along each resampled axis; got {shown(sizes)}")


class Positions(NamedTuple):
    """Output `o` samples at `(slope * o + intercept) / divisor`. Pixel centres lie on integers."""

    outputs: int
    slope: int
    intercept: int
    divisor: int

    @property
    def step(self) -> float:
        return self.slope / self.divisor

    def _numerators(self) -> Array:
        fits = 2 * (abs(self.slope) * self.outputs + abs(self.intercept) + self.divisor) < 2**63
        outputs: Array = np.arange(self.outputs, dtype=np.int64 if fits else object)
        numerators: Array = outputs * self.slope + self.intercept
        return numerators

    def split(self) -> tuple[Array, Array]:
        """Each position as its floor, and the fraction that remains."""
        numerators = self._numerators()
        fractions = numerators % self.divisor / self.divisor
        return np.asarray(numerators // self.divisor, np.int64), np.asarray(fractions, np.float64)

    def rounded(self, rounding: Rounding) -> Array:
        divisor = self.divisor
        halves = {Rounding.FLOOR: 0, Rounding.HALF_DOWN: divisor - 1, Rounding.HALF_UP: divisor}
        raised = 2 * self._numerators() + halves.get(rounding, 2 * divisor - 1)
        return np.asarray(raised // (2 * divisor), np.int64)


def positions(coordinates: Coordinates, size_in: int, size_out: int, roi: Interval | None = None) -> Positions:
    if coordinates is Coordinates.ALIGN_CORNERS:
        return Positions(size_out, size_in - 1, 0, max(size_out - 1, 1))
    if coordinates is Coordinates.ASYMMETRIC:
        return Positions(size_out, size_in, 0, size_out)
    if roi is None:
        return Positions(size_out, 2 * size_in, size_in - size_out, 2 * size_out)
    start, stop = Fraction(roi[0]), Fraction(roi[1])
    step = (stop - start) / size_out
    return line(size_out, step, start + (step - 1) / 2)


def line(count: int, step: Fraction, first: Fraction) -> Positions:
    divisor = math.lcm(step.denominator, first.denominator)
    return Positions(count, int(step * divisor), int(first * divisor), divisor)
