"""Fills the tables of footprints for a stretch, once for all channels."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ...model.borders import Fold
from ...model.options import Algorithm
from ...specs.sampling.kernel import Extension
from ..lang import Span, Value
from ..lang.ops import all_lanes, any_lane, clamp, minimum, where
from ..lang.shuffles import shuffle
from . import borders
from .axes import Axis
from .borders import AxisFootprint, as_index
from .footprints import Footprints, Zone
from .positions import Coordinate, as_rounded
from .walk import Stretch
from .weights import fixed_point_weights, moved_weights, tap_slopes, tap_weights, weight_left_over


class Interval(NamedTuple):
    """The samples `begin` to `end` of an axis."""

    begin: Value
    end: Value


class _Entry(NamedTuple):
    """A tap at the border. The offset of one that is outside is that of the nearest sample."""

    offset: Value
    is_inside: Value

    def joined(self, other: "_Entry") -> "_Entry":
        return _Entry(self.offset + other.offset, self.is_inside & other.is_inside)


class _Flags(NamedTuple):
    """What the tables of these names get. Each is empty where there is no need to ask."""

    is_inside: list[Value]
    is_second: list[Value]
    #: The footprints that are more than fill.
    touches: Value | None = None


def locate(tables: Footprints, stretch: Stretch, interval: Interval | None = None) -> None:
    """`interval` narrows the outermost axis."""
    locator = _Locator(tables, stretch, interval)
    for x in tables.vectors(stretch):
        locator.tabulate(x)


def locate_ahead(tables: Footprints, stretch: Stretch, lead: int) -> Iterator[Span]:
    """Yields the vectors of the stretch, while it locates those that are `lead` vectors further on."""
    k, lanes, locator = tables.k, tables.spec.lanes, _Locator(tables, stretch, None)
    for x in k.nonempty_loop(-lead * lanes, stretch.pixels, lanes):
        with k.when(x < stretch.pixels - lead * lanes):
            locator.tabulate(Span(x + lead * lanes, lanes))
        with k.when(x >= 0):
            yield Span(x, lanes)


class _Locator:
    def __init__(self, tables: Footprints, stretch: Stretch, interval: Interval | None) -> None:
        self.k, self.spec, self.tables = tables.k, tables.spec, tables
        self.positions, self.axes = tables.positions.along(stretch), tables.axes
        self.intervals = [Interval(self.k.index(0), self.k.index(axis.size)) for axis in self.axes]
        self.held = [Interval(*map(self.k.index, axis.held)) for axis in self.axes]
        if interval:
            self.intervals[-1] = self.held[-1] = interval

    def tabulate(self, x: Span) -> None:
        """Takes each vector in turn."""
        k, spec, coordinates = self.k, self.spec, self.positions(x)
        for axis, each in enumerate(coordinates if spec.slopes else ()):
            self.tables.position_slopes(axis)[x] = each.slope.cast(spec.tap_dtype)
        # A fetch may load a few pixels past a footprint, and these must be inside too.
        reaches = [self.tables.arguments.overread + spec.taps, *[k.index(spec.taps)] * (spec.rank - 1)]
        interior = [(held.begin, held.end - reach) for held, reach in zip(self.held, reaches, strict=True)]
        if spec.fold and (spec.taps == 1 or (spec.taps == 2 and spec.positions.as_words)):
            # The taps of a position that is just outside may be rounded into the source.
            interior = [(low + 1, high - (2 - spec.taps)) for low, high in interior]
        for is_interior in k.either(all_lanes(self._starts_within(coordinates, interior)), likely=True):
            if is_interior:
                self._interior(x, coordinates)
            elif spec.fold:
                self._folded_or_outside(x, coordinates)
            elif spec.extension is Extension.FILL:
                self._border_or_outside(x, coordinates)
            else:
                self._border(x, list(map(self._brought_inside, self.axes, coordinates)))

    def _starts_within(self, coordinates: Sequence[Coordinate], limits: Sequence[tuple[Value, Value]]) -> Value:
        """Whether the first tap along each axis lies between that axis's limits."""
        tests = []
        for each, ends in zip(coordinates, limits, strict=True):
            low, high = ((end + self.spec.taps_before).cast(each.base.dtype) for end in ends)
            tests += [each.base >= low, each.base <= high]
        return reduce(operator.and_, tests)

    def _interior(self, x: Span, coordinates: Sequence[Coordinate]) -> None:
        spec, tables = self.spec, self.tables
        offsets = [
            axis.held_offset(as_index(each.base, spec) - spec.taps_before)
            for each, axis in zip(coordinates, self.axes, strict=True)
        ]
        first_offsets = reduce(operator.add, offsets)
        tables.first_offsets[x] = first_offsets
        if spec.finds_windows:
            self._find_windows(x, offsets[0], first_offsets)
        else:
            tables.zones[x] = Zone.INTERIOR
        self._weigh(x, [each.fraction for each in coordinates], _Flags([], []))

    def _find_windows(self, x: Span, columns: Value, first_offsets: Value) -> None:
        """Each output asks for the window that has its tap in its own lane. Those of the two ends may serve all."""
        lanes, dtype = self.k.iota(x.lanes, columns.dtype), columns.dtype
        starts = first_offsets - lanes
        in_first, in_last = (starts == shuffle(starts, [end] * x.lanes) for end in (0, x.lanes - 1))
        length = self.tables.sizes.src_sizes[2].cast(dtype)
        within_row = (columns >= lanes) & (columns - lanes <= length - (x.lanes + self.spec.taps - 1))
        is_served = all_lanes((in_first | in_last) & within_row)
        self.tables.zones[x] = where(is_served, self.k.constant(Zone.WINDOWS, dtype), Zone.INTERIOR)
        self.tables.is_in_first_window[x] = -in_first.cast(dtype)

    def _border_or_outside(self, x: Span, coordinates: Sequence[Coordinate]) -> None:
        touching = [(interval.begin - (self.spec.taps - 1), interval.end - 1) for interval in self.intervals]
        touches = self._starts_within(coordinates, touching)
        # A footprint that is all fill has no slope, whatever the fill is and whichever footprints share its vector.
        for slopes in map(self.tables.position_slopes, range(self.spec.rank if self.spec.slopes else 0)):
            slopes[x] = where(touches, slopes[x], 0)
        for _ in self._unless_outside(x, touches):
            self._border(x, [borders.filled(self.spec, each, touches) for each in coordinates], touches)

    def _folded_or_outside(self, x: Span, coordinates: Sequence[Coordinate]) -> None:
        spec, axes = self.spec, self.axes
        given = [at.position if at.unrounded is None else at.unrounded for at in coordinates]
        positions = [borders.with_fold(spec, at, axis.size) for at, axis in zip(given, axes, strict=True)]
        touches = reduce(operator.and_, [each == each for each in positions])
        for _ in self._unless_outside(x, touches):
            numbers = [where(touches, as_rounded(each, spec), spec.taps_before) for each in positions]
            kept = zip(numbers, axes, strict=True)
            # These folds leave a position inside, where no tap outside has weight in so short a filter.
            if spec.fold in (Fold.DROP, Fold.OVERLAP) and spec.taps <= 2:
                self._border(x, [borders.clamped(spec, position, axis.size) for position, axis in kept], touches)
            else:
                self._border(x, [borders.repeated(spec, *each) for each in kept], touches)

    def _unless_outside(self, x: Span, touches: Value) -> Iterator[None]:
        for is_border in self.k.either(any_lane(touches)):
            if is_border:
                yield
            else:
                self.tables.zones[x] = Zone.OUTSIDE
                self.tables.first_offsets[x] = 0

    def _brought_inside(self, axis: Axis, at: Coordinate) -> AxisFootprint:
        if self.spec.extension is Extension.CLAMP:
            return borders.clamped(self.spec, at.position, axis.size)
        return borders.repeated(self.spec, at.position, axis)

    def _border(self, x: Span, along_axes: Sequence[AxisFootprint], touches: Value | None = None) -> None:
        spec, tables = self.spec, self.tables
        axes = [
            [self._entry(axis, index, interval) for index in footprint.indices]
            for axis, footprint, interval in zip(self.axes, along_axes, self.intervals, strict=True)
        ]
        if spec.fold and touches is not None:
            axes = [[each._replace(is_inside=touches) for each in taps] for taps in axes]
        is_second = []
        if spec.loads_pairs:
            columns, (begin, end) = along_axes[0].indices, self.axes[0].held
            left = clamp(minimum(*columns), begin, end - 2)
            axes[0] = [each._replace(offset=self.axes[0].held_offset(left)) for each in axes[0]]
            is_second = [column > left for column in columns]
        if spec.tabulates_corners:
            entries = [reduce(_Entry.joined, corner) for corner in itertools.product(*reversed(axes))]
        else:
            entries = list(itertools.chain(*axes))

        tables.zones[x] = Zone.BORDER
        # This one only steers a prefetch.
        tables.first_offsets[x] = reduce(operator.add, [taps[0].offset for taps in axes])
        for number in range(0, len(entries), 2 if spec.loads_pairs else 1):
            tables.offsets(number)[x] = entries[number].offset
        flags = _Flags([entry.is_inside for entry in entries if tables.taps_may_be_outside], is_second, touches)
        self._weigh(x, [footprint.fraction for footprint in along_axes], flags)

    def _entry(self, axis: Axis, index: Value, interval: Interval) -> _Entry:
        begin, end = (each.cast(self.spec.offset_dtype) for each in interval)
        nearest = clamp(index, begin, end - 1) if self.tables.taps_may_be_outside else index
        return _Entry(axis.offset(nearest), nearest == index)

    def _weigh(self, x: Span, fractions: Sequence[Value], flags: _Flags) -> None:
        spec, tables = self.spec, self.tables
        if spec.is_fixed_point:
            self._weigh_in_fixed_point(x, fractions, flags)
            return
        for entry, flag in enumerate(flags.is_inside):
            tables.is_inside(entry)[x] = -flag.cast(spec.offset_dtype)
        for tap, flag in enumerate(flags.is_second):
            tables.is_second(tap)[x] = -flag.cast(spec.offset_dtype)
        for axis, each in enumerate(fractions if spec.taps > 1 else ()):
            fraction = each.cast(spec.tap_dtype)
            if spec.algorithm is Algorithm.LINEAR:
                # Its weights take less time to work out than to store and load.
                tables.weights(axis, 0)[x] = fraction
                continue
            if spec.keeps_fractions:
                tables.fractions(axis)[x] = fraction
            for tap, weight in enumerate(tap_weights(spec.stencil, fraction, spec.may_fuse)):
                # A spline's weights sum to one only up to rounding, even on a whole position. Fill has to be exact.
                if spec.algorithm is Algorithm.BSPLINE and flags.touches is not None:
                    weight = where(flags.touches, weight, int(tap == spec.taps_before))
                tables.weights(axis, tap)[x] = weight
            for tap, slope in enumerate(tap_slopes(spec.stencil, fraction) if spec.slopes else ()):
                tables.slopes(axis, tap)[x] = slope

    def _weigh_in_fixed_point(self, x: Span, fractions: Sequence[Value], flags: _Flags) -> None:
        """Integers are never NaN, so the weights can take in the flags, once for all channels."""
        upper, lower = fixed_point_weights(*fractions)
        upper = moved_weights(upper, flags.is_inside[:2], flags.is_second)
        lower = moved_weights(lower, flags.is_inside[2:], flags.is_second)
        self.tables.weight_pairs(0)[x], self.tables.weight_pairs(1)[x] = upper, lower
        if flags.is_inside:
            self.tables.fill_weights[x] = weight_left_over(upper, lower)
