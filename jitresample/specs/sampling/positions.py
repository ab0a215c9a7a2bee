"""Where the positions of a sampling come from."""

from enum import Enum, IntEnum, auto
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


#: A widened filter has at most so many taps along an axis, and in all.
MAX_WIDENED_SIDE, MAX_WIDENED_TAPS = 2**10, 2**18


class Widening(Enum):
    """How a filter is stretched, and so which rows follow an affine matrix.

    The first has the taps along each axis, an even number along x, and then the cubic's `a`. The others turn a tap's
    distances along the source's axes into those that the filter weighs.
    """

    NONE = auto()
    #: They are one row of factors.
    ALONG_AXES = auto()
    #: They are a matrix.
    OBLIQUE = auto()

    def rows(self, rank: int) -> int:
        return {Widening.NONE: 0, Widening.ALONG_AXES: 2, Widening.OBLIQUE: 1 + rank}[self]

    @staticmethod
    def of(rows: int, rank: int) -> "Widening":
        """For a matrix of so many rows, these included."""
        return next((each for each in Widening if rank + each.rows(rank) == rows), Widening.NONE)


@frozen
class StoredPositions:
    """A grid, which is normalised to [-1, 1], or a map."""

    dtype: DType
    reading: Reading
    normalised: bool
    confinement: Confinement
    #: Whether each is counted from its output's own position.
    is_relative: bool = False

    is_affine: ClassVar[bool] = False
    is_placed: ClassVar[bool] = False
    widening: ClassVar[Widening] = Widening.NONE
    as_words: ClassVar[bool] = False

    def __str__(self) -> str:
        kind = "grid" if self.normalised else "map of displacements" if self.is_relative else "map"
        return f"a {kind}, {self.reading.name.lower()}"


#: Add three times this to a float64 position of a lesser magnitude, and its two 32-bit words are its whole
#: part, plus a constant, and its fraction.
WORD_POSITIONS = 2**19


class Placement(IntEnum):
    """The rows that follow the matrix of a part of a warp. Each has a number for each axis."""

    #: Where the output starts in the whole output, and the source in the whole source.
    DST_ORIGIN = 0
    SRC_ORIGIN = 1
    #: The sizes of the whole source. A part may run on from its end to its start.
    WHOLE = 2


@frozen
class MatrixPositions:
    perspective: bool
    #: Whether to split positions by their words, after which they take half as many registers.
    as_words: bool
    widening: Widening = Widening.NONE
    #: Whether the rows of a `Placement` come last.
    is_placed: bool = False
    #: Whether the terms are added from the outermost axis inwards, which gives SciPy's roundings.
    adds_inwards: bool = False

    confinement: ClassVar[Confinement] = Confinement.NONE

    @property
    def is_affine(self) -> bool:
        return not self.perspective

    def __str__(self) -> str:
        return "a perspective matrix" if self.perspective else "an affine matrix"


Positions = StoredPositions | MatrixPositions
