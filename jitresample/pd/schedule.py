"""The tuned sizes of resizing: steps, bands, tiles, prefetches and streaming."""

import math
from collections.abc import Sequence

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..model.isa import BLOCK_BYTES, Isa
from ..model.post_ops import LONG_CHAINS, Step
from ..model.precision import Precision
from ..specs.resize.fetches import ChannelFetch, Fetch, WindowFetch
from ..specs.resize.reducers import AxisSpec
from ..specs.stages import Stepping, Tail
from .resize.taps import AxisTaps

#: Channel counts up to this are compiled in, so that a pixel needs no loop.
FEW_CHANNELS = 16
#: In a band, up to this many channels always share vectors with other pixels.
NARROW_PIXEL = 4
#: A kernel that goes pixel by pixel computes at least this many lanes, and gains nothing from fewer.
MIN_PIXEL_LANES = 4
#: Reversed channels take a shuffle, so a pixel may span at most the elements that every block holds.
MAX_SHUFFLED_PIXEL = 4
#: A source row with gaps is read whole up to this many elements per wanted one; beyond, it is gathered.
MAX_SPARSITY = 4
#: A window fetch keeps the addresses of a band's rows in registers.
BAND_ROWS = 4
#: Tiles that are much shorter than a page would defeat the hardware prefetcher.
TILE_BYTES = 96 * 1024
#: Without bands, tiles only serve to share a long row among threads, and to bound the tables of offsets.
UNBANDED_TILE_BYTES = 256 * 1024
#: A tile of this many pixels fills whole cache lines of each plane when the layout changes.
MIN_TILE_PIXELS = 64
#: No loop step is wider, so none is wider than a tile.
MAX_STEP_LANES = 64
#: Stores that miss the cache hold up all later ones, scratch included, so their lines are asked for this early.
LOOKAHEAD_BYTES = 4096
#: Tensors this large push each other out of a typical last-level cache, and streaming saves reading the output.
STREAMING_BYTES = 14 * 2**20
#: The ends of an unaligned row are not streamed, and are slow. They matter little in a row this long.
STREAMING_ROW_BYTES = 1536
# A core tracks about this many misses at once.
_MAX_PREFETCHES = 12
# Gathers and scatters are a few instructions for each lane, so wider steps only lengthen the code.
_INDEXED_LANES = 8
# With more post-ops than this, steps stay narrow to keep compiling quick.
_MAX_WIDE_POST_OPS = 3


def unrolled_steps(steps: int, precision: Precision) -> int:
    """Up to a cubic's four taps are unrolled; more would multiply the variants for little gain."""
    return steps if steps * precision.taps_per_step <= 4 else 0


def register_lanes(isa: Isa, dtype: DType) -> int:
    return (isa.vector_bytes if dtype.size >= 4 and dtype.is_float else isa.integer_bytes) // dtype.size


def step_lanes(isa: Isa, computed: DType, stored: DType, *, long_chains: bool = False) -> int:
    """The lanes of one loop step: two registers, or four to hide the latency of long chains of operations.

    A narrower type in memory gets a whole register if four computed ones fill it.
    """
    lanes = register_lanes(isa, computed)
    return min(4 * lanes, max((4 if long_chains else 2) * lanes, register_lanes(isa, stored)), MAX_STEP_LANES)


def exact_stepping(isa: Isa, lanes: int, count: int, *, indexed: bool, output_is_read: bool = False) -> Stepping:
    """Steps of up to `lanes` that touch nothing outside a row of at least `count` elements."""
    if isa.has_masks and not indexed:
        return Stepping(min(lanes, max(BLOCK_BYTES, 1 << (count - 1).bit_length())), Tail.MASK)
    fitting = min(lanes, 1 << (count.bit_length() - 1), _INDEXED_LANES if indexed else lanes)
    return Stepping(fitting, Tail.KEEP if output_is_read else Tail.OVERLAP)


def channel_lanes(lanes: int, channels: int, register: int) -> int:
    """The step, up to `lanes`, that covers a pixel's channels with the least waste."""

    def cost(step: int) -> float:
        return -(-channels // step) * (max(step, register) + register / 2)

    return min([lanes >> halvings for halvings in reversed(range(lanes.bit_length()))], key=cost)


def is_strided(table: AxisTaps, channels: int) -> bool:
    """Whether a `StridedFetch` suits a dense row: vectors are whole pixels, and the shuffles are few and cheap."""
    return channels in (1, 2, 4) and (table.taps == 2 or table.picks) and table.stride in (2, 4)


def streams(read: int, written: int, operands: int) -> bool:
    """Whether an output should bypass the caches, by the bytes of the source, the output and the operands."""
    return read <= written and read + written + operands >= STREAMING_BYTES


def prefetches_src(read: int, written: int, axes: Sequence[AxisTaps]) -> bool:
    """Whether a direct kernel should prefetch its taps: where they come from memory, and few are read twice."""
    few = math.prod(axis.taps for axis in axes) <= 4 or all(axis.taps == axis.spacing for axis in axes)
    return few and axes[2].spacing <= axes[2].taps and read + written >= STREAMING_BYTES and 4 * read >= written


def rows_together(axis: AxisSpec, fold: int, rows: int) -> int:
    """A loop over taps wants four sums at once, to hide their latency and to share its overhead."""
    return 1 if axis.steps else min(max(4 // fold, 1), rows)


def band_prefetches(fetch: Fetch, src: DType, row: DType, blends_first: bool) -> int:
    """About the most cache lines of the source that one step of the pass along a band uses up.

    It follows from the fetch, in which a piece takes about a block of a row. The ratio would multiply the kernels.
    """
    if not isinstance(fetch, WindowFetch):
        return 1
    blocks = fetch.fold * fetch.lanes // fetch.piece * fetch.rows * (2 if blends_first else 1)
    return min(max(blocks * BLOCK_BYTES * src.size // row.size // CACHE_LINE, 1), _MAX_PREFETCHES)


def band_step_bytes(fetch: Fetch, src: DType, axes: Sequence[AxisTaps], height_last: bool) -> int:
    """The bytes of the source that such a step does use up."""
    if not isinstance(fetch, ChannelFetch | WindowFetch):
        return 0
    outputs = fetch.outputs * fetch.rows if isinstance(fetch, WindowFetch) else fetch.stepping.lanes
    return round(outputs * axes[2].spacing * (1 if height_last else min(axes[1].spacing, axes[1].taps)) * src.size)


def takes_wide_steps(steps: Sequence[Step], channels: int) -> bool:
    """Whether the output stage gains from four registers a step: for long chains, and for wide pixels."""
    gains = channels > FEW_CHANNELS or any(step.formula in LONG_CHAINS for step in steps)
    return gains and len(steps) <= _MAX_WIDE_POST_OPS


def rows_per_band(rows: int) -> int:
    """The rows that a window fetch makes at once, of `rows` in all. A short band costs as much as a full one."""
    return BAND_ROWS if rows > BAND_ROWS // 2 else 1
