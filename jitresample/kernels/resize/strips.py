"""The order in which a band is filled, where many source rows are blended into each of its rows.

Long rows of that many taps outgrow the L1 cache, and are too many streams for the hardware to prefetch. So a few rows
of the band go strip by strip, and each step asks for its share of the source rows that the next few need.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...model.arrays import CACHE_LINE
from ...model.machine import Strips
from ..lang import Pointer, Span, Value
from ..lang.ops import minimum, where
from .axes import Axis


class Strip(NamedTuple):
    """Some elements of one row of the band."""

    row: Value
    begin: Value
    length: Value
    #: The next source row to prefetch, the elements from it to another, and how many of them each step takes.
    upcoming: Pointer
    stride: Value
    rows_ahead: Value

    def prefetch(self, x: Span) -> None:
        k, size = self.row.k, self.upcoming.dtype.size
        at = k.variable((self.upcoming + x.offset).address)
        for _ in k.nonempty_loop(0, self.rows_ahead):
            for line in range(0, x.lanes, CACHE_LINE // size):
                (Pointer.at(at.get(), self.upcoming.dtype) + line).prefetch()
            at.set(at.get() + self.stride * size)


def strips(
    spec: Strips, height: Axis, first: Value, rows: Value, source: Pointer, stride: Value, length: Value
) -> Iterator[Strip]:
    """Covers `rows` rows of `length` elements, from output row `first` on. `source` is the first source row."""
    k, taps, outputs, size = height.k, height.arguments.taps, height.arguments.outputs, source.dtype.size
    spacing = minimum((height.start(outputs - 1) - height.start(k.index(0))) // outputs + 1, taps)
    width = where(length * size * taps > spec.from_bytes, minimum(spec.width_bytes // size, length), length)
    for top in k.nonempty_loop(0, rows, spec.rows):
        bottom = minimum(top + spec.rows, rows)
        unread = source + (height.start(first + bottom - 1) + taps) * stride
        # The last strip takes the remainder, so that none is short.
        for begin in k.nonempty_loop(0, length - width + 1, width):
            its_length = where(length - begin < 2 * width, length - begin, width)
            for row in k.nonempty_loop(top, bottom):
                upcoming = unread + ((row - top) * spacing * stride + begin)
                yield Strip(row, begin, its_length, upcoming, stride, spacing)
