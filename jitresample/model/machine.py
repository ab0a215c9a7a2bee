"""The CPU as planners see it: its ISA and every tuned number. No 8-bit result depends on any of them."""

from typing import NamedTuple

from .isa import Isa


class ResizeCosts(NamedTuple):
    """The cost model of resizing, which only has to rank the choices.

    The unit is one tap of one vector. `python -m bench.strategies` measures how much slower the chosen strategy is than
    the best.
    """

    store: float = 2
    #: A tap that has to be widened first.
    converted_tap: float = 1.6
    #: Reading a pixel's table and making its addresses.
    pixel: float = 5
    #: A window fetch costs this much, and more for each tap and for each source pixel that it passes.
    window: float = 1.6
    window_tap: float = 1.4
    window_pixel: float = 0.3
    #: Copying a row from the ring, which a fetch that writes through is spared.
    copy: float = 2.7
    #: The ring of wide pixels outgrows the L1 cache.
    wide_ring_stalls: float = 1.1
    post_op: float = 6
    #: A factor for each `Strategy`, in their order.
    handicaps: tuple[float, ...] = (1, 1, 1, 1)
    #: In cycles. A permute across a whole register is slow on AMD's cores, where two loads and a byte shuffle beat it.
    segment_shuffle: float = 0.5
    wide_shuffle: float = 1.3
    #: In cycles, for a window fetch: a load as long as its piece, joining a piece to the others, finding where a piece
    #: lies, one term of a vector, and finishing its sum.
    piece_load: float = 0.5
    piece_join: float = 0.3
    piece_address: float = 0.3
    window_term: float = 0.4
    window_sum: float = 0.8
    #: In cycles, for a byte window: widening and blending one sample of each lane.
    byte_sample: float = 0.6
    #: In cycles, for a channels fetch: a tap and a sum of one step, then a pixel's table and each of its weights.
    channel_tap: float = 0.9
    channel_sum: float = 0.8
    channel_pixel: float = 1
    channel_weight: float = 0.5
    #: The cycles that a byte window spares for each vector of the source: to store it, and to load each row.
    buffered_bytes: float = 0.8
    #: In cycles, for a transposed fetch: moving a column in or out, a term, and finishing a sum.
    column: float = 3
    column_term: float = 1
    column_sum: float = 2.8
    #: The columns that count for each output if the band holds bytes.
    byte_columns: float = 0.3
    #: To rank the members of a family: the cycles for a vector beside its fetch, a factor for each `Blend` across rows,
    #: another if its taps are looped over, and what a step of one register adds.
    other_passes: float = 4
    blends: tuple[float, ...] = (0.9, 1, 1.08)
    looped: float = 1.1
    narrow_step: float = 0.1
    taps_per_nanosecond: float = 5
    bytes_per_nanosecond: float = 60


class Strips(NamedTuple):
    """So many rows of a band are filled together, in strips of this width, if one reads more than `from_bytes`."""

    rows: int = 2
    width_bytes: int = 512
    from_bytes: int = 40_000


class VoteTuning(NamedTuple):
    """For the resize of a label map."""

    #: Up to this many taps are compared pair by pair, and up to that many in unrolled code.
    paired_taps: int = 125
    unrolled_taps: int = 9
    #: The most in a footprint of a family.
    tallied_taps: int = 2**15
    #: The gathered taps of a tile should stay in the L1 cache.
    tile_bytes: int = 24 * 1024
    output_lanes: int = 16
    tap_nanoseconds: float = 0.6


class SamplingTuning(NamedTuple):
    """The tuned sizes of sampling and of its gradients."""

    #: Up to this many planes are sampled before the next row of the first has left the cache.
    few_planes: int = 4

    #: A stretch's tables should stay in the L1 cache. With many planes, long runs in each matter more.
    tile_columns: int = 512
    tile_columns_of_many_planes: int = 1024
    #: The samples of a stretch share the L1 cache with its tables.
    sample_bytes: int = 16 * 1024
    #: The top rows of a tile find nothing in the cache. In one this high, they are few.
    tile_rows: int = 64
    #: What a tilted slab of a volume reads for one plane should stay in the L2 cache.
    slab_rows: int = 16

    #: How far below a footprint the source is prefetched. It has to clear the rows that a turned vector crosses.
    rows_ahead: int = 5
    #: And in a volume, how far behind it.
    slices_ahead: int = 1
    #: Mapping by a matrix is all arithmetic, and fetching one channel nearly all loads, so one loop overlaps them.
    #: Locating is this many vectors ahead, which hides its latency. Wider pixels leave it too few registers.
    locating_lead: int = 3
    #: Looking for windows costs about what they spare three planes, and a map may have none.
    window_planes: int = 8
    #: In a narrower vector, two windows take as many loads as the outputs' own pieces.
    window_lanes: int = 8

    #: Each share of the source's gradient costs a pass over all positions, which this many planes make up for.
    slab_planes: int = 8
    #: Slabs are thinner where there would be fewer than this.
    min_slabs: int = 4
    #: Until there are enough shares, a slab is cut once for each this many channels or part of them.
    channels_per_share: int = 4
    enough_shares: int = 16
    #: Planes are interleaved for their sums if these fit so much scratch, and have at most so many pixels an output.
    interleaved_bytes: int = 4 * 2**20
    interleaved_pixels_per_output: int = 4

    #: Rough times, which decide how many threads a call is worth: for a position, and for a tap of one channel.
    locating_nanoseconds: float = 0.4
    whole_pixels_nanoseconds: float = 0.12
    along_taps_nanoseconds: float = 0.08
    across_pixels_nanoseconds: float = 0.15
    across_channels_nanoseconds: float = 0.04
    slope_nanoseconds: float = 0.1
    #: The factor on that for a tap with holes or labels, and that on an antialiased filter's taps along each axis.
    reducing_factor: float = 2
    usual_widening: int = 3
    #: This one is for all the channels that a vector holds.
    scatter_nanoseconds: float = 0.4


