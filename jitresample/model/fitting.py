"""How an image is fitted into a frame of another shape."""

from typing import NamedTuple

from .options import Fit


class Placement(NamedTuple):
    """Where an image went: `output = source * scale + offset`, in pixel edges. Each is `(y, x)`."""

    scale: tuple[float, float]
    offset: tuple[float, float]


Placement.__module__ = "jitresample"


def fitted_size(image: tuple[int, int], frame: tuple[int, int], fit: Fit) -> tuple[int, int]:
    """The size that the whole image is resized to. It covers the frame for a crop, and lies in it otherwise."""
    if fit is Fit.STRETCH:
        return frame
    (height, width), (frame_height, frame_width) = image, frame
    is_taller = height * frame_width > width * frame_height
    if is_taller == (fit is Fit.LETTERBOX):
        return frame_height, _scaled(width, frame_height, height)
    return _scaled(height, frame_width, width), frame_width


def _scaled(side: int, numerator: int, denominator: int) -> int:
    return max(1, (2 * side * numerator + denominator) // (2 * denominator))


def centred(side: int, frame: int) -> int:
    """Where a side starts in its frame. An odd pixel of padding, or of cropping, comes last."""
    return (frame - side) // 2 if side <= frame else -((side - frame) // 2)
