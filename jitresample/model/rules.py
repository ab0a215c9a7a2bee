"""The ways to make an axis's table. A rule holds options and no sizes.

Its formulas use operators and a maths namespace `m`, so that NumPy and generated code evaluate them to the same bits.
All numbers in them are float64, whole ones too. `outputs` is an array or a vector of output indices.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import filters, splines
from .filters import Filter
from .frozen import frozen
from .geometry import Axis, positions
from .options import Algorithm, Coordinates, Edge, Rounding

# The overlap of a narrower output with a source pixel is lost in float64's rounding.
_NARROWEST_AREA = 2.0**-40


class Footprints(NamedTuple):
    """The samples that some outputs read."""

    #: The first sample of each, which may lie outside the source.
    firsts: Any
    #: `weight(starts, tap)` of the samples `starts + tap`, before it is normalised. It is zero outside the footprint.
    weight: Callable[[Any, Any], Any]


class Rule:
    """Each is a frozen record whose repr tells all, since it is part of a kernel's key.

    A rule that `picks` defines `picked`, and any other `taps` and `footprints`.
    """

    @property
    def picks(self) -> bool:
        """Whether each output is one source sample, at all sizes."""
        return False

    @property
    def drops_outside(self) -> bool:
        """Whether a tap outside the source is dropped. Otherwise it reads the edge sample."""
        return False

    @property
    def averages(self) -> bool:
        """Whether an output is the mean of what it covers, so that a tap without weight must be masked."""
        return False

    def whole(self, size_in: int, size_out: int) -> Axis:
        """The axis that is resized from end to end."""
        return Axis.of(size_in, size_out)

    def keeps(self, m: Any, axis: Axis) -> Any:
        """Whether the table is the identity."""
        return axis.is_unchanged

    def fits_f64(self, axis: Axis) -> Any:
        """If not, the formulas must be given `axis.in_integers()`, and integer `outputs`."""
        return True

    def sliver(self, axis: Axis) -> Any:
        """In an average, a weight below this is only the rounding error of a position."""
        return 0

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        """The sample of each output. An index outside the source takes the edge sample."""
        raise NotImplementedError

    def picked_after(self, m: Any, axis: Axis, outputs: Any, skipped: Any) -> Any:
        """As `picked`, for outputs that count from a later one."""
        return self.picked(m, axis, outputs + skipped)

    def taps(self, m: Any, axis: Axis) -> Any:
        """The length of a footprint. The table has at most as many taps."""
        raise NotImplementedError

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        raise NotImplementedError


#: One rule for all axes, or one for each.
Rules = Rule | tuple[Rule, ...]


def each_axis(rules: Rules, rank: int) -> tuple[Rule, ...]:
    return rules if isinstance(rules, tuple) else (rules,) * rank


@frozen
class Part(Rule):
    """Some consecutive outputs of a rule that knows only whole axes, with the bits that they have in the whole.

    An axis's `denominator`, if it is above 1, is the outputs of the whole, and its region is that of the part.
    """

    rule: Rule

    @property
    def picks(self) -> bool:
        return self.rule.picks

    @property
    def drops_outside(self) -> bool:
        return self.rule.drops_outside

    @property
    def averages(self) -> bool:
        return self.rule.averages

    def _whole(self, m: Any, axis: Axis) -> Axis:
        outputs = m.where(axis.denominator > 1, axis.denominator, axis.size_out)
        return Axis(axis.size_in, outputs, 0 * axis.size_in, axis.size_in, axis.scale)

    def _skipped(self, m: Any, axis: Axis) -> Any:
        return m.floor(axis.start / axis.size_in + 0.5)

    def sliver(self, axis: Axis) -> Any:
        return self.rule.sliver(axis._replace(size_out=axis.size_out + axis.denominator - 1))

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        return self.rule.picked_after(m, self._whole(m, axis), outputs, self._skipped(m, axis))

    def taps(self, m: Any, axis: Axis) -> Any:
        return self.rule.taps(m, self._whole(m, axis))

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        return self.rule.footprints(m, self._whole(m, axis), outputs + self._skipped(m, axis))


class FilterRule(Rule):
    """A filter that is centred on each output's position."""

    def filter(self, m: Any, axis: Axis) -> Filter:
        raise NotImplementedError

    def widening(self, m: Any, axis: Axis) -> Any:
        return 1

    def centres(self, m: Any, axis: Axis, outputs: Any) -> Any:
        """The positions, rounded as the rule's library rounds them. Pixel centres lie on integers."""
        raise NotImplementedError

    def split_centres(self, m: Any, axis: Axis, outputs: Any, radius: Any) -> tuple[Any, Any]:
        # Past the filter's reach all positions give the edge sample, and none may overflow an index.
        centres = m.minimum(m.maximum(self.centres(m, axis, outputs), -(radius + 1)), axis.size_in + (radius + 1))
        floors = m.floor(centres)
        return floors, centres - floors

    def taps(self, m: Any, axis: Axis) -> Any:
        return m.ceil(2 * (self.filter(m, axis).radius * self.widening(m, axis)))

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        shape, widening = self.filter(m, axis), self.widening(m, axis)
        radius = shape.radius * widening
        floors, fractions = self.split_centres(m, axis, outputs, radius)
        return Footprints(
            floors + (m.floor(fractions - radius) + 1),
            lambda starts, tap: shape.weight(m, (tap + (starts - floors - fractions)) / widening),
        )


