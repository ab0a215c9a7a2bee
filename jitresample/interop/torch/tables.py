"""The tables of `torch.nn.functional.interpolate`. PyTorch rounds positions to float32, and so do these."""

from typing import NamedTuple

import numpy as np

from ...model import filters
from ...model.dtypes import Array, DType
from ...model.options import Edge
from ...pd.memo import memoised
from ...pd.resize.taps import AxisTaps, averaging, from_weights, identity, picked
from .._shared.tables import filtered_at


class Rule(NamedTuple):
    mode: str
    align_corners: bool
    antialias: bool
    #: The type that positions are computed in.
    real: DType


@memoised
def axis_table(rule: Rule, size_in: int, size_out: int, factor: float) -> AxisTaps:
    """`factor` is the user's `scale_factor`, or 0 if the sizes decide the step."""
    mode, real = rule.mode, rule.real.numpy.type
    if rule.align_corners:
        step = real(size_in - 1) / real(size_out - 1) if size_out > 1 else real(0)
    else:
        step = real(1 / factor) if factor else real(size_in) / real(size_out)
    if size_in == size_out and (step == 1 or rule.antialias or mode.endswith("linear")):
        return identity(size_in)
    if mode == "area":
        return averaging(_average_pool(size_in, size_out))

    # Formed in float64 and then rounded, a product and a sum are the fused multiply-add that PyTorch uses.
    outputs = np.arange(size_out, dtype=np.float64)
    corners, centres = outputs * step, (outputs + 0.5) * step
    if mode.startswith("nearest"):
        at = corners if mode == "nearest" else (centres - 0.5).astype(real) + 0.5
        return picked(size_in, np.floor(at.astype(np.float32)))
    cubic_a = filters.ANTIALIAS_CUBIC_A if rule.antialias else filters.DEFAULT_CUBIC_A
    kernel = {"bicubic": filters.cubic(cubic_a), "lanczos": filters.lanczos(3)}.get(mode, filters.LINEAR)
    if rule.antialias:
        positions: Array = centres.astype(real).astype(np.float64) - 0.5
        return filtered_at(size_in, positions, kernel, max(float(step), 1), Edge.RENORMALIZE)
    return filtered_at(size_in, (corners if rule.align_corners else centres - 0.5).astype(real), kernel)


def _average_pool(size_in: int, size_out: int) -> AxisTaps:
    """Equal weights on every sample that an output touches, however little."""
    outputs = np.arange(size_out, dtype=np.int64)
    firsts = outputs * size_in // size_out
    counts = -(-(outputs + 1) * size_in // size_out) - firsts
    return from_weights(size_in, firsts, 1.0 * (np.arange(counts.max()) < counts[:, None]), Edge.CLAMP)
