"""Separable resampling: one weight matrix per axis, from exact rational coordinates."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from . import filters

HALF = Fraction(1, 2)
OUTPUTS_PER_BAND = 16


def scaled_size(spatial, factors):
    """The output size that `factors` (one, or one per axis) gives."""
    factors = np.broadcast_to(factors, len(spatial))
    return tuple(math.floor(size * float(f) + 1e-6) for size, f in zip(spatial, factors, strict=True))


def _line(size_in, size_out, coordinates, roi):
    """`(first, step)` such that output `o` samples position `first + o * step`."""
    if coordinates == "align_corners":
        return Fraction(0), Fraction(size_in - 1, max(size_out - 1, 1))
    if coordinates == "asymmetric":
        return Fraction(0), Fraction(size_in, size_out)
    assert coordinates == "half_pixel", coordinates
    edges = (0, size_in) if roi is None else roi
    start, stop = (edge if isinstance(edge, Fraction) else Fraction(float(edge)) for edge in edges)
    step = (stop - start) / size_out
    return start + step / 2 - HALF, step


def line_positions(size_in, size_out, coordinates, roi):
    floors, fractions = _split(*_line(int(size_in), int(size_out), coordinates, roi), size_out)
    return floors + fractions


def _split(first, step, count):
    """The exact floor, and the fraction, of `first + o * step`. Python integers cannot overflow."""
    denominator = math.lcm(first.denominator, step.denominator)
    numerators = int(first * denominator) + np.arange(count).astype(object) * int(step * denominator)
    fractions = numerators % denominator / denominator
    return (numerators // denominator).astype(np.int64), fractions.astype(np.float64)


def nearest_indices(size_in, size_out, *, coordinates="half_pixel", rounding=None, roi=None):
    """The source index that each output of one axis copies."""
    first, step = _line(int(size_in), int(size_out), coordinates, roi)
    rounding = rounding or ("floor" if coordinates == "asymmetric" else "half_up")
    # ceil(s) is -floor(-s).
    sign, shift = {"floor": (1, 0), "half_up": (1, HALF), "ceil": (-1, 0), "half_down": (-1, HALF)}[rounding]
    floors, _ = _split(sign * first + shift, sign * step, size_out)
    return np.clip(sign * floors, 0, size_in - 1)


def _filter(algorithm, step, antialias, cubic_a):
    """`(radius, kernel)`, both in source pixels."""
    if algorithm == "area":
        half = float(step / 2)

        def overlap(distance):
            return np.maximum(0.0, np.minimum(distance + 0.5, half) - np.maximum(distance - 0.5, -half))

        return half + 0.5, overlap
    if cubic_a is None:
        cubic_a = -0.5 if antialias else -0.75
    radius, kernel = {
        "linear": (1, filters.triangle),
        "cubic": (2, partial(filters.cubic, a=cubic_a)),
        "lanczos": (3, filters.lanczos),
    }[algorithm]
    stretch = float(max(step, 1)) if antialias else 1.0
    return radius * stretch, lambda distance: kernel(distance / stretch)


def axis_taps(
    size_in,
    size_out,
    algorithm="linear",
    *,
    coordinates="half_pixel",
    rounding=None,
    antialias=False,
    cubic_a=None,
    edge=None,
    roi=None,
):
    """`(indices, weights)` of one axis, each `(size_out, taps)`. Indices repeat at the edges."""
    if size_in == size_out and roi is None:
        return np.arange(size_out)[:, None], np.ones((size_out, 1))
    if algorithm == "nearest":
        indices = nearest_indices(size_in, size_out, coordinates=coordinates, rounding=rounding, roi=roi)
        return indices[:, None], np.ones((size_out, 1))

    first, step = _line(int(size_in), int(size_out), coordinates, roi)
    floors, fractions = _split(first, step, size_out)
    radius, kernel = _filter(algorithm, step, antialias, cubic_a)
    offsets = np.arange(1 - math.ceil(radius), math.ceil(radius) + 1)
    indices = floors[:, None] + offsets
    weights = kernel(offsets - fractions[:, None])

    edge = edge or ("renormalize" if antialias else "clamp")
    assert edge in ("clamp", "renormalize"), edge
    if edge == "renormalize":
        weights[(indices < 0) | (indices >= size_in)] = 0.0
    return np.clip(indices, 0, size_in - 1), weights / weights.sum(axis=1, keepdims=True)


def axis_matrix(size_in, size_out, algorithm="linear", **options):
    """The dense `(size_out, size_in)` matrix of one axis; `roi` is that axis's `(start, stop)`."""
    indices, weights = axis_taps(size_in, size_out, algorithm, **options)
    matrix = np.zeros((size_out, size_in))
    np.add.at(matrix, (np.arange(size_out)[:, None], indices), weights)
    return matrix


