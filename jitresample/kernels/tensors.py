"""Addresses in the arrays of a call. `pd/tensors.py` supplies the arguments."""

from collections.abc import Callable
from typing import NamedTuple

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from .lang import Kernel, Pointer, Span, Value

#: A row that need not be in memory: it emits the code for its elements at a span.
Row = Callable[[Span], Value]


class Place(NamedTuple):
    """The logical index of an element."""

    n: Value | int
    c: Value | int
    d: Value | int
    h: Value | int
    w: Value | int


def look_ahead(row: Pointer, x: Span, distance: int) -> None:
    """Prefetches as many bytes as the span has, `distance` bytes on."""
    for line in range(0, x.lanes * row.dtype.size if distance else 0, CACHE_LINE):
        ((row + x.offset).cast(DType.U8) + (distance + line)).prefetch()


class TensorView:
    """A tensor of any layout: a plain one is a blocked one whose single block holds all channels."""

    def __init__(self, k: Kernel, name: str, dtype: DType) -> None:
        self.k, self.name, self.dtype = k, name, dtype

    def stride(self, axis: str) -> Value:
        return self.k.integer(f"{self.name}.{axis}")

    def channel_offset(self, channel: Value | int) -> Value:
        index, shift = self.k.index(channel), self.k.integer(f"{self.name}.block_shift")
        block = index >> shift
        return block * self.stride("block") + (index - (block << shift)) * self.stride("c")

    def at(self, place: Place) -> Pointer:
        # Terms come in the order in which loops vary them, so that the slow ones can leave the inner loops.
        first = self.k.array(self.name, self.dtype) + self.k.integer(f"{self.name}.origin")
        plane = first + place.n * self.stride("n") + place.w * self.stride("w") + place.d * self.stride("d")
        return plane + self.channel_offset(place.c) + place.h * self.stride("h")

    @property
    def offsets(self) -> Pointer:
        """For an indexed tensor: where each element of a row lies, from the first."""
        return self.k.table(f"{self.name}.offsets", DType.S64)

    def load(self, row: Pointer, x: Span, indexed: bool) -> Value:
        return row.gather(self.offsets + x.offset, x.lanes) if indexed else row[x]

    def store(self, row: Pointer, x: Span, indexed: bool, value: Value) -> None:
        if indexed:
            row.scatter(self.offsets + x.offset, value)
        elif x.streamed:
            (row + x.offset).stream(value)
        else:
            row[x] = value
