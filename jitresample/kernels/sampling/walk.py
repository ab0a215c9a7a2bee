"""The order in which the outputs are visited."""

from collections.abc import Iterator
from typing import NamedTuple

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


def tiles(k: Kernel, begin: Value, end: Value) -> Iterator[Tile]:
    columns, rows = k.integer("tile_columns"), k.integer("tile_rows")
    for tile in k.loop(begin, end):
        rest, indices = tile, []
        for count in ("tiles_across", "tiles_down", "depth"):
            indices.append(rest % k.integer(count))
            rest = rest // k.integer(count)
        across, down, d = indices
        left, top = across * columns, down * rows
        width = where(across + 1 == k.integer("tiles_across"), k.integer("width") - left, columns)
        yield Tile(Place(rest, 0, d, top, left), minimum(rows, k.integer("height") - top), width)


def stretches(k: Kernel, begin: Value, end: Value) -> Iterator[Stretch]:
    """Those of a range of tiles."""
    return (stretch for tile in tiles(k, begin, end) for stretch in tile.stretches())
