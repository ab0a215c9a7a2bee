"""Sampling at given positions, and its gradients. Grids and maps are `(N or 1, *out, rank)`, x first.

A NaN position lies far below the image and an infinite one far outside it. Under a reflecting or
wrapping border such a position has no single right value: compare only the other outputs there.
"""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from . import filters, splines

FAR = 2.0**100

KERNELS = {
    "linear": ((0, 1), filters.triangle, filters.triangle_slope),
    "cubic": ((-1, 0, 1, 2), filters.cubic, filters.cubic_slope),
    "nearest": ((0,), np.ones_like, np.zeros_like),
    "bspline": ((-1, 0, 1, 2), partial(splines.bspline, 3), np.zeros_like),
}
ROUNDINGS = {
    None: np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
    "half_up": lambda x: np.floor(x) + (x - np.floor(x) >= 0.5),
    "half_down": lambda x: np.ceil(x) - (np.ceil(x) - x >= 0.5),
}


class Tap(NamedTuple):
    """One tap of one axis, for every position. `slope` is the weight's derivative by the position."""

    index: np.ndarray
    inside: np.ndarray
    weight: np.ndarray
    slope: np.ndarray


def _finite(positions):
    positions = np.asarray(positions, np.float64)
    return np.clip(np.where(np.isnan(positions), -FAR, positions), -FAR, FAR)


def border_index(base, offset, size, border):
    """`(index, inside)` of the tap `base + offset`. `base` holds whole floats of any magnitude."""
    if border in ("constant", "replicate"):
        tap = base + offset
        index = np.clip(tap, 0, size - 1)
        return index.astype(np.int64), (index == tap) | (border == "replicate")
    period = {"wrap": size, "reflect": 2 * size, "reflect_101": max(2 * size - 2, 1)}[border]
    phase = (np.mod(base, period).astype(np.int64) + offset) % period
    mirrored = period - phase - (border == "reflect")
    return np.where(phase < size, phase, mirrored), np.ones(phase.shape, bool)


def _axis_taps(position, size, algorithm, border, rounding=None, cubic_a=None):
    offsets, kernel, slope = KERNELS[algorithm]
    if algorithm == "cubic" and cubic_a is not None:
        kernel, slope = partial(kernel, a=cubic_a), partial(slope, a=cubic_a)
    base = ROUNDINGS[rounding](position) if algorithm == "nearest" else np.floor(position)
    # A tiny negative position must not round up to a whole fraction.
    fraction = np.minimum(position - base, np.nextafter(1.0, 0.0))
    return [
        Tap(*border_index(base, offset, size, border), kernel(fraction - offset), slope(fraction - offset))
        for offset in offsets
    ]


def _corners(src, positions, algorithm, border, fill, **options):
    """For each corner of the window: its taps (x first), its index in `src` and its `(N, *out, C)` values."""
    positions = _finite(positions)
    sizes = src.shape[:1:-1]
    assert positions.shape[-1] == len(sizes), f"positions {positions.shape} do not suit {src.shape}"
    axes = [_axis_taps(positions[..., k], size, algorithm, border, **options) for k, size in enumerate(sizes)]
    images = np.arange(len(src)).reshape(-1, *[1] * (positions.ndim - 2))
    pixels = np.moveaxis(src, 1, -1)
    for taps in itertools.product(*axes):
        index = (images, *(tap.index for tap in reversed(taps)))
        inside = np.logical_and.reduce([tap.inside for tap in taps])[..., None]
        values = np.where(inside, pixels[index].astype(np.float64), np.asarray(fill, np.float64))
        yield taps, index, values


def _weighed(values, weights):
    """A weight of zero gives zero, even of a value that is not finite."""
    return np.where(weights == 0, 0, values * weights)


@np.errstate(invalid="ignore", over="ignore")
def remap(src, map_xy, algorithm="linear", *, border="replicate", fill=0, **options):
    if algorithm == "bspline":
        of_channels = np.reshape(fill, (-1, *[1] * (src.ndim - 2)))
        coefficients = splines.coefficients(src, range(2, src.ndim), 3, border, of_channels)
        src, map_xy = coefficients, np.asarray(map_xy, np.float64) + (coefficients.shape[-1] - src.shape[-1]) // 2
    total = 0.0
    for taps, _, values in _corners(src, map_xy, algorithm, border, fill, **options):
        total = total + _weighed(values, math.prod(tap.weight for tap in taps)[..., None])
    return np.moveaxis(total, -1, 1)


