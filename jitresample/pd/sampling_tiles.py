"""The walk over the outputs of a sampling, and of its gradients."""

from typing import NamedTuple

from .sampling_request import MAX_PIXEL_RUN, Matrix, Sampling
from .tensors import Tensor

# A stretch's tables and samples should stay in the L1 cache. With many planes, long runs in each matter more.
_COLUMNS, _COLUMNS_OF_PLANES, _MIN_COLUMNS = 512, 1024, 32
_SAMPLE_BYTES = 16 * 1024
_TILE_ROWS = 64
# Small outputs get lower tiles, so that threads have something to share.
_MIN_TILES = 128


def with_long_rows(sampling: Sampling, *tensors: Tensor) -> tuple[Sampling, list[Tensor]]:
    """The same work on three output axes, with short rows joined where no tensor has a gap between them.

    `tensors` are those besides the positions that have the output's sizes.
    """
    depth, height, width = (1, *sampling.dst_sizes)[-3:]
    views = [sampling.positions, *tensors]
    if not isinstance(sampling.kind, Matrix):
        if width == 1:
            views = [each._replace(w=each.h if height > 1 else each.d) for each in views]
        if width < _COLUMNS and all(each.h == each.w * width for each in views):
            height, width = 1, height * width
        if height == 1 and all(each.d == each.w * width for each in views):
            depth, width = 1, depth * width
    return sampling._replace(dst_sizes=(depth, height, width), positions=views[0]), views[1:]


class Tiles(NamedTuple):
    """The tiles of one image, and the pixels in their longest and shortest stretch."""

    per_image: int
    most: int
    fewest: int
    arguments: dict[str, int]

    def following(self, tensor: Tensor) -> int:
        """In a tensor of the output's sizes, the offset from a stretch to the one that is usually next."""
        return tensor.h if self.arguments["tile_rows"] > 1 else tensor.w * self.most


def plan_tiles(sampling: Sampling, planes: int, pixel_bytes: int = 1) -> Tiles:
    """`planes` counts the passes over a stretch, and `pixel_bytes` is the scratch that each pixel takes."""
    depth, height, width = sampling.dst_sizes
    columns = _COLUMNS_OF_PLANES if planes > MAX_PIXEL_RUN else _COLUMNS
    columns = max(min(columns, _SAMPLE_BYTES // pixel_bytes) // _MIN_COLUMNS, 1) * _MIN_COLUMNS
    # The last tile takes in a remainder that is too short for a tile of its own.
    across = max((width - _MIN_COLUMNS) // columns, 0) + 1
    last = width - (across - 1) * columns
    widths = (last, columns) if across > 1 else (last,)
    rows = min(max(sampling.batch * depth * height * across // _MIN_TILES, 1), _TILE_ROWS, height)
    down = -(-height // rows)
    arguments = {"depth": depth, "height": height, "width": width, "tile_columns": columns, "tile_rows": rows}
    arguments.update(tiles_across=across, tiles_down=down)
    tiles = Tiles(depth * down * across, max(widths), min(widths), arguments)
    arguments["positions.ahead"] = tiles.following(sampling.positions)
    return tiles
