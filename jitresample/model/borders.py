"""What sampling finds outside the source. Each member equals its lower-case name."""

from enum import Enum, auto
from typing import Any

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

#: For each of SciPy's modes: the rule for the taps, and that for the position.
SCIPY_MODES: dict[str, tuple[Border, Fold | None]] = {
    "constant": (Border.REFLECT_101, Fold.DROP),
    "grid-constant": (Border.CONSTANT, None),
    "nearest": (Border.REPLICATE, None),
    "reflect": (Border.REFLECT, Fold.REFLECT),
    "grid-mirror": (Border.REFLECT, Fold.REFLECT),
    "mirror": (Border.REFLECT_101, Fold.REFLECT_101),
    "wrap": (Border.REFLECT_101, Fold.OVERLAP),
    "grid-wrap": (Border.WRAP, Fold.WRAP),
}


def folded(m: Any, fold: Fold, position: Any, length: Any) -> Any:
    """For any fold but `DROP`, over a maths namespace. Sums round as SciPy's do, since that decides ties."""
    last, is_below, distance = length - 1, position < 0, abs(position)
    if fold is Fold.OVERLAP:
        turns = m.floor(distance / m.maximum(last, 1))
        moved = position + last * m.where(is_below, turns + 1, -turns)
    elif fold is Fold.WRAP:
        moved = position - length * m.floor(position / length)
    else:
        period, gap = (2 * length, 1) if fold is Fold.REFLECT else (m.maximum(2 * last, 1), 0)
        phase = distance - period * m.floor(distance / period)
        below = m.where(phase > last + gap, period - phase, phase - gap)
        moved = m.where(is_below, below, m.where(phase >= length, period - phase - gap, phase))
    return m.where((position >= 0) & (position <= last), position, moved * m.minimum(last, 1))
