"""Planning that depends on the sizes. A planner runs it on numbers, and a kernel that prepares a call on its values.

`m` is `model.maths`, or the maths of a kernel.
"""

from typing import Any, Generic, NamedTuple

from ..arguments import R, W
from .arguments import Tile


class Rates(NamedTuple, Generic[R]):
    """`ResizeCosts` for pixels of one kind."""

    tap: R
    store: R
    #: Pixel by pixel: the pixels in a vector, the cost of each, and the steps that it takes.
    pixels: R
    pixel: R
    steps: R
    #: The pass along a band, with more for each tap and for each source pixel that it passes.
    along: R
    along_tap: R
    along_pixel: R
    copy: R
    ring: R
    #: Beyond this many source pixels for each output, a window fetch sums floats in pairs of lanes.
    folds_from: R
    widest_fold: R


def strategy_costs(rates: Rates[Any], depth: Any, height: Any, width: Any) -> tuple[Any, Any, Any, Any]:
    """For a vector of outputs, in the order of `Strategy`. An axis tells its `taps` and its `spacing`."""
    across = depth.taps * height.taps * rates.tap
    buffering = width.spacing * (across + rates.store)
    along = rates.along + rates.along_tap * width.taps + rates.along_pixel * width.spacing
    source_row = width.spacing * (depth.taps * rates.tap + rates.store) + along
    return (
        rates.pixels * (rates.pixel + rates.steps * (across * width.taps + rates.store)),
        buffering + rates.pixels * (rates.pixel + rates.steps * (width.taps + rates.store)),
        buffering + along + rates.copy,
        height.spacing * source_row + (height.taps + rates.store) * rates.ring,
    )


def float_fold(m: Any, rates: Rates[Any], width: Any, size_in: Any, size_out: Any, filtered_rows: Any) -> Any:
    """The fold of a band of floats. It shows in their last bits, so every kernel that may run a shape has the same.

    `filtered_rows` are the outputs of the height, or 0 if that is left as it is.
    """
    fold = m.where((width.taps > 2) & (width.spacing > 2), rates.widest_fold, 2)
    # A family may halve or quarter these with a periodic fetch that has no fold.
    is_strided = (width.taps == 2) & ((size_in == 2 * size_out) | (size_in == 4 * size_out))
    # Nor has a transposed fetch, which pays where many rows read each sample about twice or more.
    is_transposed = (width.taps > 4) & (filtered_rows >= 24) & (width.taps * size_out >= 1.8 * size_in)
    is_padded_past_the_row = m.floor((width.taps + fold - 1) / fold) * fold > size_in
    is_dense = width.spacing <= rates.folds_from
    return m.where((width.taps == 1) | is_dense | is_strided | is_transposed | is_padded_past_the_row, 1, fold)


class SourceRow(NamedTuple, Generic[W]):
    """How the pixels of a source row get from memory to the fetch. All but `fewest` count elements."""

    #: From a pixel to the next in memory, in scratch before any relayout, and in the row that the fetch sees.
    stride: W
    gap: W
    pitch: W
    #: The channels of one run, and where the lowest of them lies from the first.
    run: W
    lowest_channel: W
    #: The pixels of one loop step, which a tile reads however few it needs.
    fewest: W


def tile_of(m: Any, row: SourceRow[Any], size_in: Any, begin: Any, end: Any, low: Any, high: Any) -> Tile[Any]:
    """The outputs from `begin` to `end`, whose taps are the pixels from `low` to `high`."""
    pixels = m.minimum(m.maximum(high - low, row.fewest), size_in)
    first = m.minimum(low, size_in - pixels)
    lowest = m.where(row.pitch > 0, first, first + pixels - 1)
    offsets = [lowest * each + row.lowest_channel for each in (row.stride, row.pitch)]
    return Tile(begin, end - begin, offsets[0], (pixels - 1) * row.gap + row.run, pixels, offsets[1])


def followed_rows(m: Any, row_stride: Any, rows: Any, margin: Any) -> Any:
    """As in `Sizes`."""
    stride = m.maximum(row_stride, 1)
    return m.where(row_stride > 0, rows - (margin + stride - 1) // stride, 0)


def step_bytes(m: Any, outputs_bytes: Any, most: Any, height_last: Any, height: Any, width: Any) -> Any:
    """As in `Sizes`. `outputs_bytes` is the size of a source sample times the outputs of a step."""
    source_rows = m.where(height_last, 1, m.minimum(height.spacing, height.taps))
    return m.minimum(m.floor(outputs_bytes * width.spacing * source_rows + 0.5), most)
