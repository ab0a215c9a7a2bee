"""The arithmetic of each `Precision`: how samples are widened, weighted and rounded.

`model/precision.py` has the number formats, and `pd/weights.py` makes the weights that go with them.
"""

from collections.abc import Sequence

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.precision import EXACT_FRACTION_BITS, FRACTION_BITS, PILLOW_TIE_WIDTH, PILLOW_WEIGHT_BITS, Precision
from ...specs.resize.kernel import ResampleSpec
from ...specs.stages import OutputSpec
from ..lang import Value
from ..lang.convert import convert
from ..lang.ops import clamp, floor, fma, minimum, rint, where
from ..lang.shuffles import add_neighbours, resized, shuffle

#: Partial sums, in a form that only the arithmetic knows.
Totals = list[Value]


class Arithmetic:
    """Plain floats, and the copy of bits, which weighs nothing."""

    def __init__(self, spec: ResampleSpec) -> None:
        self.spec = spec
        self.row_dtype = spec.precision.row_dtype(spec.src_dtype)

    def decode(self, samples: Value) -> Value:
        """Source samples as the type of intermediate rows. Values of that type pass unchanged."""
        return convert(samples, self.row_dtype)

    def add_rows(self, totals: Totals | None, taps: Sequence[Value], weight: Value) -> Totals:
        """Adds one step's taps, each a vector of samples, times a scalar from the weight table."""
        return [self.add_lanes(totals[0] if totals else None, self.decode(taps[0]), weight)]

    def finish_rows(self, totals: Totals, like: Value, weight_bits: Value) -> Value:
        """The row value of what `add_rows` made of taps like `like`."""
        return self._round(totals[0])

    def add_lanes(self, total: Value | None, samples: Value, weights: Value) -> Value:
        """Adds row values times a weight for each lane."""
        if self.spec.masks_zeros:
            samples = where(weights.splat(samples.lanes) != 0, samples, 0)
        return samples * weights if total is None else fma(samples, weights, total)

    def finish_lanes(self, totals: Totals, weight_bits: Value) -> Value:
        """The row value of `fold` results of `add_lanes`, in which each output has `fold` adjacent lanes."""
        return self._round(add_neighbours(totals, len(totals))[0])

    def result(self, row: Value, output: OutputSpec) -> Value:
        """A row value as a plain number, for the output stage."""
        return row

    def _round(self, total: Value) -> Value:
        return total


class Exact(Arithmetic):
    """Float64 on a grid so coarse that no sum rounds, which makes the order of the sum irrelevant."""

    def _round(self, total: Value) -> Value:
        return rint(total * 2**EXACT_FRACTION_BITS) * 2.0**-EXACT_FRACTION_BITS


class Pillow16(Arithmetic):
    """Whole levels between the passes, except at a tie, which Pillow's rounding errors send either way.

    A tie stays, half a level from both. No filter doubles that, so the result is within one level of Pillow's.
    """

    def _round(self, total: Value) -> Value:
        below, above = (floor(total + (0.5 + margin)) for margin in (-PILLOW_TIE_WIDTH, PILLOW_TIE_WIDTH))
        return clamp((below + above) * 0.5, *self.spec.src_dtype.limits)


