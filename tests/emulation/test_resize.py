"""The resize kernels and the output stage, on the ISAs that the host may lack."""

from dataclasses import replace

import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import pillow
from jitresample.model.isa import GENERIC
from jitresample.model.precision import Precision
from jitresample.specs.resize.fetches import Fetch, Shuffle, WindowFetch
from jitresample.specs.resize.kernel import Strategy
from jitresample.specs.resize.reducers import Blend
from jitresample.specs.stages import Access, Tail
from tests import reference
from tests.descs import test_eltwise
from tests.guards import guarded_copy
from tests.pd.test_strategies import strided_problems, three_lane_problems
from tests.problems import Problem
from tests.running import assert_resized, plan, random, resized

from .machine import running_on
from .traits import choices, covering, traits

pytestmark = pytest.mark.slow


def resize_traits(spec):
    """Each choice alone, and with the choices that change which instructions it becomes."""
    own, row_dtype = traits(spec), spec.precision.row_dtype(spec.src_dtype)
    in_passes = {each for each in own if each[0].startswith(("fetch", "height"))}
    relayouts = {each for each in own if "relayout" in each[0]}
    return (
        own
        | {(spec.precision, each) for each in in_passes}
        | {(row_dtype.size, each) for each in relayouts}
        | {("shuffle", row_dtype.size, getattr(spec.fetch, "shuffle", None))}
        | {("load", spec.src_dtype.size, spec.buffering and spec.buffering.tail)}
        | {("store", spec.output.dtype.size, spec.output.stepping.tail)}
    )


def test_every_strategy_keeps_the_accuracy_rules(isa, tasks):
    def traits_of(problem):
        return set().union(*[resize_traits(task.spec) for task in plan(problem.desc, isa).tasks])

    for problem in covering(map(Problem.draw, range(1000)), traits_of):
        replace(problem, isa=isa).check()

    shuffles = {Shuffle.NONE, Shuffle.SEGMENT, *([Shuffle.WIDE] if isa.permute_sizes else [])}
    tails = {Tail.OVERLAP, Tail.KEEP, *([Tail.MASK] if isa.has_masks else [])}
    assert choices(tasks, "strategy") == set(Strategy)
    assert choices(tasks, "fetch") == {*Fetch.__subclasses__(), *WindowFetch.__subclasses__()}
    assert choices(tasks, "fetch.shuffle") >= shuffles
    assert choices(tasks, "height.blend") == set(Blend)
    assert choices(tasks, "precision") >= {Precision.BITS, Precision.F32, Precision.F64, Precision.FIXED}
    assert choices(tasks, "output.stepping.tail") >= tails
    assert choices(tasks, "output.post_ops.operands.access") == set(Access)
    assert choices(tasks, "src_dtype") == choices(tasks, "output.dtype") == set(reference.DTYPES)
    for path in ("src_indexed", "output.indexed", "output.skips_padding"):
        assert choices(tasks, path) == {False, True}
    for path in ("src_relayout.run", "dst_relayout.run"):
        assert choices(tasks, path) == {1, 2}


@pytest.mark.parametrize("problems", [strided_problems, three_lane_problems])
def test_narrow_pixels_go_direct(isa, tasks, problems):
    for problem in problems(isa):
        problem.check()
    assert choices(tasks, "strategy") == {Strategy.DIRECT}


def hard_values(dtype):
    """Each type's limits and their neighbours, ties, subnormals, infinities and both kinds of NaN."""
    edges = np.array([0, 1, 2, 127, 128, 255, 256, 32767, 32768, 65504, 65519, 65535, 2**24, 2**31])
    near = (edges[:, None] + [-1, -0.5, 0, 0.49, 0.5, 1]).ravel()
    magnitudes = np.concatenate([near, [1e-40, 3e-8, 6e-8, 6e-5, 1.00390625, 1e10, 3e38, np.inf, np.nan]])
    values = reference.convert(np.concatenate([magnitudes, -magnitudes, [np.inf]]), dtype)
    if "f" in dtype:
        values.view(f"u{values.itemsize}")[-1] += 1  # the signalling NaN next to infinity
    return values


@pytest.mark.parametrize("src_dtype", reference.DTYPES)
@np.errstate(invalid="ignore")
def test_every_conversion_rounds_and_saturates(tasks, src_dtype):
    values = hard_values(src_dtype)
    for dst_dtype in reference.DTYPES:
        dims = (1, 1, len(values))
        src, dst = jr.MemoryDesc(dims, src_dtype), jr.MemoryDesc(dims, dst_dtype)
        result = jr.reorder(guarded_copy(values.reshape(dims)), src, dst).ravel()
        expected = reference.convert(values, dst_dtype)
        np.testing.assert_array_equal(result.astype(np.float64), expected.astype(np.float64), dst_dtype)
    assert choices(tasks, "output.dtype") == set(reference.DTYPES)


