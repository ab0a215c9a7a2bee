"""The accuracy rules for each pair of types."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jitresample as jr
from tests import reference
from tests.running import (
    BEST_ISA_THEN_SLOW,
    FILTERS,
    ISAS,
    assert_resized,
    assert_same_bits,
    in_turn,
    random,
    resized,
)

PAIRS = list(itertools.product(reference.DTYPES, repeat=2))
LABELS = ["bool", "uint32", "int64", "uint64"]


def spanning(shape, src_dtype, dst_dtype):
    """Random data that fills the narrower of two types, and passes its ends where the source can."""
    src, dst = reference.DTYPES[src_dtype], reference.DTYPES[dst_dtype]
    if src.kind in "iu" and (dst.kind not in "iu" or dst.itemsize >= src.itemsize):
        return random(shape, src)
    peak = min(np.iinfo(dst).max, 1e4 if src_dtype == "f16" else np.inf) if dst.kind in "iu" else 1
    return reference.convert(random(shape, "f64") * peak, src)


def random_bits(shape, dtype):
    """Every bit pattern is as likely as any other: NaNs with payloads and denormals too."""
    dtype = reference.dtypes.numpy_dtype(dtype)
    bits = random(shape, f"uint{8 * dtype.itemsize}")
    return bits % 2 == 1 if dtype.kind == "b" else bits.view(dtype)


@pytest.mark.parametrize(
    ("src_dtype", "dst_dtype", "turn"),
    [
        pytest.param(*pair, index + shift, marks=[pytest.mark.slow] * (shift > 0))
        for index, pair in enumerate(PAIRS)
        for shift in range(len(ISAS))
    ],
)
def test_each_pair_of_types(src_dtype, dst_dtype, turn):
    src, layout = spanning((1, 19, 7, 37), src_dtype, dst_dtype), in_turn(reference.LAYOUTS, turn // 3)
    options = in_turn([FILTERS["linear"], FILTERS["cubic"], FILTERS["nearest"]], turn)
    result = resized(src, (11, 67), layout, dst_dtype=dst_dtype, isa=in_turn(ISAS, turn), **options)
    assert_resized(result, src, **options)


@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
@pytest.mark.parametrize("dtype", ["u8", "s8", "u16", "s16", "s32", "f16", "bf16"])
def test_conversion_rounds_to_even_saturates_and_takes_nan_to_zero(dtype, isa):
    edges = np.add.outer(2.0 ** np.array([0, 7, 8, 11, 15, 16, 31, 32]), np.arange(-2, 2.5, 0.5)).ravel()
    values = np.array([*edges, 65519, 65520, 3.4e38, 6e-8, 3e-8, 2e-8, 1e-40, np.inf, np.nan], np.float32)
    src = np.concatenate([values, -values])[None, None]
    result = resized(src, src.shape[2:], dst_dtype=dtype, isa=isa)
    assert_array_equal(result.astype(np.float64), reference.convert(src, dtype).astype(np.float64))


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_every_16_bit_float_is_read_exactly(dtype, isa):
    src = np.arange(2**16, dtype=np.uint16).view(reference.DTYPES[dtype])[None, None]
    assert_array_equal(resized(src, (2**16,), dst_dtype="f32", isa=isa), src.astype(np.float32))


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_16_bit_float_result_is_the_f32_result_rounded_once(dtype):
    src = random((1, 2, 9, 40), dtype)
    wide = resized(src, (14, 70), algorithm="cubic", dst_dtype="f32")
    assert_same_bits(resized(src, (14, 70), algorithm="cubic"), wide.astype(src.dtype))


@pytest.mark.parametrize(("index", "dtype"), list(enumerate([*reference.DTYPES, *LABELS])))
def test_nearest_copies_bits(index, dtype):
    src, isa = random_bits((1, 3, 9, 40), dtype), in_turn(ISAS, index)
    result = resized(src, (14, 70), in_turn(["ncsp", "nspc"], index), algorithm="nearest", isa=isa)
    assert_same_bits(result, reference.pick_nearest(src, (14, 70)))


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "f64"])
def test_a_resize_that_filters_no_axis_copies_bits(dtype):
    src = random_bits((1, 3, 90, 400), dtype)
    for options in FILTERS.values():
        assert_same_bits(resized(src, (90, 400), **options), src)


@pytest.mark.parametrize("dtype", LABELS)
@pytest.mark.parametrize("algorithm", ["linear", "cubic", "lanczos", "area"])
def test_labels_are_not_filtered(dtype, algorithm):
    with pytest.raises(jr.Unsupported, match="nearest"):
        jr.resize(np.zeros((4, 4), dtype), (8, 8), algorithm)
    with pytest.raises(jr.Unsupported, match="nearest"):
        jr.resize(np.zeros((4, 4), np.float32), (8, 8), algorithm, out_dtype=dtype)


@pytest.mark.parametrize(
    ("name", "src_size", "size"),
    [
        ("linear", (23, 70), (41, 111)),
        ("cubic", (41, 70), (23, 111)),
        ("lanczos-antialias", (50, 300), (23, 70)),
        ("area", (3, 30000), (2, 23)),
    ],
)
def test_u8_bytes_are_the_same_on_every_isa_layout_and_thread_count(name, src_size, size):
    src = random((2, 3, *src_size), "u8")
    expected = resized(src, size, isa="generic", threads=1, **FILTERS[name])
    assert_resized(expected, src, **FILTERS[name])
    ways = [*itertools.product(ISAS, ["nspc"]), *itertools.product(ISAS[-1:], ["ncsp", "blocked8"])]
    for (isa, layout), threads in itertools.product(ways, [1, 3]):
        assert_same_bits(resized(src, size, layout, isa=isa, threads=threads, **FILTERS[name]), expected)


@pytest.mark.parametrize("dtype", ["u8", "f32", "f16"])
@pytest.mark.parametrize(("name", "size"), [("linear", (451, 700)), ("cubic-antialias", (97, 131))])
def test_bits_are_the_same_at_any_thread_count(dtype, name, size):
    src = random((1, 3, 300, 400), dtype)
    alone = resized(src, size, "nspc", threads=1, **FILTERS[name])
    for threads in (2, 3, 7):
        assert_same_bits(resized(src, size, "nspc", threads=threads, **FILTERS[name]), alone)


@pytest.mark.parametrize("dtype", ["u8", "s8", "u16", "s16"])
@pytest.mark.parametrize(
    ("name", "size"),
    [("linear", (400, 400)), ("linear", (100, 100)), ("linear", (311, 173)), ("cubic-antialias", (131, 173))],
)
def test_integer_results_are_unbiased(dtype, name, size):
    """At 2 to 1 a quarter of all results are ties, so rounding those up would add an eighth of a level."""
    src = random((1, 1, 200, 200), dtype)
    exact = reference.resample(src, size, **FILTERS[name])
    assert abs(reference.rounding_bias(resized(src, size, **FILTERS[name]), exact)) < 0.02


@pytest.mark.parametrize("dtype", ["u8", "s8", "u16", "s16", "s32"])
@pytest.mark.parametrize("name", ["cubic", "lanczos-antialias"])
def test_the_ends_of_an_integer_type_stay_constant(dtype, name):
    limits = np.iinfo(reference.DTYPES[dtype])
    src = np.empty((2, 1, 50, 310), limits.dtype)
    src[0], src[1] = limits.min, limits.max
    assert_array_equal(resized(src, (7, 70), **FILTERS[name]), src[..., :7, :70])


@pytest.mark.parametrize("dtype", ["u8", "s8"])
@pytest.mark.parametrize("options", [{"algorithm": "lanczos"}, {"algorithm": "cubic", "cubic_a": -3}])
def test_the_worst_overshoot_does_not_wrap_in_fixed_point(dtype, options):
    limits = np.iinfo(reference.DTYPES[dtype])
    src = np.where(random((2, 1, 12, 12, 40)) > 0, limits.max, limits.min).astype(limits.dtype)
    assert_resized(resized(src, (19, 19, 70), dst_dtype="f32", **options), src, **options)
