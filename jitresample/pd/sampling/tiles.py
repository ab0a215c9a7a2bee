"""The walk over the outputs of a sampling, and of its gradients."""

from typing import NamedTuple

from ...model.machine import SamplingTuning
from ...specs.sampling.arguments import Walk
from ...specs.sampling.kernel import TABLE_PITCH
from ..tensors import Tensor
from .request import Matrix, Sampling


def with_long_rows(sampling: Sampling, tuning: SamplingTuning, *tensors: Tensor) -> tuple[Sampling, list[Tensor]]:
    """The same work on three output axes, with short rows joined where no tensor has a gap between them.

    `tensors` are those besides the positions that have the output's sizes.
    """
    depth, height, width = (1, *sampling.dst_sizes)[-3:]
    views = [sampling.positions, *tensors]
    if not isinstance(sampling.kind, Matrix):
        if width == 1:
            views = [each._replace(w=each.h if height > 1 else each.d) for each in views]
        if width < tuning.tile_columns and all(each.h == each.w * width for each in views):
            height, width = 1, height * width
        if height == 1 and all(each.d == each.w * width for each in views):
            depth, width = 1, depth * width
    return sampling._replace(dst_sizes=(depth, height, width), positions=views[0]), views[1:]


class Tiles(NamedTuple):
    """The tiles of one image."""

    walk: Walk[int]
    #: The pixels in the longest and the shortest stretch.
    most: int
    fewest: int
    per_image: int

    def following(self, tensor: Tensor) -> int:
        """In a tensor of the output's sizes, the offset from a stretch to the one that is usually next."""
        return tensor.h if self.walk.tile_rows > 1 else tensor.w * self.most


def plan_tiles(sampling: Sampling, tuning: SamplingTuning, planes: int, pixel_bytes: int = 1) -> Tiles:
    """`planes` counts the passes over a stretch, and `pixel_bytes` is the scratch that each pixel takes."""
    (depth, height, width), step = sampling.dst_sizes, tuning.tile_column_step
    columns = tuning.tile_columns_of_many_planes if planes > tuning.few_planes else tuning.tile_columns
    columns = max(min(columns, tuning.sample_bytes // pixel_bytes) // step, 1) * step
    across = max((width - step) // columns, 0) + 1
    last = width - (across - 1) * columns
    widths = (last, columns) if across > 1 else (last,)
    assert -(-max(widths) // step) * step <= TABLE_PITCH

    to_share = sampling.batch * depth * height * across // tuning.enough_tiles
    to_repay = -(-tuning.min_tile_outputs // (max(widths) * max(sampling.channels, 1)))
    rows = min(max(to_share, to_repay), tuning.tile_rows, height)
    down = -(-height // rows)
    walk = Walk(depth, height, width, rows, columns, down, across)
    return Tiles(walk, max(widths), min(widths), depth * down * across)
