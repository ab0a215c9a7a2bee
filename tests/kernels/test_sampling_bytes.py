"""8-bit samples depend on neither the ISA nor the tiles, at positions that no float holds exactly."""

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.tuning import as_if_large

SIZE = (300, 700)
# Decimal fractions put many positions within a rounding error of a tie, or of a step of the weights.
AFFINE = np.array([[0.9, -0.3, 40.1], [0.1, 1.1, -50.3]])
PERSPECTIVE = np.vstack([AFFINE, [1e-4, -2e-4, 1.1]])
# The kind, the source's type, the algorithm and the options; and the matrix, if there is one.
CASES = {
    "nearest": (jr.WarpDesc, "u8", "nearest", {}, AFFINE),
    "fixed point": (jr.WarpDesc, "u8", "linear", {"border": "reflect"}, AFFINE),
    "cubic": (jr.WarpDesc, "u8", "cubic", {"border": "replicate"}, AFFINE),
    "perspective": (jr.WarpDesc, "u8", "linear", {"fill": 0.5}, PERSPECTIVE),
    "from floats": (jr.RemapDesc, "f32", "linear", {}, None),
    "grid": (jr.GridSampleDesc, "u8", "linear", {}, None),
}


def sampled(name, isa):
    kind, dtype, algorithm, options, matrix = CASES[name]
    desc = kind(jr.MemoryDesc((1, 1, *SIZE), dtype), jr.MemoryDesc((1, 1, *SIZE), "u8"), algorithm, **options)
    src = np.random.default_rng(0).integers(256, size=desc.src.shape).astype(reference.DTYPES[dtype])
    points = reference.warp_positions(AFFINE[None], SIZE)
    if kind is jr.GridSampleDesc:
        # Just below a power of two, a fused position keeps one more bit.
        points = np.random.default_rng(1).uniform(512, 513, points.shape) / SIZE[::-1] - 1
    positions = points.astype(np.float32) if matrix is None else matrix
    return desc.create(isa).execute(src, positions, desc.dst.empty())


@pytest.mark.parametrize("name", CASES)
def test_bytes_are_the_same_on_every_isa(name):
    expected = sampled(name, "generic")
    for isa in jr.available_isas()[1:]:
        np.testing.assert_array_equal(sampled(name, isa), expected, err_msg=isa)


@pytest.mark.parametrize("name", ["nearest", "fixed point"])
def test_bytes_are_the_same_in_any_tiles(name):
    expected = sampled(name, None)
    with as_if_large():
        np.testing.assert_array_equal(sampled(name, None), expected)
