"""The gradient of a resize is its exact transpose."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import jitresample as jr
from tests import reference
from tests.running import FILTERS, ISAS, assert_same_bits, describe, in_turn, random, run

FLOATS = ["f32", "f16", "bf16", "f64"]


@st.composite
def problems(draw):
    axes = draw(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=1, max_size=3))
    options = dict(draw(st.sampled_from(list(FILTERS.values()))))
    options["edge"] = draw(st.sampled_from(jr.Edge))
    options["rounding"] = draw(st.sampled_from(jr.Rounding))
    if draw(st.booleans()):
        options["roi"] = [(i * draw(st.floats(0, 0.4)), i * draw(st.floats(0.5, 1))) for i, _ in axes]
    elif options["algorithm"] != "area" and "antialias" not in options:
        options["coordinates"] = draw(st.sampled_from(jr.Coordinates))
    return axes, options, draw(st.sampled_from(reference.LAYOUTS))


def assert_adjoint(problem):
    axes, options, layout = problem
    src_size, size = zip(*axes, strict=True)
    x, y = random((1, 3, *src_size), "f64"), random((1, 3, *size), "f64", seed=1)
    desc = describe(x, size, layout, **options)
    forward, backward = np.vdot(run(desc, x), y), np.vdot(x, run(desc.backward(), y))
    assert forward == pytest.approx(backward, abs=1e-13 * np.linalg.norm(x) * np.linalg.norm(y) * 30)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@example(([(22, 29)], {"algorithm": "nearest"}, "ncsp"))
@example(([(26, 7)], {"algorithm": "nearest"}, "ncsp"))
@given(problems())
def test_inner_products_agree(problem):
    assert_adjoint(problem)


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(problems())
def test_inner_products_agree_on_more_problems(problem):
    assert_adjoint(problem)


def test_nearest_sends_each_gradient_to_the_sample_that_forward_read():
    for size_in, size_out in itertools.product(range(1, 31), range(1, 31, 2)):
        identity = np.eye(size_out, 32, dtype=np.float32)[None, None]
        desc = describe(np.empty((1, 1, size_in, 32), np.float32), (size_out, 32), algorithm="nearest")
        matrix = desc.backward().create().execute(identity, desc.src.empty())[0, 0, :, :size_out]
        assert_array_equal(matrix.T, reference.axis_matrix(size_in, size_out, "nearest"))


@pytest.mark.parametrize(("index", "case"), list(enumerate(itertools.product(FLOATS, reference.LAYOUTS))))
def test_each_float_type_and_layout(index, case):
    """`run` starts from a destination full of NaN, so this also shows that it is overwritten."""
    (dtype, layout), options = case, in_turn(list(FILTERS.values()), index + index // 8)
    src_size, size = in_turn([((67,), (97,)), ((23, 37), (7, 67)), ((3, 9, 67), (5, 4, 37))], index)
    diff_dst = random((2, 11, *size), dtype)
    desc = describe(random((2, 11, *src_size), dtype), size, layout, **options).backward()
    exact = reference.resample_backward(diff_dst, src_size, **options)
    reference.assert_accurate(run(desc, diff_dst, isa=in_turn(ISAS, index)), exact, diff_dst, wide=True)


def test_the_two_gradients_keep_the_types_and_layouts_of_the_forward_pass():
    forward = describe(random((1, 5, 9, 37)), (14, 67), "nspc", dst_dtype="bf16", dst_layout="blocked8")
    desc, diff_dst = forward.backward(), random(forward.dst.dims, "bf16")
    assert (desc.src, desc.dst) == (forward.src, forward.dst)
    reference.assert_accurate(run(desc, diff_dst), reference.resample_backward(diff_dst, (9, 37)), diff_dst)


def test_one_sample_collects_ten_thousand_gradients():
    diff_dst = np.abs(random((1, 1, 20000)))
    result = run(describe(random((1, 1, 2)), (20000,)).backward(), diff_dst)
    np.testing.assert_allclose(result, reference.resample_backward(diff_dst, (2,)), rtol=1e-6)


@pytest.mark.parametrize("layout", ["ncsp", "nspc"])
def test_bits_are_the_same_at_any_thread_count(layout):
    desc = describe(random((1, 16, 50, 68)), (125, 170), layout).backward()
    diff_dst = random(desc.dst.dims)
    for threads in (2, 3, 7):
        assert_same_bits(run(desc, diff_dst, threads=threads), run(desc, diff_dst, threads=1))


@pytest.mark.parametrize(
    ("dtype", "options", "reason"),
    [
        ("u8", {}, "src is u8"),
        ("f32", {"dst_dtype": "s32"}, "dst is s32"),
        ("f32", {"post_ops": [jr.Sum()]}, "post_ops"),
    ],
)
def test_integers_and_post_ops_have_no_gradient(dtype, options, reason):
    with pytest.raises(jr.Unsupported, match=reason):
        describe(random((1, 1, 4), dtype), (8,), **options).backward()


@pytest.mark.parametrize("layout", ["ncsp", "nspc"])
@pytest.mark.parametrize(
    ("size", "algorithm", "roi"),
    [(10, "nearest", None), (450, "nearest", None), (20, "linear", [(100, 110)])],
)
def test_an_infinite_gradient_reaches_only_the_samples_that_its_output_read(layout, size, algorithm, roi):
    src, dst = (jr.MemoryDesc((1, 9, width), "f32", layout) for width in (200, size))
    gradient = np.ones(dst.dims, np.float32)
    gradient[..., 1] = np.inf
    backward = jr.ResamplingDesc(src, dst, algorithm, roi=roi).backward().create()
    result = reference.from_layout(backward.execute(reference.to_layout(gradient, layout), src.empty()), layout)
    read = reference.axis_matrix(200, size, algorithm, roi=roi and roi[0])[1] != 0
    assert (np.isfinite(result) == ~read).all()
