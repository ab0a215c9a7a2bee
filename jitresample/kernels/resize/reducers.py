"""The reducers: how the taps of an output become one value, a term at a time. `arithmetic.py` has the number formats.

`pd/resize/weights.py` makes the weights that go with them. A pick has nothing to reduce, and so has none.
"""

from collections.abc import Callable, Sequence

from ...model.dtypes import DType
from ...model.precision import FRACTION_BITS
from ...specs.resize.reducers import Blend, Reduction
from ..lang import Function, Value
from ..lang.ops import fma
from ..lang.shuffles import add_neighbours, deinterleave, resized, whole_segments
from .arithmetic import Arithmetic

#: Partial results, in a form that only the reducer knows.
Totals = list[Value]


class Reducer:
    taps_per_term = 1
    #: Whether those are adjacent lanes of a window, and an odd number of taps starts with a spare one.
    pairs_taps = False

    def __init__(self, arithmetic: Arithmetic, weight_bits: Value) -> None:
        self.arithmetic, self.weight_bits = arithmetic, weight_bits

    def add(self, total: Value | None, taps: Sequence[Value], weights: Value) -> Value:
        """Takes in one term: row values, and one weight for all lanes or one for each."""
        raise NotImplementedError

    def finish(self, totals: Totals) -> Value:
        """The row value of `fold` results of `add`, in which each output has `fold` adjacent lanes."""
        raise NotImplementedError

    def join(self, a: Value, b: Value) -> Value:
        """One result of `add`, of two that have taken different terms."""
        return a + b

    def add_rows(self, totals: Totals | None, taps: Sequence[Value], weight: Value) -> Totals:
        """As `add`, for whole rows. These may still be of the source's type."""
        return [self.add(totals[0] if totals else None, [self.arithmetic.decode(tap) for tap in taps], weight)]

    def finish_rows(self, totals: Totals, like: Value) -> Value:
        """The row value of what `add_rows` made of taps like `like`."""
        return self.finish(totals)


class _Sum(Reducer):
    def add(self, total: Value | None, taps: Sequence[Value], weights: Value) -> Value:
        (samples,) = taps
        if self.arithmetic.spec.masks_zeros:
            samples = samples.k.target.where_weighed(weights, samples, 0)
        return samples * weights if total is None else fma(samples, weights, total)

    def finish(self, totals: Totals) -> Value:
        return self.arithmetic.round(add_neighbours(totals, len(totals))[0])


class _Extreme(Reducer):
    """The least or the greatest of the samples that have weight. NaN wins."""

    def add(self, total: Value | None, taps: Sequence[Value], weights: Value) -> Value:
        (samples,) = taps
        samples = samples.k.target.where_weighed(weights, samples, neutral(self.arithmetic, samples.k))
        return samples if total is None else self.join(total, samples)

    def join(self, a: Value, b: Value) -> Value:
        spec, (first, second) = self.arithmetic.spec, map(self.arithmetic.result, (a, b))
        is_least, may_be_nan = spec.reduction is Reduction.MIN, spec.src_dtype.is_float
        return self.arithmetic.decode(a.k.target.extreme(first, second, is_least=is_least, may_be_nan=may_be_nan))

    def finish(self, totals: Totals) -> Value:
        while len(totals) > 1:
            totals = [self.join(*deinterleave(a, b)) for a, b in zip(totals[::2], totals[1::2], strict=True)]
        return totals[0]


def neutral(arithmetic: Arithmetic, k: Function) -> Value:
    """The row value that changes no result of the reduction."""
    spec = arithmetic.spec
    if spec.reduction is Reduction.SUM:
        return k.constant(0, arithmetic.row_dtype)
    dtype = spec.src_dtype if spec.src_dtype.is_wider_than_f64 else arithmetic.row_dtype
    lowest, highest = dtype.bounds
    return arithmetic.decode(k.constant(highest if spec.reduction is Reduction.MIN else lowest, dtype))


class _PairedSum(Reducer):
    """The sum in fixed point, with pairs of s16 weights."""

    taps_per_term, pairs_taps = 2, True

    def add(self, total: Value | None, taps: Sequence[Value], weights: Value) -> Value:
        return weights.k.target.add_pair_products(total, taps[0], weights)

    def finish(self, totals: Totals) -> Value:
        sums = [total.k.target.pair_sums(total) for total in totals]
        low, high = (_drop_bits(total, self.weight_bits) for total in add_neighbours(sums, len(sums) // 2))
        return low.k.target.pack(low, high)

    def add_rows(self, totals: Totals | None, taps: Sequence[Value], weight: Value) -> Totals:
        return weight.k.target.weigh_two_rows(totals, whole_segments(taps[0]), whole_segments(taps[1]), weight)

    def finish_rows(self, totals: Totals, like: Value) -> Value:
        surplus = self.weight_bits - (0 if like.dtype is DType.S16 else FRACTION_BITS)
        return resized(like.k.target.pack_rows([_drop_bits(total, surplus) for total in totals]), like.lanes)


class _Lerp(Reducer):
    """The bits of a paired sum of two taps. The Q15 weight of the second is negated because only -1 fits, not 1."""

    taps_per_term = 2

    def add(self, total: Value | None, taps: Sequence[Value], weights: Value) -> Value:
        a, b = taps
        difference = whole_segments(a - b)
        change = a.k.target.multiply_q15(difference, weights.cast(DType.S16).splat(difference.lanes))
        return a + resized(change, a.lanes)

    def finish(self, totals: Totals) -> Value:
        return totals[0]


def _drop_bits(total: Value, bits: Value) -> Value:
    return total.k.target.shift_half_up(total, bits.cast(DType.S32))


def _of_terms(arithmetic: Arithmetic, weight_bits: Value) -> Reducer:
    if arithmetic.spec.reduction is not Reduction.SUM:
        return _Extreme(arithmetic, weight_bits)
    return (_PairedSum if arithmetic.spec.precision.taps_per_term == 2 else _Sum)(arithmetic, weight_bits)


REDUCERS: dict[Blend, Callable[[Arithmetic, Value], Reducer]] = {Blend.SUM: _of_terms, Blend.LERP: _Lerp}
