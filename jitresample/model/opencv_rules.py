"""The rules of `cv2.resize`. A scale is output pixels per source pixel, and OpenCV's ratio is its rounded inverse."""

from typing import Any

from . import filters
from .filters import Filter
from .frozen import frozen
from .geometry import Axis
from .pillow_rules import PillowNearest
from .rules import FilterRule

_FILTERS = {
    "linear": filters.LINEAR,
    "cubic": filters.cubic(filters.DEFAULT_CUBIC_A),
    "lanczos4": filters.lanczos(4),
    "enlarging area": filters.LINEAR,
}


@frozen
class OpenCvRule(FilterRule):
    mode: str

    @property
    def picks(self) -> bool:
        return self.mode == "nearest"

    @property
    def drops_outside(self) -> bool:
        return self.mode == "shrinking area"

    @property
    def averages(self) -> bool:
        return self.mode.endswith("area")

    def keeps(self, m: Any, axis: Axis) -> Any:
        return (axis.size_in == axis.size_out) & (axis.effective_scale(m) == 1)

    def sliver(self, axis: Axis) -> Any:
        return (axis.size_in + axis.size_out) * 2.0**-50

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        return m.floor(outputs * _ratio(m, axis))

    def filter(self, m: Any, axis: Axis) -> Filter:
        return filters.overlap(m, _ratio(m, axis)) if self.mode == "shrinking area" else _FILTERS[self.mode]

    def centres(self, m: Any, axis: Axis, outputs: Any) -> Any:
        if self.mode != "enlarging area":
            return (outputs + 0.5) * _ratio(m, axis) - 0.5
        floors = self.picked(m, axis, outputs)
        overhang = m.maximum(m.as_f32((outputs + 1) - (floors + 1) * axis.effective_scale(m)), 0)
        return floors + (overhang - m.floor(overhang))


def _ratio(m: Any, axis: Axis) -> Any:
    return 1 / axis.effective_scale(m)


NEAREST, LINEAR, CUBIC, LANCZOS4 = map(OpenCvRule, ("nearest", "linear", "cubic", "lanczos4"))
#: The sizes alone place its samples.
NEAREST_EXACT = PillowNearest(accumulates=True)
SHRINKING_AREA = OpenCvRule("shrinking area")
#: Two taps, which both axes get as soon as one of them grows.
ENLARGING_AREA = OpenCvRule("enlarging area")
