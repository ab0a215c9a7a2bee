"""The samplers behind the SciPy front, against SciPy's own on given coefficients."""

import numpy as np
import pytest

from jitresample.functional.spline_sampling import at_coordinates, at_matrix
from tests.guards import guarded_copy
from tests.problems import pick

pytestmark = pytest.mark.rivals

MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror", "wrap", "grid-wrap"]


@pytest.mark.parametrize(("mode", "order"), [(MODES[number % 7], number % 6) for number in range(14)])
def test_orders_and_modes_are_scipys(mode, order):
    from scipy import ndimage

    rng = np.random.default_rng([MODES.index(mode), order])
    rank, dtype, by_matrix = pick(rng, [1, 2, 3]), pick(rng, ["float32", "float64", "int16"]), rng.random() < 0.5
    result, error = pick(rng, [(np.float64, 1e-11), (np.float32, 1e-4)])
    for _ in range(4):
        shape, size = (*rng.integers(1, 12, rank - 1), pick(rng, [2, 30])), (*rng.integers(1, 12, rank - 1), 50)
        src, out = guarded_copy((rng.random(shape) * 100).astype(dtype)), guarded_copy(np.zeros(size, result))
        options = {"output": result, "order": order, "mode": mode, "cval": -7.3, "prefilter": False}
        # Tenths land on ties and on edges, or a rounding away from them.
        matrix = np.round(np.eye(rank) * 0.8 + rng.normal(0, 0.2, (rank, rank)), 1)
        offset = np.round(rng.normal(-2, 2, rank), 1)
        if by_matrix:
            at_matrix(src, matrix, offset, out, order, mode, -7.3)
            expected = ndimage.affine_transform(src, matrix, offset, size, **options)
        else:
            points = guarded_copy(np.tensordot(matrix * pick(rng, [0.5, 1, -5]), np.indices(size), 1))
            at_coordinates(src, points, out, order, mode, -7.3)
            expected = ndimage.map_coordinates(src, points, **options)
        np.testing.assert_allclose(out, expected, rtol=0, atol=error if order else 0)
        assert (out[expected == -7.3] == -7.3).all() or mode != "constant"


@pytest.mark.parametrize(("mode", "order"), [("constant", 0), ("constant", 1), ("wrap", 1), ("mirror", 0)])
def test_a_position_within_a_rounding_of_an_edge_or_a_tie_is_on_scipys_side(mode, order):
    from scipy import ndimage

    rng = np.random.default_rng(0)
    src, out = rng.random((23, 61), np.float32), np.zeros((70, 70), np.float32)
    for _ in range(100):
        angle, nudge = np.pi / 2 * rng.integers(4), pick(rng, [0, 1e-15, -1e-15, 1e-11, -1e-11])
        matrix = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / pick(rng, [1, 2, 3, 10])
        offset = [pick(rng, [0, 0.5, side - 1]) + nudge for side in src.shape]
        at_matrix(src, matrix, offset, out, order, mode, -5)
        expected = ndimage.affine_transform(src, matrix, offset, out.shape, order=order, mode=mode, cval=-5)
        np.testing.assert_allclose(out, expected, rtol=0, atol=1e-6)
