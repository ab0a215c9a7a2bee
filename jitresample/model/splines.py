"""B-splines. One interpolates if it weighs *coefficients*, which the prefilter makes of the samples."""

import math
from typing import Any

from .filters import Filter

#: That of `"bspline"`.
CUBIC_DEGREE = 3


def basis(degree: int) -> Filter:
    """The B-spline of a degree from 1 on, as a sum of truncated powers that starts at its outer end."""
    radius = (degree + 1) / 2

    def weight(m: Any, distance: Any) -> Any:
        factors = [(-1) ** knot * math.comb(degree + 1, knot) for knot in range(degree // 2 + 1)]
        reaches = [m.maximum((radius - knot) - abs(distance), 0) for knot in range(len(factors))]
        powers = [math.prod([reach] * degree, start=factor) for factor, reach in zip(factors, reaches, strict=True)]
        return sum(powers[1:], powers[0]) / math.factorial(degree)

    return Filter(radius, weight)
