"""`order=` changes where a remap or a warp puts its results, and not what they are."""

import numpy as np
import pytest

import jitresample as jr
from tests import reference

slow = pytest.mark.slow
LENGTHS = {"n": 2, "c": 3, "d": 6, "h": 11, "w": 40}


def problem(layout, rows=0):
    """Positions are binary fractions, which no order of sums rounds."""
    rng, rank = np.random.default_rng(0), sum(axis in "dhw" for axis in layout)
    x = rng.integers(1, 9, [LENGTHS[axis] for axis in layout]).astype(np.int16)
    stack = (2,) * ("n" in layout)
    matrix = np.eye(rank + rows, rank + 1) + rng.integers(-6, 7, (*stack, rank + rows, rank + 1)) / 16
    matrix[..., rank:, :rank] /= 64
    return x, matrix, (5, 13, 35)[-rank:]


@pytest.mark.parametrize(
    ("layout", "rows", "options"),
    [
        ("dhw", 0, {}),
        pytest.param("nhwc", 1, {"fill": (1, 2, 3), "out_layout": "nchw"}, marks=slow),
        pytest.param("chw", 0, {"algorithm": "bspline", "border": "wrap"}, marks=slow),
        pytest.param("hw", 0, {"antialias": True, "nodata": 3}, marks=slow),
    ],
)
def test_a_warp_in_fortran_order(layout, rows, options):
    x, matrix, size = problem(layout, rows)
    options = {"layout": layout, "out_dtype": "f32", **options}
    expected = jr.warp(x, matrix, size, order=None, **options)
    for src, order in [(np.asfortranarray(x), "K"), (x, "f"), (np.asfortranarray(x), "C"), (x, "K")]:
        result = jr.warp(src, matrix, size, order=order, **options)
        assert result.flags["F" if order == "f" or (order == "K" and src is not x) else "C"]
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-4)
    out = np.zeros(expected.shape, np.float32, "F")
    assert jr.warp(np.asfortranarray(x), matrix, size, order="K", out=out, **options) is out
    np.testing.assert_allclose(out, expected, rtol=0, atol=1e-4)


@slow
@pytest.mark.parametrize(("layout", "relative"), [("dhw", True), ("nhwc", False)])
def test_a_remap_of_masked_labels_in_fortran_order(layout, relative):
    x, matrix, size = problem(layout)
    points = reference.warp_positions(matrix.reshape(-1, *matrix.shape[-2:]), size) / 4
    points, options = points if "n" in layout else points[0], {"layout": layout, "labels": True, "relative": relative}
    expected = jr.remap(np.ma.masked_less(x, 6), points, **options)
    src, out = np.ma.masked_less(np.asfortranarray(x), 6), np.ma.array(np.zeros(expected.shape, x.dtype, "F"))
    result = jr.remap(src, np.asfortranarray(points), order="K", **options)
    assert jr.remap(src, points, order="K", out=out, **options) is out
    assert result.flags.f_contiguous
    assert expected.mask.any()
    assert result.tolist() == out.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"order": "A"}, jr.InvalidArgument, "order must be C, F or K"),
        ({"order": "F", "operands": [np.ones(1)]}, jr.Unsupported, "operands"),
        ({"order": "F", "out": np.zeros((3, 5), np.float32)}, jr.InvalidArgument, r"\(3, 4\).*\(3, 5\)"),
    ],
)
def test_errors_are_in_the_callers_terms(options, error, message):
    with pytest.raises(error, match=message):
        jr.warp(np.zeros((5, 6), np.float32), np.eye(2, 3), (3, 4), **options)
