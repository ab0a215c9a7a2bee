"""The number formats of resizing."""

from enum import StrEnum, auto

from .dtypes import DType

#: FIXED: the fraction bits of an s16 row, which leaves room for levels up to 511.
FRACTION_BITS = 6
#: FIXED: weights have as many fraction bits in this range as their largest allows.
MIN_WEIGHT_BITS, MAX_WEIGHT_BITS = 14, 16
#: FIXED: 8-bit samples have no fraction, which leaves its bits to the weights of the first pass.
MAX_FIRST_WEIGHT_BITS = MAX_WEIGHT_BITS + FRACTION_BITS
#: EXACT: with 9 bits of level, a product has 52 bits and float64 holds it.
EXACT_FRACTION_BITS, EXACT_WEIGHT_BITS = 7, 36
PILLOW_WEIGHT_BITS = 22
#: PILLOW16: a sum this near to a tie may be on either side of it in Pillow.
PILLOW_TIE_WIDTH = 2.0**-30


class Precision(StrEnum):
    #: Every output is one source sample, and is copied.
    BITS = auto()
    F32 = auto()
    F64 = auto()
    #: 8-bit sources in 16-bit fixed point.
    FIXED = auto()
    #: 8-bit sources with too many taps for FIXED. Like it, this gives the same bytes on every ISA.
    EXACT = auto()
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
        return self in (Precision.BITS, Precision.F32, Precision.F64)

    @property
    def taps_per_step(self) -> int:
        """The taps that one multiply-add takes."""
        return 2 if self is Precision.FIXED else 1


_ROW_DTYPES = {Precision.F32: DType.F32, Precision.FIXED: DType.S16, Precision.PILLOW8: DType.S32}
