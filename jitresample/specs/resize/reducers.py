"""How the taps of one output become one value."""

from enum import StrEnum, auto
from typing import NamedTuple


class Reduction(StrEnum):
    """What becomes of the samples that have weight."""

    SUM = auto()
    MIN = auto()
    MAX = auto()
    #: The label with the most weight. It cannot go axis by axis, so `votes.py` takes whole footprints.
    VOTE = auto()


class Blend(StrEnum):
    """The form that the reduction has along one axis."""

    #: One tap whose weight is one.
    PICK = auto()
    #: Two fixed-point taps between zero and one.
    LERP = auto()
    #: Any number of terms.
    SUM = auto()


class AxisSpec(NamedTuple):
    blend: Blend
    #: The multiply-adds of a sum if they are unrolled; 0 for a run-time loop.
    terms: int = 1

    @property
    def picks(self) -> bool:
        return self.blend is Blend.PICK
