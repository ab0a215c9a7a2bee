"""Finds the outputs that an affine matrix takes far from the source. They are fill, and need no footprints."""

from collections.abc import Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.arguments import ScratchRows
from ..lang import Span, Value
from ..lang.ops import maximum, minimum
from .footprints import Footprints
from .positions import MatrixView
from .walk import Stretch, Tile

# Far more than rounding moves a position by, in pixels.
_SLACK = 1 / 64


class Near(NamedTuple):
    """The outputs of a stretch that get footprints. Their last vector passes its end only if `first` is 0."""

    first: Value
    pixels: Value
    is_narrowed: bool

    def of(self, stretch: Stretch) -> Stretch:
        return Stretch(stretch.place._replace(w=self.first + stretch.place.w), self.pixels)

    def others(self, stretch: Stretch, step: int) -> Iterator[Value]:
        """The starts of steps that cover the rest of the stretch. They may overlap these, so they go first."""
        if self.is_narrowed:
            k, last = self.first.k, maximum(stretch.pixels - step, 0)
            yield from k.loop(0, minimum(self.first, last), step)
            yield from k.loop(self.first + self.pixels, last, step)
            yield last


def near_source(footprints: Footprints, scratch: ScratchRows[Value], tile: Tile) -> Iterator[tuple[Stretch, Near]]:
    """The stretches of a tile, each with its outputs that may be more than fill."""
    k, spec = footprints.k, footprints.spec
    if not spec.skips_fill:
        yield from ((stretch, Near(k.index(0), stretch.pixels, False)) for stretch in tile.stretches())
        return
    # All rows are worked out together, as each would otherwise start by waiting for a division.
    firsts = k.scratch(scratch.offset, DType.S32)
    counts = firsts + scratch.pitch
    lanes, width = spec.lanes // 2, tile.columns.cast(DType.S32)
    for row in k.nonempty_loop(0, tile.rows, lanes):
        ys = (row + tile.place.h).cast(DType.F64) + k.iota(lanes, DType.F64)
        begin, end = _crossings(footprints, tile, ys)
        pixels = minimum((maximum(end - begin, 0) + (spec.lanes - 1)) & -spec.lanes, width)
        firsts[Span(row, lanes)], counts[Span(row, lanes)] = minimum(begin, width - pixels), pixels
    for stretch in tile.stretches():
        row = k.index(stretch.place.h) - tile.place.h
        yield stretch, Near(k.index(firsts[row]), k.index(counts[row]), True)


def _crossings(footprints: Footprints, tile: Tile, ys: Value) -> tuple[Value, Value]:
    """For the rows `ys`: the columns of the tile between which footprints may touch the source."""
    k, spec = footprints.k, footprints.spec
    # Nearest may round by a whole pixel.
    width, reach = tile.columns.cast(DType.F64), (1 if spec.stencil.rounding else spec.taps / 2) + _SLACK
    begin, end = k.constant(0, DType.F64), width
    matrix = MatrixView(k, spec, footprints.arguments, tile.place.n)
    lines = matrix.lines(tile.place._replace(h=ys))
    for axis, (step, origin) in zip(footprints.axes, lines, strict=True):
        edges = (-reach - spec.margin, axis.size.cast(DType.F64) + (reach - 1 - spec.margin))
        a, b = ((edge - origin) / step - matrix.in_whole(0, tile.place.w) for edge in edges)
        # A crossing that is NaN narrows nothing.
        begin, end = maximum(minimum(a, b), begin), minimum(maximum(a, b) + 1, end)
    return minimum(begin, width).cast(DType.S32), maximum(end, 0).cast(DType.S32)
