"""What a kernel generator is told. A spec is its only input, so it is also the key of the kernel cache.

A spec holds no spatial size, stride between rows or constant: those are run-time arguments, which `plans.Task` carries.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple

from .dtypes import DType
from .precision import Precision


@dataclass(frozen=True)
class Spec:
    """Base of the specs of whole kernels."""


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


class Stepping(NamedTuple):
    lanes: int
    tail: Tail


class Access(StrEnum):
    """How the elements that a row of the output needs lie in a post-op's operand."""

    DENSE = auto()
    #: One value serves the whole row.
    SPLAT = auto()
    #: Any other way: they are first copied to a dense scratch row.
    STAGED = auto()


class OperandSpec(NamedTuple):
    dtype: DType
    access: Access


class PostOpSpec(NamedTuple):
    #: A key of `post_ops.FORMULAS`.
    formula: str
    constants: int
    operands: tuple[OperandSpec, ...]
    reads_dst: bool


class OutputSpec(NamedTuple):
    """The last stage of every kernel: post-ops, conversion and the store."""

    dtype: DType
    stepping: Stepping
    #: Whether a row's elements are not adjacent, and are reached through a table of offsets.
    indexed: bool
    #: The channel block, if the last one has padding to keep at zero; else 0.
    padded_block: int
    post_ops: tuple[PostOpSpec, ...]
    #: The float type of the post-ops.
    working: DType
    #: Whether stores bypass the caches. The kernel then ends with `Output.finish`.
    streaming: bool = False
    #: How many bytes ahead of each plain store to prefetch; 0 for not at all.
    lookahead: int = 0
    #: Whether one step holds all real channels of a pixel, and its store fills the rest of the block with zeros.
    skips_padding: bool = False


class Blend(StrEnum):
    """The form of one axis's weighted sum."""

    #: One tap whose weight is one.
    PICK = auto()
    #: Two fixed-point taps between zero and one.
    LERP = auto()
    SUM = auto()


class AxisSpec(NamedTuple):
    blend: Blend
    #: The multiply-adds of a sum if they are unrolled; 0 for a run-time loop.
    steps: int = 1


@dataclass(frozen=True)
class CopyFetch:
    """The row keeps its length and order."""


class ChannelFetch(NamedTuple):
    """A vector is some channels of one pixel, and the weights are broadcast."""

    axis: AxisSpec
    stepping: Stepping


class StridedFetch(NamedTuple):
    """Each output has `stride` pixels to itself and the same weights, so fixed shuffles find the taps."""

    axis: AxisSpec
    stride: int
    #: Which of an output's pixels are its taps.
    taps: tuple[int, ...]
    #: Whether those pixels are one word, from which shifts take the taps in place of shuffles.
    in_words: bool


class Shuffle(StrEnum):
    NONE = auto()
    #: Bytes move within 128-bit blocks.
    BLOCK = auto()
    #: Lanes move across whole registers.
    WIDE = auto()


class WindowFetch(NamedTuple):
    """A vector is put together from pieces of the row, and a table shuffles each tap into its lane.

    One group of outputs takes `fold` vectors, in which each output has `fold` adjacent lanes, one per tap.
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
    #: Whether one load of the pieces holds the taps of all steps.
    shared: bool = False
    #: The rows of a band, and how many of them share one loop over the taps.
    rows: int = 1
    together: int = 1

    @property
    def outputs(self) -> int:
        """The real outputs of one group."""
        return self.lanes * self.fold // self.piece * self.live


Fetch = CopyFetch | ChannelFetch | StridedFetch | WindowFetch


def rows_of_band(fetch: Fetch) -> int:
    """Only a window fetch has tables that are worth sharing among rows."""
    return fetch.rows if isinstance(fetch, WindowFetch) else 1


#: From this many channels on, planes are relaid by transposing squares of this side.
RELAYOUT_SQUARE = 8


class Relayout(NamedTuple):
    """A change in scratch between interleaved pixels and runs of `run` channels: planes, or channel blocks."""

    run: int
    to_runs: bool


class Strategy(StrEnum):
    """How a resize joins the passes across rows with the pass along them. `kernels/separable.py` draws each."""

    DIRECT = auto()
    STAGED = auto()
    HEIGHT_FIRST = auto()
    HEIGHT_LAST = auto()

    @property
    def is_banded(self) -> bool:
        return self in (Strategy.HEIGHT_FIRST, Strategy.HEIGHT_LAST)


@dataclass(frozen=True)
class ResampleSpec(Spec):
    precision: Precision
    src_dtype: DType
    #: Whether a source row is reached through a table of offsets.
    src_indexed: bool
    #: The channels of a pixel if they are few, else 0.
    channels: int
    depth: AxisSpec | None
    height: AxisSpec
    fetch: Fetch
    output: OutputSpec
    strategy: Strategy
    #: The loop that fills scratch with source rows. None in a direct kernel.
    staging: Stepping | None = None
    #: Whether the output stage would only copy, so that a window fetch may store most of each row itself.
    writes_through: bool = False
    #: Whether staging would only copy, so that a window fetch may read source rows where they lie.
    reads_through: bool = False
    src_relayout: Relayout | None = None
    dst_relayout: Relayout | None = None
    #: The channels of a pixel if its last one is alpha and is premultiplied as Pillow does it, else 0.
    alpha_channels: int = 0
    #: Whether a sample counts as zero where its weight is zero, even if it is not finite.
    masks_zeros: bool = False
    #: How many bytes ahead of each load from the source to prefetch; 0 for not at all.
    src_lookahead: int = 0
    #: How many cache lines of the source each step of the pass along a band prefetches.
    band_prefetches: int = 0

    @property
    def height_last(self) -> bool:
        return self.strategy is Strategy.HEIGHT_LAST


class Tile(NamedTuple):
    """A row of the table that cuts the rows of a resize into parts. Each field is a 64-bit word."""

    dst_x: Any
    dst_pixels: Any
    #: The part of a source row that the tile reads: where it starts in memory, and its length in elements.
    src_offset: Any
    src_length: Any
    src_pixels: Any
    #: Where that part starts in the row that the fetch's tables count in.
    fetch_offset: Any
