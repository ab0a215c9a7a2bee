"""Tabulates the window of taps round each position of a stretch, once for all channels."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.options import Algorithm
from ...model.sampling_specs import AXES, TABLE_PITCH, Extension, WindowSpec
from ...model.specs import Stepping, Tail
from ..lang import Kernel, Pointer, Span, Value
from ..lang.ops import all_lanes, any_lane, clamp, floor, minimum, where
from ..lang.shuffles import shuffle
from .positions import Coordinate, Stretch, base_of, near_source, positions_of, prefetch_positions
from .weights import fixed_point_weights, tap_slopes, tap_weights

#: A tap's number along an axis. It is a run-time value in a loop over taps.
Tap = Value | int
# Up to here, float64 takes a whole number modulo a period exactly.
_FARTHEST = 2.0**52


class Region(IntEnum):
    """Where the windows of one vector of positions lie."""

    #: All taps are inside, so one offset locates a window.
    INTERIOR = 0
    #: Each tap has its own offset, and perhaps a mask.
    BORDER = 1
    #: No tap is inside.
    OUTSIDE = 2


class Band(NamedTuple):
    """The samples `begin` to `end` of an axis."""

    begin: Value
    end: Value


class _AxisTaps(NamedTuple):
    """The samples that a window at the border reads along one axis. Only fill leaves them outside."""

    indices: list[Value]
    fraction: Value


class _Entry(NamedTuple):
    """A tap at the border. The offset of one that is outside is that of the nearest sample."""

    offset: Value
    is_inside: Value

    def joined(self, other: "_Entry") -> "_Entry":
        return _Entry(self.offset + other.offset, self.is_inside & other.is_inside)


class Windows:
    """The tables. Create them once, outside all loops."""

    def __init__(self, k: Kernel, spec: WindowSpec, *, banded: bool = False) -> None:
        """With `banded`, a tap outside the band that `locate` is given counts as outside under any border."""
        self.k, self.spec, self.axes = k, spec, AXES[: spec.rank]
        self.has_masks = banded or spec.extension is Extension.FILL
        self._offsets = k.scratch("offsets", spec.offset_dtype)
        self._weights = k.scratch("weights", spec.tap_dtype)
        self.regions, self.first_offsets = self._offsets, self._offsets + TABLE_PITCH

    def entries(self, taps: Sequence[Tap]) -> list[Pointer]:
        """The rows of offsets whose sum locates a tap at the border.

        After each comes a row of masks. They are all negative if the tap is inside.
        """
        count = self.spec.taps
        if self.spec.tabulates_corners:
            return [self._entry(sum([tap * count**axis for axis, tap in enumerate(taps)]))]
        return [self._entry(axis * count + tap) for axis, tap in enumerate(taps)]

    def _entry(self, number: Tap) -> Pointer:
        return self._offsets + (2 + 2 * number) * TABLE_PITCH

    def weights(self, axis: int, tap: Tap) -> Pointer:
        return self._weights + (axis * self.spec.taps + tap) * TABLE_PITCH

    def slopes(self, axis: int, tap: Tap) -> Pointer:
        return self.weights(self.spec.rank + axis, tap)

    def position_slopes(self, axis: int) -> Pointer:
        return self.weights(2 * self.spec.rank, axis)

    def vectors(self, stretch: Stretch) -> Iterator[Span]:
        return self.k.vectors(stretch.pixels, Stepping(self.spec.lanes, Tail.OVERRUN))

    def each(self, at: Span | Value) -> Iterator["Window"]:
        """Emits the body once for each region, under the test that the windows `at` lie there."""
        region = self.regions[at.offset if isinstance(at, Span) else at]
        for is_interior in self.k.either(region == Region.INTERIOR, likely=True):
            if is_interior or self.spec.extension is not Extension.FILL:
                yield Window(self, at, Region.INTERIOR if is_interior else Region.BORDER)
            else:
                for is_border in self.k.either(region == Region.BORDER):
                    yield Window(self, at, Region.BORDER if is_border else Region.OUTSIDE)

    def touching(self, at: Span | Value) -> Iterator["Window"]:
        return (window for window in self.each(at) if window.region is not Region.OUTSIDE)

    def prefetch(self, stretch: Stretch, x: Span, plane: Pointer) -> None:
        """Asks for what the rows below `x` will read.

        The stages of a stretch each touch other memory, in bursts too short for the CPU's own prefetcher.
        """
        prefetch_positions(self.k, self.spec, stretch, x)
        (plane + self.k.integer("plane.ahead") + self.first_offsets[x.offset]).prefetch()

    def locate(self, stretch: Stretch, band: Band | None = None) -> None:
        """Fills the tables. `band` narrows the outermost axis."""
        k, spec = self.k, self.spec
        bands = [Band(k.index(0), k.integer(f"{axis}.size")) for axis in self.axes]
        bands[-1] = band or bands[-1]
        # A fetch may load a few pixels past a window, and these must be inside too.
        reaches = [k.integer("w.overread") + spec.taps, *[k.index(spec.taps)] * (spec.rank - 1)]
        interior = [(each.begin, each.end - reach) for each, reach in zip(bands, reaches, strict=True)]
        touching = [(each.begin - (spec.taps - 1), each.end - 1) for each in bands]
        begin, end = near_source(k, spec, stretch)
        after = (end + spec.lanes - 1) & -spec.lanes
        for beyond in (Band(k.index(0), begin), Band(after, stretch.pixels)):
            for first in k.loop(beyond.begin, beyond.end, spec.lanes):
                self._outside(Span(first, spec.lanes))
        positions = positions_of(k, spec, stretch, begin)
        for x in (Span(first, spec.lanes) for first in k.loop(begin, end, spec.lanes)):
            coordinates = positions(x)
            for is_interior in k.either(all_lanes(self._start_within(coordinates, interior)), likely=True):
                if is_interior:
                    self._interior(x, coordinates)
                elif spec.extension is Extension.FILL:
                    self._outside(x)
                    touches = self._start_within(coordinates, touching)
                    with k.when(any_lane(touches)):
                        self._border(x, [self._filled_taps(each, touches) for each in coordinates], bands)
                else:
                    extend = self._clamped_taps if spec.extension is Extension.CLAMP else self._repeated_taps
                    points = [each.position for each in coordinates]
                    self._border(x, list(map(extend, self.axes, points)), bands)
            for axis, each in enumerate(coordinates if spec.slopes else ()):
                self.position_slopes(axis)[x] = each.slope.cast(spec.tap_dtype)

    def _outside(self, x: Span) -> None:
        self.regions[x] = Region.OUTSIDE
        self.first_offsets[x] = 0

    def _start_within(self, coordinates: Sequence[Coordinate], limits: Sequence[tuple[Value, Value]]) -> Value:
        """Whether the first tap along each axis lies between that axis's limits."""
        tests = []
        for each, ends in zip(coordinates, limits, strict=True):
            low, high = ((end + self._taps_before).cast(each.base.dtype) for end in ends)
            tests += [each.base >= low, each.base <= high]
        return reduce(operator.and_, tests)

    @property
    def _taps_before(self) -> int:
        return (self.spec.taps - 1) // 2

    def _argument(self, axis: str, name: str) -> Value:
        return self.k.integer(f"{axis}.{name}").cast(self.spec.offset_dtype)

    def _index(self, whole: Value) -> Value:
        return whole.cast(DType.S32).cast(self.spec.offset_dtype)

    def _interior(self, x: Span, coordinates: Sequence[Coordinate]) -> None:
        offsets = [
            (self._index(each.base) - self._taps_before) * self._argument(axis, "stride")
            for each, axis in zip(coordinates, self.axes, strict=True)
        ]
        self.regions[x] = Region.INTERIOR
        self.first_offsets[x] = reduce(operator.add, offsets)
        self._weigh(x, [each.fraction for each in coordinates])

    def _border(self, x: Span, along_axes: Sequence[_AxisTaps], bands: Sequence[Band]) -> None:
        spec = self.spec
        axes = [
            [self._entry_of(axis, index, band) for index in taps.indices]
            for axis, taps, band in zip(self.axes, along_axes, bands, strict=True)
        ]
        if spec.tabulates_corners:
            entries = [reduce(_Entry.joined, corner) for corner in itertools.product(*reversed(axes))]
        else:
            entries = list(itertools.chain(*axes))
        for number, entry in enumerate(entries):
            self._entry(number)[x] = entry.offset
            if self.has_masks:
                (self._entry(number) + TABLE_PITCH)[x] = -entry.is_inside.cast(spec.offset_dtype)

        # This one only steers a prefetch.
        self.first_offsets[x] = reduce(operator.add, [taps[0].offset for taps in axes])
        self.regions[x] = Region.BORDER
        self._weigh(x, [taps.fraction for taps in along_axes])

    def _entry_of(self, axis: str, index: Value, band: Band) -> _Entry:
        begin, end = (each.cast(self.spec.offset_dtype) for each in band)
        nearest = clamp(index, begin, end - 1) if self.has_masks else index
        return _Entry(nearest * self._argument(axis, "stride"), nearest == index)

    def _around(self, base: Value) -> list[Value]:
        return [self._index(base) + (tap - self._taps_before) for tap in range(self.spec.taps)]

    def _filled_taps(self, at: Coordinate, touches: Value) -> _AxisTaps:
        """A window of nothing but fill moves to a whole position, where it gives the very fill."""
        return _AxisTaps(self._around(where(touches, at.base, -self.spec.taps)), where(touches, at.fraction, 0))

    def _clamped_taps(self, axis: str, point: Value) -> _AxisTaps:
        taps, size = self.spec.taps, self._argument(axis, "size")
        point = clamp(point, -taps, (size + taps).cast(point.dtype))
        indices = [clamp(index, 0, size - 1) for index in self._around(base_of(point, self.spec))]
        return _AxisTaps(indices, point - floor(point))

    def _repeated_taps(self, axis: str, point: Value) -> _AxisTaps:
        period, mirror = self._argument(axis, "period"), self._argument(axis, "mirror")
        point = clamp(point, -_FARTHEST, _FARTHEST)
        first, length = base_of(point, self.spec).cast(DType.F64) - self._taps_before, period.cast(DType.F64)
        phases = [self._index(first - floor(first / length) * length)]
        while len(phases) < self.spec.taps:
            phases.append(where(phases[-1] + 1 == period, 0, phases[-1] + 1))
        return _AxisTaps([minimum(phase, mirror - phase) for phase in phases], point - floor(point))

    def _weigh(self, x: Span, fractions: Sequence[Value]) -> None:
        spec = self.spec
        if spec.is_fixed_point:
            for row, pair in enumerate(fixed_point_weights([each.cast(DType.F32) for each in fractions])):
                self.weights(0, row)[x] = pair
            return
        for axis, each in enumerate(fractions if spec.taps > 1 else ()):
            fraction = each.cast(spec.tap_dtype)
            if spec.algorithm is Algorithm.LINEAR:
                # Its weights take less time to work out than to store and load.
                self.weights(axis, 0)[x] = fraction
                continue
            for tap, weight in enumerate(tap_weights(spec.algorithm, fraction)):
                self.weights(axis, tap)[x] = weight
            for tap, slope in enumerate(tap_slopes(spec.algorithm, fraction) if spec.slopes else ()):
                self.slopes(axis, tap)[x] = slope


