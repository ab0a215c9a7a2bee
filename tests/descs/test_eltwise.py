"""`EltwiseDesc` against the float64 reference: each function over the whole float range, and the options."""

import math
import pickle

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.running import BEST_ISA_THEN_SLOW, ISAS

ALGORITHMS = [name for name in reference.ACTIVATIONS if name != "clip_v2"]
FROM_DST = ["relu", "elu", "tanh", "sqrt", "logistic", "exp", "clip"]
# Each is exact in float32. The first pair of a function is the one for tests that need only one.
CONSTANTS = {
    "relu": [(None, None), (0.125, None), (2.5, None), (-1, None)],
    "elu": [(None, None), (1.75, None)],
    "linear": [(-0.75, 2)],
    "soft_relu": [(None, None), (0.25, None), (-2, None)],
    "pow": [(1.5, 2), (1, 3), (-2, -1), (1, -2), (1, 0.375), (0.5, -1.5), (1, 21), (2**-30, 2)],
    "clip": [(-1, 3), (0, math.inf), (-math.inf, math.inf), (1, 1)],
    "swish": [(None, None), (1.75, None), (-0.5, None)],
    "hardsigmoid": [(None, None), (-0.25, 0.75)],
    "hardswish": [(None, None), (0.25, 0.75)],
}
NO_CONSTANTS = [(None, None)]


def whole_range(dtype):
    """Special values, every binade, and dense samples where the functions bend, overflow and underflow."""
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    special = [0, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, 0.5, 1, 1.5, 2, 2.5, 3]
    exponents = rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 0.001, 3000)
    dense = [rng.uniform(0, stop, 1500) for stop in (1, 5, 25, 110, 760)]
    magnitudes = np.concatenate([special, 2.0**exponents, *dense]).astype(dtype)
    return np.concatenate([magnitudes, -magnitudes])


WHOLE_RANGE = {dtype: whole_range(dtype) for dtype in (np.float32, np.float64)}


def describe(x, *function):
    return jr.EltwiseDesc(jr.MemoryDesc((1, 1, x.size), x.dtype), *function)


def forward(x, *function, isa=None):
    src = x.reshape(1, 1, -1)
    return describe(x, *function).create(isa=isa).execute(src, np.empty_like(src)).ravel()


def slope(x, *function, isa=None, use_dst=False):
    data = x.reshape(1, 1, -1)
    diff_src = np.empty_like(data)
    describe(x, *function).backward(use_dst=use_dst).create(isa=isa).execute(None, data, diff_src)
    return diff_src.ravel()


