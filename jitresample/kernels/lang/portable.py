"""The hard operations, in a form that suits any CPU. An ISA overrides those it has an instruction for."""

import operator
from collections.abc import Sequence
from functools import reduce

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from .ops import clamp, maximum, minimum, rint, saturating_add, where
from .shuffles import concat, from_scalars, interleave, resized, segment_lanes, shuffle, split, whole_segments, woven
from .values import Operand, Value, unify


class Portable:
    def shuffle_bytes(self, data: Value, indices: Value) -> Value:
        """Byte i is byte indices[i] < 16 of the same 128-bit segment of `data`. Both are vectors of u8."""
        segments = zip(split(data, SEGMENT_BYTES), split(indices, SEGMENT_BYTES), strict=True)
        return concat([Portable.permute(self, segment, picks) for segment, picks in segments])

    def permute(self, window: Value, indices: Value) -> Value:
        """Lane i is lane indices[i] of `window`, one register or two. Indices are as wide as lanes."""
        return from_scalars([window.lane(indices.lane(lane).cast(DType.S32)) for lane in range(indices.lanes)])

    def gathered(self, x: Value, indices: Sequence[int]) -> Value:
        """The given lanes, a register at a time. Each shuffle has two sources."""
        size = x.k.isa.lanes(x.dtype)
        if x.lanes <= 2 * size or x.lanes % size or len(indices) % size:
            return shuffle(x, indices)
        sources, results = split(x, size), []
        for first in range(0, len(indices), size):
            places = [divmod(index, size) for index in indices[first : first + size]]
            lowest, *others = sorted({source for source, _ in places})
            result, lanes = sources[lowest], [lane for _, lane in places]
            for other in others or [lowest]:
                moves = [
                    size + place if source == other else lane
                    for (source, place), lane in zip(places, lanes, strict=True)
                ]
                result, lanes = shuffle(result, moves, sources[other]), list(range(size))
            results.append(result)
        return concat(results)

    def weave(self, planes: Sequence[Value], *, is_stored_whole: bool) -> Value:
        """As `woven`."""
        return woven(planes)

    def plane_of(self, pixels: Value, channel: int, channels: int) -> Value:
        """Undoes `woven` for one channel of pixels that were loaded whole."""
        return shuffle(pixels, range(channel, pixels.lanes, channels))

    def transpose_square(self, rows: Sequence[Value]) -> list[Value]:
        """Transposes the square in each segment of as many rows as a segment has lanes."""
        square, half = list(rows), len(rows) // 2
        for _ in range(half.bit_length()):
            square = [row for a, b in zip(square[:half], square[half:], strict=True) for row in interleave(a, b)]
        return square

    def pinned(self, register: Value) -> Value:
        """The same vector, which LLVM can neither trace nor move out of its block."""
        return register

    def add_shuffled(self, evens: Value, odds: Value) -> Value:
        """The sum of the two results of `deinterleave`."""
        return evens + odds

    def pick_byte_pairs(self, segments: Value, places: Sequence[int], distance: int) -> list[Value]:
        """The same four bytes of each segment, and those `distance` after them. Widening them is free."""
        taps = [[[place + tap, None, None, None] for place in places] for tap in (0, distance)]
        return [bytes_in_words(segments, words).cast(segments.dtype) for words in taps]

    def join_bytes(self, parts: Sequence[Value]) -> Value:
        """Segment j starts with bytes 4j to 4j + 3 of each of `parts` in turn. They were computed in 32-bit lanes."""
        k, word = parts[0].k, DType.U32.size
        count, placed = parts[0].lanes * word, []
        for number, part in enumerate(parts):
            picks = [count] * count
            for lane in range(part.lanes):
                segment, byte = divmod(lane, word)
                picks[segment * SEGMENT_BYTES + number * word + byte] = lane * word
            words = part.bitcast(DType.U8).cast(DType.U32)
            placed.append(shuffle(words.bitcast(DType.U8), picks, k.constant(0, DType.U8, count)))
        return self.pinned(reduce(operator.or_, placed)).bitcast(parts[0].dtype)

    def order_byte_pairs(self, indices: Value) -> Value:
        """A register of indices that pick pairs of bytes, in an order of the target's choosing for `scale_bytes`."""
        return indices

    def scale_bytes(self, pairs: Value, which: int, bits: int) -> Value:
        """The first or the second of each pair of 8-bit lanes as s16, times 2^bits < 128."""
        words = pairs.bitcast(DType.integer(2, signed=pairs.dtype.is_signed))
        return ((words if which else words << 8) >> 8).cast(DType.S16) << bits

    def multiply_add_pairs(self, a: Value, b: Value) -> Value:
        """a0 * b0 + a1 * b1, a2 * b2 + a3 * b3, ...: from s16 lanes to half as many s32 lanes."""
        products = a.cast(DType.S32) * b.cast(DType.S32)
        return shuffle(products, range(0, a.lanes, 2)) + shuffle(products, range(1, a.lanes, 2))

    def add_unsigned_pairs(self, x: Value, times: int) -> Value:
        """(x0 + x1) * times, (x2 + x3) * times, ...: from u8 or u16 to signed lanes twice as wide. `times` is to 64."""
        words = x.bitcast(DType.integer(2 * x.dtype.size, signed=False))
        sums = (words & (1 << x.dtype.bits) - 1) + (words >> x.dtype.bits)
        return (sums * times).bitcast(DType.integer(words.dtype.size, signed=True))

    def add_small_pairs(self, x: Value) -> Value:
        """x0 + x1, x2 + x3, ...: of s16 lanes whose sums fit s16."""
        return self.saturate(self.multiply_add_pairs(x, x.k.constant(1, DType.S16, x.lanes)), DType.S16)

    def add_pair_products(self, total: Value | None, a: Value, b: Value) -> Value:
        """Adds `multiply_add_pairs` to a total, in a form of the target's choosing that `pair_sums` reads."""
        sums = self.multiply_add_pairs(a, b)
        return sums if total is None else total + sums

    def pair_sums(self, total: Value) -> Value:
        return total

    def weigh_two_rows(self, totals: list[Value] | None, a: Value, b: Value, weights: Value) -> list[Value]:
        """Adds a * w0 + b * w1 in s32, for rows of s16 or 8-bit lanes, and two s16 weights in one s32.

        The sums come in an order of the target's choosing, which `pack_rows` undoes.
        """
        pairs = list(interleave(a, b))
        if a.dtype.size == 1:
            pairs = [half for pair in pairs for half in _widen_in_segments(pair)]
        spread = weights.splat(pairs[0].lanes // 2).bitcast(DType.S16)
        return [self.add_pair_products(totals[i] if totals else None, pair, spread) for i, pair in enumerate(pairs)]

    def pack_rows(self, sums: list[Value]) -> Value:
        """The results of `weigh_two_rows` as one row of s16, saturated."""
        halves = [self.pack(low, high) for low, high in zip(sums[::2], sums[1::2], strict=True)]
        segments = [split(half, segment_lanes(half)) for half in halves]
        return concat([segment for same_source in zip(*segments, strict=True) for segment in same_source])

    def pack(self, a: Value, b: Value) -> Value:
        """s32 to s16, saturated. Each 128-bit segment holds that segment of `a`, then that of `b`."""
        segments = zip(split(a, segment_lanes(a)), split(b, segment_lanes(b)), strict=True)
        return clamp(concat([segment for pair in segments for segment in pair]), *DType.S16.limits).cast(DType.S16)

    def multiply_q15(self, a: Value, b: Value) -> Value:
        """(a * b + 2^14) >> 15 on s16 lanes that are not both -2^15."""
        return ((a.cast(DType.S32) * b.cast(DType.S32) + 2**14) >> 15).cast(DType.S16)

    def shift_half_up(self, x: Value, bits: Value | int) -> Value:
        """Signed `x` / 2^bits, to nearest with ties up. `bits` is positive, and adding the half must not overflow."""
        half = 1 << bits - 1 if isinstance(bits, int) else x.k.constant(1, x.dtype) << (bits - 1)
        return (x + half) >> bits

    def shift_half_to_even(self, x: Value, bits: int) -> Value:
        """`x` / 2^bits, to nearest with ties to even, of s16 lanes that are not -2^15."""
        below_if_even = whole_segments(x + where((x & (1 << bits)) == 0, x.k.constant(-1, x.dtype), 0))
        factor = x.k.constant(1 << 15 - bits, x.dtype, below_if_even.lanes)
        return resized(self.multiply_q15(below_if_even, factor), x.lanes)

    def high_halves_to_even(self, half_up: Value) -> Value:
        """The high u16 of each u32 to which 2^15 has been added, made even where that was a tie."""
        # Only a tie leaves the low half zero, and then the mask lacks its last bit.
        to_even = saturating_add(half_up.bitcast(DType.U16), 0xFFFE).bitcast(DType.U32)
        return ((half_up >> 16) & (to_even if half_up.lanes else to_even.lane(0))).cast(DType.U16)

    def bound(self, limit: Operand, x: Operand, *, is_upper: bool) -> Value:
        """`limit` where `x` is beyond it, and else `x`."""
        a, b = unify(limit, x)
        if a.k.isa.arch == "aarch64" and a.dtype.is_float and not isinstance(x, Value):
            # Seeing a constant, LLVM would use fmaxnm or fminnm, which let a signalling NaN through.
            with a.k.at_entry():
                b = a.k.constant(x, a.dtype).opaque(register_class="w", is_pure=True)
            b = b.splat(a.lanes)
        return where(a < b if is_upper else a > b, a, b)

    def where_weighed(self, weights: Value, samples: Value, otherwise: Operand) -> Value:
        """`samples` where their weight is not zero. There is one weight for all lanes, or one for each."""
        return where(weights.splat(samples.lanes) != 0, samples, otherwise)

    def extreme(self, a: Value, b: Value, *, is_least: bool, may_be_nan: bool) -> Value:
        """The lesser or the greater. NaN wins, and of two zeros either may."""
        chosen = (minimum if is_least else maximum)(a, b)
        return where(a != a, a, chosen) if may_be_nan else chosen

    def to_float(self, x: Value, dtype: DType) -> Value:
        return x.cast(dtype)

    def round_to_s32(self, x: Value) -> Value:
        """The nearest integer, ties to even, of floats that s32 can hold."""
        return rint(x).cast(DType.S32)

    def saturate(self, x: Value, dtype: DType) -> Value:
        """Integers as those of another type. LLVM knows this pattern as a saturating pack or narrow."""
        (low, high), (lowest, highest) = dtype.limits, x.dtype.limits
        if low > lowest:
            x = maximum(x, low)
        if high < highest:
            x = minimum(x, high)
        return x.cast(dtype)

    def round_and_saturate(self, x: Value, dtype: DType) -> Value:
        """Floats as the nearest 8- or 16-bit integers, ties to even. NaN becomes 0."""
        low, high = dtype.limits
        numbers = where(x != x, 0, x) if low < 0 else x
        return self.saturate(self.round_to_s32(clamp(numbers, low, high)), dtype)


def bytes_in_words(segments: Value, words: Sequence[Sequence[int | None]]) -> Value:
    """Four u32 from each segment of bytes. `words` has the places of their bytes, or None for a zero."""
    zero, starts = segments.lanes, range(0, segments.lanes, SEGMENT_BYTES)
    picks = [zero if place is None else start + place for start in starts for word in words for place in word]
    return shuffle(segments, picks, segments.k.constant(0, segments.dtype, segments.lanes)).bitcast(DType.U32)


def _widen_in_segments(x: Value) -> list[Value]:
    """The low half of each segment of 8-bit lanes as s16, and the high half."""
    if x.dtype.is_signed:
        return [half.bitcast(DType.S16) >> 8 for half in interleave(x, x)]
    return [half.bitcast(DType.S16) for half in interleave(x, x.k.constant(0, x.dtype, x.lanes))]
