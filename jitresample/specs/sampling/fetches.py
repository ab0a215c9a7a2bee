"""The ways to load the taps of a footprint."""

from typing import ClassVar

from ...model.frozen import frozen
from ..stages import Stepping

#: The lanes that `WholePixels` gives to each pixel. More channels than this fill a vector by themselves.
PIXEL_LANES = 4
#: The bytes that `BytePairs` loads for each row of a footprint.
PAIR_BYTES = 2 * PIXEL_LANES


@frozen
class Pieces:
    """Base of the fetches that make a vector of outputs at a time. Each output loads pieces of source rows."""

    #: The adjacent channels that are fetched together.
    run: int
    #: The elements from one tap to the next if a piece holds all taps of a row; 0 if each has its own piece.
    pitch: int
    #: The elements in a piece, away from the border. The last few may only round it up to one load.
    piece: int

    #: Whether nothing is stored past the last output.
    is_exact: ClassVar[bool] = False

    @property
    def used_lanes(self) -> int:
        """Of each `PIXEL_LANES` in a result."""
        return PIXEL_LANES

    @property
    def fill_overread(self) -> int:
        """The elements of the fill that are read past a run of channels."""
        return PIXEL_LANES - self.run

    def overread(self, taps: int) -> int:
        """The elements of the source that are read past a row of so many taps."""
        return self.piece - ((taps - 1) * self.pitch + self.run)


class AcrossPixels(Pieces):
    """A vector is one channel of consecutive outputs."""

    def __str__(self) -> str:
        return f"across pixels, {self.run} channel(s) from pieces of {self.piece}"


class AlongTaps(Pieces):
    """A vector is a row of one output's taps. Its rows are summed first, so only their sum is transposed."""

    def __str__(self) -> str:
        return f"along the taps, in pieces of {self.piece}"


class WholePixels(Pieces):
    """A vector is a few whole pixels, so nothing is transposed."""

    @property
    def used_lanes(self) -> int:
        return self.run

    def __str__(self) -> str:
        return f"whole pixels of {self.run} channels"


class BytePairs(Pieces):
    """Whole pixels of bytes, for linear. A piece has both taps of a row, and no lane of a vector is spare."""

    def __str__(self) -> str:
        return f"whole pixels of {self.run} channels, from pairs of taps"


class _Channels:
    """Base of the fetches in which a vector is some channels of one output, and the weights are broadcast."""

    is_exact, pitch, fill_overread = True, 0, 0

    def overread(self, taps: int) -> int:
        return 0


@frozen
class AcrossChannels(_Channels):
    stepping: Stepping

    def __str__(self) -> str:
        return f"across channels, {self.stepping.lanes} lane(s) a step"


@frozen
class ChannelSteps(_Channels):
    """Covers a run of channels, each exactly once: whole vectors, then a shorter one."""

    lanes: int
    #: Whether any run has a whole vector, and the lanes that the tensor's last run leaves over.
    has_whole: bool
    rest: int

    @property
    def widths(self) -> list[int]:
        """The lanes of the steps that occur, widest first."""
        return [lanes for lanes in (self.lanes * self.has_whole, self.rest) if lanes]

    def __str__(self) -> str:
        return f"across channels, {max(self.widths, default=0)} lane(s) a step"


Fetch = AcrossPixels | AlongTaps | WholePixels | BytePairs | AcrossChannels
