"""B-splines. One interpolates if it weighs *coefficients*, which the prefilter makes of the samples."""

import math
from functools import cache
from typing import Any

from .filters import Filter

#: That of `"bspline"`.
CUBIC_DEGREE = 3


def _knot_factors(degree: int) -> list[int]:
    """Of the truncated power that starts at each knot, from one end of the spline to the other."""
    return [(-1) ** knot * math.comb(degree + 1, knot) for knot in range(degree + 1)]


def basis(degree: int) -> Filter:
    """The B-spline of a degree from 1 on, as a sum of truncated powers that starts at its outer end."""
    radius = (degree + 1) / 2

    def weight(m: Any, distance: Any) -> Any:
        factors = _knot_factors(degree)[: degree // 2 + 1]
        reaches = [m.maximum((radius - knot) - abs(distance), 0) for knot in range(len(factors))]
        powers = [math.prod([reach] * degree, start=factor) for factor, reach in zip(factors, reaches, strict=True)]
        return sum(powers[1:], powers[0]) / math.factorial(degree)

    return Filter(radius, weight)


@cache
def pieces(degree: int) -> list[list[float]]:
    """The same sum between each knot and the next, by falling powers of the distance from the former."""
    factors = _knot_factors(degree)

    def coefficient(piece: int, power: int) -> float:
        total = sum(factors[knot] * (piece - knot) ** (degree - power) for knot in range(piece + 1))
        return float(math.comb(degree, power) * total / math.factorial(degree))

    return [[coefficient(piece, power) for power in range(degree, -1, -1)] for piece in range(degree + 1)]
