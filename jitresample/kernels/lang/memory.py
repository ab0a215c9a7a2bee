"""Pointers, and the spans of elements that vector loops visit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from llvmlite import ir

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from .shuffles import from_scalars
from .values import SCALAR, Value, llvm_type

if TYPE_CHECKING:
    from .control import Function

POINTER = ir.PointerType()


@dataclass(frozen=True, eq=False)
class Span:
    """`lanes` adjacent elements from `offset` on."""

    offset: Value | int
    lanes: int
    #: In a masked tail, how many lanes exist.
    live: Value | None = None
    #: In a tail that was moved back over the span before it, the lanes that are its own.
    fresh: Value | None = None
    #: Whether the span's place in the output is aligned for `Pointer.stream`.
    streamed: bool = False
    #: In a loop that peels them, 0 for the first span and 1 for the last.
    edge: int | None = None

    def __add__(self, elements: Value | int) -> Span:
        return replace(self, offset=self.offset + elements)

    def __mul__(self, times: int) -> Span:
        """The same part of a row that is `times` as long, to load from."""
        return Span(self.offset * times, self.lanes * times, None if self.live is None else self.live * times)

    def __floordiv__(self, times: int) -> Span:
        """As `*`, for a row that is shorter. `times` must divide the span's bounds."""
        return Span(self.offset // times, self.lanes // times, None if self.live is None else self.live // times)

    @property
    def mask(self) -> Value | None:
        return None if self.live is None else self.live.k.iota(self.lanes, DType.S16) < self.live.cast(DType.S16)


class Pointer:
    """The address of elements of one type. Nothing is assumed about its alignment."""

    __slots__ = ("constant", "dtype", "ir", "k")

    def __init__(self, k: Function, llvm: Any, dtype: DType, constant: bool = False) -> None:
        """`constant` promises that the memory does not change while the kernel runs."""
        self.k, self.ir, self.constant = k, llvm, constant
        self.dtype = dtype.stored

    @staticmethod
    def at(address: Value, dtype: DType, constant: bool = False) -> Pointer:
        return Pointer(address.k, address.k.builder.inttoptr(address.ir, POINTER), dtype, constant)

    @property
    def address(self) -> Value:
        return Value(self.k, self.k.builder.ptrtoint(self.ir, llvm_type(DType.S64)), DType.S64)

    def elements_after(self, first: Pointer) -> Value:
        return (self.address - first.address) >> (self.dtype.size.bit_length() - 1)

    def opaque(self) -> Pointer:
        return Pointer.at(self.address.opaque(), self.dtype, self.constant)

    def cast(self, dtype: DType) -> Pointer:
        return Pointer(self.k, self.ir, dtype, self.constant)

    def __add__(self, elements: Value | int) -> Pointer:
        if isinstance(elements, int) and elements == 0:
            return self
        moved = self.k.builder.gep(self.ir, [self.k.index(elements).ir], source_etype=llvm_type(self.dtype))
        return Pointer(self.k, moved, self.dtype, self.constant)

    def __sub__(self, elements: Value | int) -> Pointer:
        return self + -elements

    def load(self, lanes: int = SCALAR) -> Value:
        loaded = self.k.builder.load(self.ir, typ=llvm_type(self.dtype, lanes), align=1)
        if self.constant:
            loaded.set_metadata("invariant.load", self.k.module.add_metadata([]))
        return Value(self.k, loaded, self.dtype, lanes)

    def store(self, value: Value) -> None:
        if value.dtype is not self.dtype:
            raise TypeError(f"cannot store {value.dtype} as {self.dtype}")
        self.k.builder.store(value.ir, self.ir, align=1)

    def stream(self, value: Value) -> None:
        """Stores past the caches, at a multiple of its size or of a line. Other threads need a `store_fence`."""
        store = self.k.builder.store(value.ir, self.ir, align=min(value.nbytes, CACHE_LINE))
        store.set_metadata("nontemporal", self.k.module.add_metadata([ir.IntType(32)(1)]))

    def __getitem__(self, at: Span | Value | int) -> Value:
        """One element, or the vector at a span. Lanes that a mask leaves out are zero."""
        if not isinstance(at, Span):
            return (self + at).load()
        first = self + at.offset
        if (mask := at.mask) is None:
            return first.load(at.lanes)
        zeros = self.k.constant(0, self.dtype, at.lanes)
        unaligned = self.k.constant(1, DType.S32)
        return self.k.intrinsic("llvm.masked.load", zeros, first, unaligned, mask, zeros, overloaded=[zeros, first])

    def __setitem__(self, at: Span | Value | int, value: Value | int) -> None:
        lanes = at.lanes if isinstance(at, Span) else SCALAR
        value = value.splat(lanes) if isinstance(value, Value) else self.k.constant(value, self.dtype, lanes)
        first = self + (at.offset if isinstance(at, Span) else at)
        if not isinstance(at, Span) or (mask := at.mask) is None:
            first.store(value)
        else:
            unaligned = self.k.constant(1, DType.S32)
            self.k.effect("llvm.masked.store", value, first, unaligned, mask, overloaded=[value, first])

    def gather(self, offsets: Pointer, lanes: int) -> Value:
        """The elements at the next `lanes` of `offsets`. Single loads beat gather instructions on most CPUs."""
        return from_scalars([self[offsets[lane]] for lane in range(lanes)])

    def scatter(self, offsets: Pointer, value: Value) -> None:
        for lane in range(value.lanes):
            self[offsets[lane]] = value.lane(lane)

    def prefetch(self) -> None:
        """Asks for this cache line. Any address is safe."""
        read, keep_in_all_caches, data = 0, 3, 1
        hints = [self.k.constant(hint, DType.S32) for hint in (read, keep_in_all_caches, data)]
        self.k.effect("llvm.prefetch", self, *hints, overloaded=[self])

    # The atomic operations are sequentially consistent, and need aligned elements.

    def atomic_load(self) -> Value:
        loaded = self.k.builder.load_atomic(self.ir, "seq_cst", self.dtype.size, typ=llvm_type(self.dtype))
        return Value(self.k, loaded, self.dtype)

    def exchange(self, new: int) -> Value:
        """Stores `new`, and returns what was there."""
        value = self.k.constant(new, self.dtype)
        return value.like(self.k.builder.atomic_rmw("xchg", self.ir, value.ir, "seq_cst"))

    def replace_if(self, expected: Value | int, new: Value | int) -> Value:
        """Stores `new` if the element, which must be s64, is `expected`, and tells whether it was."""
        outcome = self.k.builder.cmpxchg(self.ir, self.k.index(expected).ir, self.k.index(new).ir, "seq_cst")
        return Value(self.k, self.k.builder.extract_value(outcome, 1), DType.BOOL)
