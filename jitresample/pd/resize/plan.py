"""Plans a resize, given its tensors and a table for each axis."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...model.arrays import CACHE_LINE
from ...model.isa import Isa
from ...model.precision import Precision, blends_height_last
from ...specs.launch import Task
from ...specs.resize.fetches import Fetch, WindowFetch
from ...specs.resize.kernel import Strategy
from .. import schedule
from ..output import Destination
from ..tensors import Runs, Tensor
from . import costs
from .rows import SourceRow, Way, plan_row
from .taps import AxisTaps, identity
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
    return (planner.task(resize.batch, resize.src, origin, resize.axes, resize.precision, resize.height_last),)


def _simplified(resize: Resize) -> Resize:
    """The same work on three axes, with rows as long and as many as the strides allow."""
    resize = _joined(resize._replace(axes=[identity(1)] * (3 - len(resize.axes)) + list(resize.axes)))
    resize = _joined(_planes_as_rows(_joined(_slices_as_rows(resize))))
    # A lone pixel has no stride, and is as good as dense.
    width, src, dst = resize.axes[2], resize.src, resize.dst.tensor
    if width.size_in == 1:
        src = src._replace(w=src.run(resize.channels))
    if width.size_out == 1:
        dst = dst._replace(w=dst.run(resize.channels))
    return resize._replace(src=src, dst=resize.dst._replace(tensor=dst))


def _tensors(resize: Resize) -> list[Tensor]:
    return [resize.src, resize.dst.tensor, *resize.dst.operands]


def _restrided(resize: Resize, change: Callable[[Tensor], Tensor]) -> Resize:
    src, dst, *operands = map(change, _tensors(resize))
    return resize._replace(src=src, dst=resize.dst._replace(tensor=dst, operands=tuple(operands)))


def _is_absent(axis: AxisTaps) -> bool:
    return axis.is_identity and axis.size_in == 1


def _joined(resize: Resize) -> Resize:
    """Joins rows that are only copied, and follow each other in every tensor, into one."""
    depth, height, width = resize.axes
    if height.is_identity and width.is_identity and all(each.h == each.w * width.size_in for each in _tensors(resize)):
        return resize._replace(axes=(depth, identity(1), identity(height.size_in * width.size_in)))
    return resize


def _slices_as_rows(resize: Resize) -> Resize:
    """Where a slice is one row, lets the depth be the height."""
    depth, height, width = resize.axes
    if not (_is_absent(height) and depth.is_identity):
        return resize
    return _restrided(resize._replace(axes=(height, depth, width)), lambda each: each._replace(d=0, h=each.d))


def _planes_as_rows(resize: Resize) -> Resize:
    """Where a plane is one row, lets the channels be the height."""
    (depth, height, width), channels = resize.axes, resize.channels
    planar = resize.src.run(channels) == resize.dst.tensor.run(channels) == 1
    if not (_is_absent(depth) and _is_absent(height) and planar) or any(each.block for each in _tensors(resize)):
        return resize
    rows = resize._replace(channels=1, axes=(depth, identity(channels), width))
    return _restrided(rows, lambda each: each._replace(c=0, h=each.c))


def _followed_rows(src: Tensor, rows: int, fetch: Fetch) -> int:
    """The first so many rows have enough others after them in memory for a window to overrun into."""
    return rows - -(-fetch.window // src.h) if src.h > 0 and isinstance(fetch, WindowFetch) else 0


class ResizePlanner:
    """Plans resizes that differ only in their sizes and in where their rows lie. Later ones take little time."""

    def __init__(self, isa: Isa, channels: int, src: Tensor, dst: Destination, premultiply: bool = False) -> None:
        runs = Runs.of(channels, src, src.run(channels), dst.tensor)
        # The tables of a fetch can follow gaps and reversals. Reversed channels need a shuffle, so must be few.
        dense, step = src.is_dense(runs.src), src.c if runs.src > 1 else 1
        can_shuffle = abs(src.w) <= schedule.MAX_SHUFFLED_PIXEL and isa.has_byte_shuffle
        follows_pixels = runs.src == runs.group <= abs(src.w) <= schedule.MAX_SPARSITY * runs.group
        if not dense and follows_pixels and (step == 1 or (step == -1 and can_shuffle)) and not premultiply:
            self._source = SourceRow(runs.group, src.w, step, runs.src, src.w, keeps_strides=True)
        else:
            self._source = SourceRow(runs.group, runs.group, 1, runs.src, src.w, keeps_strides=False)
        indexed = not dense and not self._source.keeps_strides
        self._route = Route(isa, channels, src, dst, premultiply, runs, self._source.pitch, indexed)

        self._can_go_by_pixel = runs.dst == runs.group and self._source.channel_step == 1
        self._can_go_direct = self._can_go_by_pixel and runs.src == runs.group
        wide_pixels = runs.group >= schedule.MIN_PIXEL_LANES and dst.tensor.c == 1
        # A kernel that goes pixel by pixel can step over these, where any other must scatter.
        self._dst_has_gaps = self._can_go_by_pixel and wide_pixels and not self._route.dst_is_dense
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
        wholes = [axis.whole for axis in axes]
        if height_last is None:
            height_last = blends_height_last(*[axis.facts for axis in axes])
        precision = precision or choose_precision(src.dtype, dst_dtype, axes, height_last)
        way = self._way_along(width, height_last)
        strategy, cost = self._cheapest_strategy(wholes, precision, height_last, way)
        height_last = strategy is Strategy.HEIGHT_LAST
        filtered_rows = height.size_in if height_last else height.size_out
        band_rows = schedule.rows_per_band(filtered_rows) if strategy.is_banded else 0
        row = plan_row(route.isa, self._source, precision, src.dtype, width, band_rows, way)
        height_spec, arguments = broadcast_axis("h", precision, height, not height_last)
        depth_spec = None
        if not depth.is_identity:
            depth_spec, depth_arguments = broadcast_axis("d", precision, depth, False)
            arguments = {**arguments, **depth_arguments}

        rows = depth.size_out * height.size_out
        outputs = batch * route.dst.tensor.padded(route.channels) * rows * width.size_out
        inputs = batch * src.padded(route.channels) * depth.size_in * height.size_in * width.size_in
        read, written = inputs * src.dtype.size, outputs * dst_dtype.size
        streamed = width.size_out if schedule.streams(read, written, outputs * self._operand_bytes) else 0
        masks_zeros = src.dtype.is_float and any(axis.masks_zeros for axis in wholes)
        prefetches_src = (
            strategy is Strategy.DIRECT and way is not Way.COPIED and schedule.prefetches_src(read, written, axes)
        )
        choices = Choices(
            precision=precision,
            depth=depth_spec,
            height=height_spec,
            fetch=row.fetch,
            strategy=strategy,
            ring_taps=height.taps if height_last else 0,
            streamed_width=streamed,
            extents=row.extents,
            masks_zeros=masks_zeros,
            prefetches_src=prefetches_src,
        )
        variant = self._variants.get(choices)
        if variant is None:
            variant = self._variants[choices] = plan_variant(route, choices)

        step_bytes = schedule.band_step_bytes(row.fetch, src.dtype, axes, height_last)
        arguments = {
            **variant.arguments,
            **row.arguments,
            **arguments,
            "src": src.slot,
            "src.origin": src.origin,
            "src.h": src.h,
            "src.followed_rows": _followed_rows(src, height.size_in, row.fetch),
            "dst.origin": dst_origin,
            "src.step_bytes": min(step_bytes, variant.spec.band_prefetches * CACHE_LINE),
            "depth": depth.size_out,
            "height": height.size_out,
        }
        items = batch * arguments["groups"] * arguments["tile_count"] * rows
        time = outputs * costs.nanoseconds(cost, route.isa, dst_dtype, len(route.dst.steps))
        return Task(variant.spec, arguments, items, variant.scratch_bytes, time)

    def _way_along(self, width: AxisTaps, height_last: bool) -> Way:
        if self._source.keeps_strides or self._dst_has_gaps:
            return Way.BY_TABLE
        if width.is_identity:
            return Way.COPIED
        loads_rows = self._can_go_direct and not (self._route.src_indexed or self._route.premultiply or height_last)
        return Way.STRIDED if loads_rows and schedule.is_strided(width, self._route.runs.group) else Way.BY_TABLE

    def _cheapest_strategy(
        self, axes: Sequence[AxisTaps], precision: Precision, height_last: bool, way: Way
    ) -> tuple[Strategy, float]:
        route, row_dtype = self._route, precision.row_dtype(self._route.src.dtype)
        register, converted = schedule.register_lanes(route.isa, row_dtype), route.src.dtype is not row_dtype
        cost_of = costs.strategy_costs(axes, costs.Pixel(route.runs.group, route.pixel_lanes, register, converted))
        if way is not Way.BY_TABLE and self._can_go_by_pixel:
            # The row is done as flat vectors, and nothing is computed twice.
            return Strategy.DIRECT if self._can_go_direct else Strategy.STAGED, min(cost_of.values())
        allowed = []
        # These two blend the height first, and integer arithmetic must keep its order.
        if self._can_go_by_pixel and (precision.is_plain or not height_last):
            if self._can_go_direct and not route.src_indexed:
                allowed.append(Strategy.DIRECT)
            allowed.append(Strategy.STAGED)
        if not (allowed and self._dst_has_gaps):
            allowed.append(Strategy.HEIGHT_LAST if height_last else Strategy.HEIGHT_FIRST)
        strategy = min(allowed, key=cost_of.__getitem__)
        return strategy, cost_of[strategy]
