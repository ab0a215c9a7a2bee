"""The tables of `cv2.resize`. A `step` is the source pixels per output pixel, as OpenCV has rounded it."""

import numpy as np

from ..model import filters
from ..model.filters import Filter
from ..model.options import Edge
from ..pd.memo import memoised
from ..pd.taps import AxisTaps, identity, picked
from ._tables import filtered_at

LINEAR = filters.LINEAR
CUBIC = filters.cubic(filters.DEFAULT_CUBIC_A)
LANCZOS4 = filters.lanczos(4)


@memoised
def nearest_table(size_in: int, size_out: int, step: float) -> AxisTaps:
    if (size_in, step) == (size_out, 1):
        return identity(size_in)
    return picked(size_in, np.floor(np.arange(size_out) * step))


@memoised
def filter_table(kernel: Filter, size_in: int, size_out: int, step: float) -> AxisTaps:
    if (size_in, step) == (size_out, 1):
        return identity(size_in)
    return filtered_at(size_in, (np.arange(size_out) + 0.5) * step - 0.5, kernel)


@memoised
def shrinking_area_table(size_in: int, size_out: int, step: float) -> AxisTaps:
    if (size_in, step) == (size_out, 1):
        return identity(size_in)
    positions = (np.arange(size_out) + 0.5) * step - 0.5
    return filtered_at(size_in, positions, filters.overlap(step), edge=Edge.RENORMALIZE)


@memoised
def enlarging_area_table(size_in: int, size_out: int, scale: float) -> AxisTaps:
    """Two taps, which both axes get as soon as one of them grows. `scale` is the inverse of the step."""
    if (size_in, scale) == (size_out, 1):
        return identity(size_in)
    outputs = np.arange(size_out)
    floors = np.floor(outputs * (1 / scale))
    overhang = ((outputs + 1) - (floors + 1) * scale).astype(np.float32)
    return filtered_at(size_in, floors + np.maximum(overhang, 0) % 1, LINEAR)
