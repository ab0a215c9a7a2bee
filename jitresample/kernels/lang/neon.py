"""The hard operations in NEON."""

from ...model.dtypes import DType
from ...model.isa import BLOCK_BYTES
from .ops import clamp
from .portable import Portable
from .shuffles import concat, shuffle, split
from .values import Value


class Neon(Portable):
    def shuffle_bytes(self, data: Value, indices: Value) -> Value:
        return _per_register("tbl1", data, indices)

    def permute(self, window: Value, indices: Value) -> Value:
        size = window.dtype.size
        # tbl picks bytes: byte j of a lane whose index is i has the index i * size + j.
        every_byte = int.from_bytes([1] * size, "little")
        picks = (indices * (size * every_byte) + int.from_bytes(range(size), "little")).bitcast(DType.U8)
        registers = split(window.bitcast(DType.U8), BLOCK_BYTES)
        name = f"llvm.aarch64.neon.tbl{len(registers)}"
        return window.k.intrinsic(name, picks, *registers, picks, overloaded=[picks]).bitcast(window.dtype)

    def weigh_two_rows(self, a: Value, b: Value, weights: Value) -> list[Value]:
        # Widening multiply-adds take each row as it lies, so nothing is interleaved.
        pair = weights.bitcast(DType.S16)
        first, second = (shuffle(pair, [tap] * a.lanes).cast(DType.S32) for tap in (0, 1))
        return [a.cast(DType.S16).cast(DType.S32) * first + b.cast(DType.S16).cast(DType.S32) * second]

    def pack_rows(self, sums: list[Value]) -> Value:
        return clamp(sums[0], *DType.S16.limits).cast(DType.S16)

    def multiply_q15(self, a: Value, b: Value) -> Value:
        return _per_register("sqrdmulh", a, b)

    def pause(self, beside: Value) -> None:
        # `yield` takes no time on most cores; a pipeline flush is the usual stand-in.
        full_system = beside.k.constant(15, DType.S32)
        beside.k.effect("llvm.aarch64.isb", full_system)


def _per_register(name: str, a: Value, b: Value) -> Value:
    lanes = BLOCK_BYTES // a.dtype.size
    parts = zip(split(a, lanes), split(b, lanes), strict=True)
    return concat([a.k.intrinsic(f"llvm.aarch64.neon.{name}", x, x, y, overloaded=[x]) for x, y in parts])
