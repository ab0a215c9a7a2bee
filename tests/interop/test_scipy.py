"""The SciPy front without SciPy: its arguments, and its results against the float64 reference."""

import subprocess
import sys

import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import scipy as front
from jitresample.pd import memo
from jitresample.runtime import cache
from tests.reference import splines
from tests.tuning import without_families

from .helpers import assert_close, noise

BORDERS = {"reflect": "reflect", "mirror": "reflect_101", "grid-wrap": "wrap"}
X = np.arange(12.0).reshape(3, 4) ** 2


def zoomed(x, shape, order, mode):
    """With `grid_mode`."""
    result = splines.coefficients(x, range(x.ndim), order, BORDERS[mode])
    for axis, (old, new) in enumerate(zip(x.shape, shape, strict=True)):
        matrix = splines.spline_matrix((np.arange(new) + 0.5) * old / new - 0.5, old, order, BORDERS[mode])
        result = np.moveaxis(np.tensordot(matrix, result, (1, axis)), 0, axis)
    return result


@pytest.mark.parametrize(("order", "mode"), [(3, "reflect"), (4, "mirror"), (2, "grid-wrap")])
def test_zoom_against_the_reference(rng, order, mode):
    x = noise(rng, (20, 31), "f4")
    result = front.zoom(x, (1.5, 0.7), order=order, mode=mode, grid_mode=True)
    assert_close(result, zoomed(x, (30, 22), order, mode).astype("f4"), 1e-5)


def test_a_short_reflected_axis_is_exact(rng):
    x = rng.random((2, 3))
    assert_close(front.zoom(x, (2.5, 1), mode="reflect", grid_mode=True), zoomed(x, (5, 3), 3, "reflect"), 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("order", [0, 3])
def test_a_stream_of_shapes_stops_compiling_and_keeps_its_bits(rng, order):
    images = [noise(rng, rng.integers(20, 90, 2), "f4") for _ in range(30)]
    calls = [(x, rng.uniform(0.5, 2, 2), None, order, "mirror") for x in images]
    results = [front.zoom(*call) for call in calls[:10]]
    compiled = cache.origins()
    results += [front.zoom(*call) for call in calls[10:]]
    assert cache.origins() == compiled
    memo.clear()
    with without_families():
        assert all(np.array_equal(front.zoom(*calls[each]), results[each]) for each in range(26, 30))


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, 3])
def test_bytes_are_the_same_on_every_isa(rng, monkeypatch, order):
    x, results = noise(rng, (150, 170), "u1"), set()
    for isa in jr.available_isas():
        monkeypatch.setenv("JITRESAMPLE_ISA", isa)
        zoomed, turned = front.zoom(x, 2, order=order, mode="reflect", grid_mode=True), front.rotate(x, 20, order=order)
        results.add(zoomed.tobytes() + turned.tobytes())
    assert len(results) == 1


def test_a_whole_shift_copies_the_samples():
    x = np.array([[1, 2**62 + 1, 3, 4]])
    assert front.shift(x, (0, 2), cval=9).tolist() == [[9, 9, 1, 2**62 + 1]]


def test_axes_that_stay_may_be_many(rng):
    x = noise(rng, (2, 20, 3, 2, 31, 2), "f4")[:, :, ::2]
    result = front.zoom(x, (1, 1.5, 1, 1, 0.7, 1), mode="mirror", grid_mode=True)
    assert_close(result, zoomed(x, result.shape, 3, "mirror").astype("f4"), 1e-5)


def test_output_may_be_the_input_or_oddly_stored():
    expected, x = front.shift(X, 0.3, order=1), X.copy()
    unaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    for source, output in (x, x), (X.tolist(), np.zeros(X.shape, ">f8")), (X.astype(">f8"), unaligned):
        assert front.shift(source, 0.3, output, order=1) is output
        assert np.array_equal(output, expected)


