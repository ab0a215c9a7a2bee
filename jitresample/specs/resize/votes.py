"""The kernel that resizes a label map."""

from enum import StrEnum, auto
from typing import Generic, NamedTuple

from ...model.dtypes import DType
from ...model.frozen import frozen
from ..arguments import OutputArguments, R, ScratchRows, W
from ..launch import Spec
from ..stages import OutputSpec
from .arguments import Sizes
from .holes import Holed


class Count(StrEnum):
    """How the weight of each label is found."""

    #: Each tap is compared with all others.
    PAIRS = auto()
    #: Each output has a hash table of its labels.
    TALLY = auto()


@frozen
class VoteSpec(Spec):
    src_dtype: DType
    count: Count
    #: The source rows of a footprint, and its taps in each, if they are unrolled; else 0.
    slots: int
    row_taps: int
    #: Whether a row of the output is a plane's, and not pixels of several channels.
    is_planar: bool
    holes: Holed | None
    output: OutputSpec

    @property
    def screens(self) -> bool:
        """Whether votes are first counted in float32, which could not tell a share from `min_valid`."""
        return self.count is Count.PAIRS and self.src_dtype.size <= 4 and not self.holes


class VoteScratch(NamedTuple, Generic[W]):
    #: Where each pixel of a tile has its first tap in a source row; and a row of weights for each tap of the width.
    offsets: ScratchRows[W]
    weights: ScratchRows[W]
    coarse_weights: ScratchRows[W]
    #: For each tap, what each output of a tile's row finds there: its label, and whether that is masked.
    labels: ScratchRows[W]
    flags: ScratchRows[W]
    #: For each source row of a footprint, the address of the one that those rows were filled from, and its weight.
    held: ScratchRows[W]
    row_weights: ScratchRows[W]
    #: The labels, weights and totals of one vector of outputs, if the taps are not unrolled.
    ballots: ScratchRows[W]
    #: For each output its label, and its share of valid samples.
    winners: ScratchRows[W]
    shares: ScratchRows[W]
    #: The tally: its hash table, and a row each for the labels, the weights and the places of its entries.
    places: ScratchRows[W]
    entries: ScratchRows[W]


class VoteArguments(NamedTuple, Generic[W, R]):
    #: They come first, as in `ResizeArguments`, which is where the first stage of a family writes them.
    sizes: Sizes[W]
    groups: W
    run: W
    #: The table of the tally has 2^place_bits places.
    place_bits: W
    nodata: W
    least_share: R
    scratch: VoteScratch[W]
    output: OutputArguments[W]
