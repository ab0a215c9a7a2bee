"""The oracle itself, against known values, its own calculus and the real libraries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bench.rivals import onednn_oracle
from tests import reference
from tests.reference.sampling import border_index

FILTERS = ["linear", "cubic", "lanczos", "area"]
BORDERS = ["constant", "replicate", "reflect", "reflect_101", "wrap"]
CONSTANTS = {"linear": (2, -1), "clip": (-1, 0.5), "clip_v2": (-1, 0.5), "pow": (2, 1.5), "relu": (0.1, None)}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def image(values):
    return np.asarray(values)[None, None]


def point(*position):
    return np.reshape(position, (1, 1, 1, -1))


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1, 2, 3], {}, [1, 1.25, 1.75, 2.25, 2.75, 3]),
        ([1, 2, 3], {"coordinates": "align_corners"}, [1, 1.5, 2, 2.5, 3]),
        ([1, 2, 3], {"coordinates": "align_corners"}, [1]),
        ([1, 2, 3], {"coordinates": "asymmetric"}, [1, 1.5, 2, 2.5, 3, 3]),
        (range(9), {"algorithm": "nearest"}, [1, 4, 7]),
        (range(9), {"algorithm": "nearest", "coordinates": "asymmetric"}, [0, 3, 6]),
        (range(4), {"algorithm": "nearest"}, [1, 3]),
        (range(4), {"algorithm": "nearest", "rounding": "half_down"}, [0, 2]),
        (range(2), {"algorithm": "nearest", "rounding": "floor"}, [0, 0, 0, 1]),
        (range(2), {"algorithm": "nearest", "rounding": "ceil"}, [0, 1, 1, 1]),
        ([0, 10, 0, 0, 0], {"algorithm": "area"}, [4, 2, 0]),
        (range(8), {"roi": [(2.5, 4.5)]}, [2.25, 2.75, 3.25, 3.75]),
        ([0, 0, np.inf, 0, 0, 0], {}, [0, np.inf, 0]),
    ],
)
def test_known_rows(values, options, expected):
    assert_allclose(reference.resample(image(values), [len(expected)], **options), image(expected))


def test_nearest_ties_are_exact():
    assert reference.nearest_indices(128, 160)[7] == 6
    assert reference.nearest_indices(500, 480, coordinates="asymmetric")[120] == 125
    assert list(reference.nearest_indices(2**24 + 2, 2, coordinates="align_corners")) == [0, 2**24 + 1]
    assert reference.scaled_size([88], 120 / 88) == (120,)
    assert_array_equal(reference.pick_nearest(image([2**62 + 1, -1]), [4])[0, 0, 1:3], [2**62 + 1, -1])


def test_known_integer_results():
    overshoot = reference.resample(image([0, 0, 255, 255]), [8], "cubic")
    assert_array_equal(reference.convert(overshoot, "u8"), image([0, 0, 0, 58, 197, 255, 255, 255]))
    ramp = reference.resample(image([0, 65535]), [4])
    assert_array_equal(reference.convert(ramp, "u16"), image([0, 16384, 49151, 65535]))
    smooth = reference.resample(image([[0, 255], [128, 128]]), (4, 4), "cubic", antialias=True)
    assert_allclose(smooth[0, 0, 1], [8.675, 68.394, 186.813, 246.532], atol=1e-3)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("algorithm", ["nearest", *FILTERS])
@pytest.mark.parametrize("sizes", [(1, 2), (22, 29), (26, 7), (941, 10), (10000, 1)])
def test_forward_and_backward_apply_one_normalised_matrix(rng, sizes, algorithm, antialias):
    matrix = reference.axis_matrix(*sizes, algorithm, antialias=antialias)
    x, y = (rng.normal(size=(2, 3, size)) for size in sizes)
    assert_allclose(matrix.sum(axis=1), 1)
    assert_allclose(reference.resample(x, sizes[1:], algorithm, antialias=antialias), x @ matrix.T)
    assert_allclose(reference.resample_backward(y, sizes[:1], algorithm, antialias=antialias), y @ matrix)


@pytest.mark.parametrize(
    ("border", "expected"),
    [
        ("replicate", [0, 0, 0, 4, 4, 4]),
        ("reflect", [3, 1, 0, 4, 3, 2]),
        ("reflect_101", [1, 2, 1, 3, 2, 4]),
        ("wrap", [3, 3, 4, 0, 1, 2]),
    ],
)
def test_border_rules(border, expected):
    taps = np.array([-7.0, -2, -1, 5, 6, 12])
    assert_array_equal(border_index(taps, 0, 5, border)[0], expected)
    assert_array_equal(border_index(taps, 0, 1, border)[0], 0)


@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(("x", "edge"), [(np.inf, 4), (3e38, 4), (-np.inf, 6), (np.nan, 6)])
def test_wild_positions_are_outside(algorithm, x, edge):
    src = image(np.arange(9, 0, -1).reshape(3, 3))
    assert reference.grid_sample(src, point(x, 0), algorithm) == 0
    assert reference.grid_sample(src, point(x, 0), algorithm, padding="border") == edge
    assert np.isfinite(reference.grid_sample(src, point(x, 0), algorithm, padding="reflection"))


def test_warps_map_output_to_source(rng):
    src = rng.normal(size=(2, 2, 4, 5))
    shifted = reference.warp(src, [[2, 0, 2], [0, 2, 0], [0, 0, 2]], (4, 5), fill=[7, 8])
    assert_array_equal(shifted[..., :-1], src[..., 1:])
    assert_array_equal(shifted[0, :, 0, -1], [7, 8])
    assert_array_equal(reference.warp(src, np.diag([1, 1, 0]), (4, 5), fill=3), 3)
    volume = rng.normal(size=(1, 1, 3, 4, 5))
    assert_array_equal(reference.warp(volume, np.eye(4)[:3], (3, 4, 5), "cubic"), volume)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("algorithm", ["linear", "cubic"])
@pytest.mark.parametrize("rank", [2, 3])
def test_remap_gradients_match_finite_differences(rng, rank, algorithm, border):
    src, src_step = rng.normal(size=(2, 2, 3, *[4] * rank))
    map_xy, map_step = rng.uniform(-3, 7, (2, 1, *[3] * rank, rank))
    diff_dst = rng.normal(size=(2, 3, *[3] * rank))
    options = {"algorithm": algorithm, "border": border, "fill": 2}

    def loss(t):
        return np.vdot(diff_dst, reference.remap(src + t * src_step, map_xy + t * map_step, **options))

    diff_src, diff_map = reference.remap_backward(diff_dst, src, map_xy, **options)
    slope = np.vdot(diff_src, src_step) + np.vdot(diff_map, map_step)
    assert slope == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-5)


@pytest.mark.parametrize("algorithm", reference.ACTIVATIONS)
def test_activation_slopes_match_finite_differences(rng, algorithm):
    x = rng.uniform(0.1 if algorithm in ("sqrt", "log", "pow") else -5, 5, 200)
    arguments = (algorithm, *CONSTANTS.get(algorithm, ()))
    slope = (reference.eltwise(x + 1e-6, *arguments) - reference.eltwise(x - 1e-6, *arguments)) / 2e-6
    assert_allclose(reference.eltwise_backward(None, x, *arguments), slope, atol=1e-6)
    assert np.isnan(reference.eltwise(np.nan, *arguments))
    if reference.ACTIVATIONS[algorithm].slope_from_output:
        y = reference.eltwise(x, *arguments)
        assert_allclose(reference.eltwise_backward(2, y, *arguments, use_dst=True), 2 * slope, atol=1e-6)


def test_post_ops_run_in_order():
    chain = [("sum", 2, 1), ("eltwise", "relu"), ("binary", "sub"), ("select",)]
    result = reference.apply_post_ops([1, -9, 3], chain, [2, 2, 2], [[1], [1, 1, 0], [7]])
    assert_array_equal(result, [2, -1, 7])


@pytest.mark.parametrize("layout", reference.LAYOUTS)
def test_layouts_round_trip(rng, layout):
    logical = rng.normal(size=(2, 19, 3, 4))
    array = reference.to_layout(logical, layout)
    index = {"ncsp": (17, 2, 3), "nspc": (2, 3, 17), "blocked8": (2, 2, 3, 1), "blocked16": (1, 2, 3, 1)}
    assert array[1][index[layout]] == logical[1, 17, 2, 3]
    assert_array_equal(reference.from_layout(array, layout, 19), logical)


@pytest.mark.parametrize(
    ("src", "dst", "exact", "right", "wrong"),
    [
        ("f32", "f32", 1, 1 + 1e-6, 1 + 3e-6),
        ("f32", "f32", 1, 1, np.nan),
        ("f32", "f32", np.inf, np.inf, 3e38),
        ("f64", "f64", 1, 1 + 5e-14, 1 + 2e-13),
        ("f32", "bf16", 1.003, 1, 1.0078125),
        ("u8", "f32", 1, 1.2, 1.3),
        ("u8", "u8", 1.2, 1, 2),
        ("f32", "u8", 300, 255, 44),
        ("f32", "s8", np.nan, 0, -128),
        ("s32", "s32", 1.4, 1, 2),
    ],
)
def test_accuracy_rules_separate_right_from_wrong(src, dst, exact, right, wrong):
    ones = np.ones(1, reference.DTYPES[src])
    reference.assert_accurate(np.array([right], reference.DTYPES[dst]), [exact], ones)
    with pytest.raises(AssertionError, match="1 of 1"):
        reference.assert_accurate(np.array([wrong], reference.DTYPES[dst]), [exact], ones)


def test_eltwise_rule_counts_ulps():
    reference.assert_eltwise_accurate(np.float32([1 + 4 * 2**-23]), [1], "exp")
    with pytest.raises(AssertionError, match="1 of 1"):
        reference.assert_eltwise_accurate(np.float32([1 + 5 * 2**-23]), [1], "exp")


@pytest.mark.rivals
@pytest.mark.parametrize(
    ("mode", "torch_options", "algorithm", "options"),
    [
        ("bilinear", {}, "linear", {}),
        ("bicubic", {}, "cubic", {}),
        ("bicubic", {"align_corners": True}, "cubic", {"coordinates": "align_corners"}),
        ("bilinear", {"antialias": True}, "linear", {"antialias": True}),
        ("bicubic", {"antialias": True}, "cubic", {"antialias": True}),
        ("lanczos", {"antialias": True}, "lanczos", {"antialias": True}),
    ],
)
def test_resample_matches_pytorch(rng, mode, torch_options, algorithm, options):
    torch = pytest.importorskip("torch")
    src = rng.normal(size=(2, 3, 37, 11))
    expected = torch.nn.functional.interpolate(torch.from_numpy(src), (10, 29), mode=mode, **torch_options)
    assert_allclose(reference.resample(src, (10, 29), algorithm, **options), expected, atol=1e-12)


@pytest.mark.rivals
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("algorithm", "mode", "rank"),
    [
        ("nearest", "nearest", 2),
        ("linear", "bilinear", 2),
        ("linear", "bilinear", 3),
        ("cubic", "bicubic", 2),
    ],
)
def test_grid_sample_matches_pytorch(rng, algorithm, mode, rank, padding, align_corners):
    torch = pytest.importorskip("torch")
    src = rng.normal(size=(2, 3, *[5, 8, 4][:rank]))
    # Eighths land on ties, edges and mirror points.
    grid = rng.integers(-30, 30, (2, *[9] * rank, rank)) / 8
    diff_dst = rng.normal(size=(2, 3, *[9] * rank))
    inputs = [torch.tensor(array, requires_grad=True) for array in (src, grid)]
    expected = torch.nn.functional.grid_sample(*inputs, mode, padding, align_corners)
    expected.backward(torch.from_numpy(diff_dst))

    options = {"algorithm": algorithm, "padding": padding, "align_corners": align_corners}
    assert_allclose(reference.grid_sample(src, grid, **options), expected.detach(), atol=1e-12)
    gradients = reference.grid_sample_backward(diff_dst, src, grid, **options)
    for gradient, tensor in zip(gradients, inputs, strict=True):
        assert_allclose(gradient, tensor.grad, atol=1e-12)


@pytest.mark.rivals
@pytest.mark.parametrize(
    ("algorithm", "function"),
    [
        ("elu", "elu"),
        ("soft_relu", "softplus"),
        ("logistic", "sigmoid"),
        ("swish", "silu"),
        ("mish", "mish"),
        ("hardsigmoid", "hardsigmoid"),
        ("hardswish", "hardswish"),
        ("gelu_erf", "gelu"),
        ("gelu_tanh", "gelu"),
    ],
)
def test_activations_match_pytorch(algorithm, function):
    torch = pytest.importorskip("torch")
    x = np.linspace(-15, 15, 301)
    options = {"approximate": "tanh"} if algorithm == "gelu_tanh" else {}
    expected = getattr(torch.nn.functional, function)(torch.from_numpy(x), **options)
    assert_allclose(reference.eltwise(x, algorithm), expected, atol=1e-12)


@pytest.mark.rivals
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic"])
def test_remap_matches_opencv(rng, algorithm, border):
    cv2 = pytest.importorskip("cv2")
    src = rng.normal(size=(7, 9)).astype(np.float32)
    map_xy = rng.uniform(-12, 20, (20, 20, 2)).astype(np.float32)
    flag, mode = getattr(cv2, f"INTER_{algorithm.upper()}"), getattr(cv2, f"BORDER_{border.upper()}")
    expected = cv2.remap(src, map_xy, None, flag, borderMode=mode, borderValue=2)
    result = reference.remap(image(src), map_xy[None], algorithm, border=border, fill=2)
    assert_allclose(result, image(expected), atol=1e-5)


@pytest.mark.rivals
def test_area_matches_opencv(rng):
    cv2 = pytest.importorskip("cv2")
    src = rng.normal(size=(37, 23))
    expected = cv2.resize(src, (7, 10), interpolation=cv2.INTER_AREA)
    assert_allclose(reference.resample(image(src), (10, 7), "area"), image(expected), atol=1e-6)


@pytest.mark.rivals
def test_roi_matches_pillow(rng):
    pillow = pytest.importorskip("PIL.Image")
    src = rng.normal(size=(37, 23)).astype(np.float32)
    expected = pillow.fromarray(src).resize((30, 6), pillow.LANCZOS, box=(0.5, 3.25, 20, 30.5))
    result = reference.resample(image(src), (6, 30), "lanczos", antialias=True, roi=[(3.25, 30.5), (0.5, 20)])
    assert_allclose(result, image(expected), atol=1e-6)


@pytest.mark.rivals
@pytest.mark.skipif(not onednn_oracle.is_installed(), reason="oneDNN is not installed")
@pytest.mark.parametrize("layout", reference.LAYOUTS)
@pytest.mark.parametrize("algorithm", ["nearest", "linear"])
def test_post_ops_and_gradient_match_onednn(rng, algorithm, layout):
    src, dst, other = (reference.random_array(rng, (2, 19, *size)) for size in [(7, 5), (4, 11), (4, 11)])
    chain = [("sum", 0.5), ("eltwise", "hardswish"), ("binary", "mul"), ("select",)]
    operands = [reference.random_array(rng, (1, 19, 1, 1)), (dst > 0).astype(np.int8), other]
    expected = onednn_oracle.resample(src, dst, algorithm, layout=layout, post_ops=chain, operands=operands)
    resized = reference.resample(src, (4, 11), algorithm)
    assert_allclose(reference.apply_post_ops(resized, chain, dst, operands), expected, atol=1e-5)
    gradient = onednn_oracle.resample_backward(dst, (7, 5), algorithm, layout=layout)
    assert_allclose(reference.resample_backward(dst, (7, 5), algorithm), gradient, atol=1e-5)
