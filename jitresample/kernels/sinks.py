"""The sinks, which take a row of results after the post-ops. Each says by which spans its row is to be covered."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..specs.arguments import OutputArguments
from ..specs.stages import PLACE_BITS, Argmax, OutputSpec, Patches, Sink, Streaming, Tail, Threshold
from .lang import Pointer, Span, Value
from .lang.convert import convert
from .lang.ops import maximum, minimum, where
from .lang.shuffles import concat
from .tensors import TensorView, look_ahead

# Streamed rows are long, so a few of them take as long as a cache miss.
_ROWS_AHEAD = 4


@dataclass(eq=False)
class Store:
    """A row of the destination. Assigning to it converts and stores."""

    spec: OutputSpec
    arguments: OutputArguments[Value]
    dst: TensorView
    first: Pointer
    length: Value
    #: The first channel of each pixel, and how many of its channels are not padding.
    channel: Value | int
    channels: Value
    #: As for `convert`.
    made_of: DType | None
    #: Those of the post-ops, and then its own.
    constants: list[Value]

    def spans(self) -> Iterator[Span]:
        return self._streamed_middle() if self.spec.streaming is Streaming.MIDDLES else self._cover(self.length)

    def pixel_spans(self, channels: Value | int) -> Iterator[Span]:
        """Covers the channels of any one of the row's pixels."""
        return self._cover(self.spec.stepping.lanes if self.spec.skips_padding else channels)

    def _cover(self, count: Value | int) -> Iterator[Span]:
        k, stepping = self.dst.k, self.spec.stepping
        if not self.spec.streaming:
            yield from k.vectors(count, stepping)
            return
        for aligned in k.either(self._is_aligned(count), likely=True):
            has_no_tail = aligned and stepping.tail in (Tail.OVERLAP, Tail.MASK)
            steps = stepping._replace(tail=Tail.OVERRUN) if has_no_tail else stepping
            yield from (replace(x, streamed=aligned) for x in k.vectors(count, steps))

    def _is_aligned(self, count: Value | int) -> Value:
        """Whether the row is whole cache lines, and `count` elements are whole steps."""
        bounds = self.first.address | self.length * self.first.dtype.size
        return ((bounds & (CACHE_LINE - 1)) | (count & (self.spec.stepping.lanes - 1))) == 0

    def _streamed_middle(self) -> Iterator[Span]:
        """The two ends of the row take plain stores, and share no cache line with its middle."""
        k, stepping, size = self.dst.k, self.spec.stepping, self.first.dtype.size
        lanes, address, count = stepping.lanes, self.first.address, self.length
        begin, end = k.variable(0), k.variable(count)
        with k.when(~self._is_aligned(count)):
            # Each end is at least one step long, as its loop needs.
            step = max(lanes, CACHE_LINE // size)
            head = (-address & (CACHE_LINE - 1)) // size + step
            middle = (count - head - lanes) & -step
            worthwhile = (middle > 0) & (address % size == 0)
            begin.set(where(worthwhile, head, count))
            end.set(where(worthwhile, head + middle, count))
            self._prefetch_later_ends()
            for side in k.nonempty_loop(0, 1 + k.index(worthwhile)):
                start = side * end.get()
                yield from (x + start for x in k.vectors(where(side == 0, begin.get(), count - start), stepping))
        yield from (Span(x, lanes, streamed=True) for x in k.loop(begin.get(), end.get(), lanes))

    def _prefetch_later_ends(self) -> None:
        """Asks for the lines in which a later row meets the one before it, which take plain stores."""
        later = self.first + _ROWS_AHEAD * self.dst.strides.h
        line = Pointer.at((later.address + CACHE_LINE - 1) & -CACHE_LINE, DType.U8)
        for before in range(3):
            (line - before * CACHE_LINE).prefetch()

    def pixel(self, number: Value, channels: Value | int) -> Self:
        """One pixel of the row, to be covered by `pixel_spans`. Where they are a loop, pixels may have gaps."""
        if self.spec.stepping.tail is Tail.UNROLL:
            return replace(self, first=self.first + number * channels)
        return replace(self, first=(self.first.opaque() + number * self.dst.strides.w).opaque())

    def __getitem__(self, x: Span) -> Value:
        """What the destination holds."""
        return self.dst.load(self.first, x)

    def __setitem__(self, x: Span, value: Value) -> None:
        spec, stored = self.spec, convert(value, self.spec.dtype, self.made_of)
        if spec.padded_block:
            stored = self._zero_padding(stored, x)
            x = replace(x, lanes=stored.lanes)
        if x.fresh is not None:
            stored = where(x.fresh, stored, self[x])
        if not x.streamed:
            look_ahead(self.first, x, spec.lookahead)
        self.dst.store(self.first, x, stored)

    def _zero_padding(self, stored: Value, x: Span) -> Value:
        k, spec, bits = self.dst.k, self.spec, DType.integer(stored.dtype.size, signed=True)
        kept = stored.bitcast(bits) & self._real_lanes(x, bits)
        if spec.skips_padding:
            kept = concat([kept] + [k.constant(0, bits, x.lanes)] * (spec.padded_block // x.lanes - 1))
        return kept.bitcast(stored.dtype)

    def _real_lanes(self, x: Span, bits: DType) -> Value:
        """All ones where a lane is not padding. If it is known where in a pixel the span starts, no loop loads them."""
        k, block = self.dst.k, self.spec.padded_block
        is_whole_pixels = x.lanes % block == 0 and self.spec.streaming is not Streaming.MIDDLES
        if isinstance(first := 0 if is_whole_pixels else x.offset, int):
            channels = k.vector([(first + lane) % block for lane in range(x.lanes)], bits)
            return (channels - self.channels.cast(bits)) >> bits.bits - 1
        masks = k.table(self.arguments.masks, bits) + k.index(self.channels < block) * self.arguments.masks_pitch
        return (masks + (first & block - 1)).load(x.lanes)


class _Judge(Store):
    """Stores a verdict on each result, which it sees as an array of the sink's type would hold it."""

    def _rounded(self, value: Value) -> Value:
        dtype = self.spec.sink.dtype
        assert dtype
        value = convert(value, dtype, self.made_of)
        return convert(value, self.spec.working) if dtype.is_float else value


class _Threshold(_Judge):
    def __setitem__(self, x: Span, value: Value) -> None:
        is_above = self._rounded(value).cast(self.spec.working) > self.constants[-1]
        self.dst.store(self.first, x, is_above.cast(DType.U8))


class _Argmax(_Judge):
    """The destination holds the index so far. Covering an element twice changes nothing."""

    def __setitem__(self, x: Span, value: Value) -> None:
        k, value = self.dst.k, self._rounded(value)
        # One instruction turns NaN into infinity, and spares each later comparison the care.
        value = minimum(value, math.inf) if value.dtype.is_float else value
        largest, channel = k.scratch(self.arguments.joined.offset, value.dtype), k.index(self.channel)
        index = channel.cast(self.spec.dtype).splat(x.lanes)
        for is_first in k.either(channel == 0, likely=False):
            if is_first:
                chosen, kept = index, value
            else:
                # A store of what was loaded from the same address becomes a masked one, which is slow on AMD's cores.
                before = largest.opaque()[x]
                chosen = where(value > before, index, self.dst.load(self.first.opaque(), x))
                kept = maximum(value, before)
            self.dst.store(self.first, x, chosen)
            largest[x] = kept


@dataclass(eq=False)
class _Patches(Store):
    """A row is put together in scratch, since steps do not end where patches do, and then cut."""

    #: Several pixels may share their spans, so each is cut as it comes.
    is_pixel: bool = False

    def spans(self) -> Iterator[Span]:
        yield from self.dst.k.vectors(self.length, self.spec.stepping)
        self._cut(self.length)

    def pixel_spans(self, channels: Value | int) -> Iterator[Span]:
        return self.dst.k.vectors(channels, self.spec.stepping)

    def pixel(self, number: Value, channels: Value | int) -> Self:
        return replace(super().pixel(number, channels), is_pixel=True)

    @property
    def _row(self) -> Pointer:
        return self.dst.k.scratch(self.arguments.joined.offset, self.spec.dtype)

    def __setitem__(self, x: Span, value: Value) -> None:
        self._row[x] = convert(value, self.spec.dtype, self.made_of)
        if self.is_pixel:
            self._cut(self.dst.k.index(1))

    def _cut(self, length: Value) -> None:
        assert isinstance(self.spec.sink, Patches)
        k, side, row = self.dst.k, self.spec.sink.side, self._row
        batch = k.array(self.dst.strides.slot, self.spec.dtype)
        strides = k.table(self.arguments.constants, DType.F64) + (len(self.constants) - Patches.constants)
        image, down, token, element = (k.index(strides[each]) for each in range(Patches.constants))
        place = self.first.elements_after(batch)
        left, y, n = ((place >> field * PLACE_BITS) & (2**PLACE_BITS - 1) for field in range(3))
        first = batch + (n * image + y // side * down + (self.channel * side + y % side) * side * element)
        done = k.variable(0)
        for _ in k.repeat_while(lambda: done.get() < length):
            x = left + done.get()
            whole = where((x % side == 0) & (element == 1), (length - done.get()) // side, 0)
            target, source = first + (x // side * token + x % side * element), row + done.get()
            target[0] = source[0]
            for patch in k.loop(0, whole):
                look_ahead(target + patch * token, Span(0, 1), 2 * CACHE_LINE)
                # Two stores that overlap are fewer than one for each bit of the side.
                lanes = min(1 << side.bit_length() - 1, CACHE_LINE // batch.dtype.size)
                for at in [*range(0, side - lanes, lanes), side - lanes]:
                    (target + (patch * token + at)).store((source + (patch * side + at)).load(lanes))
            done.set(done.get() + maximum(whole * side, 1))


SINKS: dict[type[Sink], type[Store]] = {Sink: Store, Threshold: _Threshold, Argmax: _Argmax, Patches: _Patches}
