"""The tables that hold the footprint of taps round each position of a stretch, and the reading of them."""

import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import reduce

from ...model.dtypes import DType
from ...model.options import Algorithm
from ...specs.sampling.arguments import FootprintArguments
from ...specs.sampling.fetches import PIXEL_LANES
from ...specs.sampling.kernel import TABLE_PITCH, FootprintSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.ops import all_lanes, minimum
from ..lang.shuffles import gathered, shuffle
from .axes import source_axes
from .positions import READERS
from .walk import Stretch, Walk
from .weights import tap_slopes

#: A tap's number along an axis. It is a run-time value in a loop over taps.
Tap = Value | int
#: Is shown each result of an attempt.
Watch = Callable[[Value], None]


class Zone(IntEnum):
    """Where the footprints of one vector of positions lie."""

    #: As `INTERIOR`, and one of two windows has a tap of each output in that output's own lane.
    WINDOWS = -1
    #: All taps are inside, so one offset locates a footprint.
    INTERIOR = 0
    #: Taps have offsets of their own, and perhaps flags.
    BORDER = 1
    #: No tap is inside.
    OUTSIDE = 2


class Footprints:
    """Each table has an element for each output of the stretch. Create them once, outside all loops."""

    def __init__(
        self, k: Kernel, spec: FootprintSpec, arguments: FootprintArguments[Value], *, within_share: bool = False
    ) -> None:
        """With `within_share`, a tap outside the interval that `locate` is given counts as outside under any border."""
        self.k, self.spec, self.arguments, self.sizes = k, spec, arguments, arguments.sizes
        self.walk, self.axes, src = Walk(k, arguments), source_axes(k, spec, arguments), arguments.sizes.src
        self.positions = READERS[type(spec.positions)](k, spec, arguments, self.walk)
        self.strides = (src.w, src.h, src.d)[: spec.rank]
        self._ahead = arguments.planes_ahead * src.c + arguments.slices_ahead * src.d + arguments.rows_ahead * src.h
        self.taps_may_be_outside = within_share or spec.has_fill
        self._integers = k.scratch(arguments.tables, spec.offset_dtype)
        self._weights = (self._integers.cast(DType.U8) + spec.integer_bytes).cast(spec.tap_dtype)
        self.zones, self.first_offsets = self._integers, self._integers + TABLE_PITCH
        omitted = {Zone.WINDOWS: not spec.finds_windows, Zone.OUTSIDE: not spec.has_fill}
        self._zones = [zone for zone in Zone if not omitted.get(zone)]
        #: Whether a weight of zero may meet a value that is not finite.
        self.needs_masks = spec.taps > 1 and not spec.is_finite

    def attempts(self, lanes: int, channels: int = PIXEL_LANES) -> Iterator[tuple["Footprints", Watch]]:
        """Emits a body that can be run again: first without masks, then with them if a result was NaN.

        A mask changes only results that are NaN without it, so finite data never pays for one.
        Where results are whole pixels, only the first `channels` lanes of each hold anything.
        """
        if not self.needs_masks:
            yield self, lambda result: None
            return
        unmasked, total = copy.copy(self), self.k.variable(self.k.constant(0, self.spec.tap_dtype, lanes))
        unmasked.needs_masks = False

        def watch(result: Value) -> None:
            total.set(total.get() + shuffle(result, [lane % result.lanes for lane in range(lanes)]))

        yield unmasked, watch
        seen = shuffle(total.get(), [lane if lane % PIXEL_LANES < channels else 0 for lane in range(lanes)])
        with self.k.when(~all_lanes(seen == seen)):
            # This is rare, so it is spared the code for windows.
            masked = copy.copy(self)
            masked._zones = [zone for zone in self._zones if zone is not Zone.WINDOWS]
            yield masked, lambda result: None

    def entries(self, taps: Sequence[Tap]) -> list[Tap]:
        """The entries whose offsets add up to that of a tap at the border."""
        count = self.spec.taps
        if self.spec.tabulates_corners:
            return [sum([tap * count**axis for axis, tap in enumerate(taps)])]
        return [axis * count + tap for axis, tap in enumerate(taps)]

    def offsets(self, entry: Tap) -> Pointer:
        return self._integers + (2 + 2 * entry) * TABLE_PITCH

    def is_inside(self, entry: Tap) -> Pointer:
        """Flags are negative for true."""
        return self.offsets(entry) + TABLE_PITCH

    @property
    def is_in_first_window(self) -> Pointer:
        """It shares a table that only the border uses."""
        return self.is_inside(0)

    def is_second(self, tap: int) -> Pointer:
        """Whether a tap along x is the second of the pair of pixels that is loaded."""
        return self.offsets(self.spec.border_entries) + tap * TABLE_PITCH

    def weights(self, axis: int, tap: Tap) -> Pointer:
        return self._weights + (axis * self.spec.taps + tap) * TABLE_PITCH

    def fractions(self, axis: int) -> Pointer:
        """If they are kept. They take the place of the slopes."""
        return self.weights(self.spec.rank, axis)

    def slopes(self, axis: int, tap: Tap) -> Pointer:
        return self.weights(self.spec.rank + axis, tap)

    def position_slopes(self, axis: int) -> Pointer:
        return self.weights(2 * self.spec.rank, axis)

    def weight_pairs(self, row: int) -> Pointer:
        """In fixed point, these and `fill_weights` take the place of all other weights, and of the flags."""
        return self.weights(0, row)

    @property
    def fill_weights(self) -> Pointer:
        return self.weights(1, 0)

    def vectors(self, stretch: Stretch) -> Iterator[Span]:
        """The last may pass the end of the stretch."""
        return (Span(x, self.spec.lanes) for x in self.k.loop(0, stretch.pixels, self.spec.lanes))

    def each(self, at: Span | Value) -> Iterator["Footprint"]:
        """Emits the body once for each zone, under the test that the footprints `at` lie there."""
        found = self.zones[at.offset if isinstance(at, Span) else at]

        def among(zone: Zone, *later: Zone) -> Iterator[Footprint]:
            for is_there in self.k.either(found <= zone, likely=zone is Zone.INTERIOR or None) if later else [True]:
                yield from [Footprint(self, at, zone)] if is_there else among(*later)

        return among(*self._zones)

    def touching(self, at: Span | Value) -> Iterator["Footprint"]:
        return (footprint for footprint in self.each(at) if footprint.zone is not Zone.OUTSIDE)

    def prefetch(self, stretch: Stretch, x: Span, plane: Pointer) -> None:
        """Asks for what the rows below `x` will read.

        The stages of a stretch each touch other memory, in bursts too short for the CPU's own prefetcher.
        """
        self.positions.prefetch(stretch, x)
        (plane + self._ahead + self.first_offsets[x.offset]).prefetch()


