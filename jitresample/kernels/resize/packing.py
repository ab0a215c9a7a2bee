"""Emits the packing of an axis's table into what a member reads. `pd/resize/` does the same in NumPy."""

from typing import NamedTuple

from ...model.dtypes import DType
from ...model.precision import Precision
from ...specs.resize.arguments import AxisArguments, RowArguments, Tile
from ...specs.resize.family import AxisForm, Lane, Member, PrepareSpec
from ...specs.resize.formulas import SourceRow, tile_of
from ..arena import Arena
from ..lang import Function, Pointer, Value, Variable
from ..lang.ops import maximum, minimum, where
from ..lang.records import record_at, store_record, word_count
from .maths import Maths
from .tables import Taps

F64, S64 = DType.F64, DType.S64
_ZEROS_AT_ONCE = 16


class AxisTable(NamedTuple):
    size_in: Value
    size_out: Value
    taps: Taps


class Weights(NamedTuple):
    """A table's weights as its precision has them, in the layout of `Taps`."""

    table: Pointer
    bits: Value


def filled_taps(form: AxisForm[Value], taps: Value) -> Value:
    """A fold is a power of two."""
    return (maximum(taps, form.filled_to) + (form.fold - 1)) & -form.fold


def takes(form: AxisForm[Value], axis: AxisTable) -> Value:
    taps = axis.taps.taps
    has_taps = (taps >= form.fewest_taps) & (taps <= form.most_taps) & (filled_taps(form, taps) <= axis.size_in)
    has_ratio = (form.stride == 0) | (axis.size_in == form.stride * axis.size_out)
    return has_taps & has_ratio & ((form.is_lerp == 0) | axis.taps.none_negative)


