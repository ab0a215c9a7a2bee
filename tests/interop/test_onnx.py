import importlib

import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import onnx as front

from .helpers import assert_close, noise, sizes

TRANSFORMS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]


@pytest.fixture
def onnx():
    # Earlier references place align_corners and tf_crop_and_resize samples differently.
    return pytest.importorskip("onnx", minversion="1.24")


def run_reference(onnx, operator, inputs, attributes):
    from onnx.reference import ReferenceEvaluator

    names = [name if value is not None else "" for name, value in inputs.items()]
    node = onnx.helper.make_node(operator, names, ["Y"], **attributes)
    return ReferenceEvaluator(node).run(None, {name: inputs[name] for name in names if name})[0]


@pytest.mark.rivals
@pytest.mark.parametrize(
    ("operator", "function", "count"), [("Resize", "resize", 39), ("GridSample", "grid_sample", 18)]
)
def test_node_cases(onnx, operator, function, count):
    # The public collector would generate the cases of every operator.
    importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
    generated = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
    cases = [case for case in generated if [node.op_type for node in case.model.graph.node] == [operator]]
    assert len(cases) >= count
    for case in cases:
        (node,) = case.model.graph.node
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        for inputs, (expected,) in case.data_sets:
            by_name = dict(zip([each.name for each in case.model.graph.input], inputs, strict=True))
            result = getattr(front, function)(*map(by_name.get, node.input), **attributes)
            np.testing.assert_allclose(result, expected, case.rtol, case.atol, err_msg=case.name, strict=True)


@pytest.mark.rivals
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_against_the_reference(onnx, rng, mode, transform):
    for trial in range(4):
        dtype, tolerance = [("f4", 1e-5), ("u1", 1)][trial // 3]
        rank = rng.integers(1, 7)
        x = noise(rng, [side + 2 for side in sizes(rng, rank, 24 // rank)], dtype)
        axes = rng.choice(rank, rng.integers(1, rank + 1), replace=False)
        inputs = {"X": x, "roi": None, "scales": None, "sizes": None}
        attributes = {
            "mode": mode,
            "coordinate_transformation_mode": transform,
            "axes": (axes - rank * rng.integers(2)).tolist(),
            "nearest_mode": str(rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])),
            "antialias": int(mode != "nearest" and rng.integers(2)),
            "exclude_outside": int(mode != "nearest" and rng.integers(2)),
            "cubic_coeff_a": float(rng.choice([-0.5, -0.75])),
            "extrapolation_value": 7.0,
        }
        if rng.integers(2):
            inputs["scales"] = rng.choice([0.4, 0.5, 0.75, 1, 1.3, 2], len(axes)).astype(np.float32)
        else:
            inputs["sizes"] = np.array(sizes(rng, len(axes), 24 // rank)) + 1
            attributes["keep_aspect_ratio_policy"] = str(rng.choice(["stretch", "not_larger", "not_smaller"]))
        if transform == "tf_crop_and_resize":
            inputs["roi"] = rng.uniform(-0.2, 1.2, 2 * len(axes)).astype(np.float32)
        expected = run_reference(onnx, "Resize", inputs, attributes)
        note = x.shape, [*inputs.values()][1:], attributes
        assert_close(front.resize(**inputs, **attributes), expected, tolerance * (mode != "nearest"), note)


def test_defaults_round_ties_down():
    assert front.resize(np.arange(4), sizes=[2]).tolist() == [0, 2]


def test_batch_and_channels_are_axes_like_any_other(rng):
    x = noise(rng, (2, 3, 2, 3), "i8")
    expected = x.repeat(2, 0).repeat(2, 1).repeat(2, 2).repeat(2, 3)
    assert np.array_equal(front.resize(x, np.float32([]), np.float32([2] * 4)), expected)


def test_unchanged_and_empty():
    x = np.ones((2, 3), np.float32)
    same = front.resize(x, scales=[1, 1], mode="linear")
    assert np.array_equal(same, x)
    assert not np.shares_memory(same, x)
    assert front.resize(x[:0], scales=[1, 2]).shape == (0, 6)
    assert front.resize(x, scales=[0.1, 2]).shape == (0, 6)


def test_crop_fills_the_outside():
    options = {"mode": b"linear", "coordinate_transformation_mode": b"tf_crop_and_resize"}
    result = front.resize(np.uint8([10, 30]), [1.5, -0.5], None, [5], extrapolation_value=300, **options)
    assert result.tolist() == [255, 30, 20, 10, 255]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"sizes": None}, jr.InvalidArgument, "neither"),
        ({"scales": [1, 2]}, jr.InvalidArgument, "both"),
        ({"sizes": [3]}, jr.InvalidArgument, "sizes"),
        ({"sizes": None, "scales": [1, -1]}, jr.InvalidArgument, "scales"),
        ({"sizes": None, "scales": [1, 1e30]}, jr.InvalidArgument, "2\\^27"),
        ({"sizes": [1, 2**27], "keep_aspect_ratio_policy": "not_smaller"}, jr.InvalidArgument, "2\\^27"),
        ({"axes": [0, -2]}, jr.InvalidArgument, "axes"),
        ({"axes": [0, 2]}, jr.InvalidArgument, "axes"),
        ({"mode": "area"}, jr.InvalidArgument, "mode"),
        ({"coordinate_transformation_mode": "tf_crop_and_resize"}, jr.InvalidArgument, "roi"),
        ({"coordinate_transformation_mode": "tf_half_pixel_for_nn"}, jr.Unsupported, "tf_half_pixel_for_nn"),
        ({"colour": 1}, jr.Unsupported, "colour"),
        ({"X": np.zeros((4, 2), np.int64), "mode": "linear"}, jr.Unsupported, "int64"),
    ],
)
def test_resize_errors(arguments, error, words):
    with pytest.raises(error, match=words):
        front.resize(**{"X": np.zeros((4, 2), np.float32), "sizes": [3, 3], **arguments})


@pytest.mark.rivals
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample_against_the_reference(onnx, rng, mode, padding):
    for rank, aligned in [(1, 0), (2, 0), (2, 1), (3, 1)]:
        x = noise(rng, (2, 1, *[4] * rank), "f4")
        # Sixteenths put many points on ties and on edges.
        grid = (rng.integers(-40, 41, (2, *[(40,), (6, 7), (2, 3, 2)][rank - 1], rank)) / 16).astype(np.float32)
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
        expected = run_reference(onnx, "GridSample", {"X": x, "grid": grid}, attributes)
        assert_close(front.grid_sample(x, grid, **attributes), expected, 1e-5, (rank, aligned))


@pytest.mark.parametrize(
    ("x", "grid", "attributes", "error", "words"),
    [
        ((1, 1, 4, 4), (1, 2, 2, 3), {}, jr.InvalidArgument, "grid"),
        ((2, 1, 4, 4), (1, 2, 2, 2), {}, jr.InvalidArgument, "grid"),
        ((1,) * 6, (1, 1, 1, 1, 1, 4), {}, jr.Unsupported, "3 spatial"),
        ((1, 1, 4), (1, 2, 1), {"padding_mode": "wrap"}, jr.InvalidArgument, "padding_mode"),
        ((1, 1, 4), (1, 2, 1), {"fill": 1}, jr.Unsupported, "fill"),
    ],
)
def test_grid_sample_errors(x, grid, attributes, error, words):
    with pytest.raises(error, match=words):
        front.grid_sample(np.zeros(x), np.zeros(grid), **attributes)
