"""The value that OpenCV and ONNX give to what lies outside an image."""

import math
from numbers import Real

from ...model.dtypes import DType
from ...model.parsing import number


def parse_fill(name: str, given: object, dtype: DType) -> float:
    """Any number, NaN included. For an integer type it is rounded and saturated, and NaN is 0."""
    if isinstance(given, Real) and given != given:
        return math.nan if dtype.is_float else 0
    value = number(name, given, finite=False)
    if dtype.is_float:
        return value
    low, high = dtype.limits
    return round(min(max(value, low), high))
