"""A mean counts only what it covers, and is accurate as a float."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jitresample as jr
from jitresample.interop import opencv, pillow
from tests import reference
from tests.running import ALL_ISAS, describe, random, resized, run, spec


def spoilt(resize, size_in):
    """`[i, o]` tells whether a NaN at `i` spoils output `o`."""
    return np.isnan(resize(np.where(np.eye(size_in), np.nan, 1).astype(np.float32)))


def test_a_nan_spoils_only_the_mean_that_covers_it():
    signal = np.ones(12, np.float32)
    signal[3] = np.nan
    assert_allclose(jr.resize(signal, (4,), "area"), [1, np.nan, 1, 1], rtol=1e-6)


@pytest.mark.parametrize(("size_in", "size_out"), [(12, 4), (400, 300), (490, 147), (147, 490)])
def test_opencv_s_rounded_positions_leave_no_slivers(size_in, size_out):
    found = spoilt(lambda x: opencv.resize(x, (size_out, size_in), interpolation=opencv.INTER_AREA), size_in)
    covered = reference.axis_matrix(size_in, size_out, "area").T > 1e-9
    # When it enlarges, OpenCV's own rounding may put a whole output on the sample before.
    assert_array_equal(found.sum(axis=0), covered.sum(axis=0))
    assert size_out > size_in or (found == covered).all()


def test_pillow_s_box_counts_each_sample_once():
    assert (spoilt(lambda x: pillow.resize(x, (33, 150), pillow.BOX), 150).sum(axis=1) == 1).all()


@pytest.mark.rivals
def test_pytorch_s_area_and_its_gradient_spread_a_nan_as_pytorch_does():
    torch = pytest.importorskip("torch")
    from jitresample.interop.torch import interpolate

    def both_ways(function):
        x = torch.where(torch.eye(150) > 0, torch.nan, 1.0)[None].requires_grad_()
        y = function(x, 33, mode="area")
        y.backward(y.detach())
        return y.isnan(), x.grad.isnan()

    for ours, theirs in zip(both_ways(interpolate), both_ways(torch.nn.functional.interpolate), strict=True):
        assert torch.equal(ours, theirs)


@pytest.mark.rivals
def test_a_dask_chunk_counts_only_what_it_covers():
    array = pytest.importorskip("dask.array")
    from jitresample.interop.dask import resize

    found = spoilt(lambda x: resize(array.from_array(x, (150, 40)), (150, 33), "area").compute(), 150)
    assert_array_equal(found, reference.axis_matrix(150, 33, "area").T > 1e-9)


@pytest.mark.parametrize(("size_in", "size_out"), [(33, 150), (150, 33)])
def test_the_gradient_of_area_spreads_a_nan_only_over_its_output(size_in, size_out):
    desc = describe(random((1, size_out, size_in)), (size_out,), algorithm="area").backward()
    found = spoilt(lambda x: run(desc, x[None])[0], size_out)
    assert_array_equal(found, reference.axis_matrix(size_in, size_out, "area") > 1e-9)


@pytest.mark.parametrize("isa", ALL_ISAS)
def test_only_floats_with_weightless_taps_pay_for_a_mask(isa):
    for dtype, size_out, masks in [("f32", 40, True), ("f32", 30, False), ("u8", 40, False), ("u16", 40, False)]:
        desc = describe(random((1, 1, 120), dtype), (size_out,), algorithm="area", dst_dtype="f32")
        assert spec(desc, isa).masks_zeros == masks


def test_a_mean_of_bytes_may_be_a_small_fraction_of_a_level():
    image = np.zeros((200, 200), np.uint8)
    image[0] = 1
    assert jr.resize(image, (1, 1), "area", out_dtype="f32").item() == pytest.approx(0.005, rel=1e-6)


@pytest.mark.parametrize(("dtype", "layout"), [("u8", "nspc"), ("s8", "ncsp")])
def test_area_from_bytes_to_floats_has_the_accuracy_of_floats(dtype, layout):
    src = random((1, 3, 47, 61), dtype)
    result = resized(src, (19, 27), layout, algorithm="area", dst_dtype="f32")
    assert_allclose(result, reference.resample(src, (19, 27), "area"), rtol=0, atol=255e-6)
