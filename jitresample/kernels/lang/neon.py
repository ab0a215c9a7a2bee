"""The hard operations in NEON."""

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from .portable import Portable
from .shuffles import concat, resized, shuffle, split, whole_segments
from .values import Value


class Neon(Portable):
    def shuffle_bytes(self, data: Value, indices: Value) -> Value:
        return _per_register("tbl1", data, indices)

    def permute(self, window: Value, indices: Value) -> Value:
        size = window.dtype.size
        # tbl picks bytes: byte j of a lane whose index is i has the index i * size + j.
        every_byte = int.from_bytes([1] * size, "little")
        picks = (indices * (size * every_byte) + int.from_bytes(range(size), "little")).bitcast(DType.U8)
        registers = split(window.bitcast(DType.U8), SEGMENT_BYTES)
        name = f"llvm.aarch64.neon.tbl{len(registers)}"
        return window.k.intrinsic(name, picks, *registers, picks, overloaded=[picks]).bitcast(window.dtype)

    def multiply_add_pairs(self, a: Value, b: Value) -> Value:
        # Where an operand is widened outside a loop, LLVM misses the widening multiply.
        like = a.k.constant(0, DType.S32, SEGMENT_BYTES // 4)
        halves = zip(split(a, like.lanes), split(b, like.lanes), strict=True)
        products = [a.k.intrinsic("llvm.aarch64.neon.smull", like, *half, overloaded=[like]) for half in halves]
        return self.pair_sums(concat(products))

    def add_pair_products(self, total: Value | None, a: Value, b: Value) -> Value:
        # A widening multiply-add has a lane for each product, so the pairs are added once, at the end.
        products = a.cast(DType.S32) * b.cast(DType.S32)
        return products if total is None else total + products

    def pair_sums(self, total: Value) -> Value:
        return shuffle(total, range(0, total.lanes, 2)) + shuffle(total, range(1, total.lanes, 2))

    def weigh_two_rows(self, totals: list[Value] | None, a: Value, b: Value, weights: Value) -> list[Value]:
        # Widening multiply-adds take each row as it lies, so nothing is interleaved.
        total, pair = totals[0] if totals else None, weights.bitcast(DType.S16)
        for tap, row in enumerate((a, b)):
            total = self.add_pair_products(total, row.cast(DType.S16), shuffle(pair, [tap] * row.lanes))
        assert total is not None
        return [total]

    def pack_rows(self, sums: list[Value]) -> Value:
        return self.saturate(sums[0], DType.S16)

    def multiply_q15(self, a: Value, b: Value) -> Value:
        return _per_register("sqrdmulh", a, b)

    def round_to_s32(self, x: Value) -> Value:
        return _round(x).cast(DType.S32)

    def round_and_saturate(self, x: Value, dtype: DType) -> Value:
        return self.saturate(_round(x), dtype)

    def saturate(self, x: Value, dtype: DType) -> Value:
        # An instruction halves the width, and LLVM finds only one at a time.
        while x.dtype.size > 2 * dtype.size:
            x = super().saturate(x, DType.integer(x.dtype.size // 2, signed=x.dtype.is_signed))
        return super().saturate(x, dtype)


def _round(x: Value) -> Value:
    """The nearest integers of the same width, ties to even. It saturates, and makes NaN 0."""
    dtype, lanes, rounded = DType.integer(x.dtype.size, signed=True), SEGMENT_BYTES // x.dtype.size, []
    # LLVM aborts on an intrinsic whose vector fills no register.
    for part in split(whole_segments(x), lanes) if x.lanes else [x]:
        like = part.bitcast(dtype)
        rounded.append(x.k.intrinsic("llvm.aarch64.neon.fcvtns", like, part, overloaded=[like, part]))
    return resized(concat(rounded), x.lanes)


def _per_register(name: str, a: Value, b: Value) -> Value:
    lanes = SEGMENT_BYTES // a.dtype.size
    parts = zip(split(a, lanes), split(b, lanes), strict=True)
    return concat([a.k.intrinsic(f"llvm.aarch64.neon.{name}", x, x, y, overloaded=[x]) for x, y in parts])