class Footprint:
    """The tables' entries for a vector of outputs, or for one. Taps are numbered along each axis, x first."""

    def __init__(
        self, tables: Footprints, at: Span | Value, zone: Zone, lanes: Sequence[int] = (), copies: int = 1
    ) -> None:
        """With `lanes`, it is for those outputs of the vector only, and each takes `copies` lanes."""
        self.k, self.spec, self.zone = tables.k, tables.spec, zone
        self._tables, self._at = tables, at
        self._spread = [lane for lane in lanes for _ in range(copies)]
        self._pixels = [at.offset + lane for lane in lanes or range(at.lanes)] if isinstance(at, Span) else [at]
        #: Whether some taps may be outside.
        self.meets_fill = zone > Zone.INTERIOR and tables.taps_may_be_outside
        self.needs_masks, self.strides = tables.needs_masks, tables.strides
        # These are loaded here so that a loop over channels need not.
        if zone is Zone.INTERIOR:
            self._first_offsets = [tables.first_offsets[pixel] for pixel in self._pixels]
        elif zone is Zone.WINDOWS:
            first, *_, last = [self.k.index(tables.first_offsets[pixel]) for pixel in self._pixels]
            self._first_offsets = [first, last - (self.spec.lanes - 1)]
            self.is_in_first_window = self._read(tables.is_in_first_window) < 0
        if self.spec.is_fixed_point:
            self.weight_pairs = [self._read(tables.weight_pairs(row)) for row in range(2)]
        elif self.spec.algorithm is Algorithm.LINEAR:
            self._fractions = [self._read(tables.weights(axis, 0)) for axis in range(self.spec.rank)]

    def part(self, lanes: Sequence[int], copies: int) -> "Footprint":
        return Footprint(self._tables, self._at, self.zone, lanes, copies)

    def outputs(self) -> Iterator[tuple[Value, "Footprint"]]:
        """Loops over the lanes of the vector, each with its own footprint."""
        assert isinstance(self._at, Span)
        for lane in self.k.nonempty_loop(0, self._at.lanes):
            yield lane, Footprint(self._tables, lane + self._at.offset, self.zone)

    def along(self, axis: int, tap: int) -> tuple[Value, Value | None]:
        """At the border, for many taps: what one adds to the offset, and whether it is inside, if that is in doubt."""
        tables, entry = self._tables, axis * self.spec.taps + tap
        return self._read(tables.offsets(entry)), self._read(tables.is_inside(entry)) < 0 if self.meets_fill else None

    def by_need_of_masks(self) -> Iterator["Footprint"]:
        """For one output. Emits the body twice, so that only a whole position pays for masks in each channel."""
        if not self.needs_masks:
            yield self
            return
        # The tap after the centre never weighs less than nothing, and weighs nothing on a whole position.
        least = reduce(minimum, [self.weight(axis, self.spec.taps_before + 1) for axis in range(self.spec.rank)])
        for is_between in self.k.either(least > 0, likely=True):
            footprint = copy.copy(self)
            footprint.needs_masks = not is_between
            yield footprint

    def may_vanish(self, tap: Tap) -> bool:
        """Whether the tap needs a mask. The one that the filter is centred on always counts."""
        return self.needs_masks and not (isinstance(tap, int) and tap == self.spec.taps_before)

    def _read(self, row: Pointer) -> Value:
        return gathered(row[self._at], self._spread) if self._spread else row[self._at]

    def each_tap(self) -> Iterator[Tap]:
        """The taps of an axis other than x: unrolled if they are few."""
        taps = self.spec.taps
        return iter(range(taps)) if taps <= 2 else self.k.nonempty_loop(0, taps)

    def weight(self, axis: int, tap: Tap) -> Value:
        if self.spec.algorithm is not Algorithm.LINEAR:
            return self._read(self._tables.weights(axis, tap))
        assert isinstance(tap, int)
        return self._fractions[axis] if tap else 1 - self._fractions[axis]

    def linear_weights(self, axis: int) -> tuple[Value, Value]:
        """Of the two taps round the position."""
        fraction = self._read(self._tables.fractions(axis)) if self.spec.keeps_fractions else self._fractions[axis]
        return 1 - fraction, fraction

    def slope(self, axis: int, tap: Tap) -> Value:
        if self.spec.algorithm is not Algorithm.LINEAR:
            return self._read(self._tables.slopes(axis, tap))
        assert isinstance(tap, int)
        return tap_slopes(self.spec.stencil, self._fractions[axis])[tap]

    def fill_weight(self) -> Value:
        return self._read(self._tables.fill_weights)

    def addresses(self, plane: Pointer, taps: Sequence[Tap]) -> list[Pointer]:
        """Where one tap lies for each output, or where its windows start. That of a tap outside is safe to read."""
        tables = self._tables
        if self.zone <= Zone.INTERIOR:
            for stride, tap in zip(tables.strides, taps, strict=True):
                plane += stride * tap
            return [plane + offset for offset in self._first_offsets]
        rows = [tables.offsets(entry) for entry in tables.entries(taps)]
        return [plane + reduce(operator.add, [row[pixel] for row in rows]) for pixel in self._pixels]

    def is_inside(self, taps: Sequence[Tap]) -> Value:
        flags = [self._read(self._tables.is_inside(entry)) for entry in self._tables.entries(taps)]
        return reduce(operator.and_, flags) < 0

    def is_second(self, tap: int) -> Value:
        return self._read(self._tables.is_second(tap)) < 0
