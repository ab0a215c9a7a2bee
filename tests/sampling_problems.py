"""Whole sampling problems drawn from a seed, and their check against the reference.

Seeds, repeats and `scale` are as in `problems.py`.
Grids, maps and affine matrices are binary fractions, so that every position is exact and ties are common.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

import jitresample as jr
from tests import reference
from tests.guards import guarded_copy, poisoned_scratch
from tests.problems import (
    FLOATS,
    NUMBERS,
    TensorKind,
    draw_channels,
    draw_post_op,
    guarded,
    logical_of,
    operands_of,
    pick,
    written,
)
from tests.reference.sampling import ROUNDINGS, displaced, sample_any

ALGORITHMS = ["nearest", "linear", "cubic"]
BORDERS = ["constant", "replicate", "reflect", "reflect_101", "wrap"]
PADDINGS = ["zeros", "border", "reflection"]
# The reference inverts a matrix for each axis of a spline.
_LONGEST_SOLVED = 400
_LAYOUTS = [("ncsp", 2), ("nspc", 3), ("nspc", 21), ("blocked8", 11)]
#: The best ISA meets every layout, and each of the others every second one.
ISAS_AND_LAYOUTS = [
    (isa, *layout)
    for rank, isa in enumerate(reversed(jr.available_isas()))
    for layout in (_LAYOUTS[rank % 2 :: 2] if rank else _LAYOUTS)
]


def draw_matrices(rng, count, src_size, dst_size, perspective=False):
    """The output stretched over the source, then sheared and shifted so that some of it lies outside."""
    rank, src, dst = len(src_size), np.array(src_size[::-1]), np.array(dst_size[::-1])
    linear = (np.eye(rank) + rng.normal(0, 0.15, (count, rank, rank))) * src[:, None] / dst
    shift = rng.normal(0, 0.1, (count, rank, 1)) * src[:, None]
    matrices = np.round(np.concatenate([linear, shift], axis=2) * 64) / 64
    if not perspective:
        return matrices
    last_row = np.append(rng.normal(0, 0.1, (count, 1, rank)) / dst, np.full((count, 1, 1), 1.01), axis=2)
    return np.concatenate([matrices, last_row], axis=1)


def draw_shrinking(rng, count, src_size, dst_size):
    """Affine matrices that shrink a little, along the axes or in any direction, with the centres together."""
    rank = len(src_size)
    linear = np.eye(rank) * rng.uniform(0.6, 5.5 - 1.3 * rank, (count, rank, 1)) + rng.normal(
        0, pick(rng, [0, 0.3]), (count, rank, rank)
    )
    shift = (np.array(src_size[::-1]) - linear @ dst_size[::-1]) / 2
    return np.round(np.concatenate([linear, shift[..., None]], axis=2) * 16) / 16


def draw_map(rng, count, src_size, dst_size):
    """A smooth map, or one that jumps anywhere within a few sizes of the source."""
    if rng.random() < 0.7:
        return reference.warp_positions(draw_matrices(rng, count, src_size, dst_size), dst_size)
    spread = pick(rng, [0.5, 0.6, 4])
    points = rng.uniform(0.5 - spread, 0.5 + spread, (count, *dst_size, len(src_size))) * src_size[::-1]
    return np.round(points * 8) / 8


def draw_size(kinds, rng, rank, channels, scale):
    size, budget = [], max(scale * pick(kinds, [1000, 8000, 30_000]) / min(channels, 500), 4)
    for axis in reversed(range(rank)):
        longest = budget ** pick(kinds, [0, 0.3, 0.5, 0.5, 0.6, 0.9] if axis else [0, 0.7, 1, 1, 1])
        size.insert(0, min(max(1, round(longest * rng.uniform(0.7, 1))), 2500))
        budget /= size[0]
    return tuple(size)


def draw_options(kinds, kind, algorithm, src, dst, post_ops, is_backward):
    """Some of those of a remap or a warp that go together, perhaps with another algorithm."""
    options = {"algorithm": algorithm, "rounding": pick(kinds, [*ROUNDINGS]), "cubic_a": pick(kinds, [None, -0.5])}
    feature = "plain" if is_backward else pick(kinds, ["plain", "bspline", "labels", "holes", "holes"])
    if feature == "bspline" and max(src.spatial) <= _LONGEST_SOLVED:
        options["algorithm"] = "bspline"
    elif feature == "labels" and not src.dtype.is_float:
        options |= {"algorithm": "linear", "labels": True, "fill": 2}
    if feature in ("labels", "holes") and kinds.random() < 0.8 and not any(isinstance(x, jr.Sum) for x in post_ops):
        nodata = pick(kinds, [2, math.nan]) if src.dtype.is_float and dst.dtype.is_float else 2
        options |= {"nodata": nodata, "min_valid": pick(kinds, [0, 0, 0.3, 1])}
    if kind is jr.RemapDesc:
        return options | {"relative": kinds.random() < 0.4}
    return options | {"antialias": feature in ("plain", "holes") and kinds.random() < 0.6}


@dataclass
class Problem:
    desc: jr.GridSampleDesc | jr.RemapDesc | jr.WarpDesc
    isa: str
    rng: np.random.Generator
    is_backward: bool = False
    perspective: bool = False

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = np.random.default_rng(seed), np.random.default_rng([seed, repeat, 2])
        isa = pick(kinds, jr.available_isas() + jr.available_isas()[-1:] * 2)
        kind = pick(kinds, [jr.GridSampleDesc, jr.RemapDesc, jr.WarpDesc])
        is_backward = kind is not jr.WarpDesc and kinds.random() < 0.4
        src_kind = TensorKind.draw(kinds, FLOATS if is_backward else NUMBERS)
        dst_kind = TensorKind.draw(kinds, FLOATS if is_backward else NUMBERS, src_kind)
        rank, outer = pick(kinds, [2, 2, 3]), (pick(rng, [1, 1, 2, 3]), draw_channels(kinds, rng))
        src, dst = (
            each.memory(rng, outer + draw_size(kinds, rng, rank, outer[1], scale)) for each in (src_kind, dst_kind)
        )
        if kind is jr.GridSampleDesc:
            options = {"padding": pick(kinds, PADDINGS), "align_corners": rng.random() < 0.5}
        else:
            fill = pick(kinds, [0, 2, -0.5, rng.integers(0, 4, outer[1])])
            options = {"border": pick(kinds, ["constant", *BORDERS]), "fill": fill}
        chain = 0 if is_backward else pick(kinds, [0, 0, 0, 0, 1, 2])
        post_ops = [draw_post_op(kinds, rng, dst_kind, dst.dims) for _ in range(chain)]
        options["algorithm"], perspective = pick(kinds, ["linear", *ALGORITHMS]), rank == 2 and kinds.random() < 0.3
        if kind is not jr.GridSampleDesc and kinds.random() < 0.6:
            options |= draw_options(kinds, kind, options["algorithm"], src, dst, post_ops, is_backward)
        desc = kind(src, dst, post_ops=post_ops, **options)
        return Problem(desc, isa, rng, is_backward, perspective and not options.get("antialias"))

    def check(self):
        with poisoned_scratch():
            (self._check_gradients if self.is_backward else self._check_forward)(self._draw_positions())

    def _draw_positions(self):
        desc, rng = self.desc, self.rng
        count, sizes = pick(rng, [1, desc.src.dims[0]]), (desc.src.spatial, desc.dst.spatial)
        if isinstance(desc, jr.WarpDesc):
            draw = draw_shrinking if desc.antialias else partial(draw_matrices, perspective=self.perspective)
            return guarded_copy(draw(rng, count, *sizes))
        points = draw_map(rng, count, *sizes)
        if getattr(desc, "relative", False):
            points = points - displaced(0 * points)
        if isinstance(desc, jr.GridSampleDesc):
            points = np.round(((2 * points + 1) / desc.src.spatial[::-1] - 1) * 256) / 256
        dtype = np.float64 if desc.src.dtype == "f64" else np.float32
        return guarded_copy(points.astype(dtype), at_end=rng.random() < 0.7)

    def _reference(self, suffix, *arrays):
        desc = self.desc
        if isinstance(desc, jr.GridSampleDesc):
            options = {"padding": desc.padding, "align_corners": desc.align_corners}
            return getattr(reference, "grid_sample" + suffix)(*arrays, desc.algorithm, **options)
        return getattr(reference, "remap" + suffix)(*arrays[:-1], self._map(arrays[-1]), **self._options())

    def _map(self, positions):
        if isinstance(self.desc, jr.WarpDesc):
            return reference.warp_positions(positions, self.desc.dst.spatial)
        return displaced(positions) if self.desc.relative else positions

    def _options(self, *more):
        return {
            name: getattr(self.desc, name) for name in ("algorithm", "border", "fill", "rounding", "cubic_a", *more)
        }

    def _exact(self, src, positions, result):
        """The values, and where there are none. A share that is a rounding short of `min_valid` may pass."""
        desc, antialias = self.desc, getattr(self.desc, "antialias", False)
        if isinstance(desc, jr.GridSampleDesc) or not (antialias or desc.labels or desc.nodata is not None):
            return self._reference("", src, positions), False
        options = self._options("labels", "nodata") | {"shrunk_by": positions if antialias else None}
        sampled = partial(sample_any, src, self._map(positions), **options)
        if not desc.min_valid:
            return sampled()
        exact, is_hole = sampled(min_valid=desc.min_valid - 1e-5)
        is_short = sampled(min_valid=desc.min_valid)[1]
        return exact, is_hole | (is_short & ((result == desc.nodata) | (result != result)))

    def _check_forward(self, positions):
        desc = self.desc
        memories = [desc.src, desc.dst, *operands_of(desc)]
        arrays = [guarded(self.rng, memory) for memory in memories]
        if getattr(desc, "labels", False):
            arrays[0] %= 5
        if (nodata := getattr(desc, "nodata", None)) is not None:
            arrays[0][self.rng.random(arrays[0].shape) < pick(self.rng, [0.02, 0.3, 0.8])] = nodata
        src, old, *operands = map(logical_of, arrays, memories)
        desc.create(self.isa, pick(self.rng, [1, 2, 3])).execute(arrays[0], positions, *arrays[1:])

        result = written(arrays[1], desc.dst)
        exact, is_hole = self._exact(src, positions, result)
        exact = np.where(is_hole, 0, exact)
        # The fill and the chain round too, and a perspective divide may round either way.
        largest = max(4, *(np.abs(each.astype(np.float64)).max() for each in (exact, old, *operands)))
        slack = 2e-6 * largest if desc.post_ops else 0.0
        slack += 1e-9 * largest if isinstance(desc, jr.WarpDesc) else 0.0
        peaks = np.append(src, np.array(4, src.dtype))
        exact = reference.apply_post_ops(exact, desc.post_ops, old, operands)
        exact = exact if nodata is None else np.where(is_hole, nodata, exact)
        reference.assert_accurate(result, exact, peaks, wide=True, slack=slack)

    def _check_gradients(self, grid):
        desc, rng = self.desc, self.rng
        diff_dst, src, diff_src = (guarded(rng, memory) for memory in (desc.dst, desc.src, desc.src))
        diff_grid = guarded_copy(np.full_like(grid, np.nan))
        desc.backward().create(self.isa, pick(rng, [1, 2, 3])).execute(diff_dst, src, grid, diff_src, diff_grid)

        gradient, data = logical_of(diff_dst, desc.dst), logical_of(src, desc.src)
        exact_src, exact_grid = self._reference("_backward", gradient, data, grid)
        # A sum is as wrong as its terms are many.
        collected = np.abs(self._reference("_backward", np.ones(gradient.shape), data, grid)[0]).max()
        peak = np.array([4], desc.src.dtype.numpy)
        reference.assert_accurate(written(diff_src, desc.src), exact_src, peak, wide=True, gain=4 + 4 * collected)
        gain = 10 * math.prod(data.shape[:2]) * (max(desc.src.spatial) if isinstance(desc, jr.GridSampleDesc) else 1)
        reference.assert_accurate(diff_grid, exact_grid, peak, gain=gain)
