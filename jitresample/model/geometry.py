"""Where each output of a resize samples the source, in exact arithmetic."""

from typing import Any, NamedTuple

from .errors import TooLarge
from .options import Coordinates, Rounding
from .parsing import shown

MAX_AXIS = 2**27

#: A `(start, stop)` in pixel edges.
Interval = tuple[float, float]


def check_axis_limit(name: str, sizes: tuple[int, ...]) -> None:
    if max(sizes) > MAX_AXIS:
        raise TooLarge(f"{name} must have at most 2^27 samples along each resampled axis; got {shown(sizes)}")


class Axis(NamedTuple):
    """All that a table depends on beside its rule. The fields are Python numbers, or a kernel's values."""

    size_in: Any
    size_out: Any
    #: The region, in pixel edges.
    start: Any
    stop: Any
    #: The scale that a front's caller gave, in outputs for each source sample; otherwise 0.
    scale: Any = 0
    #: What `start` and `stop` are to be divided by, for a region that no float64 holds. Only `AxisRule` reads it.
    denominator: Any = 1

    @staticmethod
    def of(size_in: Any, size_out: Any, region: Interval | None = None, scale: Any = 0) -> "Axis":
        start, stop = region or (0, size_in)
        return Axis(size_in, size_out, start, stop, scale)

    @property
    def is_unchanged(self) -> Any:
        return (self.size_in == self.size_out) & (self.start == 0) & (self.stop == self.size_in * self.denominator)

    @property
    def magnitude(self) -> Any:
        """At least three times any numerator or divisor of the positions."""
        return 16 * self.size_out * (abs(self.start) + abs(self.stop) + self.size_in * self.denominator)

    @property
    def is_exact(self) -> Any:
        """Whether float64 computes the positions with no rounding: the region has no bits below a numerator's last."""
        large = 1.0 * self.magnitude
        return (large < 2.0**52) & (self.start + large - large == self.start) & (self.stop + large - large == self.stop)

    def in_integers(self) -> "Axis":
        (start, below_start), (stop, below_stop) = self.start.as_integer_ratio(), self.stop.as_integer_ratio()
        below = max(below_start, below_stop)
        start, stop = start * below // below_start, stop * below // below_stop
        return self._replace(start=start, stop=stop, denominator=int(self.denominator) * below)

    def effective_scale(self, m: Any) -> Any:
        """The given scale, or else that of the sizes."""
        return m.where(self.scale > 0, self.scale, self.size_out / self.size_in)


class Positions(NamedTuple):
    """Output `o` samples at `(slope * o + intercept) / divisor`. Pixel centres lie on integers."""

    slope: Any
    intercept: Any
    divisor: Any

    @property
    def ratio(self) -> Any:
        return self.slope / self.divisor

    def split(self, m: Any, outputs: Any) -> tuple[Any, Any]:
        """Each position's floor, and the numerator of the fraction that remains."""
        floors, rests = m.divide(outputs * self.slope + self.intercept, self.divisor)
        return floors, rests

    def rounded(self, m: Any, outputs: Any, rounding: Rounding) -> Any:
        floors, rests = self.split(m, outputs)
        if rounding is Rounding.FLOOR:
            return floors
        threshold = 0 if rounding is Rounding.CEIL else self.divisor
        goes_up = 2 * rests >= threshold if rounding is Rounding.HALF_UP else 2 * rests > threshold
        return m.where(goes_up, floors + 1, floors)


def positions(m: Any, coordinates: Coordinates, axis: Axis) -> Positions:
    if coordinates is Coordinates.ALIGN_CORNERS:
        return Positions(axis.size_in - 1, 0, m.maximum(axis.size_out - 1, 1))
    if coordinates is Coordinates.ASYMMETRIC:
        return Positions(axis.size_in, 0, axis.size_out)
    length, parts = axis.stop - axis.start, axis.size_out * axis.denominator
    return Positions(2 * length, 2 * axis.start * axis.size_out + length - parts, 2 * parts)
