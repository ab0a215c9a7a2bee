"""Pillow's tables. Each rounding in them, down to the float32 box, decides some byte."""

import math

import numpy as np

from ...model import filters, maths
from ...model.dtypes import Array
from ...model.filters import Filter
from ...model.geometry import Interval
from ...model.options import Edge
from ...pd.memo import memoised
from ...pd.resize.taps import AxisTaps, averaging, from_weights, identity, picked

NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING, MKS2013, MKS2021 = range(8)


def _hamming(distance: Array) -> Array:
    t = np.minimum(abs(distance), 1)
    window = float(np.float32(0.54)) + float(np.float32(0.46)) * filters.sinpi(0.5 - t)
    weights: Array = filters.sinc(maths, t) * window
    return weights


def _magic_kernel(divisor: int, *quadratics: tuple[int, int, int]) -> Filter:
    """Costella's Magic Kernel Sharp: a quadratic around each whole distance."""
    coefficients = np.array([*quadratics, (0, 0, 0)]) / divisor

    def weight(distance: Array) -> Array:
        t = np.abs(distance)
        a, b, c = coefficients.T[:, np.minimum(t + 0.5, len(quadratics)).astype(np.int64)]
        weights: Array = (a * t + b) * t + c
        return weights

    return Filter(len(quadratics) - 0.5, weight)


FILTERS = {
    LANCZOS: filters.lanczos(3),
    BILINEAR: filters.LINEAR,
    BICUBIC: filters.cubic(filters.ANTIALIAS_CUBIC_A),
    BOX: Filter(0.5, lambda t: np.where((t > -0.5) & (t <= 0.5), 1.0, 0.0)),
    HAMMING: Filter(1, _hamming),
    MKS2013: _magic_kernel(32, (-56, 0, 34), (32, -88, 56), (-4, 20, -25)),
    MKS2021: _magic_kernel(
        1152, (-1912, 0, 1154), (1120, -3032, 1912), (-192, 904, -1040), (32, -216, 360), (-4, 36, -81)
    ),
}


def _step(box: Interval, size_out: int) -> float:
    return float(np.float32(box[1]) - np.float32(box[0])) / size_out


@memoised
def nearest_table(size_in: int, size_out: int, box: Interval, accumulates: bool) -> AxisTaps:
    """With `accumulates`, the step is added over and over, so that a tie falls where the error puts it."""
    if size_in == size_out and box == (0, size_in):
        return identity(size_in)
    step = _step(box, size_out)
    if accumulates:
        centres = np.cumsum(np.concatenate([[box[0] + step / 2], np.full(size_out - 1, step)]))
    else:
        centres = box[0] + (np.arange(size_out) + 0.5) * step
    return picked(size_in, centres.astype(np.int64))


@memoised
def filter_table(resample: int, size_in: int, size_out: int, box: Interval) -> AxisTaps:
    if size_in == size_out and box == (0, size_in):
        return identity(size_in)
    kernel, step = FILTERS[resample], _step(box, size_out)
    stretch = max(step, 1.0)
    radius = kernel.radius * stretch
    centres = box[0] + (np.arange(size_out)[:, None] + 0.5) * step
    firsts = np.clip((centres - radius + 0.5).astype(np.int64), 0, size_in - 1)
    ends = np.minimum((centres + radius + 0.5).astype(np.int64), size_in)
    taps = firsts + np.arange(min(math.ceil(2 * radius) + 1, size_in))
    weights = np.where(taps < ends, kernel.weight((taps - centres + 0.5) * (1 / stretch)), 0.0)
    # A box that is thinner than rounding can miss every sample.
    weights[~weights.any(axis=1), 0] = 1
    table = from_weights(size_in, firsts[:, 0], weights, Edge.CLAMP)
    return averaging(table) if resample == BOX else table
