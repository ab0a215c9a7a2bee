"""Plans a sampling for all arrays of one `Form`."""

import math
from typing import NamedTuple

from ...model.machine import Machine
from ...specs.abi import StageHead, StageTask
from ...specs.arguments import blank, words_of
from ...specs.launch import Sharing, Stage, Task
from ...specs.sampling.family import Axes, FitArguments, FitSpec, Form
from ..output import Destination
from ..tensors import Tensor
from .plan import plan_sampling
from .request import Sampling


class Arrays(NamedTuple):
    """The source, the positions and the result of a family."""

    axes: tuple[Axes[int], Axes[int], Axes[int]]
    has_matrix: bool

    def probe(self, machine: Machine) -> tuple[Stage, ...]:
        """Declines every call, and so tells its form."""
        return (self._first_stage(blank(Form), 0, 0, 0, machine),)

    def plan(
        self, form: Form[int], sampling: Sampling, src: Tensor, dst: Destination, machine: Machine
    ) -> tuple[Stage, ...]:
        """From any one call of that form."""
        (task,) = stage = plan_sampling(sampling._replace(narrowest=form.narrowest), src, dst, machine)
        words = len(StageHead) + len(StageTask) + len([*words_of(task.arguments)])
        time = task.nanoseconds / (sampling.batch * math.prod(sampling.dst_sizes))
        joins_below = 0 if sampling.meaning.is_computed else machine.sampling.tile_columns
        return self._first_stage(form, joins_below, words, time, machine), stage

    def _first_stage(self, form: Form[int], joins_below: int, words: int, time: float, machine: Machine) -> Stage:
        arguments = FitArguments(form, self.axes, int(self.has_matrix), joins_below, words, time, Sharing.of(machine))
        return (Task(FitSpec(), arguments, 1, 0, 0),)
