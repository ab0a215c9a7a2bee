"""The number formats of resizing, and the choices that shape its 8-bit results.

No number here is a matter of tuning: another would change bytes. The choices see neither the layout nor the ISA. They
use plain operators and a maths namespace `m`, so that they take Python numbers and a kernel's float64 values alike.
"""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from .dtypes import DType

#: FIXED: the fraction bits of an s16 row, which leaves room for levels up to 511.
FRACTION_BITS = 6
#: FIXED: weights have as many fraction bits in this range as their largest allows.
MIN_WEIGHT_BITS, MAX_WEIGHT_BITS = 14, 16
#: FIXED: 8-bit samples have no fraction, which leaves its bits to the weights of the first pass.
MAX_FIRST_WEIGHT_BITS = MAX_WEIGHT_BITS + FRACTION_BITS
#: EXACT: with 9 bits of level, a product has 52 bits and float64 holds it.
EXACT_FRACTION_BITS, EXACT_WEIGHT_BITS = 7, 36
#: SETTLED: a grid of so many fraction bits hides the rounding errors, which depend on the ISA, and keeps a tie a tie.
SETTLED_BITS = 16
PILLOW_WEIGHT_BITS = 22
#: PILLOW16: a sum this near to a tie may be on either side of it in Pillow.
PILLOW_TIE_WIDTH = 2.0**-30
# The promise for 8-bit sources is a quarter of a level. The rest is for post-op arithmetic and the last rounding.
_MAX_FIXED_ERROR = 0.24
# Each float32 addition may lose 2^-24 of the total, and the promise is 1e-5.
_MAX_F32_TAPS = 160


class Precision(StrEnum):
    #: Every output is one source sample, and is copied.
    BITS = auto()
    F32 = auto()
    F64 = auto()
    #: 8-bit sources in 16-bit fixed point.
    FIXED = auto()
    #: 8-bit sources with too many taps for FIXED. Like it, this gives the same bytes on every ISA.
    EXACT = auto()
    #: Float64 whose results are `settled`, for 8-bit results of what is not a sum of 8-bit samples.
    SETTLED = auto()
    #: Samples are only compared, and weights are float64. A row carries the bits of 64-bit integers.
    CARRIED = auto()
    #: Pillow's arithmetic for 8-bit and for 16-bit images, with its order of passes.
    PILLOW8 = auto()
    PILLOW16 = auto()

    def row_dtype(self, src: DType) -> DType:
        """The type of intermediate rows, and of a weight."""
        if self is Precision.BITS:
            return src.stored
        return _ROW_DTYPES.get(self, DType.F64)

    @property
    def is_plain(self) -> bool:
        """Whether rows hold the numbers themselves, and no rounding depends on the order of the passes."""
        return self in (Precision.BITS, Precision.F32, Precision.F64, Precision.SETTLED)

    @property
    def rounds_sums(self) -> bool:
        """Whether the order of the additions can show in the result."""
        return self in (Precision.F32, Precision.F64, Precision.SETTLED, Precision.PILLOW16)

    @property
    def taps_per_term(self) -> int:
        """The taps that one multiply-add takes."""
        return 2 if self is Precision.FIXED else 1


_ROW_DTYPES = {Precision.F32: DType.F32, Precision.FIXED: DType.S16, Precision.PILLOW8: DType.S32}


class AxisFacts(NamedTuple):
    """What the choices know of an axis's whole table."""

    taps: Any
    #: The source samples that are read for each output.
    spacing: Any
    is_identity: Any
    picks: Any
    ascends: Any


def blends_height_last(depth: AxisFacts, height: AxisFacts, width: AxisFacts) -> Any:
    """The order of the passes, by the rough cost of each for one plane."""
    # These equal some defaults of `ResizeCosts`, but must not follow them: the order changes bytes.
    along = 1.6 + 1.4 * width.taps + 0.3 * width.spacing
    first = width.spacing * (depth.taps * height.taps + 2) + along + 2.7
    last = height.spacing * (width.spacing * (depth.taps + 2) + along) + (height.taps + 2)
    # Dense rows that keep their width go direct, with the height first, and so must the same rows with gaps.
    return height.ascends & ((height.is_identity | width.is_identity) == 0) & (last < first)


def precisions(src: DType, dst: DType, averages: bool) -> tuple[Precision, Precision]:
    """For a resize that filters: the precision to take if it is accurate enough, and the one to take otherwise."""
    if src.needs_f64 or dst.needs_f64:
        return Precision.F64, Precision.F64
    # A mean that is asked for as a float may be a small fraction of a level.
    if src.is_byte and not (averages and dst.is_float):
        return Precision.FIXED, Precision.EXACT
    return Precision.F32, Precision.F64


def f32_is_accurate(m: Any, axes: Sequence[AxisFacts]) -> Any:
    return sum([m.where(axis.picks, 0, axis.taps) for axis in axes]) <= _MAX_F32_TAPS


def fixed_is_accurate(m: Any, axes: Sequence[AxisFacts], gains: Sequence[Any], errors: Sequence[Any]) -> Any:
    """An axis's gain is its greatest sum of absolute weights, and its error that of their rounding errors."""
    # Weights sum to one and their errors to zero, so only a sample's distance from mid-grey counts.
    swing, gain, error = 127.5, 1.0, 0.0
    for axis, its_gain, its_error in zip(axes, gains, errors, strict=True):
        gain *= its_gain
        error += m.where(axis.picks, 0, (swing * its_error + 2.0 ** -(FRACTION_BITS + 1)) / its_gain)
    most = 2 ** (15 - FRACTION_BITS) - 2
    fits = swing * (1 + gain) < most
    for axis in axes:
        # Two taps may be a lerp, which holds the difference of its samples.
        fits &= (axis.taps != 2) | (2 * swing * gain < most)
    return fits & (error * gain + 2.0**-FRACTION_BITS < _MAX_FIXED_ERROR)


def most_bits(m: Any, taps: Any, is_first_pass: Any) -> Any:
    """The fraction bits that a table's fixed-point weights may have."""
    # Only the small weights of a wide filter can use more bits; other tables serve as any pass.
    of_a_sum = m.where(is_first_pass & (taps > 16), MAX_FIRST_WEIGHT_BITS, MAX_WEIGHT_BITS)
    # At the fewest, the sum of two taps equals the cheaper lerp.
    return m.where(taps <= 2, MIN_WEIGHT_BITS, of_a_sum)


def weight_bits(m: Any, peak: Any, most: Any) -> Any:
    """The most fraction bits with which s16 holds weights up to `peak`; 0 if they are too few."""
    bits = 0
    for each in range(MIN_WEIGHT_BITS, MAX_FIRST_WEIGHT_BITS + 1):
        bits = m.where((most >= each) & (peak < (2**15 - 2) / 2**each), each, bits)
    return bits
