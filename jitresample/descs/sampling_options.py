"""The options of a remap or a warp: those that users give, and those that only the package does."""

import math
from typing import NamedTuple

import numpy as np

from ..model.borders import Fold
from ..model.dtypes import DType, working_float
from ..model.memory import MemoryDesc
from ..model.options import Algorithm
from ..model.parsing import flag, invalid, is_sequence, number_or_nan, sequence
from ..specs.sampling.positions import Placement

_FLOAT32_MAX = float(np.finfo(np.float32).max)


class Setting(NamedTuple):
    """What a one-call function has done to its arrays. A descriptor with a setting is never compared or pickled."""

    #: The source holds the coefficients of a B-spline of this degree, with so many more at each end of an axis.
    degree: int | None = None
    margin: int = 0
    #: Positions round as SciPy's do, the types are any, and one axis is enough.
    as_scipy: bool = False
    fold: Fold | None = None
    #: The rows of a `Placement` follow the matrix; and the whole source has an axis that is not of a modest size.
    is_placed: bool = False
    is_long: bool = False

    @property
    def placement_rows(self) -> int:
        return len(Placement) * self.is_placed


PUBLIC = Setting()


def parse_fill(given: object, src: MemoryDesc, dst: MemoryDesc, algorithm: Algorithm) -> tuple[float, ...]:
    channels = src.dims[1]
    allowed = f"one number, or one per channel ({channels})"
    items = sequence("fill", given, allowed, max(channels, 1)) if is_sequence(given) else (given,)
    if len(items) not in (1, channels):
        raise invalid("fill", given, allowed)
    blended_in = None if algorithm is Algorithm.NEAREST else working_float(src.dtype, dst.dtype)
    return tuple([_parse_fill_value(item, blended_in) for item in items])


def _parse_fill_value(given: object, blended_in: DType | None) -> float:
    value = number_or_nan("fill", given)
    if blended_in is DType.F32 and _FLOAT32_MAX < abs(value) < math.inf:
        raise invalid("fill", given, "a finite number in float32, in which it is blended, an infinity or NaN")
    return value


def true_or_none(name: str, given: object) -> bool | None:
    """A flag that a pickle leaves out unless it is set."""
    return (given is not None and flag(name, given)) or None
