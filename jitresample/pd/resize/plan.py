"""Plans a resize, given its tensors and the taps of each axis: the decisions, in order."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...model import maths
from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.machine import Machine
from ...model.precision import Precision, f32_is_accurate
from ...specs.arguments import Table, numbers_of
from ...specs.launch import Declined, Offers, Stage, Task
from ...specs.resize.arguments import AxisArguments, RowArguments, Sizes, Tile
from ...specs.resize.fetches import PeriodicFetch
from ...specs.resize.formulas import float_fold, followed_rows, step_bytes
from ...specs.resize.kernel import Strategy
from ...specs.resize.reducers import Blend, Reduction
from ..offers import cheapest
from .fetches import best_row, costs_of, flat_offers, table_offers
from .periods import box_rows
from .request import Resize
from .route import Route
from .sharing import can_share, direct_offers, together
from .strategies import Numerics, strategy_offers
from .taps import AxisTaps
from .tiles import plan_tiles
from .variants import Choices, plan_variant
from .weights import broadcast_axis, cheapest_blend, choose_precision
from .windows import RowFormat

_NO_SCRATCH = Declined("the pass along a row needs no scratch")


def plan_resize(resize: Resize, machine: Machine) -> Stage:
    if resize.batch == 0 or resize.channels == 0:
        return ()
    resize = resize.simplified()
    if resize.arithmetic.reduction is Reduction.VOTE:
        # Other resizes need not import it.
        from .votes import plan_votes

        return (plan_votes(resize, machine),)
    streams = _streams(resize, machine)
    if streams:
        # Streamed stores are quick only one after the other.
        machine = machine._replace(together=())
    route = Route.of(machine, resize)
    # Rows that start at different places in their cache lines can only be streamed one by one.
    shares = can_share(route, resize.dst.operands) and (_rows_are_lines(resize) or not streams)
    passes = plan_passes(route, numerics_of(resize), resize.axes, shares=shares)
    return (_task(resize, route, _for_memory_traffic(resize, machine, passes)),)


def numerics_of(resize: Resize) -> Numerics:
    height_last = resize.arithmetic.has_height_last(*resize.axes)
    dtypes, given = (resize.src.dtype, resize.dst.result_dtype), resize.arithmetic.given_precision
    if given is Precision.F32 and not f32_is_accurate(maths, [axis.facts for axis in resize.axes]):
        given = Precision.F64
    return Numerics(given or choose_precision(*dtypes, resize.axes, height_last), height_last)


class Passes(NamedTuple):
    """How the three axes are filtered, with their tables."""

    choices: Choices
    depth: AxisArguments[int]
    height: AxisArguments[int]
    row: RowArguments[int]
    tiles: Table
    strategy_cost: float
    fetch_cost: float
    offers: tuple[Offers, ...]


def plan_passes(
    route: Route, numerics: Numerics, axes: Sequence[AxisTaps], fold: int = 0, shares: bool = False
) -> Passes:
    """`fold` overrules the one that float sums have at these sizes. `shares` allows the choices of `sharing.py`."""
    machine, precision, (depth, height, width) = route.machine, numerics.precision, axes
    row_dtype = precision.row_dtype(route.src.dtype)

    fetches = flat_offers(route, numerics, width)
    strategies = strategy_offers(route, numerics, axes, is_flat=best_row(fetches) is not None)
    strategy = cheapest(strategies)
    cost, height_last = strategies[strategy], strategy is Strategy.HEIGHT_LAST
    if best_row(fetches) is None:
        row_format = _row_format(route, precision, strategy, axes, fold)
        fetches = {**fetches, **(direct_offers(route, row_format, axes, height_last) if shares else {})}
        if best_row(fetches):
            strategy, strategies = Strategy.DIRECT, dict.fromkeys(Strategy, _NO_SCRATCH) | {Strategy.DIRECT: cost}
        else:
            fetches = {**fetches, **table_offers(machine, row_format, width)}
    row = best_row(fetches)
    assert row is not None
    assert isinstance(cost, float)
    if shares and isinstance(row.fetch, PeriodicFetch) and (rows := box_rows(route, precision, axes)):
        row, height_last = row._replace(fetch=replace(row.fetch, in_words=False, box_rows=rows)), False

    tiles, extents = plan_tiles(route, row.fetch, row_dtype, width, strategy.is_banded)
    depth_spec, depth_arguments = broadcast_axis(machine, precision, depth, False)
    height_spec, height_arguments = broadcast_axis(machine, precision, height, not height_last)
    choices = Choices(
        precision=precision,
        depth=None if depth.is_identity else depth_spec,
        height=height_spec,
        fetch=row.fetch,
        strategy=strategy,
        height_last=height_last,
        # A ring holds a band and the rows before it that an output still needs.
        ring_rows=1 << (row.fetch.band_rows + (height.taps if height_last else 1) - 2).bit_length(),
        extents=extents,
        masks_zeros=any(axis.whole.masks_zeros for axis in axes),
        rows_together=together(machine, height) if shares and (height_last or strategy is Strategy.DIRECT) else 1,
    )
    offers = {str(each): offer for each, offer in strategies.items()}, costs_of(fetches)
    table = Table(tiles, DType.S64)
    return Passes(choices, depth_arguments, height_arguments, row.arguments, table, cost, row.cost, offers)


def _row_format(
    route: Route, precision: Precision, strategy: Strategy, axes: Sequence[AxisTaps], given_fold: int
) -> RowFormat:
    depth, height, width = axes
    dtype, band_rows, rows, fold = precision.row_dtype(route.src.dtype), 0, 0, 0
    if strategy.is_banded:
        # A short band costs as much as a full one.
        rows = height.size_in if strategy is Strategy.HEIGHT_LAST else height.size_out
        band_rows = route.machine.band_rows if rows > route.machine.band_rows // 2 else 1
        if precision.rounds_sums:
            filtered_rows = 0 if height.whole.is_identity or not width.whole.ascends else height.whole.size_out
            sizes = width.whole.size_in, width.whole.size_out, filtered_rows
            fold = given_fold or int(float_fold(maths, route.rates(dtype), width.whole, *sizes))
            # A part of a row sums as the whole does, if it has room for the taps that fill up a fold.
            fold = fold if given_fold or width.taps + -width.taps % fold <= width.size_in else 1
    rows, byte_rows = min(rows, route.machine.many_rows), _byte_rows(route, precision, strategy, depth, height)
    pixel = route.runs.group, route.pitch, route.channel_step
    in_levels = precision is Precision.PILLOW8 and not route.runs.src_relayout
    return RowFormat(precision, dtype, *pixel, band_rows, rows, fold, byte_rows, in_levels)


def _traffic(resize: Resize) -> tuple[int, int]:
    """The bytes of the source and of the output."""
    src, pixels = resize.src, math.prod([axis.size_in for axis in resize.axes])
    read = resize.batch * src.padded(resize.channels) * pixels * src.dtype.size
    return read, resize.outputs * resize.dst.tensor.dtype.size


def _streams(resize: Resize, machine: Machine) -> bool:
    read, written = _traffic(resize)
    operands = resize.outputs * sum([each.dtype.size for each in resize.dst.operands if each.h and each.w and each.c])
    return read <= written and written + operands >= machine.streaming_bytes and not resize.dst.is_read


def _rows_are_lines(resize: Resize) -> bool:
    dst = resize.dst.tensor
    return (dst.h | resize.axes[2].size_out * dst.run(resize.channels)) * dst.dtype.size % CACHE_LINE == 0


def _byte_rows(route: Route, precision: Precision, strategy: Strategy, depth: AxisTaps, height: AxisTaps) -> int:
    """As in `RowFormat`."""
    moves = route.src_indexed or route.runs.src_relayout or route.pitch < 0 or route.source_stage
    if precision is not Precision.FIXED or moves or not (strategy.is_banded and depth.picks):
        return 0
    if strategy is Strategy.HEIGHT_LAST:
        return 1
    return 0 if cheapest_blend(precision, height) is Blend.SUM else height.taps


def _for_memory_traffic(resize: Resize, machine: Machine, passes: Passes) -> Passes:
    """Streams an output, and prefetches a source, that the caches cannot hold. A small output needs no help."""
    _, written = _traffic(resize)
    choices = passes.choices._replace(src_lookahead=_src_lookahead(resize, machine, passes.choices))
    if _streams(resize, machine):
        choices = choices._replace(streamed_width=resize.axes[2].size_out, rows_are_lines=_rows_are_lines(resize))
    if machine.may_fix_sizes and written <= machine.cached_bytes:
        choices = choices._replace(prefetches_dst=False)
    return passes._replace(choices=choices)


def _src_lookahead(resize: Resize, machine: Machine, choices: Choices) -> int:
    _, height, width = axes = resize.axes
    read, written = _traffic(resize)
    # Prefetching each tap pays where few are read twice.
    few = math.prod([axis.taps for axis in axes]) <= 4 or all(axis.taps == axis.spacing for axis in axes)
    reads_whole_rows = not width.is_identity and 1 <= width.spacing <= width.taps
    filters_directly = choices.strategy is Strategy.DIRECT and reads_whole_rows
    if isinstance(choices.fetch, PeriodicFetch) and few and height.stride > 1 and read > machine.cached_bytes:
        return machine.row_lookahead_bytes
    is_large = read + written >= machine.streaming_bytes and 4 * read >= written
    return machine.lookahead_bytes if filters_directly and few and is_large else 0


def _fixes_sizes(route: Route, choices: Choices, width: AxisTaps, nanoseconds: float) -> bool:
    """Constants save registers and the work of entering a loop, which shows only if the inner loops are short."""
    machine = route.machine
    length = route.runs.group * (1 if choices.fetch.goes_by_pixel else width.size_out)
    is_short = length <= machine.short_loop_vectors * machine.isa.lanes(choices.precision.row_dtype(route.src.dtype))
    return machine.may_fix_sizes and is_short and nanoseconds >= machine.fixing_nanoseconds


def _task(resize: Resize, route: Route, passes: Passes) -> Task:
    src, choices, (depth, height, width) = resize.src, passes.choices, resize.axes
    variant, tile_count = plan_variant(route, choices), len(passes.tiles.array)
    outputs_bytes = choices.fetch.outputs_per_step * src.dtype.size
    most_bytes = variant.spec.band_prefetches * CACHE_LINE
    sizes = Sizes(
        src=src.arguments,
        dst=resize.dst.tensor.arguments,
        depth=passes.depth,
        height=passes.height,
        row=passes.row,
        tiles=passes.tiles,
        tile_count=tile_count,
        ring_mask=choices.ring_rows - 1,
        followed_rows=followed_rows(maths, src.h, height.size_in, choices.fetch.margin(route.pitch)),
        step_bytes=int(step_bytes(maths, outputs_bytes, most_bytes, choices.height_last, height, width)),
    )
    items = resize.batch * variant.arguments.groups * tile_count * depth.size_out * height.size_out
    time = resize.outputs * route.nanoseconds(passes.strategy_cost)
    arguments = variant.arguments._replace(sizes=sizes)
    spec = variant.spec
    if _fixes_sizes(route, choices, width, time):
        tile = numbers_of(Tile(*passes.tiles.array[0].tolist())) if tile_count == 1 else ()
        spec = replace(spec, known=numbers_of(arguments), known_tile=tile)
    return Task(spec, arguments, items, variant.scratch_bytes, time, passes.offers)
