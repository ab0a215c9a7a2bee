"""Resizes with B-splines, a filter per axis, labels, extremes and holes, drawn from a seed as in `problems.py`."""

import math
from dataclasses import dataclass

import numpy as np

import jitresample as jr
from tests import reference
from tests.guards import poisoned_scratch
from tests.problems import NUMBERS, TensorKind, draw_sizes, guarded, logical_of, pick, written
from tests.reference.scans import resample_any

INTEGERS = ["u8", "u8", "s8", "s16", "u16", "s32", "u32", "s64", "u64", "bool"]
#: The filters that an axis may have, the source's types, and whether there are holes.
KINDS = {
    "bspline": (["bspline"] * 4 + ["nearest", "linear", "area"], NUMBERS, False),
    "per axis": (["nearest", "linear", "cubic", "lanczos", "area"], NUMBERS, False),
    "labels": (["linear"] * 4 + ["nearest", "area"], INTEGERS, False),
    "mode": (["mode"] * 5 + ["nearest"], INTEGERS, False),
    "max": (["max"] * 5 + ["nearest"], NUMBERS + INTEGERS, False),
    "min": (["min"], NUMBERS + INTEGERS, False),
    "holes": (["linear", "area"], NUMBERS, True),
    "holes, cubic": (["cubic", "cubic", "lanczos", "linear", "nearest"], NUMBERS, True),
    "holes, labels": (["linear", "area", "mode", "nearest"], INTEGERS, True),
    "holes, min": (["min"], NUMBERS, True),
    "holes, nearest": (["nearest"], NUMBERS + INTEGERS, True),
}


def draw_filters(kinds, kind, rank):
    filters, _, _ = KINDS[kind]
    is_mixed = kind == "per axis" or kinds.random() < 0.3
    names = tuple(pick(kinds, filters) for _ in range(rank)) if is_mixed else (pick(kinds, filters),) * rank
    options = {"labels": True} if "labels" in kind else {}
    if "bspline" not in names and kinds.random() < 0.3:
        options["antialias"] = True
    elif not {"area", "mode", "min", "max"} & set(names) and kinds.random() < 0.2:
        options["coordinates"] = pick(kinds, ["align_corners", "asymmetric"])
    return names, options


def draw_nodata(kinds, dtype):
    dtype = jr.DType(dtype)
    if dtype.is_float:
        return pick(kinds, [math.nan, -3.0, float(np.finfo(np.float32).min) if dtype in ("f32", "f64") else math.inf])
    return pick(kinds, [0, *dtype.limits])


def patches_of(rng, values, shape):
    """Random choices of the values, each repeated a few times along each axis."""
    chosen = np.asarray(values)[rng.integers(len(values), size=shape)]
    for axis in range(2, len(shape)):
        repeats = pick(rng, [1, 2, 5, 20])
        chosen = chosen.take(np.arange(shape[axis]) // repeats, axis)
    return chosen


def draw_samples(rng, kind, shape, dtype):
    if "labels" in kind or kind == "mode":
        return patches_of(rng, reference.random_array(rng, (pick(rng, [2, 3, 12, 40]),), dtype), shape)
    return reference.random_array(rng, shape, dtype)


def draw_valid(rng, shape):
    return patches_of(rng, [False] + [True] * pick(rng, [1, 3, 30]), shape)


def assert_right(result, is_hole, src, valid, names, options):
    """For logical arrays. `is_hole` is what the result says, or None if it cannot tell."""
    exact, holes = resample_any(src, result.shape[2:], names, valid=valid, **options)
    if is_hole is not None:
        np.testing.assert_array_equal(is_hole, holes)
    if options.get("labels") or {"mode", "min", "max"} & set(names):
        np.testing.assert_array_equal(result[~holes], exact[~holes])
    elif set(names) == {"nearest"} and result.dtype == src.dtype:
        np.testing.assert_array_equal(result[~holes].astype(np.float64), exact[~holes])
    else:
        reference.assert_accurate(result[~holes], exact[~holes], src[valid], wide=True)
    return holes


@dataclass
class Problem:
    kind: str
    desc: jr.ResamplingDesc
    names: tuple
    options: dict
    isa: str
    threads: int
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = np.random.default_rng([seed, 17]), np.random.default_rng([seed, repeat, 17])
        kind, isa = list(KINDS)[seed % len(KINDS)], pick(kinds, jr.available_isas() + jr.available_isas()[-1:] * 2)
        _, dtypes, has_holes = KINDS[kind]
        src_kind = TensorKind.draw(kinds, dtypes)
        dst_kind = TensorKind.draw(kinds, dtypes, src_kind)
        if kind not in ("bspline", "per axis"):
            dst_kind.dtype = src_kind.dtype
        outer, rank = (pick(rng, [1, 1, 2]), pick(kinds, [1, 1, 1, 2, 3, 4, 9, 20])), pick(kinds, [1, 2, 2, 3, 3])
        # The reference has dense matrices.
        src_size, dst_size = (
            tuple(min(size, 600) for size in each) for each in draw_sizes(kinds, rng, rank, outer[1], scale / 2)
        )
        names, options = draw_filters(kinds, kind, rank)
        if "coordinates" not in options and kinds.random() < 0.15:
            options["roi"] = [(size // 4 / 2, size - size // 8) for size in src_size]
        nodata = draw_nodata(kinds, src_kind.dtype) if has_holes else None
        if has_holes:
            options["min_valid"] = pick(rng, [0, 0, 0.5, 1])
        src, dst = src_kind.memory(rng, outer + src_size), dst_kind.memory(rng, outer + dst_size)
        desc = jr.ResamplingDesc(src, dst, names, nodata=nodata, **options)
        return Problem(kind, desc, names, options, isa, pick(rng, [1, 2, 3]), rng)

    def check(self):
        desc, rng = self.desc, self.rng
        src, valid = draw_samples(rng, self.kind, desc.src.dims, desc.src.dtype), np.ones(desc.src.dims, bool)
        if desc.nodata is not None:
            src[~draw_valid(rng, src.shape)] = desc.nodata
            valid = (src != desc.nodata) & (src == src)
        arrays = guarded(rng, desc.src), guarded(rng, desc.dst)
        arrays[0][...] = reference.to_layout(src, desc.src.layout, math.nan if desc.src.dtype.is_float else 99)
        with poisoned_scratch():
            desc.create(self.isa, self.threads).execute(*arrays)
        result = written(arrays[1], desc.dst)
        holes = assert_right(result, None, logical_of(arrays[0], desc.src), valid, self.names, self.options)
        if holes.any():
            np.testing.assert_array_equal(result[holes], np.full(holes.sum(), desc.nodata, result.dtype))
