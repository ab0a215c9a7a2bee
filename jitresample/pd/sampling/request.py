"""A sampling as its planners see it."""

import math
from typing import NamedTuple

from ...model.borders import Border, Padding
from ...model.machine import SamplingTuning
from ...model.options import Algorithm
from ...specs.sampling.kernel import TAPS
from ..tensors import Tensor


class Grid(NamedTuple):
    padding: Padding
    align_corners: bool


class Matrix(NamedTuple):
    perspective: bool


class Sampling(NamedTuple):
    """What the forward pass and the gradients have in common."""

    batch: int
    channels: int
    #: The spatial sizes, outermost first.
    src_sizes: tuple[int, ...]
    dst_sizes: tuple[int, ...]
    algorithm: Algorithm
    #: A tensor with a channel for each axis, or for each row of a matrix.
    positions: Tensor
    #: None for a map.
    kind: Grid | Matrix | None
    border: Border
    #: One value, or one per channel.
    fill: tuple[float, ...]

    @property
    def rank(self) -> int:
        return len(self.src_sizes)

    def nanoseconds(self, tuning: SamplingTuning, per_tap: float) -> float:
        """`per_tap` is for one tap of one channel."""
        taps = TAPS[self.algorithm] ** self.rank
        per_position = tuning.locating_nanoseconds + per_tap * taps * self.channels
        return float(self.batch * math.prod(self.dst_sizes) * per_position)


def border_of(grid: Grid) -> Border:
    """The rule for each tap that a padding amounts to."""
    mirror = Border.REFLECT_101 if grid.align_corners else Border.REFLECT
    return {Padding.ZEROS: Border.CONSTANT, Padding.BORDER: Border.REPLICATE}.get(grid.padding, mirror)
