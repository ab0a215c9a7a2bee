"""Typed run-time values, whose operators emit instructions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from llvmlite import ir

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES

if TYPE_CHECKING:
    from .control import Function

#: The type of a comparison: one bit per lane. In memory, a bool is a u8.
MASK = DType.BOOL
#: The lane count of a value that is not a vector.
SCALAR = 0

Operand: TypeAlias = "Value | int | float"


def llvm_type(dtype: DType, lanes: int = SCALAR) -> Any:
    """The 16-bit floats are carried as their bits; `convert` is their only arithmetic."""
    if dtype is DType.F32:
        element = ir.FloatType()
    elif dtype is DType.F64:
        element = ir.DoubleType()
    else:
        element = ir.IntType(1 if dtype is MASK else dtype.bits)
    return ir.VectorType(element, lanes) if lanes else element


def lane_numbers(indices: Sequence[int]) -> Any:
    """A shuffle's mask. llvmlite checks each element, so it cannot be preformatted text."""
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), list(indices))


class Value:
    """A scalar or a vector. Literals and scalars spread over lanes; two types never mix without a cast."""

    __slots__ = ("dtype", "ir", "k", "lanes")

    def __init__(self, k: Function, llvm: Any, dtype: DType, lanes: int = SCALAR) -> None:
        self.k, self.ir, self.dtype, self.lanes = k, llvm, dtype, lanes

    def __bool__(self) -> NoReturn:
        raise TypeError("a run-time value cannot steer Python; use where() or k.when()")

    @property
    def nbytes(self) -> int:
        return self.dtype.size * max(self.lanes, 1)

    def like(self, llvm: Any) -> Value:
        """Wraps an LLVM value that has this value's type."""
        return Value(self.k, llvm, self.dtype, self.lanes)

    def opaque(self, register_class: str = "r", *, is_pure: bool = False) -> Value:
        """The same value, in one register, which LLVM cannot trace.

        In a loop, LLVM otherwise gives each address that depends on it a register and an addition of its own.
        If `is_pure`, LLVM may merge two of these, or drop one that is not used.
        """
        identity = ir.FunctionType(self.ir.type, [self.ir.type])
        call = self.k.builder.asm(identity, "", f"={register_class},0", [self.ir], side_effect=False)
        for attribute in ("readnone", "nounwind") if is_pure else ():
            call.attributes.add(attribute)
        return self.like(call)

    def splat(self, lanes: int) -> Value:
        """This scalar in every lane. A vector of that width is returned as it is."""
        if self.lanes == lanes:
            return self
        if self.lanes:
            raise TypeError(f"{self.lanes} lanes do not match {lanes}")
        if lanes.bit_count() > 1 and (lanes & -lanes) * self.dtype.size >= SEGMENT_BYTES:
            # Between blocks LLVM keeps such a vector as scalars, so it has to be put together where it is used.
            part = self.k.target.pinned(self.splat(min(lanes & -lanes, self.k.isa.lanes(self.dtype))))
            repeats = lane_numbers([each % part.lanes for each in range(lanes)])
            return Value(self.k, self.k.builder.shuffle_vector(part.ir, part.ir, repeats), self.dtype, lanes)
        builder, empty = self.k.builder, ir.Constant(llvm_type(self.dtype, lanes), ir.Undefined)
        first = builder.insert_element(empty, self.ir, ir.IntType(32)(0))
        return Value(self.k, builder.shuffle_vector(first, empty, lane_numbers([0] * lanes)), self.dtype, lanes)

    def lane(self, index: int | Value) -> Value:
        position = index.ir if isinstance(index, Value) else ir.IntType(32)(index)
        return Value(self.k, self.k.builder.extract_element(self.ir, position), self.dtype)

    def cast(self, dtype: DType) -> Value:
        """C's conversion: integers wrap and floats truncate. A float outside the integer's range is poison."""
        source, builder = self.dtype, self.k.builder
        if source is dtype:
            return self
        if source.is_float and dtype.is_float:
            emit = builder.fpext if dtype.size > source.size else builder.fptrunc
        elif source.is_float:
            emit = builder.fptosi if dtype.is_signed else builder.fptoui
        elif dtype.is_float:
            emit = builder.sitofp if source.is_signed else builder.uitofp
        elif source is MASK or dtype.size > source.size:
            emit = builder.sext if source.is_signed else builder.zext
        else:
            emit = builder.trunc if dtype.size < source.size else builder.bitcast
        return Value(self.k, emit(self.ir, llvm_type(dtype, self.lanes)), dtype, self.lanes)

    def bitcast(self, dtype: DType) -> Value:
        """The same bits as lanes of another type. A scalar stays one if the sizes are equal."""
        lanes = self.lanes if dtype.size == self.dtype.size else self.nbytes // dtype.size
        return Value(self.k, self.k.builder.bitcast(self.ir, llvm_type(dtype, lanes)), dtype, lanes)

    def _binary(self, other: Operand, floats: str, signed: str, unsigned: str, swap: bool = False) -> Value:
        a, b = unify(other, self) if swap else unify(self, other)
        name = floats if a.dtype.is_float else signed if a.dtype.is_signed else unsigned
        if not name or (a.dtype.is_float and a.dtype.size < 4):
            raise TypeError(f"{floats or signed} is not defined on {a.dtype}")
        return a.like(getattr(self.k.builder, name)(a.ir, b.ir))

    def _compare(self, relation: str, other: Operand) -> Value:
        a, b = unify(self, other)
        builder = self.k.builder
        if a.dtype.is_float:
            emit = builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered
        else:
            emit = builder.icmp_signed if a.dtype.is_signed else builder.icmp_unsigned
        return Value(self.k, emit(relation, a.ir, b.ir), MASK, a.lanes)

    def __add__(self, other: Operand) -> Value:
        return self._binary(other, "fadd", "add", "add")

    def __sub__(self, other: Operand) -> Value:
        return self._binary(other, "fsub", "sub", "sub")

    def __rsub__(self, other: Operand) -> Value:
        return self._binary(other, "fsub", "sub", "sub", swap=True)

    def __mul__(self, other: Operand) -> Value:
        return self._binary(other, "fmul", "mul", "mul")

    def __truediv__(self, other: Operand) -> Value:
        return self._binary(other, "fdiv", "", "")

    def __rtruediv__(self, other: Operand) -> Value:
        return self._binary(other, "fdiv", "", "", swap=True)

    def __floordiv__(self, other: Operand) -> Value:
        """For operands that are not negative, as is `%`."""
        return self._binary(other, "", "udiv", "udiv")

    def __mod__(self, other: Operand) -> Value:
        return self._binary(other, "", "urem", "urem")

    def __lshift__(self, other: Operand) -> Value:
        return self._binary(other, "", "shl", "shl")

    def __rshift__(self, other: Operand) -> Value:
        return self._binary(other, "", "ashr", "lshr")

    def __and__(self, other: Operand) -> Value:
        return self._binary(other, "", "and_", "and_")

    def __or__(self, other: Operand) -> Value:
        return self._binary(other, "", "or_", "or_")

    def __xor__(self, other: Operand) -> Value:
        return self._binary(other, "", "xor", "xor")

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__

    def __neg__(self) -> Value:
        return self.like(self.k.builder.fneg(self.ir)) if self.dtype.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        if self.dtype.is_float:
            return self.k.intrinsic("llvm.fabs", self, self, overloaded=[self])
        return self.like(self.k.builder.select((self < 0).ir, (-self).ir, self.ir))

    def __lt__(self, other: Operand) -> Value:
        return self._compare("<", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("<=", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare(">", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare(">=", other)

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        """True for NaN, unlike every other comparison."""
        return self._compare("!=", other)


def unify(*operands: Operand) -> list[Value]:
    """The operands with one type and one lane count. At least one is a Value."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    k, dtype, lanes = values[0].k, values[0].dtype, max(value.lanes for value in values)
    if any(value.dtype is not dtype for value in values):
        raise TypeError(f"cannot mix {' and '.join(value.dtype for value in values)}")
    return [each.splat(lanes) if isinstance(each, Value) else k.constant(each, dtype, lanes) for each in operands]
