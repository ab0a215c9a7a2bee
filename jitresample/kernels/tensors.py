"""Addresses in the arrays of a call. `pd/tensors.py` supplies the arguments."""

from typing import NamedTuple

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..specs.arguments import TensorArguments
from .lang import Kernel, Pointer, Span, Value
from .lang.shuffles import split


class Place(NamedTuple):
    """The logical index of an element."""

    n: Value | int
    c: Value | int
    d: Value | int
    h: Value | int
    w: Value | int


def look_ahead(row: Pointer, x: Span, distance: int) -> None:
    """Prefetches as many bytes as the span has, `distance` bytes on. Unrolled spans share the lines among them."""
    first = -x.offset * row.dtype.size % CACHE_LINE if isinstance(x.offset, int) else 0
    for line in range(first, x.lanes * row.dtype.size if distance else 0, CACHE_LINE):
        ((row + x.offset).cast(DType.U8) + (distance + line)).prefetch()


class TensorView:
    def __init__(self, k: Kernel, tensor: TensorArguments[Value], dtype: DType, offsets: Value | None = None) -> None:
        """`offsets` is for an indexed tensor: the table of where each element of a row lies, from the first."""
        self.k, self.strides, self.dtype = k, tensor, dtype
        self._offsets = None if offsets is None else k.table(offsets, DType.S64)

    def channel_offset(self, channel: Value | int) -> Value:
        index, strides = self.k.index(channel), self.strides
        block = index >> strides.block_shift
        return block * strides.block + (index - (block << strides.block_shift)) * strides.c

    def at(self, place: Place) -> Pointer:
        # Terms come in the order in which loops vary them, so that the slow ones can leave the inner loops.
        strides = self.strides
        first = self.k.array(strides.slot, self.dtype) + strides.origin
        plane = first + place.n * strides.n + place.w * strides.w + place.d * strides.d
        return plane + self.channel_offset(place.c) + place.h * strides.h

    def in_mask(self, element: Pointer, mask_slot: Value) -> Pointer:
        """The flag of an element, which lies as far into its mask as the element does into its array."""
        first, flags = self.k.array(self.strides.slot, self.dtype), self.k.array(mask_slot, DType.U8)
        return flags + element.elements_after(first)

    def load(self, row: Pointer, x: Span) -> Value:
        return row[x] if self._offsets is None else row.gather(self._offsets + x.offset, x.lanes)

    def store(self, row: Pointer, x: Span, value: Value) -> None:
        register = self.k.isa.lanes(self.dtype)
        if self._offsets is not None:
            row.scatter(self._offsets + x.offset, value)
        elif x.streamed:
            (row + x.offset).stream(value)
        elif x.live is None and x.lanes > register and x.lanes % register == 0:
            # LLVM would store the last register first, which is slower where the row is not aligned.
            for number, part in enumerate(split(value, register)):
                (row + x.offset + number * register).store(part)
        else:
            row[x] = value
