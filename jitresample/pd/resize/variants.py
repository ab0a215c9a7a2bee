"""Makes the spec of a resize and lays out its scratch, from a few choices that many sizes share."""

import math
from typing import NamedTuple

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.post_ops import LONG_CHAINS
from ...model.precision import Precision
from ...specs.arguments import ScratchRows, blank
from ...specs.resize.arguments import ResizeArguments, ResizeScratch, Sizes
from ...specs.resize.family import Extents
from ...specs.resize.fetches import ChannelFetch, Fetch, PeriodicFetch
from ...specs.resize.holes import SHARED_ROWS, Holed
from ...specs.resize.kernel import ResampleSpec, Strategy
from ...specs.resize.reducers import AxisSpec
from ...specs.stages import Relayout, Stepping, Streaming, Tail
from ..output import OutputRows, plan_output
from ..scratch import Scratch, padded_pitch
from ..steps import channel_lanes, exact_stepping, step_lanes
from .route import Route


class Choices(NamedTuple):
    """All that the sizes of a resize contribute to its kernel and its scratch."""

    precision: Precision
    depth: AxisSpec | None
    height: AxisSpec
    fetch: Fetch
    strategy: Strategy
    height_last: bool
    ring_rows: int
    extents: Extents[int]
    masks_zeros: bool
    rows_together: int
    #: The width of the output if it is large enough to stream, else 0; and whether its rows are whole cache lines.
    streamed_width: int = 0
    rows_are_lines: bool = False
    src_lookahead: int = 0
    prefetches_dst: bool = True

    @property
    def blends_first(self) -> bool:
        """Whether rows are blended before the pass along them."""
        return not (self.height.picks or self.height_last)

    @property
    def buffers(self) -> bool:
        """Whether it has a band of source rows."""
        return not (self.strategy is Strategy.DIRECT or (self.strategy.is_banded and self.fetch.cuts_source_rows))

    @property
    def unrolls_taps(self) -> bool:
        width = self.fetch.axis if isinstance(self.fetch, ChannelFetch) else None
        return all(axis.terms for axis in (self.depth, self.height, width) if axis)

    @property
    def by_pixel(self) -> bool:
        return self.fetch.goes_by_pixel and not self.strategy.is_banded


class Variant(NamedTuple):
    spec: ResampleSpec
    #: Their `sizes` are blank.
    arguments: ResizeArguments[int]
    scratch_bytes: int