class PrefilterTuning(NamedTuple):
    """For a B-spline's coefficients."""

    #: A block of up to this size stays in some cache between its passes.
    cached_bytes: int = 4 * 2**20
    #: With fewer than enough blocks for the threads to share, passes share a trip only up to this size.
    enough_blocks: int = 4
    unshared_bytes: int = 256 * 1024
    min_item_bytes: int = 32 * 1024
    #: A strip's rows are best long, for the prefetcher. They are shorter, down to the minimum, to make enough strips.
    strip_row_bytes: int = 16 * 1024
    min_strip_row_bytes: int = 2048
    enough_strips: int = 8
    max_band_bytes: int = 16 * 2**20
    #: With fewer rows, a band would mostly repeat the last.
    min_band_rows: int = 3
    #: A finest axis up to this long is taken for a pixel's channels.
    max_channels: int = 16
    nanoseconds_per_byte: float = 0.06


class Machine(NamedTuple):
    isa: Isa
    costs: ResizeCosts = ResizeCosts()
    strips: Strips = Strips()
    votes: VoteTuning = VoteTuning()
    sampling: SamplingTuning = SamplingTuning()
    prefilter: PrefilterTuning = PrefilterTuning()

    #: No step along a row is wider.
    max_step_lanes: int = 64
    #: Gathers and scatters are a few instructions for each lane, so wider steps only lengthen the code.
    indexed_lanes: int = 8
    #: With more post-ops than this, steps stay narrow to keep compiling quick.
    max_wide_post_ops: int = 3
    #: Up to a cubic's taps are unrolled; more would multiply the kernels for little gain.
    unrolled_taps: int = 4

    #: Channel counts up to this are compiled in, so that a pixel needs no loop.
    few_channels: int = 16
    #: So are those of a kernel that goes pixel by pixel, up to this many vectors.
    unrolled_vectors: int = 18
    #: In a band, up to this many channels always share vectors with other pixels.
    narrow_pixel: int = 4
    #: A kernel that goes pixel by pixel computes at least this many lanes, and gains nothing from fewer.
    min_pixel_lanes: int = 4
    #: A source row with gaps is read whole up to this many elements per wanted one; beyond, it is gathered.
    max_sparsity: int = 4

    #: How many outputs that have the same taps may be made together, if this share of the work is of use.
    together: tuple[int, ...] = (3, 2)
    min_fill: float = 0.8
    #: Pixels with more taps do better in bands, as do rows that would be filtered more often than this.
    max_shared_taps: int = 4
    max_repeats: float = 2.1
    #: The most pixels in a period of the source or of the output.
    max_period: int = 4

    #: A window fetch keeps the addresses of a band's rows in registers.
    band_rows: int = 4
    #: From so many rows on, the short band at the end matters little.
    many_rows: int = 96
    #: A transposed fetch keeps about this much of its columns, which leaves the L1 cache room for a stretch more.
    column_bytes: int = 12 * 1024
    #: Tiles that are much shorter than a page would defeat the hardware prefetcher.
    tile_bytes: int = 96 * 1024
    #: Without bands, tiles only serve to share a long row among threads, and to bound the tables of offsets.
    unbanded_tile_bytes: int = 256 * 1024
    #: A tile of this many pixels fills whole cache lines of each plane when the layout changes.
    min_tile_pixels: int = 64

    #: The scratch rows of a kernel for any size. It cuts longer rows into tiles.
    member_row_bytes: int = 48 * 1024
    #: Without masks, a family takes rows of at least this many elements.
    shortest_member_row: int = 8
    #: The source pixels for each output that a family's general members are tuned to.
    exemplar_ratios: tuple[float, float, float] = (0.9, 1.9, 3.1)

    #: Stores that miss the cache hold up all later ones, scratch included, so their lines are asked for this early.
    #: A whole number of pages would look like the address of the store itself.
    lookahead_bytes: int = 4608
    #: A kernel that takes several rows for each that it makes defeats the hardware's prefetcher at the start of each.
    #: It looks this far ahead itself.
    row_lookahead_bytes: int = 1024
    #: A tensor of up to this size is likely to be in the L2 cache, and needs no prefetch.
    cached_bytes: int = 512 * 1024
    #: A core tracks about this many misses at once.
    max_prefetches: int = 12
    #: Tensors this large push each other out of the last-level cache, and streaming saves reading the output.
    streaming_bytes: int = 14 * 2**20
    #: The ends of an unaligned row are not streamed, and are slow. They matter little in a row this long.
    streaming_row_bytes: int = 1536

    #: Whether a kernel may serve a single shape, as a descriptor's may. It then does if it has loops of no more than
    #: this many vectors, and takes this long.
    may_fix_sizes: bool = False
    short_loop_vectors: int = 10
    fixing_nanoseconds: float = 50_000

    #: A copy into another order of axes moves a pixel of up to this size as one element, and is about this fast.
    transposed_pixel_bytes: int = 512
    transposed_bytes_per_nanosecond: float = 8

    #: Waking a sleeping thread costs its waker up to half of this, in a virtual machine.
    nanoseconds_per_thread: float = 40_000
    #: A range of work items starts with cold rows, so it should not be much shorter than this.
    nanoseconds_per_range: float = 15_000

    def with_cache(self, nbytes: int) -> "Machine":
        """Other cores and programs have their share of the last level, the more so the larger it is."""
        return self._replace(streaming_bytes=min(nbytes * 3 // 5, 32 * 2**20))

    def __hash__(self) -> int:
        return hash(self.isa.name)
