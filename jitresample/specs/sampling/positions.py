"""Where the positions of a sampling come from."""

from enum import Enum, auto
from typing import ClassVar

from ...model.dtypes import DType
from ...model.frozen import frozen


class Reading(Enum):
    """How the few channels of consecutive pixels become one vector per channel."""

    INTERLEAVED = auto()
    PLANAR = auto()
    GATHERED = auto()


class Confinement(Enum):
    """How a position is brought into the source before its taps are found."""

    NONE = auto()
    CLAMP = auto()
    MIRROR = auto()


@frozen
class StoredPositions:
    """A grid, which is normalised to [-1, 1], or a map."""

    dtype: DType
    reading: Reading
    normalised: bool
    confinement: Confinement

    is_affine: ClassVar[bool] = False
    as_words: ClassVar[bool] = False

    def __str__(self) -> str:
        return f"a {'grid' if self.normalised else 'map'}, {self.reading.name.lower()}"


#: Add three times this to a float64 position of a lesser magnitude, and its two 32-bit words are its whole
#: part, plus a constant, and its fraction.
WORD_POSITIONS = 2**19


@frozen
class MatrixPositions:
    perspective: bool
    #: Whether to split positions by their words, after which they take half as many registers.
    as_words: bool

    confinement: ClassVar[Confinement] = Confinement.NONE

    @property
    def is_affine(self) -> bool:
        return not self.perspective

    def __str__(self) -> str:
        return "a perspective matrix" if self.perspective else "an affine matrix"


Positions = StoredPositions | MatrixPositions
