"""Resizing beyond one weighted sum: a filter for each axis, B-splines, labels, extremes and holes."""

import numpy as np

from .resampling import axis_matrix, line_positions

_FOOTPRINTS = {"mode": "area", "min": "area", "max": "area"}


def _spline_matrix(size_in, size_out, roi=None, **options):
    """Evaluates the spline whose values at the samples' own positions are the samples."""
    if size_in == size_out and roi is None:
        return np.eye(size_in)

    def basis(positions):
        knots = np.arange(-4, size_in + 4)
        t = np.abs(positions[:, None] - knots)
        weights = np.where(t < 1, 2 / 3 - t**2 + t**3 / 2, np.maximum(2 - t, 0) ** 3 / 6)
        phases = knots % (2 * size_in)
        return weights @ np.eye(size_in)[np.minimum(phases, 2 * size_in - 1 - phases)]

    positions = line_positions(size_in, size_out, options.get("coordinates", "half_pixel"), roi)
    return basis(positions) @ np.linalg.inv(basis(np.arange(size_in)))


def matrices(sizes_in, sizes_out, algorithm, roi=None, **options):
    """The `(size_out, size_in)` weights of each axis."""
    names = [algorithm] * len(sizes_in) if isinstance(algorithm, str) else algorithm
    found = []
    for name, *sizes, span in zip(names, sizes_in, sizes_out, roi or [None] * len(names), strict=True):
        if name == "bspline":
            found.append(_spline_matrix(*sizes, span, **options))
        else:
            matrix = axis_matrix(*sizes, _FOOTPRINTS.get(name, name), roi=span, **options)
            # A pixel that only touches an output has no weight, whatever the rounding.
            found.append(np.where(np.abs(matrix) < 1e-13, 0, matrix))
    return found


def weighed(data, by_axis):
    result = np.asarray(data, np.float64)
    for axis, matrix in enumerate(by_axis, 2):
        result = np.moveaxis(np.tensordot(matrix, result, (1, axis)), 0, axis)
    return result


def elected(src, by_axis, valid=True):
    """The label whose indicator image is largest, and the smallest on a tie."""
    labels = np.unique(src)
    weights = np.stack([weighed((src == label) & valid, by_axis) for label in labels])
    return labels[(weights >= weights.max(axis=0) * (1 - 1e-11)).argmax(axis=0)]


def extreme(src, by_axis, name, valid=True):
    """Keeps the dtype."""
    limits = (-np.inf, np.inf) if src.dtype.kind in "fV" else (src.min(), src.max())
    result = np.where(valid, src, np.array(limits[name == "min"], src.dtype))
    for axis, matrix in enumerate(by_axis, 2):
        result = np.stack([getattr(result.compress(row != 0, axis), name)(axis) for row in matrix], axis)
    return result


def resample_any(src, size, algorithm="linear", *, labels=False, valid=None, min_valid=0.0, **options):
    """The values, and where there are none. `valid` is False at each hole."""
    names = [algorithm] * len(size) if isinstance(algorithm, str) else list(algorithm)
    valid = np.ones(src.shape, bool) if valid is None else valid
    by_axis = matrices(src.shape[2:], size, names, **options)
    plain = ["linear" if name in ("cubic", "lanczos") else name for name in names]
    linear = matrices(src.shape[2:], size, plain, **options)
    share = weighed(valid, linear)
    is_hole = (share == 0) | (share < min_valid - 1e-9)
    if labels or "mode" in names:
        return elected(src, by_axis, valid), is_hole
    if extremes := {"min", "max"} & set(names):
        return extreme(src, by_axis, *extremes, valid), is_hole
    samples = np.where(valid, src.astype(np.float64), 0)
    meets_a_hole = weighed(~valid, [matrix != 0 for matrix in by_axis]) > 0
    return np.where(
        meets_a_hole, weighed(samples, linear) / np.where(is_hole, 1, share), weighed(samples, by_axis)
    ), is_hole
