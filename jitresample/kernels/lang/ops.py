"""Functions that treat each lane alike. None becomes a library call on any ISA."""

from typing import TYPE_CHECKING

from llvmlite import ir

from ...model.dtypes import DType
from .values import MASK, Operand, Value, unify

if TYPE_CHECKING:
    from .portable import Portable


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    a, b = unify(if_true, if_false)
    if condition.lanes:
        a, b = a.splat(condition.lanes), b.splat(condition.lanes)
    return a.like(a.k.builder.select(condition.ir, a.ir, b.ir))


def minimum(a: Operand, b: Operand) -> Value:
    """The lesser; `b` if either is NaN, which is one instruction on x86."""
    return _target(a, b).bound(a, b, is_upper=True)


def maximum(a: Operand, b: Operand) -> Value:
    """The greater; `b` if either is NaN."""
    return _target(a, b).bound(a, b, is_upper=False)


def _target(*operands: Operand) -> "Portable":
    return next(each for each in operands if isinstance(each, Value)).k.target


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    """`x` held to [low, high]. NaN becomes `low`."""
    return minimum(maximum(x, low), high)


def saturating_add(a: Value, b: Operand) -> Value:
    """For unsigned integers."""
    a, b = unify(a, b)
    return a.k.intrinsic("llvm.uadd.sat", a, a, b, overloaded=[a])


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """a * b + c, rounded once where the ISA can."""
    a, b, c = unify(a, b, c)
    if a.dtype.is_float and a.k.isa.has_fma:
        return a.k.intrinsic("llvm.fma", a, a, b, c, overloaded=[a])
    return a * b + c


def sqrt(x: Value) -> Value:
    return x.k.intrinsic("llvm.sqrt", x, x, overloaded=[x])


def copysign(magnitude: Operand, sign: Value) -> Value:
    magnitude, sign = unify(magnitude, sign)
    return sign.k.intrinsic("llvm.copysign", sign, magnitude, sign, overloaded=[sign])


def rint(x: Value) -> Value:
    """The nearest whole number, ties to even."""
    if x.k.isa.has_rounding:
        return x.k.intrinsic("llvm.roundeven", x, x, overloaded=[x])
    # From here up floats have no fraction, so adding it rounds the fraction away.
    whole = 2.0**23 if x.dtype is DType.F32 else 2.0**52
    return where(abs(x) < whole, copysign(abs(x) + whole - whole, x), x)


def floor(x: Value) -> Value:
    if x.k.isa.has_rounding:
        return x.k.intrinsic("llvm.floor", x, x, overloaded=[x])
    nearest = rint(x)
    return where(nearest > x, nearest - 1, nearest)


def any_lane(mask: Value) -> Value:
    builder, bits = mask.k.builder, ir.IntType(mask.lanes)
    return Value(mask.k, builder.icmp_unsigned("!=", builder.bitcast(mask.ir, bits), bits(0)), MASK)


def all_lanes(mask: Value) -> Value:
    return ~any_lane(~mask)
