"""The documented accuracy rules, as assertions."""

import numpy as np

from .dtypes import convert, saturate

F32_ERROR = 2e-6
F32_WIDE_ERROR = 1e-5
F64_ERROR = 1e-13
FIXED_POINT_ERROR = 0.25
ELTWISE_ERROR = 1e-6
ELTWISE_ULPS = {"tanh": 4, "exp": 4, "log": 4, "logistic": 4}


def _peak(src):
    """The largest finite magnitude."""
    if src.dtype.kind in "biu":
        return max(float(src.max(initial=0)), -float(src.min(initial=0)))
    magnitudes = np.abs(src.astype(np.float64))
    return magnitudes.max(initial=0.0, where=np.isfinite(magnitudes))


@np.errstate(invalid="ignore", over="ignore")
def _assert_within(result, exact, error):
    """`result` is what its dtype makes of some value within `error` of `exact`."""
    exact = np.asarray(exact, np.float64)
    assert result.shape == exact.shape, f"the shape is {result.shape}, not {exact.shape}"
    values = result.astype(np.float64)
    error = np.where(np.isfinite(exact), error, 0.0)
    if result.dtype.kind in "iu":
        is_right = np.abs(values - saturate(exact, result.dtype)) < 0.5 + np.maximum(error, 1e-9)
    else:
        low, high = (convert(bound, result.dtype).astype(np.float64) for bound in (exact - error, exact + error))
        is_right = ((low <= values) & (values <= high)) | (np.isnan(values) & np.isnan(exact))
    if not is_right.all():
        misses = np.where(is_right, -1.0, np.nan_to_num(np.abs(values - exact), nan=np.inf))
        worst = tuple(int(i) for i in np.unravel_index(misses.argmax(), misses.shape))
        raise AssertionError(
            f"{np.count_nonzero(~is_right)} of {result.size} {result.dtype} values are wrong; at {worst}, "
            f"{values[worst]} should be {exact[worst]} within {error[worst]:.3g} before rounding"
        )


def assert_accurate(result, exact, src, *, wide=False, gain=1.0, slack=0.0):
    """Hold `result` to the rule for its dtype and that of `src`, the data it was filtered from.

    `wide` selects the bound for antialias, area and sampling. The error allowed before the last rounding
    is multiplied by `gain` (the slope of a post-op chain, or the column sum of a gradient's weights), and
    `slack` is added (a post-op's own error, or `position_slack`). Either may be an array.
    """
    result, src = np.asarray(result), np.asarray(src)
    is_fixed_point = src.dtype.kind in "iu" and src.dtype.itemsize == 1
    is_narrow_integer = result.dtype.kind in "iu" and result.dtype.itemsize <= 2
    if is_fixed_point or is_narrow_integer:
        error = FIXED_POINT_ERROR
    elif result.dtype in (np.float64, np.int32):
        error = F64_ERROR * _peak(src)
    else:
        error = (F32_WIDE_ERROR if wide else F32_ERROR) * _peak(src)
    _assert_within(result, exact, error * gain + slack)


def assert_eltwise_accurate(result, exact, algorithm):
    """Hold an activation's `result` to its bound in float32 ulps, or to the relative-or-absolute one."""
    magnitude = np.abs(np.asarray(exact, np.float64))
    if algorithm in ELTWISE_ULPS:
        limits = np.finfo(np.float32)
        _, exponent = np.frexp(np.clip(magnitude, float(limits.tiny), float(limits.max)))
        error = ELTWISE_ULPS[algorithm] * np.ldexp(float(limits.eps), exponent - 1)
    else:
        error = ELTWISE_ERROR * np.maximum(magnitude, 1.0)
    _assert_within(np.asarray(result), exact, error)


def position_slack(src, kind, fill=0):
    """How far linear or cubic sampling can move through the position error of a "grid", "map" or "matrix".

    It holds for positions within a few pixels of the image; a grid's error grows with the position.
    """
    two_ulps = 2 * float(np.spacing(np.float32(max(src.shape[2:]) + 2)))
    pixels = {"grid": two_ulps, "map": 0.0, "matrix": 1e-3}[kind]
    # Along one axis, no interpolant here climbs faster than three times the peak per pixel.
    steepest = 3 * max(_peak(src), np.abs(fill).max())
    return pixels * steepest * (src.ndim - 2)


def rounding_bias(result, exact):
    """The mean error of an integer `result`, in levels, beyond that of rounding `exact` to nearest even."""
    return float(np.mean(result.astype(np.float64) - convert(exact, result.dtype)))
