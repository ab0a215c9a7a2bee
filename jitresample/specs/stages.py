"""The parts that the kernels of both engines have: steppings, relayouts, source stages, post-ops and sinks."""

from enum import IntEnum, StrEnum, auto
from typing import ClassVar, NamedTuple

from ..model.dtypes import DType
from ..model.frozen import frozen
from ..model.isa import Isa
from ..model.precision import Precision


class Tail(StrEnum):
    """How a vector loop covers the elements after its last whole step."""

    #: Runs past the end. For scratch rows only, which are padded.
    OVERRUN = auto()
    #: Moves the last step back. Needs a row of at least one step, and a body that may run twice on an element.
    OVERLAP = auto()
    #: Moves the last step back and keeps the overlapped lanes as they are, for a body that reads its output.
    KEEP = auto()
    #: Masks the last step.
    MASK = auto()
    #: As OVERLAP, with a body of their own for the first step and the last. Needs a row of more than one step.
    PEEL = auto()
    #: As OVERLAP, with no loop, and a last step that is as narrow as it can be. Needs a length that is a constant.
    UNROLL = auto()


class Stepping(NamedTuple):
    lanes: int
    tail: Tail


@frozen
class SourceStage:
    """Changes each sample before it is reduced, and changes the result back before the post-ops.

    It sees dense rows, in which each step starts at a pixel if the pixel's channels are a power of two.
    """

    #: The number format that its formulas are written in. One without any makes samples of the source's type.
    precision: ClassVar[Precision | None] = None


@frozen
class Premultiply(SourceStage):
    """Multiplies colours by alpha in 8 bits, as Pillow does. Alpha is the last of 2 or 4 interleaved `channels`."""

    channels: int

    precision = Precision.PILLOW8


@frozen
class ToPremultiplied(Premultiply):
    """Its first half, in any precision: the result stays multiplied."""


@frozen
class FromPremultiplied(Premultiply):
    """Its second half: the source is multiplied already."""


@frozen
class Sink:
    """Takes the results after the post-ops. This one converts each to the destination's type, and stores it."""

    #: The type that it rounds the results to, if that is not the destination's.
    dtype: DType | None = None

    #: Whether it makes one value of a pixel's channels. It then gets the rows of all channels one after the other.
    joins_channels: ClassVar[bool] = False
    #: Whether it has a row of scratch. It then takes one row of results at a time.
    keeps_a_row: ClassVar[bool] = False
    constants: ClassVar[int] = 0


@frozen
class Threshold(Sink):
    """Stores whether a result is above a constant."""

    constants = 1


@frozen
class Argmax(Sink):
    """Stores the index of a pixel's largest channel, the first on a tie. NaN counts as infinity."""

    joins_channels = keeps_a_row = True


@frozen
class Patches(Sink):
    """Stores square patches row by row, each as one token in the order (c, y, x).

    An offset in its tensor only tells the image, the row and the column, with `PLACE_BITS` for each. The constants are
    the real strides between images, rows of patches, tokens and elements.
    """

    side: int = 1

    keeps_a_row, constants = True, 4


PLACE_BITS = 20
STORE = Sink()


class Access(StrEnum):
    """How the elements that a row of the output needs lie in a post-op's operand."""

    DENSE = auto()
    #: One value serves the whole row.
    SPLAT = auto()
    #: Any other way: they are first copied to a dense scratch row.
    BUFFERED = auto()


class OperandSpec(NamedTuple):
    dtype: DType
    access: Access


class PostOpSpec(NamedTuple):
    #: A key of `post_ops.FORMULAS`.
    formula: str
    constants: int
    operands: tuple[OperandSpec, ...]
    reads_dst: bool


class Streaming(IntEnum):
    """Which stores bypass the caches."""

    NEVER = 0
    #: Those of each row that turns out to be whole cache lines.
    WHOLE_ROWS = auto()
    #: All but those of each row's two ends.
    MIDDLES = auto()


class OutputSpec(NamedTuple):
    """The end of every kernel: post-ops and the sink."""

    dtype: DType
    stepping: Stepping
    #: Whether a row's elements are not adjacent, and are reached through a table of offsets.
    indexed: bool
    #: The channel block, if the last one has padding to keep at zero; else 0.
    padded_block: int
    post_ops: tuple[PostOpSpec, ...]
    #: The float type of the post-ops.
    working: DType
    #: A kernel that streams ends with `Output.finish`.
    streaming: Streaming = Streaming.NEVER
    #: How many bytes ahead of each plain store to prefetch; 0 for not at all.
    lookahead: int = 0
    #: Whether one step holds all real channels of a pixel, and its store fills the rest of the block with zeros.
    skips_padding: bool = False
    sink: Sink = STORE

    @property
    def only_stores(self) -> bool:
        return not self.post_ops and self.sink == STORE


#: From this many channels on, planes are relaid by transposing squares of this side.
RELAYOUT_SQUARE = 8


class Relayout(NamedTuple):
    """A change in scratch between interleaved pixels and runs of `run` channels: planes, or channel blocks."""

    run: int
    to_runs: bool

    def step(self, channels: int, dtype: DType, isa: Isa) -> int:
        """The pixels that one turn of its loop moves."""
        if self.run > 1:
            return 1
        return isa.integer_bytes // dtype.size if 0 < channels < RELAYOUT_SQUARE else RELAYOUT_SQUARE

    def overrun(self, channels: int, dtype: DType, isa: Isa) -> int:
        """How many pixels past a row it may touch. The last block of a pixel reaches into those that follow."""
        return max(self.run, self.step(channels, dtype, isa)) - 1
