"""The window of a filter that antialiasing has widened. Its size comes with the matrix."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ...model import filters
from ...model.dtypes import DType
from ...model.options import Algorithm
from ...specs.sampling.fetches import AcrossPixels
from ...specs.sampling.kernel import Extension
from ...specs.sampling.positions import Widening
from ..lang import Pointer, Span, Value, ops
from ..lang.convert import convert
from ..lang.ops import all_lanes, any_lane, clamp, floor, minimum, where
from .borders import FARTHEST, as_index, next_phase, phase_of
from .footprints import Footprints
from .pixels import load_columns
from .positions import Coordinate, MatrixView
from .windows import Planes, Term

# A weight below this is the rounding error of one that is zero.
_SLIVERS = {DType.F32: 2.0**-20, DType.F64: 2.0**-44}


class _Side(NamedTuple):
    """A window along one axis."""

    #: Its first tap, a whole float64 that may be far outside, and how far that lies from the position.
    first: Value
    distance: Value
    taps: Value


class _Tap(NamedTuple):
    """Some axes of a tap."""

    offset: Value
    is_inside: Value | None

    def joined(self, other: "_Tap") -> "_Tap":
        flags = [each for each in (self.is_inside, other.is_inside) if each is not None]
        return _Tap(self.offset + other.offset, reduce(operator.and_, flags) if flags else None)


class WidenedFilter:
    """That of one image."""

    def __init__(self, tables: Footprints, image: Value | int, row_weights: Value) -> None:
        k, spec = self.k, self.spec = tables.k, tables.spec
        self.tables, matrix = tables, MatrixView(k, spec, tables.arguments, image)
        self.is_along_axes = spec.positions.widening is Widening.ALONG_AXES
        self.row_weights = k.scratch(row_weights, spec.tap_dtype)
        self._taps = [matrix.widening(0, axis) for axis in spec.axes]
        self._cubic_a = matrix.widening(0, spec.rank).cast(spec.tap_dtype)
        rows = range(1, spec.positions.widening.rows(spec.rank))
        self.factors = [[matrix.widening(row, axis).cast(spec.tap_dtype) for axis in spec.axes] for row in rows]

    def weight(self, distance: Value, linear: bool) -> Value:
        is_linear = linear or self.spec.algorithm is Algorithm.LINEAR
        shape = filters.LINEAR if is_linear else filters.cubic(self._cubic_a)  # type: ignore[arg-type]
        weight = shape.weight(ops, distance)
        return where((weight if is_linear else abs(weight)) > _SLIVERS[distance.dtype], weight, 0)

    def windows(
        self, coordinates: Sequence[Coordinate], fetch: AcrossPixels, planes: Planes
    ) -> Iterator["WidenedWindow | None"]:
        """Emits the body once for each zone. It gets None where all taps are outside."""
        k, spec, axes = self.k, self.spec, self.tables.axes
        sides = [self._side(at.position, taps) for at, taps in zip(coordinates, self._taps, strict=True)]
        spare = [self.tables.arguments.overread, *[k.index(0)] * (spec.rank - 1)]
        interior, touching = [], []
        for side, axis, more in zip(sides, axes, spare, strict=True):
            begin, end, size = (k.index(each) for each in (*axis.held, axis.size))
            interior.append(_between(side.first, begin, end - side.taps - more))
            touching.append(_between(side.first, 1 - side.taps, size - 1))
        for is_interior in k.either(all_lanes(reduce(operator.and_, interior)), likely=True):
            if is_interior or spec.extension is not Extension.FILL:
                yield WidenedWindow(self, sides, fetch, planes, is_interior, None)
                continue
            touches = reduce(operator.and_, touching)
            for is_border in k.either(any_lane(touches)):
                yield WidenedWindow(self, sides, fetch, planes, False, touches) if is_border else None

    def _side(self, position: Value, taps: Value) -> _Side:
        start = clamp(position - taps * 0.5, -FARTHEST, FARTHEST)
        distance = (floor(start) - start) + (1 - taps * 0.5)
        return _Side(floor(start) + 1, distance.cast(self.spec.tap_dtype), self.k.index(taps))


def _between(value: Value, low: Value, high: Value) -> Value:
    return (value >= low.cast(value.dtype)) & (value <= high.cast(value.dtype))


class WidenedWindow:
    """Every zone has the same terms in the same order, so no result depends on its neighbours in the vector."""

    is_normalised = False

    def __init__(
        self,
        shape: WidenedFilter,
        sides: Sequence[_Side],
        fetch: AcrossPixels,
        planes: Planes,
        is_interior: bool,
        touches: Value | None,
    ) -> None:
        self._k, self._spec, self._axes = shape.k, shape.spec, shape.tables.axes
        self._shape, self._sides, self._fetch, self._planes = shape, sides, fetch, planes
        self._is_interior = is_interior
        #: The outputs that are more than fill, unless all are.
        self.touches = touches
        if is_interior:
            firsts = [
                axis.held_offset(as_index(side.first, self._spec)) for axis, side in zip(self._axes, sides, strict=True)
            ]
            self._offsets = self._of_each_lane(reduce(operator.add, firsts))

    def rows(self, *, linear: bool) -> Iterator[Iterator[Term]]:
        if self._shape.is_along_axes:
            for tap in self._k.nonempty_loop(0, self._sides[0].taps):
                self._shape.row_weights[self._span(tap)] = self._weight_along(0, tap, linear)
        origin = self._k.index(0) if self._is_interior else self._k.constant(0, self._spec.offset_dtype)
        return self._rows(linear, (), _Tap(origin, None))

    def _rows(self, linear: bool, outer: tuple[Value, ...], row: _Tap) -> Iterator[Iterator[Term]]:
        """`outer` has the row's tap along the axes from y on, as far as they are known."""
        if axis := self._spec.rank - 1 - len(outer):
            for tap, place in self._along(axis):
                yield from self._rows(linear, (tap, *outer), row.joined(place))
        else:
            yield self._terms(linear, outer, row)

    def _terms(self, linear: bool, outer: tuple[Value, ...], row: _Tap) -> Iterator[Term]:
        shape, samples = self._shape, self._in_pieces(row) if self._is_interior else self._one_by_one(row)
        if shape.is_along_axes:
            of_row = reduce(operator.mul, [self._weight_along(axis, tap, linear) for axis, tap in enumerate(outer, 1)])
            yield from (Term(values, of_row * shape.row_weights[self._span(tap)]) for tap, values in samples)
            return
        distances = [self._distance(axis, tap) for axis, tap in enumerate(outer, 1)]
        starts = [reduce(operator.add, map(operator.mul, factors[1:], distances)) for factors in shape.factors]
        for tap, values in samples:
            along_x = self._distance(0, tap)
            turned = [factors[0] * along_x + start for factors, start in zip(shape.factors, starts, strict=True)]
            yield Term(values, reduce(operator.mul, [shape.weight(each, linear) for each in turned]))

    def _span(self, tap: Value) -> Span:
        return Span(tap * self._spec.lanes, self._spec.lanes)

    def _distance(self, axis: int, tap: Value) -> Value:
        return self._sides[axis].distance + tap.cast(self._spec.tap_dtype)

    def _weight_along(self, axis: int, tap: Value, linear: bool) -> Value:
        return self._shape.weight(self._distance(axis, tap) * self._shape.factors[0][axis], linear)

    def _along(self, number: int) -> Iterator[tuple[Value, _Tap]]:
        """Loops over the taps of an axis. In the interior their offsets are scalars, and count from the first."""
        k, spec, axis, side = self._k, self._spec, self._axes[number], self._sides[number]
        if self._is_interior:
            yield from ((tap, _Tap(tap * k.index(axis.stride), None)) for tap in k.nonempty_loop(0, side.taps))
        elif spec.extension is Extension.REPEAT:
            phase = k.variable(phase_of(spec, side.first, axis.period))
            for tap in k.nonempty_loop(0, side.taps):
                yield tap, _Tap(axis.offset(minimum(phase.get(), axis.mirror - phase.get())), None)
                phase.set(next_phase(phase.get(), axis.period))
        else:
            first = as_index(clamp(side.first, (-side.taps).cast(DType.F64), axis.size.cast(DType.F64)), spec)
            for tap in k.nonempty_loop(0, side.taps):
                index = first + tap.cast(first.dtype)
                nearest = clamp(index, 0, axis.size - 1)
                yield tap, _Tap(axis.offset(nearest), nearest == index if spec.has_fill else None)

    def _in_pieces(self, row: _Tap) -> Iterator[tuple[Value, list[Value]]]:
        k, fetch, count = self._k, self._fetch, self._spec.taps_per_piece if self._fetch.pitch else 1
        for first in k.nonempty_loop(0, self._sides[0].taps, count):
            pieces = self._loaded(row.offset + first * k.index(self._axes[0].stride), self._offsets, fetch.piece)
            for tap in range(count):
                yield first + tap, self._values([columns[tap * fetch.pitch :] for columns in pieces])

    def _one_by_one(self, row: _Tap) -> Iterator[tuple[Value, list[Value]]]:
        run = self._fetch.run
        fills = self._planes.outside(run, self._spec.lanes)
        for tap, place in self._along(0):
            offsets, is_inside = row.joined(place)
            values = self._values(self._loaded(0, self._of_each_lane(offsets), run))
            if is_inside is not None:
                values = [where(is_inside, value, fill) for value, fill in zip(values, fills, strict=True)]
            yield tap, values

    def _of_each_lane(self, offsets: Value) -> list[Value]:
        """By way of memory, since a load is quicker than taking a lane out of a register."""
        table: Pointer = self._shape.tables.first_offsets
        table[Span(0, offsets.lanes)] = offsets
        return [self._k.index(table.opaque()[lane]) for lane in range(offsets.lanes)]

    def _loaded(self, shared: Value | int, offsets: Sequence[Value], count: int) -> list[list[Value]]:
        starts = [plane + shared for plane in self._planes.firsts]
        return [load_columns([start + offset for offset in offsets], count) for start in starts]

    def _values(self, pixels: Sequence[Sequence[Value]]) -> list[Value]:
        return [convert(each, self._spec.value_dtype) for columns in pixels for each in columns[: self._fetch.run]]
