"""The way of the data from one tensor to the other, whatever their sizes."""

import math
from typing import NamedTuple

from ...model.dtypes import DType, working_float
from ...model.isa import SEGMENT_BYTES
from ...model.machine import Machine
from ...model.post_ops import LONG_CHAINS
from ...specs.resize.decoding import Decoding
from ...specs.resize.formulas import Rates, SourceRow
from ...specs.stages import STORE, SourceStage
from ..output import Destination
from ..tensors import Runs, Tensor
from .request import Arithmetic, Resize

# Reversed channels take a shuffle, so a pixel may span at most the elements that every segment holds.
_MAX_SHUFFLED_PIXEL = 4


class Route(NamedTuple):
    """Its tensors have only the strides within a row."""

    machine: Machine
    channels: int
    src: Tensor
    dst: Destination
    arithmetic: Arithmetic
    runs: Runs
    #: Whether source rows have gaps or are reversed, and the fetch sees them so. Otherwise it sees dense rows.
    keeps_strides: bool

    @staticmethod
    def of(machine: Machine, resize: Resize) -> "Route":
        channels, src, dst, source_stage = resize.channels, resize.src, resize.dst, resize.arithmetic.source_stage
        runs = Runs.of(channels, src, src.run(channels), dst.tensor, dst.sink.joins_channels)
        src, dst = src.within_rows(runs.src), dst._replace(tensor=dst.tensor.within_rows(runs.dst))
        # The tables of a fetch can follow gaps and reversals.
        can_shuffle = abs(src.w) <= _MAX_SHUFFLED_PIXEL and machine.isa.has_byte_shuffle
        follows_channels = runs.src == 1 or src.c == 1 or (src.c == -1 and can_shuffle)
        follows_pixels = runs.src == runs.group <= abs(src.w) <= machine.max_sparsity * runs.group
        keeps_strides = follows_pixels and follows_channels and not (src.is_dense(runs.src) or source_stage)
        return Route(machine, channels, src, dst, resize.arithmetic, runs, keeps_strides)

    @property
    def source_stage(self) -> SourceStage | None:
        return self.arithmetic.source_stage

    @property
    def pitch(self) -> int:
        """From a pixel to the next in the row that the fetch sees."""
        return self.src.w if self.keeps_strides else self.runs.group

    @property
    def channel_step(self) -> int:
        """From a channel to the next in that row."""
        return self.src.c if self.keeps_strides and self.runs.src > 1 else 1

    @property
    def source_row(self) -> SourceRow[int]:
        run = self.runs.src
        gap, lowest_channel = abs(self.pitch) if self.keeps_strides else run, min(0, (run - 1) * self.channel_step)
        return SourceRow(self.src.w, gap, self.pitch, run, lowest_channel, -(-self.machine.max_step_lanes // run))

    @property
    def working(self) -> DType:
        """The float type of the post-ops."""
        return working_float(self.src.dtype, self.dst.result_dtype)

    @property
    def decodes(self) -> bool:
        return isinstance(self.source_stage, Decoding)

    @property
    def is_light(self) -> bool:
        """Whether the code between the last pass and the store is short enough to emit several times."""
        formulas = [each.formula for each in self.dst.post_ops]
        is_short = len(formulas) <= self.machine.max_wide_post_ops and not any(each in LONG_CHAINS for each in formulas)
        return is_short and self.dst.sink == STORE

    @property
    def src_indexed(self) -> bool:
        return not (self.keeps_strides or self.src.is_dense(self.runs.src))

    @property
    def dst_is_dense(self) -> bool:
        return self.dst.tensor.is_dense(self.runs.dst)

    @property
    def goes_by_pixel(self) -> bool:
        """Whether a vector of a pixel's channels can go from the fetch to the destination as it is."""
        return self.runs.dst == self.runs.group and self.channel_step == 1

    @property
    def dst_has_gaps(self) -> bool:
        """Whether it has gaps that a kernel which goes pixel by pixel steps over, where any other must scatter."""
        wide_pixels = self.runs.group >= self.machine.min_pixel_lanes and self.dst.tensor.c == 1
        return self.goes_by_pixel and wide_pixels and not self.dst_is_dense

    @property
    def pixel_lanes(self) -> int:
        """The lanes that a kernel which goes pixel by pixel computes. It skips most of a lone block's padding."""
        real = max(1 << (self.channels - 1).bit_length(), self.machine.min_pixel_lanes)
        return min(real, self.runs.group) if self.dst.tensor.block else self.runs.group

    def rates(self, row_dtype: DType) -> Rates[float]:
        isa, costs, channels, lanes = self.machine.isa, self.machine.costs, self.runs.group, self.pixel_lanes
        register = isa.lanes(row_dtype)
        pixels, vectors = register / channels, -(-channels // register)
        # An exact store of less than a register is one narrow step or two, and three lanes are moved in two parts.
        steps = -(-lanes // register) if lanes >= register else 1.5 if lanes == 3 else min(lanes.bit_count(), 2)
        along = costs.window, costs.window_tap, costs.window_pixel
        if channels > self.machine.narrow_pixel:
            # A window fetch shares a pixel's table among rows.
            table = costs.pixel if channels > register else costs.pixel / 2
            along = pixels * (table + vectors * costs.store), pixels * vectors, 0
        tap = 1 if self.src.dtype is row_dtype else costs.converted_tap
        ring = costs.wide_ring_stalls if channels > 2 * register else 1
        return Rates(tap, costs.store, pixels, costs.pixel, steps, *along, costs.copy, ring, *self._folding(row_dtype))

    def _folding(self, row_dtype: DType) -> tuple[float, int]:
        """Floats fold where a window no longer holds a tap for each lane, if one with a fold fits any ratio."""
        isa, channels, segment = self.machine.isa, self.runs.group, SEGMENT_BYTES // row_dtype.size
        fits = not self.keeps_strides and (channels == 1 or (channels == 2 < segment and isa.has_byte_shuffle))
        spans_two_registers = isa.permute_sources > 1 and isa.lanes(row_dtype) > segment
        return math.inf if not fits else 2 if spans_two_registers else 1.05, segment if channels == 1 else 2

    def nanoseconds(self, cost: float) -> float:
        """Per output, from the cost of a strategy."""
        costs, lanes = self.machine.costs, self.machine.isa.lanes(DType.F32)
        taps = (cost + costs.post_op * len(self.dst.post_ops)) / lanes
        return taps / costs.taps_per_nanosecond + self.dst.tensor.dtype.size / costs.bytes_per_nanosecond
