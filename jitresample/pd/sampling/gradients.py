"""Plans the gradients of sampling: one task for each, as neither needs anything of the other."""

import math

from ...model.dtypes import DType, working_float
from ...model.machine import Machine
from ...model.memory import Layout, MemoryDesc
from ...model.options import Algorithm
from ...specs.arguments import ScratchRows, blank
from ...specs.launch import Declined, Stage, Task
from ...specs.sampling.arguments import PositionGradientArguments, SourceGradientArguments
from ...specs.sampling.fetches import ChannelSteps
from ...specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec, Sums
from ...specs.sampling.stencils import Stencil
from ..output import Destination, OutputRows, plan_output
from ..scratch import Scratch
from ..steps import exact_stepping, step_lanes
from ..tensors import Tensor
from .fetches import Loads, adjacent_channels
from .footprints import fill_table, footprint_arguments, plan_footprints
from .positions import reading_of
from .request import Sampling
from .tiles import plan_tiles, with_long_rows


def _shared_run(src: Tensor, diff_dst: Tensor, channels: int) -> int:
    """How many channels one load can take from a pixel of either tensor."""
    runs = [adjacent_channels(each, max(channels, 1)) for each in (src, diff_dst)]
    if src.block == diff_dst.block:
        return min(runs)
    # A run that divides every block stays within one.
    return min(*runs, Layout.BLOCKED8.block)


def _channel_steps(machine: Machine, dtype: DType, run: int, channels: int) -> ChannelSteps:
    lanes = machine.isa.lanes(dtype)
    if run < channels:
        lanes = min(lanes, run)
    return ChannelSteps(lanes, channels >= lanes, channels % lanes)