def _bands(indices, weights, data):
    """The matrix as dense pieces `(outputs, sources, piece)`, leaving out its zero columns.

    Where `data` is not finite a piece is one row, so that no zero weight meets a NaN or an infinity.
    """
    is_finite = data.dtype.kind in "biu" or np.isfinite(data).all()
    height = OUTPUTS_PER_BAND if is_finite else 1
    for top in range(0, len(indices), height):
        outputs = slice(top, top + height)
        rows, taps = np.nonzero(weights[outputs])
        sources, columns = np.unique(indices[outputs][rows, taps], return_inverse=True)
        piece = np.zeros((len(indices[outputs]), len(sources)))
        np.add.at(piece, (rows, columns), weights[outputs][rows, taps])
        yield outputs, sources, piece


def _multiply(data, axis, indices, weights):
    data = np.ascontiguousarray(np.moveaxis(data, axis, 0))
    result = np.empty((len(indices), *data.shape[1:]))
    for outputs, sources, piece in _bands(indices, weights, data):
        result[outputs] = np.tensordot(piece, data[sources].astype(np.float64, copy=False), 1)
    return np.moveaxis(result, 0, axis)


def _multiply_transposed(data, axis, indices, weights, size_in):
    data = np.ascontiguousarray(np.moveaxis(data, axis, 0), np.float64)
    result = np.zeros((size_in, *data.shape[1:]))
    for outputs, sources, piece in _bands(indices, weights, data):
        result[sources] += np.tensordot(piece.T, data[outputs], 1)
    return np.moveaxis(result, 0, axis)


def _axes(spatial_in, spatial_out, roi):
    """`(axis, size_in, size_out, roi)` for each spatial axis of a logical array."""
    rank = len(spatial_in)
    return zip(range(2, 2 + rank), spatial_in, spatial_out, [None] * rank if roi is None else roi, strict=True)


@np.errstate(invalid="ignore", over="ignore")
def resample(src, size, algorithm="linear", *, roi=None, **options):
    """`src` resized to the spatial `size`, in float64. The options are those of `ResamplingDesc`."""
    result = np.asarray(src)
    for axis, size_in, size_out, span in _axes(result.shape[2:], size, roi):
        result = _multiply(result, axis, *axis_taps(size_in, size_out, algorithm, roi=span, **options))
    return result


@np.errstate(invalid="ignore", over="ignore")
def resample_backward(diff_dst, src_size, algorithm="linear", *, roi=None, **options):
    """The transpose of `resample` from the spatial `src_size`, applied to `diff_dst`."""
    result = np.asarray(diff_dst)
    for axis, size_in, size_out, span in _axes(src_size, result.shape[2:], roi):
        taps = axis_taps(size_in, size_out, algorithm, roi=span, **options)
        result = _multiply_transposed(result, axis, *taps, size_in)
    return result


def pick_nearest(src, size, *, roi=None, **options):
    """Nearest resampling that keeps the dtype and the bits of `src`."""
    for axis, size_in, size_out, span in _axes(src.shape[2:], size, roi):
        src = np.take(src, nearest_indices(size_in, size_out, roi=span, **options), axis)
    return src
