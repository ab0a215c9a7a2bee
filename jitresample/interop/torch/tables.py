"""The rules of `torch.nn.functional.interpolate`. PyTorch rounds positions to float32, and so do these."""

from typing import Any

from ...model import filters
from ...model.filters import Filter
from ...model.frozen import frozen
from ...model.geometry import Axis
from ...model.rules import FilterRule, Footprints, Rule


@frozen
class TorchRule(FilterRule):
    """An axis's scale is the user's `scale_factor`, or 0 if the sizes decide the ratio."""

    mode: str
    align_corners: bool
    antialias: bool
    #: Whether positions are computed in float64.
    in_double: bool

    @property
    def picks(self) -> bool:
        return self.mode.startswith("nearest")

    @property
    def drops_outside(self) -> bool:
        return self.antialias

    def _real(self, m: Any, x: Any) -> Any:
        """Formed in float64 and then rounded, a product and a sum are the fused multiply-add that PyTorch uses."""
        return x if self.in_double else m.as_f32(x)

    def _ratio(self, m: Any, axis: Axis) -> Any:
        if self.align_corners:
            gaps = self._real(m, m.maximum(axis.size_out - 1, 1))
            return m.where(axis.size_out > 1, self._real(m, self._real(m, axis.size_in - 1) / gaps), 0)
        of_sizes = self._real(m, axis.size_in) / self._real(m, axis.size_out)
        return self._real(m, m.where(axis.scale > 0, 1 / axis.effective_scale(m), of_sizes))

    def keeps(self, m: Any, axis: Axis) -> Any:
        ignores_ratio = self.antialias or self.mode.endswith("linear")
        return (axis.size_in == axis.size_out) & ((self._ratio(m, axis) == 1) | ignores_ratio)

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        if self.mode == "nearest":
            return m.floor(m.as_f32(outputs * self._ratio(m, axis)))
        return m.floor(m.as_f32(self._real(m, (outputs + 0.5) * self._ratio(m, axis) - 0.5) + 0.5))

    def filter(self, m: Any, axis: Axis) -> Filter:
        if self.mode == "bicubic":
            return filters.cubic(filters.ANTIALIAS_CUBIC_A if self.antialias else filters.DEFAULT_CUBIC_A)
        return filters.lanczos(3) if self.mode == "lanczos" else filters.LINEAR

    def widening(self, m: Any, axis: Axis) -> Any:
        return m.maximum(self._ratio(m, axis), 1) if self.antialias else 1

    def centres(self, m: Any, axis: Axis, outputs: Any) -> Any:
        ratio = self._ratio(m, axis)
        if self.antialias:
            return self._real(m, (outputs + 0.5) * ratio) - 0.5
        return self._real(m, outputs * ratio if self.align_corners else (outputs + 0.5) * ratio - 0.5)


@frozen
class TorchArea(Rule):
    """Equal weights on every sample that an output touches, however little. The sizes alone place them."""

    drops_outside = averages = True

    def fits_f64(self, axis: Axis) -> Any:
        return axis.is_exact

    def taps(self, m: Any, axis: Axis) -> Any:
        whole = m.floor(axis.size_in / axis.size_out)
        rest = axis.size_in - whole * axis.size_out
        # Unless the rest divides `size_out`, some output has a part of a sample at both ends.
        turns = axis.size_out / m.maximum(rest, 1)
        return whole + m.minimum(rest, 1) + (m.ceil(turns) - m.floor(turns))

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        firsts, _ = m.divide(outputs * axis.size_in, axis.size_out)
        ends, _ = m.divide((outputs + 1) * axis.size_in + (axis.size_out - 1), axis.size_out)
        return Footprints(
            firsts, lambda starts, tap: m.where((starts + tap >= firsts) & (starts + tap < ends), 1.0, 0.0)
        )
