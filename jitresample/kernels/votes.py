"""The vote among the taps of a label map: the label with the most weight wins, and the smallest on a tie."""

from collections.abc import Iterable, Sequence
from functools import reduce

from ..model.dtypes import DType
from .lang import Pointer, Value
from .lang.ops import maximum, minimum, where

#: Sums of weights that are this close are a tie. It is more than the rounding errors of some hundred terms.
TIES = {DType.F32: 2.0**-16, DType.F64: 2.0**-40}
# So many sums at once hide the latency of each, and share their loads.
_TOGETHER = 4


def beside(weights: DType, labels: DType) -> DType:
    """The type in which labels are as wide as their weights. LLVM would compare widened integers at their old width."""
    return weights if labels.size < weights.size else labels


def winner(labels: Sequence[Value], weights: Sequence[Value]) -> Value:
    """For a few taps, in a time that the labels have no say in. No product is fused, so every ISA agrees."""
    return tied(labels, weights)[0]


def tied(labels: Sequence[Value], weights: Sequence[Value]) -> tuple[Value, Value]:
    """The smallest and the largest of the labels that have the most weight."""
    # The first tap of a label gets all its weight. Its later taps get less, which does no harm.
    totals = []
    for tap, (label, weight) in enumerate(zip(labels, weights, strict=True), 1):
        later = zip(labels[tap:], weights[tap:], strict=True)
        totals.append(sum([where(other == label, its_weight, 0) for other, its_weight in later], weight))
    most = reduce(maximum, totals)
    leads = [total >= least_tie(most) for total in totals]
    lowest, highest = labels[0].dtype.bounds
    return (
        reduce(minimum, [where(lead, label, highest) for lead, label in zip(leads, labels, strict=True)]),
        reduce(maximum, [where(lead, label, lowest) for lead, label in zip(leads, labels, strict=True)]),
    )


def tied_in_loops(
    votes: Iterable[tuple[Value, Value]], dtype: DType, ballots: Pointer, lanes: int
) -> tuple[Value, Value, Value]:
    """As `tied`, for any number of labels of `dtype` with their weights; and the sum of these.

    `ballots` has room for three vectors of weights for each.
    """
    k, zero = ballots.k, ballots.k.constant(0, ballots.dtype, lanes)

    def ballot(tap: Value) -> tuple[Pointer, Pointer, Pointer]:
        """Its label, its weight and its total."""
        first = ballots + tap * (3 * lanes)
        return first.cast(dtype), first + lanes, first + 2 * lanes

    count, share, most = k.variable(0), k.variable(zero), k.variable(zero)
    for label, weight in votes:
        for place, value in zip(ballot(count.get()), (label, weight), strict=False):
            place.store(value)
        count.set(count.get() + 1)
        share.set(share.get() + weight)
    for first in k.nonempty_loop(0, count.get(), _TOGETHER):
        some = [ballot(minimum(first + each, count.get() - 1)) for each in range(_TOGETHER)]
        labels, totals = [label.load(lanes) for label, _, _ in some], [k.variable(zero) for _ in some]
        for tap in k.nonempty_loop(first, count.get()):
            other, weight = (each.load(lanes) for each in ballot(tap)[:2])
            for label, total in zip(labels, totals, strict=True):
                total.set(total.get() + where(other == label, weight, 0))
        for (_, _, place), total in zip(some, totals, strict=True):
            place.store(total.get())
            most.set(maximum(most.get(), total.get()))
    lowest, highest = dtype.bounds
    smallest, largest = (k.variable(k.constant(each, dtype, lanes)) for each in (highest, lowest))
    for tap in k.nonempty_loop(0, count.get()):
        label, _, its_total = (each.load(lanes) for each in ballot(tap))
        leads = its_total >= least_tie(most.get())
        smallest.set(minimum(smallest.get(), where(leads, label, highest)))
        largest.set(maximum(largest.get(), where(leads, label, lowest)))
    return smallest.get(), largest.get(), share.get()


def least_tie(most: Value) -> Value:
    return most - most * TIES[most.dtype]
