"""The filter that makes a B-spline's coefficients of samples.

Along each axis, and for each pole z, it runs `c[t] = (1 - z) * c[t] + z * c[t - 1]` forwards and then backwards.
Only operations that round alike everywhere are used, so the numbers here have the same bits on every platform.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from .borders import REPEATS, Border
from .dtypes import DType, working_float
from .frozen import frozen
from .splines import CUBIC_DEGREE

#: The coefficients that are added at each end of an axis whose border does not repeat. SciPy adds as many.
MARGIN = 12
#: What a padded axis is continued by, beyond its margin.
BEYOND_MARGIN = {Border.REPLICATE: Border.REFLECT, Border.CONSTANT: Border.REFLECT_101}
# A sample whose weight is below this does not show in a sum.
_NEGLIGIBLE = {DType.F32: 2.0**-26, DType.F64: 2.0**-55}
# The sampled B-spline's transform is a polynomial in w = z + 1 / z. These are its roots, by degree.
_ROOTS = {
    2: (-6.0,),
    3: (-4.0,),
    4: (-38 + math.sqrt(1216), -38 - math.sqrt(1216)),
    5: (-13 + math.sqrt(105), -13 - math.sqrt(105)),
}
#: No sample has any weight this far away, so all axes from this length on have the same recursions.
LONG_AXIS = 64


def poles(degree: int) -> list[float]:
    """For a degree from 2 to 5, with the one that decays slowest first."""
    return [2 / (root - math.sqrt(root * root - 4)) for root in _ROOTS[degree]]


class Recursion(NamedTuple):
    """One run along an axis, in the direction opposite to the run before it."""

    pole: float
    #: Its first result is a sum with these weights, by index in its own direction. A negative one counts from the end.
    start: dict[int, float]


@frozen
class Prefilter:
    degree: int
    #: How the samples go on outside the source.
    border: Border
    #: For a constant border: one number, or one for each channel.
    fill: tuple[float, ...] = (0.0,)
    #: That of the coefficients, unless it is the source's working float.
    dtype: DType | None = None

    @property
    def margin(self) -> int:
        return 0 if self.border in REPEATS else MARGIN

    def coefficient_dtype(self, src: DType) -> DType:
        return self.dtype or working_float(src)

    def recursions(self, size: int, dtype: DType) -> list[Recursion]:
        """For an axis of `size` > 1 coefficients."""
        border, runs = BEYOND_MARGIN.get(self.border, self.border), []
        for z in poles(self.degree):
            forwards = _start_from_history(z, size, border, _NEGLIGIBLE[dtype])
            # The coefficients have the border's symmetry, which tells the last of them from the forward run's end.
            mirrored = {0: 1 / (1 + z), 1: z / (1 + z)}
            backwards = {Border.WRAP: forwards, Border.REFLECT: {0: 1.0}, Border.REFLECT_101: mirrored}[border]
            runs += [Recursion(z, forwards), Recursion(z, backwards)]
        return runs


def of_resize(dtype: DType | None) -> Prefilter:
    """That of `SplineRule`."""
    return Prefilter(CUBIC_DEGREE, Border.REFLECT, dtype=dtype)


def _start_from_history(z: float, size: int, border: Border, negligible: float) -> dict[int, float]:
    """The result at sample 0 of a run that began far outside."""
    copies, shared, beyond = REPEATS[border]
    start: dict[int, float] = defaultdict(float)
    tap, weight = 0, 1 - z
    while abs(weight) > negligible:
        phase = tap % (copies * size - shared)
        start[phase - size if border is Border.WRAP and phase else min(phase, 2 * size - beyond - phase)] += weight
        tap, weight = tap - 1, weight * z
    return start
