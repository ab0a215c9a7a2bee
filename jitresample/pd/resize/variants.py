"""Chooses the kernel of a resize and lays out its scratch, from a few facts that many sizes share."""

import math
from typing import NamedTuple

from ...model.dtypes import DType, working_float
from ...model.isa import BLOCK_BYTES, Isa
from ...model.precision import Precision
from ...specs.resize.fetches import ChannelFetch, Fetch, StridedFetch, WindowFetch, rows_of_band
from ...specs.resize.kernel import ResampleSpec, Strategy
from ...specs.resize.reducers import AxisSpec, Blend
from ...specs.stages import RELAYOUT_SQUARE, Relayout, Stepping, Tail
from .. import schedule
from ..output import Destination, OutputRows, plan_output
from ..scratch import Scratch, padded_pitch
from ..tensors import Runs, Tensor
from .rows import Extents


class Route(NamedTuple):
    """The way of the data from one tensor to the other, whatever their sizes."""

    isa: Isa
    channels: int
    src: Tensor
    dst: Destination
    premultiply: bool
    runs: Runs
    #: The distance between the pixels of a row that is filtered.
    pitch: int
    src_indexed: bool

    @property
    def dst_is_dense(self) -> bool:
        return self.dst.tensor.is_dense(self.runs.dst)

    @property
    def pixel_lanes(self) -> int:
        """The lanes that a kernel which goes pixel by pixel computes. It skips most of a lone block's padding."""
        real = max(1 << (self.channels - 1).bit_length(), schedule.MIN_PIXEL_LANES)
        return min(real, self.runs.group) if self.dst.tensor.block else self.runs.group


class Choices(NamedTuple):
    """All that the sizes of a resize contribute to its kernel and its scratch."""

    precision: Precision
    depth: AxisSpec | None
    height: AxisSpec
    fetch: Fetch
    strategy: Strategy
    #: The taps that the ring serves; 0 if the height is blended first.
    ring_taps: int
    #: The width of the output if it is large enough to stream, else 0.
    streamed_width: int
    extents: Extents
    masks_zeros: bool
    prefetches_src: bool

    @property
    def blends_first(self) -> bool:
        """Whether rows are blended before the pass along them."""
        return self.height.blend is not Blend.PICK and not self.ring_taps


class Variant(NamedTuple):
    spec: ResampleSpec
    arguments: dict[str, int]
    scratch_bytes: int


