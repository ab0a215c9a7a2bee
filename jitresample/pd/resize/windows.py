"""The shapes that the pieces of a `WindowFetch` can have, and what each costs."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES, Isa
from ...model.machine import Machine, ResizeCosts
from ...model.precision import Precision
from ...specs.resize.fetches import ByteWindowFetch, Shuffle, WindowFetch
from ...specs.resize.reducers import AxisSpec, Blend
from .taps import AxisTaps
from .weights import cheapest_blend, unrolled_terms


class RowFormat(NamedTuple):
    """A source row as the fetch finds it."""

    precision: Precision
    dtype: DType
    channels: int
    #: The distance from a pixel to the next, and from a channel to the next. Either may be negative.
    pitch: int
    channel_step: int
    #: How many such rows are filtered at once; 0 without bands.
    band_rows: int
    #: How many there are, as far as that matters.
    rows: int
    #: The fold that float sums must have; 0 where any gives the same bits.
    fold: int
    #: How many rows of an 8-bit source it is a blend of, if a fetch may read those instead; else 0.
    byte_rows: int
    #: Whether its elements are whole 8-bit levels, which a band may hold as bytes.
    in_levels: bool


def window_candidates(machine: Machine, row: RowFormat, table: AxisTaps) -> Iterator[tuple[float, WindowFetch]]:
    """The cheapest first. Most shapes that cannot hold the taps are plain from the average ratio, and are left out."""
    ratio = (table.extent[1] - table.extent[0] - table.taps) / max(table.size_out - 1, 1)
    candidates = _candidates(machine, row._replace(rows=0), table.taps, cheapest_blend(row.precision, table))
    if row.byte_rows:
        spared = machine.costs.buffered_bytes * (1 + row.byte_rows) * ratio * row.pitch / row.channels
        spared /= machine.isa.lanes(row.dtype)
        costed = [(cost - spared * fetch.cuts_source_rows, cost, fetch) for cost, fetch in candidates]
        # A cost ranks the members of a family too, and so has to stay above zero.
        candidates = [(max(net, cost / 4), fetch) for net, cost, fetch in sorted(costed, key=lambda each: each[0])]
    return ((cost, fetch) for cost, fetch in candidates if ratio <= steepest_ratio(fetch, row.channels, row.pitch))


def steepest_ratio(fetch: WindowFetch, channels: int, pitch: int) -> float:
    """The most source pixels from an output to the next, on average, at which a window may hold its taps."""
    spare_pixels = (fetch.window - 1) // abs(pitch) - (fetch.fold - 1) - later_taps(fetch)
    gaps = (fetch.live - 1) // channels
    return -1 if spare_pixels < 0 else (spare_pixels + 0.01) / gaps if gaps else math.inf


def later_taps(fetch: WindowFetch) -> int:
    """How many taps a window must hold beyond those of the first term."""
    if not fetch.shared:
        return 0
    return 1 if fetch.axis.blend is Blend.LERP else (fetch.axis.terms - 1) * fetch.fold


def _window_cost(costs: ResizeCosts, fetch: WindowFetch, terms: int) -> float:
    """Rough cycles per output."""
    loads = _load_cost(costs, fetch, fetch.window) / (terms if fetch.shared else 1)
    vector = loads + _shuffle_cost(costs, fetch) + costs.window_term
    return _cost_per_output(costs, fetch, terms * vector)


def _byte_window_cost(costs: ResizeCosts, fetch: ByteWindowFetch, taps: int, rows: int) -> float:
    """As `_window_cost`. Its window counts bytes, of which a lane has two."""
    vector = _load_cost(costs, fetch, fetch.window // 2) + _shuffle_cost(costs, fetch)
    return _cost_per_output(costs, fetch, rows * vector + costs.byte_sample * (rows * taps))


def _load_cost(costs: ResizeCosts, fetch: WindowFetch, window_lanes: int) -> float:
    pieces = fetch.lanes // fetch.piece
    return costs.piece_load * pieces * window_lanes / fetch.piece + costs.piece_join * (pieces - 1)


def _shuffle_cost(costs: ResizeCosts, fetch: WindowFetch) -> float:
    return {Shuffle.NONE: 0, Shuffle.SEGMENT: costs.segment_shuffle, Shuffle.WIDE: costs.wide_shuffle}[fetch.shuffle]


def _cost_per_output(costs: ResizeCosts, fetch: WindowFetch, of_terms: float) -> float:
    """`of_terms` is the cost of all terms of one vector. A bundle with dead lanes takes a cycle to close them up."""
    vector = of_terms + costs.piece_address * (fetch.lanes // fetch.piece) + costs.window_sum
    return (fetch.fold * vector + (fetch.outputs < fetch.lanes)) / fetch.outputs


def _rows_per_loop(axis: AxisSpec, fold: int, rows: int) -> int:
    """A loop over taps wants four sums at once, to hide their latency and to share its overhead."""
    return 1 if axis.terms else min(max(4 // fold, 1), rows)


@lru_cache(maxsize=512)
def _candidates(machine: Machine, row: RowFormat, taps: int, blend: Blend) -> list[tuple[float, WindowFetch]]:
    lanes, rows, costed = machine.isa.lanes(row.dtype), row.band_rows, []
    for axis, fold in _sums(machine, row, taps, blend):
        terms, together = -(-taps // fold), _rows_per_loop(axis, fold, rows)
        for piece, window, live, shuffle in _shapes(machine.isa, row, lanes, fold):
            can_share = axis.terms > 0 and terms > 1 and shuffle is not Shuffle.NONE
            for shared in [False, True][: 1 + can_share]:
                fetch = WindowFetch(axis, lanes, fold, piece, window, live, shuffle, shared, rows, together)
                costed.append((_window_cost(machine.costs, fetch, terms), fetch))
    if row.byte_rows and blend is not Blend.SUM:
        # The addresses of the source rows stay in registers.
        at_once = max(rows // row.byte_rows, 1)
        for piece, window, live, shuffle in _byte_shapes(machine.isa, row, lanes):
            fetch = ByteWindowFetch(AxisSpec(blend), lanes, 1, piece, window, live, shuffle, taps > 1, at_once)
            costed.append((_byte_window_cost(machine.costs, fetch, taps, row.byte_rows), fetch))
    return sorted(costed, key=lambda each: each[0])


def _sums(machine: Machine, row: RowFormat, taps: int, blend: Blend) -> Iterator[tuple[AxisSpec, int]]:
    """Each form that the sum of an output's taps can take, with its fold."""
    if blend in (Blend.PICK, Blend.LERP):
        yield AxisSpec(blend), 1
    if blend is not Blend.PICK:
        fewest = row.precision.taps_per_term
        most = min(SEGMENT_BYTES // row.dtype.size, max(fewest, 2 * taps - 1))
        for fold in [row.fold] if row.fold else _powers_of_two(fewest, most):
            terms = -(-taps // fold)
            yield AxisSpec(Blend.SUM, terms if terms == 1 else unrolled_terms(machine, terms, row.precision)), fold


def _powers_of_two(first: int, last: int) -> list[int]:
    return [first << shift for shift in range((last // first).bit_length())]


def _shapes(isa: Isa, row: RowFormat, lanes: int, fold: int) -> Iterator[tuple[int, int, int, Shuffle]]:
    """Each (piece, window, live, shuffle) that the ISA can do."""
    segment = SEGMENT_BYTES // row.dtype.size
    for piece in _powers_of_two(fold, lanes if fold == 1 else segment):
        room = piece // fold
        # Without a shuffle, a piece is one output's adjacent taps, or one tap of a pixel's adjacent channels.
        if room == 1 and (fold == 1 or row.pitch == 1):
            yield piece, piece, 1, Shuffle.NONE
        if fold == 1 and row.channel_step == 1 and row.channels <= room:
            yield piece, piece, row.channels, Shuffle.NONE
        if isa.has_byte_shuffle and 1 < piece <= segment:
            for live in _live_outputs(row, room):
                yield piece, piece, live, Shuffle.SEGMENT
    if row.dtype.size in isa.permute_sizes:
        for sources in range(1, isa.permute_sources + 1):
            if sources * lanes > segment:
                yield lanes, sources * lanes, lanes // fold, Shuffle.WIDE


def _byte_shapes(isa: Isa, row: RowFormat, lanes: int) -> Iterator[tuple[int, int, int, Shuffle]]:
    """As `_shapes`. A lane has two bytes."""
    for piece in _powers_of_two(2, SEGMENT_BYTES // 2) if isa.has_byte_shuffle else ():
        yield from ((piece, 2 * piece, live, Shuffle.SEGMENT) for live in _live_outputs(row, piece))
    for sources in range(1, isa.permute_sources + 1) if 1 in isa.permute_sizes else ():
        for live in sorted({lanes, lanes * 3 // 4, lanes // 2}):
            yield lanes, 2 * sources * lanes, live, Shuffle.WIDE


def _live_outputs(row: RowFormat, room: int) -> list[int]:
    whole_pixels = [*_powers_of_two(row.channels, room), room - room % row.channels]
    return sorted({*_powers_of_two(1, room), *whole_pixels} - {0})
