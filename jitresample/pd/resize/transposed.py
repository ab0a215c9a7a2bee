"""The shape of a `TransposedFetch`, its cost and its tables."""

import numpy as np

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.machine import Machine
from ...specs.arguments import Table
from ...specs.launch import Declined
from ...specs.resize.arguments import AxisArguments, RowArguments
from ...specs.resize.fetches import TransposedFetch
from ...specs.resize.reducers import AxisSpec, Blend
from .packing import padded_weights
from .taps import AxisTaps
from .weights import weights_in
from .windows import RowFormat


def transposed_refusal(machine: Machine, row: RowFormat, table: AxisTaps) -> Declined | None:
    if not row.band_rows or table.taps <= machine.unrolled_taps:
        return Declined("it needs bands and many taps")
    if row.fold > 1:
        return Declined("these floats are summed across lanes")
    is_narrow = row.channels <= machine.narrow_pixel and 0 < row.pitch <= machine.narrow_pixel
    return None if is_narrow and table.ascends else Declined("the pixels are wide or out of order")


def transposed_fetch(machine: Machine, row: RowFormat) -> TransposedFetch:
    per_word, channels = row.precision.taps_per_term, row.channels
    rows, segment = (each // per_word for each in (machine.isa.lanes(row.dtype), SEGMENT_BYTES // row.dtype.size))
    side = max(rows // 2, segment)
    # Enough sums at once hide the latency of each.
    together = min(4 if channels <= 2 else 2, side)
    places = tuple(range(0, channels * row.channel_step, row.channel_step))
    kept_pixels = machine.column_bytes // (channels * rows * row.dtype.size)
    shape = rows, side, per_word, row.pitch, places, together, kept_pixels
    return TransposedFetch(AxisSpec(Blend.SUM, 0), *shape, row.in_levels)


def _terms(fetch: TransposedFetch, taps: int) -> int:
    return (taps + 2 * (fetch.per_word - 1)) // fetch.per_word


def transposed_cost(machine: Machine, fetch: TransposedFetch, row: RowFormat, table: AxisTaps) -> float:
    """Rough cycles per output."""
    costs, ratio = machine.costs, table.spacing
    # Bytes come in for less than the widening that they spare.
    columns = costs.byte_columns if fetch.of_bytes else (ratio * row.pitch / row.channels + 1) / fetch.per_word
    # A short band costs as much as a full one.
    filled = row.rows / (row.rows + -row.rows % fetch.rows)
    cycles = columns * costs.column + _terms(fetch, table.taps) * costs.column_term + costs.column_sum
    return cycles / (fetch.rows * filled)


def pack_transposed(fetch: TransposedFetch, row: RowFormat, table: AxisTaps) -> RowArguments[int]:
    """The last stretch is filled up with the last pixel."""
    pixels = np.minimum(np.arange(table.size_out + -table.size_out % fetch.stretch), table.size_out - 1)
    weights, bits = weights_in(row.precision, table)
    starts, terms = table.starts[pixels], _terms(fetch, table.taps)
    packed = Table(padded_weights(weights[pixels], starts % fetch.per_word, terms * fetch.per_word), row.dtype)
    return RowArguments(AxisArguments(table.size_out, Table(starts, DType.S64), table.taps, packed, terms, bits), 0, 0)
