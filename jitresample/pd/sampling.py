"""Plans sampling at given positions."""

import math

from ..model.dtypes import DType, working_float
from ..model.isa import BLOCK_BYTES, Isa
from ..model.options import Algorithm
from ..specs.launch import Task
from ..specs.sampling import SLOTS, AcrossChannels, AcrossPixels, InSlots, SampleSpec
from ..specs.stages import Stepping
from . import sampling_schedule as tuned
from . import schedule
from .output import Destination, OutputRows, plan_output
from .sampling_request import Matrix, Sampling
from .sampling_tiles import Tiles, plan_tiles, with_long_rows
from .sampling_windows import (
    adjacent_channels,
    fill_table,
    has_many_planes,
    plan_pixel_fetch,
    plan_windows,
)
from .scratch import Scratch
from .tensors import Runs, Tensor


def plan_sampling(sampling: Sampling, src: Tensor, dst: Destination, isa: Isa) -> tuple[Task, ...]:
    if sampling.batch == 0 or sampling.channels == 0:
        return ()
    sampling, (tensor, *operands) = with_long_rows(sampling, dst.tensor, *dst.operands)
    return (_Planner(sampling, src, dst._replace(tensor=tensor, operands=tuple(operands)), isa).task(),)


class _Planner:
    def __init__(self, sampling: Sampling, src: Tensor, dst: Destination, isa: Isa) -> None:
        self.sampling, self.src, self.dst, self.isa = sampling, src, dst, isa
        channels, tensor = sampling.channels, dst.tensor
        self.runs = Runs.of(channels, src, adjacent_channels(src, channels), tensor)
        self.src_run, self.dst_run, self.group = self.runs
        self.dst_indexed = not tensor.is_dense(self.dst_run, sampling.dst_sizes[-1])
        self.direct = self.src_run == self.dst_run and not self.dst_indexed and not dst.steps

        self.working = working_float(src.dtype, tensor.dtype)
        self.tap_dtype = self._tap_dtype()
        is_final = self.direct or self.tap_dtype is not self.working
        self.sample_dtype = (tensor.dtype if is_final else self.working).stored

    def _tap_dtype(self) -> DType:
        sampling, dtype = self.sampling, self.src.dtype
        if self.dst.tensor.dtype is not dtype or self.dst.steps:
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
        fetch = self._fetch()
        pieces = None if isinstance(fetch, AcrossChannels) else fetch
        windows, arguments = plan_windows(
            sampling, src, self.working, self.isa, scratch, tap_dtype=self.tap_dtype.stored, pieces=pieces
        )
        planes = sampling.channels // self.src_run
        if self.direct and isinstance(fetch, AcrossChannels):
            tiles, stepping = plan_tiles(sampling, planes), fetch.stepping
        else:
            tiles = plan_tiles(sampling, planes, self.group * self.sample_dtype.size)
            stepping = self._output_stepping(tiles)
        if windows.skips_fill:
            scratch.add("near", DType.S32, windows.in_whole_vectors(tiles.rows), rows=2)
        rows = OutputRows(sampling.channels, self.dst_run, tiles.most, self.dst_indexed, stepping)
        output, output_arguments = plan_output(dst, rows, self.working, scratch)

        arguments |= output_arguments | tiles.arguments | src.arguments("src")
        by_planes = has_many_planes(dst.tensor, sampling.channels)
        arguments["dst.ahead"] = dst.tensor.c if by_planes else tiles.following(dst.tensor)
        overlaps = isinstance(sampling.kind, Matrix) and sampling.channels == self.src_run == 1
        spec = SampleSpec(
            windows=windows,
            src_dtype=src.dtype,
            fetch=fetch,
            sample_dtype=self.sample_dtype,
            channels=self.group if self.group <= schedule.FEW_CHANNELS else 0,
            lead=tuned.LOCATING_LEAD if overlaps else 0,
            fill_step=self._fill_step(windows.lanes) if pieces and windows.skips_fill else 1,
            direct=self.direct,
            src_relayout=self.runs.src_relayout,
            dst_relayout=self.runs.dst_relayout,
            output=output,
        )
        if pieces or not self.direct:
            self._add_sample_rows(spec.sample_pixels(tiles.most, self.isa), scratch)
        fill = fill_table(sampling, self.tap_dtype, src.padded(sampling.channels) + spec.fill_overread)
        arguments |= scratch.arguments | {"group_channels": self.group, "fill": fill}
        time = sampling.nanoseconds(tuned.ACROSS_PIXELS_NANOSECONDS if pieces else tuned.ACROSS_CHANNELS_NANOSECONDS)
        return Task(spec, arguments, sampling.batch * tiles.per_image, scratch.size, time)

    def _fetch(self) -> AcrossPixels | InSlots | AcrossChannels:
        src, run, algorithm = self.src, self.src_run, self.sampling.algorithm
        if run > tuned.MAX_PIXEL_RUN:
            register = schedule.register_lanes(self.isa, self.tap_dtype)
            lanes = schedule.channel_lanes(min(2 * register, schedule.MAX_STEP_LANES), run, register)
            # Four lanes are the fewest that every vector operation takes.
            return AcrossChannels(schedule.exact_stepping(self.isa, max(lanes, 4), run, indexed=False))
        # Transposing wins where slots would be half empty, where taps are many, and for 16-bit integers.
        size, is_linear = src.dtype.size, algorithm is Algorithm.LINEAR
        if 2 * run > SLOTS:
            if is_linear and src.dtype.is_byte and run <= src.w <= SLOTS:
                return InSlots(run, pitch=src.w, piece=BLOCK_BYTES)
            if (is_linear and src.dtype.is_float) or (algorithm is Algorithm.NEAREST and size > 1):
                return InSlots(run, pitch=0, piece=SLOTS if src.w > 0 else run)
        return plan_pixel_fetch(self.sampling, src, run)

    def _fill_step(self, lanes: int) -> int:
        """The fewest outputs that are both whole vectors and whole registers."""
        pixel_bytes = self.src_run * self.sample_dtype.size
        return math.lcm(lanes * pixel_bytes, self.isa.vector_bytes) // pixel_bytes

    def _output_stepping(self, tiles: Tiles) -> Stepping:
        lanes = schedule.step_lanes(self.isa, self.sample_dtype, self.dst.tensor.dtype)
        count = tiles.fewest * self.dst_run
        return schedule.exact_stepping(
            self.isa, lanes, count, indexed=self.dst_indexed, output_is_read=self.dst.is_read
        )

    def _add_sample_rows(self, pixels: int, scratch: Scratch) -> None:
        scratch.add("samples", self.sample_dtype, pixels * self.group)
        for name, run in (("src_runs", self.src_run), ("dst_runs", self.dst_run)):
            if run != self.group:
                scratch.add(name, self.sample_dtype, pixels * run, -(-self.group // run))
