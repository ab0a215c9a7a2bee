"""The kernel that makes a B-spline's coefficients. It has all sizes, the degree and the border as arguments."""

from enum import IntEnum, auto
from typing import Generic, NamedTuple

from ..model.dtypes import DType
from ..model.frozen import frozen
from .arguments import R, W
from .launch import Spec

#: The most axes that one trip through memory filters.
MAX_PASSES = 3
#: The stretches that a line is cut into, on every ISA.
STRETCHES = 8


@frozen
class PrefilterSpec(Spec):
    src_dtype: DType
    dtype: DType
    #: The lanes of a step across columns.
    lanes: int
    #: The rows that are transposed together, and the side of the squares in which that is done.
    band: int
    side: int


class Way(IntEnum):
    """What the lanes of a pass are."""

    #: Adjacent columns, where they lie.
    COLUMNS = auto()
    #: The rows of a band, transposed in scratch.
    ROWS = auto()
    #: Parts of one long line. This rounds in its own way, so neither the layout nor the ISA may choose it.
    STRETCHES = auto()
    #: There is one lane, for lines that are few and short, or too long for a band.
    LINES = auto()


class Pass(NamedTuple, Generic[W]):
    """Filters the middle axis of dense blocks of `size` x `inner` coefficients."""

    way: W
    #: How many such blocks one block of the trip has.
    blocks: W
    size: W
    inner: W
    #: A float64 table. Each recursion has its pole, the number of terms in its start, and their indices and weights.
    recursions: W
    words: W


class SourceAxis(NamedTuple, Generic[W]):
    #: With both margins.
    size: W
    margin: W
    #: In elements of the source, and of the table of fills.
    stride: W
    fill_stride: W


class SourceArguments(NamedTuple, Generic[W]):
    slot: W
    #: The axes of a row, and a table of the others from the finest on. Channels have no margin.
    channels: SourceAxis[W]
    pixels: SourceAxis[W]
    others: W
    other_count: W
    #: Whether the margins take their samples from the table `fills`, and not from the edge.
    is_filled: W
    fills: W


class PrefilterArguments(NamedTuple, Generic[W, R]):
    """One trip through the coefficients, as `blocks` of `size` x `inner`. An item is some blocks, or a strip of one."""

    slot: W
    blocks: W
    size: W
    inner: W
    blocks_per_item: W
    #: The last strip takes the columns that are left over, too.
    strips: W
    strip: W
    #: Whether an item starts by converting its part of the source.
    converts: W
    source: SourceArguments[W]
    #: Adding this and taking it away rounds a result that has nearly decayed to zero, before it is denormal.
    tiny: R
    band: W
    pass_count: W
    passes: tuple[Pass[W], Pass[W], Pass[W]]
