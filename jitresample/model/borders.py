"""What sampling finds outside the source. Each member equals its lower-case name."""

from enum import auto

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


def period_and_mirror(border: Border, size: int) -> tuple[int, int]:
    """Under a repeating border, tap `t` reads `min(p, mirror - p)`, where `p = t mod period`."""
    return {
        Border.REFLECT: (2 * size, 2 * size - 1),
        Border.REFLECT_101: (max(2 * size - 2, 1), 2 * size - 2),
        Border.WRAP: (size, 2 * size),
    }[border]
