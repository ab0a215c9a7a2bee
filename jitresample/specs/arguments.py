"""The run-time arguments of kernels, as records of 64-bit words.

A record is a generic NamedTuple. A planner fills it with numbers, and a kernel reads the same fields as values. A field
is a `W` (an integer), an `R` (a float64), another record, or a tuple of these. The very last may have any length.
"""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, Generic, NamedTuple, Self, TypeVar, get_args, get_origin

import numpy as np

from ..model.arrays import address_of
from ..model.dtypes import Array, DType

W = TypeVar("W")
R = TypeVar("R")

Record = tuple[Any, ...]

#: The shift that puts every channel of a plain layout into block 0.
NO_BLOCKS = 62


class Table(int):
    """An argument that is the address of an array, which it keeps alive."""

    array: Array

    def __new__(cls, values: Array, dtype: DType) -> Self:
        array = np.ascontiguousarray(values, dtype.numpy)
        table = super().__new__(cls, address_of(array))
        table.array = array
        return table

    @property
    def nbytes(self) -> int:
        return self.array.nbytes


class Region(int):
    """An argument that is an offset in a thread's scratch. The kernel stays within `reach` of it, all in bytes."""

    reach: range

    def __new__(cls, offset: int, reach: range) -> Self:
        region = super().__new__(cls, offset)
        region.reach = reach
        return region


def members(kind: Any) -> dict[Any, Any]:
    """The type of each field of a record or a tuple. A tuple of any length has none."""
    if get_origin(kind) is tuple:
        return {} if get_args(kind)[-1] is ... else dict(enumerate(get_args(kind)))
    fields: dict[str, Any] = (get_origin(kind) or kind).__annotations__
    return fields


@cache
def word_codes(kind: Any) -> str:
    """The letter that `struct` has for each word."""
    return {W: "q", R: "d"}.get(kind) or "".join(map(word_codes, members(kind).values()))


@cache
def blank(kind: Any) -> Any:
    """The record of zeros, for the part of the arguments that a kernel has no use for."""
    if kind in (W, R):
        return 0
    fields = tuple(map(blank, members(kind).values()))
    return fields if get_origin(kind) is tuple else (get_origin(kind) or kind)(*fields)


def words_of(record: Record) -> Iterator[Any]:
    for field in record:
        if isinstance(field, tuple):
            yield from words_of(field)
        else:
            yield field


#: The number and the value of each word of a record that a kernel has as a constant.
KnownWords = tuple[tuple[int, int], ...]


def numbers_of(record: Record) -> KnownWords:
    """All its words but the addresses of tables."""
    return tuple([(number, word) for number, word in enumerate(words_of(record)) if type(word) is int])


def packed(record: Record) -> bytes:
    words = list(words_of(record))
    return struct.pack(word_codes(type(record)).ljust(len(words), "q"), *words)


class ScratchRows(NamedTuple, Generic[W]):
    offset: W
    #: In elements.
    pitch: W


class TensorArguments(NamedTuple, Generic[W]):
    """A tensor of any layout: a plain one is a blocked one whose single block holds all channels."""

    #: The array's position in the call.
    slot: W
    #: Where the tensor starts in its array, and its strides, in elements.
    origin: W
    n: W
    c: W
    d: W
    h: W
    w: W
    block: W
    #: The shift that turns a channel into its block.
    block_shift: W


class OperandArguments(NamedTuple, Generic[W]):
    tensor: TensorArguments[W]
    #: Where a buffered operand's row is copied to.
    row: ScratchRows[W]


class OutputArguments(NamedTuple, Generic[W]):
    channels: W
    #: For an indexed destination, the table of where each element of a row lies.
    offsets: W
    #: For a padded block, two rows of lane masks: a whole block's, and the last one's.
    masks: W
    masks_pitch: W
    #: For a sink that joins channels, what it has made of them so far; for patches, the row to be cut.
    joined: ScratchRows[W]
    #: The table of the float64 constants of all post-ops and of the sink; and the operands of all post-ops.
    constants: W
    operands: tuple[OperandArguments[W], ...]
