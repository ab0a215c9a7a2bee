"""Plans sampling at given positions."""

import math

from ...model.dtypes import DType, working_float
from ...model.isa import SEGMENT_BYTES
from ...model.machine import Machine
from ...model.options import Algorithm
from ...specs.arguments import ScratchRows, blank
from ...specs.launch import Stage, Task
from ...specs.sampling.arguments import SampleArguments, SampleScratch
from ...specs.sampling.fetches import PIXEL_LANES, AcrossChannels, AcrossPixels, WholePixels
from ...specs.sampling.kernel import SampleSpec
from ...specs.stages import Stepping
from ..output import Destination, OutputRows, plan_output
from ..scratch import Scratch
from ..steps import channel_lanes, exact_stepping, step_lanes
from ..tensors import Runs, Tensor
from .footprints import (
    adjacent_channels,
    fill_table,
    has_many_planes,
    plan_footprints,
    plan_pixel_fetch,
)
from .request import Matrix, Sampling
from .tiles import Tiles, plan_tiles, with_long_rows


def plan_sampling(sampling: Sampling, src: Tensor, dst: Destination, machine: Machine) -> Stage:
    if sampling.batch == 0 or sampling.channels == 0:
        return ()
    sampling, (tensor, *operands) = with_long_rows(sampling, machine.sampling, dst.tensor, *dst.operands)
    return (_Planner(sampling, src, dst._replace(tensor=tensor, operands=tuple(operands)), machine).task(),)


