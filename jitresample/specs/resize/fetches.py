"""The ways to find the taps along a row. Each states what it touches beyond the row, which sizes the scratch."""

import math
from enum import StrEnum, auto
from typing import ClassVar

from ...model.dtypes import DType
from ...model.frozen import frozen
from ..stages import Stepping
from .reducers import AxisSpec


@frozen
class Fetch:
    #: Whether, without a band, the kernel goes pixel by pixel rather than along flat rows.
    goes_by_pixel: ClassVar[bool] = False
    #: Whether it can read and write the tensors' own rows in place of scratch that would only hold a copy.
    can_go_through: ClassVar[bool] = False
    #: Whether each step must start at a pixel's first channel.
    needs_whole_pixels: ClassVar[bool] = False
    #: Whether it takes its taps out of each source row before the rows are blended, and so is never buffered.
    cuts_source_rows: ClassVar[bool] = False

    @property
    def band_rows(self) -> int:
        """The rows that it filters at once."""
        return 1

    def band_dtype(self, row_dtype: DType) -> DType:
        return row_dtype

    @property
    def outputs_per_step(self) -> int:
        return 0

    @property
    def pieces_per_step(self) -> int:
        return 0

    @property
    def overrun(self) -> int:
        """How many elements past its row a store into scratch may reach."""
        return 0

    def margin(self, pitch: int) -> int:
        """How many elements beyond either end of its row a load may reach, with pixels `pitch` apart."""
        return self.overrun

    def spare(self, pixels: int) -> int:
        """The elements of scratch that it needs for itself, to filter rows of so many source pixels."""
        return 0

    def unit(self, channels: int) -> int:
        """A tile must start at a multiple of this many pixels."""
        return 1

    def padded(self, taps: int) -> int:
        """The taps that it reads for an output that has `taps`."""
        return taps

    def describe(self, taps: int, channels: int) -> str:
        raise NotImplementedError


@frozen
class CopyFetch(Fetch):
    """The row keeps its length and order."""

    lanes: int

    @property
    def overrun(self) -> int:
        return self.lanes - 1

    def describe(self, taps: int, channels: int) -> str:
        return "copy"


@frozen
class ChannelFetch(Fetch):
    """A vector is some channels of one pixel, and the weights are broadcast."""

    axis: AxisSpec
    stepping: Stepping
    #: Without bands, how many output pixels that have the same taps are made together.
    together: int = 1

    goes_by_pixel = True

    @property
    def outputs_per_step(self) -> int:
        return self.stepping.lanes

    @property
    def overrun(self) -> int:
        return self.stepping.lanes - 1

    def describe(self, taps: int, channels: int) -> str:
        together = f", {self.together} pixels together" if self.together > 1 else ""
        return f"channels fetch, {taps} tap(s), {channels} channels{together}"


@frozen
class PeriodicFetch(Fetch):
    """Taps and weights repeat after a few outputs, so fixed shuffles find the taps, and the weights are broadcast."""

    axis: AxisSpec
    taps: int
    #: The source pixels of one period, and the first tap of each of its outputs among them.
    stride: int
    starts: tuple[int, ...]
    #: Whether those pixels are one word, from which shifts take the taps in place of shuffles.
    in_words: bool = False
    #: For the first period of a row and its last: the start of each output that differs from the others, or None.
    edges: tuple[tuple[int | None, ...], ...] = ()
    #: Float sums are added up as a window fetch with this fold would.
    fold: int = 1
    #: The steps that it needs, if the output's own will not do. Then a row has a single tile.
    stepping: Stepping | None = None
    #: Unless it is 0, an output is the mean of its taps in this many rows, and the fetch adds them up as integers.
    box_rows: int = 0

    needs_whole_pixels = cuts_source_rows = True

    def unit(self, channels: int) -> int:
        return len(self.starts)

    def describe(self, taps: int, channels: int) -> str:
        box = f", summed with those of {self.box_rows} row(s) as integers" if self.box_rows else ""
        return f"periodic fetch, {taps} tap(s), {len(self.starts)} output(s) for every {self.stride} pixel(s){box}"