def plan_variant(route: Route, choices: Choices) -> Variant:
    src, dst, group = route.src, route.dst, route.runs.group
    row_dtype, working = choices.precision.row_dtype(src.dtype), working_float(src.dtype, dst.tensor.dtype)
    by_pixel = not choices.strategy.is_banded and isinstance(choices.fetch, ChannelFetch)
    # Only a kernel that goes pixel by pixel can step over gaps between them.
    dst_indexed = not route.dst_is_dense and not (by_pixel and dst.tensor.c == 1)

    scratch = Scratch()
    stepping = _output_stepping(route, choices, by_pixel, dst_indexed)
    streamed = _streamed(route, choices, by_pixel, stepping)
    rows = OutputRows(
        channels=route.channels,
        run=route.runs.dst,
        pixels=choices.extents.most_dst,
        indexed=dst_indexed,
        stepping=streamed or stepping,
        streaming=streamed is not None,
        lookahead=0 if dst_indexed else schedule.LOOKAHEAD_BYTES,
        skips_padding=by_pixel and route.pixel_lanes < group,
    )
    output, arguments = plan_output(dst, rows, working, scratch)
    arguments |= src.arguments("src")
    arguments |= {"group_channels": group, "groups": -(-route.channels // group)}
    if route.src_indexed:
        arguments["src.offsets"] = src.row_offsets(route.runs.src, choices.extents.most_src)
    if choices.strategy is not Strategy.DIRECT:
        _add_band(route, choices, row_dtype, scratch)
    if choices.strategy.is_banded:
        _add_ring(route, choices, row_dtype, scratch)

    plain_store = not (dst.steps or dst_indexed or streamed or output.padded_block or route.premultiply)
    only_copies = (
        plain_store
        and output.dtype is row_dtype
        and route.runs.dst == group <= schedule.FEW_CHANNELS
        and choices.precision.is_plain
    )
    by_windows = isinstance(choices.fetch, WindowFetch)
    spec = ResampleSpec(
        precision=choices.precision,
        src_dtype=src.dtype,
        src_indexed=route.src_indexed,
        channels=group if group <= schedule.FEW_CHANNELS else 0,
        depth=choices.depth,
        height=choices.height,
        fetch=choices.fetch,
        output=output,
        strategy=choices.strategy,
        staging=None if choices.strategy is Strategy.DIRECT else _staging(route, choices, row_dtype),
        writes_through=only_copies and by_windows and not choices.ring_taps,
        reads_through=by_windows and _reads_through(route, choices, row_dtype),
        src_relayout=route.runs.src_relayout,
        dst_relayout=route.runs.dst_relayout,
        masks_zeros=choices.masks_zeros,
        src_lookahead=schedule.LOOKAHEAD_BYTES if choices.prefetches_src else 0,
        band_prefetches=schedule.band_prefetches(choices.fetch, src.dtype, row_dtype, choices.blends_first),
        alpha_channels=route.channels if route.premultiply else 0,
    )
    return Variant(spec, arguments | scratch.arguments, scratch.size)


def _streamed(route: Route, choices: Choices, by_pixel: bool, stepping: Stepping) -> Stepping | None:
    """The steps with which to stream the output, if streaming would fill whole cache lines."""
    dst, size, width = route.dst.tensor, route.dst.tensor.dtype.size, choices.streamed_width
    if not width or route.dst.is_read or not route.dst_is_dense or route.runs.dst != route.runs.group:
        return None
    # A streamed step starts wherever a cache line does, even inside a pixel.
    if stepping.lanes.bit_count() > 1 or (isinstance(choices.fetch, StridedFetch) and route.runs.group > 1):
        return None
    length = route.runs.group * (1 if by_pixel else width)
    if length * size >= schedule.STREAMING_ROW_BYTES and not by_pixel:
        lanes = stepping.lanes
    elif dst.h in (0, width * route.runs.group):
        lanes = math.gcd(length, stepping.lanes)
    else:
        return None
    return stepping._replace(lanes=lanes) if lanes * size >= max(BLOCK_BYTES, stepping.lanes * size // 2) else None


def _output_stepping(route: Route, choices: Choices, by_pixel: bool, dst_indexed: bool) -> Stepping:
    isa, dst, stored = route.isa, route.dst, route.dst.tensor.dtype
    computed = choices.precision.row_dtype(route.src.dtype)
    if dst.steps or (stored.is_float and stored is not computed):
        computed = working_float(route.src.dtype, stored)
    lanes = schedule.step_lanes(
        isa, computed, stored, long_chains=schedule.takes_wide_steps(dst.steps, route.runs.group)
    )
    count = choices.extents.fewest_dst * route.runs.dst
    if by_pixel:
        count = route.pixel_lanes
        lanes = schedule.channel_lanes(lanes, count, schedule.register_lanes(isa, computed))
        lanes = count if count < route.runs.group else lanes
        if count == 3 and not isa.has_masks:
            # Two overlapping steps would do the arithmetic twice.
            return Stepping(count, Tail.OVERLAP)
    indexed = dst_indexed or (choices.strategy is Strategy.DIRECT and route.src_indexed)
    return schedule.exact_stepping(isa, lanes, count, indexed=indexed, output_is_read=dst.is_read)


def _reads_through(route: Route, choices: Choices, row_dtype: DType) -> bool:
    """Whether staging would only copy."""
    blends = choices.blends_first or (choices.depth and choices.depth.blend is not Blend.PICK)
    moves = route.src_indexed or route.runs.src_relayout or route.pitch < 0
    converts = route.src.dtype is not row_dtype or not choices.precision.is_plain
    return not (blends or moves or converts)


def _staging(route: Route, choices: Choices, row_dtype: DType) -> Stepping:
    blended = [choices.depth, None if choices.ring_taps else choices.height]
    looped = any(axis and not axis.steps for axis in blended)
    lanes = schedule.step_lanes(route.isa, row_dtype, route.src.dtype, long_chains=looped)
    return schedule.exact_stepping(route.isa, lanes, choices.extents.shortest_src, indexed=route.src_indexed)


def _spare_pixels(route: Route, relayout: Relayout | None) -> int:
    """A relayout overruns its row by as many pixels as a step has lanes, or by one square."""
    if relayout is None:
        return 0
    return schedule.MAX_STEP_LANES if route.runs.group < RELAYOUT_SQUARE else RELAYOUT_SQUARE


def _add_band(route: Route, choices: Choices, dtype: DType, scratch: Scratch) -> None:
    runs, pitch, rows = route.runs, abs(route.pitch), rows_of_band(choices.fetch)
    pixels = choices.extents.most_src + _spare_pixels(route, runs.src_relayout)
    # A fetch overruns its row by up to two steps, and by the taps that fill up its last step.
    margin = 2 * schedule.MAX_STEP_LANES + 8 * min(pitch, schedule.MAX_STEP_LANES * schedule.MAX_SPARSITY)
    scratch.add("band", dtype, pixels * pitch + runs.group, rows, margin)
    scratch.add("band.addresses", DType.S64, rows)
    if runs.src_relayout:
        scratch.add("src_runs", dtype, pixels * runs.src, -(-runs.group // runs.src))


def _add_ring(route: Route, choices: Choices, dtype: DType, scratch: Scratch) -> None:
    runs, band_rows = route.runs, rows_of_band(choices.fetch)
    pixels = choices.extents.most_dst + _spare_pixels(route, runs.dst_relayout)
    length, run_pitch = pixels * runs.group + schedule.MAX_STEP_LANES, 0
    if runs.dst_relayout:
        scratch.add("filtered", dtype, length, band_rows)
        run_pitch = padded_pitch(pixels * runs.dst, dtype)
        length = run_pitch * -(-runs.group // runs.dst)
    # A ring holds a band and the rows before it that an output still needs. Its size is a power of two.
    rows = 1 << (band_rows + max(choices.ring_taps, 1) - 2).bit_length()
    scratch.add("ring", dtype, length, rows)
    scratch.arguments |= {"ring.mask": rows - 1, "ring.run_pitch": run_pitch}
