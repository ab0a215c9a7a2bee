"""The order of a resize's work items. Each is one output row of one tile of one group of channels."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.arguments import KnownWords
from ...specs.resize.arguments import Sizes, Tile
from ...specs.resize.kernel import ResampleSpec
from ..lang import Kernel, Value, Variable
from ..lang.ops import minimum, where
from ..lang.records import loaded, record_at
from ..output import OutputRow
from ..tensors import Place, TensorView


class Patch(NamedTuple):
    """Consecutive work items: the output rows `top` to `bottom` of one tile of one slice."""

    n: Value
    channel: Value
    d: Value
    top: Value
    bottom: Value
    tile: Tile[Value]


class Sweep(NamedTuple):
    """One run of the separable passes over a patch."""

    spec: ResampleSpec
    patch: Patch
    src: TensorView
    #: As `Output.row`.
    output_row: Callable[[Place, Value, Value | int], OutputRow]


def patches(
    k: Kernel, sizes: Sizes[Value], groups: Value, channels: Value | int, known_tile: KnownWords = ()
) -> Iterator[Patch]:
    """Covers the call's items with nested loops, which start in the middle and stop when no item is left."""
    left, rest, firsts = k.variable(k.end - k.begin), k.begin, []
    for count in (sizes.height.outputs, sizes.depth.outputs, sizes.tile_count, groups):
        firsts.append(k.variable(rest % count))
        rest = rest // count
    first_row, first_slice, first_tile, first_group = firsts

    def resumed(first: Variable, count: Value) -> Iterator[Value]:
        step = k.variable(1)
        for index in k.nonempty_loop(first.get(), count, step):
            yield index
            step.set(where(left.get() > 0, k.index(1), count))
        first.set(0)

    for n in resumed(k.variable(rest), k.end):
        for group in resumed(first_group, groups):
            for number in resumed(first_tile, sizes.tile_count):
                tile = loaded(record_at(k.table(sizes.tiles, DType.S64), Tile, number, known=known_tile))
                for d in resumed(first_slice, sizes.depth.outputs):
                    top = first_row.get()
                    bottom = minimum(sizes.height.outputs, top + left.get())
                    left.set(left.get() - (bottom - top))
                    first_row.set(0)
                    yield Patch(n, group * channels, d, top, bottom, tile)
