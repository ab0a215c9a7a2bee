"""The number format of each `Precision`, from `model/precision.py`: how samples are widened, and sums rounded."""

from ...model.dtypes import DType
from ...model.precision import (
    EXACT_FRACTION_BITS,
    FRACTION_BITS,
    PILLOW_TIE_WIDTH,
    PILLOW_WEIGHT_BITS,
    SETTLED_BITS,
    Precision,
)
from ...specs.resize.kernel import ResampleSpec
from ..lang import Value
from ..lang.convert import convert
from ..lang.ops import clamp, floor, rint


class Arithmetic:
    """Plain floats, and the copy of bits."""

    def __init__(self, spec: ResampleSpec) -> None:
        self.spec = spec
        self.row_dtype = spec.precision.row_dtype(spec.src_dtype)

    def decode(self, samples: Value) -> Value:
        """Source samples as the type of intermediate rows. Values of that type pass unchanged."""
        return convert(samples, self.row_dtype)

    def round(self, total: Value) -> Value:
        """A sum of row values times weights, as a row value."""
        return total

    def result(self, row: Value) -> Value:
        """A row value as a plain number, for the output."""
        return row


class Exact(Arithmetic):
    """Float64 on a grid so coarse that no sum rounds, which makes the order of the sum irrelevant."""

    def round(self, total: Value) -> Value:
        return rint(total * 2**EXACT_FRACTION_BITS) * 2.0**-EXACT_FRACTION_BITS


class Settled(Arithmetic):
    def result(self, row: Value) -> Value:
        return settled(row)


def settled(x: Value) -> Value:
    return rint(x * 2**SETTLED_BITS) * 2.0**-SETTLED_BITS


class Carried(Arithmetic):
    def decode(self, samples: Value) -> Value:
        return samples.bitcast(self.row_dtype)

    def result(self, row: Value) -> Value:
        return row.bitcast(self.spec.src_dtype)


class Pillow16(Arithmetic):
    """Whole levels between the passes, except at a tie, which Pillow's rounding errors send either way.

    A tie stays, half a level from both. No filter doubles that, so the result is within one level of Pillow's.
    """

    def round(self, total: Value) -> Value:
        below, above = (floor(total + (0.5 + margin)) for margin in (-PILLOW_TIE_WIDTH, PILLOW_TIE_WIDTH))
        return clamp((below + above) * 0.5, *self.spec.src_dtype.limits)


class Pillow8(Arithmetic):
    """Whole levels between the passes."""

    def round(self, total: Value) -> Value:
        return clamp(total.k.target.shift_half_up(total, PILLOW_WEIGHT_BITS), 0, 255)


class Fixed(Arithmetic):
    """Rows of s16 with `FRACTION_BITS`. Its sums are reducers of their own."""

    def decode(self, samples: Value) -> Value:
        return samples if samples.dtype is DType.S16 else samples.cast(DType.S16) << FRACTION_BITS

    def result(self, row: Value) -> Value:
        output = self.spec.output
        if output.dtype.is_float or not output.only_stores:
            return row.cast(output.working) * 2.0**-FRACTION_BITS
        # Ties go to even. Simple ratios make many ties, and rounding them all up would brighten the image.
        return row.k.target.shift_half_to_even(row, FRACTION_BITS)


_ARITHMETICS: dict[Precision, type[Arithmetic]] = {
    Precision.FIXED: Fixed,
    Precision.EXACT: Exact,
    Precision.SETTLED: Settled,
    Precision.CARRIED: Carried,
    Precision.PILLOW8: Pillow8,
    Precision.PILLOW16: Pillow16,
}


def arithmetic_of(spec: ResampleSpec) -> Arithmetic:
    return _ARITHMETICS.get(spec.precision, Arithmetic)(spec)
