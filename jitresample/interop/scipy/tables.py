"""The rule of SciPy's zooms and shifts. Positions are rounded step by step as in SciPy, since that decides ties."""

from functools import reduce
from typing import Any

from ...model.borders import REPEATS, Border, Fold, folded
from ...model.frozen import frozen
from ...model.geometry import Axis
from ...model.rules import Footprints, Rule
from ...model.splines import basis


@frozen
class SplineRule(Rule):
    """Output `o` lies at `(o + start) * scale + stop`. The caller fills the outputs that have no sample."""

    degree: int
    #: What happens to each tap, and before that to the position.
    border: Border
    fold: Fold | None
    #: The coefficients before the first sample.
    margin: int

    @property
    def picks(self) -> bool:
        return self.degree == 0

    @property
    def drops_outside(self) -> bool:
        """A footprint has the weights of its taps outside at the samples that they stand for."""
        return True

    def whole(self, size_in: int, size_out: int) -> Axis:
        return Axis(size_in, size_out, 0.5, -0.5, size_in / size_out)

    def keeps(self, m: Any, axis: Axis) -> Any:
        """No axis has a negative size: those that stay as they are never come here."""
        return axis.size_in < 0

    def positions(self, axis: Axis, outputs: Any) -> Any:
        return (outputs + axis.start) * axis.scale + axis.stop + self.margin

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        return self._sample(m, axis, m.floor(self._centres(m, axis, outputs) + 0.5))

    def taps(self, m: Any, axis: Axis) -> Any:
        return self.degree + 1

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        centres, shape = self._centres(m, axis, outputs), basis(self.degree)
        first = m.floor(centres if self.degree % 2 else centres + 0.5) - self.degree // 2
        taps = [first + tap for tap in range(self.degree + 1)]
        weighed = [(self._sample(m, axis, tap), shape.weight(m, tap - centres)) for tap in taps]
        return Footprints(
            reduce(m.minimum, [sample for sample, _ in weighed]),
            lambda starts, tap: sum([m.where(sample == starts + tap, weight, 0) for sample, weight in weighed]),
        )

    def _centres(self, m: Any, axis: Axis, outputs: Any) -> Any:
        at = self.positions(axis, outputs)
        if self.fold is Fold.DROP:
            return m.minimum(m.maximum(at, 0), axis.size_in - 1)
        return at if self.fold is None else folded(m, self.fold, at, axis.size_in)

    def _sample(self, m: Any, axis: Axis, tap: Any) -> Any:
        # No footprint can wrap round, so the caller sees to it that a tap which would has no weight.
        if self.border not in REPEATS or (self.border is Border.WRAP and not self.picks):
            return m.minimum(m.maximum(tap, 0), axis.size_in - 1)
        copies, shared, beyond = REPEATS[self.border]
        _, phase = m.divide(tap, m.maximum(copies * axis.size_in - shared, 1))
        return m.minimum(phase, 2 * axis.size_in - beyond - phase)
