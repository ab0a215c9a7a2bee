"""The order in which the outputs are visited."""

from collections.abc import Iterator
from typing import NamedTuple

from ...specs.arguments import TensorArguments
from ...specs.sampling.arguments import FootprintArguments
from ...specs.sampling.kernel import COLUMN_STEP
from ..lang import Kernel, Value
from ..lang.ops import maximum, minimum, where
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


class Walk:
    """A work item is a stretch. Items go down a tile, across the tiles, through the depth, and then further down.

    So a volume is walked in slabs, which keep what a tilted plane reads in the cache for the planes behind it.
    """

    def __init__(self, k: Kernel, arguments: FootprintArguments[Value]) -> None:
        self._k, self._rows, self._columns = k, arguments.tile_rows, arguments.tile_columns
        self._depth, self._height, self._width = arguments.sizes.dst_sizes
        self._across = maximum(self._width - COLUMN_STEP, 0) // self._columns + 1
        self.items_per_image = self._depth * self._height * self._across

    def following(self, tensor: TensorArguments[Value]) -> Value:
        """In a tensor of the output's sizes, the offset from a stretch to the one that is usually next."""
        return where(self._height > 1, tensor.h, tensor.w * self._columns)

    def tiles(self, begin: Value, end: Value) -> Iterator[Tile]:
        """The parts of tiles that a range of items covers."""
        item, height, across = self._k.variable(begin), self._height, self._across
        tiles = self._depth * across
        for _ in self._k.repeat_while(lambda: item.get() < end):
            image, in_image = item.get() // self.items_per_image, item.get() % self.items_per_image
            top = in_image // (self._rows * tiles) * self._rows
            rows, from_top = minimum(self._rows, height - top), in_image - top * tiles
            tile, skipped = from_top // rows, from_top % rows
            plane, column = tile // across, tile % across
            count, left = minimum(rows - skipped, end - item.get()), column * self._columns
            item.set(item.get() + count)
            width = where(column + 1 == across, self._width - left, self._columns)
            yield Tile(Place(image, 0, plane, top + skipped, left), count, width)

    def stretches(self, begin: Value, end: Value) -> Iterator[Stretch]:
        return (stretch for tile in self.tiles(begin, end) for stretch in tile.stretches())
