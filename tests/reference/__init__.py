"""The float64 oracle: each formula in plain NumPy, sharing no code with the package.

Every function takes and returns logical `(N, C, *spatial)` arrays; `layouts` converts to and from
the arrays that `execute` takes. Results are exact values: neither rounded nor saturated.
"""

from .accuracy import assert_accurate, assert_eltwise_accurate, position_slack, rounding_bias
from .activations import ACTIVATIONS, eltwise, eltwise_backward
from .dtypes import DTYPES, convert, random_array
from .layouts import LAYOUTS, from_layout, to_layout
from .post_ops import BINARY, apply_post_ops
from .resampling import axis_matrix, nearest_indices, pick_nearest, resample, resample_backward, scaled_size
from .sampling import grid_sample, grid_sample_backward, remap, remap_backward, warp, warp_positions

__all__ = [
    "ACTIVATIONS",
    "BINARY",
    "DTYPES",
    "LAYOUTS",
    "apply_post_ops",
    "assert_accurate",
    "assert_eltwise_accurate",
    "axis_matrix",
    "convert",
    "eltwise",
    "eltwise_backward",
    "from_layout",
    "grid_sample",
    "grid_sample_backward",
    "nearest_indices",
    "pick_nearest",
    "position_slack",
    "random_array",
    "remap",
    "remap_backward",
    "resample",
    "resample_backward",
    "rounding_bias",
    "scaled_size",
    "to_layout",
    "warp",
    "warp_positions",
]
