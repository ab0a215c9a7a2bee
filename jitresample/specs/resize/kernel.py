"""The resize kernel as a whole."""

from enum import StrEnum, auto

from ...model.dtypes import DType
from ...model.frozen import frozen
from ...model.machine import Strips
from ...model.precision import Precision
from ..arguments import KnownWords
from ..launch import Spec
from ..stages import OutputSpec, Relayout, SourceStage, Stepping
from .fetches import Fetch
from .reducers import AxisSpec, Reduction


class Strategy(StrEnum):
    """How a resize joins the passes across rows with the pass along them. `separable.py` draws each."""

    DIRECT = auto()
    BUFFERED = auto()
    HEIGHT_FIRST = auto()
    HEIGHT_LAST = auto()

    @property
    def is_banded(self) -> bool:
        return self in (Strategy.HEIGHT_FIRST, Strategy.HEIGHT_LAST)


@frozen
class ResampleSpec(Spec):
    precision: Precision
    src_dtype: DType
    #: Whether a source row is reached through a table of offsets.
    src_indexed: bool
    #: The channels of a pixel if they are few or their loop is unrolled, else 0.
    channels: int
    #: Whether the row that the fetch reads has gaps or is reversed. Otherwise its pitch is the channels.
    keeps_strides: bool
    depth: AxisSpec | None
    height: AxisSpec
    fetch: Fetch
    output: OutputSpec
    strategy: Strategy
    #: Whether the height is blended after the pass along the row. A direct kernel can do either.
    height_last: bool
    #: How many output rows that have the same taps are made together.
    rows_together: int = 1
    #: The loop that fills scratch with source rows. None in a direct kernel, or if the fetch cuts the rows itself.
    buffering: Stepping | None = None
    #: Whether the output would only copy, so that a window fetch may store most of each row itself.
    writes_through: bool = False
    #: Whether buffering would only copy, so that a window fetch may read source rows where they lie.
    reads_through: bool = False
    src_relayout: Relayout | None = None
    dst_relayout: Relayout | None = None
    source_stage: SourceStage | None = None
    reduction: Reduction = Reduction.SUM
    #: Whether a sample does not count where its weight is zero, even if it is not finite.
    masks_zeros: bool = False
    #: How many bytes ahead of each load from the source to prefetch; 0 for not at all.
    src_lookahead: int = 0
    #: How many cache lines of the source each step of the pass along a band prefetches.
    band_prefetches: int = 0
    #: Set where many source rows are blended into each row of a band.
    strips: Strips | None = None
    #: In a kernel for just one shape: its arguments, and its tile if a row has only one.
    known: KnownWords = ()
    known_tile: KnownWords = ()
