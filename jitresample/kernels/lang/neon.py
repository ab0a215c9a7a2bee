"""The hard operations in NEON, as ARMv8.0 has it."""

import math
from collections.abc import Sequence

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from .lookups import hidden, look_up, looked_up, registers
from .ops import saturating_add, where
from .portable import Portable, bytes_in_words
from .shuffles import concat, resized, shuffle, split, whole_segments, woven, woven_order
from .values import Operand, Value, unify

#: LLVM makes ld2 to ld4 and st2 to st4 of the shuffles beside one wide access. Otherwise it moves each lane.
_MOST_INTERLEAVED = 4


class Neon(Portable):
    def shuffle_bytes(self, data: Value, indices: Value) -> Value:
        return _per_register("tbl1", data, indices)

    def permute(self, window: Value, indices: Value) -> Value:
        size = window.dtype.size
        # tbl picks bytes: byte j of a lane whose index is i has the index i * size + j.
        every_byte = int.from_bytes([1] * size, "little")
        picks = (indices * (size * every_byte) + int.from_bytes(range(size), "little")).bitcast(DType.U8)
        return look_up(registers(window.bitcast(DType.U8)), picks).bitcast(window.dtype)

    def gathered(self, x: Value, indices: Sequence[int]) -> Value:
        result = looked_up(x, indices) if len(indices) * x.dtype.size >= SEGMENT_BYTES else None
        return super().gathered(x, indices) if result is None else result

    def weave(self, planes: Sequence[Value], *, is_stored_whole: bool) -> Value:
        if is_stored_whole and len(planes) <= _MOST_INTERLEAVED:
            return woven(planes)
        return self.gathered(concat(planes), woven_order(planes))

    def plane_of(self, pixels: Value, channel: int, channels: int) -> Value:
        if channels <= _MOST_INTERLEAVED:
            return super().plane_of(pixels, channel, channels)
        return self.gathered(pixels, range(channel, pixels.lanes, channels))

    def transpose_square(self, rows: Sequence[Value]) -> list[Value]:
        # LLVM would turn a last zip and its store into a slow st2 of half registers.
        return [hidden(row) if row.nbytes % SEGMENT_BYTES == 0 else row for row in super().transpose_square(rows)]

    def pick_byte_pairs(self, segments: Value, places: Sequence[int], distance: int) -> list[Value]:
        # LLVM does not merge lookups, but it sees where the halves of a word are put together as they were.
        words = bytes_in_words(segments, [[place, None, place + distance, None] for place in places])
        return [words.cast(segments.dtype), (words >> 16).cast(segments.dtype)]

    def join_bytes(self, parts: Sequence[Value]) -> Value:
        is_one_segment = parts[0].lanes * DType.U32.size == SEGMENT_BYTES
        return whole_segments(concat(parts)) if is_one_segment else super().join_bytes(parts)

    def order_byte_pairs(self, indices: Value) -> Value:
        return self.gathered(indices, [*range(0, indices.lanes, 2), *range(1, indices.lanes, 2)])

    def scale_bytes(self, pairs: Value, which: int, bits: int) -> Value:
        # LLVM would widen the difference of the two, and need an instruction more to bring the halves side by side.
        return hidden(split(pairs, pairs.lanes // 2)[which].cast(DType.S16) << bits)

    def multiply_add_pairs(self, a: Value, b: Value) -> Value:
        return self.pair_sums(_products(a, b))

    def add_unsigned_pairs(self, x: Value, times: int) -> Value:
        like = x.k.constant(0, DType.integer(2 * x.dtype.size, signed=True), SEGMENT_BYTES // x.dtype.size // 2)
        sums = [x.k.intrinsic("llvm.aarch64.neon.uaddlp", like, each, overloaded=[like, each]) for each in registers(x)]
        return resized(concat(sums), x.lanes // 2) * times

    def add_small_pairs(self, x: Value) -> Value:
        return self.pair_sums(x)

    def add_pair_products(self, total: Value | None, a: Value, b: Value) -> Value:
        # A widening multiply-add has a lane for each product, so the pairs are added once, at the end.
        # If LLVM sees that both halves of `b` are alike, it moves the high half of `a` down first.
        products = _products(a, hidden(b))
        return products if total is None else total + products

    def pair_sums(self, total: Value) -> Value:
        return shuffle(total, range(0, total.lanes, 2)) + shuffle(total, range(1, total.lanes, 2))

    def weigh_two_rows(self, totals: list[Value] | None, a: Value, b: Value, weights: Value) -> list[Value]:
        # Widening multiply-adds take each row as it lies, so nothing is interleaved.
        pair = weights.bitcast(DType.S16)
        first, second = (
            row.cast(DType.S16).cast(DType.S32) * shuffle(pair, [tap] * row.lanes).cast(DType.S32)
            for tap, row in enumerate((a, b))
        )
        return [(totals[0] + first if totals else first) + second]

    def pack_rows(self, sums: list[Value]) -> Value:
        return self.saturate(sums[0], DType.S16)

    def multiply_q15(self, a: Value, b: Value) -> Value:
        return _per_register("sqrdmulh", a, b)

    def shift_half_up(self, x: Value, bits: Value | int) -> Value:
        if not x.lanes:
            return super().shift_half_up(x, bits)
        return resized(_per_register("srshl", *unify(whole_segments(x), -bits)), x.lanes)

    def shift_half_to_even(self, x: Value, bits: int) -> Value:
        # Of all ones but the quotient's last bit, this rounded shift leaves -1 if that bit is clear, and else 0.
        return self.shift_half_up(x + self.shift_half_up(x | ~(1 << bits), bits + 1), bits)

    def high_halves_to_even(self, half_up: Value) -> Value:
        return (half_up >> 16).cast(DType.U16) & saturating_add(half_up.cast(DType.U16), 0xFFFE)

    def bound(self, limit: Operand, x: Operand, *, is_upper: bool) -> Value:
        # Which of two zeros or two NaNs is taken shows only with such a limit.
        is_plain = not isinstance(limit, Value) and limit != 0 and not math.isnan(limit)
        a, b = unify(limit, x)
        if not (is_plain and a.dtype.is_float):
            return super().bound(limit, x, is_upper=is_upper)
        return self.extreme(a, b, is_least=is_upper, may_be_nan=True)

    def where_weighed(self, weights: Value, samples: Value, otherwise: Operand) -> Value:
        # LLVM would compare a weight that it knows to be in all lanes once, and spread the bit by way of a scalar.
        if weights.lanes or not samples.lanes:
            return super().where_weighed(weights, samples, otherwise)
        counts = hidden(weights.splat(SEGMENT_BYTES // weights.dtype.size)) != 0
        parts = split(whole_segments(samples), counts.lanes)
        return resized(concat([where(counts, each, otherwise) for each in parts]), samples.lanes)

    def extreme(self, a: Value, b: Value, *, is_least: bool, may_be_nan: bool) -> Value:
        if not a.dtype.is_float:
            return super().extreme(a, b, is_least=is_least, may_be_nan=False)
        return a.k.intrinsic("llvm.minimum" if is_least else "llvm.maximum", a, a, b, overloaded=[a])

    def to_float(self, x: Value, dtype: DType) -> Value:
        # LLVM would take small integers to f64 lane by lane. They are exact in f32.
        if x.lanes and x.dtype.size < 4 and dtype is DType.F64:
            x = resized(hidden(whole_segments(x).cast(DType.F32)), x.lanes)
        return x.cast(dtype)

    def round_to_s32(self, x: Value) -> Value:
        return _round(x).cast(DType.S32)

    def round_and_saturate(self, x: Value, dtype: DType) -> Value:
        return self.saturate(_round(x), dtype)

    def saturate(self, x: Value, dtype: DType) -> Value:
        # An instruction halves the width. LLVM finds only one at a time, and none if it has merged two clamps.
        while x.lanes and x.dtype.size > dtype.size:
            half = x.dtype.size // 2
            x = _narrowed(x, DType.integer(half, signed=x.dtype.is_signed and (dtype.is_signed or half > dtype.size)))
        return super().saturate(x, dtype)


def _products(a: Value, b: Value) -> Value:
    """Of s16 lanes. LLVM misses the widening multiply if an operand is widened outside a loop, or is not negative."""
    like = a.k.constant(0, DType.S32, SEGMENT_BYTES // 4)
    halves = zip(split(a, like.lanes), split(b, like.lanes), strict=True)
    return concat([_instruction("smull", like, *half) for half in halves])


def _narrowed(x: Value, half: DType) -> Value:
    name = "uqxtn" if not x.dtype.is_signed else "sqxtn" if half.is_signed else "sqxtun"
    like = x.k.constant(0, half, SEGMENT_BYTES // x.dtype.size)
    return resized(concat([_instruction(name, like, each) for each in registers(x)]), x.lanes)


def _round(x: Value) -> Value:
    """The nearest integers of the same width, ties to even. It saturates, and makes NaN 0."""
    dtype, rounded = DType.integer(x.dtype.size, signed=True), []
    # LLVM aborts on an intrinsic whose vector fills no register.
    for part in registers(x) if x.lanes else [x]:
        like = part.bitcast(dtype)
        rounded.append(x.k.intrinsic("llvm.aarch64.neon.fcvtns", like, part, overloaded=[like, part]))
    return resized(concat(rounded), x.lanes)


def _instruction(name: str, like: Value, *operands: Value) -> Value:
    return like.k.intrinsic(f"llvm.aarch64.neon.{name}", like, *operands, overloaded=[like])


def _per_register(name: str, a: Value, b: Value) -> Value:
    return concat([_instruction(name, x, x, y) for x, y in zip(registers(a), registers(b), strict=True)])
