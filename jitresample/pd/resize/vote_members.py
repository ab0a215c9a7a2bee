"""The members of a family of label maps."""

import math
from collections.abc import Iterator, Sequence

from ...model.geometry import MAX_AXIS
from ...model.machine import Machine
from ...model.precision import Precision
from ...model.rules import Rule
from ...specs.arguments import blank
from ...specs.resize.family import Costs, Extents, Member
from ...specs.resize.reducers import AxisSpec, Blend
from .members import PlannedMember, axis_form, shortest_row, table_of
from .request import Resize
from .votes import plan_vote_variant, tile_pixels


def vote_members(like: Resize, rules: Sequence[Rule], widens: bool, machine: Machine) -> Iterator[PlannedMember]:
    """One for two taps an axis. If the footprints widen, one for more that are paired, and one that tallies."""
    filtering, tuning = max(sum([not rule.picks for rule in rules]), 1), machine.votes
    wider = [int(total ** (1 / filtering) + 1e-9) for total in (tuning.paired_taps, tuning.tallied_taps) if widens]
    for taps in 2, *wider:
        yield _member(like, [1 if rule.picks else taps for rule in rules], machine)


def _member(like: Resize, taps: Sequence[int], machine: Machine) -> PlannedMember:
    """It takes up to `taps` along each resampled axis."""
    step, run = machine.votes.output_lanes, like.dst.tensor.run(like.channels)
    most = 2 * tile_pixels(like, taps, machine)
    variant = plan_vote_variant(like, taps, step, most, machine)
    is_unrolled, fewest = bool(variant.spec.slots), -(-shortest_row(variant.spec.output.stepping) // run)
    any_taps = axis_form(Precision.F64, AxisSpec(Blend.PICK))
    record = blank(Member)._replace(
        template=table_of(variant.arguments),
        costs=Costs(math.prod(taps), 0),
        steepest=math.inf,
        axes=table_of(*[any_taps._replace(most_taps=each, filled_to=each if is_unrolled else 1) for each in taps]),
        extents=Extents(most, fewest, 4 * MAX_AXIS, 1),
        unit=step,
        scratch_bytes=variant.scratch_bytes,
    )
    return PlannedMember(variant, record, 0)
