"""What a family tells the kernel that plans its calls, and what each call asks of it.

A family is the resizes that differ only in their sizes, and its members are kernels whose limits are plain numbers.
The first array of a call is memory for the planner. It begins with an `Order`, and then the requests.
"""

from typing import Any, Generic, NamedTuple

from ...model.dtypes import DType
from ...model.frozen import frozen
from ...model.pillow_rules import PillowOrder
from ...model.precision import Precision
from ...model.rules import Rule
from ..arguments import R, W
from ..launch import Sharing, Spec
from .formulas import Rates, SourceRow

#: One bit of a word marks each member that has been tried.
MAX_MEMBERS = 32


@frozen
class PrepareSpec(Spec):
    #: One for each axis.
    rules: tuple[Rule, ...]
    precision: Precision
    row_dtype: DType
    #: As a library dictates it, or None.
    height_last: bool | PillowOrder | None

    writes_next_stage = True

    @property
    def rank(self) -> int:
        return len(self.rules)


class Order(NamedTuple, Generic[W, R]):
    #: Of the whole memory.
    nbytes: W
    requests: W
    #: The planner's answers: how many requests it left out, and the `member_cost` of the last that it took.
    declined: W
    cost: R


class Placed(NamedTuple, Generic[W]):
    """Where a tensor lies. All but `slot` count bytes."""

    slot: W
    origin: W
    n: W
    c: W
    d: W
    h: W
    w: W


class Request(NamedTuple, Generic[W]):
    """One resize. The fields of an `Axis` follow as float64, for each resampled axis."""

    src: Placed[W]
    dst: Placed[W]
    batch: W
    #: Set by the planner if no member takes the request.
    declined: W


class AxisForm(NamedTuple, Generic[W]):
    """The tables that a member takes for one axis, and how it wants them."""

    fewest_taps: W
    most_taps: W
    #: Taps without weight fill a table up to this many, and then to a multiple of the fold.
    filled_to: W
    fold: W
    taps_per_term: W
    #: 1 if an odd number of taps has a spare weight before it.
    pairs: W
    #: 1 if an output whose first tap is odd has one, so that each term starts at an even sample.
    aligns: W
    is_lerp: W
    #: Unless it is 0, each output has this many samples to itself, and the same taps from `first_tap` on.
    stride: W
    first_tap: W


class Lane(NamedTuple, Generic[W]):
    """A row of the table that holds a window fetch's `Pattern`."""

    pixel: W
    tap: W
    place: W
    first: W


class WindowForm(NamedTuple, Generic[W]):
    pattern: W
    #: Those of the pattern, which are 0 for any other fetch; of one term of a bundle; and of a piece.
    lanes: W
    bundle_lanes: W
    piece: W
    #: The elements that a piece loads, and how far its last term lies from its first.
    window: W
    further: W
    factor: W
    #: 1 if each window must lie inside the row.
    is_inside: W


class Extents(NamedTuple, Generic[W]):
    """Bounds on the tiles of a row."""

    #: In pixels.
    most_dst: W
    fewest_dst: W
    most_src: W
    #: In elements.
    shortest_src: W


class Costs(NamedTuple, Generic[R]):
    fixed: R
    per_term: R


class Member(NamedTuple, Generic[W, R]):
    #: The kernel's address, and the table of its arguments, in which the `Sizes` are yet to be written.
    kernel: W
    template: W
    #: The number of its `Strategy`.
    strategy: W
    #: That of its float sums; 0 where any gives the same bits.
    fold: W
    costs: Costs[R]
    #: The average ratio of the width past which it is no use to pack its windows.
    steepest: R
    #: The table of an `AxisForm` for each resampled axis.
    axes: W
    window: WindowForm[W]
    extents: Extents[W]
    #: As the fetch states them.
    unit: W
    band_rows: W
    margin: W
    outputs_per_step: W
    most_step_bytes: W
    #: The scratch with a ring of one row, and what each further row adds.
    scratch_bytes: W
    ring_row_bytes: W


def member_cost(costs: Costs[Any], terms: Any, strategy_cost: Any) -> Any:
    """It only has to rank the members."""
    return (costs.fixed + costs.per_term * terms) * strategy_cost


class FamilyArguments(NamedTuple, Generic[W, R]):
    members: W
    member_count: W
    template_words: W
    rates: Rates[R]
    #: The table of a factor for each strategy, with the height first and then last. Infinity stands for a refusal.
    handicaps: W
    source_row: SourceRow[W]
    groups: W
    #: The shifts that turn bytes into elements.
    src_shift: W
    dst_shift: W
    #: The time of an output pixel, with more for each unit of its strategy's cost.
    nanoseconds: Costs[R]
    sharing: Sharing[R]
