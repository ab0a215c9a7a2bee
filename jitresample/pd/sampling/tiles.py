"""The walk over the outputs of a sampling, and of its gradients."""

from typing import NamedTuple

from ...model.machine import Machine, SamplingTuning
from ...specs.sampling.kernel import COLUMN_STEP, TABLE_PITCH
from ..axes import Space
from ..tensors import Tensor
from .request import Sampling


def with_long_rows(sampling: Sampling, tuning: SamplingTuning, *tensors: Tensor) -> tuple[Sampling, list[Tensor]]:
    """The same work on three output axes, with short rows joined where no tensor has a gap between them.

    `tensors` are those besides the positions that have the output's sizes.
    """
    space = Space((sampling.positions, *tensors), dict(zip("dhw", (1, 1, *sampling.dst_sizes)[-3:], strict=True)))
    if not sampling.meaning.is_computed:
        space = space.moved("h", "w").moved("d", "w")
        space = (space.joined("h", "w") if space.free["w"] < tuning.tile_columns else space).joined("d", "w")
    positions, *others = space.tensors
    return sampling._replace(dst_sizes=tuple(space.free.values()), positions=positions), others


class Tiles(NamedTuple):
    rows: int
    columns: int
    #: The pixels in the longest and the shortest stretch.
    most: int
    fewest: int
    #: Those of one image. Each is a work item.
    stretches: int


def plan_tiles(sampling: Sampling, machine: Machine, planes: int, pixel_bytes: int = 1) -> Tiles:
    """`planes` counts the passes over a stretch, and `pixel_bytes` is the scratch that each pixel takes."""
    (depth, height, width), tuning = sampling.dst_sizes, machine.sampling
    columns = tuning.tile_columns_of_many_planes if planes > tuning.few_planes else tuning.tile_columns
    columns = max(min(columns, tuning.sample_bytes // pixel_bytes) // COLUMN_STEP, 1) * COLUMN_STEP
    assert columns + COLUMN_STEP <= TABLE_PITCH
    across = max(width - COLUMN_STEP, 0) // columns + 1
    stretches, rows = depth * height * across, tuning.slab_rows if sampling.rank == 3 else tuning.tile_rows
    if sampling.narrowest:
        return Tiles(rows, columns, columns + COLUMN_STEP - 1, sampling.narrowest, stretches)
    widths = [width - (across - 1) * columns] + [columns] * (across > 1)
    return Tiles(min(rows, height), columns, max(widths), min(widths), stretches)
