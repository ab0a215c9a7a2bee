"""The cosine and the sine of an angle in degrees."""

import math

_LAST_POWER = 19


def cosine_and_sine(degrees: float) -> tuple[float, float]:
    """Exact at right angles. Unlike the C library's, they have SciPy's bits at whole degrees, which decides ties."""
    angle = math.fmod(abs(degrees), 360)
    quarters = (math.floor(angle / 45) + 1) // 2
    rest = (angle - 90 * quarters) * (math.pi / 180)
    cosine, sine = 1 - _series(rest, 2), rest - rest * _series(rest, 3)
    for _ in range(quarters):
        cosine, sine = -sine, cosine
    return cosine, -sine if degrees < 0 else sine


def _series(x: float, first: int) -> float:
    """x^2 / first! - x^4 / (first + 2)! + ..."""
    total = 0.0
    for power in reversed(range(first, _LAST_POWER + 1, 2)):
        total = x * x * (1 / math.factorial(power) - total)
    return total
