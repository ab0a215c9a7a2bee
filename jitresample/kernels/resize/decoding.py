"""Computes the samples of a decoded source as a row is read, so that all later passes see a plain image."""

from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.resize.decoding import LEVEL_BITS, ROW_BITS, WIDEST_STEP, YUV_SUM_BITS, Colours, Decoding, Window
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import clamp, maximum, minimum, where
from ..lang.records import record_at
from ..lang.shuffles import concat, resized, shuffle
from ..tensors import TensorView

S16, U8, U16 = DType.S16, DType.U8, DType.U16
_NARROWEST_STEP = 16
#: Pillow's weights of red, green and blue in grey, with 16 fraction bits.
_GREY_WEIGHTS = (19595, 38470, 7471)
#: How many each colour has.
_NUMBERS = {Colours.PLAIN: 0, Colours.OVER_BACKGROUND: 1, Colours.YUV: 4, Colours.FINE_YUV: 4}


class _Colour(NamedTuple):
    channel: Value
    numbers: list[Value]


class Decoder(TensorView):
    """One channel of one image."""

    def __init__(self, src: TensorView, stage: Decoding, n: Value, channel: Value) -> None:
        super().__init__(k := src.k, src.strides, src.dtype)
        self.stage, self._n = stage, n
        windows, origin = k.array(src.strides.slot, src.dtype), src.strides.origin
        with k.at_entry():
            self._origin = (windows + origin).address
            self.window: Window[Value] = record_at(k.table(self._origin, DType.S64), Window, at_entry=True)
        window, count = self.window, len(stage.steps)
        slot = window.slot
        with k.at_entry():
            slots = [slot + each for each in range(count + 2)]
        self._planes = [k.array(each, stage.stored) for each in slots[:count]]
        own, table = window.colour + channel * window.colour_step, k.table(k.array(slots[count], S16).address, S16)
        numbers = _NUMBERS[stage.colours]
        self._colours = [
            _Colour(index, [table[index * numbers + each] for each in range(numbers)])
            for index in (map(k.index, range(3)) if stage.greys else [own])
        ]
        self._fill = k.array(slots[count + 1], src.dtype)[channel] if stage.pads else None

    def load(self, row: Pointer, x: Span) -> Value:
        """Every place is safe to read, so a mask has nothing to guard."""
        offset = (row.address - self._origin) >> (self.dtype.size.bit_length() - 1)
        y, first = self.window.top + (offset >> ROW_BITS), offset & (2**ROW_BITS - 1)
        lanes = min(max(1 << (x.lanes - 1).bit_length(), _NARROWEST_STEP), WIDEST_STEP)
        steps = [self._step(y, first + (x.offset + skipped), lanes) for skipped in range(0, x.lanes, lanes)]
        return resized(concat(steps), x.lanes)

    def _step(self, y: Value, column: Value, lanes: int) -> Value:
        """Decodes the nearest pixels that lie in the frame. At an edge they are then moved to their lanes."""
        k, window, stage = self.k, self.window, self.stage
        x = window.left - (lanes - 1) - column if stage.mirrors else window.left + column
        near_x = maximum(minimum(x, window.width - lanes), 0)
        near_y = clamp(y, 0, window.height - 1) if stage.pads else y
        samples = k.variable(convert(self._samples(near_y, near_x, lanes), self.dtype))
        is_cut = (x != near_x) | (y != near_y) | (window.width < lanes) if stage.pads else x != near_x
        with k.when(is_cut, likely=False):
            middle = k.stack_array(self.dtype, 3 * lanes) + lanes
            middle.store(samples.get())
            moved = (middle + clamp(x - near_x, -lanes, lanes)).load(lanes)
            if self._fill is not None:
                begin, end = (clamp(edge - x, 0, lanes).cast(S16) for edge in (k.index(0), window.width))
                lane, end = k.iota(lanes, S16), where(y == near_y, end, 0)
                moved = where((lane >= begin) & (lane < end), moved, self._fill)
            samples.set(moved)
        return shuffle(samples.get(), range(lanes)[:: -1 if stage.mirrors else 1])

    def _samples(self, y: Value, x: Value, lanes: int) -> Value:
        colours = [self._levels(colour, y, x, lanes) for colour in self._colours]
        if not self.stage.greys:
            return colours[0]
        red, green, blue = (each.cast(DType.S32) * weight for each, weight in zip(colours, _GREY_WEIGHTS, strict=True))
        return ((red + green + blue + 2**15) >> 16).cast(U8)

    def _levels(self, colour: _Colour, y: Value, x: Value, lanes: int) -> Value:
        if self.stage.colours is Colours.YUV:
            return self._from_yuv(colour.numbers, y, x, lanes)
        if self.stage.colours is Colours.FINE_YUV:
            luma, u, v = (_term(self._read(plane, 0, y, x, lanes), colour.numbers[plane]) for plane in range(3))
            return _whole_levels(luma + u + v + colour.numbers[3]).cast(U8)
        levels = self._read(0, colour.channel, y, x, lanes)
        if self.stage.colours is Colours.PLAIN:
            return levels
        alpha = self._read(1, 0, y, x, lanes).cast(U16)
        total = levels.cast(U16) * alpha + (255 - alpha) * colour.numbers[0].cast(U16) + 128
        return (((total >> 8) + total) >> 8).cast(U8)

    def _from_yuv(self, numbers: list[Value], y: Value, x: Value, lanes: int) -> Value:
        """Every other pixel has the next chroma sample, so the two halves of each word of luma go their own ways."""

        def term(plane: int, levels: Value) -> Value:
            return _term((levels << LEVEL_BITS).bitcast(S16), numbers[plane])

        def chroma(column: Value) -> Value:
            u, v = (self._read(plane, 0, y >> 1, column >> 1, lanes // 2).cast(U16) for plane in (1, 2))
            return term(1, u) + term(2, v) + numbers[3]

        words, first = self._read(0, 0, y, x, lanes).bitcast(U16), chroma(x)
        second = self.k.variable(first)
        with self.k.when(x & 1 != 0, likely=False):
            second.set(chroma(x + 1))
        low, high = _whole_levels(term(0, words & 255) + first), _whole_levels(term(0, words >> 8) + second.get())
        return (low | high << 8).bitcast(U8)

    def _read(self, plane: int, colour: Value | int, y: Value, x: Value, lanes: int) -> Value:
        """Reads no element before the first sample or after the last."""
        k, step, strides = self.k, self.stage.steps[plane], self.window.planes[plane]
        row = self._planes[plane] + (self._n * strides.n + colour * strides.c) + y * strides.h
        if step == 1:
            return (row + x).load(lanes)
        if step:
            first, half = row + x * step, lanes // 2 * step
            early, late = first.load(half), (first + (half - step + 1)).load(half)
            return shuffle(early, [*range(0, half, step), *range(half + step - 1, 2 * half, step)], late)
        gathered, last = k.stack_array(row.dtype, lanes), self.window.width - 1
        last = last >> 1 if plane and self.stage.colours is Colours.YUV else last
        for lane in k.nonempty_loop(0, lanes):
            gathered[lane] = row[minimum(x + lane, last) * strides.w]
        return gathered.load(lanes)


def _term(levels: Value, weight: Value) -> Value:
    return weight.k.target.multiply_q15(levels, weight.splat(levels.lanes))


def _whole_levels(total: Value) -> Value:
    return clamp(total >> YUV_SUM_BITS, 0, 255).bitcast(U16)