@np.errstate(invalid="ignore", over="ignore")
def remap_backward(diff_dst, src, map_xy, algorithm="linear", *, border="replicate", fill=0, **options):
    """`(diff_src, diff_map)`. On a whole position, linear gives the derivative from the right."""
    gradient = np.moveaxis(np.asarray(diff_dst, np.float64), 1, -1)
    diff_pixels = np.zeros(np.moveaxis(src, 1, -1).shape)
    diff_map = np.zeros((len(src), *map_xy.shape[1:]))
    is_all_fill = True
    for taps, index, values in _corners(src, map_xy, algorithm, border, fill, **options):
        is_all_fill = is_all_fill & ~np.logical_and.reduce([tap.inside for tap in taps])
        weight_inside = math.prod(tap.weight * tap.inside for tap in taps)
        np.add.at(diff_pixels, index, _weighed(gradient, weight_inside[..., None]))
        response = (gradient * values).sum(axis=-1)
        for axis in range(len(taps)):
            slope = math.prod(tap.slope if k == axis else tap.weight for k, tap in enumerate(taps))
            diff_map[..., axis] += _weighed(response, slope)
    diff_map = np.where(is_all_fill[..., None], 0, diff_map)
    if len(map_xy) == 1:
        diff_map = diff_map.sum(axis=0, keepdims=True)
    return np.moveaxis(diff_pixels, -1, 1), diff_map


def _mirror(positions, low, span):
    """Positions folded into `[low, low + span]`, and the sign that folding gives their derivative."""
    flips, rest = np.divmod(np.abs(positions - low), np.maximum(span, 1))
    is_odd = flips % 2 == 1
    return low + np.where(is_odd, span - rest, rest), np.where(is_odd != (positions < low), -1.0, 1.0)


def _grid_as_map(src, grid, algorithm, padding, align_corners):
    """`(map_xy, its derivative by the grid, border)`. As in PyTorch, cubic pads taps, the rest positions."""
    sizes = np.array(src.shape[:1:-1], np.float64)
    low, span = (0.0, sizes - 1) if align_corners else (-0.5, sizes)
    positions = low + (_finite(grid) + 1) * span / 2
    slope = span / 2
    if padding == "zeros":
        return positions, slope, "constant"
    if algorithm == "cubic":
        reflection = "reflect_101" if align_corners else "reflect"
        return positions, slope, {"border": "replicate", "reflection": reflection}[padding]
    if padding != "border":
        assert padding == "reflection", padding
        positions, sign = _mirror(positions, low, span)
        slope = slope * sign
    is_free = (positions > 0) & (positions < sizes - 1)
    return np.clip(positions, 0, sizes - 1), slope * is_free, "replicate"


def grid_sample(src, grid, algorithm="linear", *, padding="zeros", align_corners=False):
    map_xy, _, border = _grid_as_map(src, grid, algorithm, padding, align_corners)
    return remap(src, map_xy, algorithm, border=border)


@np.errstate(invalid="ignore")
def grid_sample_backward(diff_dst, src, grid, algorithm="linear", *, padding="zeros", align_corners=False):
    """`(diff_src, diff_grid)`."""
    map_xy, slope, border = _grid_as_map(src, grid, algorithm, padding, align_corners)
    diff_src, diff_map = remap_backward(diff_dst, src, map_xy, algorithm, border=border)
    return diff_src, _weighed(diff_map, slope)


@np.errstate(all="ignore")
def warp_positions(matrix, size):
    """The float64 map of one matrix, or of one per image, over the spatial `size`."""
    rank = len(size)
    matrices = np.asarray(matrix, np.float64).reshape(-1, *np.shape(matrix)[-2:])
    points = np.stack([*np.indices(size)[::-1], np.ones(size)], axis=-1)
    mapped = np.einsum("nij,...j->n...i", matrices, points)
    if mapped.shape[-1] == rank:
        return mapped
    divisor = mapped[..., rank:]
    return np.where(divisor == 0, np.nan, mapped[..., :rank] / divisor)


def warp(src, matrix, size, algorithm="linear", *, border="constant", fill=0, **options):
    return remap(src, warp_positions(matrix, size), algorithm, border=border, fill=fill, **options)


