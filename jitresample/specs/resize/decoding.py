"""A source whose samples are computed where they are read: from YUV planes, over a background, or beyond a frame.

To the planner it is a planar tensor like any other, with a row stride of 2^`ROW_BITS`. In place of the samples its
array holds a `Window`, and an offset from there only tells the kernel a row and a column.
"""

from enum import StrEnum, auto
from typing import Generic, NamedTuple

from ...model.dtypes import DType
from ...model.frozen import frozen
from ..arguments import W
from ..stages import SourceStage

ROW_BITS = 28
#: The most pixels that are decoded at once, and the most elements between two that one load still takes.
WIDEST_STEP, FARTHEST_PIXELS = 64, 4
#: The fraction bits of the terms that give a colour from YUV: of their levels, of their weights, and of their sum.
LEVEL_BITS, YUV_WEIGHT_BITS, YUV_SUM_BITS = 7, 13, 5


class Colours(StrEnum):
    #: The channels of one plane.
    PLAIN = auto()
    #: Those, with a plane of alpha. The numbers are the background's levels.
    OVER_BACKGROUND = auto()
    #: Three planes, the last two at half the size. The numbers of a colour are their weights, and a bias.
    YUV = auto()
    #: The same from three s16 planes of one size, whose levels have `LEVEL_BITS`.
    FINE_YUV = auto()


@frozen
class Decoding(SourceStage):
    stored: DType
    #: The elements between the pixels of each plane; 0 for any number, or for a plane that is too narrow for a step.
    steps: tuple[int, ...]
    colours: Colours
    #: Whether the colours are then made one grey.
    greys: bool
    #: Whether columns count leftwards.
    mirrors: bool
    #: Whether the window may reach outside the frame, where it reads the fill.
    pads: bool


class PlaneStrides(NamedTuple, Generic[W]):
    """In elements."""

    n: W
    c: W
    h: W
    w: W


class Window(NamedTuple, Generic[W]):
    #: Where its first sample lies in the frame.
    top: W
    left: W
    #: Of the frame.
    height: W
    width: W
    #: The colour of the first channel, and from one channel's to the next.
    colour: W
    colour_step: W
    #: The first of the arrays: the planes, the s16 numbers, and the fill of each channel.
    slot: W
    planes: tuple[PlaneStrides[W], ...]
