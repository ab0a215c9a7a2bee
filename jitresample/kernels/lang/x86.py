"""The hard operations in SSE4.1, AVX, AVX2 and AVX-512."""

import math

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from .portable import Portable
from .shuffles import concat, resized, shuffle, split
from .values import Value

_ZMM_BYTES = 64

# LLVM's intrinsics, by the bytes of the register.
_SHUFFLE_BYTES = {16: "ssse3.pshuf.b.128", 32: "avx2.pshuf.b", 64: "avx512.pshuf.b.512"}
_MULTIPLY_ADD_PAIRS = {16: "sse2.pmadd.wd", 32: "avx2.pmadd.wd", 64: "avx512.pmaddw.d.512"}
_MULTIPLY_ADD_BYTES = {16: "ssse3.pmadd.ub.sw.128", 32: "avx2.pmadd.ub.sw", 64: "avx512.pmaddubs.w.512"}
_DOT_PRODUCT = {16: "avx512.vpdpwssd.128", 32: "avx512.vpdpwssd.256", 64: "avx512.vpdpwssd.512"}
_PACKS = {
    DType.S16: {16: "sse2.packssdw.128", 32: "avx2.packssdw", 64: "avx512.packssdw.512"},
    DType.U16: {64: "avx512.packusdw.512"},
    DType.S8: {64: "avx512.packsswb.512"},
    DType.U8: {64: "avx512.packuswb.512"},
}
_MULTIPLY_Q15 = {16: "ssse3.pmul.hr.sw.128", 32: "avx2.pmul.hr.sw", 64: "avx512.pmul.hr.sw.512"}
_ROUND_TO_S32 = {
    DType.F32: {16: "sse2.cvtps2dq", 32: "avx.cvt.ps2dq.256", 64: "avx512.mask.cvtps2dq.512"},
    DType.F64: {16: "sse2.cvtpd2dq", 32: "avx.cvt.pd2dq.256", 64: "avx512.mask.cvtpd2dq.512"},
}
# By the bytes of the register and of a lane.
_PERMUTE = {
    (32, 4): "avx2.permd",
    (64, 1): "avx512.permvar.qi.512",
    (64, 2): "avx512.permvar.hi.512",
    (64, 4): "avx512.permvar.si.512",
    (64, 8): "avx512.permvar.di.512",
}
_PERMUTE_TWO = {
    (64, 1): "avx512.vpermi2var.qi.512",
    (64, 2): "avx512.vpermi2var.hi.512",
    (64, 4): "avx512.vpermi2var.d.512",
    (64, 8): "avx512.vpermi2var.q.512",
}


