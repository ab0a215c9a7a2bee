"""Plans a resize, given its tensors and a table for each axis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..model.dtypes import working_float
from ..model.isa import BLOCK_BYTES, Isa
from ..model.plans import Task
from ..model.precision import Precision
from ..model.specs import Relayout, ResampleSpec, Stepping
from . import schedule
from .output import Destination, OutputRows, plan_output
from .rows import RowPlan, SourceRow, plan_row
from .scratch import Scratch, padded_pitch
from .taps import AxisTaps, identity
from .tensors import Tensor
from .weights import broadcast_axis, choose_precision
from .windows import RowFormat

# Channel counts up to this are compiled in, so that a pixel needs no loop.
_FEW_CHANNELS = 16


class Resize(NamedTuple):
    batch: int
    channels: int
    src: Tensor
    dst: Destination
    #: One to three tables, the last for the width.
    axes: Sequence[AxisTaps]
    #: None for the fastest that is accurate enough.
    precision: Precision | None = None
    #: With `Precision.PILLOW8`: the last of 2 or 4 densely interleaved channels is alpha.
    premultiply: bool = False
    #: Whether the height is blended after the width. None for the faster order.
    height_last: bool | None = None


def plan_resize(resize: Resize, isa: Isa) -> tuple[Task, ...]:
    if resize.batch == 0 or resize.channels == 0:
        return ()
    return (_Planner(_simplified(resize), isa).task(),)


def _simplified(resize: Resize) -> Resize:
    """The same work on three axes, with rows as long and as many as the strides allow."""
    if len(resize.axes) == 2 and not resize.axes[1].is_identity:
        return resize._replace(axes=(identity(1), *resize.axes))
    depth, height, width = [identity(1)] * (3 - len(resize.axes)) + list(resize.axes)
    tensors, channels = [resize.src, resize.dst.tensor, *resize.dst.operands], resize.channels
    planar = all(not each.block for each in tensors) and all(each.run(channels) == 1 for each in tensors[:2])
    # Each round moves the axes outside the height in by one, once the height has joined the width or is empty.
    for _ in range(3):
        if height.is_identity and height.size_in > 1 and width.is_identity:
            if any(each.h != each.w * width.size_in for each in tensors):
                break
            height, width = identity(1), identity(height.size_in * width.size_in)
        if height.size_in > 1 or not (height.is_identity and depth.is_identity):
            break
        if depth.size_in > 1:
            depth, height = identity(1), depth
            tensors = [each._replace(d=0, h=each.d) for each in tensors]
        elif planar and channels > 1:
            channels, height = 1, identity(channels)
            tensors = [each._replace(c=0, h=each.c) for each in tensors]
    dst = resize.dst._replace(tensor=tensors[1], operands=tuple(tensors[2:]))
    return resize._replace(channels=channels, src=tensors[0], dst=dst, axes=(depth, height, width))


class _Planner:
    def __init__(self, resize: Resize, isa: Isa) -> None:
        self.resize, self.isa = resize, isa
        src, dst, channels = resize.src, resize.dst.tensor, resize.channels
        self.depth, self.height, self.width = resize.axes
        self.precision = resize.precision or choose_precision(src.dtype, dst.dtype, resize.axes)
        self.row_dtype = self.precision.row_dtype(src.dtype)
        self.working = working_float(src.dtype, dst.dtype)
        planes = resize.batch * channels
        self.outputs = planes * self.depth.size_out * self.height.size_out * self.width.size_out
        self.src_bytes = (
            planes * self.depth.size_in * self.height.size_in * self.width.size_in * src.dtype.size
        )
        self.dst_bytes = self.outputs * dst.dtype.size

        # Rows are filtered with the channels of a group interleaved. A tensor with other runs is relaid in scratch.
        self.src_run, self.dst_run = src.run(channels), dst.run(channels)
        interleaved = (self.src_run > 1 and not src.block) or (self.dst_run > 1 and not dst.block)
        self.group = channels if interleaved else max(self.src_run, self.dst_run)
        self.source, self.src_indexed = self._source_row()
        self.copies = self.width.is_identity and self.source.is_dense

        order = resize.height_last
        self.height_last = schedule.blends_height_last(resize.axes) if order is None else order
        dst_dense = dst.is_dense(self.dst_run, self.width.size_out)
        dst_has_gaps = not dst_dense and dst.c == 1 and self.dst_run >= 4
        self.direct = self._goes_direct(dst_has_gaps)
        self.copies &= not (self.direct and dst_has_gaps)
        self.by_channels = self.direct and not self.copies
        self.dst_indexed = not dst_dense and not (self.direct and dst_has_gaps)

    def _source_row(self) -> tuple[SourceRow, bool]:
        """How the source is read, and whether it takes a table of offsets."""
        src, run = self.resize.src, self.src_run
        dense = src.is_dense(run, self.width.size_in)
        step = src.c if run > 1 else 1
        # The tables of a fetch can follow gaps and reversals. Reversed channels need a shuffle, and so must be few.
        followed = run <= abs(src.w) <= schedule.MAX_SPARSITY * run and (
            step == 1 or (step == -1 and abs(src.w) <= 4 and self.isa.has_byte_shuffle)
        )
        if not dense and followed and run == self.group and not self.resize.premultiply:
            return SourceRow(
                RowFormat(self.precision, self.row_dtype, run, src.w, step), run, src.w, True
            ), False
        row = RowFormat(self.precision, self.row_dtype, self.group, self.group, 1)
        return SourceRow(row, run, src.w, False), not dense

    def _goes_direct(self, dst_has_gaps: bool) -> bool:
        if not self.src_run == self.dst_run == self.group or self.source.format.channel_step != 1:
            return False
        if self.width.is_identity and self.source.is_dense:
            return True
        # A direct kernel blends the height first, and integer arithmetic must keep its order.
        order_is_free = self.precision in (Precision.BITS, Precision.F32, Precision.F64)
        if (self.height_last and not order_is_free) or self.src_indexed:
            return False
        if dst_has_gaps:
            return math.prod(axis.taps for axis in self.resize.axes) <= 16
        wide = self.group >= min(schedule.register_lanes(self.isa, self.row_dtype), 8) and self.group > 4
        return wide and schedule.direct_is_cheaper(
            self.resize.axes, self.resize.src.dtype is not self.row_dtype
        )

    def task(self) -> Task:
        resize, scratch = self.resize, Scratch()
        row = plan_row(self.isa, self.source, self.width, self.direct, self.copies)
        height, height_arguments = broadcast_axis("h", self.precision, self.height)
        depth, depth_arguments = (
            (None, {}) if self.depth.is_identity else broadcast_axis("d", self.precision, self.depth)
        )
        rows = self._output_rows(row)
        output, arguments = plan_output(resize.dst, rows, self.working, scratch)
        groups = -(-resize.channels // self.group)
        arguments.update(row.arguments, **height_arguments, **depth_arguments, **resize.src.arguments("src"))
        arguments.update(
            group_channels=self.group, groups=groups, depth=self.depth.size_out, height=self.height.size_out
        )
        arguments["dst.gap"] = 0 if self.dst_indexed else resize.dst.tensor.w - self.group
        arguments["prefetch_dst"] = self.dst_bytes > self.src_bytes and not rows.streaming
        if self.src_indexed:
            arguments["src.offsets"] = resize.src.row_offsets(self.src_run, row.most_src)
        if not self.direct:
            self._add_band_and_ring(row, scratch)
        arguments.update(scratch.arguments)

        spec = ResampleSpec(
            self.precision,
            resize.src.dtype,
            self.src_indexed,
            self.group if self.group <= _FEW_CHANNELS else 0,
            depth,
            height,
            row.fetch,
            output,
            None if self.direct else self._staging(),
            self.height_last and not self.direct,
            None if self.src_run == self.group else Relayout(self.src_run, to_runs=False),
            None if self.dst_run == self.group else Relayout(self.dst_run, to_runs=True),
            resize.channels if resize.premultiply else 0,
        )
        rows_in_all = resize.batch * groups * self.depth.size_out * self.height.size_out
        lanes = schedule.register_lanes(self.isa, self.row_dtype)
        time = self.outputs * schedule.nanoseconds(resize.axes, lanes, output.dtype, len(output.post_ops))
        return Task(spec, arguments, rows_in_all * row.tiles, scratch.size, time)

    def _output_rows(self, row: RowPlan) -> OutputRows:
        stepping = self._output_stepping(row)
        lookahead = 0 if self.dst_indexed else schedule.LOOKAHEAD_BYTES
        streaming = self.src_bytes + self.dst_bytes >= schedule.STREAMING_BYTES and self._can_stream(
            row, stepping
        )
        channels = self.resize.channels
        return OutputRows(
            channels, self.dst_run, row.most_dst, self.dst_indexed, stepping, streaming, lookahead
        )

    def _can_stream(self, row: RowPlan, stepping: Stepping) -> bool:
        """Streaming pays where it fills whole cache lines of an output that is most of the traffic."""
        dst, size = self.resize.dst, self.resize.dst.tensor.dtype.size
        if dst.is_read or self.dst_bytes < self.src_bytes or stepping.lanes * size < BLOCK_BYTES:
            return False
        if not dst.tensor.is_dense(self.dst_run, self.width.size_out):
            return False
        length = self.group if self.by_channels else row.fewest_dst * self.dst_run
        gapless = self.dst_run == self.group and dst.tensor.h in (0, self.width.size_out * self.group)
        return (gapless and length % stepping.lanes == 0) or length * size >= schedule.STREAMING_ROW_BYTES

    def _output_stepping(self, row: RowPlan) -> Stepping:
        dst, computed = self.resize.dst, self.row_dtype
        converts = self.precision is Precision.BITS and dst.tensor.dtype is not computed
        if dst.steps or (self.precision is Precision.FIXED and dst.tensor.dtype.is_float) or converts:
            computed = self.working
        long_chains = schedule.has_long_chains(dst.steps) or (
            self.group > _FEW_CHANNELS and len(dst.steps) <= 3
        )
        lanes = schedule.step_lanes(self.isa, computed, dst.tensor.dtype, long_chains=long_chains)
        count = row.fewest_dst * self.dst_run
        if self.by_channels:
            count = self.group
            lanes = schedule.channel_lanes(lanes, count, schedule.register_lanes(self.isa, computed))
        indexed = self.dst_indexed or (self.direct and self.src_indexed)
        return schedule.exact_stepping(self.isa, lanes, count, indexed=indexed, output_is_read=dst.is_read)

    def _staging(self) -> Stepping:
        long_chains = max(self.depth.taps, 1 if self.height_last else self.height.taps) > 4
        lanes = schedule.step_lanes(self.isa, self.row_dtype, self.resize.src.dtype, long_chains=long_chains)
        return schedule.exact_stepping(
            self.isa, lanes, self.source.length(self.width.size_in), indexed=self.src_indexed
        )

    def _add_band_and_ring(self, row: RowPlan, scratch: Scratch) -> None:
        dtype, group = self.row_dtype, self.group
        # No load or store of a fetch or a relayout goes further past its row than this many pixels or lanes.
        overrun = schedule.MAX_STEP_LANES
        src_pixels = row.most_src + (0 if self.src_run == group else overrun)
        dst_pixels = row.most_dst + (0 if self.dst_run == group else overrun)
        src_length = src_pixels * abs(self.source.format.pitch) + group
        dst_length = dst_pixels * group + overrun

        taps = self.height.taps if self.height_last else 1
        band_rows, ring_rows = schedule.band_and_ring_rows(
            (src_length + dst_length) * dtype.size, taps, row.fetch
        )
        scratch.add(
            "band", dtype, src_length, band_rows, margin=2 * overrun + 8 * abs(self.source.format.pitch)
        )
        if self.src_run != group:
            scratch.add("src_runs", dtype, src_pixels * self.src_run, -(-group // self.src_run))
        run_pitch = 0
        if self.dst_run != group:
            scratch.add("filtered", dtype, dst_length, band_rows)
            run_pitch = padded_pitch(dst_pixels * self.dst_run, dtype)
            dst_length = run_pitch * -(-group // self.dst_run)
        scratch.add("ring", dtype, dst_length, ring_rows)
        scratch.arguments.update(
            {"band_rows": band_rows, "ring.mask": ring_rows - 1, "ring.run_pitch": run_pitch}
        )