def test_complex_is_two_real_calls():
    with pytest.warns(UserWarning, match="promoting"):
        result = front.shift(X + 2j * X, 0.3, np.float64, order=1, cval=1 + 2j)
    assert np.array_equal(result, front.shift(X, 0.3, order=1, cval=1) * (1 + 2j))


def test_bool_is_true_where_the_result_reaches_one():
    result = front.shift(np.array([1, 1, 1, 0, 1, 1], bool), 0.3, order=1)
    assert (result.dtype, result.tolist()) == (bool, [False, True, True, False, False, True])


def test_empty_arrays():
    empty = np.zeros((0, 3), np.int16)
    assert front.zoom(empty, 2).shape == (0, 6)
    assert front.zoom(X, 0.01).shape == (0, 0)
    assert front.spline_filter(empty).shape == front.rotate(empty, 10, reshape=False).shape == (0, 3)
    assert front.map_coordinates(X, np.zeros((2, 0))).shape == (0,)
    assert front.map_coordinates(empty, [[0], [1]], cval=4).tolist() == [4]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (RuntimeError, lambda out: front.shift(X, 1, out, order=6)),
        (RuntimeError, lambda out: front.shift(X, 1, out, mode="edge")),
        (RuntimeError, lambda out: front.shift(X, (1, 2, 3), out)),
        (RuntimeError, lambda out: front.shift(X + 1j, 1, out)),
        (RuntimeError, lambda out: front.shift(X.astype(object), 1, out)),
        (RuntimeError, lambda out: front.shift(1.0, 1, out)),
        (RuntimeError, lambda out: front.zoom(X, 2, out)),
        (RuntimeError, lambda out: front.spline_filter(X, 1, out)),
        (RuntimeError, lambda out: front.map_coordinates(X, np.zeros((3, 3, 4)), out)),
        (RuntimeError, lambda out: front.affine_transform(X, np.eye(4), output=out)),
        (TypeError, lambda out: front.map_coordinates(X, np.zeros((2, 3, 4), complex), out)),
        (TypeError, lambda out: front.shift(X, 1, out, order=1.5)),
        (TypeError, lambda out: front.shift(X, 1, out, cval=1j)),
        (TypeError, lambda out: front.shift(X, 1, "no type")),
        (np.exceptions.AxisError, lambda out: front.spline_filter1d(X, 3, 2, out)),
        (ValueError, lambda out: front.affine_transform(X, np.ones((3, 3)), output=out)),
        (ValueError, lambda out: front.affine_transform(X, [1, np.nan], output=out)),
        (ValueError, lambda out: front.rotate(X, 10, (0, 2), False, out)),
        (ValueError, lambda out: front.rotate(X, 10, (1, -1), False, out)),
        (ValueError, lambda out: front.shift(X, np.inf, out)),
        (ValueError, lambda out: front.shift(np.ma.masked_equal(X, 1), 1, out)),
        (ValueError, lambda out: front.shift(X, 1, np.broadcast_to(out, out.shape))),
        (ValueError, lambda out: front.zoom(X, -1, out)),
    ],
)
def test_bad_input_is_ours_and_scipys_error_before_any_write(error, call):
    out = np.full(X.shape, 7.0)
    with pytest.raises(error) as caught:
        call(out)
    assert isinstance(caught.value, jr.InvalidArgument)
    assert (out == 7).all()


def test_limits():
    with pytest.raises(jr.Unsupported, match="at most 3 axes"):
        front.zoom(np.ones((2, 2, 2, 2)), 2)
    with pytest.raises(jr.Unsupported, match="at most 3 axes"):
        front.map_coordinates(np.ones((2, 2, 2, 2)), np.zeros((4, 1)))
    with pytest.raises(jr.Unsupported, match=r"2\^27"):
        front.zoom(X, 1e308)
    with pytest.raises(MemoryError):
        front.affine_transform(X, np.eye(2), output_shape=(2**27, 2**27))


def test_scipy_is_not_imported():
    code = "import sys, jitresample.interop.scipy; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