def plan_variant(route: Route, choices: Choices) -> Variant:
    machine, src, dst, group, fetch = route.machine, route.src, route.dst, route.runs.group, choices.fetch
    row_dtype, scratch = choices.precision.row_dtype(src.dtype), Scratch()
    output, output_arguments = plan_output(dst, _output_rows(route, choices), route.working, scratch)
    regions = _lay_out_scratch(route, choices, row_dtype, scratch)
    src_offsets = src.row_offsets(route.runs.src, choices.extents.most_src) if route.src_indexed else 0
    groups = -(-route.channels // group)
    arguments = ResizeArguments(blank(Sizes), groups, group, route.pitch, src_offsets, regions, output_arguments)

    plain_store = output.only_stores and not (output.indexed or output.streaming or output.padded_block)
    keeps_pixels = route.runs.dst == group <= machine.few_channels
    only_copies = plain_store and keeps_pixels and _holds_as_it_is(route, choices, output.dtype)
    spec = ResampleSpec(
        precision=choices.precision,
        src_dtype=src.dtype,
        src_indexed=route.src_indexed,
        channels=group if group <= machine.few_channels or output.stepping.tail is Tail.UNROLL else 0,
        keeps_strides=route.keeps_strides,
        depth=choices.depth,
        height=choices.height,
        fetch=fetch,
        output=output,
        strategy=choices.strategy,
        height_last=choices.height_last,
        rows_together=choices.rows_together,
        buffering=_buffering(route, choices, row_dtype) if choices.buffers else None,
        writes_through=fetch.can_go_through and only_copies and not choices.height_last,
        reads_through=fetch.can_go_through and _buffering_only_copies(route, choices),
        src_relayout=route.runs.src_relayout,
        dst_relayout=route.runs.dst_relayout,
        source_stage=route.source_stage,
        reduction=route.arithmetic.reduction,
        masks_zeros=(choices.masks_zeros and src.dtype.is_float) or route.arithmetic.masks_zeros,
        src_lookahead=choices.src_lookahead,
        band_prefetches=0 if _goes_in_strips(route, choices) else _band_prefetches(route, choices, row_dtype),
        strips=machine.strips if _goes_in_strips(route, choices) else None,
    )
    return Variant(spec, arguments, scratch.size)


def _output_rows(route: Route, choices: Choices) -> OutputRows:
    # Only a kernel that goes pixel by pixel can step over gaps between them.
    indexed = not route.dst_is_dense and not (choices.by_pixel and route.dst.tensor.c == 1)
    stepping = _output_stepping(route, choices, indexed)
    streaming, stepping = _streaming(route, choices, stepping)
    prefetches = choices.prefetches_dst and not indexed and streaming is not Streaming.MIDDLES
    return OutputRows(
        channels=route.channels,
        run=route.runs.dst,
        pixels=choices.extents.most_dst,
        indexed=indexed,
        stepping=stepping,
        streaming=streaming,
        lookahead=route.machine.lookahead_bytes if prefetches else 0,
        skips_padding=choices.by_pixel and route.pixel_lanes < route.runs.group,
    )


def _output_stepping(route: Route, choices: Choices, dst_indexed: bool) -> Stepping:
    machine, dst, stored = route.machine, route.dst, route.dst.tensor.dtype
    if isinstance(choices.fetch, PeriodicFetch) and choices.fetch.stepping:
        return choices.fetch.stepping
    computed = choices.precision.row_dtype(route.src.dtype)
    if not dst.only_stores or (stored.is_float and stored is not computed):
        computed = route.working
    indexed = dst_indexed or (choices.strategy is Strategy.DIRECT and route.src_indexed)
    if choices.by_pixel and not indexed and (unrolled := _unrolled_pixel(route, choices, computed)):
        return unrolled
    # Long chains of operations, and wide pixels, gain from four registers a step.
    gains = route.runs.group > machine.few_channels or any(each.formula in LONG_CHAINS for each in dst.post_ops)
    # Outputs that are made together need the registers.
    gains &= choices.rows_together == 1
    lanes = step_lanes(machine, computed, stored, long_chains=gains and len(dst.post_ops) <= machine.max_wide_post_ops)
    count = choices.extents.fewest_dst * route.runs.dst
    if choices.by_pixel:
        count = route.pixel_lanes
        lanes = count if count < route.runs.group else channel_lanes(lanes, count, machine.isa.lanes(computed))
        if count == 3 and not machine.isa.has_masks:
            # Two overlapping steps would do the arithmetic twice.
            return Stepping(count, Tail.OVERLAP)
    return exact_stepping(machine, lanes, count, indexed=indexed, output_is_read=dst.is_read)


def _unrolled_pixel(route: Route, choices: Choices, computed: DType) -> Stepping | None:
    """The steps of a pixel that is a few vectors, each with short code."""
    machine, count, stored = route.machine, route.pixel_lanes, route.dst.tensor.dtype
    register = machine.isa.lanes(computed)
    lanes = register if stored is computed else step_lanes(machine, computed, stored)
    lanes = count if count < route.runs.group else min(lanes, 1 << count.bit_length() - 1)
    rest = count % lanes
    # A last step that is moved back would read what the one before has written, or lose to a masked one.
    overlaps = rest.bit_count() > 1 and (route.dst.is_read or machine.isa.has_masks)
    is_short = route.is_light and choices.unrolls_taps and count <= machine.unrolled_vectors * register
    return Stepping(lanes, Tail.UNROLL) if is_short and route.dst_is_dense and count != 3 and not overlaps else None


def _streaming(route: Route, choices: Choices, stepping: Stepping) -> tuple[Streaming, Stepping]:
    """A line that streamed stores fill only in part, or share with other stores, takes many times as long."""
    machine, size, group = route.machine, route.dst.tensor.dtype.size, route.runs.group
    length = group * (1 if choices.by_pixel else choices.streamed_width)
    is_written_once = not route.dst.is_read and route.dst_is_dense and route.runs.dst == group
    if not (choices.streamed_width and is_written_once) or stepping.lanes.bit_count() > 1:
        return Streaming.NEVER, stepping
    # The middle starts wherever a cache line does, even inside a pixel, and so differs from row to row.
    has_periods = choices.fetch.needs_whole_pixels and group * choices.fetch.unit(group) > 1
    starts_anywhere = not (choices.by_pixel or has_periods)
    is_long = length * size >= machine.streaming_row_bytes and length >= stepping.lanes
    if starts_anywhere and is_long and choices.rows_together == 1 and stepping.lanes * size >= SEGMENT_BYTES:
        # Wider steps would lengthen the slow ends, and masked ones reach into the middle.
        return Streaming.MIDDLES, Stepping(min(stepping.lanes, CACHE_LINE // size), Tail.OVERLAP)
    lanes = math.gcd(length, stepping.lanes)
    if choices.fetch.needs_whole_pixels and lanes < stepping.lanes:
        return Streaming.NEVER, stepping
    if choices.rows_are_lines and lanes * size >= max(SEGMENT_BYTES, stepping.lanes * size // 2):
        return Streaming.WHOLE_ROWS, stepping._replace(lanes=lanes)
    return Streaming.NEVER, stepping


def _holds_as_it_is(route: Route, choices: Choices, dtype: DType) -> bool:
    """Whether an element of a tensor of `dtype` and its value in a scratch row are the same bits."""
    precision = choices.precision
    return dtype is precision.row_dtype(route.src.dtype) and precision.is_plain and not route.source_stage


def _buffering_only_copies(route: Route, choices: Choices) -> bool:
    blends = choices.blends_first or (choices.depth and not choices.depth.picks)
    moves = route.src_indexed or route.runs.src_relayout or route.pitch < 0
    return not (blends or moves) and _holds_as_it_is(route, choices, route.src.dtype)


def _buffering(route: Route, choices: Choices, row_dtype: DType) -> Stepping:
    looped = any(axis and not axis.terms for axis in (choices.depth, None if choices.height_last else choices.height))
    lanes = step_lanes(route.machine, row_dtype, route.src.dtype, long_chains=looped)
    return exact_stepping(route.machine, lanes, choices.extents.shortest_src, indexed=route.src_indexed)


def _goes_in_strips(route: Route, choices: Choices) -> bool:
    has_many_taps = choices.strategy is Strategy.HEIGHT_FIRST and not choices.height.terms
    return not route.decodes and has_many_taps and not (choices.depth or route.src_indexed or route.runs.src_relayout)


def _band_prefetches(route: Route, choices: Choices, row_dtype: DType) -> int:
    """About the most cache lines of the source that one step of the pass along a band uses up.

    It follows from the fetch, in which a piece takes about 16 bytes of a row. The ratio would multiply the kernels.
    """
    if route.decodes:
        return 0
    pieces = choices.fetch.pieces_per_step * (2 if choices.blends_first else 1)
    lines = pieces * SEGMENT_BYTES * route.src.dtype.size // row_dtype.size // CACHE_LINE
    return min(max(lines, 1), route.machine.max_prefetches)


def _lay_out_scratch(route: Route, choices: Choices, dtype: DType, scratch: Scratch) -> ResizeScratch[int]:
    """Each row has the slack that the fetch and the relayouts state. The ring comes last, so that it can grow."""
    runs, fetch, extents = route.runs, choices.fetch, choices.extents
    band = addresses = spare = src_runs = filtered = shares = ring = blank(ScratchRows)
    run_pitch = 0

    def with_slack(pixels: int, relayout: Relayout | None) -> int:
        return pixels + (relayout.overrun(runs.group, dtype, route.machine.isa) if relayout else 0)

    if choices.buffers:
        pixels = with_slack(extents.most_src, runs.src_relayout)
        length = (pixels - 1) * abs(route.pitch) + runs.group
        band = scratch.rows(fetch.band_dtype(dtype), length, fetch.band_rows, margin=fetch.margin(route.pitch))
        addresses = scratch.rows(DType.S64, fetch.band_rows)
        if fetch.spare(pixels):
            spare = scratch.rows(dtype, fetch.spare(pixels))
        if runs.src_relayout:
            src_runs = scratch.rows(dtype, pixels * runs.src, -(-runs.group // runs.src))
    if isinstance(route.source_stage, Holed) and not route.source_stage.refines:
        shares = scratch.rows(dtype, extents.most_dst * (runs.group + -runs.group % runs.dst), SHARED_ROWS)
    if choices.strategy.is_banded:
        pixels = with_slack(extents.most_dst, runs.dst_relayout)
        length = pixels * runs.group + fetch.overrun
        if runs.dst_relayout:
            filtered = scratch.rows(dtype, length, fetch.band_rows)
            run_pitch = padded_pitch(pixels * runs.dst, dtype)
            length = run_pitch * -(-runs.group // runs.dst)
        ring = scratch.rows(dtype, length, choices.ring_rows)
    return ResizeScratch(band, addresses, spare, src_runs, filtered, shares, ring, run_pitch)
