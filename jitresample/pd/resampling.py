"""Plans a resize, given its tensors and a table for each axis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..model.isa import Isa
from ..model.plans import Task
from ..model.precision import Precision
from . import schedule
from .output import Destination
from .rows import SourceRow, plan_row
from .taps import AxisTaps, identity
from .tensors import Tensor
from .variants import Choices, Route, Variant, plan_variant
from .weights import broadcast_axis, choose_precision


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
    resize = _simplified(resize)
    planner = ResizePlanner(isa, resize.channels, resize.src, resize.dst, resize.premultiply)
    origin = resize.dst.tensor.origin
    return (
        planner.task(resize.batch, resize.src, origin, resize.axes, resize.precision, resize.height_last),
    )


def _simplified(resize: Resize) -> Resize:
    """The same work on three axes, with rows as long and as many as the strides allow."""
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
    # A lone pixel has no stride, and is as good as dense.
    for index, size in enumerate((width.size_in, width.size_out)):
        if size == 1:
            tensors[index] = tensors[index]._replace(w=tensors[index].run(channels))
    dst = resize.dst._replace(tensor=tensors[1], operands=tuple(tensors[2:]))
    return resize._replace(channels=channels, src=tensors[0], dst=dst, axes=(depth, height, width))


class ResizePlanner:
    """Plans resizes that differ only in their sizes and in where their rows lie. Later ones take little time."""

    def __init__(
        self, isa: Isa, channels: int, src: Tensor, dst: Destination, premultiply: bool = False
    ) -> None:
        src_run, dst_run = src.run(channels), dst.tensor.run(channels)
        # Rows are filtered with the channels of a group interleaved. A tensor with other runs is relaid in scratch.
        interleaved = (src_run > 1 and not src.block) or (dst_run > 1 and not dst.tensor.block)
        group = channels if interleaved else max(src_run, dst_run)

        # The tables of a fetch can follow gaps and reversals. Reversed channels need a shuffle, so must be few.
        dense, step = src.is_dense(src_run), src.c if src_run > 1 else 1
        follows_channels = step == 1 or (step == -1 and abs(src.w) <= 4 and isa.has_byte_shuffle)
        follows_pixels = src_run == group <= abs(src.w) <= schedule.MAX_SPARSITY * group
        if not dense and follows_channels and follows_pixels and not premultiply:
            self._source = SourceRow(group, src.w, step, src_run, src.w, as_in_memory=True)
        else:
            self._source = SourceRow(group, group, 1, src_run, src.w, as_in_memory=False)
        indexed = not dense and not self._source.as_in_memory
        self._route = Route(
            isa, channels, src, dst, premultiply, src_run, dst_run, group, self._source.pitch, indexed
        )
        # For each output, from the operands that are not broadcast.
        self._operand_bytes = sum([each.dtype.size for each in dst.operands if each.h and each.w and each.c])
        self._variants: dict[Choices, Variant] = {}

    def task(
        self,
        batch: int,
        src: Tensor,
        dst_origin: int,
        axes: Sequence[AxisTaps],
        precision: Precision | None = None,
        height_last: bool | None = None,
    ) -> Task:
        """`axes` are all three. `src` may differ from the planner's own in its slot, origin and stride `h`."""
        route, (depth, height, width) = self._route, axes
        dst_dtype = route.dst.tensor.dtype
        costs = schedule.pass_costs([axis.whole for axis in axes])
        if height_last is None:
            height_last = schedule.blends_height_last(axes, costs)
        precision = precision or choose_precision(src.dtype, dst_dtype, axes, height_last)
        direct, copies = self._shortcuts(axes, precision, height_last)
        row = plan_row(route.isa, self._source, precision, src.dtype, width, direct, copies)
        height_spec, arguments = broadcast_axis("h", precision, height, not height_last)
        depth_spec = None
        if not depth.is_identity:
            depth_spec, depth_arguments = broadcast_axis("d", precision, depth, False)
            arguments = {**arguments, **depth_arguments}

        planes, rows = batch * route.channels, depth.size_out * height.size_out
        outputs = planes * rows * width.size_out
        read = planes * depth.size_in * height.size_in * width.size_in * src.dtype.size
        written = outputs * dst_dtype.size
        ring_taps = height.taps if height_last and not direct else 0
        streamed = width.size_out if schedule.streams(read, written, outputs * self._operand_bytes) else 0
        choices = Choices(
            precision, depth_spec, height_spec, row.fetch, direct, ring_taps, streamed, row.extents
        )
        variant = self._variants.get(choices)
        if variant is None:
            variant = self._variants[choices] = plan_variant(route, choices)

        prefetch_dst = schedule.prefetches_dst(read, written, precision) and not variant.spec.output.streaming
        arguments = {
            **variant.arguments,
            **row.arguments,
            **arguments,
            "src": src.slot,
            "src.origin": src.origin,
            "src.h": src.h,
            "dst.origin": dst_origin,
            "depth": depth.size_out,
            "height": height.size_out,
            "prefetch_dst": prefetch_dst,
        }
        items = batch * arguments["groups"] * arguments["tile_count"] * rows
        time = outputs * schedule.nanoseconds(min(costs), route.isa, dst_dtype, len(route.dst.steps))
        return Task(variant.spec, arguments, items, variant.scratch_bytes, time)

    def _shortcuts(
        self, axes: Sequence[AxisTaps], precision: Precision, height_last: bool
    ) -> tuple[bool, bool]:
        """Whether to go from source to output without scratch, and whether the pass along a row only copies."""
        route, source = self._route, self._source
        copies = axes[2].is_identity and source.is_dense
        if not route.src_run == route.dst_run == route.group or source.channel_step != 1:
            return False, copies
        dst_has_gaps = route.group >= 4 and route.dst.tensor.c == 1 and not route.dst_is_dense
        if copies:
            return True, not dst_has_gaps
        # A direct kernel blends the height first, and integer arithmetic must keep its order.
        if route.src_indexed or (height_last and not precision.is_plain):
            return False, False
        if dst_has_gaps:
            return math.prod(axis.taps for axis in axes) <= schedule.MAX_TAPS_OVER_GAPS, False
        if route.group <= 4 and axes[2].spacing < 2 * axes[2].taps:
            return False, False
        row_dtype = precision.row_dtype(route.src.dtype)
        register, converts = schedule.register_lanes(route.isa, row_dtype), route.src.dtype is not row_dtype
        return schedule.direct_is_cheaper(axes, route.group, register, converts), False
