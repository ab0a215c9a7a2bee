"""Sampling at given positions, and its gradients. Grids and maps are `(N or 1, *out, rank)`, x first.

A NaN position lies far below the image and an infinite one far outside it. Under a reflecting or
wrapping border such a position has no single right value: compare only the other outputs there.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from . import filters

FAR = 2.0**100

KERNELS = {
    "linear": ((0, 1), filters.triangle, filters.triangle_slope),
    "cubic": ((-1, 0, 1, 2), filters.cubic, filters.cubic_slope),
    "nearest": ((0,), np.ones_like, np.zeros_like),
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


def _axis_taps(position, size, algorithm, border):
    offsets, kernel, slope = KERNELS[algorithm]
    base = np.rint(position) if algorithm == "nearest" else np.floor(position)
    # A tiny negative position must not round up to a whole fraction.
    fraction = np.minimum(position - base, np.nextafter(1.0, 0.0))
    return [
        Tap(*border_index(base, offset, size, border), kernel(fraction - offset), slope(fraction - offset))
        for offset in offsets
    ]


def _corners(src, positions, algorithm, border, fill):
    """For each corner of the window: its taps (x first), its index in `src` and its `(N, *out, C)` values."""
    positions = _finite(positions)
    sizes = src.shape[:1:-1]
    assert positions.shape[-1] == len(sizes), f"positions {positions.shape} do not suit {src.shape}"
    axes = [_axis_taps(positions[..., k], size, algorithm, border) for k, size in enumerate(sizes)]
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
def remap(src, map_xy, algorithm="linear", *, border="replicate", fill=0):
    total = 0.0
    for taps, _, values in _corners(src, map_xy, algorithm, border, fill):
        total = total + _weighed(values, math.prod(tap.weight for tap in taps)[..., None])
    return np.moveaxis(total, -1, 1)


@np.errstate(invalid="ignore", over="ignore")
def remap_backward(diff_dst, src, map_xy, algorithm="linear", *, border="replicate", fill=0):
    """`(diff_src, diff_map)`. On a whole position, linear gives the derivative from the right."""
    gradient = np.moveaxis(np.asarray(diff_dst, np.float64), 1, -1)
    diff_pixels = np.zeros(np.moveaxis(src, 1, -1).shape)
    diff_map = np.zeros((len(src), *map_xy.shape[1:]))
    is_all_fill = True
    for taps, index, values in _corners(src, map_xy, algorithm, border, fill):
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


def warp(src, matrix, size, algorithm="linear", *, border="constant", fill=0):
    return remap(src, warp_positions(matrix, size), algorithm, border=border, fill=fill)
