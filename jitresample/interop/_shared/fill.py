"""The value that OpenCV and ONNX give to what lies outside an image."""

import math

from ...model.dtypes import DType
from ...model.parsing import number_or_nan


def parse_fill(name: str, given: object, dtype: DType) -> float:
    """Any number, NaN included. For an integer type it is rounded and saturated, and NaN is 0."""
    value = number_or_nan(name, given)
    if dtype.is_float:
        return value
    low, high = dtype.limits
    return 0 if math.isnan(value) else round(min(max(value, low), high))
