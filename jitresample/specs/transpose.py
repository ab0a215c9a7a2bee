"""The kernel that copies an array into another order of axes."""

from typing import Generic, NamedTuple

from ..model.frozen import frozen
from .arguments import W
from .launch import Spec


@frozen
class TransposeSpec(Spec):
    #: An element is a sample, or a pixel whose channels are adjacent in both arrays.
    element_bytes: int
    #: The side of the squares that are turned in registers; 1 moves each element alone.
    side: int
    #: That of the squares that are read and written at once.
    tile: int


class CopiedAxis(NamedTuple, Generic[W]):
    size: W
    #: In bytes.
    src: W
    dst: W


class TransposeArguments(NamedTuple, Generic[W]):
    #: The finest axis of the source, and that of the destination.
    read: CopiedAxis[W]
    written: CopiedAxis[W]
    #: A work item is this much of the first, and all of the second.
    strip: W
    #: The scratch of two tiles.
    buffers: W
    others: tuple[CopiedAxis[W], CopiedAxis[W], CopiedAxis[W]]