class _Planner:
    def __init__(self, sampling: Sampling, src: Tensor, dst: Destination, machine: Machine) -> None:
        self.sampling, self.src, self.dst, self.machine = sampling, src, dst, machine
        channels, tensor = sampling.channels, dst.tensor
        self.runs = Runs.of(channels, src, adjacent_channels(src, channels), tensor)
        self.src_run, self.dst_run, self.group = self.runs
        self.dst_indexed = not tensor.is_dense(self.dst_run, sampling.dst_sizes[-1])
        self.stores_in_place = self.src_run == self.dst_run and not self.dst_indexed and not dst.steps

        self.working = working_float(src.dtype, tensor.dtype)
        self.tap_dtype = self._tap_dtype()
        is_final = self.stores_in_place or self.tap_dtype is not self.working
        self.sample_dtype = (tensor.dtype if is_final else self.working).stored

    def _tap_dtype(self) -> DType:
        sampling, dtype = self.sampling, self.src.dtype
        if self.dst.tensor.dtype is not dtype or self.dst.post_ops:
            return self.working
        if sampling.algorithm is Algorithm.NEAREST:
            return dtype
        if dtype.is_byte and sampling.algorithm is Algorithm.LINEAR and sampling.rank == 2:
            low, high = dtype.limits
            if all(low <= value <= high and value == int(value) for value in sampling.fill):
                return DType.S32
        return self.working

    def task(self) -> Task:
        sampling, src, dst, scratch = self.sampling, self.src, self.dst, Scratch()
        machine, tuning, fetch = self.machine, self.machine.sampling, self._fetch()
        pieces = None if isinstance(fetch, AcrossChannels) else fetch
        planes = sampling.channels // self.src_run
        if self.stores_in_place and isinstance(fetch, AcrossChannels):
            tiles, stepping = plan_tiles(sampling, tuning, planes), fetch.stepping
        else:
            tiles = plan_tiles(sampling, tuning, planes, self.group * self.sample_dtype.size)
            stepping = self._output_stepping(tiles)
        footprints, footprint_arguments = plan_footprints(
            sampling, src, self.working, tiles, machine, scratch, tap_dtype=self.tap_dtype.stored, pieces=pieces
        )
        regions = blank(SampleScratch)
        if footprints.skips_fill:
            regions = regions._replace(
                near=scratch.rows(DType.S32, footprints.in_whole_vectors(tiles.walk.tile_rows), 2)
            )
        rows = OutputRows(sampling.channels, self.dst_run, tiles.most, self.dst_indexed, stepping)
        output, output_arguments = plan_output(dst, rows, self.working, scratch)

        overlaps = isinstance(sampling.kind, Matrix) and sampling.channels == self.src_run == 1
        spec = SampleSpec(
            footprints=footprints,
            src_dtype=src.dtype,
            fetch=fetch,
            sample_dtype=self.sample_dtype,
            channels=self.group if self.group <= machine.few_channels else 0,
            lead=tuning.locating_lead if overlaps else 0,
            fill_step=self._fill_step(footprints.lanes) if pieces and footprints.skips_fill else 1,
            stores_in_place=self.stores_in_place,
            src_relayout=self.runs.src_relayout,
            dst_relayout=self.runs.dst_relayout,
            output=output,
        )
        if pieces or not self.stores_in_place:
            regions = SampleScratch(
                regions.near, *self._sample_rows(spec.sample_pixels(tiles.most, machine.isa), scratch)
            )
        fill = fill_table(sampling, self.tap_dtype, src.padded(sampling.channels) + spec.fill_overread)
        by_planes = has_many_planes(dst.tensor, sampling.channels, tuning)
        arguments = SampleArguments(
            footprints=footprint_arguments,
            walk=tiles.walk,
            src=src.arguments,
            dst=dst.tensor.arguments,
            dst_ahead=dst.tensor.c if by_planes else tiles.following(dst.tensor),
            group_channels=self.group,
            fill=fill,
            scratch=regions,
            output=output_arguments,
        )
        time = sampling.nanoseconds(
            tuning, tuning.across_pixels_nanoseconds if pieces else tuning.across_channels_nanoseconds
        )
        return Task(spec, arguments, sampling.batch * tiles.per_image, scratch.size, time)

    def _fetch(self) -> AcrossPixels | WholePixels | AcrossChannels:
        src, run, algorithm = self.src, self.src_run, self.sampling.algorithm
        if run > PIXEL_LANES:
            register = self.machine.isa.lanes(self.tap_dtype)
            lanes = channel_lanes(min(2 * register, self.machine.max_step_lanes), run, register)
            # Four lanes are the fewest that every vector operation takes.
            return AcrossChannels(exact_stepping(self.machine, max(lanes, 4), run, indexed=False))
        # Transposing wins where slots would be half empty, where taps are many, and for 16-bit integers.
        size, is_linear = src.dtype.size, algorithm is Algorithm.LINEAR
        if 2 * run > PIXEL_LANES:
            if is_linear and src.dtype.is_byte and run <= src.w <= PIXEL_LANES:
                return WholePixels(run, pitch=src.w, piece=BLOCK_BYTES)
            if (is_linear and src.dtype.is_float) or (algorithm is Algorithm.NEAREST and size > 1):
                return WholePixels(run, pitch=0, piece=PIXEL_LANES if src.w > 0 else run)
        return plan_pixel_fetch(self.sampling, src, run)

    def _fill_step(self, lanes: int) -> int:
        """The fewest outputs that are both whole vectors and whole registers."""
        pixel_bytes = self.src_run * self.sample_dtype.size
        return math.lcm(lanes * pixel_bytes, self.machine.isa.vector_bytes) // pixel_bytes

    def _output_stepping(self, tiles: Tiles) -> Stepping:
        lanes = step_lanes(self.machine, self.sample_dtype, self.dst.tensor.dtype)
        count = tiles.fewest * self.dst_run
        return exact_stepping(self.machine, lanes, count, indexed=self.dst_indexed, output_is_read=self.dst.is_read)

    def _sample_rows(self, pixels: int, scratch: Scratch) -> list[ScratchRows[int]]:
        dtype, group = self.sample_dtype, self.group
        return [scratch.rows(dtype, pixels * group)] + [
            scratch.rows(dtype, pixels * run, -(-group // run)) if run != group else blank(ScratchRows)
            for run in (self.src_run, self.dst_run)
        ]