@frozen
class AxisRule(FilterRule):
    """The options of `resize` that shape its tables. Its positions are exact."""

    algorithm: Algorithm
    coordinates: Coordinates
    rounding: Rounding
    antialias: bool
    cubic_a: float
    edge: Edge

    @property
    def picks(self) -> bool:
        return self.algorithm is Algorithm.NEAREST

    @property
    def drops_outside(self) -> bool:
        return self.averages or self.edge is Edge.RENORMALIZE

    @property
    def averages(self) -> bool:
        return self.algorithm is Algorithm.AREA

    def fits_f64(self, axis: Axis) -> Any:
        return axis.is_exact

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        return positions(m, self.coordinates, axis).rounded(m, outputs, self.rounding)

    def filter(self, m: Any, axis: Axis) -> Filter:
        if not self.averages:
            return filters.of(self.algorithm, self.cubic_a)
        ratio = positions(m, self.coordinates, axis).ratio
        return filters.overlap(m, m.where(ratio < _NARROWEST_AREA, 1, ratio))

    def widening(self, m: Any, axis: Axis) -> Any:
        return m.maximum(positions(m, self.coordinates, axis).ratio, 1) if self.antialias and not self.averages else 1

    def split_centres(self, m: Any, axis: Axis, outputs: Any, radius: Any) -> tuple[Any, Any]:
        at = positions(m, self.coordinates, axis)
        floors, rests = at.split(m, outputs)
        fractions = m.as_f64(rests / at.divisor)
        if self.averages:
            # An output that is too narrow covers just the nearest sample.
            fractions = m.where(at.ratio < _NARROWEST_AREA, m.as_f64(2 * rests >= at.divisor), fractions)
        return floors, fractions


@frozen
class SplineRule(AxisRule):
    """The cubic B-spline, on coefficients that are reflected about the source's outer edges."""

    @property
    def drops_outside(self) -> bool:
        return True

    def filter(self, m: Any, axis: Axis) -> Filter:
        return splines.basis(splines.CUBIC_DEGREE)

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        firsts, weight = super().footprints(m, axis, outputs)

        def with_reflections(starts: Any, tap: Any) -> Any:
            before = -1 - (starts + tap)
            return weight(starts, tap) + weight(before, 0) + weight(before, 2 * axis.size_in)

        return Footprints(firsts, with_reflections)
