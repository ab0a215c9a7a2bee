"""The vote among the taps of a label map: the label with the most weight wins, and the smallest on a tie."""

from collections.abc import Sequence
from functools import reduce

from ..model.dtypes import DType
from .lang import Value
from .lang.ops import maximum, minimum, where

#: Sums of weights that are this close are a tie. It is far more than their rounding errors.
TIES = {DType.F32: 2.0**-21, DType.F64: 2.0**-40}


def winner(labels: Sequence[Value], weights: Sequence[Value]) -> Value:
    """For a few taps, in a time that the labels have no say in. It is quickest if they are as wide as the weights.

    The weights of a lane sum to at most one. No product is fused, so every ISA elects the same label.
    """
    # The first tap of a label gets all its weight. Its later taps get less, which does no harm.
    totals = [
        sum(
            [
                where(other == label, weight, 0)
                for other, weight in zip(labels[tap + 1 :], weights[tap + 1 :], strict=True)
            ],
            weights[tap],
        )
        for tap, label in enumerate(labels)
    ]
    most = reduce(maximum, totals)
    enough = most - most * TIES[most.dtype]
    loser = float("inf") if labels[0].dtype.is_float else labels[0].dtype.limits[1]
    return reduce(minimum, [where(total >= enough, label, loser) for total, label in zip(totals, labels, strict=True)])
