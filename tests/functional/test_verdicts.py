"""`reduce="argmax"` and `threshold`."""

import pickle
import tracemalloc

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.guards import guarded_copy, guarded_empty
from tests.isolation import isolated
from tests.running import FILTERS, ISAS, in_turn, laid_out, plan, random
from tests.tuning import as_if_large, with_open_families

LAYOUTS = ["chw", "nhwc", "ncdhw", "dhwc", "wc"]


def draw(seed):
    rng, layout = np.random.default_rng(seed), in_turn(LAYOUTS, seed)
    channels, longest = in_turn([21, 2, 60, 1, 3, 300, 8], seed), {1: 200, 2: 40, 3: 12}[len(layout.strip("nc"))]
    shape = [{"n": 2, "c": channels}.get(axis) or rng.integers(2, longest) for axis in layout]
    size = [int(rng.integers(1, 3 * longest)) for axis in layout if axis in "dhw"]
    x = guarded_copy(random(shape, in_turn(["f32", "f32", "u8", "f32", "f64", "s16"], seed), seed))
    return x, size, {"layout": layout, **in_turn(list(FILTERS.values()), seed + 1)}


def exact(x, size, layout, **options):
    """The float64 resize, with the axes of `x`."""
    added = [axis for axis in "nc" if axis not in layout]
    letters = [*layout, *added]
    order = [letters.index(axis) for axis in "ncdhw" if axis in letters]
    resized = reference.resample(x[(..., *[None] * len(added))].transpose(order), size, **options)
    return resized.transpose(np.argsort(order))[(..., *[0] * len(added))]