def assert_same_bits(result, expected):
    expected = np.asarray(expected, result.dtype)
    np.testing.assert_array_equal(result, expected)
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(result[is_number]), np.signbit(expected[is_number]))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
def test_forward_over_the_float32_range(algorithm, isa):
    x = WHOLE_RANGE[np.float32]
    for constants in CONSTANTS.get(algorithm, NO_CONSTANTS):
        exact = reference.eltwise(x, algorithm, *constants)
        reference.assert_eltwise_accurate(forward(x, algorithm, *constants, isa=isa), exact, algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
def test_derivative_over_the_float32_range(algorithm, isa):
    x = WHOLE_RANGE[np.float32]
    for constants in CONSTANTS.get(algorithm, NO_CONSTANTS):
        exact = reference.eltwise_backward(None, x, algorithm, *constants)
        reference.assert_eltwise_accurate(slope(x, algorithm, *constants, isa=isa), exact, algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("isa", [None, pytest.param("generic", marks=pytest.mark.slow)])
def test_float64_keeps_its_precision(algorithm, isa):
    x = WHOLE_RANGE[np.float64]
    # The reference forms a x and x^b in float64, so it overflows early with some of the later constants.
    constants = CONSTANTS.get(algorithm, NO_CONSTANTS)[0]
    values = reference.eltwise(x, algorithm, *constants)
    slopes = reference.eltwise_backward(None, x, algorithm, *constants)
    floor = 1e-307 if algorithm in ("tanh", "exp", "log", "logistic", "pow") else 1e-15
    np.testing.assert_allclose(forward(x, algorithm, *constants, isa=isa), values, 1.5e-15, floor)
    np.testing.assert_allclose(slope(x, algorithm, *constants, isa=isa), slopes, 1.5e-15, floor)


@pytest.mark.parametrize("beta", [1, 3, -2, 0.3, -1.7, 21, -22, 1e-5])
def test_float64_pow_loses_no_precision_to_a_large_logarithm(beta):
    x = WHOLE_RANGE[np.float64]
    exact = reference.eltwise(x, "pow", 1, beta)
    np.testing.assert_allclose(forward(x, "pow", 1, beta), exact, (3 + abs(beta)) * 2.0**-52, 1e-322)


@pytest.mark.parametrize("algorithm", FROM_DST)
def test_derivative_from_the_output(algorithm):
    constants = CONSTANTS.get(algorithm, NO_CONSTANTS)[0]
    y = forward(WHOLE_RANGE[np.float32], algorithm, *constants)
    exact = reference.eltwise_backward(None, y, algorithm, *constants, use_dst=True)
    reference.assert_eltwise_accurate(slope(y, algorithm, *constants, use_dst=True), exact, algorithm)


@pytest.mark.parametrize("isa", ISAS)
def test_tanh_is_odd_and_saturates_at_one(isa):
    x = WHOLE_RANGE[np.float32]
    y = forward(x, "tanh", isa=isa)
    assert_same_bits(forward(-x, "tanh", isa=isa), -y)
    assert np.nanmax(np.abs(y)) == 1
    assert_same_bits(y[np.abs(x) < 1e-5], x[np.abs(x) < 1e-5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (("relu",), [-np.inf, -1, np.inf, np.nan], [0, 0, np.inf, np.nan]),
        (("relu", 0.5), [-np.inf, -1, -0.0], [-np.inf, -0.5, -0.0]),
        (("elu",), [-np.inf, -0.0, 0], [-1, -0.0, 0]),
        (("exp",), [-np.inf, 0, np.inf], [0, 1, np.inf]),
        (("log",), [-1, -0.0, 0, 1, np.inf], [np.nan, -np.inf, -np.inf, 0, np.inf]),
        (("logistic",), [-np.inf, -0.0, 0, np.inf], [0, 0.5, 0.5, 1]),
        (("round",), [-0.5, 0.5, 1.5, 2.5, 2**23 + 1], [-0.0, 0, 2, 2, 2**23 + 1]),
        (("hardsigmoid",), [-3, 3], [0, 1]),
        (("pow", 1, 3), [-np.inf, -2, -0.0, 0, 1], [-np.inf, -8, -0.0, 0, 1]),
        (("pow", 1, -1), [-np.inf, -0.0, 0, 4], [-0.0, -np.inf, np.inf, 0.25]),
        (("pow", 1, 0.5), [-np.inf, -1, -0.0, 4], [np.inf, np.nan, 0, 2]),
        (("pow", 2, 0), [-np.inf, -3, 0, np.inf, np.nan], [2, 2, 2, 2, np.nan]),
        (("pow", 1, 1e38), [-2, -1, 0.5, 1, 1.0001], [np.inf, 1, 0, 1, np.inf]),
        *[
            ((gated,), [-np.inf, -0.0, 0, np.inf], [0, -0.0, 0, np.inf])
            for gated in ("swish", "mish", "hardswish", "gelu_erf", "gelu_tanh")
        ],
    ],
)
def test_special_values(function, x, expected, dtype):
    # Repeated to the length of the other tests, whose kernels then serve.
    size = WHOLE_RANGE[dtype].size
    assert_same_bits(forward(np.resize(np.array(x, dtype), size), *function), np.resize(expected, size))


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("layout", reference.LAYOUTS)
def test_layouts_in_place_keep_padding_zero(layout, isa):
    x = np.random.default_rng(1).normal(size=(2, 5, 3, 7)).astype(np.float32)
    data = reference.to_layout(x, layout, padding=np.nan)
    jr.EltwiseDesc(jr.MemoryDesc(x.shape, "f32", layout), "logistic").create(isa=isa).execute(data, data)
    result = reference.from_layout(data, layout)
    reference.assert_eltwise_accurate(result[:, :5], reference.eltwise(x, "logistic"), "logistic")
    assert not result[:, 5:].any()


@pytest.mark.parametrize("width", [1, 3, 8, 13, 37, 100])
def test_in_place_applies_the_function_once_at_any_length(width):
    data = np.arange(width, dtype=np.float32).reshape(1, 1, -1)
    describe(data, "linear", 2, 1).create().execute(data, data)
    np.testing.assert_array_equal(data.ravel(), 2 * np.arange(width) + 1)


@pytest.mark.parametrize("layout", reference.LAYOUTS)
@pytest.mark.parametrize("use_dst", [False, True])
def test_backward_may_overwrite_the_incoming_gradient(layout, use_dst):
    gradient, x = np.random.default_rng(2).uniform(-1, 1, (2, 2, 5, 3, 7)).astype(np.float32)
    diff, data = (reference.to_layout(each, layout, padding=np.nan) for each in (gradient, x))
    desc = jr.EltwiseDesc(jr.MemoryDesc(x.shape, "f32", layout), "tanh").backward(use_dst=use_dst)
    desc.create().execute(diff, data, diff)
    result = reference.from_layout(diff, layout)
    exact = reference.eltwise_backward(gradient, x, "tanh", use_dst=use_dst)
    np.testing.assert_allclose(result[:, :5], exact, rtol=1e-6)
    assert not result[:, 5:].any()


@pytest.mark.parametrize("dtype", ["f16", "bf16", "s32", "s16", "u16", "s8", "u8"])
def test_other_types_round_and_saturate_once(dtype):
    memory = jr.MemoryDesc((1, 1, 256), dtype)
    src = memory.empty()
    src[0, 0] = reference.convert(np.arange(-128.0, 128), src.dtype)
    result = jr.EltwiseDesc(memory, "linear", 300.5, -0.5).create().execute(src, memory.empty())
    expected = reference.convert(reference.eltwise(src, "linear", 300.5, -0.5), src.dtype)
    np.testing.assert_array_equal(result.astype(np.float64), expected.astype(np.float64))


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_backward_of_16_bit_floats(dtype):
    memory = jr.MemoryDesc((1, 3, 11), dtype)
    gradient, x = np.random.default_rng(3).normal(size=(2, *memory.shape)).astype(memory.empty().dtype)
    diff_src = memory.empty()
    jr.EltwiseDesc(memory, "gelu_erf").backward().create().execute(gradient, x, diff_src)
    reference.assert_eltwise_accurate(diff_src, reference.eltwise_backward(gradient, x, "gelu_erf"), "gelu_erf")


def test_constants_are_not_part_of_the_code():
    memory = jr.MemoryDesc((1, 1, 64))
    for algorithm, first, second in [("relu", (0,), (0.1,)), ("pow", (1, 2), (3, -0.5))]:
        one, other = (jr.EltwiseDesc(memory, algorithm, *constants) for constants in (first, second))
        assert one.llvm_ir() == other.llvm_ir()


@pytest.mark.parametrize("isa", ["generic", "sse41", "avx512", "neon"])
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_no_function_calls_a_library(dtype, isa):
    chain = [jr.Eltwise(name, *CONSTANTS.get(name, NO_CONSTANTS)[0]) for name in ALGORITHMS]
    memory = jr.MemoryDesc((1, 1, 64), dtype)
    assembly = jr.ResamplingDesc(memory, memory, post_ops=chain).assembly(isa)
    mnemonics = {line.split()[0] for line in assembly.splitlines() if line.strip()}
    assert not mnemonics & {"call", "callq", "bl", "blr"}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_descriptors_survive_pickling(algorithm):
    for constants in CONSTANTS.get(algorithm, NO_CONSTANTS):
        desc = jr.EltwiseDesc(jr.MemoryDesc((1, 2, 3)), algorithm, *constants)
        for each in (desc, desc.backward(), jr.Eltwise(algorithm, *constants)):
            assert pickle.loads(pickle.dumps(each)) == each


def test_onednn_spellings_name_the_same_function():
    assert jr.Eltwise("eltwise_clip_v2", 0, 6) == jr.Eltwise("Clip_V2", 0, 6) == jr.Eltwise("clip", 0, 6)
    assert jr.Eltwise("ELTWISE_RELU") == jr.Eltwise("relu", 0)


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (("sigmoid",), "algorithm"),
        (("eltwise_",), "algorithm"),
        ((None,), "algorithm"),
        (("linear",), "alpha"),
        (("linear", 1), "beta"),
        (("pow", None, 2), "alpha"),
        (("clip", 0), "beta"),
        (("clip", 1, 0), "beta"),
        (("clip", math.nan, 1), "alpha"),
        (("soft_relu", 0), "alpha"),
        (("relu", math.inf), "alpha"),
        (("relu", "0.1"), "alpha"),
    ],
)
def test_bad_functions_are_refused(function, argument):
    with pytest.raises(jr.InvalidArgument, match=f"^{argument} must be"):
        jr.EltwiseDesc(jr.MemoryDesc((1, 1, 4)), *function)


def test_use_dst_is_refused_where_the_output_does_not_give_the_slope():
    for function in [("gelu_erf",), ("square",), ("relu", -1), ("elu", -1)]:
        with pytest.raises((jr.InvalidArgument, jr.Unsupported), match="use_dst"):
            jr.EltwiseDesc(jr.MemoryDesc((1, 1, 4)), *function).backward(use_dst=True)
