"""What becomes of an output's taps, where that is more than one sum with fixed weights."""

from ...model.frozen import frozen


@frozen
class Reduction:
    """The mean of the samples that are no holes, by their weights; or the label that has the most weight."""

    votes: bool
    #: What tells a hole: being the nodata value, being NaN, or the source's mask. The result then has a mask too.
    has_nodata: bool = False
    nodata_is_nan: bool = False
    masked: bool = False
    #: Whether the mask counts as set outside the source.
    masks_fill: bool = False
    #: Whether the outputs without a value are marked in scratch rows of their own, for the mask or the post-ops.
    marks: bool = False

    @property
    def has_holes(self) -> bool:
        return self.has_nodata or self.masked

    def __str__(self) -> str:
        return ("a vote" if self.votes else "a mean") + " of what is no hole" * self.has_holes
