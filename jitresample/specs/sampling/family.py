"""The first stage of a sampling of any size. It fits the stage that follows it in the job to the call's arrays.

Those are the call's own memory, the source, the positions and the result. The memory gets a `Form`, and then the stage.
"""

from typing import ClassVar, Generic, NamedTuple

from ...model.frozen import frozen
from ..arguments import R, W
from ..launch import Sharing, Spec
from .positions import WORD_POSITIONS

#: No size of a source up to this one changes a spec, and neither does a reach below this many elements.
MODEST_SIZE, MODEST_REACH = WORD_POSITIONS // 2, 2**31
#: The slot of the source.
FIRST_TENSOR = 1


@frozen
class FitSpec(Spec):
    writes_next_stage: ClassVar[bool] = True


class Axes(NamedTuple, Generic[W]):
    """Where each axis is among those of an array, or -1."""

    n: W
    c: W
    d: W
    h: W
    w: W
    #: From bytes to elements.
    shift: W


class Form(NamedTuple, Generic[W]):
    """All that a plan depends on besides the request and the `Sizes`."""

    #: 0 for arrays that need a plan of their own: empty, huge, or not of one batch.
    channels: W
    #: Those of a matrix.
    rows: W
    columns: W
    #: The width of the result, rounded down to a power of two and to `COLUMN_STEP`.
    narrowest: W
    #: For each tensor: the stride between channels if they lie within a pixel, and that between pixels.
    src_c: W
    src_w: W
    positions_c: W
    positions_w: W
    dst_c: W
    dst_w: W


class FitArguments(NamedTuple, Generic[W, R]):
    #: What the stage is for. Arrays of any other form are declined.
    form: Form[W]
    tensors: tuple[Axes[W], Axes[W], Axes[W]]
    has_matrix: W
    #: Rows that are narrower are joined if they can be. It is 0 if positions depend on where their outputs are.
    joins_below: W
    stage_words: W
    nanoseconds_per_output: R
    sharing: Sharing[R]