class X86(Portable):
    def shuffle_bytes(self, data: Value, indices: Value) -> Value:
        return _per_register(_SHUFFLE_BYTES, DType.U8, data, indices)

    def permute(self, window: Value, indices: Value) -> Value:
        k, size = window.k, window.dtype.size
        first, *second = split(window.bitcast(indices.dtype), indices.lanes)
        name = (_PERMUTE_TWO if second else _PERMUTE).get((indices.nbytes, size))
        if name is None:
            # The planner has costed one instruction, so going lane by lane would be right but many times slower.
            raise NotImplementedError(
                f"{k.isa.name} has no permute of {indices.lanes} from {window.lanes} {window.dtype}"
            )
        return k.intrinsic(f"llvm.x86.{name}", indices, first, indices, *second).bitcast(window.dtype)

    def pinned(self, register: Value) -> Value:
        return register.opaque(register_class="v")

    def add_shuffled(self, evens: Value, odds: Value) -> Value:
        # LLVM would make a horizontal add of the three, which no core does faster, and AMD's do slower.
        return evens + (odds.opaque(register_class="x") if odds.nbytes < _ZMM_BYTES else odds)

    def scale_bytes(self, pairs: Value, which: int, bits: int) -> Value:
        factors = pairs.k.constant(1 << bits + 8 * which, DType.U16, pairs.lanes // 2).bitcast(pairs.dtype)
        unsigned, signed = (factors, pairs) if pairs.dtype.is_signed else (pairs, factors)
        return _per_register(_MULTIPLY_ADD_BYTES, DType.S16, unsigned, signed)

    def multiply_add_pairs(self, a: Value, b: Value) -> Value:
        return _per_register(_MULTIPLY_ADD_PAIRS, DType.S32, a, b)

    def add_unsigned_pairs(self, x: Value, times: int) -> Value:
        if x.dtype is not DType.U8 or x.nbytes < SEGMENT_BYTES:
            return super().add_unsigned_pairs(x, times)
        return _per_register(_MULTIPLY_ADD_BYTES, DType.S16, x, x.k.constant(times, DType.U8, x.lanes))

    def add_pair_products(self, total: Value | None, a: Value, b: Value) -> Value:
        if total is None or not a.k.isa.has_dot_product:
            return super().add_pair_products(total, a, b)
        return _per_register(_DOT_PRODUCT, DType.S32, total, a.bitcast(DType.S32), b.bitcast(DType.S32))

    def pack(self, a: Value, b: Value) -> Value:
        return _per_register(_PACKS[DType.S16], DType.S16, a, b)

    def multiply_q15(self, a: Value, b: Value) -> Value:
        return _per_register(_MULTIPLY_Q15, DType.S16, a, b)

    def round_to_s32(self, x: Value) -> Value:
        k, names, register = x.k, _ROUND_TO_S32[x.dtype], min(x.nbytes, x.k.isa.vector_bytes)
        if register not in names or x.nbytes % register:
            return super().round_to_s32(x)
        lanes = register // x.dtype.size
        like = k.constant(0, DType.S32, max(lanes, SEGMENT_BYTES // 4))
        all_lanes, current_rounding = k.constant(-1, DType.S16 if lanes == 16 else DType.S8), k.constant(4, DType.S32)
        options = (like, all_lanes, current_rounding) if register == _ZMM_BYTES else ()
        parts = [k.intrinsic(f"llvm.x86.{names[register]}", like, part, *options) for part in split(x, lanes)]
        return concat([resized(part, lanes) for part in parts])

    def saturate(self, x: Value, dtype: DType) -> Value:
        # LLVM narrows 512-bit registers one by one. Packing them in pairs takes a third of the shuffles.
        count = x.dtype.size // dtype.size
        wide = x.k.isa.integer_bytes == _ZMM_BYTES and x.nbytes % (max(count, 1) * _ZMM_BYTES) == 0
        if not wide or count < 2 or x.dtype not in (DType.S16, DType.S32):
            return super().saturate(x, dtype)
        packed = []
        for group in split(x, _ZMM_BYTES // dtype.size):
            parts = split(group, group.lanes // count)
            while len(parts) > 1:
                half = dtype if len(parts) == 2 else DType.S16
                pairs = zip(parts[::2], parts[1::2], strict=True)
                parts = [_per_register(_PACKS[half], half, *pair) for pair in pairs]
            # Each segment now holds a piece of that segment of every register.
            pieces = parts[0].bitcast(DType.integer(SEGMENT_BYTES // count, signed=False))
            order = [piece for first in range(count) for piece in range(first, pieces.lanes, count)]
            packed.append(shuffle(pieces, order).bitcast(dtype))
        return concat(packed)


def _per_register(names: dict[int, str], result: DType, *operands: Value) -> Value:
    """Applies an instruction to operands of whole 128-bit segments, in the widest registers that they fill."""
    k = operands[0].k
    register = math.gcd(operands[0].nbytes, k.isa.integer_bytes)
    assert register >= SEGMENT_BYTES
    like = k.constant(0, result, register // result.size)
    parts = zip(*[split(operand, register // operand.dtype.size) for operand in operands], strict=True)
    return concat([k.intrinsic(f"llvm.x86.{names[register]}", like, *part) for part in parts])
