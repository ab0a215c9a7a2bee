"""Ratios at which several outputs are made from one load of their taps.

These choices keep the order of the passes, and so change no bit of a result. They pay only at some ratios, so the
members of a family go without them.
"""

from collections.abc import Sequence

from ...model.machine import Machine
from ...specs.launch import Declined
from ...specs.resize.arguments import RowArguments
from ...specs.resize.fetches import ChannelFetch
from ...specs.stages import Access, Stepping, Tail
from ..output import access
from ..tensors import Tensor
from .fetches import RowOffers, RowPlan
from .periods import periodic_offer
from .route import Route
from .taps import AxisTaps
from .weights import broadcast_axis
from .windows import RowFormat


def together(machine: Machine, table: AxisTaps) -> int:
    """How many outputs to make at once. Where fewer have the same taps, the work for the rest is wasted."""
    if table.size_out <= table.size_in or table.taps > machine.unrolled_taps or not table.ascends:
        return 1
    for count in machine.together:
        if table.size_out >= machine.min_fill * count * (-(-table.sharers // count)).sum():
            return count
    return 1


def can_share(route: Route, operands: Sequence[Tensor]) -> bool:
    """Long post-ops would outweigh the gain, and scatters and gathers only lengthen the code."""
    # Scratch has room for one row of an operand.
    padded = route.dst.tensor.padded(route.channels) > route.channels
    fits = not any(each.h and access(each, route.runs.dst, padded) is Access.BUFFERED for each in operands)
    return route.is_light and fits and not route.src_indexed and (route.dst_is_dense or route.dst_has_gaps)


def direct_offers(route: Route, row: RowFormat, axes: Sequence[AxisTaps], height_last: bool) -> RowOffers:
    """Those of the passes along a row that, without any scratch, beat all that need it."""
    machine, (depth, height, width) = route.machine, axes
    if not route.goes_by_pixel or route.runs.src != route.runs.group or route.source_stage:
        return {}
    # With the height last, each source row is filtered for all the output rows that read it, not once.
    repeats = height.taps / together(machine, height) / height.spacing if height_last and not width.picks else 1
    if repeats > machine.max_repeats or depth.taps * height.taps > machine.unrolled_taps:
        return {}
    periodic = periodic_offer(route, row, axes)
    if isinstance(periodic, RowPlan):
        return {"periodic": periodic}
    return {"periodic": periodic, "shared channels": _shared_channels(route, row, axes)}


def _shared_channels(route: Route, row: RowFormat, axes: Sequence[AxisTaps]) -> RowPlan | Declined:
    machine, register, (depth, height, width) = route.machine, route.machine.isa.lanes(row.dtype), axes
    if route.src.dtype is not row.dtype:
        return Declined("each sample would be converted several times")
    if row.channels % register or row.fold > 1:
        return Declined("a pixel is not whole vectors")
    # Storing a copy takes longer than loading it again, so copies share only among rows.
    count, taps = 1 if width.picks else together(machine, width), depth.taps * height.taps * width.taps
    shares_enough = count > 1 and together(machine, height) > 1 and taps <= machine.max_shared_taps
    if not (shares_enough or all(axis.picks for axis in axes)):
        return Declined("few outputs have the same taps, or these are many")
    axis, arguments = broadcast_axis(machine, row.precision, width, False)
    return RowPlan(ChannelFetch(axis, Stepping(register, Tail.OVERRUN), count), RowArguments(arguments, 0, 0))
