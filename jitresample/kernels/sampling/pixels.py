"""Moves pixels of a few channels between memory and vectors that hold one channel each."""

from collections.abc import Sequence

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...specs.sampling.fetches import PIXEL_LANES
from ...specs.sampling.positions import Reading
from ..lang import Pointer, Span, Value
from ..lang.ops import minimum, where
from ..lang.shuffles import concat, deinterleave, from_scalars, resized, shuffle, woven
from ..tensors import Place, TensorView

_WORD_BYTES = 4


class PixelRow:
    """`count` consecutive pixels of a tensor. Lanes past the last pixel repeat it."""

    def __init__(self, view: TensorView, reading: Reading, place: Place, channels: int, count: Value) -> None:
        self._view, self._reading, self._channels, self._count = view, reading, channels, count
        self._first = view.at(place)

    def __getitem__(self, x: Span) -> list[Value]:
        if self._reading is Reading.GATHERED:
            pixels = [self._pixel(x.offset + lane) for lane in range(x.lanes)]
            return [from_scalars(channel) for channel in zip(*pixels, strict=True)]
        k = self._view.k
        planes = [k.variable(k.constant(0, self._view.dtype, x.lanes)) for _ in range(self._channels)]
        for is_whole in k.either(self._count - x.lanes >= x.offset, likely=True):
            if is_whole:
                for plane, value in zip(planes, self._loaded(x), strict=True):
                    plane.set(value)
                continue
            # This runs once a row, so it is a loop to keep the code short.
            for lane in k.nonempty_loop(0, x.lanes):
                is_later = k.iota(x.lanes) >= lane.cast(DType.S32)
                for plane, value in zip(planes, self._pixel(lane + x.offset), strict=True):
                    plane.set(where(is_later, value, plane.get()))
        return [plane.get() for plane in planes]

    def _loaded(self, x: Span) -> list[Value]:
        channels = self._channels
        if self._reading is Reading.PLANAR:
            return [(self._first + self._view.strides.c * c)[x] for c in range(channels)]
        pixels = (self._first + x.offset * channels).load(x.lanes * channels)
        return [shuffle(pixels, range(c, pixels.lanes, channels)) for c in range(channels)]

    def _pixel(self, index: Value | int) -> list[Value]:
        first = self._first + minimum(index, self._count - 1) * self._view.strides.w
        return [first[self._view.strides.c * c] for c in range(self._channels)]


def prefetch_lines(first: Pointer, elements: int) -> None:
    for skipped in range(0, elements, CACHE_LINE // first.dtype.size):
        (first + skipped).prefetch()


def load_columns(starts: Sequence[Pointer], count: int) -> list[Value]:
    """Vector e holds element e of each of `starts`. It reads exactly `count` from each, in few loads."""
    dtype = starts[0].dtype
    word = DType.U64 if dtype.size > _WORD_BYTES else DType.U32
    columns: list[Value] = []
    while len(columns) < count:
        left = (count - len(columns)) * dtype.size
        nbytes = min(1 << left.bit_length() - 1, SEGMENT_BYTES)
        pieces = [start + len(columns) for start in starts]
        if nbytes < _WORD_BYTES:
            narrow = DType.integer(nbytes, signed=False)
            words = [from_scalars([piece.cast(narrow).load().cast(word) for piece in pieces])]
        else:
            words = _load_words(pieces, word, nbytes // word.size)
        bits = DType.integer(dtype.size, signed=False)
        shifts = range(0, 8 * min(nbytes, word.size), dtype.bits)
        columns += [(each >> shift).cast(bits).bitcast(dtype) for each in words for shift in shifts]
    return columns


def _load_words(starts: Sequence[Pointer], word: DType, count: int) -> list[Value]:
    """Pieces are dealt to `count` vectors in the order that lets shuffles within segments transpose them."""
    segment = SEGMENT_BYTES // word.size
    share = segment // count
    vectors = []
    for first in range(0, segment, share):
        dealt = [start for each in range(first, len(starts), segment) for start in starts[each : each + share]]
        if share == 1:
            vector = concat([start.cast(word).load(count) for start in dealt])
        else:
            # A float goes from memory to a lane in one instruction.
            carrier = DType.F32 if count * word.size == _WORD_BYTES else DType.F64
            vector = from_scalars([start.cast(carrier).load() for start in dealt])
        vectors.append(vector.bitcast(word))
    return _unzipped(vectors)


def _unzipped(vectors: Sequence[Value]) -> list[Value]:
    if len(vectors) == 1:
        return list(vectors)
    evens, odds = zip(*map(deinterleave, vectors[::2], vectors[1::2]), strict=True)
    return [column for pair in zip(_unzipped(evens), _unzipped(odds), strict=True) for column in pair]


def load_pixel(pixel: Pointer, count: int) -> Value:
    """`PIXEL_LANES` lanes, of which the first `count` are read."""
    if count * pixel.dtype.size == 3:
        # LLVM would insert each byte into the vector by itself.
        return load_word(pixel, count).bitcast(pixel.dtype)
    return resized(pixel.load(count), PIXEL_LANES)


def load_word(first: Pointer, count: int) -> Value:
    """Three or four bytes as a u32."""
    if count == _WORD_BYTES:
        return first.cast(DType.U32).load()
    return first.cast(DType.U16)[0].cast(DType.U32) | first.cast(DType.U8)[2].cast(DType.U32) << 16


def interleaved(planes: Sequence[Value]) -> Value:
    """The pixels whose channels are `planes`, as they lie in memory."""
    dtype, lanes, channels = planes[0].dtype, planes[0].lanes, len(planes)
    if channels == 1 or channels * dtype.size > _WORD_BYTES:
        return woven(planes)
    # Narrow values were computed in 32-bit lanes, so a pixel is cheapest put together there.
    bits, per_word = DType.integer(dtype.size, signed=False), _WORD_BYTES // dtype.size
    words = planes[0].bitcast(bits).cast(DType.U32)
    for c in range(1, channels):
        words |= planes[c].bitcast(bits).cast(DType.U32) << c * dtype.bits
    return shuffle(words.bitcast(dtype), [x * per_word + c for x in range(lanes) for c in range(channels)])
