"""The walk over the outputs of a sampling, and of its gradients."""

from typing import NamedTuple

from ..specs.sampling import TABLE_PITCH
from . import sampling_schedule as tuned
from .sampling_request import Matrix, Sampling
from .tensors import Tensor


def with_long_rows(sampling: Sampling, *tensors: Tensor) -> tuple[Sampling, list[Tensor]]:
    """The same work on three output axes, with short rows joined where no tensor has a gap between them.

    `tensors` are those besides the positions that have the output's sizes.
    """
    depth, height, width = (1, *sampling.dst_sizes)[-3:]
    views = [sampling.positions, *tensors]
    if not isinstance(sampling.kind, Matrix):
        if width == 1:
            views = [each._replace(w=each.h if height > 1 else each.d) for each in views]
        if width < tuned.TILE_COLUMNS and all(each.h == each.w * width for each in views):
            height, width = 1, height * width
        if height == 1 and all(each.d == each.w * width for each in views):
            depth, width = 1, depth * width
    return sampling._replace(dst_sizes=(depth, height, width), positions=views[0]), views[1:]


class Tiles(NamedTuple):
    """The tiles of one image."""

    rows: int
    #: The pixels in the longest and the shortest stretch.
    most: int
    fewest: int
    per_image: int
    arguments: dict[str, int]

    def following(self, tensor: Tensor) -> int:
        """In a tensor of the output's sizes, the offset from a stretch to the one that is usually next."""
        return tensor.h if self.rows > 1 else tensor.w * self.most


def plan_tiles(sampling: Sampling, planes: int, pixel_bytes: int = 1) -> Tiles:
    """`planes` counts the passes over a stretch, and `pixel_bytes` is the scratch that each pixel takes."""
    (depth, height, width), step = sampling.dst_sizes, tuned.TILE_COLUMN_STEP
    columns = tuned.TILE_COLUMNS_OF_MANY_PLANES if planes > tuned.FEW_PLANES else tuned.TILE_COLUMNS
    columns = max(min(columns, tuned.SAMPLE_BYTES // pixel_bytes) // step, 1) * step
    across = max((width - step) // columns, 0) + 1
    last = width - (across - 1) * columns
    widths = (last, columns) if across > 1 else (last,)
    assert -(-max(widths) // step) * step <= TABLE_PITCH

    to_share = sampling.batch * depth * height * across // tuned.ENOUGH_TILES
    to_repay = -(-tuned.MIN_TILE_OUTPUTS // (max(widths) * max(sampling.channels, 1)))
    rows = min(max(to_share, to_repay), tuned.TILE_ROWS, height)
    down = -(-height // rows)
    arguments = {"depth": depth, "height": height, "width": width, "tile_columns": columns, "tile_rows": rows}
    arguments.update(tiles_across=across, tiles_down=down)
    tiles = Tiles(rows, max(widths), min(widths), depth * down * across, arguments)
    return tiles._replace(arguments=arguments | {"positions.ahead": tiles.following(sampling.positions)})