class Window:
    """The tables' entries for a vector of outputs, or for one. Taps are numbered along each axis, x first."""

    def __init__(
        self, tables: Windows, at: Span | Value, region: Region, lanes: Sequence[int] = (), slots: int = 1
    ) -> None:
        """With `lanes`, it is for those outputs of the vector only, and each takes `slots` lanes."""
        self.k, self.spec, self.region = tables.k, tables.spec, region
        self._tables, self._at = tables, at
        self._spread = [lane for lane in lanes for _ in range(slots)]
        self._pixels = [at.offset + lane for lane in lanes or range(at.lanes)] if isinstance(at, Span) else [at]
        # These are loaded here so that a loop over channels need not.
        if region is Region.INTERIOR:
            self._first_offsets = [tables.first_offsets[pixel] for pixel in self._pixels]
        if self.spec.is_fixed_point:
            self.pairs = [self._read(tables.weights(0, row)) for row in range(2)]
        elif self.spec.algorithm is Algorithm.LINEAR:
            self._fractions = [self._read(tables.weights(axis, 0)) for axis in range(self.spec.rank)]

    def part(self, lanes: Sequence[int], slots: int) -> "Window":
        return Window(self._tables, self._at, self.region, lanes, slots)

    def _read(self, row: Pointer) -> Value:
        return shuffle(row[self._at], self._spread) if self._spread else row[self._at]

    def each_tap(self) -> Iterator[Tap]:
        """The taps of an axis other than x: unrolled if they are few."""
        taps = self.spec.taps
        return iter(range(taps)) if taps <= 2 else self.k.nonempty_loop(0, taps)

    def weight(self, axis: int, tap: Tap) -> Value:
        if self.spec.algorithm is not Algorithm.LINEAR:
            return self._read(self._tables.weights(axis, tap))
        return self._fractions[axis] if tap else tap_weights(Algorithm.LINEAR, self._fractions[axis])[0]

    def slope(self, axis: int, tap: Tap) -> Value:
        if self.spec.algorithm is not Algorithm.LINEAR:
            return self._read(self._tables.slopes(axis, tap))
        assert isinstance(tap, int)
        return tap_slopes(Algorithm.LINEAR, self._fractions[axis])[tap]

    def addresses(self, plane: Pointer, taps: Sequence[Tap]) -> list[Pointer]:
        """Where one tap lies for each output. That of a tap outside is safe to read."""
        tables = self._tables
        if self.region is Region.INTERIOR:
            for axis, tap in zip(tables.axes, taps, strict=True):
                plane += self.k.integer(f"{axis}.stride") * tap
            return [plane + offset for offset in self._first_offsets]
        rows = tables.entries(taps)
        return [plane + reduce(operator.add, [row[pixel] for row in rows]) for pixel in self._pixels]

    def is_inside(self, taps: Sequence[Tap]) -> Value | None:
        """None if it always is."""
        if self.region is Region.INTERIOR or not self._tables.has_masks:
            return None
        masks = [self._read(row + TABLE_PITCH) for row in self._tables.entries(taps)]
        return reduce(operator.and_, masks) < 0
