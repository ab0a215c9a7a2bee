"""Sampling against PyTorch and OpenCV."""

import itertools

import numpy as np
import pytest

import jitresample as jr
from tests.sampling_problems import ALGORITHMS, BORDERS, PADDINGS

pytestmark = pytest.mark.rivals


def _grid(rng, src_size, dst_size, align_corners):
    """Half of the points are on pixel centres, edges and mirrors, where ties and clamps are decided."""
    sizes, shape = np.array(src_size[::-1]), (2, *dst_size, len(src_size))
    pixels = rng.integers(-4 * sizes, 6 * sizes, shape) / 2
    special = 2 * pixels / (sizes - 1) - 1 if align_corners else (2 * pixels + 1) / sizes - 1
    return np.where(rng.random((*shape[:-1], 1)) < 0.5, special, rng.uniform(-1.5, 1.5, shape)).astype(np.float32)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(
    ("algorithm", "rank"), [each for each in itertools.product(ALGORITHMS, [2, 3]) if each != ("cubic", 3)]
)
def test_pytorch_results_and_gradients(algorithm, rank, padding):
    torch = pytest.importorskip("torch")
    mode = {"nearest": "nearest", "linear": "bilinear", "cubic": "bicubic"}[algorithm]
    rng = np.random.default_rng(0)
    # In 2D, positions are exact with these sizes, so nothing rests on whether PyTorch's build fuses.
    sizes = (8, 16) if rank == 2 else (5, 11, 23)
    for align_corners in (False, True):
        src_size, dst_size = [size + align_corners for size in sizes], (3, 20, 33)[-rank:]
        x, diff_dst = (rng.standard_normal((2, 3, *size), np.float32) for size in (src_size, dst_size))
        grid = _grid(rng, src_size, dst_size, align_corners)
        inputs = [torch.from_numpy(each).requires_grad_() for each in (x, grid)]
        expected = torch.nn.functional.grid_sample(*inputs, mode, padding, align_corners)
        expected.backward(torch.from_numpy(diff_dst))

        memories = jr.MemoryDesc(x.shape), jr.MemoryDesc(diff_dst.shape)
        desc = jr.GridSampleDesc(*memories, algorithm, padding=padding, align_corners=align_corners)
        result = desc.create().execute(x, grid, desc.dst.empty())
        diff_src, diff_grid = desc.backward().create().execute(diff_dst, x, grid, x.copy(), grid.copy())
        np.testing.assert_allclose(result, expected.detach(), atol=2e-5)
        np.testing.assert_allclose(diff_src, inputs[0].grad, atol=2e-4)
        np.testing.assert_allclose(diff_grid, inputs[1].grad, atol=1e-3)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_opencv_remap(algorithm, border):
    cv2 = pytest.importorskip("cv2")
    rng = np.random.default_rng(0)
    x = rng.standard_normal((17, 23, 3), np.float32)
    # Some of OpenCV's paths round positions to 1/32 of a pixel, and its cubic does not repeat far outside.
    reach = 8 if algorithm == "cubic" else 50
    points = (rng.integers(-reach * 32, (17 + reach) * 32, (30, 50, 2)) / 32).astype(np.float32)
    flag, mode = getattr(cv2, f"INTER_{algorithm.upper()}"), getattr(cv2, f"BORDER_{border.upper()}")
    expected = cv2.remap(x, points, None, flag, borderMode=mode, borderValue=(1, 2, 3))
    result = jr.remap(x, points, algorithm, layout="hwc", border=border, fill=(1, 2, 3))
    np.testing.assert_allclose(result, expected, atol=2e-5)
