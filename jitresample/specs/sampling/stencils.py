"""The taps that a filter has along each axis, and where they lie."""

from ...model.filters import DEFAULT_CUBIC_A
from ...model.frozen import frozen
from ...model.options import Algorithm, Rounding

#: For the filters that weigh the source's own samples.
TAPS = {Algorithm.NEAREST: 1, Algorithm.LINEAR: 2, Algorithm.CUBIC: 4}


@frozen
class Stencil:
    algorithm: Algorithm
    #: If it is a B-spline. That of degree 0 is nearest, and that of degree 1 is linear.
    degree: int | None = None
    cubic_a: float = DEFAULT_CUBIC_A
    #: For nearest. None takes ties to even.
    rounding: Rounding | None = None

    @staticmethod
    def spline(degree: int) -> "Stencil":
        return Stencil((Algorithm.NEAREST, Algorithm.LINEAR, Algorithm.BSPLINE)[min(degree, 2)], degree)

    @property
    def taps(self) -> int:
        return TAPS[self.algorithm] if self.degree is None else self.degree + 1

    @property
    def has_knots_between_samples(self) -> bool:
        return self.degree is not None and self.degree % 2 == 0

    def __str__(self) -> str:
        return f"a B-spline of degree {self.degree}" if self.algorithm is Algorithm.BSPLINE else self.algorithm.value