def plan_position_gradient(
    sampling: Sampling, src: Tensor, diff_dst: Tensor, diff_grid: Tensor, grids: int, machine: Machine
) -> Stage:
    """`grids` is the batch of the grid: 1 if the images share it."""
    if grids == 0:
        return ()
    scratch, tuning, channels, rank = Scratch(), machine.sampling, sampling.channels, sampling.rank
    sampling, (diff_dst, diff_grid) = with_long_rows(sampling, tuning, diff_dst, diff_grid)
    images = sampling.batch // grids
    if sampling.algorithm is Algorithm.NEAREST:
        # Its gradient is zero, as is that of any filter over no images.
        sampling, images = sampling._replace(stencil=Stencil(Algorithm.LINEAR)), 0

    working = working_float(src.dtype, diff_dst.dtype)
    run = _shared_run(src, diff_dst, channels)
    pieces = Loads(sampling.stencil, src, run).across_pixels()
    fetch = _channel_steps(machine, working, run, channels) if isinstance(pieces, Declined) else pieces
    footprints = plan_footprints(sampling, src, fetch.pitch, working, machine, slopes=True)
    tiles, overread = plan_tiles(sampling, machine, channels // run), fetch.overread(footprints.taps)

    sums = scratch.rows(working, footprints.in_whole_vectors(tiles.most), rank)
    result = scratch.rows(working, footprints.in_whole_vectors(tiles.most) * rank)
    stepping = exact_stepping(machine, footprints.lanes, tiles.fewest * rank, indexed=False)
    rows = OutputRows(rank, rank, tiles.most, False, stepping)
    output, output_arguments = plan_output(Destination(diff_grid), rows, working, scratch)

    arguments = PositionGradientArguments(
        footprints=footprint_arguments(footprints, sampling, src, diff_dst, overread, tiles, tuning, scratch),
        diff_grid=diff_grid.arguments,
        images=images,
        channels=channels,
        run=run,
        fill=fill_table(sampling, working, src.padded(channels)),
        sums=sums,
        result=result,
        output=output_arguments,
    )
    spec = PositionGradientSpec(footprints, src.dtype, diff_dst.dtype, fetch, reading_of(diff_dst, run), output)
    time = sampling.nanoseconds(tuning, tuning.slope_nanoseconds if images else 0)
    return (Task(spec, arguments, grids * tiles.stretches, scratch.size, time),)


def _choose_sums(sampling: Sampling, diff_dst: Tensor, diff_src: Tensor, machine: Machine) -> Sums:
    tuning, lanes, pixels = machine.sampling, machine.isa.lanes(DType.F32), math.prod(sampling.src_sizes)
    if (
        sampling.channels >= lanes
        and diff_src.run(sampling.channels) == diff_dst.w == 1
        and working_float(diff_src.dtype, diff_dst.dtype) is DType.F32
        and pixels * lanes * DType.F32.size <= tuning.interleaved_bytes
        and pixels <= tuning.interleaved_pixels_per_output * math.prod(sampling.dst_sizes)
    ):
        return Sums.INTERLEAVED
    return Sums.IN_SCRATCH if diff_src.dtype.size < DType.F32.size else Sums.IN_PLACE


def plan_source_gradient(sampling: Sampling, diff_dst: Tensor, diff_src: Tensor, machine: Machine) -> Stage:
    scratch, tuning = Scratch(), machine.sampling
    batch, channels, sizes = sampling.batch, sampling.channels, sampling.src_sizes
    if batch == 0 or channels == 0:
        return ()
    sampling, (diff_dst,) = with_long_rows(sampling, tuning, diff_dst)

    kind = _choose_sums(sampling, diff_dst, diff_src, machine)
    working = working_float(diff_src.dtype, diff_dst.dtype)
    run, dst_run = _shared_run(diff_src, diff_dst, channels), diff_src.run(channels)
    if kind is Sums.INTERLEAVED:
        slab = run = machine.isa.lanes(working)
        steps: ChannelSteps | None = ChannelSteps(run, has_whole=False, rest=run)
    else:
        # A slab is whole runs of `diff_src`, so that no two threads write to one pixel.
        planes = min(max(batch * channels // tuning.min_slabs, 1), channels, tuning.slab_planes)
        slab = dst_run if dst_run > 1 else planes
        steps = _channel_steps(machine, working, run, channels) if run > 1 else None
    slabs = -(-channels // slab)
    worthwhile = 1 + -(-slab // tuning.channels_per_share)
    shares = min(-(-tuning.enough_shares // (batch * slabs)), worthwhile, sizes[0])

    sums, sums_region = diff_src, 0
    if kind is not Sums.IN_PLACE:
        sums = Tensor.of(0, MemoryDesc((1, slab, *sizes), DType.F32, "nspc" if max(run, dst_run) > 1 else "ncsp"))
        sums_region = scratch.rows(DType.F32, slab * math.prod(sizes)).offset
    tiles = plan_tiles(sampling, machine, slab // run)
    footprints = plan_footprints(sampling, sums, 0, working, machine)

    pixel_region, plane_rows = 0, blank(ScratchRows)
    if kind is Sums.INTERLEAVED:
        pixel_region = scratch.rows(working, footprints.in_whole_vectors(tiles.most) * run).offset
        plane_rows = scratch.rows(working, footprints.in_whole_vectors(sizes[-1]), run)

    indexed = not diff_src.is_dense(dst_run, sizes[-1])
    lanes = step_lanes(machine, sums.dtype, diff_src.dtype)
    stepping = exact_stepping(machine, lanes, sizes[-1] * dst_run, indexed=indexed)
    rows = OutputRows(channels, dst_run, sizes[-1], indexed, stepping)
    output, output_arguments = plan_output(Destination(diff_src), rows, working, scratch)

    arguments = SourceGradientArguments(
        footprints=footprint_arguments(footprints, sampling, sums, diff_dst, 0, tiles, tuning, scratch),
        diff_src=diff_src.arguments,
        run=run,
        dst_run=dst_run,
        slab=slab,
        slabs=slabs,
        shares=shares,
        sums=sums_region,
        pixels=pixel_region,
        planes=plane_rows,
        output=output_arguments,
    )
    spec = SourceGradientSpec(footprints, diff_dst.dtype, steps, reading_of(diff_dst, 1), kind, output)
    time = sampling.nanoseconds(tuning, tuning.scatter_nanoseconds / min(run, footprints.lanes))
    return (Task(spec, arguments, batch * slabs * shares, scratch.size, time),)
