"""Plans a resize, given its tensors and the taps of each axis: the decisions, in order."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...model import maths
from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.machine import Machine
from ...model.precision import Precision, blends_height_last
from ...specs.arguments import Table
from ...specs.launch import Offers, Stage, Task
from ...specs.resize.arguments import AxisArguments, RowArguments, Sizes
from ...specs.resize.formulas import float_fold, followed_rows, step_bytes
from ...specs.resize.kernel import Strategy
from ..offers import cheapest
from .fetches import best_row, costs_of, flat_offers, table_offers
from .request import Resize
from .route import Route
from .strategies import Numerics, strategy_offers
from .taps import AxisTaps
from .tiles import plan_tiles
from .variants import Choices, plan_variant
from .weights import broadcast_axis, choose_precision
from .windows import RowFormat

# From here on, the short band at the end matters little.
_MANY_ROWS = 96


def plan_resize(resize: Resize, machine: Machine) -> Stage:
    if resize.batch == 0 or resize.channels == 0:
        return ()
    resize = resize.simplified()
    route = Route.of(machine, resize.channels, resize.src, resize.dst, resize.arithmetic.source_stage)
    passes = plan_passes(route, numerics_of(resize), resize.axes)
    return (_task(resize, route, _for_memory_traffic(resize, machine, passes)),)


def numerics_of(resize: Resize) -> Numerics:
    height_last = resize.arithmetic.height_last
    if height_last is None:
        height_last = blends_height_last(*[axis.facts for axis in resize.axes])
    dtypes = resize.src.dtype, resize.dst.result_dtype
    stage = resize.arithmetic.source_stage
    given = resize.arithmetic.precision or (stage.precision if stage else None)
    return Numerics(given or choose_precision(*dtypes, resize.axes, height_last), height_last)


class Passes(NamedTuple):
    """How the three axes are filtered, with their tables."""

    choices: Choices
    depth: AxisArguments[int]
    height: AxisArguments[int]
    row: RowArguments[int]
    tiles: Table
    #: Those of the strategy and of the fetch.
    costs: tuple[float, float]
    offers: tuple[Offers, ...]


def plan_passes(route: Route, numerics: Numerics, axes: Sequence[AxisTaps], fold: int = 0) -> Passes:
    """`fold` overrules the one that float sums have at these sizes."""
    machine, precision, (depth, height, width) = route.machine, numerics.precision, axes
    row_dtype = precision.row_dtype(route.src.dtype)

    fetches = flat_offers(route, numerics, width)
    strategies = strategy_offers(route, numerics, axes, is_flat=best_row(fetches) is not None)
    strategy = cheapest(strategies)
    if best_row(fetches) is None:
        row_format = _row_format(route, precision, strategy, height, width, fold)
        fetches = {**fetches, **table_offers(machine, row_format, width)}
    row, cost = best_row(fetches), strategies[strategy]
    assert row is not None
    assert isinstance(cost, float)

    tiles, extents = plan_tiles(route, row.fetch, row_dtype, width, strategy.is_banded)
    height_last = strategy is Strategy.HEIGHT_LAST
    depth_spec, depth_arguments = broadcast_axis(machine, precision, depth, False)
    height_spec, height_arguments = broadcast_axis(machine, precision, height, not height_last)
    choices = Choices(
        precision=precision,
        depth=None if depth.is_identity else depth_spec,
        height=height_spec,
        fetch=row.fetch,
        strategy=strategy,
        # A ring holds a band and the rows before it that an output still needs.
        ring_rows=1 << (row.fetch.band_rows + (height.taps if height_last else 1) - 2).bit_length(),
        extents=extents,
        masks_zeros=route.src.dtype.is_float and any(axis.whole.masks_zeros for axis in axes),
    )
    offers = {str(each): offer for each, offer in strategies.items()}, costs_of(fetches)
    table = Table(tiles, DType.S64)
    return Passes(choices, depth_arguments, height_arguments, row.arguments, table, (cost, row.cost), offers)


def _row_format(
    route: Route, precision: Precision, strategy: Strategy, height: AxisTaps, width: AxisTaps, given_fold: int
) -> RowFormat:
    dtype, band_rows, rows, fold = precision.row_dtype(route.src.dtype), 0, 0, 0
    if strategy.is_banded:
        # A short band costs as much as a full one.
        rows = height.size_in if strategy is Strategy.HEIGHT_LAST else height.size_out
        band_rows = route.machine.band_rows if rows > route.machine.band_rows // 2 else 1
        if precision.rounds_sums:
            filtered_rows = 0 if height.whole.is_identity or not width.ascends else height.whole.size_out
            sizes = width.size_in, width.size_out, filtered_rows
            fold = given_fold or int(float_fold(maths, route.rates(dtype), width, *sizes))
    rows = min(rows, _MANY_ROWS)
    return RowFormat(precision, dtype, route.runs.group, route.pitch, route.channel_step, band_rows, rows, fold)


def _for_memory_traffic(resize: Resize, machine: Machine, passes: Passes) -> Passes:
    """Streams an output, and prefetches a source, that the caches cannot hold."""
    src, dst, axes, width, choices = resize.src, resize.dst.tensor, resize.axes, resize.axes[2], passes.choices
    read = resize.batch * src.padded(resize.channels) * math.prod([axis.size_in for axis in axes]) * src.dtype.size
    written = resize.outputs * dst.dtype.size
    operands = resize.outputs * sum([each.dtype.size for each in resize.dst.operands if each.h and each.w and each.c])
    if read <= written and read + written + operands >= machine.streaming_bytes:
        rows_adjoin = dst.h in (0, width.size_out * dst.run(resize.channels))
        choices = choices._replace(streamed_width=width.size_out, rows_adjoin=rows_adjoin)
    # Prefetching each tap pays where few are read twice.
    few = math.prod([axis.taps for axis in axes]) <= 4 or all(axis.taps == axis.spacing for axis in axes)
    filters_directly = choices.strategy is Strategy.DIRECT and not width.is_identity and width.spacing <= width.taps
    if filters_directly and few and read + written >= machine.streaming_bytes and 4 * read >= written:
        choices = choices._replace(prefetches_src=True)
    return passes._replace(choices=choices)


def _task(resize: Resize, route: Route, passes: Passes) -> Task:
    src, choices, (depth, height, width) = resize.src, passes.choices, resize.axes
    variant, tile_count = plan_variant(route, choices), len(passes.tiles.array)
    outputs_bytes, most = choices.fetch.outputs_per_step * src.dtype.size, variant.spec.band_prefetches * CACHE_LINE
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
        step_bytes=int(step_bytes(maths, outputs_bytes, most, choices.height_last, height, width)),
    )
    items = resize.batch * variant.arguments.groups * tile_count * depth.size_out * height.size_out
    time = resize.outputs * route.nanoseconds(passes.costs[0])
    arguments = variant.arguments._replace(sizes=sizes)
    return Task(variant.spec, arguments, items, variant.scratch_bytes, time, passes.offers)
