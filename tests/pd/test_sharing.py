"""Outputs that are made together, the periodic fetch and fixed sizes change no bit, and stay inside the arrays."""

import math
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.specs.resize.fetches import PeriodicFetch
from tests.problems import pick
from tests.running import ALL_ISAS, BEST_ISA_THEN_SLOW, assert_resized, assert_same_bits, random, run, spec
from tests.tuning import retuned

#: The source pixels and the outputs of a period.
PERIODS = [(1, 2), (1, 2), (1, 2), (2, 1), (2, 1), (1, 3), (1, 4), (3, 1), (4, 1), (2, 3), (3, 2), (3, 4), (2, 5)]


def resize(channels, src_size, size, layout="nspc", dtype="f32", **options):
    return jr.ResamplingDesc(
        *[jr.MemoryDesc((1, channels, *each), dtype, layout) for each in (src_size, size)], **options
    )


def draw(rng):
    periods = [pick(rng, PERIODS)] * 3 if rng.random() < 0.7 else [pick(rng, PERIODS) for _ in range(3)]
    counts = pick(rng, [2, 3]), pick(rng, [2, 3, 5]), pick(rng, [3, 5, 8, 9, 16, 17, 33, 48, 64, 65, 100, 131])
    sizes = (np.array(periods) * np.array(counts)[:, None])[-pick(rng, [1, 2, 2, 2, 3]) :].T.tolist()
    dtype = pick(rng, ["f32", "f32", "f32", "u8", "u8", "u16", "bf16", "f64"])
    algorithm = pick(rng, ["linear", "linear", "linear", "nearest", "area", "cubic"])
    is_backward = "f" in dtype and rng.random() < 0.3
    desc = resize(
        pick(rng, [1, 1, 2, 3, 3, 4, 8, 16, 21, 32]),
        *sizes,
        pick(rng, ["nspc", "nspc", "ncsp", "blocked8"]),
        dtype,
        algorithm=algorithm,
        antialias=algorithm == "linear" and rng.random() < 0.3,
        post_ops=[] if is_backward else pick(rng, [[], [], [], [jr.Eltwise("relu")], [jr.Sum()]]),
    )
    return (desc.backward(), desc.dst, desc.src) if is_backward else (desc, desc.src, desc.dst)


def check(rng, desc, read, written):
    isa = pick(rng, jr.available_isas() + jr.available_isas()[-2:] * 2)
    src, old = random(read.dims, read.dtype).copy(), random(written.dims, written.dtype)
    if read.dtype.is_float:
        src.flat[rng.integers(src.size)] = np.inf
    with retuned(), mock.patch("jitresample.pd.resize.plan.can_share", return_value=False):
        expected = run(desc, src, old=old, isa=isa)
    with retuned(**pick(rng, [{}, {"fixing_nanoseconds": 0}, {"streaming_bytes": 0}])):
        for at_end in (False, True):
            result = run(desc, src, old=old, isa=isa, threads=1, at_end=at_end)
            assert_same_bits(*[np.where(each != each, np.zeros_like(each), each) for each in (result, expected)])
            assert ((result != result) == (expected != expected)).all()


@pytest.mark.parametrize("seed", [pytest.param(each, marks=[pytest.mark.slow] * (each >= 20)) for each in range(200)])
def test_a_whole_number_ratio_has_the_bits_of_the_general_plan(seed):
    rng = np.random.default_rng(seed)
    check(rng, *draw(rng))


@pytest.mark.parametrize("seed", [pytest.param(each, marks=[pytest.mark.slow] * (each >= 6)) for each in range(60)])
def test_a_mean_that_is_summed_as_integers_has_them_too(seed):
    rng = np.random.default_rng(seed)
    size, ratios = (3, pick(rng, [67, 128, 150])), (pick(rng, [1, 2, 4]), pick(rng, [2, 4]))
    kind = "nspc", pick(rng, ["u8", "u16"])
    options = {"algorithm": pick(rng, ["linear", "area"]), "post_ops": pick(rng, [[], [], [jr.Eltwise("relu")]])}
    desc = resize(pick(rng, [1, 2, 3, 4]), np.multiply(size, ratios).tolist(), size, *kind, **options)
    assert spec(desc, "avx512").fetch.box_rows
    check(rng, desc, desc.src, desc.dst)


@pytest.mark.parametrize("isa", BEST_ISA_THEN_SLOW)
@pytest.mark.parametrize(("channels", "periods"), [(1, 9), (2, 5), (4, 3)])
@pytest.mark.parametrize(("stride", "outputs", "algorithm"), [(1, 3, "area"), (3, 1, "linear"), (2, 3, "nearest")])
def test_a_short_row_of_thirds_has_steps_that_fill_no_register(stride, outputs, algorithm, channels, periods, isa):
    desc = resize(channels, (7, stride * periods), (3, outputs * periods), dtype="u8", algorithm=algorithm)
    src = random(desc.src.dims, "u8")
    assert_resized(run(desc, src, isa=isa), src, algorithm)


@pytest.mark.parametrize("isa", ALL_ISAS)
def test_doubling_makes_two_rows_together_with_no_scratch(isa):
    planes, features = (spec(resize(channels, (9, 70), (18, 140)), isa) for channels in (1, 64))
    assert isinstance(planes.fetch, PeriodicFetch)
    assert (planes.rows_together, features.rows_together, features.fetch.together) == (2, 2, 2)
    assert planes.buffering is features.buffering is None


@pytest.mark.parametrize("dtype", ["u8", "s8", "u16", "s16", "f16", "bf16"])
@pytest.mark.parametrize(("layout", "channels", "width"), [("nspc", 65, 9), ("ncsp", 2, 17)])
def test_a_fixed_tail_of_one_element_stores_only_that(layout, channels, width, dtype):
    wider = jr.MemoryDesc((1, channels + 3, 5, width + 3), dtype, layout).empty()
    dst = jr.MemoryDesc.of(
        wider[:, :, :width, :channels] if layout == "nspc" else wider[:, :channels, :, :width], layout
    )
    src = random((1, channels, 4, 7))
    desc = jr.ResamplingDesc(jr.MemoryDesc(src.shape, "f32", layout), dst, "lanczos", post_ops=[jr.Eltwise("logistic")])
    with retuned(fixing_nanoseconds=math.inf):
        expected = run(desc, src)
    with retuned(fixing_nanoseconds=0, short_loop_vectors=channels * width):
        assert "constants of the kernel" in desc.explain()
        assert_same_bits(run(desc, src), expected)


def test_only_a_descriptor_with_much_work_in_short_rows_fixes_its_sizes():
    for size, is_fixed in ((900, 30), True), ((900, 1000), False), ((30, 30), False):
        assert ("constants of the kernel" in resize(32, (40, 40), size, "ncsp").explain()) == is_fixed
