"""Lays out a thread's scratch memory."""

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..specs.arguments import Region, ScratchRows


class Scratch:
    def __init__(self) -> None:
        self.size = 0

    def rows(self, dtype: DType, length: int, count: int = 1, margin: int = 0) -> ScratchRows[int]:
        """Adds a region of rows, with `margin` elements to spare before and after it."""
        pitch, spare = padded_pitch(length, dtype), padded_pitch(margin, dtype) if margin else 0
        reach = range(-margin * dtype.size, ((count - 1) * pitch + length + margin) * dtype.size)
        region = Region(self.size + spare * dtype.size, reach)
        self.size += (count * pitch + 2 * spare) * dtype.size
        return ScratchRows(region, pitch)


def padded_pitch(length: int, dtype: DType) -> int:
    """The elements in an odd number of cache lines, so that rows are aligned and spread over all cache sets."""
    return (-(-length * dtype.size // CACHE_LINE) | 1) * CACHE_LINE // dtype.size
