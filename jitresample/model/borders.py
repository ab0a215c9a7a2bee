"""What sampling finds outside the source. Each member equals its lower-case name."""

from enum import Enum, auto

from .options import Option


class Padding(Option):
    """For a grid."""

    ZEROS = auto()
    BORDER = auto()
    REFLECTION = auto()


class Border(Option):
    """For a map or a matrix. It applies to each tap."""

    CONSTANT = auto()
    REPLICATE = auto()
    REFLECT = auto()
    REFLECT_101 = auto()
    WRAP = auto()


class Fold(Enum):
    """What SciPy does to a position beyond the first or the last sample. One that is NaN, or is dropped, is fill."""

    DROP = auto()
    REFLECT = auto()
    REFLECT_101 = auto()
    WRAP = auto()
    #: As if the last sample lay on the first.
    OVERLAP = auto()


#: For a border that repeats: `(copies, shared, beyond)`. Along an axis of n samples the period is
#: `copies * n - shared`, at least 1, and tap `t` reads `min(p, 2 * n - beyond - p)`, where `p = t mod period`.
REPEATS = {Border.REFLECT: (2, 0, 1), Border.REFLECT_101: (2, 2, 2), Border.WRAP: (1, 0, 0)}