class Shuffle(StrEnum):
    NONE = auto()
    #: Bytes move within 128-bit segments.
    SEGMENT = auto()
    #: Lanes move across whole registers.
    WIDE = auto()


@frozen
class WindowFetch(Fetch):
    """A vector is put together from pieces of the row, and a table shuffles each tap into its lane.

    One bundle of outputs takes `fold` vectors, in which each output has `fold` adjacent lanes, one per tap.
    """

    axis: AxisSpec
    lanes: int
    fold: int
    #: The lanes that one piece fills, and the elements that it loads for them.
    piece: int
    window: int
    #: How many of the piece's `piece / fold` outputs are real.
    live: int
    shuffle: Shuffle
    #: Whether one load of the pieces holds the taps of all terms.
    shared: bool = False
    #: The rows of a band, and how many of them share one loop over the taps.
    rows: int = 1
    together: int = 1

    can_go_through = True

    @property
    def outputs(self) -> int:
        """The real outputs of one bundle."""
        return self.lanes * self.fold // self.piece * self.live

    @property
    def band_rows(self) -> int:
        return self.rows

    @property
    def outputs_per_step(self) -> int:
        return self.outputs * self.rows

    @property
    def pieces_per_step(self) -> int:
        return self.fold * self.lanes // self.piece * self.rows

    @property
    def overrun(self) -> int:
        return self.lanes - 1

    def margin(self, pitch: int) -> int:
        return self.window - 1 + (self.fold - 1) * abs(pitch)

    def unit(self, channels: int) -> int:
        return math.lcm(self.outputs, channels) // channels

    def padded(self, taps: int) -> int:
        return taps + -taps % self.fold

    def describe(self, taps: int, channels: int) -> str:
        pieces = f"{self.lanes // self.piece} piece(s) of {self.window} for {self.lanes} lanes"
        return f"window fetch, {self.padded(taps)} tap(s), {pieces}, shuffle {self.shuffle}, bundles of {self.outputs}"


@frozen
class ByteWindowFetch(WindowFetch):
    """Its windows are of the 8-bit source itself, and lie inside their row. A lane gets one or two taps as its bytes.

    So only samples that are taps are widened and blended across the height, and no band is filled.
    """

    can_go_through, cuts_source_rows = False, True

    def describe(self, taps: int, channels: int) -> str:
        return f"byte {super().describe(taps, channels)}"


@frozen
class TransposedFetch(Fetch):
    """A vector is a column: one word of each row of the band. The weights are broadcast."""

    axis: AxisSpec
    rows: int
    #: The words of a row that are transposed at once, and the elements of a word, which are the taps of a term.
    side: int
    per_word: int
    #: From a pixel to the next, and from its first channel to each.
    pitch: int
    places: tuple[int, ...]
    #: The output pixels that share one loop over the taps.
    together: int
    #: With the columns of more source pixels than this, it starts afresh.
    kept_pixels: int
    #: Whether rows are whole 8-bit levels, which the band holds as bytes. They are widened once they are columns.
    of_bytes: bool

    @property
    def stretch(self) -> int:
        """The pixels that are transposed at once on the way out."""
        return self.side * self.per_word

    @property
    def intake(self) -> int:
        """Those on the way in."""
        return self.side * 4 // math.gcd(4, self.pitch) if self.of_bytes else self.stretch

    def band_dtype(self, row_dtype: DType) -> DType:
        return DType.U8 if self.of_bytes else row_dtype

    @property
    def band_rows(self) -> int:
        return self.rows

    @property
    def outputs_per_step(self) -> int:
        return self.together * len(self.places) * self.rows

    @property
    def pieces_per_step(self) -> int:
        return self.outputs_per_step // 2

    @property
    def overrun(self) -> int:
        return (self.stretch - 1) * len(self.places)

    def margin(self, pitch: int) -> int:
        return (self.intake + self.per_word) * pitch

    def spare(self, pixels: int) -> int:
        return (self.stretch + pixels + self.intake + 2 * self.per_word) * len(self.places) * self.rows

    def unit(self, channels: int) -> int:
        return self.stretch

    def describe(self, taps: int, channels: int) -> str:
        return f"transposed fetch, {taps} tap(s), {self.rows} rows as lanes"