def displaced(displacements):
    """The map that a relative one stands for."""
    return np.asarray(displacements, np.float64) + np.stack(np.indices(displacements.shape[1:-1])[::-1], axis=-1)


def _window(sizes, positions, algorithm, border, matrix, options):
    """For each tap of one image: its index, whether it is inside, and its weight. A `matrix` widens the filter."""
    if matrix is None or algorithm == "nearest":
        axes = [_axis_taps(positions[..., k], size, algorithm, border, **options) for k, size in enumerate(sizes)]
        for taps in itertools.product(*axes):
            inside = np.logical_and.reduce([tap.inside for tap in taps])
            yield tuple(tap.index for tap in reversed(taps)), inside, math.prod(tap.weight for tap in taps)
        return
    directions, factors, _ = np.linalg.svd(matrix[: len(sizes), : len(sizes)])
    shrinks, a = factors > 1 + 1e-6, options.get("cubic_a")
    stretch = directions * np.where(shrinks, factors, 1) @ directions.T
    a = a if a is not None else -0.5 if shrinks.any() else -0.75
    kernel, radius = (filters.triangle, 1) if algorithm == "linear" else (partial(filters.cubic, a=a), 2)
    bases, squeeze = np.floor(positions), np.linalg.inv(stretch)
    reaches = np.ceil(radius * np.abs(stretch).sum(axis=1)).astype(int)
    for offsets in itertools.product(*[range(1 - reach, reach + 1) for reach in reaches]):
        weights = kernel((bases - positions + offsets) @ squeeze.T)
        taps = [border_index(bases[..., k], offsets[k], size, border) for k, size in enumerate(sizes)]
        index, inside = zip(*reversed(taps), strict=True)
        yield index, np.logical_and.reduce(inside), np.where(np.abs(weights) < 1e-12, 0, weights).prod(axis=-1)


@np.errstate(invalid="ignore", over="ignore")
def sample_any(
    src,
    positions,
    algorithm,
    *,
    border,
    fill=0,
    labels=False,
    nodata=None,
    mask=False,
    min_valid=0,
    shrunk_by=None,
    **options,
):
    """The values, and where there are none. `shrunk_by` is the stack of matrices of an antialiased warp."""
    positions = np.broadcast_to(_finite(positions), (len(src), *positions.shape[1:]))
    matrices = [None] * len(src) if shrunk_by is None else np.broadcast_to(shrunk_by, (len(src), *shrunk_by.shape[1:]))
    fills = np.broadcast_to(np.array(fill, src.dtype if labels else np.float64), src.shape[1:2])
    fills = fills.reshape(-1, *[1] * (src.ndim - 2))

    def is_nodata(values):
        return (
            np.zeros(values.shape, bool)
            if nodata is None
            else values == nodata
            if nodata == nodata
            else values != values
        )

    def terms(algorithm, image, masked, points, matrix):
        for index, inside, weight in _window(src.shape[:1:-1], points, algorithm, border, matrix, options):
            values = np.where(inside, image[:, *index], fills)
            yield values, is_nodata(values) | (inside & masked[:, *index]), weight

    def one(*arguments):
        plain = "linear" if algorithm == "cubic" and (nodata is not None or np.ndim(mask)) else algorithm
        total = share = whole = 0.0
        for values, hole, weight in terms(plain, *arguments):
            total, share, whole = total + _weighed(values, weight * ~hole), share + weight * ~hole, whole + weight
        result, is_hole = total / share, (share == 0) | (share / whole < min_valid - 1e-9)
        if labels:
            values, holes, weights = map(np.stack, zip(*terms(algorithm, *arguments), strict=True))
            votes = np.stack([((values == each) * ~holes * weights[:, None]).sum(axis=0) for each in values])
            return np.where(votes >= votes.max(axis=0) * (1 - 1e-12), values, values.max()).min(axis=0), is_hole
        if plain == algorithm:
            return result, is_hole
        total, whole, meets = 0.0, 0.0, False
        for values, hole, weight in terms(algorithm, *arguments):
            total, whole, meets = total + _weighed(values, weight), whole + weight, meets | (hole & (weight != 0))
        return np.where(meets, result, total / whole), is_hole & meets

    images = src if labels else src.astype(np.float64)
    results = map(one, images, np.broadcast_to(mask, src.shape), positions, matrices)
    return tuple(map(np.stack, zip(*results, strict=True)))
