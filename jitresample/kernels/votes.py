"""The vote among the taps of a label map: the label with the most weight wins, and the smallest on a tie."""

import math
from collections.abc import Sequence
from functools import reduce

from ..model.dtypes import DType
from .lang import Value
from .lang.ops import maximum, minimum, where

#: Sums of weights that are this close are a tie. It is far more than their rounding errors.
TIES = {DType.F32: 2.0**-19, DType.F64: 2.0**-40}


def beside(weights: DType, labels: DType) -> DType:
    """The type in which labels are as wide as their weights. LLVM would compare widened integers at their old width."""
    return weights if labels.size < weights.size else labels


def bounds(dtype: DType) -> tuple[float, float]:
    return (-math.inf, math.inf) if dtype.is_float else dtype.limits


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
    leads = [total >= most - most * TIES[most.dtype] for total in totals]
    lowest, highest = bounds(labels[0].dtype)
    return (
        reduce(minimum, [where(lead, label, highest) for lead, label in zip(leads, labels, strict=True)]),
        reduce(maximum, [where(lead, label, lowest) for lead, label in zip(leads, labels, strict=True)]),
    )
