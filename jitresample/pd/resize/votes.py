"""Plans the resize of a label map."""

import math

import numpy as np

from ...model.dtypes import DType
from ...model.machine import Machine
from ...specs.arguments import ScratchRows, Table, blank
from ...specs.launch import Task
from ...specs.resize.arguments import AxisArguments, RowArguments, Sizes, Tile
from ...specs.resize.holes import Holed
from ...specs.resize.votes import Count, VoteArguments, VoteScratch, VoteSpec
from ..memo import memoised
from ..output import OutputRows, plan_output
from ..scratch import Scratch
from ..steps import exact_stepping
from .request import Resize
from .taps import AxisTaps


def plan_votes(resize: Resize, machine: Machine) -> Task:
    src, dst, (depth, height, width), tuning = resize.src, resize.dst, resize.axes, machine.votes
    run, lanes, scratch = dst.tensor.run(resize.channels), machine.isa.lanes(DType.F64), Scratch()
    taps = depth.taps * height.taps * width.taps
    count = Count.PAIRS if taps <= tuning.paired_taps else Count.ROUNDS if taps <= tuning.gathered_taps else Count.TALLY

    # The last tile takes the remainder, so that none is short.
    pixels = max(tuning.tile_bytes // (run * (min(taps, tuning.gathered_taps) * src.dtype.size + 16)), 2 * lanes)
    begins = range(0, max(width.size_out // pixels, 1) * pixels, pixels)
    lengths = [pixels] * (len(begins) - 1) + [width.size_out - begins[-1]]
    tiles = [blank(Tile)._replace(dst_x=x, dst_pixels=length) for x, length in zip(begins, lengths, strict=True)]

    indexed, step = not dst.tensor.is_dense(run), tuning.output_lanes
    # Rows that are shorter than a step share one kernel.
    fewest = step if machine.isa.has_masks and not indexed else step if lengths[0] * run >= step else 1
    stepping = exact_stepping(machine, step, fewest, indexed=indexed, output_is_read=dst.is_read)
    rows = OutputRows(resize.channels, run, lengths[-1], indexed, stepping)
    output, output_arguments = plan_output(dst._replace(sink_constants=()), rows, DType.F64, scratch)

    holes = resize.arithmetic.source_stage
    assert holes is None or isinstance(holes, Holed)
    unrolled = (depth.taps, height.taps, width.taps) if count is Count.PAIRS else (0, 0, 0)
    spec = VoteSpec(src.dtype.stored, count, unrolled, run == 1, holes, output)
    sizes = blank(Sizes)._replace(
        src=src.arguments,
        dst=dst.tensor.arguments,
        depth=_across_rows(depth),
        height=_across_rows(height),
        row=RowArguments(_along_a_row(width, run, lanes), 0, 0),
        tiles=Table(np.array(tiles), DType.S64),
        tile_count=len(tiles),
    )
    labels = min(taps, 2**src.dtype.bits)
    place_bits = (2 * labels - 1).bit_length()
    regions = _lay_out_scratch(spec, taps, width.taps, (lengths[-1] + lanes) * run, labels, place_bits, scratch)
    filling, least_share = dst.sink_constants or (0, 0)
    # A word is signed.
    nodata = (int(filling) + 2**63) % 2**64 - 2**63
    groups = -(-resize.channels // run)
    arguments = VoteArguments(sizes, groups, run, place_bits, nodata, float(least_share), regions, output_arguments)
    items = resize.batch * groups * len(tiles) * math.prod([axis.size_out for axis in (depth, height)])
    return Task(spec, arguments, items, scratch.size, resize.outputs * taps * tuning.tap_nanoseconds)


@memoised
def _across_rows(table: AxisTaps) -> AxisArguments[int]:
    starts, weights = Table(table.starts, DType.S64), Table(table.weights, DType.F64)
    return AxisArguments(table.size_out, starts, table.taps, weights, table.taps, 0)


@memoised
def _along_a_row(table: AxisTaps, run: int, lanes: int) -> AxisArguments[int]:
    """The last pixel is repeated, so that a vector may pass the row's end."""
    pixels = np.minimum(np.arange(table.size_out + lanes), table.size_out - 1)
    starts, weights = Table(table.starts[pixels], DType.S64), Table(table.weights[pixels.repeat(run)].T, DType.F64)
    return AxisArguments(table.size_out, starts, table.taps, weights, len(pixels) * run, 0)


def _lay_out_scratch(
    spec: VoteSpec, taps: int, row_taps: int, length: int, labels: int, place_bits: int, scratch: Scratch
) -> VoteScratch[int]:
    def rows(is_needed: object, dtype: DType, length: int, count: int = 1) -> ScratchRows[int]:
        return scratch.rows(dtype, length, count) if is_needed else unused

    unused: ScratchRows[int] = blank(ScratchRows)
    gathers, tallies = spec.count is not Count.TALLY, spec.count is not Count.PAIRS
    return VoteScratch(
        labels=rows(gathers, spec.src_dtype, length, taps),
        flags=rows(gathers and spec.holes and spec.holes.masked, DType.U8, length, taps),
        held=rows(gathers, DType.S64, taps // row_taps),
        winners=scratch.rows(spec.src_dtype, length),
        shares=rows(spec.holes, DType.F64, length),
        places=rows(tallies, DType.S64, 2**place_bits),
        entries=rows(tallies, DType.S64, labels, 3),
    )
