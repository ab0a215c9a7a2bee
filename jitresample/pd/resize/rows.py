"""Plans the pass along a row: the way to fetch its taps, and the tiles that it is cut into."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ...model.dtypes import DType
from ...model.isa import BLOCK_BYTES, Isa
from ...model.precision import Precision
from ...specs.launch import Arguments, Table
from ...specs.resize.fetches import ChannelFetch, CopyFetch, Fetch, StridedFetch, WindowFetch
from ...specs.resize.kernel import Tile
from ...specs.stages import Stepping, Tail
from .. import schedule
from ..memo import memoised
from . import costs
from .packing import RowFormat, pack_windows
from .taps import AxisTaps
from .weights import broadcast_axis


class SourceRow(NamedTuple):
    """How a source row gets from memory to the fetch."""

    #: The row that the fetch sees, as in `RowFormat`.
    channels: int
    pitch: int
    channel_step: int
    #: The channels of one run of it, and the stride of their pixels in memory.
    run: int
    stride: int
    #: Whether the row has gaps or is reversed, and the fetch sees it so. Otherwise it sees a dense row.
    keeps_strides: bool

    def length(self, pixels: int) -> int:
        """The elements that a run of `pixels` takes."""
        return (pixels - 1) * abs(self.pitch) + self.run if self.keeps_strides else pixels * self.run


class Way(Enum):
    """What decides where the taps of a row come from."""

    COPIED = auto()
    STRIDED = auto()
    BY_TABLE = auto()


class Extents(NamedTuple):
    """Bounds on the tiles of a row. They are rounded outwards, so that many widths share them."""

    #: In pixels.
    most_dst: int
    fewest_dst: int
    most_src: int
    #: In elements.
    shortest_src: int


class RowPlan(NamedTuple):
    fetch: Fetch
    arguments: Arguments
    extents: Extents


@memoised
def plan_row(
    isa: Isa, source: SourceRow, precision: Precision, src: DType, table: AxisTaps, band_rows: int, way: Way
) -> RowPlan:
    """`band_rows` is 0 for a strategy without bands."""
    row = RowFormat(precision, precision.row_dtype(src), source.channels, source.pitch, source.channel_step, band_rows)
    fetch: Fetch = CopyFetch()
    arguments: Arguments = {}
    if way is Way.STRIDED:
        fetch, arguments = _strided_fetch(row, src, table)
    elif way is Way.BY_TABLE:
        fetch, arguments, table = _choose_fetch(isa, row, table)

    # Tiles start where groups of outputs do.
    unit = math.lcm(fetch.outputs, row.channels) // row.channels if isinstance(fetch, WindowFetch) else 1
    pixel_bytes = max(row.channels, abs(row.pitch) * table.size_in / table.size_out) * row.dtype.size
    budget = schedule.TILE_BYTES if band_rows else schedule.UNBANDED_TILE_BYTES
    pixels = max(int(budget / pixel_bytes), schedule.MIN_TILE_PIXELS)
    tiles = _tiles(source, table, pixels + -pixels % unit)
    columns = Tile(*zip(*tiles, strict=True))
    fewest, shortest = (min(*each, schedule.MAX_STEP_LANES) for each in (columns.dst_pixels, columns.src_length))
    extents = Extents(_rounded_up(max(columns.dst_pixels)), fewest, _rounded_up(max(columns.src_pixels)), shortest)
    shared = {"tiles": Table(np.array(tiles), DType.S64), "tile_count": len(tiles), "w.pitch": row.pitch}
    return RowPlan(fetch, {**arguments, **shared}, extents)


def _rounded_up(count: int) -> int:
    """To three significant bits."""
    return count + -count % (1 << max(count.bit_length() - 3, 0))


def _strided_fetch(row: RowFormat, src: DType, table: AxisTaps) -> tuple[Fetch, Arguments]:
    axis, arguments = broadcast_axis("w", row.precision, table.part(0, 1)[1], False)
    first = int(table.starts[0])
    # A shift widens the sample too, which suits every narrow type but f16.
    in_words = row.channels == 1 and src.size * table.stride <= 4 and src is not DType.F16
    return StridedFetch(axis, table.stride, tuple(range(first, first + table.taps)), in_words), arguments


def _choose_fetch(isa: Isa, row: RowFormat, table: AxisTaps) -> tuple[Fetch, Arguments, AxisTaps]:
    register = schedule.register_lanes(isa, row.dtype)
    lanes = max(schedule.channel_lanes(4 * register, row.channels, register), BLOCK_BYTES // row.dtype.size)
    # Windows expand each weight for every channel, which pays only while channels are few.
    if row.band_rows and row.channels <= max(register, schedule.NARROW_PIXEL):
        cost = costs.channel_cost(lanes, row.channels, table.taps) if row.channel_step == 1 else math.inf
        if packed := pack_windows(isa, row, table, cost):
            return packed
    axis, arguments = broadcast_axis("w", row.precision, table, False)
    return ChannelFetch(axis, Stepping(lanes, Tail.OVERRUN)), arguments, table


def _tiles(source: SourceRow, table: AxisTaps, pixels: int) -> list[Tile]:
    """The last tile takes the remainder, so that none is short."""
    count = max(table.size_out // pixels, 1)
    edges = [*range(0, count * pixels, pixels), table.size_out]
    if table.is_identity:
        lows, highs = edges[:-1], edges[1:]
    elif count == 1:
        lows, highs = [table.extent[0]], [table.extent[1]]
    else:
        lows = np.minimum.reduceat(table.starts, edges[:-1]).tolist()
        highs = (np.maximum.reduceat(table.starts, edges[:-1]) + table.taps).tolist()

    tiles = []
    # A tile reads at least one loop step of the source, however little it needs.
    fewest = min(table.size_in, -(-schedule.MAX_STEP_LANES // source.run))
    for begin, end, low, high in zip(edges, edges[1:], lows, highs, strict=False):
        read = max(high - low, fewest)
        first = min(low, table.size_in - read)
        lowest_pixel = first if source.pitch > 0 else first + read - 1
        lowest = lowest_pixel * source.pitch + min(0, (source.run - 1) * source.channel_step)
        in_memory = lowest if source.keeps_strides else first * source.stride
        tiles.append(Tile(begin, end - begin, in_memory, source.length(read), src_pixels=read, fetch_offset=lowest))
    return tiles