def check(x, size, options):
    axis, values = options["layout"].index("c"), exact(x, size, **options)
    level = float(np.median(values))
    indices, mask = jr.resize(x, size, reduce="argmax", **options), jr.resize(x, size, threshold=level, **options)
    assert (indices.dtype, mask.dtype) == (np.uint8 if x.shape[axis] <= 256 else np.int32, bool)
    assert mask.view(np.uint8).max() <= 1
    if x.dtype == np.uint8:
        resized = jr.resize(x, size, **options)
        np.testing.assert_array_equal(indices, resized.argmax(axis))
        np.testing.assert_array_equal(mask, resized > level)
        return
    margin = 1.5 if x.dtype == np.int16 else 2e-5 * np.abs(x).max()
    values = reference.dtypes.saturate(values, x.dtype) if x.dtype == np.int16 else values
    chosen = np.take_along_axis(values, np.expand_dims(indices, axis).astype(int), axis)
    assert (chosen >= values.max(axis, keepdims=True) - margin).all()
    assert ((mask == (values > level)) | (np.abs(values - level) < margin)).all()


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 60))])
def test_they_agree_with_the_reference_with_every_buffer_guarded(seed, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", ISAS[-1 - seed // 4 % len(ISAS)])
    with as_if_large(), isolated(at_end=seed % 3 > 0):
        check(*draw(seed))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_family_gives_the_same(seed):
    x, size, options = draw(seed)
    verdicts = [{"reduce": "argmax"}, {"threshold": 0.25}]
    expected = [jr.resize(x, size, **verdict, **options) for verdict in verdicts]
    with with_open_families():
        for verdict, wanted in zip(verdicts, expected, strict=True):
            np.testing.assert_array_equal(jr.resize(x, size, **verdict, **options), wanted)


def test_the_first_of_a_tie_wins_and_so_does_the_first_nan():
    pixels = [[1, 3, 3], [-np.inf] * 3, [2, np.nan, np.nan], [np.nan, 9, np.nan], [-0.0, 0, -1], [1, 2, np.inf]]
    x = np.array(pixels, np.float32)
    assert jr.resize(x, (12,), "nearest", layout="wc", reduce="argmax").tolist() == np.repeat(x.argmax(1), 2).tolist()
    assert (jr.resize(x, (6,), "nearest", layout="wc", threshold=2) == (x > 2)).all()


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32"])
def test_a_float_is_not_above_the_number_that_it_was_rounded_from(dtype):
    x = np.full((4, 40), 0.3, jr.DType(dtype).numpy)
    assert float(x[0, 0]) > 0.3
    assert not jr.resize(x, (8, 80), "nearest", threshold=0.3).any()
    assert not jr.resize(x, (8, 80), "nearest", threshold=1e300).any()
    assert jr.resize(x, (8, 80), "nearest", threshold=0.29).all()


@pytest.mark.slow
def test_other_orders_types_and_destinations():
    x, options = random((5, 40, 50), "u8"), {"layout": "chw", "reduce": "argmax"}
    expected = jr.resize(x, (70, 90), layout="chw").argmax(0)
    out = np.zeros((70, 180), np.int64)[:, ::2]
    assert jr.resize(x, out=out, **options) is out
    for result in (
        out,
        jr.resize(np.asfortranarray(x), (70, 90), order="K", **options),
        jr.resize(x, (70, 90), out_layout="wh", out_dtype="s16", **options).T,
    ):
        np.testing.assert_array_equal(result, expected)
    logits, sigmoid = random((40, 50)), [jr.Eltwise("logistic")]
    probabilities = jr.resize(logits, (70, 90), post_ops=sigmoid)
    np.testing.assert_array_equal(jr.resize(logits, (70, 90), post_ops=sigmoid, threshold=0.6), probabilities > 0.6)


def test_a_descriptor_takes_them_and_pickles_them():
    x, memory = random((1, 19, 9, 11), "u8"), jr.MemoryDesc((1, 19, 9, 11), "u8", "nChw8c")
    desc = pickle.loads(pickle.dumps(jr.ResamplingDesc(memory, factors=2, reduce="argmax")))
    result = desc.create().execute(laid_out(x, memory), guarded_empty(desc.dst))
    np.testing.assert_array_equal(result, jr.resize(x, factors=2, layout="nchw").argmax(1, keepdims=True))
    assert "Argmax" in desc.explain()
    assert pickle.loads(pickle.dumps(jr.ResamplingDesc(jr.MemoryDesc(x.shape), factors=2, threshold=0))).threshold == 0
    assert b"threshold" not in pickle.dumps(jr.ResamplingDesc(memory, factors=2))


def test_no_resized_logits_are_held():
    desc = jr.ResamplingDesc(jr.MemoryDesc((1, 100, 128, 128, 128)), factors=2, reduce="argmax")
    assert all(plan(desc, isa).tasks[0].scratch_bytes < 4 * 2**20 for isa in ISAS)
    x = random((21, 32, 32))
    jr.resize(x, (256, 256), layout="chw", reduce="argmax")
    tracemalloc.start()
    jr.resize(x, (256, 256), layout="chw", reduce="argmax", threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes * 64 / 8


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4), {"reduce": "argmax"}, "layout must be one with a c"),
        ((2, 4, 4), {"reduce": "max"}, "reduce must be"),
        ((2, 4, 4), {"reduce": "argmax", "threshold": 0}, "at most one"),
        ((2, 4, 4), {"threshold": np.nan}, "threshold must be"),
        ((2, 4, 4), {"threshold": 0, "out_dtype": "f32"}, "bool or u8"),
        ((0, 4, 4), {"reduce": "argmax"}, "at least one channel"),
        ((257, 4, 4), {"reduce": "argmax", "out_dtype": "u8"}, "holds the index 256"),
        ((2, 4, 4), {"reduce": "argmax", "out": np.zeros((2, 8, 8), np.uint8)}, "out must have shape"),
        ((2, 4, 4), {"threshold": 0, "post_ops": [jr.Sum()], "out": np.zeros((2, 8, 8), bool)}, "Sum"),
    ],
)
def test_refusals(shape, options, message):
    with pytest.raises((jr.InvalidArgument, jr.Unsupported), match=message):
        jr.resize(random(shape), (8, 8), layout="chw"[-len(shape) :], **options)


@pytest.mark.parametrize("channels", [60, 300])
def test_argmax_takes_no_masked_store_without_mask_registers(channels):
    desc = jr.ResamplingDesc(jr.MemoryDesc((1, channels, 32, 32)), factors=4, reduce="argmax")
    assert "maskmov" not in desc.assembly("avx2")
