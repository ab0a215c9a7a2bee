"""A sample, a fill or a gradient whose weight is exactly zero does not reach the result."""

import math

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.sampling_problems import BORDERS, ISAS_AND_LAYOUTS, PADDINGS

BEST_ISA = jr.available_isas()[-1]


def cases():
    """Each fetch, in 2D and 3D. The sizes are powers of two, so that a grid can hold whole positions."""
    for isa, layout, channels in ISAS_AND_LAYOUTS:
        for algorithm, size in [("linear", (8, 32)), ("cubic", (8, 32)), ("linear", (4, 4, 16))]:
            if isa == BEST_ISA or (algorithm, len(size)) == ("linear", 2):
                is_quick = (isa, algorithm, len(size)) == (BEST_ISA, "linear", 2) and channels in (3, 21)
                memory = jr.MemoryDesc((1, channels, *size), "f32", layout)
                name = f"{isa}-{layout}-{channels}-{algorithm}-{len(size)}d"
                yield pytest.param(isa, memory, algorithm, id=name, marks=() if is_quick else pytest.mark.slow)


def with_holes(rng, memory):
    x = rng.uniform(-1, 1, memory.dims).astype(np.float32)
    holes = rng.random(x.shape) < 0.04 / memory.dims[1]
    x[holes] = rng.choice([math.nan, math.inf, -math.inf], holes.sum())
    return x


def often_whole_map(rng, size):
    """Near the identity, so that some vectors lie inside, and with one row far outside."""
    points = reference.warp_positions(np.eye(len(size), len(size) + 1), size)
    points += rng.choice([-1, -0.5, 0, 0, 0, 0.25, 1], points.shape)
    points[..., 2, 3:, 0] += 100
    return points.astype(np.float32)


def problems(rng, memory, algorithm):
    """A descriptor, its positions, the name of its reference and the options of both."""
    points = often_whole_map(rng, memory.spatial)
    options = {"border": "constant", "fill": math.nan}
    yield jr.RemapDesc(memory, memory, algorithm, **options), points, "remap", options
    grid, options = (2 * points + 1) / np.float32(memory.spatial[::-1]) - 1, {"padding": "border"}
    yield jr.GridSampleDesc(memory, memory, algorithm, **options), grid, "grid_sample", options


def assert_same_holes(result, exact):
    """Whether an infinity becomes NaN depends on the order of the sum."""
    is_finite = np.isfinite(exact)
    np.testing.assert_array_equal(np.isfinite(result), is_finite)
    np.testing.assert_allclose(result[is_finite], exact[is_finite], atol=1e-3)


@pytest.mark.parametrize("fill", [math.nan, math.inf])
@pytest.mark.parametrize("shape", [(5, 5), (1, 4, 4)])
def test_an_identity_warp_takes_nothing_of_the_fill(shape, fill):
    x = np.ones(shape, np.float32)
    np.testing.assert_array_equal(jr.warp(x, np.eye(len(shape), len(shape) + 1), shape, fill=fill), x)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["linear", "cubic"])
@pytest.mark.parametrize("dtype", ["u8", "s16", "f16", "f64"])
def test_a_whole_shift_keeps_every_type_from_a_nan_fill(dtype, algorithm):
    x = reference.random_array(np.random.default_rng(0), (6, 21), dtype)
    shifted = jr.warp(x, [[1, 0, 1], [0, 1, 0]], x.shape, algorithm, fill=math.nan)
    np.testing.assert_array_equal(shifted[:, :-1], x[:, 1:])
    np.testing.assert_array_equal(shifted[:, -1], math.nan if x.dtype.kind == "f" else 0)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["linear", "cubic"])
def test_the_identity_keeps_each_hole_as_it_is(algorithm):
    memory = jr.MemoryDesc((1, 1, 32, 64))
    x = with_holes(np.random.default_rng(0), memory)[0, 0]
    points = reference.warp_positions(np.eye(2, 3), x.shape)[0].astype(np.float32)
    for border in BORDERS:
        np.testing.assert_array_equal(jr.remap(x, points, algorithm, border=border), x)
    for padding in PADDINGS:
        grid = (2 * points + 1) / np.float32([64, 32]) - 1
        np.testing.assert_array_equal(jr.grid_sample(x, grid, algorithm, padding=padding), x)
    for scale in (1, 3, 49):
        np.testing.assert_array_equal(jr.warp(x, scale * np.eye(3), x.shape, algorithm, fill=math.nan), x)


@pytest.mark.parametrize(("isa", "memory", "algorithm"), list(cases()))
def test_holes_reach_only_the_outputs_that_weigh_them(isa, memory, algorithm):
    rng = np.random.default_rng(0)
    x = with_holes(rng, memory)
    for desc, points, name, options in problems(rng, memory, algorithm):
        out = desc.create(isa).execute(reference.to_layout(x, memory.layout), points, memory.empty())
        exact = getattr(reference, name)(x, points, algorithm, **options)
        assert_same_holes(reference.from_layout(out, memory.layout, x.shape[1]), exact)


@pytest.mark.parametrize(("isa", "memory", "algorithm"), list(cases()))
def test_holes_reach_only_the_gradients_that_weigh_them(isa, memory, algorithm):
    rng = np.random.default_rng(0)
    arrays = [with_holes(rng, memory) for _ in range(2)]
    laid_out = [reference.to_layout(each, memory.layout) for each in arrays]
    for desc, points, name, options in problems(rng, memory, algorithm):
        execute = desc.backward().create(isa).execute
        diff_src, diff_points = execute(*laid_out, points, memory.empty(), np.empty_like(points))
        exact_src, exact_points = getattr(reference, name + "_backward")(*arrays, points, algorithm, **options)
        assert_same_holes(reference.from_layout(diff_src, memory.layout, memory.dims[1]), exact_src)
        assert_same_holes(diff_points, exact_points)
