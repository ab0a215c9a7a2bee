"""Lays out a thread's scratch memory."""

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType


class Scratch:
    def __init__(self) -> None:
        self.size = 0
        #: Each region's offset in bytes, and the pitch of its rows in elements.
        self.arguments: dict[str, int] = {}

    def add(self, name: str, dtype: DType, length: int, rows: int = 1, margin: int = 0) -> None:
        """Adds a region of rows, with `margin` elements to spare before and after it."""
        pitch, spare = padded_pitch(length, dtype), padded_pitch(margin, dtype) if margin else 0
        self.arguments[name] = self.size + spare * dtype.size
        self.arguments[name + ".pitch"] = pitch
        self.size += (rows * pitch + 2 * spare) * dtype.size


def padded_pitch(length: int, dtype: DType) -> int:
    """The elements in an odd number of cache lines, so that rows are aligned and spread over all cache sets."""
    return (-(-length * dtype.size // CACHE_LINE) | 1) * CACHE_LINE // dtype.size
