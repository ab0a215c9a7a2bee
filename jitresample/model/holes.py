"""Holes: the samples that have no value, and so lose their weight."""

import math
import numbers
from typing import NamedTuple

import numpy as np

from .dtypes import DType
from .errors import InvalidArgument
from .parsing import invalid, number, number_or_nan, unboxed

# Sums of weights are rounded, and a share that is exactly `min_valid` has to pass.
_SHARE_ERRORS = {DType.F32: 2.0**-18, DType.F64: 2.0**-40}


class Holes(NamedTuple):
    #: As the source holds it: an int for an integer type, and for NaN always `math.nan`. None if only a mask tells.
    nodata: int | float | None
    min_valid: float
    #: Whether the source and the result each have a mask, whose element strides are those of its array.
    masked: bool = False

    @property
    def filling(self) -> int | float:
        """What an output without a value holds."""
        return 0 if self.nodata is None else self.nodata

    def least_share(self, working: DType) -> float:
        """An output has a value if the weights of its valid samples, summed in `working`, are above this."""
        return max(self.min_valid - _SHARE_ERRORS[working], 0.0)


def parse_holes(nodata: object, min_valid: object, src: DType, dst: DType, masked: bool = False) -> Holes | None:
    """None if there are none. A `min_valid` of None is the default."""
    share = 0.0 if min_valid is None else number("min_valid", min_valid)
    if not 0 <= share <= 1:
        raise invalid("min_valid", min_valid, "between 0 and 1")
    if nodata is None:
        if share and not masked:
            raise InvalidArgument("min_valid needs nodata, or a masked array")
        return Holes(None, share, masked) if masked else None
    held = _held_in(src, nodata, "the source")
    if held is not math.nan and _held_in(dst, held, "the result") != held:
        raise invalid("nodata", nodata, f"a value that the result's dtype {dst} holds exactly")
    return Holes(_held_in(dst, held, "the result") if held is math.nan else held, share, masked)


def _held_in(dtype: DType, given: object, what: str) -> int | float:
    """A float is rounded, as NumPy rounds a number that it compares: files state the lowest float32 in few digits."""
    scalar, value = unboxed(given), number_or_nan("nodata", given)
    if dtype.is_float:
        with np.errstate(over="ignore"):
            rounded = float(np.array(value).astype(dtype.numpy))
        if math.isinf(rounded) == math.isinf(value):
            return math.nan if value is math.nan else rounded
    elif value.is_integer():
        whole, (low, high) = int(scalar if isinstance(scalar, numbers.Integral) else value), dtype.limits
        if low <= whole <= high:
            return whole
    raise invalid("nodata", given, f"a value that {what}'s dtype {dtype} holds")