class Pillow8(Arithmetic):
    """Whole levels between the passes, and colours premultiplied by alpha in 8 bits."""

    def decode(self, samples: Value) -> Value:
        levels = super().decode(samples)
        if samples.dtype is self.row_dtype or not self.spec.alpha_channels:
            return levels
        alpha, is_alpha = self._alpha(levels)
        product = levels * alpha + 128
        return where(is_alpha, levels, ((product >> 8) + product) >> 8)

    def _round(self, total: Value) -> Value:
        return clamp((total + (1 << PILLOW_WEIGHT_BITS - 1)) >> PILLOW_WEIGHT_BITS, 0, 255)

    def result(self, row: Value, output: OutputSpec) -> Value:
        if not self.spec.alpha_channels:
            return row
        alpha, is_alpha = self._alpha(row)
        # The quotient of such small integers is never within float32's error of a whole number that it is not.
        quotient = minimum((row * 255).cast(DType.F32) / alpha.cast(DType.F32), 255)
        return where(is_alpha | (alpha == 0), row, quotient.cast(DType.S32))

    def _alpha(self, pixels: Value) -> tuple[Value, Value]:
        """The alpha of each lane's pixel, and which lanes are alpha themselves."""
        last = self.spec.alpha_channels - 1
        alpha = shuffle(pixels, [lane | last for lane in range(pixels.lanes)])
        return alpha, (pixels.k.iota(pixels.lanes) & last) == last


class Fixed(Arithmetic):
    """Rows of s16 with `FRACTION_BITS`, and pairs of s16 weights. Each step takes two taps."""

    def decode(self, samples: Value) -> Value:
        return samples if samples.dtype is DType.S16 else samples.cast(DType.S16) << FRACTION_BITS

    def lerp(self, a: Value, b: Value, minus_weight_of_b: Value) -> Value:
        """The same bits as the sum of two taps. The Q15 weight is negated because only -1 fits, not 1."""
        a, b = self.decode(a), self.decode(b)
        difference = _whole_segments(a - b)
        weight = minus_weight_of_b.cast(DType.S16).splat(difference.lanes)
        return a + resized(a.k.target.multiply_q15(difference, weight), a.lanes)

    def add_rows(self, totals: Totals | None, taps: Sequence[Value], weight: Value) -> Totals:
        return weight.k.target.weigh_two_rows(totals, _whole_segments(taps[0]), _whole_segments(taps[1]), weight)

    def finish_rows(self, totals: Totals, like: Value, weight_bits: Value) -> Value:
        surplus = weight_bits - (0 if like.dtype is DType.S16 else FRACTION_BITS)
        return resized(like.k.target.pack_rows([_drop_bits(total, surplus) for total in totals]), like.lanes)

    def add_lanes(self, total: Value | None, samples: Value, weights: Value) -> Value:
        return samples.k.target.add_pair_products(total, samples, weights)

    def finish_lanes(self, totals: Totals, weight_bits: Value) -> Value:
        sums = [total.k.target.pair_sums(total) for total in totals]
        low, high = (_drop_bits(total, weight_bits) for total in add_neighbours(sums, len(sums) // 2))
        return low.k.target.pack(low, high)

    def result(self, row: Value, output: OutputSpec) -> Value:
        if output.dtype.is_float or output.post_ops:
            return row.cast(output.working) * 2.0**-FRACTION_BITS
        # Ties go to even. Simple ratios make many ties, and rounding them all up would brighten the image.
        below_if_even = _whole_segments(
            row + where((row & (1 << FRACTION_BITS)) == 0, row.k.constant(-1, row.dtype), 0)
        )
        one_level = row.k.constant(1 << 15 - FRACTION_BITS, row.dtype, below_if_even.lanes)
        return resized(row.k.target.multiply_q15(below_if_even, one_level), row.lanes)


def _whole_segments(x: Value) -> Value:
    return resized(x, max(x.lanes, SEGMENT_BYTES // x.dtype.size))


def _drop_bits(total: Value, bits: Value) -> Value:
    count = bits.cast(DType.S32)
    return (total + (count.k.constant(1, DType.S32) << (count - 1))) >> count


_ARITHMETICS: dict[Precision, type[Arithmetic]] = {
    Precision.FIXED: Fixed,
    Precision.EXACT: Exact,
    Precision.PILLOW8: Pillow8,
    Precision.PILLOW16: Pillow16,
}


def arithmetic_of(spec: ResampleSpec) -> Arithmetic:
    return _ARITHMETICS.get(spec.precision, Arithmetic)(spec)
