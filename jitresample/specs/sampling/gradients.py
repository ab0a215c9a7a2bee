"""The specs of the two gradients of sampling."""

from enum import Enum

from ...model.dtypes import DType
from ...model.frozen import frozen
from ..launch import Spec
from ..stages import OutputSpec
from .fetches import AcrossPixels, ChannelSteps
from .kernel import FootprintSpec
from .positions import Reading


@frozen
class PositionGradientSpec(Spec):
    footprints: FootprintSpec
    src_dtype: DType
    diff_dst_dtype: DType
    fetch: AcrossPixels | ChannelSteps
    #: How `diff_dst` is read when the vector is across pixels.
    reading: Reading
    output: OutputSpec


class Sums(Enum):
    """Where the gradient of the source is summed."""

    IN_PLACE = "in place"
    #: For a `diff_src` whose type is too narrow to hold sums.
    IN_SCRATCH = "in scratch"
    #: A vector of planes becomes the channels of an image in scratch, so that one addition serves a tap of them all.
    INTERLEAVED = "in scratch, with the planes interleaved"


@frozen
class SourceGradientSpec(Spec):
    footprints: FootprintSpec
    diff_dst_dtype: DType
    #: None if a vector is one channel of consecutive outputs.
    steps: ChannelSteps | None
    reading: Reading
    sums: Sums
    output: OutputSpec