class Packer:
    """Packs the tables of one request for one member. `fits` turns false if they are beyond its limits."""

    def __init__(self, k: Function, spec: PrepareSpec, arena: Arena, member: Member[Value, Value]) -> None:
        self.k, self.arena, self.member, self.dtype = k, arena, member, spec.row_dtype
        self._weighs = spec.precision is not Precision.BITS
        self._lerps = spec.precision is Precision.FIXED
        self.fits: Variable = k.variable(k.constant(True, DType.BOOL))

    def _require(self, condition: Value) -> None:
        self.fits.set(self.fits.get() & condition)

    def axis(self, form: AxisForm[Value], axis: AxisTable, weights: Weights) -> AxisArguments[Value]:
        """Each output's start, and then its weights side by side. The last output is repeated to fill a unit."""
        k, table, taps = self.k, axis.taps, filled_taps(form, axis.taps.taps)
        spare, count = taps & form.pairs, axis.size_out + self.member.unit
        length = (taps + spare + 2 * form.aligns) & ~form.aligns
        starts = self.arena.keep(S64, count)
        for output in k.nonempty_loop(0, count):
            starts[output] = minimum(table.starts[minimum(output, axis.size_out - 1)], axis.size_in - taps)
        with k.when(form.stride != 0):
            self._require_period(form, axis)
        if not self._weighs:
            return AxisArguments(axis.size_out, starts.address, taps, k.index(0), k.index(1), k.index(0))

        packed = self.arena.keep(self.dtype, count * length + _ZEROS_AT_ONCE)
        for first in k.nonempty_loop(0, count * length, _ZEROS_AT_ONCE):
            (packed + first).store(k.constant(0, self.dtype, _ZEROS_AT_ONCE))
        for output in k.nonempty_loop(0, count):
            source = minimum(output, axis.size_out - 1)
            mine = packed + output * length
            moved = mine + (spare + (starts[output] & form.aligns) + table.starts[source] - starts[output])
            for tap in k.nonempty_loop(0, table.taps):
                moved[tap] = weights.table[tap * table.pitch + source].cast(self.dtype)
            if self._lerps:
                with k.when(form.is_lerp != 0):
                    mine[0] = mine[1] * -2
        return AxisArguments(
            axis.size_out, starts.address, taps, packed.address, length // form.taps_per_term, weights.bits
        )

    def _require_period(self, form: AxisForm[Value], axis: AxisTable) -> None:
        k, table = self.k, axis.taps
        for output in k.nonempty_loop(0, axis.size_out):
            self._require(table.starts[output] == output * form.stride + form.first_tap)
            for row in k.nonempty_loop(0, table.taps * table.pitch, table.pitch):
                self._require(table.weights[row + output] == table.weights[row])

    def row(
        self, form: AxisForm[Value], width: AxisArguments[Value], row: SourceRow[Value], size_in: Value
    ) -> RowArguments[Value]:
        """For a window fetch, goes on from what `axis` has packed to a table entry for each lane."""
        k, window = self.k, self.member.window
        offsets, picks, weights = k.variable(0), k.variable(0), k.variable(width.weights)
        with k.when(window.lanes != 0):
            periods = (width.outputs + (self.member.unit - 1)) // self.member.unit
            spare = where(window.is_inside != 0, (size_in - 1) * row.pitch + row.run - window.window, 2**62)
            self._require(spare >= 0)
            tables = self._windows(width, periods, row.pitch, row.lowest_channel + spare)
            for variable, table in zip((offsets, picks), tables, strict=True):
                variable.set(table.address)
            if self._weighs:
                with k.when(self.fits.get()):
                    weights.set(self._lane_weights(form, width, periods).address)
        return RowArguments(width._replace(weights=weights.get()), offsets.get(), picks.get())

    def _lane(self, number: Value) -> Lane[Value]:
        lane: Lane[Value] = record_at(Pointer.at(self.member.window.pattern, S64), Lane, number)
        return lane

    def _windows(
        self, width: AxisArguments[Value], periods: Value, pitch: Value, last: Value
    ) -> tuple[Pointer, Pointer]:
        """No window starts after `last`."""
        k, window, unit = self.k, self.member.window, self.member.unit
        entry = DType.integer(self.dtype.size, signed=False)
        offsets = self.arena.keep(S64, periods * (window.lanes // window.piece))
        picks, places = self.arena.keep(entry, periods * window.lanes), self.arena.lend(S64, window.lanes)
        period, pieces = k.variable(0), k.variable(0)
        for _ in k.repeat_while(lambda: (period.get() < periods) & self.fits.get()):
            starts, its_picks = Pointer.at(width.starts, S64) + period.get() * unit, picks + period.get() * window.lanes
            for first in k.nonempty_loop(0, window.lanes, window.piece):
                lowest, highest = k.variable(2**62), k.variable(-(2**62))
                for lane in k.nonempty_loop(first, first + window.piece):
                    places[lane] = place = starts[self._lane(lane).pixel] * pitch + self._lane(lane).place
                    lowest.set(minimum(lowest.get(), place))
                    highest.set(maximum(highest.get(), place))
                self._require(highest.get() - lowest.get() + abs(window.further) < window.window)
                offsets[pieces.get()] = offset = minimum(lowest.get() + minimum(window.further, 0), last)
                pieces.set(pieces.get() + 1)
                for lane in k.nonempty_loop(first, first + window.piece):
                    its_picks[lane] = ((places[lane] - offset) * window.factor + self._lane(lane).first).cast(entry)
            period.set(period.get() + 1)
        return offsets, picks

    def _lane_weights(self, form: AxisForm[Value], width: AxisArguments[Value], periods: Value) -> Pointer:
        k, window, unit = self.k, self.member.window, self.member.unit
        count = window.lanes * width.terms
        # Where each weight of a period lies among those of its outputs.
        cells, cell = self.arena.lend(S64, count), k.variable(0)
        for first in k.nonempty_loop(0, window.lanes, window.bundle_lanes):
            for term in k.nonempty_loop(0, width.terms):
                for lane in k.nonempty_loop(first, first + window.bundle_lanes):
                    cells[cell.get()] = self._lane(lane).pixel * width.taps + self._lane(lane).tap + term * form.fold
                    cell.set(cell.get() + 1)
        packed = self.arena.keep(self.dtype, periods * count)
        for period in k.nonempty_loop(0, periods):
            source, target = Pointer.at(width.weights, self.dtype) + period * unit * width.taps, packed + period * count
            for each in k.nonempty_loop(0, count):
                target[each] = source[cells[each]]
        return packed

    def tiles(self, row: SourceRow[Value], axis: AxisTable, width: AxisArguments[Value]) -> tuple[Value, Value]:
        """Their table and their count. The last takes the remainder, so it may be twice as long as the others."""
        k, limits, unit, starts = self.k, self.member.extents, self.member.unit, Pointer.at(width.starts, S64)
        by_source = maximum(limits.most_src - 2 * width.taps, 0).cast(F64) / axis.taps.facts.spacing
        pixels = maximum(minimum(by_source, limits.most_dst.cast(F64)).cast(S64) // (2 * unit), 1) * unit
        count = maximum(axis.size_out // pixels, 1)
        tiles = self.arena.keep(S64, count * word_count(Tile))
        for number in k.nonempty_loop(0, count):
            begin = number * pixels
            end = where(number == count - 1, axis.size_out, begin + pixels)
            tile = tile_of(Maths(k), row, axis.size_in, begin, end, starts[begin], starts[end - 1] + width.taps)
            self._require((tile.dst_pixels >= limits.fewest_dst) & (tile.dst_pixels <= limits.most_dst))
            self._require((tile.src_length >= limits.shortest_src) & (tile.src_pixels <= limits.most_src))
            store_record(tiles, tile, number)
        return tiles.address, count
