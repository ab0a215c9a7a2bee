"""The options of a sampling: those that users give, and those that only the package does."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..model.borders import Fold
from ..model.dtypes import DType
from ..model.errors import InvalidArgument, Unsupported
from ..model.holes import Holes, parse_holes
from ..model.memory import MemoryDesc
from ..model.options import Algorithm
from ..model.parsing import invalid, is_sequence, number_or_nan, sequence, unboxed
from ..model.post_ops import PostOp, has_sum
from ..specs.sampling.positions import Placement, Widening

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
    #: The rows that antialiasing has added to the matrix.
    widening: Widening = Widening.NONE
    #: The masks of the source and of the result follow the operands.
    masked: bool = False
    #: What lies outside a constant border is masked too.
    masks_fill: bool = False

    @property
    def placement_rows(self) -> int:
        return len(Placement) * self.is_placed


PUBLIC = Setting()


def parse_fill(
    given: object, src: MemoryDesc, blended_in: DType | None, is_label: bool, holes: Holes | None
) -> tuple[float, ...]:
    channels = src.dims[1]
    allowed = f"one number, or one per channel ({channels})"
    items = sequence("fill", given, allowed, max(channels, 1)) if is_sequence(given) else (given,)
    if len(items) not in (1, channels):
        raise invalid("fill", given, allowed)
    return tuple([_parse_fill_value(item, src.dtype, blended_in, is_label, holes) for item in items])


def _parse_fill_value(
    given: object, src: DType, blended_in: DType | None, is_label: bool, holes: Holes | None
) -> float:
    value, scalar = number_or_nan("fill", given), unboxed(given)
    if isinstance(scalar, int) and scalar != value:
        # No float holds every 64-bit label.
        value = scalar
    # A fill is nodata if the source would hold it as that.
    with suppress(InvalidArgument):
        if holes and holes.nodata is not None and parse_holes(value, holes.min_valid, src, src, holes.masked) == holes:
            return holes.nodata
    if is_label and not (src.limits[0] <= value <= src.limits[1] and value == int(value)):
        raise invalid("fill", given, f"a label that the source's dtype {src} holds")
    if blended_in is DType.F32 and _FLOAT32_MAX < abs(value) < math.inf:
        raise invalid("fill", given, "a finite number in float32, in which it is blended, an infinity or NaN")
    return value


def refuse_filtered_labels(algorithm: Algorithm, src: MemoryDesc, dst: MemoryDesc) -> None:
    for name, memory in ("src", src), ("dst", dst):
        if memory.dtype.is_label and algorithm is not Algorithm.NEAREST:
            raise Unsupported(f"{name} has dtype {memory.dtype}, which only nearest takes; got algorithm {algorithm}")


def check_labels(algorithm: Algorithm, src: DType) -> None:
    if src.is_float:
        raise Unsupported(f"labels need an integer or bool type; src has dtype {src}")
    if algorithm not in (Algorithm.NEAREST, Algorithm.LINEAR):
        raise Unsupported(f"labels take nearest and linear; got algorithm {algorithm}")


def check_holes(algorithm: Algorithm, post_ops: Sequence[PostOp]) -> None:
    if algorithm is Algorithm.BSPLINE:
        raise Unsupported("nodata, or a mask, cannot go with bspline, whose prefilter would spread them")
    if has_sum(post_ops):
        raise Unsupported("nodata, or a mask, cannot go with a Sum post-op")
