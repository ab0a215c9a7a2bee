"""The tables of `cv2.resize`. A `scale` is output pixels per source pixel, and OpenCV steps by its rounded inverse."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...model import filters
from ...model.dtypes import Array
from ...model.filters import Filter
from ...model.options import Edge
from ...pd.memo import memoised
from ...pd.resize.taps import AxisTaps, averaging, identity, picked
from .._shared.tables import filtered_at
from ..pillow import tables as pillow_tables

#: `rule(size_in, size_out, scale)`.
Rule = Callable[[int, int, float], AxisTaps]


@memoised
def axis_table(rule: Rule, size_in: int, size_out: int, scale: float) -> AxisTaps:
    return identity(size_in) if size_in == size_out and scale == 1 else rule(size_in, size_out, scale)


def nearest(size_in: int, size_out: int, scale: float) -> AxisTaps:
    return picked(size_in, np.floor(np.arange(size_out) * (1 / scale)))


def nearest_exact(size_in: int, size_out: int, scale: float) -> AxisTaps:
    """Pillow's nearest, in which the sizes alone place the samples."""
    return pillow_tables.nearest_table(size_in, size_out, (0, size_in), True)


def _centres(size_out: int, scale: float) -> Array:
    return (np.arange(size_out) + 0.5) * (1 / scale) - 0.5


def _filtered(kernel: Filter, size_in: int, size_out: int, scale: float) -> AxisTaps:
    return filtered_at(size_in, _centres(size_out, scale), kernel)


linear = partial(_filtered, filters.LINEAR)
cubic = partial(_filtered, filters.cubic(filters.DEFAULT_CUBIC_A))
lanczos4 = partial(_filtered, filters.lanczos(4))


def shrinking_area(size_in: int, size_out: int, scale: float) -> AxisTaps:
    table = filtered_at(size_in, _centres(size_out, scale), filters.overlap(1 / scale), edge=Edge.RENORMALIZE)
    return averaging(table, (size_in + size_out) * 2.0**-50)


def enlarging_area(size_in: int, size_out: int, scale: float) -> AxisTaps:
    """Two taps, which both axes get as soon as one of them grows."""
    outputs = np.arange(size_out)
    floors = np.floor(outputs * (1 / scale))
    overhang = ((outputs + 1) - (floors + 1) * scale).astype(np.float32)
    table = filtered_at(size_in, floors + np.maximum(overhang, 0) % 1, filters.LINEAR)
    return averaging(table, (size_in + size_out) * 2.0**-50)
