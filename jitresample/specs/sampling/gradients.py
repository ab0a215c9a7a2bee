"""The specs of the two gradients of sampling."""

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


@frozen
class SourceGradientSpec(Spec):
    footprints: FootprintSpec
    diff_dst_dtype: DType
    #: None if a vector is one channel of consecutive outputs.
    steps: ChannelSteps | None
    reading: Reading
    #: Whether the sums are kept in scratch, because `diff_src` is too narrow a type to hold them.
    sums_in_scratch: bool
    output: OutputSpec
