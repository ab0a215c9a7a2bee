"""How an image is fitted into a frame of another shape."""

from typing import NamedTuple

from .options import Fit, Match


class Placement(NamedTuple):
    """Where an image went: `output = source * scale + offset`, in pixel edges. Each is `(y, x)`."""

    scale: tuple[float, float]
    offset: tuple[float, float]


Placement.__module__ = "jitresample"


class Fitting(NamedTuple):
    frame: tuple[int, int]
    fit: Fit
    #: For a crop, what the shorter side becomes; 0 for just enough to cover the frame.
    short_side: int = 0
    match: Match | None = None

    def size_of(self, height: int, width: int) -> tuple[int, int]:
        """The size that the whole image is resized to. It covers the frame for a crop, and lies in it otherwise."""
        (rows, columns), fit, short, _ = self
        if fit is Fit.STRETCH:
            return rows, columns
        if short:
            return (height * short // width, short) if height > width else (short, width * short // height)
        if (height * columns > width * rows) == (fit is Fit.LETTERBOX):
            return rows, self._scaled(width, rows, height)
        return self._scaled(height, columns, width), columns

    def _scaled(self, side: int, numerator: int, denominator: int) -> int:
        if self.match is Match.OPENCV:
            # As YOLO's letterbox, with its rounded ratio and ties to even.
            return max(1, round(side * (numerator / denominator)))
        return max(1, (2 * side * numerator + denominator) // (2 * denominator))


def centred(side: int, frame: int) -> int:
    """Where a side starts in its frame. An odd pixel of padding, or of cropping, comes last."""
    return (frame - side) // 2 if side <= frame else -((side - frame) // 2)
