"""The periodic fetch at ratios of small whole numbers, beyond the halves and quarters that families have too."""

import math
from collections.abc import Sequence

import numpy as np

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.precision import Precision
from ...specs.launch import Declined
from ...specs.resize.arguments import RowArguments
from ...specs.resize.fetches import PeriodicFetch
from ...specs.resize.reducers import Reduction
from ...specs.stages import Stepping, Tail
from .fetches import RowPlan
from .route import Route
from .taps import AxisTaps
from .weights import broadcast_axis
from .windows import RowFormat


def periodic_offer(route: Route, row: RowFormat, axes: Sequence[AxisTaps]) -> RowPlan | Declined:
    machine, channels, fold, width = route.machine, row.channels, row.fold or 1, axes[2]
    periods = math.gcd(width.size_in, width.size_out)
    stride, outputs = width.size_in // periods, width.size_out // periods
    if periods < 3 or max(stride, outputs) > machine.max_period or width.taps > machine.unrolled_taps:
        return Declined("the period is long, or has many taps")
    if route.keeps_strides or not route.dst_is_dense or width.taps % fold:
        return Declined("the rows have gaps, or the sums have taps that fill them up")
    if channels > machine.few_channels or (channels.bit_count() > 1 and channels != 3):
        return Declined("a few vectors would not be whole pixels")
    if not (_pays(route, row, width, outputs) or box_rows(route, row.precision, axes)):
        return Declined("its shuffles or conversions would be many")

    starts = width.starts.reshape(periods, outputs) - stride * np.arange(periods)[:, None]
    weights = width.weights.reshape(periods, outputs, -1)
    differs = (starts != starts[1]) | (weights != weights[1]).any(axis=2)
    # A vector of one tap has to lie within one load, also where it has an edge's pixel.
    fits = (starts[0] >= starts[1]).all() and (starts[-1] <= starts[1]).all()
    if differs[1:-1].any() or not fits or starts.min() < -stride or starts.max() + width.taps > 2 * stride:
        return Declined("more than the first and the last period differ from the rest")
    ends = [zip(starts[each].tolist(), differs[each], strict=True) for each in (0, -1) if differs.any()]
    edges = tuple([tuple([start if is_unusual else None for start, is_unusual in end]) for end in ends])

    stepping = None
    # The mask of a tail is slow unless its lanes are a power of two.
    if edges or stride.bit_count() > 1 or 2 * machine.isa.lanes(route.working) % (outputs * channels):
        lanes = _lanes(route, row, outputs, periods)
        is_one_tile = max(width.size_in, width.size_out) * channels * row.dtype.size < machine.unbanded_tile_bytes
        if not (lanes and is_one_tile) or route.dst.is_read:
            return Declined("the row is too short or too long for steps that overlap, or the output is read")
        stepping = Stepping(lanes, Tail.PEEL if edges else Tail.OVERLAP)
    axis, arguments = broadcast_axis(machine, row.precision, width, False)
    usual = tuple(starts[1].tolist())
    fetch = PeriodicFetch(axis, width.taps, stride, usual, False, edges, fold, stepping)
    return RowPlan(fetch, RowArguments(arguments, 0, 0))


def box_rows(route: Route, precision: Precision, axes: Sequence[AxisTaps]) -> int:
    """As in `PeriodicFetch`, for outputs that are each the mean of 2 to 16 unsigned samples."""
    depth, height, width = axes
    is_exact = (route.src.dtype, precision) in ((DType.U8, Precision.FIXED), (DType.U16, Precision.F32))
    is_exact &= route.arithmetic.reduction is Reduction.SUM
    has_shape = is_exact and depth.picks and {width.stride, width.taps} <= {2, 4} and height.taps in (1, 2, 4)
    return height.taps if has_shape and all((axis.weights == 1 / axis.taps).all() for axis in (height, width)) else 0


def _pays(route: Route, row: RowFormat, width: AxisTaps, outputs: int) -> bool:
    """Measured against the window fetch, which converts each sample only once, and shuffles within segments."""
    has_quick_shuffles = row.channels != 3 or max(row.dtype.size, 2) in route.machine.isa.permute_sizes
    if width.picks:
        return has_quick_shuffles
    if route.src.dtype is not row.dtype:
        return has_quick_shuffles and outputs == 1 and width.taps == 2
    return width.size_out < width.size_in or (outputs * row.channels).bit_count() == 1


def _lanes(route: Route, row: RowFormat, outputs: int, periods: int) -> int:
    """Whole registers for each phase, which together fill one of the destination; fewer in a short row; or 0."""
    isa, channels = route.machine.isa, row.channels
    lanes = math.lcm(channels, max(isa.lanes(row.dtype), isa.lanes(route.dst.tensor.dtype) >> (outputs > 1)))
    while lanes >= periods * channels and lanes.bit_count() == 1 and lanes > channels:
        lanes //= 2
    return outputs * lanes if lanes * row.dtype.size >= SEGMENT_BYTES and lanes < periods * channels else 0
