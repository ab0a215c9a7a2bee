"""B-spline coefficients, as the solution of the equations that make the spline meet its samples."""

import numpy as np

MARGIN = 12
_PADDING = {"reflect": "symmetric", "reflect_101": "reflect", "wrap": "wrap"}
_BEYOND_MARGIN = {"replicate": "reflect", "constant": "reflect_101"}


def bspline(degree, x):
    """By the recurrence of Cox and de Boor."""
    if degree == 0:
        return ((x >= -0.5) & (x < 0.5)).astype(np.float64)
    half = (degree + 1) / 2
    return ((half + x) * bspline(degree - 1, x + 0.5) + (half - x) * bspline(degree - 1, x - 0.5)) / degree


def spline_matrix(positions, size, degree, border):
    """The weights of `size` coefficients for each position, with a border that repeats."""
    positions = np.asarray(positions, np.float64)
    reach = int(np.abs(positions).max()) + degree + 1
    taps = np.arange(-reach, size + reach)
    matrix = np.zeros((size, len(positions)))
    np.add.at(matrix, np.pad(np.arange(size), reach, _PADDING[border]), bspline(degree, positions - taps[:, None]))
    return matrix.T


def coefficients(x, axes, degree, border, fill=0.0):
    """`axes` are the array's own. A border that does not repeat adds a margin to each; `fill` broadcasts."""
    x = np.asarray(x, np.float64)
    if border in _BEYOND_MARGIN:
        widths = [(MARGIN, MARGIN) if axis in axes else (0, 0) for axis in range(x.ndim)]
        padded, is_inside = np.pad(x, widths, "edge"), np.pad(np.ones(x.shape, bool), widths)
        x, border = np.where(is_inside | (border == "replicate"), padded, fill), _BEYOND_MARGIN[border]
    for axis in axes:
        size = x.shape[axis]
        inverse = np.linalg.inv(spline_matrix(np.arange(size), size, degree, border))
        x = np.moveaxis(np.tensordot(inverse, x, (1, axis)), 0, axis)
    return x
