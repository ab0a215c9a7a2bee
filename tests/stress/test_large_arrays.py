"""Arrays past 2^31 elements and past 4 GiB. Only the pages that are written take memory."""

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.guards import zero_pages

pytestmark = pytest.mark.slow

# The shape of an image and its type: past 2^31 elements, past 2^32, and past 4 GiB with fewer than 2^31.
IMAGES = [
    ((32769, 65536, 1), "u8"),
    ((22000, 65536, 3), "u8"),
    ((16385, 65536, 1), "f32"),
    ((2100, 32768, 16), "f32"),
]
CORNER = 16


def lazy_zeros(shape, dtype):
    dtype = reference.DTYPES[dtype]
    return zero_pages(int(np.prod(shape)) * dtype.itemsize).view(dtype).reshape(shape)


def with_random_corner(shape, dtype):
    """A large image, and a copy of its last pixels."""
    image = lazy_zeros(shape, dtype)
    corner = reference.random_array(np.random.default_rng(0), (CORNER, CORNER, shape[2]), dtype)
    image[-CORNER:, -CORNER:] = corner
    return image, corner


def logical(image):
    return np.moveaxis(image, -1, 0)[None]


@pytest.mark.parametrize(("shape", "dtype"), IMAGES)
@pytest.mark.parametrize("algorithm", ["nearest", "cubic"])
def test_resize_reads_the_far_end(shape, dtype, algorithm):
    image, corner = with_random_corner(shape, dtype)
    corners = jr.resize(image, (2, 2), algorithm, layout="hwc", coordinates="align_corners")
    np.testing.assert_array_equal(corners[-1, -1], corner[-1, -1])
    assert not corners[0].any()

    roi = [(size - 10, size) for size in shape[:2]]
    result = jr.resize(image, (23, 37), algorithm, layout="hwc", roi=roi)
    exact = reference.resample(logical(corner), (23, 37), algorithm, roi=[(CORNER - 10, CORNER)] * 2)
    reference.assert_accurate(logical(result), exact, corner)

    box = (shape[0] - CORNER, shape[1] - CORNER, CORNER, CORNER)
    np.testing.assert_array_equal(
        jr.preprocess([image], (9, 9), algorithm, boxes=[box]), jr.preprocess([corner], (9, 9), algorithm)
    )


@pytest.mark.parametrize(("shape", "dtype"), IMAGES)
@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic"])
def test_sampling_reads_the_far_end(shape, dtype, algorithm):
    image, corner = with_random_corner(shape, dtype)
    last = jr.grid_sample(image, np.ones((1, 1, 2), np.float32), algorithm, layout="hwc", align_corners=True)
    reference.assert_accurate(last[0, 0], corner[-1, -1].astype(np.float64), corner, wide=True)

    origin = np.array([shape[1] - CORNER, shape[0] - CORNER])
    matrix = np.array([[0.375, 0, 3.0625], [0, 0.625, 3.0625]])
    points = reference.warp_positions(matrix, (23, 37))
    exact = reference.remap(logical(corner), points, algorithm, border="constant")
    matrix[:, 2] += origin
    options = {"layout": "hwc", "border": "constant"}
    remapped = jr.remap(image, (points[0] + origin).astype(np.float32), algorithm, **options)
    for result in (remapped, jr.warp(image, matrix, (23, 37), algorithm, **options)):
        reference.assert_accurate(logical(result), exact, corner, wide=True)


def assert_is_blocks_of(result, small):
    """Each quarter of `result` holds one of the four values of `small`."""
    for quarter, value in zip(
        [part for half in np.vsplit(result, 2) for part in np.hsplit(half, 2)], small.ravel(), strict=True
    ):
        assert quarter.min() == quarter.max() == value


def test_resize_and_sampling_write_past_4_gib_and_resize_reads_it_all():
    small, size = np.array([[10, 20], [30, 40]], np.uint8), (65538, 65536)
    large = jr.resize(small, size, "nearest")
    assert_is_blocks_of(large, small)
    np.testing.assert_array_equal(jr.resize(large, (256, 256), "area"), small.repeat(128, 0).repeat(128, 1))

    # Each centre of a pixel, from -0.5 to 1.5.
    matrix = [[2 / size[1], 0, 1 / size[1] - 0.5], [0, 2 / size[0], 1 / size[0] - 0.5]]
    assert_is_blocks_of(jr.warp(small + 1, matrix, size, "nearest", out=large), small + 1)


def test_the_gradient_of_sampling_reaches_past_4_gib():
    src, dst = jr.MemoryDesc((1, 1, 16385, 65536)), jr.MemoryDesc((1, 1, 1, 1))
    diff_src, point = lazy_zeros(src.shape, "f32"), np.array([[[[65534.25, 16384]]]], np.float32)
    jr.RemapDesc(src, dst).backward().create().execute(np.full(dst.shape, 4, np.float32), None, point, diff_src, None)
    assert diff_src[0, 0, -1, -2:].tolist() == [3, 1]
    assert diff_src.sum() == 4
