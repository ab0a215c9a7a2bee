"""The ways to find the taps along a row."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from ..stages import Stepping
from .reducers import AxisSpec


@dataclass(frozen=True)
class CopyFetch:
    """The row keeps its length and order."""


class ChannelFetch(NamedTuple):
    """A vector is some channels of one pixel, and the weights are broadcast."""

    axis: AxisSpec
    stepping: Stepping


class StridedFetch(NamedTuple):
    """Each output has `stride` pixels to itself and the same weights, so fixed shuffles find the taps."""

    axis: AxisSpec
    stride: int
    #: Which of an output's pixels are its taps.
    taps: tuple[int, ...]
    #: Whether those pixels are one word, from which shifts take the taps in place of shuffles.
    in_words: bool


class Shuffle(StrEnum):
    NONE = auto()
    #: Bytes move within 128-bit blocks.
    BLOCK = auto()
    #: Lanes move across whole registers.
    WIDE = auto()


class WindowFetch(NamedTuple):
    """A vector is put together from pieces of the row, and a table shuffles each tap into its lane.

    One group of outputs takes `fold` vectors, in which each output has `fold` adjacent lanes, one per tap.
    """

    axis: AxisSpec
    lanes: int
    fold: int
    #: The lanes that one piece fills, and the elements that it loads for them.
    piece: int
    window: int
    #: How many of the piece's `piece / fold` outputs are real.
    live: int
    shuffle: Shuffle
    #: Whether one load of the pieces holds the taps of all steps.
    shared: bool = False
    #: The rows of a band, and how many of them share one loop over the taps.
    rows: int = 1
    together: int = 1

    @property
    def outputs(self) -> int:
        """The real outputs of one group."""
        return self.lanes * self.fold // self.piece * self.live


Fetch = CopyFetch | ChannelFetch | StridedFetch | WindowFetch


def rows_of_band(fetch: Fetch) -> int:
    """Only a window fetch has tables that are worth sharing among rows."""
    return fetch.rows if isinstance(fetch, WindowFetch) else 1
