"""The wider filters, antialiasing, edges, regions, extreme ratios, and how far a NaN spreads."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jitresample as jr
from jitresample.specs.resize.fetches import WindowFetch
from tests import reference
from tests.running import (
    ALL_ISAS,
    FILTERS,
    ISAS,
    assert_resized,
    assert_same_bits,
    describe,
    in_turn,
    plan,
    random,
    resized,
    spec,
)

WIDE = [name for name in FILTERS if name not in ("nearest", "linear")]
SIZES = [((131,), (47,)), ((23, 37), (7, 67)), ((9, 5, 67), (4, 8, 37))]


@pytest.mark.parametrize(("index", "case"), list(enumerate(itertools.product(WIDE, SIZES))))
def test_each_filter_in_each_rank(index, case):
    name, (src_size, size) = case
    src = random((1, 5, *src_size))
    result = resized(src, size, in_turn(reference.LAYOUTS, index), isa=in_turn(ISAS, index), **FILTERS[name])
    assert_resized(result, src, **FILTERS[name])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["linear-antialias", "lanczos-antialias"])
def test_u8_images_of_few_channels(channels, name):
    src = random((1, channels, 41, 230), "u8")
    assert_resized(resized(src, (13, 70), "nspc", **FILTERS[name]), src, **FILTERS[name])


def test_a_fourth_channel_is_not_alpha():
    src = random((1, 4, 41, 230), "u8")
    src[:, 3] = 0
    rgba, rgb = (resized(each, (13, 70), "nspc", antialias=True) for each in (src, src[:, :3]))
    assert_same_bits(rgba[:, :3], rgb)


@pytest.mark.parametrize("edge", ["clamp", "renormalize"])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "linear"},
        {"algorithm": "cubic"},
        {"algorithm": "cubic", "cubic_a": -1},
        {"algorithm": "cubic", "cubic_a": 0},
        {"algorithm": "lanczos"},
        {"algorithm": "area"},
    ],
    ids=str,
)
def test_the_weights_are_those_of_the_formula(options, antialias, edge):
    """Resizing the rows of an identity matrix gives the matrix of the resize."""
    options = options | {"antialias": antialias, "edge": edge}
    for size_in, size_out in itertools.product([2, 3, 16], [1, 5, 8, 48]):
        for roi in (None, (0.25, size_in - 0.5), (1, size_in)):
            both = roi and [roi, (0, 64)]
            weights = jr.resize(np.eye(size_in, 64), (size_out, 64), roi=both, **options)[:, :size_in]
            assert_allclose(weights, reference.axis_matrix(size_in, size_out, roi=roi, **options), atol=1e-13)


@pytest.mark.parametrize("algorithm", ["nearest", "area"])
def test_antialias_leaves_nearest_and_area_alone(algorithm):
    image = random((23, 131))
    assert_same_bits(*[jr.resize(image, (7, 47), algorithm, antialias=each) for each in (False, True)])


def test_area_at_a_whole_ratio_is_the_mean_of_each_block():
    image = random((12, 200))
    assert_allclose(jr.resize(image, (4, 40), "area"), image.reshape(4, 3, 40, 5).mean((1, 3)), atol=1e-6)


def test_antialias_removes_what_the_smaller_grid_cannot_hold():
    stripes = np.cos(2 * np.pi * 0.21 * np.arange(1000, dtype=np.float32))
    plain, smooth = (jr.resize(stripes, (200,), "lanczos", antialias=each)[5:-5] for each in (False, True))
    assert np.abs(plain).max() > 0.9
    assert np.abs(smooth).max() < 0.01


@pytest.mark.parametrize("options", FILTERS.values(), ids=FILTERS)
def test_a_whole_roi_at_its_own_size_is_a_crop(options):
    image = random((20, 90))
    assert_array_equal(jr.resize(image, (7, 70), roi=[(3, 10), (11, 81)], **options), image[3:10, 11:81])


def test_a_roi_reads_the_taps_just_outside_it():
    row = np.array([100, 0, 0, 100], np.float32)
    assert jr.resize(row, (4,), roi=[(1, 3)]).tolist() == [25, 0, 0, 25]


def test_a_roi_filters_an_axis_that_keeps_its_size():
    src, roi = random((1, 1, 9, 70)), [(0.5, 8.25), (10.1, 33.3)]
    assert_resized(resized(src, (9, 70), algorithm="cubic", roi=roi), src, "cubic", roi=roi)


@pytest.mark.parametrize("dtype", ["f32", "u8", "u16"])
@pytest.mark.parametrize(
    ("src_size", "size"), [((2, 10000), (2, 1)), ((10000, 9), (1, 9)), ((2, 2), (2, 20000))], ids=str
)
def test_ten_thousand_to_one(src_size, size, dtype):
    # Sums of numbers of one sign lose the most to rounding.
    src = np.abs(random((1, 1, *src_size), dtype))
    for name in ("area", "linear-antialias", "lanczos-antialias"):
        assert_resized(resized(src, size, **FILTERS[name]), src, **FILTERS[name])


@pytest.mark.parametrize("isa", ALL_ISAS)
@pytest.mark.parametrize(("dtype", "layout"), [("u8", "nspc"), ("f32", "ncsp")])
def test_all_ratios_share_a_few_kernels(isa, dtype, layout):
    sources = [jr.MemoryDesc((1, 3, 8, int(width)), dtype, layout) for width in np.geomspace(65, 64e3, 40)]
    dst = jr.MemoryDesc((1, 3, 8, 64), dtype, layout)
    assert len({spec(jr.ResamplingDesc(src, dst, antialias=True), isa) for src in sources}) <= 12


def padded_window(name, size_in, size_out):
    """The width that docs/resampling.md states."""
    ratio, algorithm = size_in / size_out, FILTERS[name]["algorithm"]
    support = ratio + 1 if algorithm == "area" else {"linear": 2, "cubic": 4, "lanczos": 6}[algorithm]
    stretch = max(ratio, 1) if "antialias" in name else 1
    return 4 * math.ceil(support * stretch / 4)


def reach_of(bad, size_in, size_out, axis, layout, **options):
    """`[i, o]` tells whether a bad sample `i` spoils output `o` along `axis`. Nothing else may be spoilt."""
    src = np.ones((size_in, 3, size_in, 20), np.float32)
    src[np.arange(size_in), 1, np.arange(size_in), 7] = bad
    size = (size_out, 20) if axis == 2 else (20, size_out)
    spoilt = ~np.isfinite(resized(src.swapaxes(2, axis), size, layout, **options)).swapaxes(2, axis)
    reach = spoilt[:, 1, :, 7]
    assert spoilt.sum() == reach.sum(), "another channel, or an axis that is not filtered, is spoilt"
    return reach


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    ("isa", "axis", "layout"),
    [
        (ISAS[-1], 2, "ncsp"),
        (ISAS[-1], 3, "ncsp"),
        (ISAS[-1], 3, "nspc"),
        *[pytest.param(isa, 3, "ncsp", marks=pytest.mark.slow) for isa in ISAS[:-1]],
    ],
)
def test_a_nan_or_an_infinity_stays_local(name, isa, axis, layout):
    for bad, (size_in, size_out) in itertools.product([np.nan, -np.inf], [(40, 97), (97, 70), (150, 33)]):
        reach = reach_of(bad, size_in, size_out, axis, layout, isa=isa, **FILTERS[name])
        needed = np.abs(reference.axis_matrix(size_in, size_out, **FILTERS[name]).T) > 1e-9
        assert reach[needed].all()
        sources, outputs = np.nonzero(reach)
        if name in ("nearest", "area"):
            assert_array_equal(reach, needed)
        elif name == "linear":
            assert np.abs((outputs + 0.5) * size_in / size_out - 0.5 - sources).max() <= 2
        else:
            widths = size_in - reach[::-1].argmax(axis=0) - reach.argmax(axis=0)
            assert widths.max() <= padded_window(name, size_in, size_out)


@pytest.mark.parametrize("isa", ALL_ISAS)
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_no_plan_pads_a_window_further(isa, dtype):
    for name, size_in, channels in itertools.product(["linear", *WIDE], [9, 50, 90, 200, 333, 3000], [1, 2, 3]):
        desc = describe(random((1, channels, size_in), dtype), (64,), "nspc", **FILTERS[name])
        (task,) = plan(desc, isa).tasks
        fetch, width = task.spec.fetch, task.arguments.sizes.row.width
        taps = width.terms * fetch.fold if isinstance(fetch, WindowFetch) else width.taps
        assert taps <= (2 if name == "linear" else padded_window(name, size_in, 64))


@pytest.mark.parametrize("width", [1e-9, 1e-12, 1e-15])
def test_the_area_of_a_sliver_is_its_pixel(width):
    row = np.arange(1, 9, dtype=np.float32)
    assert (jr.resize(row, (40,), "area", roi=[(3.25, 3.25 + width)]) == 4).all()
    assert (jr.resize(row, (40,), "area", roi=[(0, width)]) == 1).all()


def test_a_cubic_whose_edge_weights_can_cancel_is_refused():
    with pytest.raises(jr.InvalidArgument, match="cubic_a"):
        jr.resize(np.zeros(4, np.float32), (9,), "cubic", cubic_a=0.5, edge="renormalize")
