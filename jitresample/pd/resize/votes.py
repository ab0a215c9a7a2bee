"""Plans the resize of a label map: for its sizes, or as the members of a family."""

import math
from collections.abc import Sequence
from typing import NamedTuple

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
from .taps import AxisTaps, identity


class VoteVariant(NamedTuple):
    spec: VoteSpec
    #: Their sizes are those of a single row.
    arguments: VoteArguments[int, float]
    scratch_bytes: int


def plan_votes(resize: Resize, machine: Machine) -> Task:
    depth, height, width = resize.axes
    taps = [axis.taps for axis in resize.axes]
    # The last tile takes the remainder, so that none is short.
    pixels = tile_pixels(resize, taps, machine)
    begins = range(0, max(width.size_out // pixels, 1) * pixels, pixels)
    lengths = [pixels] * (len(begins) - 1) + [width.size_out - begins[-1]]
    tiles = [blank(Tile)._replace(dst_x=x, dst_pixels=length) for x, length in zip(begins, lengths, strict=True)]

    spec, arguments, scratch_bytes = plan_vote_variant(resize, taps, lengths[0], lengths[-1], machine)
    sizes = arguments.sizes._replace(
        src=resize.src.arguments,
        dst=resize.dst.tensor.arguments,
        depth=_tabulated(depth),
        height=_tabulated(height),
        row=RowArguments(_tabulated(width), 0, 0),
        tiles=Table(np.array(tiles), DType.S64),
        tile_count=len(tiles),
    )
    items = resize.batch * arguments.groups * len(tiles) * depth.size_out * height.size_out
    nanoseconds = resize.outputs * math.prod(taps) * machine.votes.tap_nanoseconds
    return Task(spec, arguments._replace(sizes=sizes), items, scratch_bytes, nanoseconds)


def tile_pixels(resize: Resize, taps: Sequence[int], machine: Machine) -> int:
    tuning, run = machine.votes, resize.dst.tensor.run(resize.channels)
    element_bytes = min(math.prod(taps), tuning.paired_taps) * resize.src.dtype.size + taps[-1] * DType.F64.size
    return max(tuning.tile_bytes // (run * element_bytes), 2 * tuning.output_lanes)


def plan_vote_variant(resize: Resize, taps: Sequence[int], fewest: int, most: int, machine: Machine) -> VoteVariant:
    """For up to `taps` along each axis, and tiles of `fewest` to `most` pixels. Few taps are compiled in."""
    src, dst, tuning, scratch = resize.src, resize.dst, machine.votes, Scratch()
    run, total, holes = dst.tensor.run(resize.channels), math.prod(taps), resize.arithmetic.source_stage
    count = Count.PAIRS if total <= tuning.paired_taps else Count.TALLY
    indexed, step = not dst.tensor.is_dense(run), tuning.output_lanes
    # Rows that are shorter than a step share one kernel.
    shortest = step if (machine.isa.has_masks and not indexed) or fewest * run >= step else 1
    stepping = exact_stepping(machine, step, shortest, indexed=indexed, output_is_read=dst.is_read)
    rows = OutputRows(resize.channels, run, most, indexed, stepping)
    output, output_arguments = plan_output(dst._replace(sink_constants=()), rows, DType.F64, scratch)

    assert holes is None or isinstance(holes, Holed)
    unrolled = (total // taps[-1], taps[-1]) if total <= tuning.unrolled_taps else (0, 0)
    spec = VoteSpec(src.dtype.stored, count, *unrolled, run == 1, holes, output)
    labels = min(total, 2**src.dtype.bits)
    place_bits = (2 * labels - 1).bit_length()
    regions = _lay_out_scratch(spec, taps, most, machine.isa.lanes(DType.F32), run, labels, place_bits, scratch)
    filling, least_share = dst.sink_constants or (0, 0)
    # A word is signed.
    nodata = (int(filling) + 2**63) % 2**64 - 2**63
    groups = -(-resize.channels // run)
    sizes = blank(Sizes)._replace(depth=_tabulated(identity(1)), height=_tabulated(identity(1)))
    arguments = VoteArguments(sizes, groups, run, place_bits, nodata, float(least_share), regions, output_arguments)
    return VoteVariant(spec, arguments, scratch.size)


@memoised
def _tabulated(table: AxisTaps) -> AxisArguments[int]:
    starts, weights = Table(table.starts, DType.S64), Table(table.weights, DType.F64)
    return AxisArguments(table.size_out, starts, table.taps, weights, table.taps, 0)


def _lay_out_scratch(
    spec: VoteSpec, taps: Sequence[int], most: int, lanes: int, run: int, labels: int, place_bits: int, scratch: Scratch
) -> VoteScratch[int]:
    def rows(is_needed: object, dtype: DType, length: int, count: int = 1) -> ScratchRows[int]:
        return scratch.rows(dtype, length, count) if is_needed else unused

    unused: ScratchRows[int] = blank(ScratchRows)
    gathers, tallies = spec.count is Count.PAIRS, spec.count is Count.TALLY
    # A vector may pass the end of a tile.
    slots, pixels, length = math.prod(taps[:-1]), most + lanes, (most + lanes) * run
    return VoteScratch(
        offsets=rows(gathers, DType.S64, pixels),
        weights=rows(gathers, DType.F64, length, taps[-1]),
        coarse_weights=rows(spec.screens, DType.F32, length, taps[-1]),
        labels=rows(gathers, spec.src_dtype, length, slots * taps[-1]),
        flags=rows(gathers and spec.holes and spec.holes.masked, DType.U8, length, slots * taps[-1]),
        held=rows(gathers, DType.S64, slots),
        row_weights=rows(gathers, DType.F64, slots),
        ballots=rows(gathers and not spec.slots, DType.F32, 3 * lanes * math.prod(taps)),
        winners=scratch.rows(spec.src_dtype, length),
        shares=rows(spec.holes, DType.F64, length),
        places=rows(tallies, DType.S64, 2**place_bits),
        entries=rows(tallies, DType.S64, labels, 3),
    )
