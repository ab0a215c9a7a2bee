"""The tuned sizes and the cost model of resizing. Costs are rough cycles, and only their order matters."""

from collections.abc import Sequence

from ..model.dtypes import DType
from ..model.isa import BLOCK_BYTES, Isa
from ..model.post_ops import LONG_CHAINS, Step
from ..model.precision import Precision
from ..model.specs import AxisSpec, Fetch, Shuffle, Stepping, Tail, WindowFetch
from .taps import AxisTaps

#: Channel counts up to this are compiled in, so that a pixel needs no loop.
FEW_CHANNELS = 16
#: Up to this many channels always share vectors with other pixels, unless most of a row is skipped.
NARROW_PIXEL = 4
#: A source row with gaps is read whole up to this many elements per wanted one; beyond, it is gathered.
MAX_SPARSITY = 4
#: The band and the ring should stay in a 32 KiB L1 cache beside the rows that stream through it.
BAND_BYTES = 20 * 1024
MIN_BAND_ROWS, MAX_BAND_ROWS = 4, 8
#: Tiles that are much shorter than a page would defeat the hardware prefetcher.
TILE_BYTES = 96 * 1024
#: Without scratch, tiles only serve to share a long row among threads, and to bound the tables of offsets.
DIRECT_TILE_BYTES = 256 * 1024
#: A tile of this many pixels fills whole cache lines of each plane when the layout changes.
MIN_TILE_PIXELS = 64
#: No loop step is wider, so none is wider than a tile.
MAX_STEP_LANES = 64
#: Up to this many taps in all, a direct kernel beats scattering to a destination with gaps.
MAX_TAPS_OVER_GAPS = 16
#: Stores that miss the cache hold up all later ones, scratch included, so their lines are asked for this early.
LOOKAHEAD_BYTES = 4096
#: Tensors this large push each other out of a typical last-level cache, and streaming saves reading the output.
STREAMING_BYTES = 14 * 2**20
#: The ends of an unaligned row are not streamed, and are slow. They matter little in a row this long.
STREAMING_ROW_BYTES = 1536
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


def _across(taps: int) -> float:
    return 0.5 + 0.5 * taps


def _along(taps: int) -> float:
    return 1 + 1.2 * taps


def pass_costs(axes: Sequence[AxisTaps], *, by_channels: bool = False) -> tuple[float, float]:
    """The cost per vector of outputs with the height blended first, and with it blended last."""
    depth, height, width = axes
    along = _across(width.taps) if by_channels else _along(width.taps)
    columns, rows = width.spacing, height.spacing
    first = columns * _across(depth.taps * height.taps) + along + _across(1)
    last = rows * (columns * _across(depth.taps) + along) + _across(height.taps)
    return first, last


def blends_height_last(axes: Sequence[AxisTaps], costs: tuple[float, float]) -> bool:
    """The order of the passes. It changes 8-bit results, so only the whole problem's `costs` decide it."""
    # Dense rows that keep their width go direct, with the height first, and so must the same rows with gaps.
    return costs[1] < costs[0] and axes[1].whole.ascends and not axes[2].whole.is_identity


def streams(read: int, written: int, operands: int) -> bool:
    """Whether an output should bypass the caches, by the bytes of the source, the output and the operands."""
    return read <= written and read + written + operands >= STREAMING_BYTES


def prefetches_src(read: int, written: int, axes: Sequence[AxisTaps]) -> bool:
    """Whether a direct kernel should prefetch its taps: where they come from memory, and each is read once."""
    return read > written and read + written >= STREAMING_BYTES and all(axis.taps == axis.spacing for axis in axes)


def prefetches_dst(read: int, written: int, precision: Precision) -> bool:
    """Which tensor the pass along a row prefetches: the one with more bytes.

    Fixed point is slow enough for the lookahead of its stores to keep up.
    """
    return written > read and precision is not Precision.FIXED


def direct_is_cheaper(axes: Sequence[AxisTaps], channels: int, register: int, converts: bool) -> bool:
    """Whether to read all taps of each output from the source, where arithmetic and memory traffic overlap."""
    if channels <= NARROW_PIXEL and axes[2].spacing < 2 * axes[2].taps:
        return False
    direct = _across(axes[0].taps * axes[1].taps * axes[2].taps) * (1.5 if converts else 1)
    if channels >= register:
        return direct <= min(pass_costs(axes, by_channels=True))
    # A pixel is one or two narrow steps, and reads its own table. This wins where most of a row is skipped.
    steps = 1 if channels.bit_count() == 1 else 2
    return (direct * steps + 0.5) * register / channels <= min(pass_costs(axes))


def window_cost(fetch: WindowFetch, steps: int) -> float:
    """Per output."""
    pieces = fetch.lanes // fetch.piece
    shuffle = {Shuffle.NONE: 0, Shuffle.BLOCK: 0.5, Shuffle.WIDE: 0.8}[fetch.shuffle]
    loads = 0.5 * pieces * fetch.window / fetch.piece + 0.3 * (pieces - 1)
    vector = loads / (steps if fetch.shared else 1) + shuffle + 0.4
    compaction = fetch.outputs < fetch.lanes
    return (fetch.fold * (steps * vector + 0.3 * pieces + 0.8) + compaction) / fetch.outputs


def rows_at_once(axis: AxisSpec, fold: int) -> int:
    """A loop over taps wants four sums at once, to hide their latency and to share its overhead."""
    return 1 if axis.steps else max(MIN_BAND_ROWS // fold, 1)


def prefetches(dtype: DType, axis: AxisSpec, fold: int) -> int:
    """About as many cache lines as memory delivers while a group is computed. Narrow types need few."""
    if dtype.size < 4:
        return 1
    return 4 if not axis.steps else 1 if fold == 1 else 3


def channel_cost(lanes: int, channels: int, taps: int) -> float:
    """Per output."""
    return (-(-channels // lanes) * (0.9 * taps + 0.8) + 1 + 0.5 * taps) / channels


def nanoseconds(pass_cost: float, isa: Isa, dst: DType, post_ops: int) -> float:
    """Per output."""
    return (pass_cost + 3 * post_ops) / (isa.vector_bytes // 4) / 2.5 + dst.size / 60


def takes_wide_steps(steps: Sequence[Step], channels: int) -> bool:
    """Whether the output stage gains from four registers a step: for long chains, and for wide pixels."""
    gains = channels > FEW_CHANNELS or any(step.formula in LONG_CHAINS for step in steps)
    return gains and len(steps) <= _MAX_WIDE_POST_OPS


def band_and_ring_rows(row_bytes: int, taps: int, fetch: Fetch) -> tuple[int, int]:
    """Both are powers of two. A ring holds a band and the `taps - 1` rows before it."""
    # A window fetch reads its tables once a band; the others have nothing to share.
    wanted = min(max(BAND_BYTES // row_bytes, MIN_BAND_ROWS), MAX_BAND_ROWS) if isinstance(fetch, WindowFetch) else 1
    band = 1 << (wanted.bit_length() - 1)
    return band, 1 << (band + taps - 2).bit_length()
