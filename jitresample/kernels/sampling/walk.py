"""The order in which the outputs are visited."""

from collections.abc import Iterator
from typing import NamedTuple

from ...specs.sampling.arguments import Walk
from ..lang import Kernel, Value
from ..lang.ops import minimum, where
from ..tensors import Place


class Stretch(NamedTuple):
    """Consecutive outputs of one row, from `place` on."""

    place: Place
    pixels: Value

    def at_channel(self, channel: Value | int) -> "Stretch":
        return self._replace(place=self.place._replace(c=channel))


class Tile(NamedTuple):
    """Tiles keep what a turned row reads in the cache for the rows below it."""

    place: Place
    rows: Value
    columns: Value

    def stretches(self) -> Iterator[Stretch]:
        for y in self.rows.k.nonempty_loop(self.place.h, self.rows + self.place.h):
            yield Stretch(self.place._replace(h=y), self.columns)


def tiles(k: Kernel, walk: Walk[Value], begin: Value, end: Value) -> Iterator[Tile]:
    columns, rows = walk.tile_columns, walk.tile_rows
    for tile in k.loop(begin, end):
        rest, indices = tile, []
        for count in (walk.tiles_across, walk.tiles_down, walk.depth):
            indices.append(rest % count)
            rest = rest // count
        across, down, d = indices
        left, top = across * columns, down * rows
        width = where(across + 1 == walk.tiles_across, walk.width - left, columns)
        yield Tile(Place(rest, 0, d, top, left), minimum(rows, walk.height - top), width)


def stretches(k: Kernel, walk: Walk[Value], begin: Value, end: Value) -> Iterator[Stretch]:
    """Those of a range of tiles."""
    return (stretch for tile in tiles(k, walk, begin, end) for stretch in tile.stretches())
