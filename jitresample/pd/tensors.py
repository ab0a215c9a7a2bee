"""A tensor as a planner sees it: five strides, whatever its rank and layout."""

from typing import NamedTuple

import numpy as np

from ..model.dtypes import DType
from ..model.memory import Layout, MemoryDesc
from ..specs.arguments import NO_BLOCKS, Table, TensorArguments
from ..specs.stages import Relayout


class Runs(NamedTuple):
    """The channels that lie side by side in the source, in the destination, and in a kernel's scratch rows.

    A kernel works with the channels of a group interleaved. A tensor that has other runs is relaid in scratch.
    """

    src: int
    dst: int
    group: int

    @staticmethod
    def of(channels: int, src: "Tensor", src_run: int, dst: "Tensor", joins_channels: bool = False) -> "Runs":
        dst_run = dst.run(channels)
        interleaved = joins_channels or (src_run > 1 and not src.block) or (dst_run > 1 and not dst.block)
        return Runs(src_run, dst_run, channels if interleaved else max(src_run, dst_run))

    @property
    def src_relayout(self) -> Relayout | None:
        return None if self.src == self.group else Relayout(self.src, to_runs=False)

    @property
    def dst_relayout(self) -> Relayout | None:
        return None if self.dst == self.group else Relayout(self.dst, to_runs=True)


class Tensor(NamedTuple):
    """Strides count elements, and are 0 along an axis of length 1."""

    #: The array's position in the call.
    slot: int
    dtype: DType
    n: int
    c: int
    d: int
    h: int
    w: int
    #: The channels in a block, or 0, and the stride from one block to the next.
    block: int = 0
    block_stride: int = 0
    #: Where the tensor starts in its array.
    origin: int = 0

    @staticmethod
    def of(slot: int, memory: MemoryDesc) -> "Tensor":
        strides = [stride if size > 1 else 0 for stride, size in zip(memory.array_strides, memory.shape, strict=True)]
        block, block_stride = memory.layout.block, 0
        if block:
            n, block_stride, *spatial, c = strides
        elif memory.layout is Layout.NSPC:
            n, *spatial, c = strides
        else:
            n, c, *spatial = strides
        d, h, w = [0] * (3 - len(spatial)) + spatial
        return Tensor(slot, memory.dtype, n, c, d, h, w, block, block_stride)

    @staticmethod
    def of_operand(slot: int, memory: MemoryDesc) -> "Tensor":
        """A lone channel is broadcast, even where it lies in a block."""
        tensor = Tensor.of(slot, memory)
        return tensor._replace(c=0, block=0) if memory.dims[1] == 1 else tensor

    def run(self, channels: int) -> int:
        """How many channels lie side by side in a pixel: all, a block's, or 1 if each has its own plane."""
        if self.block:
            return self.block
        finest = abs(self.w or self.h or self.d)
        return channels if self.c and (abs(self.c) < finest or not finest) else 1

    def padded(self, channels: int) -> int:
        """The channels with those that fill up the last block."""
        return channels + -channels % self.block if self.block else channels

    def is_dense(self, run: int, width: int | None = None) -> bool:
        """Whether a row of `width` pixels of `run` channels is adjacent elements in order."""
        return (run == 1 or self.c == 1) and (width == 1 or self.w == run)

    def row_offsets(self, run: int, pixels: int) -> Table:
        """Where each element of a row that is not dense lies."""
        return Table(np.arange(pixels)[:, None] * self.w + np.arange(run) * self.c, DType.S64)

    def within_rows(self, run: int) -> "Tensor":
        """Without the strides and the place that differ among tensors whose rows are alike."""
        return Tensor(0, self.dtype, 0, self.c if run > 1 else 0, 0, 0, self.w, self.block)

    @property
    def arguments(self) -> TensorArguments[int]:
        shift = self.block.bit_length() - 1 if self.block else NO_BLOCKS
        return TensorArguments(self.slot, self.origin, self.n, self.c, self.d, self.h, self.w, self.block_stride, shift)
