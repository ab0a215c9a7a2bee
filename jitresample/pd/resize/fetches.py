"""What each fetch says to the pass along a row: its cost with its tables, or why it declines."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.machine import Machine
from ...specs.arguments import blank
from ...specs.launch import Declined, Offers
from ...specs.resize.arguments import RowArguments
from ...specs.resize.fetches import ChannelFetch, CopyFetch, Fetch, PeriodicFetch
from ...specs.stages import Stepping, Tail
from ..memo import memoised
from ..offers import cheapest
from ..steps import channel_lanes
from .packing import pack_windows
from .route import Route
from .strategies import Numerics
from .taps import AxisTaps
from .transposed import pack_transposed, transposed_cost, transposed_fetch, transposed_refusal
from .weights import broadcast_axis
from .windows import RowFormat, window_candidates


class RowPlan(NamedTuple):
    fetch: Fetch
    arguments: RowArguments[int]
    #: Rough cycles per output.
    cost: float = 0


RowOffers = Mapping[str, RowPlan | Declined]


def costs_of(offers: RowOffers) -> Offers:
    return {name: offer if isinstance(offer, Declined) else offer.cost for name, offer in offers.items()}


def best_row(offers: RowOffers) -> RowPlan | None:
    plans = {name: offer for name, offer in offers.items() if not isinstance(offer, Declined)}
    return plans[cheapest(costs_of(plans))] if plans else None


def flat_offers(route: Route, numerics: Numerics, width: AxisTaps) -> RowOffers:
    """Those of the fetches that need no table. Where one can do the work, no other is as quick."""
    if route.keeps_strides or route.dst_has_gaps:
        return dict.fromkeys(["copy", "strided"], Declined("a tensor's rows have gaps or are reversed"))
    return {"copy": _copy(route, numerics, width), "strided": _strided(route, numerics, width)}


def _copy(route: Route, numerics: Numerics, width: AxisTaps) -> RowPlan | Declined:
    if not width.is_identity:
        return Declined("the width is resampled")
    lanes = route.machine.isa.vector_bytes // numerics.precision.row_dtype(route.src.dtype).size
    return RowPlan(CopyFetch(lanes), blank(RowArguments))


def _strided(route: Route, numerics: Numerics, width: AxisTaps) -> RowPlan | Declined:
    src, channels = route.src.dtype, route.runs.group
    if not ((width.taps == 2 or width.picks) and width.stride in (2, 4) and width.whole.stride):
        return Declined("the row is not exactly halved or quartered with one or two taps")
    if channels not in (1, 2, 4):
        return Declined("a vector would not be whole pixels")
    if not (route.goes_by_pixel and route.runs.src == channels) or route.src_indexed or route.source_stage:
        return Declined("the rows cannot be loaded and stored as they are")
    if numerics.height_last:
        return Declined("the height comes last")
    axis, arguments = broadcast_axis(route.machine, numerics.precision, width.part(0, 1)[1], False)
    # A shift widens the sample too, which suits every narrow type but f16.
    in_words = channels == 1 and src.size * width.stride <= 4 and src is not DType.F16
    fetch = PeriodicFetch(axis, width.taps, width.stride, (int(width.starts[0]),), in_words)
    return RowPlan(fetch, RowArguments(arguments, 0, 0))


@memoised
def table_offers(machine: Machine, row: RowFormat, width: AxisTaps) -> RowOffers:
    channels, transposed = _channels(machine, row, width), _transposed(machine, row, width)
    cost_to_beat = min([math.inf, *[each.cost for each in (channels, transposed) if isinstance(each, RowPlan)]])
    return {"channels": channels, "transposed": transposed, "window": _window(machine, row, width, cost_to_beat)}


def _transposed(machine: Machine, row: RowFormat, width: AxisTaps) -> RowPlan | Declined:
    if refusal := transposed_refusal(machine, row, width):
        return refusal
    fetch = transposed_fetch(machine, row)
    return RowPlan(fetch, pack_transposed(fetch, row, width), transposed_cost(machine, fetch, row, width))


def _channels(machine: Machine, row: RowFormat, width: AxisTaps) -> RowPlan | Declined:
    if row.channel_step != 1:
        return Declined("the channels are reversed")
    if row.fold > 1:
        return Declined("these floats are summed across lanes")
    costs, register, channels = machine.costs, machine.isa.lanes(row.dtype), row.channels
    lanes = max(channel_lanes(4 * register, channels, register), SEGMENT_BYTES // row.dtype.size)
    axis, arguments = broadcast_axis(machine, row.precision, width, False)
    step = costs.channel_tap * width.taps + costs.channel_sum
    cost = (-(-channels // lanes) * step + costs.channel_pixel + costs.channel_weight * width.taps) / channels
    return RowPlan(ChannelFetch(axis, Stepping(lanes, Tail.OVERRUN)), RowArguments(arguments, 0, 0), cost)


def _window(machine: Machine, row: RowFormat, width: AxisTaps, cost_to_beat: float) -> RowPlan | Declined:
    if not row.band_rows:
        return Declined("the strategy has no bands")
    if row.channels > max(machine.isa.lanes(row.dtype), machine.narrow_pixel):
        return Declined("each weight would be repeated for many channels")
    for cost, fetch in window_candidates(machine, row, width):
        if cost >= cost_to_beat:
            break
        if arguments := pack_windows(fetch, row, width):
            return RowPlan(fetch, arguments, cost)
    return Declined("no window that holds the taps is cheaper")
