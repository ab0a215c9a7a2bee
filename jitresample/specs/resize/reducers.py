"""How the taps of one output become one value."""

from enum import StrEnum, auto
from typing import NamedTuple


class Blend(StrEnum):
    """The reducer of one axis. These are the forms of the weighted sum."""

    #: One tap whose weight is one.
    PICK = auto()
    #: Two fixed-point taps between zero and one.
    LERP = auto()
    SUM = auto()


class AxisSpec(NamedTuple):
    blend: Blend
    #: The multiply-adds of a sum if they are unrolled; 0 for a run-time loop.
    terms: int = 1

    @property
    def picks(self) -> bool:
        return self.blend is Blend.PICK
