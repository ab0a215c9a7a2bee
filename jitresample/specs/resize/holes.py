"""A source with holes, as a stage of a resize.

Two constants follow those of the post-ops: what a hole holds, and the share of valid samples that an output has to
exceed. The masks of the source and of the destination, if there are any, follow the operands in the call.
"""

from enum import StrEnum, auto

from ...model.frozen import frozen
from ..stages import SourceStage

#: The output rows whose shares are kept at once. They are whole bands, and their source is still in the cache.
SHARED_ROWS = 16


class Nodata(StrEnum):
    """Which samples are holes, beside those that are masked."""

    NONE = auto()
    NAN = auto()
    EQUAL = auto()


@frozen
class Holed(SourceStage):
    nodata: Nodata
    masked: bool
    #: Whether the destination holds a result already, and only outputs whose taps have no hole are replaced.
    refines: bool = False
