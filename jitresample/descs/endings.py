"""`reduce` and `threshold`, with which a resize stores a verdict on its results in their place."""

import math

import numpy as np

from ..model.dtypes import DType, working_float
from ..model.errors import InvalidArgument, Unsupported
from ..model.parsing import invalid, lookup, number
from ..model.post_ops import PostOp, has_sum
from ..pd.output import PLAIN, Ending
from ..specs.stages import Argmax, Threshold


def parse_verdict(reduce: object, threshold: object) -> tuple[str | None, float | None]:
    if reduce is not None and threshold is not None:
        raise InvalidArgument("give at most one of reduce and threshold; got both")
    if threshold is not None:
        return None, number("threshold", threshold)
    return None if reduce is None else lookup("reduce", reduce, {"argmax": "argmax"}), None


def verdict_dtype(reduce: str | None, channels: int) -> DType:
    """That of the result, where the caller names none."""
    return DType.BOOL if reduce is None else DType.U8 if channels <= 256 else DType.S32


def check_verdict(reduce: str | None, channels: int, dtype: DType) -> None:
    if reduce is None and dtype not in (DType.BOOL, DType.U8):
        raise invalid("the dtype of the result", dtype, "bool or u8 with threshold")
    if reduce and not channels:
        raise InvalidArgument("reduce='argmax' needs at least one channel; got none")
    if reduce and (dtype.is_float or dtype is DType.BOOL or dtype.limits[1] < channels - 1):
        raise invalid("the dtype of the result", dtype, f"an integer type that holds the index {channels - 1}")


def ending_of(reduce: str | None, threshold: float | None, src: DType, post_ops: tuple[PostOp, ...]) -> Ending:
    """The verdict is on what a plain resize would return, or else on the unrounded result of the post-ops."""
    if reduce is None and threshold is None:
        return PLAIN
    if has_sum(post_ops):
        raise Unsupported("a Sum post-op cannot go with reduce or threshold, whose destination holds no sums")
    dtype = working_float(src) if post_ops else src
    if threshold is None:
        return Ending(Argmax(dtype))
    return Ending(Threshold(dtype), (_level_in(dtype, threshold),))


def _level_in(dtype: DType, threshold: float) -> float:
    if not dtype.is_float:
        # A whole number is above the threshold if it is above its floor, which no rounding of the constant moves.
        return float(math.floor(threshold))
    # NumPy and PyTorch round a number to the type of the array that they compare it with.
    with np.errstate(over="ignore"):
        return float(np.array(threshold).astype(dtype.numpy))
