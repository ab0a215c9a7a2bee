"""The specs of the kernels that sample at given positions. Axes are listed x first, as in a grid."""

from dataclasses import dataclass
from enum import Enum, auto

from ..model.dtypes import DType
from ..model.isa import Isa
from ..model.options import Algorithm
from .launch import Spec
from .stages import RELAYOUT_SQUARE, OutputSpec, Relayout, Stepping

#: The names of the source's axes in a kernel's arguments.
AXES = "whd"
#: The taps along each axis, for the filters that sampling offers.
TAPS = {Algorithm.NEAREST: 1, Algorithm.LINEAR: 2, Algorithm.CUBIC: 4}
#: The length of each row of the tables of windows. It is compiled in, so that one register addresses them
#: all. It holds the longest stretch, and is an odd number of cache lines to spread over the cache's sets.
TABLE_PITCH = 1072


class Reading(Enum):
    """How the few channels of consecutive pixels become one vector per channel."""

    INTERLEAVED = auto()
    PLANAR = auto()
    GATHERED = auto()


class Fold(Enum):
    """How a position is brought into the source before its taps are found."""

    NONE = auto()
    CLAMP = auto()
    MIRROR = auto()


@dataclass(frozen=True)
class StoredPositions:
    """A grid, which is normalised to [-1, 1], or a map."""

    dtype: DType
    reading: Reading
    normalised: bool
    fold: Fold


#: Add three times this to a float64 position of a lesser magnitude, and its two 32-bit words are its whole
#: part, plus a constant, and its fraction.
WORD_POSITIONS = 2**19


@dataclass(frozen=True)
class MatrixPositions:
    perspective: bool
    #: Whether to split positions by their words, after which they take half as many registers.
    as_words: bool


class Extension(Enum):
    """What a tap outside the source reads."""

    FILL = auto()
    CLAMP = auto()
    REPEAT = auto()


@dataclass(frozen=True)
class WindowSpec:
    """From positions to the offsets and weights of their taps."""

    positions: StoredPositions | MatrixPositions
    rank: int
    algorithm: Algorithm
    extension: Extension
    #: The positions in a vector.
    lanes: int
    position_dtype: DType
    offset_dtype: DType
    #: The type in which taps are combined: a float, s32 for fixed point, or any for nearest.
    tap_dtype: DType
    #: Whether the derivatives by the position are wanted too.
    slopes: bool
    #: Whether linear loads both taps of a row as one piece at the border too: the nearest two pixels inside.
    loads_pairs: bool
    #: Whether nothing that is weighed can be NaN or infinite, so that a weight of zero needs no care.
    is_finite: bool

    @property
    def axes(self) -> str:
        return AXES[: self.rank]

    @property
    def taps(self) -> int:
        """Along each axis."""
        return TAPS[self.algorithm]

    @property
    def taps_before(self) -> int:
        """Those before the one that the filter is centred on."""
        return (self.taps - 1) // 2

    def in_whole_vectors(self, count: int) -> int:
        """The elements that a loop over `count` touches: its last vector passes the end."""
        return count + -count % self.lanes

    @property
    def skips_fill(self) -> bool:
        """Whether the outputs of a row that are nothing but fill are known without their positions."""
        is_affine = isinstance(self.positions, MatrixPositions) and not self.positions.perspective
        return is_affine and self.extension is Extension.FILL

    @property
    def is_fixed_point(self) -> bool:
        return self.taps > 1 and not self.tap_dtype.is_float

    @property
    def tabulates_corners(self) -> bool:
        """Whether each tap of a window at the border has its own entry, rather than each tap of each axis."""
        return self.taps <= 2

    @property
    def border_entries(self) -> int:
        return int(self.taps**self.rank) if self.tabulates_corners else self.taps * self.rank

    @property
    def offset_rows(self) -> int:
        """A window's region and its first offset; an offset and a flag for each entry; the flags of a pair."""
        return 2 + 2 * self.border_entries + 2 * self.loads_pairs

    @property
    def weight_rows(self) -> int:
        """For each axis: the taps' weights; then their slopes, and that of the position by the grid."""
        return self.rank * (2 * self.taps + 1 if self.slopes else self.taps)


@dataclass(frozen=True)
class AcrossPixels:
    """A vector is one channel of consecutive outputs. Each lane loads a piece of a source row."""

    #: The adjacent channels that are fetched together: 1 to 4.
    run: int
    #: The elements from one tap to the next if a piece holds all taps of a row; 0 if each has its own piece.
    pitch: int
    #: The elements in a piece, away from the border. The last few may only round it up to one load.
    piece: int


#: The lanes that `InSlots` gives to each pixel.
SLOTS = 4


@dataclass(frozen=True)
class InSlots:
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
class SampleSpec(Spec):
    windows: WindowSpec
    src_dtype: DType
    fetch: AcrossPixels | InSlots | AcrossChannels
    #: The type of the interpolated values on their way to the output.
    sample_dtype: DType
    #: The channels of a group if they are few, else 0.
    channels: int
    #: The vectors by which locating runs ahead of fetching in one loop, or 0 if each has a loop of its own.
    lead: int
    #: The outputs in a step over the ends of a row that are only fill.
    fill_step: int
    #: Whether samples go straight to the output. A stretch that ends within a vector may still go by scratch.
    direct: bool
    src_relayout: Relayout | None
    dst_relayout: Relayout | None
    output: OutputSpec

    def sample_pixels(self, pixels: int, isa: Isa) -> int:
        """The pixels of a scratch row that the kernel touches, for stretches of up to `pixels`.

        The steps across channels and those of the output stage are exact, however wide they are.
        """
        reaches = [max(pixels, self.fill_step)]
        if not isinstance(self.fetch, AcrossChannels):
            reaches.append(self.windows.in_whole_vectors(pixels))
        for change in filter(None, (self.src_relayout, self.dst_relayout)):
            if change.run > 1:
                # The last block of a pixel may reach into the pixels that follow, each of at least one channel.
                reaches.append(pixels + change.run - 1)
            else:
                is_few = 0 < self.channels < RELAYOUT_SQUARE
                step = isa.integer_bytes // self.sample_dtype.size if is_few else RELAYOUT_SQUARE
                reaches.append(pixels + -pixels % step)
        return max(reaches)

    @property
    def fill_overread(self) -> int:
        """The elements of the fill that are read past a run of channels."""
        return 0 if isinstance(self.fetch, AcrossChannels) else SLOTS - self.fetch.run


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


@dataclass(frozen=True)
class PositionGradientSpec(Spec):
    windows: WindowSpec
    src_dtype: DType
    diff_dst_dtype: DType
    fetch: AcrossPixels | ChannelSteps
    #: How `diff_dst` is read when the vector is across pixels.
    reading: Reading
    output: OutputSpec


@dataclass(frozen=True)
class SourceGradientSpec(Spec):
    windows: WindowSpec
    diff_dst_dtype: DType
    #: None if a vector is one channel of consecutive outputs.
    steps: ChannelSteps | None
    reading: Reading
    #: Whether the sums are kept in scratch, because `diff_src` is too narrow a type to hold them.
    sums_in_scratch: bool
    output: OutputSpec
