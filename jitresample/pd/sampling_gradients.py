"""Plans the gradients of sampling: one task for each, as neither needs anything of the other."""

import math

from ..model.dtypes import DType, working_float
from ..model.isa import Isa
from ..model.memory import Layout, MemoryDesc
from ..model.options import Algorithm
from ..specs.launch import Task
from ..specs.sampling import ChannelSteps, PositionGradientSpec, SourceGradientSpec
from . import sampling_schedule as tuned
from . import schedule
from .output import Destination, OutputRows, plan_output
from .sampling_request import Sampling
from .sampling_tiles import plan_tiles, with_long_rows
from .sampling_windows import adjacent_channels, fill_table, plan_pixel_fetch, plan_windows, reading_of
from .scratch import Scratch
from .tensors import Tensor


def _shared_run(src: Tensor, diff_dst: Tensor, channels: int) -> int:
    """How many channels one load can take from a pixel of either tensor."""
    runs = [adjacent_channels(each, max(channels, 1)) for each in (src, diff_dst)]
    if src.block == diff_dst.block:
        return min(runs)
    # A run that divides every block stays within one.
    return min(*runs, Layout.BLOCKED8.block)


def _channel_steps(isa: Isa, dtype: DType, run: int, channels: int) -> ChannelSteps:
    lanes = schedule.register_lanes(isa, dtype)
    if run < channels:
        lanes = min(lanes, run)
    return ChannelSteps(lanes, channels >= lanes, channels % lanes)


def plan_position_gradient(
    sampling: Sampling, src: Tensor, diff_dst: Tensor, diff_grid: Tensor, grids: int, isa: Isa
) -> tuple[Task, ...]:
    """`grids` is the batch of the grid: 1 if the images share it."""
    if grids == 0:
        return ()
    scratch, channels, rank = Scratch(), sampling.channels, sampling.rank
    sampling, (diff_dst, diff_grid) = with_long_rows(sampling, diff_dst, diff_grid)
    images = sampling.batch // grids
    if sampling.algorithm is Algorithm.NEAREST:
        # Its gradient is zero, as is that of any filter over no images.
        sampling, images = sampling._replace(algorithm=Algorithm.LINEAR), 0

    working = working_float(src.dtype, diff_dst.dtype)
    run = _shared_run(src, diff_dst, channels)
    pieces = plan_pixel_fetch(sampling, src, run) if run <= tuned.MAX_PIXEL_RUN else None
    fetch = pieces or _channel_steps(isa, working, run, channels)
    windows, arguments = plan_windows(sampling, src, working, isa, scratch, pieces=pieces, slopes=True)

    tiles = plan_tiles(sampling._replace(batch=grids), channels // run)
    scratch.add("sums", working, windows.in_whole_vectors(tiles.most), rank)
    scratch.add("result", working, windows.in_whole_vectors(tiles.most) * rank)
    stepping = schedule.exact_stepping(isa, windows.lanes, tiles.fewest * rank, indexed=False)
    rows = OutputRows(rank, rank, tiles.most, False, stepping)
    output, output_arguments = plan_output(Destination(diff_grid), rows, working, scratch)

    arguments |= output_arguments | tiles.arguments | scratch.arguments
    arguments |= src.arguments("src") | diff_dst.arguments("diff_dst")
    fill = fill_table(sampling, working, src.padded(channels))
    arguments.update(images=images, src_channels=channels, run=run, fill=fill)
    spec = PositionGradientSpec(windows, src.dtype, diff_dst.dtype, fetch, reading_of(diff_dst, run), output)
    time = sampling.nanoseconds(tuned.SLOPE_NANOSECONDS if images else 0)
    return (Task(spec, arguments, grids * tiles.per_image, scratch.size, time),)


def plan_source_gradient(sampling: Sampling, diff_dst: Tensor, diff_src: Tensor, isa: Isa) -> tuple[Task, ...]:
    scratch, batch, channels, sizes = Scratch(), sampling.batch, sampling.channels, sampling.src_sizes
    if batch == 0 or channels == 0:
        return ()
    sampling, (diff_dst,) = with_long_rows(sampling, diff_dst)

    # A slab is whole runs of `diff_src`, so that no two threads write to one pixel.
    dst_run = diff_src.run(channels)
    planes = min(max(batch * channels // tuned.MIN_SLABS, 1), channels, tuned.SLAB_PLANES)
    slab = dst_run if dst_run > 1 else planes
    slabs = -(-channels // slab)
    worthwhile = 1 + -(-slab // tuned.CHANNELS_PER_BAND)
    bands = min(-(-tuned.ENOUGH_SHARES // (batch * slabs)), worthwhile, sizes[0])

    sums, sums_in_scratch = diff_src, diff_src.dtype.size < 4
    if sums_in_scratch:
        sums = Tensor.of(0, MemoryDesc((1, slab, *sizes), DType.F32, "nspc" if dst_run > 1 else "ncsp"))
        scratch.add("sums", DType.F32, slab * math.prod(sizes))
    working = working_float(diff_src.dtype, diff_dst.dtype)
    windows, arguments = plan_windows(sampling, sums, working, isa, scratch)
    run = _shared_run(diff_src, diff_dst, channels)
    tiles = plan_tiles(sampling, slab // run)

    indexed = not diff_src.is_dense(dst_run, sizes[-1])
    lanes = schedule.step_lanes(isa, sums.dtype, diff_src.dtype)
    stepping = schedule.exact_stepping(isa, lanes, sizes[-1] * dst_run, indexed=indexed)
    rows = OutputRows(channels, dst_run, sizes[-1], indexed, stepping)
    output, output_arguments = plan_output(Destination(diff_src), rows, working, scratch)

    arguments |= output_arguments | tiles.arguments | sums.arguments("sums") | diff_dst.arguments("diff_dst")
    arguments |= scratch.arguments
    arguments.update(run=run, dst_run=dst_run, slab=slab, slabs=slabs, bands=bands)
    arguments.update(tiles=tiles.per_image, outermost_size=sizes[0])
    steps = _channel_steps(isa, working, run, channels) if run > 1 else None
    spec = SourceGradientSpec(windows, diff_dst.dtype, steps, reading_of(diff_dst, 1), sums_in_scratch, output)
    time = sampling.nanoseconds(tuned.SCATTER_NANOSECONDS / min(run, windows.lanes))
    return (Task(spec, arguments, batch * slabs * bands, scratch.size, time),)
