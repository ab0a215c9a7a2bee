"""The tables of ONNX's Resize. Positions are rounded step by step as in its reference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...model import filters
from ...model.dtypes import Array
from ...model.options import Edge
from ...pd.memo import memoised
from ...pd.resize.taps import AxisTaps, identity, picked
from .._shared.tables import filtered_at

CROP = "tf_crop_and_resize"
TRANSFORMS = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", CROP)
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.floor(at) + (at % 1 > 0.5),
    "round_prefer_ceil": lambda at: np.floor(at) + (at % 1 >= 0.5),
    "floor": np.floor,
    # The reference adds one for its padding, which absorbs the last bit of some positions.
    "ceil": lambda at: np.ceil(at + 1) - 1,
}


class Rule(NamedTuple):
    mode: str
    transform: str
    nearest_mode: str
    cubic_a: float
    exclude_outside: bool
    antialias: bool


class Axis(NamedTuple):
    size_in: int
    size_out: int
    scale: float
    #: Where the region starts, in samples, and its length as a fraction of the axis.
    roi: tuple[float, float] = (0, 1)


def positions(transform: str, axis: Axis) -> Array:
    size_in, size_out, scale, (first, length) = axis
    outputs = np.arange(size_out, dtype=np.float64)
    if transform == "asymmetric":
        return outputs / scale
    if transform == "align_corners":
        return outputs * (size_in - 1) / max(size_out - 1, 1)
    if transform == CROP:
        if size_out == 1:
            return outputs + length * (size_in - 1) / 2 + first
        return outputs * length * (size_in - 1) / (size_out - 1) + first
    if transform == "pytorch_half_pixel" and size_out == 1:
        return outputs
    offset = size_in / 2 * (1 - size_out / (scale * size_in)) if transform == "half_pixel_symmetric" else 0
    return offset + (outputs + 0.5) / scale - 0.5


@memoised
def axis_table(rule: Rule, axis: Axis) -> AxisTaps:
    if axis.size_in == axis.size_out and axis.scale == 1 and axis.roi == (0, 1):
        return identity(axis.size_in)
    at = positions(rule.transform, axis)
    if rule.transform == CROP:
        at = np.clip(at, 0, axis.size_in - 1)
    if rule.mode == "nearest":
        return picked(axis.size_in, ROUNDINGS[rule.nearest_mode](at))
    kernel = filters.cubic(rule.cubic_a) if rule.mode == "cubic" else filters.LINEAR
    stretch = max(1 / axis.scale, 1) if rule.antialias else 1
    return filtered_at(axis.size_in, at, kernel, stretch, Edge.RENORMALIZE if rule.exclude_outside else Edge.CLAMP)
