"""Rows, which need not be in memory: indexing one by a span emits the code for those elements.

A `Pointer` is the simplest row. The others are made of rows, so a kernel names each step and computes it where used.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from ..model.dtypes import DType
from .lang import Pointer, Span, Value
from .tensors import TensorView, look_ahead


class Row(Protocol):
    def __getitem__(self, x: Span, /) -> Value: ...


_Row_co = TypeVar("_Row_co", bound=Row, covariant=True)


class Rows(Protocol[_Row_co]):
    def at(self, index: Value, /) -> _Row_co: ...


@dataclass(eq=False)
class SpacedRows:
    first: Pointer
    pitch: Value | int

    def at(self, row: Value | int) -> Pointer:
        return self.first + row * self.pitch


@dataclass(eq=False)
class ListedRows:
    addresses: Pointer
    dtype: DType

    def at(self, row: Value) -> Pointer:
        return Pointer.at(self.addresses[row], self.dtype)


@dataclass(eq=False)
class MadeRow:
    make: Callable[[Span], Value]

    def __getitem__(self, x: Span) -> Value:
        return self.make(x)


@dataclass(eq=False)
class MadeRows:
    make: Callable[[Value], Row]

    def at(self, row: Value) -> Row:
        return self.make(row)


@dataclass(eq=False)
class TensorRow:
    """A row of a tensor, from `element` on. Each load prefetches `lookahead` bytes on, and goes through `convert`."""

    view: TensorView
    first: Pointer
    lookahead: int
    convert: Callable[[Value], Value]
    #: It is added last, because it changes in the inner loops and the rest of the address does not.
    element: Value | int = 0
    #: The elements that a prefetch passes over, since they are not read next.
    skipped: Callable[[Span], Value | int] = lambda _: 0

    def at(self, offset: Value) -> "TensorRow":
        """The row that lies `offset` elements from this one."""
        return replace(self, first=self.first + offset)

    def __getitem__(self, x: Span) -> Value:
        row = self.first + self.element
        look_ahead(row + self.skipped(x + self.element), x, self.lookahead)
        return self.convert(self.view.load(row, x))


@dataclass(eq=False)
class Splat:
    value: Value

    def __getitem__(self, x: Span) -> Value:
        return self.value.splat(x.lanes)


@dataclass(eq=False)
class Shifted:
    row: Row
    first: Value

    def __getitem__(self, x: Span) -> Value:
        return self.row[x + self.first]
