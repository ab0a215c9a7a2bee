"""Conversion between element types: to nearest, ties to even, saturating, and NaN to the integer 0."""

from llvmlite import ir

from ...model.dtypes import DType
from .ops import clamp, maximum, minimum, rint, where
from .values import Value, llvm_type


def convert(x: Value, dtype: DType, made_of: DType | None = None) -> Value:
    """`x` as it is stored in an array of `dtype`.

    `made_of` is the type of the elements that `x` is a weighted sum of, if it is one. That rules out some NaNs, and
    a sum of 16-bit integers fits s32, since no filter has a gain anywhere near 2^15.
    """
    if x.dtype is dtype:
        return x
    if x.dtype is DType.F16:
        return convert(_from_f16(x), dtype)
    if x.dtype is DType.BF16:
        return convert((x.bitcast(DType.U16).cast(DType.U32) << 16).bitcast(DType.F32), dtype)
    if dtype is DType.F16:
        return _to_f16(x.cast(DType.F32))
    if dtype is DType.BF16:
        return _to_bf16(x.cast(DType.F32), made_of)
    if dtype is DType.BOOL:
        return ((x < 0) | (x > 0)).cast(DType.U8)
    if dtype.is_float:
        return x.k.target.to_float(x, dtype)
    return _float_to_integer(x, dtype, made_of) if x.dtype.is_float else x.k.target.saturate(x, dtype)


def _float_to_integer(x: Value, dtype: DType, made_of: DType | None) -> Value:
    integer_size = made_of.size if made_of and not made_of.is_float else 0
    if dtype.size < 4 and 0 < integer_size < 4:
        return x.k.target.saturate(x.k.target.round_to_s32(x), dtype)
    if dtype.size < 4:
        return x.k.target.round_and_saturate(x, dtype)
    low, high = dtype.limits
    x = (x if integer_size else where(x != x, 0, x)).cast(DType.F64)
    if dtype is DType.S32:
        return x.k.target.round_to_s32(clamp(x, low, high))
    x = rint(x)
    if dtype.size == 4:
        return clamp(x, low, high).cast(dtype)
    # No float64 equals the highest 64-bit integer; the one that it rounds to is just out of range.
    return where(x >= high, high, where(x >= high, 0, maximum(x, low)).cast(dtype))


def _to_bf16(x: Value, made_of: DType | None) -> Value:
    bits = x.bitcast(DType.U32)
    half_up = bits + 0x8000
    if made_of is None or (made_of.is_float and made_of is not DType.BF16):
        # Rounding would carry a long payload into the exponent or the sign, so a NaN is only made quiet.
        half_up = where(x != x, bits | 0x400001, half_up)
    return x.k.target.high_halves_to_even(half_up).bitcast(DType.BF16)


# f32 has 13 more fraction bits than f16, and an exponent bias greater by 112.
_EXTRA_BITS = 13
_EXTRA_BIAS = 112 << 23
_F32_INFINITY = 0x7F800000
_F16_INFINITY = 0x7C00
_F16_LEAST_NORMAL = 2.0**-14


def _half_type(lanes: int) -> object:
    return ir.VectorType(ir.HalfType(), lanes) if lanes else ir.HalfType()


def _from_f16(x: Value) -> Value:
    builder = x.k.builder
    if x.k.isa.has_f16:
        widened = builder.fpext(builder.bitcast(x.ir, _half_type(x.lanes)), llvm_type(DType.F32, x.lanes))
        return Value(x.k, widened, DType.F32, x.lanes)
    bits = x.bitcast(DType.U16).cast(DType.S32)
    magnitude = bits & 0x7FFF
    normal = (magnitude << _EXTRA_BITS) + _EXTRA_BIAS
    subnormal = (magnitude.cast(DType.F32) * 2.0**-24).bitcast(DType.S32)
    widened = where(magnitude >= _F16_INFINITY, normal | _F32_INFINITY, where(magnitude < 0x400, subnormal, normal))
    return (widened | ((bits & 0x8000) << 16)).bitcast(DType.F32)


def _to_f16(x: Value) -> Value:
    builder = x.k.builder
    if x.k.isa.has_f16:
        narrowed = builder.bitcast(builder.fptrunc(x.ir, _half_type(x.lanes)), llvm_type(DType.F16, x.lanes))
        return Value(x.k, narrowed, DType.F16, x.lanes)
    magnitude = abs(x)
    bits = magnitude.bitcast(DType.S32)
    half_up_to_even = (1 << _EXTRA_BITS - 1) - 1 + ((bits >> _EXTRA_BITS) & 1)
    normal = minimum((bits - _EXTRA_BIAS + half_up_to_even) >> _EXTRA_BITS, _F16_INFINITY)
    # Floats next to 0.5 are as far apart as f16's subnormals, so the addition does the rounding.
    subnormal = (magnitude + 0.5).bitcast(DType.S32) & 0x7FF
    narrowed = where(x != x, _F16_INFINITY | 0x200, where(magnitude < _F16_LEAST_NORMAL, subnormal, normal))
    return (narrowed | ((x.bitcast(DType.S32) >> 16) & 0x8000)).cast(DType.U16).bitcast(DType.F16)
