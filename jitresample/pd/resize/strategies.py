"""What each strategy says to a resize: its cost, or why it declines."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.precision import Precision
from ...specs.launch import Declined
from ...specs.resize.formulas import strategy_costs
from ...specs.resize.kernel import Strategy
from .route import Route
from .taps import AxisTaps


class Numerics(NamedTuple):
    """What shapes the bytes of an 8-bit result. Neither the layout nor the machine has a say."""

    precision: Precision
    height_last: bool


def strategy_offers(
    route: Route, numerics: Numerics, axes: Sequence[AxisTaps], is_flat: bool
) -> dict[Strategy, float | Declined]:
    """`is_flat` tells that the pass along a row needs no table."""
    rates = route.rates(numerics.precision.row_dtype(route.src.dtype))
    costs = zip(strategy_costs(rates, *[axis.whole for axis in axes]), route.machine.costs.handicaps, strict=True)
    # A flat row is done as whole vectors, whatever its pixels.
    weighted = [cost * handicap for cost, handicap in costs]
    weighted = [min(weighted)] * len(weighted) if is_flat else weighted
    answers = zip(Strategy, weighted, strict=True)
    return {strategy: refusal(strategy, route, numerics, is_flat) or cost for strategy, cost in answers}


def refusal(strategy: Strategy, route: Route, numerics: Numerics, is_flat: bool = False) -> Declined | None:
    if strategy.is_banded:
        return _banded_refusal(strategy, route, numerics, is_flat)
    if not route.goes_by_pixel:
        return Declined("the channels must be rearranged on their way to the destination")
    if numerics.height_last and not (numerics.precision.is_plain or is_flat):
        return Declined("integer arithmetic must keep the height last")
    if strategy is Strategy.DIRECT and route.runs.src != route.runs.group:
        return Declined("the channels must be rearranged on their way from the source")
    if strategy is Strategy.DIRECT and route.decodes:
        return Declined("each tap would be decoded")
    if strategy is Strategy.DIRECT and route.src_indexed and not is_flat:
        return Declined("each tap would be gathered")
    return None


def _banded_refusal(strategy: Strategy, route: Route, numerics: Numerics, is_flat: bool) -> Declined | None:
    if (strategy is Strategy.HEIGHT_LAST) != numerics.height_last:
        return Declined("the sizes call for the other order of passes")
    if refusal(Strategy.BUFFERED, route, numerics, is_flat):
        return None
    if is_flat:
        return Declined("the rows have no table to share")
    return Declined("it would scatter between the destination's gaps") if route.dst_has_gaps else None
