"""The rule of ONNX's Resize. Positions are rounded step by step as in its reference."""

from collections.abc import Callable
from typing import Any

from ...model import filters
from ...model.filters import Filter
from ...model.frozen import frozen
from ...model.geometry import Axis
from ...model.rules import FilterRule

CROP = "tf_crop_and_resize"
TRANSFORMS = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", CROP)
ROUNDINGS: dict[str, Callable[[Any, Any], Any]] = {
    "round_prefer_floor": lambda m, at: m.floor(at) + m.where(at - m.floor(at) > 0.5, 1, 0),
    "round_prefer_ceil": lambda m, at: m.floor(at) + m.where(at - m.floor(at) >= 0.5, 1, 0),
    "floor": lambda m, at: m.floor(at),
    # The reference adds one for its padding, which absorbs the last bit of some positions.
    "ceil": lambda m, at: m.ceil(at + 1) - 1,
}
#: The region of `CROP` that is the whole axis.
WHOLE = (0, 1)


@frozen
class OnnxRule(FilterRule):
    """Only `CROP` reads an axis's region, in ONNX's terms: the first position, and the length from 0 to 1."""

    mode: str
    transform: str
    nearest_mode: str
    cubic_a: float
    exclude_outside: bool
    antialias: bool

    @property
    def picks(self) -> bool:
        return self.mode == "nearest"

    @property
    def drops_outside(self) -> bool:
        return self.exclude_outside

    def whole(self, size_in: int, size_out: int) -> Axis:
        return Axis.of(size_in, size_out, WHOLE)

    def keeps(self, m: Any, axis: Axis) -> Any:
        is_whole = (axis.start == WHOLE[0]) & (axis.stop == WHOLE[1]) if self.transform == CROP else True
        return (axis.size_in == axis.size_out) & (axis.effective_scale(m) == 1) & is_whole

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        return ROUNDINGS[self.nearest_mode](m, self.centres(m, axis, outputs))

    def filter(self, m: Any, axis: Axis) -> Filter:
        return filters.cubic(self.cubic_a) if self.mode == "cubic" else filters.LINEAR

    def widening(self, m: Any, axis: Axis) -> Any:
        return m.maximum(1 / axis.effective_scale(m), 1) if self.antialias else 1

    def centres(self, m: Any, axis: Axis, outputs: Any) -> Any:
        size_in, size_out, scale = axis.size_in, axis.size_out, axis.effective_scale(m)
        if self.transform == "asymmetric":
            return outputs / scale
        if self.transform == "align_corners":
            return outputs * (size_in - 1) / m.maximum(size_out - 1, 1)
        if self.transform == CROP:
            return m.minimum(m.maximum(cropped_positions(m, axis, outputs), 0), size_in - 1)
        offset = size_in / 2 * (1 - size_out / (scale * size_in)) if self.transform == "half_pixel_symmetric" else 0
        centres = offset + (outputs + 0.5) / scale - 0.5
        return m.where(size_out == 1, outputs, centres) if self.transform == "pytorch_half_pixel" else centres


def cropped_positions(m: Any, axis: Axis, outputs: Any) -> Any:
    first, length, last = axis.start, axis.stop, axis.size_in - 1
    spread = outputs * length * last / m.maximum(axis.size_out - 1, 1)
    return m.where(axis.size_out == 1, outputs + length * last / 2, spread) + first
