"""Plans sampling at given positions: the decisions, in order."""

import math

from ...model.dtypes import DType
from ...model.machine import Machine
from ...specs.arguments import ScratchRows, blank
from ...specs.launch import Stage, Task
from ...specs.sampling.arguments import SampleArguments, SampleScratch, StagingRows
from ...specs.sampling.fetches import PIXEL_LANES, AcrossChannels
from ...specs.sampling.kernel import SampleSpec
from ...specs.sampling.positions import MAX_WIDENED_SIDE, Widening
from ..output import Destination, OutputRows, plan_output
from ..scratch import Scratch
from ..steps import exact_stepping, step_lanes
from ..tensors import Runs, Tensor
from .arithmetic import choose_types, hole_arguments, plan_reduction
from .fetches import adjacent_channels, choose_fetch
from .footprints import fill_table, footprint_arguments, has_many_planes, plan_footprints
from .positions import Matrix
from .request import Sampling
from .tiles import Tiles, plan_tiles, with_long_rows


def plan_sampling(sampling: Sampling, src: Tensor, dst: Destination, machine: Machine) -> Stage:
    if sampling.batch == 0 or sampling.channels == 0:
        return ()
    channels, tuning, scratch = sampling.channels, machine.sampling, Scratch()
    sampling, (tensor, *operands) = with_long_rows(sampling, tuning, dst.tensor, *dst.operands)
    dst = dst._replace(tensor=tensor, operands=tuple(operands))

    reduction, run = plan_reduction(sampling, dst), adjacent_channels(src, channels)
    # A reduction goes across pixels, and so takes the channels of a wide pixel one by one.
    runs = Runs.of(channels, src, 1 if reduction and run > PIXEL_LANES else run, tensor)
    indexed = not tensor.is_dense(runs.dst, sampling.dst_sizes[-1])
    stores_in_place = runs.src == runs.dst and not indexed and not dst.post_ops and not reduction
    # A bool is stored as a byte, and only the output stage makes one of any other value.
    stores_in_place &= tensor.dtype is not DType.BOOL or (src.dtype is DType.BOOL and sampling.stencil.taps == 1)

    types = choose_types(sampling, src.dtype, dst)
    working, tap_dtype, value_dtype = types
    is_converted = not reduction and (stores_in_place or value_dtype is not working)
    sample_dtype = (tensor.dtype if is_converted else value_dtype).stored

    fetch, cost, offers = choose_fetch(sampling, src, runs.src, tap_dtype, machine)
    footprints = plan_footprints(
        sampling,
        src,
        fetch.pitch,
        working,
        machine,
        tap_dtype=tap_dtype.stored,
        value_dtype=value_dtype.stored,
        may_fuse=not tensor.dtype.is_byte,
    )

    if stores_in_place and isinstance(fetch, AcrossChannels):
        tiles, stepping = plan_tiles(sampling, machine, channels // runs.src), fetch.stepping
    else:
        tiles = plan_tiles(sampling, machine, channels // runs.src, runs.group * sample_dtype.size)
        lanes = step_lanes(machine, sample_dtype, tensor.dtype)
        # Masked steps take any row, so the widest serve a whole family.
        fewest = lanes if sampling.narrowest and machine.isa.has_masks and not indexed else tiles.fewest * runs.dst
        stepping = exact_stepping(machine, lanes, fewest, indexed=indexed, output_is_read=dst.is_read)
    rows = OutputRows(channels, runs.dst, tiles.most, indexed, stepping)
    output, output_arguments = plan_output(dst, rows, working, scratch)

    # The fewest outputs that are both whole vectors and whole registers.
    pixel_bytes = runs.src * sample_dtype.size
    fill_step = math.lcm(footprints.lanes * pixel_bytes, machine.isa.vector_bytes) // pixel_bytes
    locates_ahead = isinstance(sampling.meaning, Matrix) and channels == runs.src == 1 and not reduction
    spec = SampleSpec(
        footprints=footprints,
        src_dtype=src.dtype,
        fetch=fetch,
        reduction=reduction,
        sample_dtype=sample_dtype,
        channels=runs.group if runs.group <= machine.few_channels else 0,
        lead=tuning.locating_lead if locates_ahead else 0,
        fill_step=fill_step if footprints.skips_fill and not fetch.is_exact else 1,
        stores_in_place=stores_in_place,
        src_relayout=runs.src_relayout,
        dst_relayout=runs.dst_relayout,
        output=output,
    )
    overread = fetch.overread(footprints.taps_per_piece)
    arguments = SampleArguments(
        footprints=footprint_arguments(footprints, sampling, src, tensor, overread, tiles, tuning, scratch),
        prefetches_plane=has_many_planes(tensor, channels, tuning),
        group_channels=runs.group,
        fill=fill_table(sampling, value_dtype, src.padded(channels) + fetch.fill_overread),
        holes=hole_arguments(sampling, types, dst),
        scratch=_scratch_rows(spec, runs, tiles, machine, scratch),
        output=output_arguments,
    )
    items = sampling.batch * tiles.stretches
    return (Task(spec, arguments, items, scratch.size, sampling.nanoseconds(tuning, cost), (offers,)),)


def _scratch_rows(spec: SampleSpec, runs: Runs, tiles: Tiles, machine: Machine, scratch: Scratch) -> SampleScratch[int]:
    footprints, pixels = spec.footprints, spec.sample_pixels(tiles.most, machine.isa)

    def samples(run: int, is_needed: object) -> ScratchRows[int]:
        return scratch.rows(spec.sample_dtype, pixels * run, -(-runs.group // run)) if is_needed else unused

    def staging() -> StagingRows[int]:
        return StagingRows(
            samples=samples(runs.group, not spec.skips_scratch),
            src_runs=samples(runs.src, spec.src_relayout),
            dst_runs=samples(runs.dst, spec.dst_relayout),
        )

    unused: ScratchRows[int] = blank(ScratchRows)
    near = scratch.rows(DType.S32, footprints.in_whole_vectors(tiles.rows), 2) if footprints.skips_fill else unused
    values = staging()
    marks = staging() if spec.reduction and spec.reduction.marks else blank(StagingRows)
    row_weights = 0
    if footprints.positions.widening is Widening.ALONG_AXES:
        row_weights = scratch.rows(footprints.tap_dtype, MAX_WIDENED_SIDE * footprints.lanes).offset
    return SampleScratch(near, values, marks, row_weights)
