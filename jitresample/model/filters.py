"""Interpolation filters. Resizing tabulates them, and sampling evaluates the same pieces in registers."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .options import Algorithm

DEFAULT_CUBIC_A = -0.75
ANTIALIAS_CUBIC_A = -0.5
# sin(pi r) / r by falling powers of r^2, for |r| <= 1/2: a Chebyshev fit in mpmath, within 3e-18.
_SINPI = (
    *(7.725743030789876e-07, -2.1906201655131958e-05, 0.00046630087411496363, -0.007370430719634586),
    *(0.08214588659675232, -0.599264529320343, 2.55016403987734, -5.16771278004997, math.pi),
)


class Filter(NamedTuple):
    """`weight(m, distance)` of a sample, over a maths namespace. It is zero beyond `radius`."""

    radius: Any
    weight: Callable[[Any, Any], Any]


#: An even function as a polynomial for each unit interval of the distance. Each takes arrays or kernel values.
Pieces = tuple[Callable[[Any], Any], ...]

LINEAR_PIECES: Pieces = (lambda t: 1 - t,)


def cubic_pieces(a: float) -> Pieces:
    """Keys' cubic, whose slope at distance 1 is `a`. Both pieces are exactly zero there."""
    return (lambda t: (t - 1) * (((a + 2) * t - 1) * t - 1), lambda t: a * (t - 1) * (t - 2) * (t - 2))


def piecewise(pieces: Pieces) -> Filter:
    def weight(m: Any, distance: Any) -> Any:
        t = m.minimum(abs(distance), len(pieces))
        weights = pieces[-1](t)
        for index in reversed(range(len(pieces) - 1)):
            weights = m.where(t < index + 1, pieces[index](t), weights)
        return weights

    return Filter(len(pieces), weight)


LINEAR = piecewise(LINEAR_PIECES)


def cubic(a: float) -> Filter:
    return piecewise(cubic_pieces(a))


def sinpi(r: Any) -> Any:
    """sin(pi r) for |r| <= 1/2. A library's sine would differ between machines, and kernels call none."""
    square = r * r
    total = square * _SINPI[0]
    for coefficient in _SINPI[1:-1]:
        total += coefficient
        total *= square
    return (total + _SINPI[-1]) * r


def sinc(m: Any, t: Any) -> Any:
    """For t >= 0. It is exactly one at zero, and zero at the other whole numbers."""
    t = m.maximum(t, 2.0**-60)
    phase = t - 2 * m.floor(t * 0.5 + 0.25)
    return sinpi(m.minimum(phase, 1 - phase)) / (math.pi * t)


def lanczos(lobes: int) -> Filter:
    def weight(m: Any, distance: Any) -> Any:
        t = m.minimum(abs(distance), lobes)
        return sinc(m, t) * sinc(m, t / lobes)

    return Filter(lobes, weight)


def overlap(m: Any, width: Any) -> Filter:
    """How much of a source pixel lies in an output pixel that is `width` source pixels wide."""
    radius, most = (width + 1) / 2, m.minimum(width, 1)

    def weight(m: Any, t: Any) -> Any:
        shared = m.minimum(radius - abs(t), most)
        # Pixels that only touch must not become a tap through a rounding error.
        return m.where(shared > m.minimum(radius * 2**-50, most / 4), shared, 0.0)

    return Filter(radius, weight)


_PLAIN = {Algorithm.LINEAR: LINEAR, Algorithm.LANCZOS: lanczos(3)}


def of(algorithm: Algorithm, cubic_a: float) -> Filter:
    """The filter of an algorithm that has one fixed shape."""
    return cubic(cubic_a) if algorithm is Algorithm.CUBIC else _PLAIN[algorithm]
