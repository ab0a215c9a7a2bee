"""A family's members give the bits of the plan that Python makes, whatever came before."""

import os
import sys
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.functional import families
from jitresample.interop import onnx, opencv, pillow
from jitresample.model.pillow_rules import PillowOrder
from jitresample.pd import memo
from jitresample.pd.resize import family
from jitresample.runtime import cache
from tests import reference, scan_problems
from tests.guards import guarded_bytes, guarded_copy, poisoned_scratch
from tests.paged_arena import paged_tables
from tests.running import FILTERS, ISAS, assert_same_bits
from tests.tuning import retuned, with_open_families, without_families

SIDES = {1: 3000, 2: 260, 3: 40}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def side(rng, rank, other=None):
    """Now and then tiny, or in a whole ratio to the other."""
    if other and rng.random() < 0.2:
        return max(1, int(other * pick(rng, [1, 1, 0.5, 0.25, 1 / 3, 2])))
    return int(rng.integers(1, 10) if rng.random() < 0.1 else rng.integers(10, SIDES[rank]))


def source(rng, shape, dtype, view=lambda x: x):
    """A view with gaps between its rows, against a protected page. Floats have some NaNs, which spread by the taps."""
    padded = [*shape]
    padded[len(shape) > 2] += int(rng.integers(3))
    array = reference.random_array(rng, padded, dtype)
    if dtype.startswith("f"):
        array[rng.random(padded) < 0.002] = np.nan
    return view(guarded_copy(array, at_end=rng.random() < 0.5)[tuple(map(slice, shape))])


