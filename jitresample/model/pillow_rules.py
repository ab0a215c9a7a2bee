"""Pillow's rules. Each rounding in them, down to the float32 box, decides some byte."""

from functools import cache
from typing import Any

from . import filters
from .dtypes import DType
from .filters import Filter
from .frozen import frozen
from .geometry import Axis
from .precision import Precision
from .rules import Footprints, Rule

NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING, MKS2013, MKS2021 = range(8)
PRECISIONS = {DType.U8: Precision.PILLOW8, DType.U16: Precision.PILLOW16}


def _hamming(m: Any, distance: Any) -> Any:
    t = m.minimum(abs(distance), 1)
    return filters.sinc(m, t) * (m.as_f32(0.54) + m.as_f32(0.46) * filters.sinpi(0.5 - t))


def _magic_kernel(divisor: int, *quadratics: tuple[int, int, int]) -> Filter:
    """Costella's Magic Kernel Sharp: a quadratic around each whole distance."""
    coefficients = [[each / divisor for each in (*column, 0)] for column in zip(*quadratics, strict=True)]

    def weight(m: Any, distance: Any) -> Any:
        t = abs(distance)
        piece = m.floor(m.minimum(t + 0.5, len(quadratics)))
        a, b, c = (m.lookup(column, piece) for column in coefficients)
        return (a * t + b) * t + c

    return Filter(len(quadratics) - 0.5, weight)


FILTERS = {
    LANCZOS: filters.lanczos(3),
    BILINEAR: filters.LINEAR,
    BICUBIC: filters.cubic(filters.ANTIALIAS_CUBIC_A),
    BOX: Filter(0.5, lambda m, t: m.where((t > -0.5) & (t <= 0.5), 1.0, 0.0)),
    HAMMING: Filter(1, _hamming),
    MKS2013: _magic_kernel(32, (-56, 0, 34), (32, -88, 56), (-4, 20, -25)),
    MKS2021: _magic_kernel(
        1152, (-1912, 0, 1154), (1120, -3032, 1912), (-192, 904, -1040), (32, -216, 360), (-4, 36, -81)
    ),
}


def _ratio(m: Any, axis: Axis) -> Any:
    return m.as_f32(m.as_f32(axis.stop) - m.as_f32(axis.start)) / axis.size_out


@frozen
class PillowNearest(Rule):
    #: Whether the ratio is added over and over, so that a tie falls where the error puts it.
    accumulates: bool

    picks = True

    def picked(self, m: Any, axis: Axis, outputs: Any) -> Any:
        return self.picked_after(m, axis, outputs, 0)

    def picked_after(self, m: Any, axis: Axis, outputs: Any, skipped: Any) -> Any:
        ratio = _ratio(m, axis)
        if self.accumulates:
            return m.floor(m.progression(outputs, axis.start + ratio / 2, ratio, skipped))
        return m.floor(axis.start + (outputs + skipped + 0.5) * ratio)


@frozen
class PillowFilter(Rule):
    #: A key of `FILTERS`.
    resample: int

    drops_outside = True

    @property
    def averages(self) -> bool:
        return self.resample == BOX

    def taps(self, m: Any, axis: Axis) -> Any:
        return m.ceil(2 * (FILTERS[self.resample].radius * m.maximum(_ratio(m, axis), 1))) + 1

    def footprints(self, m: Any, axis: Axis, outputs: Any) -> Footprints:
        shape, ratio = FILTERS[self.resample], _ratio(m, axis)
        widening = m.maximum(ratio, 1)
        radius, centres = shape.radius * widening, axis.start + (outputs + 0.5) * ratio
        firsts = m.minimum(m.maximum(m.floor(centres - radius + 0.5), 0), axis.size_in - 1)
        ends = m.minimum(m.floor(centres + radius + 0.5), axis.size_in)

        def weight(starts: Any, tap: Any) -> Any:
            samples = starts + tap
            weights = shape.weight(m, (samples - centres + 0.5) * (1 / widening))
            return m.where((samples >= firsts) & (samples < ends), weights, 0.0)

        return Footprints(firsts, weight)


def rule_of(resample: int, has_16_bits: bool) -> Rule:
    # Pillow takes 16-bit images through its general transform, which multiplies.
    return PillowNearest(accumulates=not has_16_bits) if resample == NEAREST else PillowFilter(resample)


@frozen
class PillowOrder:
    """The order of the passes changes the bytes, and Pillow has changed the order twice."""

    #: The first release that has this order.
    since: tuple[int, int]

    def height_last(self, height: Any, width: Any, new_height: Any, new_width: Any) -> Any:
        if self.since == (13, 0):
            return (new_height >= height) | (height - new_height <= 2 * (width - new_width))
        return (new_height >= height) | (height <= 100 * width if self.since == (12, 2) else height > 0)


@cache
def pillow_order() -> PillowOrder:
    return PillowOrder(max(each for each in [(0, 0), (12, 2), (13, 0)] if each <= pillow_release()))


@cache
def pillow_release() -> tuple[int, ...]:
    """The release whose bytes to give: the installed one, or else the latest that is known."""
    try:
        import PIL
    except ImportError:
        return (13, 0)
    return tuple(map(int, PIL.__version__.split(".")[:2]))
