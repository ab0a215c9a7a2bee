"""The one place that orders, joins and drops axes, to make rows as long and as many as the strides allow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..model.memory import MemoryDesc
from .tensors import Tensor


class Space(NamedTuple):
    """Tensors that some work goes over together. Axes are named as the strides of a `Tensor`."""

    tensors: tuple[Tensor, ...]
    #: The size of each axis along which the work only repeats. No other axis may change.
    free: dict[str, int]

    def joined(self, outer: str, inner: str) -> "Space":
        """With `outer` dropped and `inner` so much longer, if each tensor has them one after the other."""
        if outer not in self.free or inner not in self.free:
            return self
        length = self.free[inner]
        if any(getattr(each, outer) != getattr(each, inner) * length for each in self.tensors):
            return self
        return self._replace(free=self.free | {outer: 1, inner: self.free[outer] * length})

    def moved(self, axis: str, to: str) -> "Space":
        """With `axis` in the place of `to`, if that has a single index."""
        if axis not in self.free or self.free.get(to) != 1:
            return self
        tensors = tuple([each._replace(**{axis: 0, to: getattr(each, axis)}) for each in self.tensors])
        return Space(tensors, self.free | {axis: 1, to: self.free[axis]})


def as_one_row(memories: list[MemoryDesc]) -> list[MemoryDesc]:
    """For work on each element alone: dense tensors of one layout and dims, without padding, are one long row."""
    first, size = memories[0], math.prod(memories[0].dims)
    if size and size == math.prod(first.shape) and all(m.layout is first.layout and not m.strides for m in memories):
        return [MemoryDesc((1, 1, size), memory.dtype) for memory in memories]
    return memories


def memory_order(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, ...]:
    """An array's axes from the coarsest to the finest. Those that never move in memory count as coarse."""
    steps = [abs(stride) * (size > 1) or math.inf for size, stride in zip(sizes, strides, strict=True)]
    return tuple(sorted(range(len(steps)), key=lambda axis: -steps[axis]))