def resize_kind(rng):
    layout = pick(rng, ["hw", "hwc", "hwc", "chw", "nhwc", "nchw", "w", "wc", "ncw", "dhw", "dhwc"])
    dtype, channels = (
        pick(rng, ["u8", "u8", "u8", "f32", "f32", "f16", "f64", "u16", "s8"]),
        pick(rng, [1, 2, 3, 3, 4, 5, 20, 67]),
    )
    options, rank = dict(pick(rng, list(FILTERS.values()))), len(layout.strip("nc"))
    if options["algorithm"] != "area" and len(options) == 1:
        options["coordinates"] = pick(rng, ["half_pixel", "half_pixel", "align_corners", "asymmetric"])
    options |= pick(rng, [{}, {}, {"out_dtype": "f32"}, {"post_ops": [jr.Eltwise("linear", 0.5, 3)]}])
    if layout in ("hwc", "chw"):
        options |= pick(rng, [{}, {}, {"out_layout": "hwc"}, {"out_layout": "chw"}])
    step, has_roi = pick(rng, [1, 1, 1, -1, 2, 7]), "coordinates" not in options and rng.random() < 0.3

    def view(x):
        return x[tuple(slice(None, None, step if axis == "w" else 1) for axis in layout)]

    def call():
        shape = [{"n": int(rng.integers(1, 3)), "c": channels}.get(axis) or side(rng, rank) for axis in layout]
        x = source(rng, shape, dtype, view)
        sizes = [size for size, axis in zip(x.shape, layout, strict=True) if axis in "dhw"]
        roi = {"roi": [(size // 4 / 2, size - size // 8) for size in sizes]} if has_roi else {}
        return partial(jr.resize, x, [side(rng, rank, size) for size in sizes], layout=layout, **options, **roi)

    return call


def scan_kind(kind, rng):
    layout, (_, dtypes, has_holes) = pick(rng, ["hw", "dhw", "dhw", "hwc", "chw"]), scan_problems.KINDS[kind]
    rank, dtype = len(layout.strip("c")), pick(rng, [each for each in dtypes if each != "bf16"])
    names, options = scan_problems.draw_filters(rng, kind, rank)
    options |= {"nodata": 0, "min_valid": 0.3} if has_holes else {}

    def call():
        shape = [3 if axis == "c" else side(rng, rank) for axis in layout]
        x = scan_problems.draw_samples(rng, kind, (1, 1, *shape), dtype)
        x = guarded_copy((x * scan_problems.draw_valid(rng, x.shape))[0, 0])
        return partial(jr.resize, x, [10 + side(rng, rank) for _ in range(rank)], names, layout=layout, **options)

    return call


def front_kind(rng):
    dtype, channels, mode = pick(rng, ["u8", "u8", "f32"]), pick(rng, [(), (3,), (4,)]), int(rng.integers(7))
    attributes = {"mode": pick(rng, ["nearest", "linear", "cubic"]), "antialias": mode % 2, "axes": [0, 1]}
    function = pick(
        rng,
        [
            lambda x, size: opencv.resize(x, size[::-1], interpolation=mode),
            lambda x, size: pillow.resize(x, size[::-1], mode),
            lambda x, size: onnx.resize(x, sizes=size, **attributes),
        ],
    )

    def call():
        x = source(rng, (side(rng, 2), side(rng, 2), *channels), dtype)
        return partial(function, x, tuple(side(rng, 2, size) for size in x.shape[:2]))

    return call


def preprocess_kind(rng):
    options = {"fit": pick(rng, ["stretch", "crop", "letterbox"]), "antialias": rng.random() < 0.5, "fill": (9, 8, 7)}
    options |= {"algorithm": pick(rng, ["linear", "cubic"]), "out_layout": pick(rng, ["nchw", "nhwc"])}
    options |= pick(rng, [{"mean": (0.4, 0.5, 0.6)}, {"out_dtype": "u8"}])
    size, flips = (side(rng, 2), 16 + side(rng, 2)), rng.random() < 0.3

    def call():
        images = [source(rng, (4 + side(rng, 2), side(rng, 2), 3), "u8") for _ in range(3)]
        images.insert(1, images[0][::-1])
        return partial(jr.preprocess, images, size, flips=[False, True] * 2 if flips else None, **options)

    return call


@contextmanager
def watched(paged=False):
    """Yields the requests that families run and those that they decline. `paged` guards each table alone."""
    taken, declined = [], []
    run, run_in_python = families.Family.run, families.Family._run_in_python

    def spy(original, seen):
        return lambda self, requests, *arrays: (seen.extend(requests), original(self, requests, *arrays))

    guarded = mock.Mock(empty=lambda words, dtype: guarded_bytes(8 * words).view(dtype), int64=np.int64)
    with (
        mock.patch.multiple(families.Family, run=spy(run, taken), _run_in_python=spy(run_in_python, declined)),
        mock.patch.multiple(families, np=guarded, _USUAL_BYTES=2048),
        poisoned_scratch(),
        paged_tables() if paged else nullcontext(),
    ):
        yield taken, declined


def check_kind(kind, seed, count, *, adopts):
    rng = np.random.default_rng(seed)
    draw = kind(rng)
    calls = [draw() for _ in range(count)]
    with without_families():
        expected = [call() for call in calls]
    # With an audit after each call, every later one may meet the members that were tuned for the earlier ones.
    audits = mock.patch.object(families, "FIRST_AUDIT_SECONDS", 0 if adopts else np.inf)
    rows = {"member_row_bytes": 1, "min_tile_pixels": 24} if seed % 3 == 0 else {}
    with (
        with_open_families(),
        retuned(**rows),
        audits,
        mock.patch.object(families, "REPAYING_SECONDS", 0),
        watched(paged=seed % 5 > 0) as seen,
    ):
        for call, wanted in [*zip(calls, expected, strict=True)] * (1 + adopts):
            result = call()
            # Which NaN comes out of two is up to the order of a product's operands.
            assert_same_bits(*[np.where(each != each, np.nan, each).astype(each.dtype) for each in (result, wanted)])
            assert result.strides == wanted.strides
    return seen


KINDS = [resize_kind, resize_kind, front_kind, preprocess_kind]


@pytest.mark.parametrize("seed", [*range(2, 4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 24))])
def test_members_give_the_bits_of_the_plan(seed, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", ISAS[-1 - seed // 6 % len(ISAS)])
    taken, declined = check_kind(KINDS[seed % len(KINDS)], seed, 4 if seed < 4 else 10, adopts=seed % 8 >= 4)
    assert len(declined) < len(taken)


@pytest.mark.parametrize(
    ("seed", "kind"),
    [
        pytest.param(seed, kind, marks=[pytest.mark.slow] * (kind != "labels"))
        for seed, kind in enumerate(scan_problems.KINDS)
        if kind != "holes, nearest"
    ],
)
def test_so_do_those_for_scans_rasters_and_label_maps(seed, kind, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", ISAS[-1 - seed % 2])
    taken, declined = check_kind(partial(scan_kind, kind), seed, 6, adopts=False)
    assert len(declined) < len(taken)


def crops(count, seed=0):
    rng, image = np.random.default_rng(seed), np.arange(300 * 300 * 3, dtype=np.uint8).reshape(300, 300, 3)
    return [image[:height, :width] for height, width in rng.integers(20, 300, (count, 2))]


def test_a_stream_of_new_shapes_stops_compiling_and_planning(monkeypatch):
    monkeypatch.setattr(families, "FIRST_AUDIT_SECONDS", np.inf)
    memo.clear()
    stalls, images = 0, crops(300)
    with mock.patch.object(family, "plan_resize", side_effect=AssertionError("declined")):
        for index, image in enumerate(images):
            before = cache.origins()["compiled"], memo._young_bytes
            opencv.resize(image, (112, 112))
            stalls += cache.origins()["compiled"] > before[0]
            assert index < families.SHAPES_BEFORE_OPENING or memo._young_bytes == before[1]
    assert stalls <= 3


@pytest.mark.parametrize("since", [pytest.param((12, 2), marks=pytest.mark.slow), (13, 0)])
def test_one_family_takes_both_of_pillows_orders(since, monkeypatch):
    monkeypatch.setattr(pillow, "pillow_order", lambda: PillowOrder(since))
    rng, size = np.random.default_rng(0), (40, 50)
    images = [reference.random_array(rng, shape, "u8") for shape in [(300, 60), (60, 300), (2100, 20), (30, 20)]]
    assert {PillowOrder(since).height_last(*image.shape, *size[::-1]) for image in images} == {False, True}
    with without_families():
        expected = [pillow.resize(image, size) for image in images]
    with (
        with_open_families(),
        mock.patch.object(family.Kin, "first_stage", autospec=True, side_effect=family.Kin.first_stage) as spy,
    ):
        for image, wanted in zip(images, expected, strict=True):
            assert_same_bits(pillow.resize(image, size), wanted)
    assert len({call.args[0] for call in spy.call_args_list}) == 1


def test_a_shape_that_returns_gets_its_own_job():
    memo.clear()
    for image in crops(families.SHAPES_BEFORE_OPENING):
        opencv.resize(image, (112, 112))
    with watched() as (taken, _):
        results = [opencv.resize(image[1:], (112, 112)) for _ in range(10)]
    assert len(taken) == families.RETURNS - 1
    assert all(np.array_equal(result, results[0]) for result in results)


def test_a_member_is_adopted_once_it_would_have_repaid_its_compile(monkeypatch):
    def halve(count):
        for image in crops(count):
            even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2, 0].copy()
            jr.resize(even, (len(even) // 2, even.shape[1] // 2), out_dtype="s16")

    monkeypatch.setattr(families, "perf_counter", partial(next, iter(np.arange(0, 100, 0.01))))
    with with_open_families(), mock.patch.object(cache, "is_at_hand", return_value=False):
        with mock.patch.object(families.Family, "adopt", autospec=True, side_effect=families.Family.adopt) as adopt:
            halve(20)
            assert adopt.call_count == 1
            halve(200)
        adopted = [type(call.args[1].variant.spec.fetch).__name__ for call in adopt.call_args_list[1:]]
    assert set(adopted) == {"PeriodicFetch"}


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": (2**27 + 1, 4)}, jr.InvalidArgument, r"size must have at most 2\^27"),
        ({"size": (2**27, 2**27)}, MemoryError, "no memory for the result"),
        ({"size": (9, 9), "out": np.zeros((9, 8, 3), np.uint8)}, jr.InvalidArgument, "out must have shape"),
        ({"size": (9, 9), "out": np.broadcast_to(np.uint8(0), (9, 9, 3))}, jr.InvalidArgument, "overlaps itself"),
        ({"size": (9, 9), "operands": [np.zeros(1)]}, jr.InvalidArgument, "operands must be"),
    ],
)
def test_an_open_family_refuses_what_a_plan_would(arguments, error, message):
    (image,) = crops(1)
    with with_open_families():
        opened = {"out": np.zeros((20, 20, 3), np.uint8)} if "out" in arguments else {}
        jr.resize(image, (20, 20), layout="hwc", **opened)
        with pytest.raises(error, match=message):
            jr.resize(image, layout="hwc", **arguments)


if __name__ == "__main__":
    for number in range(*map(int, sys.argv[1:])):
        os.environ["JITRESAMPLE_ISA"] = ISAS[-1 - number // 8 % len(ISAS) * (number % 5 > 2)]
        taken, declined = check_kind(KINDS[number % len(KINDS)], number, 12, adopts=number % 8 >= 4)
        print(number, os.environ["JITRESAMPLE_ISA"], len(taken), "requests,", len(declined), "declined", flush=True)
