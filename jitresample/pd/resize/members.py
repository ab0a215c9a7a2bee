"""Turns the plan of some sizes into a member of their family: its kernel, and the limits of what else it takes."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.geometry import MAX_AXIS
from ...model.precision import Precision
from ...specs.arguments import Record, Table, blank, packed
from ...specs.resize.family import AxisForm, Costs, Extents, Member, WindowForm, member_cost
from ...specs.resize.fetches import ChannelFetch, CopyFetch, Fetch, PeriodicFetch, TransposedFetch, WindowFetch
from ...specs.resize.kernel import ResampleSpec, Strategy
from ...specs.resize.reducers import AxisSpec, Blend
from ...specs.stages import Stepping, Tail
from .packing import pattern_of
from .plan import Passes
from .route import Route
from .variants import Variant, plan_variant
from .windows import later_taps, steepest_ratio

if TYPE_CHECKING:
    from .votes import VoteVariant


class PlannedMember(NamedTuple):
    variant: "Variant | VoteVariant"
    #: It lacks the kernel's address.
    record: Member[int, float]
    #: The `member_cost` of the sizes that it was planned for.
    cost: float


def table_of(*records: Record) -> Table:
    """The words of the records. Whatever they point to has to be kept alive beside it."""
    return Table(np.frombuffer(b"".join(map(packed, records)), np.int64), DType.S64)


def plan_member(route: Route, passes: Passes, rank: int, masks_zeros: bool) -> PlannedMember:
    machine, precision, fetch = route.machine, passes.choices.precision, passes.choices.fetch
    dtype, unit = precision.row_dtype(route.src.dtype), fetch.unit(route.runs.group)
    most_dst, most_src = (
        max(machine.member_row_bytes // (abs(pitch) * dtype.size), 4 * max(machine.min_tile_pixels, unit))
        for pitch in (route.runs.group, route.pitch)
    )
    extents = passes.choices.extents._replace(most_dst=most_dst, most_src=most_src)
    choices = passes.choices._replace(extents=extents, ring_rows=1, masks_zeros=masks_zeros)
    variant = plan_variant(route, choices)
    spec, arguments = variant.spec, variant.arguments
    # The axes that a family's rank leaves out have a single output.
    sizes = arguments.sizes._replace(depth=passes.depth, height=passes.height)
    variant = variant._replace(arguments=arguments._replace(sizes=sizes))

    width, window, steepest = _width_forms(precision, fetch, route)
    forms = [*[axis_form(precision, axis or AxisSpec(Blend.PICK)) for axis in (spec.depth, spec.height)], width]
    terms = max(fetch.padded(passes.row.width.taps), width.filled_to) / width.taps_per_term
    costs = _costs(route, spec, passes.fetch_cost, terms)
    fewest_dst = 1 if choices.by_pixel else -(-shortest_row(spec.output.stepping) // route.runs.dst)
    record = Member(
        kernel=0,
        template=table_of(variant.arguments),
        strategy=list(Strategy).index(spec.strategy),
        fold=width.fold if precision.rounds_sums else 0,
        costs=costs,
        steepest=steepest,
        axes=table_of(*forms[-rank:]),
        window=window,
        extents=Extents(most_dst, fewest_dst, most_src, shortest_row(spec.buffering)),
        unit=unit,
        band_rows=fetch.band_rows,
        margin=fetch.margin(route.pitch),
        outputs_per_step=fetch.outputs_per_step,
        most_step_bytes=spec.band_prefetches * CACHE_LINE,
        scratch_bytes=variant.scratch_bytes,
        ring_row_bytes=arguments.scratch.ring.pitch * dtype.size,
    )
    return PlannedMember(variant, record, member_cost(costs, terms, passes.strategy_cost))


def shortest_row(stepping: Stepping | None) -> int:
    return 1 if stepping is None or stepping.tail is Tail.MASK else stepping.lanes


def axis_form(precision: Precision, axis: AxisSpec, fold: int = 0) -> AxisForm[int]:
    """`fold` is that of a window fetch. Without one, each weight is broadcast."""
    one_tap: AxisForm[int] = blank(AxisForm)._replace(fewest_taps=1, most_taps=1, filled_to=1, fold=1, taps_per_term=1)
    if axis.blend is Blend.PICK:
        return one_tap
    if axis.blend is Blend.LERP:
        return one_tap._replace(most_taps=2, filled_to=2, taps_per_term=2, is_lerp=1)
    per_term = fold or precision.taps_per_term
    least, most = (axis.terms - 1) * per_term + 1, axis.terms * per_term or MAX_AXIS
    return one_tap._replace(
        # Another tap without weight changes no integer sum, but a float one if its sample is not finite.
        fewest_taps=least if precision.rounds_sums else 1,
        most_taps=most,
        filled_to=least,
        fold=fold or 1,
        taps_per_term=per_term,
        pairs=int(not fold and per_term == 2),
    )


def _width_forms(precision: Precision, fetch: Fetch, route: Route) -> tuple[AxisForm[int], WindowForm[int], float]:
    match fetch:
        case WindowFetch():
            steepest = steepest_ratio(fetch, route.runs.group, route.pitch)
            return axis_form(precision, fetch.axis, fetch.fold), _window_form(precision, fetch, route), steepest
        case ChannelFetch():
            form = axis_form(precision, fetch.axis)
        case TransposedFetch():
            form = axis_form(precision, fetch.axis)._replace(pairs=0, aligns=fetch.per_word - 1)
        case PeriodicFetch():
            form = axis_form(precision, fetch.axis)
            form = form._replace(fewest_taps=fetch.taps, stride=fetch.stride, first_tap=fetch.starts[0])
        case CopyFetch():
            form = axis_form(precision, AxisSpec(Blend.PICK))._replace(stride=1)
    return form, blank(WindowForm), math.inf


def _window_form(precision: Precision, fetch: WindowFetch, route: Route) -> WindowForm[int]:
    dtype = precision.row_dtype(route.src.dtype)
    pattern = pattern_of(fetch, dtype, route.runs.group, route.pitch, route.channel_step)
    return WindowForm(
        pattern=Table(np.column_stack([pattern.pixels, pattern.taps, pattern.places, pattern.firsts]), DType.S64),
        lanes=len(pattern.pixels),
        bundle_lanes=fetch.fold * fetch.lanes,
        piece=fetch.piece,
        window=fetch.window,
        further=later_taps(fetch) * route.pitch,
        factor=pattern.factor,
        is_inside=int(fetch.cuts_source_rows),
    )


def _costs(route: Route, spec: ResampleSpec, fetch_cost: float, terms: float) -> Costs[float]:
    """A fetch takes about as long to begin as for each term."""
    costs, lanes = route.machine.costs, route.machine.isa.lanes(spec.precision.row_dtype(spec.src_dtype))
    factor = 1.0
    for axis in filter(None, (spec.depth, spec.height)):
        factor *= costs.blends[list(Blend).index(axis.blend)] * (1 if axis.terms else costs.looped)
    for stepping in filter(None, (spec.buffering, spec.output.stepping)):
        factor *= 1 + costs.narrow_step * lanes / stepping.lanes
    per_term = factor * fetch_cost / (terms + 1)
    return Costs(per_term + factor * costs.other_passes / lanes, per_term)
