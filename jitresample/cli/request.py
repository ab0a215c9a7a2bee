"""What `jitresample resize` is asked to do with each file."""

from collections.abc import Sequence
from typing import NamedTuple

from ..model.errors import InvalidArgument, TooLarge
from ..model.geometry import MAX_AXIS


class Request(NamedTuple):
    #: In array order. A side that is None follows the last one that is given.
    size: tuple[int | None, ...] | None
    scale: float | None
    algorithm: str
    layout: str | None
    quality: int

    def new_size(self, old: Sequence[int]) -> tuple[int, ...]:
        size = self.size or (None,) * len(old)
        if len(size) != len(old):
            raise InvalidArgument(f"has {len(old)} axes to resize, and --size has {len(size)}")
        sides = list(zip(size, old, strict=True))
        scale = self.scale or [new / side for new, side in sides if new][-1]
        exact = [new or side * scale for new, side in sides]
        if max(exact) > MAX_AXIS:
            raise TooLarge(f"a side of {max(exact):.3g} is too long; the limit is 2^27")
        return tuple([max(1, int(side + 0.5)) for side in exact])
