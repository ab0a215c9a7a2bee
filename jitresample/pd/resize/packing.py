"""Packs a row's table for `WindowFetch`: finds the cheapest shape of piece that every output's taps fit in."""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ...model.dtypes import Array, DType
from ...model.isa import BLOCK_BYTES, Isa
from ...model.precision import Precision
from ...specs.launch import Table
from ...specs.resize.fetches import Shuffle, WindowFetch
from ...specs.resize.reducers import AxisSpec, Blend
from .. import schedule
from ..memo import memoised
from . import costs
from .taps import AxisTaps
from .weights import cheapest_blend, lerp_weights, weights_in


class RowFormat(NamedTuple):
    """A source row as the fetch finds it."""

    precision: Precision
    dtype: DType
    channels: int
    #: The distance from a pixel to the next, and from a channel to the next. Either may be negative.
    pitch: int
    channel_step: int
    #: How many such rows are filtered at once.
    band_rows: int


class PackedWindows(NamedTuple):
    fetch: WindowFetch
    arguments: dict[str, int]
    #: The table that was packed. It has more taps than the given one if a step needed filling up.
    table: AxisTaps


def pack_windows(isa: Isa, row: RowFormat, table: AxisTaps, cost_to_beat: float) -> PackedWindows | None:
    """None if no shape fits, or none is cheaper than `cost_to_beat`."""
    ratio = (table.extent[1] - table.extent[0] - table.taps) / max(table.size_out - 1, 1)
    for cost, fetch in _candidates(isa, row, table.taps, cheapest_blend(row.precision, table)):
        if cost >= cost_to_beat:
            break
        # Most shapes that cannot fit are plain from the average ratio, without packing.
        apart = math.ceil((fetch.live - 1) // row.channels * ratio - 0.01) + fetch.fold - 1 + _later_taps(fetch)
        if apart * abs(row.pitch) < fetch.window and (packed := _packed(fetch, row, table)):
            return packed
    return None


def _later_taps(fetch: WindowFetch) -> int:
    """How many taps a window must hold beyond those of the first step."""
    if not fetch.shared:
        return 0
    return 1 if fetch.axis.blend is Blend.LERP else (fetch.axis.steps - 1) * fetch.fold


@lru_cache(maxsize=512)
def _candidates(isa: Isa, row: RowFormat, taps: int, blend: Blend) -> list[tuple[float, WindowFetch]]:
    lanes, rows, costed = schedule.register_lanes(isa, row.dtype), row.band_rows, []
    for axis, fold in _sums(row, taps, blend):
        steps, together = -(-taps // fold), schedule.rows_together(axis, fold, rows)
        for piece, window, live, shuffle in _shapes(isa, row, lanes, fold):
            can_share = axis.steps > 0 and steps > 1 and shuffle is not Shuffle.NONE
            # A wide window that only just fails to hold all steps is rare, and would be one more kernel.
            for shared in [True] if can_share and shuffle is Shuffle.WIDE else [False, True][: 1 + can_share]:
                fetch = WindowFetch(axis, lanes, fold, piece, window, live, shuffle, shared, rows, together)
                costed.append((costs.window_cost(fetch, steps), fetch))
    return sorted(costed, key=lambda each: each[0])


def _sums(row: RowFormat, taps: int, blend: Blend) -> Iterator[tuple[AxisSpec, int]]:
    """Each form that the sum of an output's taps can take, with its fold."""
    if blend is not Blend.SUM:
        yield AxisSpec(blend), 1
    if blend is not Blend.PICK:
        fewest = row.precision.taps_per_step
        for fold in _powers_of_two(fewest, min(BLOCK_BYTES // row.dtype.size, max(fewest, 2 * taps - 1))):
            steps = -(-taps // fold)
            yield AxisSpec(Blend.SUM, steps if steps == 1 else schedule.unrolled_steps(steps, row.precision)), fold


def _powers_of_two(first: int, last: int) -> list[int]:
    return [first << shift for shift in range((last // first).bit_length())]


def _shapes(isa: Isa, row: RowFormat, lanes: int, fold: int) -> Iterator[tuple[int, int, int, Shuffle]]:
    """Each (piece, window, live, shuffle) that the ISA can do."""
    block = BLOCK_BYTES // row.dtype.size
    for piece in _powers_of_two(fold, lanes if fold == 1 else block):
        room = piece // fold
        # Without a shuffle, a piece is one output's adjacent taps, or one tap of a pixel's adjacent channels.
        if room == 1 and (fold == 1 or row.pitch == 1):
            yield piece, piece, 1, Shuffle.NONE
        if fold == 1 and row.channel_step == 1 and row.channels <= room:
            yield piece, piece, row.channels, Shuffle.NONE
        if isa.has_byte_shuffle and 1 < piece <= block:
            whole_pixels = [*_powers_of_two(row.channels, room), room - room % row.channels]
            for live in sorted({*_powers_of_two(1, room), *whole_pixels} - {0}):
                yield piece, piece, live, Shuffle.BLOCK
    if row.dtype.size in isa.permute_sizes:
        for sources in range(1, isa.permute_sources + 1):
            if sources * lanes > block:
                yield lanes, sources * lanes, lanes // fold, Shuffle.WIDE


class _Lanes(NamedTuple):
    """For each lane of each vector of a row: its output pixel, and what a table has to add for its tap."""

    #: These two are (lane of the piece, piece), because NumPy is slow to reduce along a short last axis.
    pixels: Array
    places: Array
    #: (group, step, lane): where the lane's weight is in a table of weights.
    cells: Array


@memoised
def _lanes(fetch: WindowFetch, row: RowFormat, size_out: int, steps: int) -> _Lanes:
    # Folding sums block j of all vectors into block j of the result, so the vectors take blocks in turn.
    blocks = np.arange(fetch.fold * fetch.lanes).reshape(-1, fetch.fold, BLOCK_BYTES // row.dtype.size)
    slot, tap = np.divmod(blocks.transpose(1, 0, 2).ravel(), fetch.fold)
    piece, place = np.divmod(slot, fetch.piece // fetch.fold)
    # A dead lane repeats the last live one, and the last group is filled up with the last output.
    count, in_group = size_out * row.channels, piece * fetch.live + np.minimum(place, fetch.live - 1)
    outputs = np.minimum(np.arange(0, count, fetch.outputs)[:, None] + in_group, count - 1)
    pixels, channels = np.divmod(outputs, row.channels)
    places = tap * row.pitch + channels * row.channel_step
    taps = steps * fetch.fold
    cells = (pixels * taps + tap)[:, None, :] + np.arange(0, taps, fetch.fold)[:, None]
    return _Lanes(pixels.reshape(-1, fetch.piece).T.copy(), places.reshape(-1, fetch.piece).T.copy(), cells)


def _packed(fetch: WindowFetch, row: RowFormat, table: AxisTaps) -> PackedWindows | None:
    steps = -(-table.taps // fetch.fold)
    taps = steps * fetch.fold
    if row.dtype.is_float and not table.picks:
        # A tap without weight must still be a number, so it has to come from the row.
        if taps > table.size_in:
            return None
        if row.precision is not Precision.EXACT:
            table = table.widened(taps)
        elif taps != table.taps:
            return None

    lanes = _lanes(fetch, row, table.size_out, steps)
    places = (table.starts * row.pitch).take(lanes.pixels) + lanes.places
    further = _later_taps(fetch) * row.pitch
    offsets = places.min(axis=0) + min(further, 0)
    picks = places - offsets
    if picks.max() + max(further, 0) >= fetch.window:
        return None

    arguments: dict[str, int] = {"w.offsets": Table(offsets, DType.S64), "w.steps": steps}
    if fetch.shuffle is not Shuffle.NONE:
        arguments["w.picks"] = _shuffle_table(fetch, picks.T, row.dtype.size)
    if not table.picks:
        weights, arguments["w.weight_bits"] = weights_in(row.precision, table)
        if fetch.axis.blend is Blend.LERP:
            arguments["w.weights"] = Table(lerp_weights(weights).take(lanes.pixels.T), row.dtype)
        else:
            padded = np.zeros((table.size_out, taps), row.dtype.numpy)
            padded[:, : table.taps] = weights
            arguments["w.weights"] = Table(padded.take(lanes.cells), row.dtype)
    return PackedWindows(fetch, arguments, table)


def _shuffle_table(fetch: WindowFetch, picks: Array, size: int) -> Table:
    """One index as wide as a lane for each lane: a lane number, or the numbers of its bytes in its block."""
    unsigned = DType.integer(size, signed=False)
    if fetch.shuffle is Shuffle.WIDE:
        return Table(picks, unsigned)
    factor, first_bytes = _byte_numbering(size, fetch.piece)
    return Table(picks.reshape(-1, len(first_bytes)) * factor + first_bytes, unsigned)


@cache
def _byte_numbering(size: int, piece: int) -> tuple[int, Array]:
    """The bytes of lane i of a piece are numbered `i * factor`, plus those of the piece's first lane."""
    factor = size * int.from_bytes([1] * size, "little")
    first_lanes = np.arange(BLOCK_BYTES // size) // piece * piece
    return factor, first_lanes * factor + int.from_bytes(range(size), "little")
