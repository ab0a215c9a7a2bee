"""`jr.resize`: how it reads `layout`, and what it returns."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import jitresample as jr
from tests import reference
from tests.running import assert_resized, assert_same_bits, random

SIZES = {"n": 2, "c": 3, "d": 4, "h": 9, "w": 70}
NEW_SIZES = {"d": 3, "h": 14, "w": 97}


def logical(array, axes):
    """As `(N, C, *spatial)`."""
    wanted = "nc" + "".join(axis for axis in "dhw" if axis in axes)
    padded = axes + "".join(axis for axis in "nc" if axis not in axes)
    return np.einsum(f"{padded}->{wanted}", array.reshape(array.shape + (1,) * (len(padded) - len(axes))))


@pytest.mark.parametrize(
    "layout",
    [
        "w",
        "hw",
        "dhw",
        "wc",
        "ncw",
        "hwc",
        "chw",
        "nhw",
        "nchw",
        "nhwc",
        "cdhw",
        "dhwc",
        "ndhwc",
        "whc",
        "hwcn",
    ],
)
def test_layout_names_the_axes_and_size_follows_their_order(layout):
    x = random([SIZES[axis] for axis in layout])
    result = jr.resize(x, [NEW_SIZES[axis] for axis in layout if axis in NEW_SIZES], layout=layout.upper())
    assert result.shape == tuple((SIZES | NEW_SIZES)[axis] for axis in layout)
    assert result.flags.c_contiguous
    assert_resized(logical(result, layout), logical(x, layout))


@pytest.mark.parametrize("axes", ["w", "hw", "dhw"])
def test_layout_may_be_left_out_when_every_axis_is_resampled(axes):
    x, size = random([SIZES[axis] for axis in axes]), [NEW_SIZES[axis] for axis in axes]
    assert_same_bits(jr.resize(x, size), jr.resize(x, size, layout=axes))


@pytest.mark.parametrize(
    ("shape", "arguments", "hint"),
    [
        ((9, 70, 3), {"size": (4, 4)}, "'hwc' or layout='chw'"),
        ((9, 70, 3), {"factors": 2}, "'hwc'.*'dhw'"),
        ((1, 3, 9, 70), {"size": (4, 4)}, "'nchw' or layout='nhwc'"),
        ((1, 9, 70, 3), {"size": (4, 4, 4)}, "'dhwc' or layout='cdhw'"),
    ],
)
def test_it_never_guesses_and_says_what_to_pass(shape, arguments, hint):
    with pytest.raises(jr.InvalidArgument, match=hint):
        jr.resize(random(shape), **arguments)


@pytest.mark.parametrize(("layout", "out_layout"), list(itertools.permutations(["hwc", "chw", "cwh"], 2)))
def test_the_result_may_have_another_layout_and_type(layout, out_layout):
    x, size = random([SIZES[axis] for axis in layout], "u8"), [NEW_SIZES[a] for a in layout if a != "c"]
    result = jr.resize(x, size, layout=layout, out_layout=out_layout, out_dtype=np.float32)
    assert (result.dtype, result.flags.c_contiguous) == (np.float32, True)
    assert_resized(logical(result, out_layout), logical(x, layout))


def test_channels_that_are_last_in_memory_stay_last():
    x = np.moveaxis(random((2, 9, 70, 3)), -1, 1)
    result = jr.resize(x, (14, 97), layout="nchw")
    assert np.moveaxis(result, 1, -1).flags.c_contiguous
    assert_resized(result, x)
    assert jr.resize(x, (14, 97), layout="nchw", out_layout="nchw").flags.c_contiguous


def test_channels_stay_last_whatever_the_gaps_and_only_if_all_axes_are_in_order():
    x = np.moveaxis(random((2, 9, 70, 6)), -1, 1)
    for view in (x[..., :1], x[:, ::2], x[:, ::-1, ::-1]):
        result = jr.resize(view, (14, 97), layout="nchw")
        assert np.moveaxis(result, 1, -1).flags.c_contiguous
        assert_resized(result, view)
    assert jr.resize(x.swapaxes(2, 3), (14, 97), layout="nchw").flags.c_contiguous


def test_size_factors_and_out_each_give_the_size():
    x, out = random((9, 70)), np.empty((18, 105), np.float32)
    assert jr.resize(x, out=out) is out
    assert_same_bits(jr.resize(x, np.array([18, 105])), out)
    assert_same_bits(jr.resize(x, factors=[2, 1.5]), out)


@pytest.mark.parametrize("view", [np.s_[2:16, 3:100, :3], np.s_[27::-2, :97, 2::-1]], ids=["crop", "reversed"])
def test_out_may_be_a_view_and_nothing_around_it_changes(view):
    x, canvas = random((9, 70, 3), "u8"), np.full((30, 110, 4), 7, np.uint8)
    out = jr.resize(x, (14, 97), layout="hwc", out=canvas[view])
    assert_same_bits(out, jr.resize(x, (14, 97), layout="hwc"))
    out[...] = 7
    assert (canvas == 7).all()


def test_each_call_returns_a_new_array_and_leaves_the_source_alone():
    x = random((9, 70))
    x.flags.writeable = False
    first, second = jr.resize(x, x.shape), jr.resize(x, x.shape)
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations([x, first, second], 2))
    assert first.flags.writeable


def test_a_cached_plan_serves_only_its_own_strides_and_options():
    image = random((140, 140))
    views = [image[:70, :70], image[::2, :70], image[:70, :70].copy(), image[70:, 70:]]
    options = [{}, {"coordinates": "asymmetric"}, {"roi": [[0, 50], [0, 70]]}, {"roi": [[1, 50], [0, 70]]}]
    for view, each in [*itertools.product(views, options)] * 2:
        assert_resized(jr.resize(view, (97, 97), **each)[None, None], view[None, None], **each)


@pytest.mark.parametrize("form", [float, np.float32, lambda zero: [zero], lambda zero: np.array([zero])])
def test_a_cached_plan_keeps_the_sign_of_a_zero(form):
    for zero in (0.0, -0.0, 0.0):
        outside = jr.warp(random((9, 70)), [[1, 0, -99], [0, 1, 0]], (2, 2), "nearest", fill=form(zero))
        assert_same_bits(outside, np.full((2, 2), zero, np.float32))


class Scalar:
    """Like a tensor of no axes, it can change and yet hashes."""

    ndim = 0

    def __init__(self, value):
        self.value = value

    def item(self):
        return self.value


def test_an_option_that_has_changed_in_place_gets_a_new_plan():
    x, factor = random((4, 6)), Scalar(2.0)
    assert jr.resize(x, factors=factor, antialias=Scalar(True)).shape == (8, 12)
    assert jr.resize(x, factors=[factor, 1]).shape == (8, 6)
    factor.value = 3.0
    assert jr.resize(x, factors=factor, antialias=True).shape == (12, 18)
    assert jr.resize(x, factors=[factor, 1]).shape == (12, 6)


def test_post_ops_take_operands_and_sum_takes_out():
    x, bias, out = random((1, 3, 9, 70)), random((1, 3, 1, 1)), random((1, 3, 14, 97), seed=1)
    chain = [jr.Binary("add", jr.MemoryDesc(bias.shape)), jr.Sum()]
    expected = reference.resample(x, (14, 97)) + bias + out
    assert_allclose(jr.resize(x, layout="nchw", out=out, post_ops=chain, operands=[bias]), expected, atol=1e-5)
    with pytest.raises(jr.InvalidArgument, match="out must be given"):
        jr.resize(x, (14, 97), layout="nchw", post_ops=chain, operands=[bias])


def test_a_pillow_image_is_an_array_too():
    x = random((9, 70, 3), "u8")
    assert_same_bits(*[jr.resize(each, (14, 97), layout="hwc") for each in (Image.fromarray(x), x)])


def test_the_indices_of_a_palette_are_never_blended():
    labels = Image.fromarray(random((9, 70, 3), "u8")).quantize(5)
    assert_same_bits(jr.resize(labels, (18, 140), "nearest")[::2, ::2], np.asarray(labels))
    with pytest.raises(jr.Unsupported, match="palette"):
        jr.resize(labels, (18, 140))
    with pytest.raises(jr.Unsupported, match="palette"):
        jr.warp(labels, np.eye(3), (9, 70))


def test_labels_are_refused_by_the_names_of_the_arguments():
    with pytest.raises(jr.Unsupported, match=r"^x has dtype s64"):
        jr.resize(np.zeros((9, 70), np.int64), (4, 4))
    with pytest.raises(jr.Unsupported, match=r"^the result has dtype bool"):
        jr.resize(random((9, 70)), (4, 4), out_dtype=bool)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "size, factors or out"),
        ({"size": (4, 4), "factors": 2}, "both"),
        ({"factors": ()}, r"factors.*1 to 3 axes; got \(\)"),
        ({"size": (4, 4), "anti_alias": True}, "anti_alias.*antialias"),
        ({"size": (4, 4), "algorithm": "quadratic"}, "algorithm.*linear.*quadratic"),
        ({"size": (4, 4), "out": np.zeros((4, 5), np.float32)}, r"out.*\(4, 4\).*\(4, 5\)"),
        ({"out_dtype": "u8", "out": np.zeros((4, 5), np.float32)}, "out.*uint8.*float32"),
    ],
)
def test_an_error_names_what_was_given_and_what_is_allowed(arguments, message):
    with pytest.raises(jr.InvalidArgument, match=message):
        jr.resize(random((9, 70)), **arguments)
