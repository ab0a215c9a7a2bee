"""How a tensor lies in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import auto
from functools import cached_property

import numpy as np

from .arrays import aligned_empty, as_array
from .dtypes import Array, DType, parse_dtype
from .errors import InvalidArgument
from .options import Option
from .parsing import integers, invalid, lookup
from .stored import Stored

# Keeps every byte offset, and every sum of a few, inside 64 bits.
MAX_BYTES = 2**60


class Layout(Option):
    NCSP = auto()
    NSPC = auto()
    BLOCKED8 = auto()
    BLOCKED16 = auto()

    @property
    def block(self) -> int:
        """The channels in a block; 0 for the plain layouts."""
        return _BLOCKS.get(self, 0)


_BLOCKS = {Layout.BLOCKED8: 8, Layout.BLOCKED16: 16}


def _layout_names(axes: str) -> dict[str, Layout]:
    tags = {f"nc{axes}": Layout.NCSP, f"n{axes}c": Layout.NSPC}
    blocked = {f"nc{axes}{block}c": layout for layout, block in _BLOCKS.items()}
    return {layout.value: layout for layout in Layout} | tags | blocked


_LAYOUTS_BY_NDIM = {3: _layout_names("w"), 4: _layout_names("hw"), 5: _layout_names("dhw")}


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def element_strides(name: str, shape: Sequence[int], byte_strides: Sequence[int], dtype: DType) -> list[int]:
    if any(stride % dtype.size and size > 1 for stride, size in zip(byte_strides, shape, strict=True)):
        raise invalid(f"the byte strides of {name}", byte_strides, f"whole {dtype.size}-byte elements")
    return [stride // dtype.size for stride in byte_strides]


@dataclass(frozen=True, init=False)
class MemoryDesc(Stored):
    """The logical sizes `(N, C, *spatial)` of a tensor, with its element type, layout and strides.

    `strides` counts elements, in the order of `shape`. It is None for a dense tensor, however it was given.
    """

    dims: tuple[int, ...]
    dtype: DType
    layout: Layout
    strides: tuple[int, ...] | None

    def __init__(
        self, dims: Sequence[int], dtype: object = "f32", layout: str = "ncsp", strides: Sequence[int] | None = None
    ) -> None:
        sizes = integers("dims", dims, minimum=0)
        if len(sizes) not in _LAYOUTS_BY_NDIM or 0 in sizes[2:]:
            raise invalid("dims", dims, "(N, C, W), (N, C, H, W) or (N, C, D, H, W), with no spatial size of 0")
        self._set(
            dims=sizes, dtype=parse_dtype("dtype", dtype), layout=lookup("layout", layout, _LAYOUTS_BY_NDIM[len(sizes)])
        )
        if math.prod([max(size, 1) for size in self.shape]) * self.dtype.size > MAX_BYTES:
            raise invalid("dims", dims, "small enough for a 64-bit address space")
        self._set(strides=None if strides is None else self._parse_strides(strides))

    def _parse_strides(self, given: Sequence[int]) -> tuple[int, ...] | None:
        strides, dense = integers("strides", given), dense_strides(self.shape)
        if len(strides) != len(dense):
            raise invalid("strides", given, f"one per axis of the shape {self.shape}")
        # The stride of an axis with one element means nothing, so equal memory gives equal descriptors.
        strides = tuple([s if size > 1 else d for s, d, size in zip(strides, dense, self.shape, strict=True)])
        if sum(abs(s) * size for s, size in zip(strides, self.shape, strict=True)) * self.dtype.size > 8 * MAX_BYTES:
            raise invalid("strides", given, "small enough for a 64-bit address space")
        return None if strides == dense or 0 in self.shape else strides

    @classmethod
    def of(cls, array: object, layout: str) -> "MemoryDesc":
        """Describes `array`, strides included. `layout` names the array's own axes, and is not blocked."""
        view = as_array("array", array)
        if view.ndim not in _LAYOUTS_BY_NDIM:
            raise invalid("the shape of array", view.shape, "3 to 5 axes long: batch, channels and 1 to 3 spatial")
        plain = {name: each for name, each in _LAYOUTS_BY_NDIM[view.ndim].items() if not each.block}
        order = lookup("layout", layout, plain)
        dims = view.shape if order is Layout.NCSP else (view.shape[0], view.shape[-1], *view.shape[1:-1])
        dtype = parse_dtype("the dtype of array", view.dtype)
        strides = element_strides("array", view.shape, view.strides, dtype)
        return cls(dims, dtype, order, strides)

    @property
    def spatial(self) -> tuple[int, ...]:
        return self.dims[2:]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array that holds the tensor."""
        batch, channels, *spatial = self.dims
        if block := self.layout.block:
            return (batch, -(-channels // block), *spatial, block)
        return self.dims if self.layout is Layout.NCSP else (batch, *spatial, channels)

    @cached_property
    def array_strides(self) -> tuple[int, ...]:
        """`strides`, spelt out for a dense tensor too."""
        return self.strides or dense_strides(self.shape)

    def empty(self) -> Array:
        """A new array with this shape, type and strides. Its lowest address is a multiple of 64."""
        if self.strides is None:
            return aligned_empty(self.shape, self.dtype.numpy)
        low, high = reach(self.shape, self.strides)
        size = self.dtype.size
        memory = aligned_empty(((high - low + 1) * size,), np.dtype(np.uint8))
        return np.ndarray(self.shape, self.dtype.numpy, memory, -low * size, [s * size for s in self.strides])


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest offset of an element from the first."""
    ends = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(end for end in ends if end < 0), sum(end for end in ends if end > 0)


def may_overlap_itself(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """False when each axis steps over all the finer ones, as in every slice or transpose of a dense array."""
    covered = 1
    for stride, size in sorted((abs(s), size) for s, size in zip(strides, shape, strict=True) if size > 1):
        if stride < covered:
            return 0 not in shape
        covered += stride * (size - 1)
    return False


def parse_memory(name: str, given: object) -> MemoryDesc:
    if not isinstance(given, MemoryDesc):
        raise InvalidArgument(
            f"{name} must be a MemoryDesc, such as MemoryDesc.of(array, layout); got {type(given).__name__}"
        )
    return given
