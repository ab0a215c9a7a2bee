"""A sampling as its planners see it."""

import math
from typing import NamedTuple

from ...model.borders import Border, Fold
from ...model.holes import Holes
from ...model.machine import SamplingTuning
from ...model.options import Algorithm
from ...specs.sampling.positions import Widening
from ...specs.sampling.stencils import Stencil
from ..tensors import Tensor
from .positions import Meaning


class Sampling(NamedTuple):
    """What the forward pass and the gradients have in common."""

    batch: int
    channels: int
    #: The spatial sizes, outermost first.
    src_sizes: tuple[int, ...]
    dst_sizes: tuple[int, ...]
    stencil: Stencil
    #: A tensor with a channel for each axis, or for each row of a matrix.
    positions: Tensor
    meaning: Meaning
    border: Border
    #: One value, or one per channel.
    fill: tuple[float, ...]
    #: As in `FootprintSpec`.
    fold: Fold | None = None
    margin: int = 0
    votes: bool = False
    holes: Holes | None = None
    masks_fill: bool = False
    #: If not 0, the plan also serves any other `Sizes` with rows at least this wide.
    narrowest: int = 0

    @property
    def rank(self) -> int:
        return len(self.src_sizes)

    @property
    def algorithm(self) -> Algorithm:
        return self.stencil.algorithm

    @property
    def reduces(self) -> bool:
        """Whether it needs a `Reduction`."""
        return self.votes or self.holes is not None or self.meaning.widening is not Widening.NONE

    def nanoseconds(self, tuning: SamplingTuning, per_tap: float) -> float:
        """`per_tap` is for one tap of one channel."""
        taps = self.stencil.taps**self.rank
        if self.meaning.widening is not Widening.NONE:
            taps *= tuning.usual_widening**self.rank
        per_position = tuning.locating_nanoseconds + per_tap * taps * self.channels
        return float(self.batch * math.prod(self.dst_sizes) * per_position)