def test_portable_code_on_arm_converts_a_signalling_nan_as_any_other():
    with running_on(replace(GENERIC, arch="aarch64")) as tasks:
        test_every_conversion_rounds_and_saturates(tasks, "f32")


@pytest.mark.usefixtures("tasks")
@pytest.mark.parametrize("dtype", ["u8", "u16", "f32"])
def test_short_rows_and_tails_stay_inside_their_arrays(isa, dtype):
    lanes = min(2 * isa.integer_bytes // reference.DTYPES[dtype].itemsize, 64)
    for width in [*range(1, 10), *range(lanes // 2 - 1, lanes + 3, 3), lanes, 2 * lanes - 1]:
        src = guarded_copy(reference.random_array(np.random.default_rng(width), (1, 1, 2, width), dtype))
        result = jr.resize(src, (3, width), layout="nchw", out=guarded_copy(np.zeros((1, 1, 3, width), src.dtype)))
        reference.assert_accurate(result, reference.resample(src, (3, width), "linear"), src)


@pytest.mark.usefixtures("tasks")
@pytest.mark.parametrize(("channels", "dtype"), [(5, "f32"), (6, "u16"), (7, "u8")])
def test_more_channels_than_an_interleaved_access_takes_change_their_layout(channels, dtype):
    src = random((1, channels, 2, 37), dtype)
    for layout, other in [("ncsp", "nspc"), ("nspc", "ncsp")]:
        assert_resized(resized(src, (3, 41), layout, dst_layout=other), src)


@pytest.mark.usefixtures("tasks")
def test_every_activation_and_derivative_keeps_its_bound():
    x = test_eltwise.WHOLE_RANGE[np.float32]
    for algorithm in test_eltwise.ALGORITHMS:
        function = (algorithm, *test_eltwise.CONSTANTS.get(algorithm, test_eltwise.NO_CONSTANTS)[0])
        values, slopes = reference.eltwise(x, *function), reference.eltwise_backward(None, x, *function)
        reference.assert_eltwise_accurate(test_eltwise.forward(x, *function), values, algorithm)
        reference.assert_eltwise_accurate(test_eltwise.slope(x, *function), slopes, algorithm)


@pytest.mark.usefixtures("tasks")
@pytest.mark.parametrize(("out_dtype", "out_layout"), [("f32", "nchw"), ("bf16", "nhwc")])
def test_preprocess_fills_a_batch_in_one_call(out_dtype, out_layout):
    rng, mean = np.random.default_rng(0), np.array([0.5, 0.25, 0.125])
    images = [guarded_copy(reference.random_array(rng, (side, 2 * side, 3), "u8")) for side in (9, 70)]
    options = {"fit": "letterbox", "fill": 51, "mean": mean, "std": 0.5, "out_dtype": out_dtype}
    batch = jr.preprocess(images, (40, 40), flips=[False, True], out_layout=out_layout, **options)
    batch = batch if out_layout == "nchw" else np.moveaxis(batch, -1, 1)
    for result, image in zip(batch, [images[0], images[1][:, ::-1]], strict=True):
        levels = np.full((3, 40, 40), 51.0)
        levels[:, 10:30] = reference.resample(np.moveaxis(image, -1, 0)[None], (20, 40), "linear", antialias=True)
        reference.assert_accurate(result, (levels / 255 - mean[:, None, None]) / 0.5, image, gain=2 / 255)


def integer_resizes():
    """The calls whose bytes must not depend on the ISA."""
    rng = np.random.default_rng(0)
    grey, rgb, rgba = (reference.random_array(rng, (61, 173, channels), "u8") for channels in (1, 3, 4))
    results = [
        jr.resize(image, size, algorithm, layout="hwc", antialias=True)
        for image in (grey, rgb)
        for size, algorithm in [
            ((90, 301), "linear"),
            ((40, 111), "cubic"),
            ((9, 20), "lanczos"),
            ((1, 2), "area"),
        ]
    ]
    long_rows = reference.random_array(rng, (3, 9001, 3), "u8")
    results += [
        jr.resize(x, size, "lanczos", layout="hwc", antialias=True)
        for x, size in [(long_rows, (2, 7)), (long_rows.swapaxes(0, 1), (7, 2))]
    ]
    images = (rgb, rgba, reference.random_array(rng, (61, 173), "u16"))
    return results + [pillow.resize(image, size) for image in images for size in [(301, 90), (50, 23)]]


@pytest.mark.usefixtures("isa")
def test_eight_bit_and_pillow_results_have_the_hosts_bytes(request):
    on_host = integer_resizes()
    tasks = request.getfixturevalue("tasks")
    for result, expected in zip(integer_resizes(), on_host, strict=True):
        np.testing.assert_array_equal(result, expected)
    assert choices(tasks, "precision") == {
        Precision.FIXED,
        Precision.EXACT,
        Precision.PILLOW8,
        Precision.PILLOW16,
    }
