"""The B-spline prefilter against the solution of its equations."""

from functools import partial

import numpy as np
import pytest

import jitresample as jr
from jitresample.functional.coefficients import coefficients
from jitresample.model.borders import Border
from jitresample.model.dtypes import DType
from jitresample.model.prefilter import Prefilter
from jitresample.pd.explain import explain
from jitresample.pd.prefilter import plan_coefficients
from jitresample.runtime.cpu import choose_machine
from jitresample.runtime.launch import Job
from jitresample.specs.launch import Plan
from tests import reference
from tests.guards import guarded_copy, guarded_empty
from tests.isolation import isolated
from tests.reference import splines

SIZES = [1, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 40, 63, 64, 65, 100]
# Strips, a trip for each axis, a trip for two, and single lines.
LARGE = [((300, 1100), (0, 1)), ((290, 700, 3), (0, 1)), ((20, 70, 150), (0, 1, 2)), ((2, 701), (1,)), ((512,), (0,))]


def assert_solves(result, x, axes, prefilter, fill=None):
    fill = prefilter.fill[0] if fill is None else fill
    expected = splines.coefficients(x, axes, prefilter.degree, prefilter.border.value, fill)
    tolerance = 1e-6 if result.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def scrambled(rng, x, **placement):
    """The same values with the axes in another order in memory, some of them reversed or with gaps."""
    order, steps = rng.permutation(x.ndim), rng.choice([1, 1, 1, 1, -1, 2], x.ndim)
    whole = guarded_copy(np.zeros((np.array(x.shape) * abs(steps))[order], x.dtype), **placement)
    view = whole.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    return view


def draw(seed, dtype):
    rng = np.random.default_rng(seed)
    while np.prod(shape := rng.choice(SIZES, rng.integers(1, 5))) > 6000:
        pass
    axes = tuple(sorted(rng.permutation(len(shape))[: rng.integers(0, 4)].tolist()))
    prefilter = Prefilter(int(rng.integers(2, 6)), list(Border)[seed % 5], (float(rng.integers(100)),))
    return rng, rng.uniform(0, 120, shape).astype(dtype), axes, prefilter


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_random_problems_stay_in_their_buffers(dtype, at_end):
    with isolated(at_end=at_end):
        for seed in range(40):
            rng, x, axes, prefilter = draw(seed + 100 * at_end, dtype)
            assert_solves(coefficients(scrambled(rng, x, at_end=at_end), prefilter, axes), x, axes, prefilter)


@pytest.mark.parametrize("border", list(Border))
@pytest.mark.parametrize("degree", [2, 3, 4, 5])
def test_short_axes(degree, border):
    prefilter = Prefilter(degree, border, (3.0,))
    for size in (1, 2, 3, 4, 30):
        x = np.eye(size)
        assert_solves(coefficients(x, prefilter, (1,)), x, (1,), prefilter)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("border", [Border.WRAP, Border.REFLECT_101])
def test_a_long_line_is_cut_without_a_seam(border, at_end):
    x, prefilter = np.random.default_rng(0).random(512 + 7 * at_end), Prefilter(5, border)
    with isolated(at_end=at_end):
        assert_solves(coefficients(x, prefilter, (0,)), x, (0,), prefilter)


@pytest.mark.slow
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("border", [Border.WRAP, Border.CONSTANT])
@pytest.mark.parametrize(("shape", "axes"), LARGE)
def test_large_arrays_on_threads(shape, axes, border, order):
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8).copy(order)
    prefilter = Prefilter(3, border, (7.0,))
    result = coefficients(guarded_copy(x.T).T if order == "F" else guarded_copy(x), prefilter, axes, threads=3)
    assert result.flags[order]
    assert np.array_equal(result, coefficients(x.copy("C"), prefilter, axes, threads=1))
    if order == "C":
        assert_solves(result, x, axes, prefilter)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", list(DType))
def test_every_source_type(dtype):
    prefilter = Prefilter(3, Border.REPLICATE)
    x = np.random.default_rng(0).uniform(-100 * dtype.is_signed, 100, (9, 70)).astype(dtype.numpy)
    result = coefficients(x, prefilter, (0, 1))
    assert result.dtype == (np.float64 if dtype.needs_f64 else np.float32)
    assert_solves(result, x, (0, 1), prefilter)


@pytest.mark.parametrize("isa", jr.available_isas())
def test_bits_depend_on_neither_isa_nor_layout(isa, monkeypatch):
    problems = [draw(seed, np.uint8) for seed in range(25)]
    expected = [coefficients(x, prefilter, axes) for _, x, axes, prefilter in problems]
    monkeypatch.setenv("JITRESAMPLE_ISA", isa)
    for (rng, x, axes, prefilter), bits in zip(problems, expected, strict=True):
        assert coefficients(scrambled(rng, x), prefilter, axes).tobytes() == bits.tobytes()


@pytest.mark.parametrize(("dtype", "size"), [(np.uint8, 200), (np.float32, 200), (np.float64, 1200)])
def test_a_zero_background_has_no_denormals(dtype, size):
    x = np.zeros((40, size), dtype)
    x[0, 0] = 200
    result = coefficients(x, Prefilter(5, Border.REFLECT), (0, 1))
    assert not result[:, -1].any()
    assert np.abs(result[result != 0]).min() > 1000 * np.finfo(result.dtype).smallest_normal


def test_small_floats_keep_their_accuracy():
    x, prefilter = np.random.default_rng(0).random((20, 40), np.float32) * 1e-26, Prefilter(3, Border.REFLECT)
    assert_solves(coefficients(x, prefilter, (0, 1)), x, (0, 1), prefilter)


@pytest.mark.parametrize("axes", [(0, 1), (0,), (1,)])
@pytest.mark.parametrize("layout", reference.LAYOUTS)
def test_a_descriptors_stages_take_any_layout_and_a_fill_per_channel(layout, axes):
    x, fill = np.random.default_rng(0).integers(0, 256, (2, 11, 6, 35), np.uint8), np.arange(11.0) * 9
    src, prefilter = jr.MemoryDesc(x.shape, "u8", layout), Prefilter(3, Border.CONSTANT, tuple(fill))
    planned = partial(plan_coefficients, prefilter, src, axes, 0, 1)
    job = Job(lambda machine: Plan((), planned(machine)[0]), choose_machine(), None, prefilter)
    result = guarded_empty(planned(choose_machine())[1])
    job.run(guarded_copy(reference.to_layout(x, layout)), result)
    logical = reference.from_layout(result, layout, 11)
    assert_solves(logical, x, [2 + axis for axis in axes], prefilter, fill[:, None, None])


def test_a_volume_takes_two_trips_through_memory():
    src = jr.MemoryDesc((1, 1, 200, 512, 512), "s16")
    stages, _ = plan_coefficients(
        Prefilter(3, Border.REFLECT), src, (0, 1, 2), 0, 1, choose_machine("avx2", to_run=False)
    )
    planes, strips = ("\n".join(explain(task)) for (task,) in stages)
    assert all(part in planes for part in ("converted from s16", "512: 32 transposed rows", "512: 16 columns"))
    assert all(part in strips for part in ("in place", "200: 16 columns"))
