"""The ways to load the taps of a footprint."""

from dataclasses import dataclass

from ..stages import Stepping


@dataclass(frozen=True)
class AcrossPixels:
    """A vector is one channel of consecutive outputs. Each lane loads a piece of a source row."""

    #: The adjacent channels that are fetched together: 1 to 4.
    run: int
    #: The elements from one tap to the next if a piece holds all taps of a row; 0 if each has its own piece.
    pitch: int
    #: The elements in a piece, away from the border. The last few may only round it up to one load.
    piece: int


#: The lanes that `WholePixels` gives to each pixel.
PIXEL_LANES = 4


@dataclass(frozen=True)
class WholePixels:
    """A vector is a few whole pixels, so nothing is transposed. The fields are those of `AcrossPixels`."""

    run: int
    #: Only bytes have a pitch. Their piece is then one 128-bit block.
    pitch: int
    piece: int


@dataclass(frozen=True)
class AcrossChannels:
    """A vector is some channels of one output, and the weights are broadcast."""

    stepping: Stepping


@dataclass(frozen=True)
class ChannelSteps:
    """Covers a run of channels, each exactly once: whole vectors, then a shorter one."""

    lanes: int
    #: Whether any run has a whole vector, and the lanes that the tensor's last run leaves over.
    has_whole: bool
    rest: int

    @property
    def widths(self) -> list[int]:
        """The lanes of the steps that occur, widest first."""
        return [lanes for lanes in (self.lanes * self.has_whole, self.rest) if lanes]
