"""What the positions of a sampling mean, and how a kernel gets them."""

from typing import ClassVar

from ...model.borders import Border, Padding
from ...model.frozen import frozen
from ...model.options import Algorithm
from ...specs.sampling.positions import Confinement, MatrixPositions, Positions, Reading, StoredPositions, Widening
from ..tensors import Tensor


def reading_of(tensor: Tensor, channels: int) -> Reading:
    if tensor.w == 1:
        return Reading.PLANAR
    return Reading.INTERLEAVED if (tensor.c, tensor.w) == (1, channels) else Reading.GATHERED


@frozen
class Map:
    """A position in pixels for each output."""

    is_relative: bool = False

    align_corners = False
    widening: ClassVar[Widening] = Widening.NONE

    @property
    def is_computed(self) -> bool:
        """Whether positions follow from the coordinates of the outputs, whose rows can then not be joined."""
        return self.is_relative

    def spec(self, tensor: Tensor, rank: int, algorithm: Algorithm, fits_words: bool) -> Positions:
        return StoredPositions(tensor.dtype, reading_of(tensor, rank), False, Confinement.NONE, self.is_relative)


@frozen
class Grid:
    padding: Padding
    align_corners: bool

    is_computed: ClassVar[bool] = False
    widening: ClassVar[Widening] = Widening.NONE

    @property
    def border(self) -> Border:
        """The rule for each tap that the padding amounts to."""
        mirror = Border.REFLECT_101 if self.align_corners else Border.REFLECT
        return {Padding.ZEROS: Border.CONSTANT, Padding.BORDER: Border.REPLICATE}.get(self.padding, mirror)

    def spec(self, tensor: Tensor, rank: int, algorithm: Algorithm, fits_words: bool) -> Positions:
        """As in PyTorch, only cubic pads each tap; the others pad the position."""
        by_padding = {Padding.BORDER: Confinement.CLAMP, Padding.REFLECTION: Confinement.MIRROR}
        confinement = Confinement.NONE if algorithm is Algorithm.CUBIC else by_padding.get(self.padding)
        return StoredPositions(tensor.dtype, reading_of(tensor, rank), True, confinement or Confinement.NONE)


@frozen
class Matrix:
    """The fields are those of `MatrixPositions`."""

    perspective: bool
    widening: Widening = Widening.NONE
    is_placed: bool = False
    adds_inwards: bool = False
    #: False if the whole of which this is a part is too long for words.
    allows_words: bool = True

    is_computed: ClassVar[bool] = True
    align_corners = False

    def spec(self, tensor: Tensor, rank: int, algorithm: Algorithm, fits_words: bool) -> Positions:
        as_words = fits_words and self.allows_words and self.widening is Widening.NONE
        return MatrixPositions(self.perspective, as_words, self.widening, self.is_placed, self.adds_inwards)


Meaning = Map | Grid | Matrix
