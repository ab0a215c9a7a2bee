"""Packs a row's taps into the tables of a `WindowFetch`."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...model.dtypes import Array, DType
from ...model.isa import SEGMENT_BYTES
from ...model.precision import Precision
from ...specs.arguments import Table
from ...specs.resize.arguments import AxisArguments, RowArguments
from ...specs.resize.fetches import ByteWindowFetch, Shuffle, WindowFetch
from ...specs.resize.reducers import Blend
from .taps import AxisTaps
from .weights import lerp_weights, weights_in
from .windows import RowFormat, later_taps

# A long row is packed so many pixels at a time, which keeps the temporaries small.
_PIXELS_AT_ONCE = 4096


class Pattern(NamedTuple):
    """What each lane holds, in the vectors of `fetch.unit` pixels. The pattern then repeats."""

    pixels: Array
    taps: Array
    #: Where the lane's sample lies from its pixel's first tap, in elements.
    places: Array
    #: The lane's entry in the table of picks is its place in the piece's window times `factor`, plus its `firsts`.
    factor: int
    firsts: Array


@lru_cache(maxsize=512)
def pattern_of(fetch: WindowFetch, dtype: DType, per_pixel: int, pitch: int, channel_step: int) -> Pattern:
    size = dtype.size
    # Folding sums segment j of all vectors into segment j of the result, so the vectors take segments in turn.
    segments = np.arange(fetch.fold * fetch.lanes).reshape(-1, fetch.fold, SEGMENT_BYTES // size)
    output, tap = np.divmod(segments.transpose(1, 0, 2).ravel(), fetch.fold)
    piece, place = np.divmod(output, fetch.piece // fetch.fold)
    # A dead lane repeats the last live one.
    in_bundle = piece * fetch.live + np.minimum(place, fetch.live - 1)
    outputs = np.arange(0, fetch.unit(per_pixel) * per_pixel, fetch.outputs)[:, None] + in_bundle
    pixels, channels = np.divmod(outputs.ravel(), per_pixel)
    taps = np.resize(tap, len(pixels))
    # An entry is as wide as a lane. It is a lane's number, or the numbers of that lane's bytes in their segment.
    factor, firsts = 1, np.zeros_like(pixels)
    if fetch.shuffle is Shuffle.SEGMENT:
        factor = size * int.from_bytes([1] * size, "little")
        first_lanes = np.arange(len(pixels)) % (SEGMENT_BYTES // size) // fetch.piece * fetch.piece
        firsts = first_lanes * factor + int.from_bytes(range(size), "little")
    if isinstance(fetch, ByteWindowFetch):
        # Both of its bytes are numbers of taps.
        factor, firsts = 0x101, firsts - firsts[0] + (later_taps(fetch) * pitch << 8)
    return Pattern(pixels, taps, taps * pitch + channels * channel_step, factor, firsts)


def pack_windows(fetch: WindowFetch, row: RowFormat, table: AxisTaps) -> RowArguments[int] | None:
    """None if some window cannot hold its taps."""
    taps, unit = fetch.padded(table.taps), fetch.unit(row.channels)
    pattern = pattern_of(fetch, row.dtype, row.channels, row.pitch, row.channel_step)
    terms, periods, further = taps // fetch.fold, -(-table.size_out // unit), later_taps(fetch) * row.pitch
    # A float tap without weight must still be a number, so it has to come from the row.
    if row.precision is Precision.EXACT and taps != table.taps:
        return None
    last_start = table.size_in - (taps if row.dtype.is_float else table.taps)
    lowest_channel = min(0, (row.channels - 1) * row.channel_step)
    last_window = lowest_channel + (table.size_in - 1) * row.pitch + row.channels - fetch.window
    if isinstance(fetch, ByteWindowFetch) and last_window < lowest_channel:
        return None
    is_lerp, lanes = fetch.axis.blend is Blend.LERP, len(pattern.pixels)
    weights, bits = weights_in(row.precision, table)
    offsets = np.empty((periods, lanes // fetch.piece), np.int64)
    picks = np.empty((periods, 0 if fetch.shuffle is Shuffle.NONE else lanes), f"u{row.dtype.size}")
    packed = np.empty((periods, 0 if table.picks else lanes * (1 if is_lerp else terms)), row.dtype.numpy)

    at_once, all_starts = -(-_PIXELS_AT_ONCE // unit), table.starts
    for first in range(0, periods, at_once):
        some = slice(first, min(first + at_once, periods))
        # The last period is filled up with the last pixel.
        pixels = np.minimum(np.arange(some.start * unit, some.stop * unit), table.size_out - 1)
        starts = np.minimum(all_starts[pixels], last_start)
        places = ((starts * row.pitch).reshape(-1, unit)[:, pattern.pixels] + pattern.places).reshape(-1, fetch.piece)
        # NumPy is slow to reduce along a short last axis.
        lowest = places.T.copy().min(axis=0) + min(further, 0)
        if isinstance(fetch, ByteWindowFetch):
            lowest = np.minimum(lowest, last_window)
        places -= lowest[:, None]
        if places.max() + max(further, 0) >= fetch.window:
            return None
        offsets[some] = lowest.reshape(-1, offsets.shape[1])
        if picks.size:
            picks[some] = places.reshape(-1, lanes) * pattern.factor + pattern.firsts
        if is_lerp:
            packed[some] = lerp_weights(weights[pixels]).reshape(-1, unit)[:, pattern.pixels]
        elif packed.size:
            padded = padded_weights(weights[pixels], all_starts[pixels] - starts, taps)
            cells = (pattern.pixels * taps + pattern.taps).reshape(-1, 1, fetch.fold * fetch.lanes)
            packed[some] = padded.reshape(-1, unit * taps)[:, (cells + np.arange(0, taps, fetch.fold)[:, None]).ravel()]
    width = AxisArguments(table.size_out, 0, table.taps, Table(packed, row.dtype), terms, bits)
    return RowArguments(width, Table(offsets, DType.S64), Table(picks, DType.integer(row.dtype.size, signed=False)))


def padded_weights(weights: Array, shifts: Array, taps: int) -> Array:
    """Each output's weights among `taps`, with `shifts` zeros before them."""
    padded = np.zeros((len(weights), taps), weights.dtype)
    padded[np.arange(len(weights))[:, None], shifts[:, None] + np.arange(weights.shape[1])] = weights
    return padded
