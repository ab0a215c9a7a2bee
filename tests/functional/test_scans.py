"""B-splines, a filter per axis, labels, extremes, holes and `axes=` in `resize`."""

import math
import pickle

import numpy as np
import pytest

import jitresample as jr
from tests import reference, scan_problems
from tests.guards import guarded_copy
from tests.isolation import isolated
from tests.reference.scans import matrices, resample_any, weighed
from tests.running import ISAS, assert_same_bits, describe, in_turn, random, resized, run
from tests.scan_problems import KINDS, assert_right, draw_filters, draw_samples, draw_valid, patches_of, pick

LOWEST = float(np.finfo(np.float32).min)


def seeds(quick, in_all):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, in_all))]


@pytest.mark.parametrize("seed", seeds(len(KINDS), 6 * len(KINDS)))
def test_random_problems_agree_with_the_reference(seed):
    for repeat in range(2):
        with isolated(at_end=bool(repeat)):
            scan_problems.Problem.draw(seed, repeat, 0.25).check()


@pytest.mark.parametrize("seed", seeds(5, 30))
def test_a_masked_array_of_any_order_gives_one(seed):
    rng, kind = np.random.default_rng(seed), in_turn([kind for kind in KINDS if "holes" in kind], seed)
    names, options = draw_filters(rng, kind, 2)
    src = draw_samples(rng, kind, (2, 3, 37, 44), pick(rng, KINDS[kind][1]))
    valid, order = draw_valid(rng, src.shape), in_turn(["C", "F"], seed)
    x = np.ma.MaskedArray(guarded_copy(src.T).T if order == "F" else guarded_copy(src), guarded_copy(~valid))
    options["min_valid"] = pick(rng, [0, 0.5])
    result = jr.resize(x, (23, 61), names, layout="nchw", order=pick(rng, ["C", "K"]), **options)
    assert_right(result.data, result.mask, src, valid, names, options)


def test_a_masked_array_keeps_its_fill_value_and_may_have_nodata_and_out():
    x = np.ma.masked_equal(np.array([5, 7, 9, 9, 9, 3, -1, -1], np.int16), 9)
    out = np.ma.zeros(4, np.int16)
    assert jr.resize(x, (4,), "area").filled().tolist() == [6, 9, 3, -1]
    assert jr.resize(x, algorithm="area", nodata=-1, out=out) is out
    assert (out.tolist(), out.data.tolist()) == ([6, None, 3, None], [6, -1, 3, -1])
    assert jr.resize(x[::-2], (2,), "area", min_valid=0.6).tolist() == [1, None]
    assert jr.resize(np.ma.arange(4.0), (2,)).tolist() == [0.5, 2.5]


def test_a_fill_value_is_kept_only_where_the_result_holds_it():
    x = np.ma.masked_equal(np.int16([1, 2, -9999, -9999]), -9999)
    assert jr.resize(x, (2,), out_dtype="f32").fill_value == -9999
    plain = np.ma.masked_array(np.uint8([1, 2]), [0, 1])
    assert plain.fill_value == jr.resize(plain, (3,)).fill_value


def test_a_view_as_out_sets_the_mask_of_its_array():
    x, stack = np.ma.masked_all((6, 8), np.float32), np.ma.zeros((2, 3, 4), np.float32)
    stack.mask = False
    jr.resize(x[None], out=stack[1][None], layout="chw")
    assert stack.mask.all(axis=(1, 2)).tolist() == [False, True]


def test_min_valid_of_one_allows_no_hole_however_light():
    x = np.full((700, 700), 5, np.float32)
    x[190, 190] = -9999
    assert jr.resize(x, (1, 1), "area", nodata=-9999, min_valid=1) == -9999


@pytest.mark.parametrize("nodata", [math.nan, LOWEST, -3.40282346639e38, -9999])
def test_no_hole_leaks_into_a_value(nodata):
    x = np.array([[1, 3, nodata, 4, nodata, nodata]] * 2, np.float32)
    np.testing.assert_array_equal(jr.resize(x, (1, 3), "area", nodata=nodata), np.float32([[2, 4, nodata]]))
    halved = jr.resize(x, (1, 3), "area", nodata=nodata, min_valid=0.51, post_ops=[jr.Eltwise("linear", 0.5, 0)])
    np.testing.assert_array_equal(halved, np.float32([[1, nodata, nodata]]))


def test_a_long_mean_with_holes_keeps_its_bound():
    x = random((1, 1, 400, 3000)) + 100
    x[..., ::7] = -1
    assert_right(resized(x, (1, 2), algorithm="area", nodata=-1), None, x, x != -1, ["area"] * 2, {})


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "bspline"},
        {"nodata": 0},
        {"algorithm": "cubic", "nodata": 0},
        {"labels": True},
        {"algorithm": "mode"},
    ],
    ids=str,
)
def test_bytes_are_the_same_on_every_isa_and_in_every_layout(options):
    # Steps between few levels, at simple ratios, make many ties.
    src = patches_of(np.random.default_rng(3), np.uint8([0, 1, 2, 255]), (1, 3, 48, 90))
    first, *others = [
        resized(src, (16, 135), in_turn(reference.LAYOUTS, index), isa=isa, **options) for index, isa in enumerate(ISAS)
    ]
    others.append(jr.resize(np.asfortranarray(src), (16, 135), layout="nchw", **options))
    for result in others:
        assert_same_bits(result, first)


def test_labels_are_never_blended_and_the_smallest_wins_a_tie():
    assert jr.resize(np.int64([9, 2**62 + 1, 2**62, 2**62 + 1]), (2,), labels=True).tolist() == [9, 2**62]
    assert jr.resize(np.int8([3, 3, 3, -5, -5, -5, 1, 1, 7, 7, 7, 1]), (2,), "mode").tolist() == [-5, 1]
    assert jr.resize(np.array([False, True]), (6,), labels=True).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("size", [(30, 20), (3, 2)], ids=["pairs", "tally"])
def test_thousands_of_labels_in_a_footprint(size):
    src = np.random.default_rng(0).integers(4000, size=(1, 1, 150, 100), dtype=np.int32) << 12
    blocks = src.reshape(size[0], 150 // size[0], size[1], -1).swapaxes(1, 2).reshape(*size, -1)
    expected = [[np.bincount(block >> 12).argmax() << 12 for block in row] for row in blocks]
    assert resized(src, size, algorithm="mode")[0, 0].tolist() == expected


def test_extremes_see_only_the_samples_with_weight_and_pass_on_nan():
    x = np.float32([1, 2, np.nan, 4, 5, np.inf, 7, 8, -9])
    np.testing.assert_array_equal(jr.resize(x, (6,), "max"), [2, np.nan, 5, np.inf, 8, 8])
    np.testing.assert_array_equal(jr.resize(x, (3,), "min"), [np.nan, 4, -9])


def test_a_bspline_passes_through_its_samples():
    x = random((13, 20))
    np.testing.assert_allclose(jr.resize(x, (39, 60), "bspline")[1::3, 1::3], x, atol=1e-5)
    assert_same_bits(jr.resize(x, x.shape, "bspline"), x)


@pytest.mark.parametrize("layout", ["ncsp", pytest.param("blocked8", marks=pytest.mark.slow)])
def test_the_gradient_of_a_bspline_is_its_transpose(layout):
    src, diff_dst, names = random((2, 3, 5, 9, 30)), random((2, 3, 8, 4, 47)), ("linear", "bspline", "bspline")
    exact = weighed(diff_dst, [each.T for each in matrices(src.shape[2:], diff_dst.shape[2:], names)])
    diff_src = run(describe(src, diff_dst.shape[2:], layout, algorithm=names).backward(), diff_dst)
    reference.assert_accurate(diff_src, exact, diff_dst, wide=True, gain=4)


@pytest.mark.parametrize(
    ("shape", "axes", "view"),
    [
        ((3, 9, 11), (2, 1), lambda x: x),
        ((2, 9, 3, 11, 2), (1, -2), lambda x: x),
        ((2, 3, 4, 9, 11, 2), (3, 4), lambda x: x[:, ::2]),
        ((11, 2, 3, 2, 9), (-1, 0), np.asfortranarray),
        ((9, 11, 5, 70), (0, 1), lambda x: x[..., 3:]),
        ((2, 0, 3, 9, 11), (3, 4), lambda x: x),
    ],
)
def test_any_axes_of_any_rank(shape, axes, view):
    x = view(random(shape))
    expected = np.moveaxis(x, axes, (-2, -1))
    planes = resample_any(expected.reshape(-1, 1, *expected.shape[-2:]), (5, 17), ("nearest", "linear"))[0]
    expected = np.moveaxis(planes.reshape(*expected.shape[:-2], 5, 17), (-2, -1), axes)
    result = jr.resize(x, (5, 17), ("nearest", "linear"), axes=axes)
    assert result.flags.c_contiguous
    np.testing.assert_allclose(result, expected, atol=1e-5)
    out = np.zeros(result.shape, np.float32, order="F")
    assert jr.resize(x, algorithm=("nearest", "linear"), axes=axes, out=out) is out
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_many_axes_of_a_masked_array():
    x = np.ma.masked_less(random((2, 3, 2, 8, 2, 3)), 0)[:, 1:]
    result, expected = jr.resize(x, (2,), "area", axes=3), x.reshape(2, 2, 2, 2, 4, 2, 3).mean(4)
    np.testing.assert_array_equal(result.mask, expected.mask)
    np.testing.assert_allclose(result.filled(0), expected.filled(0), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"algorithm": ("nearest", "bspline")}, {"labels": True, "nodata": 7, "min_valid": 0.5}, {"algorithm": "max"}],
)
def test_a_descriptor_pickles_the_options(options):
    desc = jr.ResamplingDesc(jr.MemoryDesc((1, 1, 8, 8), "s16"), factors=0.5, **options)
    copy = pickle.loads(pickle.dumps(desc))
    assert copy == desc != jr.ResamplingDesc(desc.src, desc.dst)
    assert {name: getattr(copy, name) for name in options} == options
    assert "work: " in copy.explain()


def test_equal_requests_are_equal_descriptors():
    src = jr.MemoryDesc((1, 1, 8, 8))
    assert jr.ResamplingDesc(src, src, ["cubic", "bicubic"]) == jr.ResamplingDesc(src, src, "cubic")
    assert len({jr.ResamplingDesc(src, src, nodata=nan) for nan in (float("nan"), np.float32("nan"))}) == 1
    assert b"labels" not in pickle.dumps(jr.ResamplingDesc(src, src))


@pytest.mark.parametrize(
    ("dtype", "options", "message"),
    [
        ("f4", {"labels": True}, "need an integer or bool type"),
        ("u1", {"labels": True, "algorithm": "cubic"}, "labels take nearest, linear, area and mode"),
        ("u1", {"algorithm": ("max", "linear")}, "min and max go only with nearest"),
        ("u1", {"algorithm": ("linear",) * 3}, "one per resampled axis"),
        ("u1", {"algorithm": "bspline", "antialias": True}, "no antialias"),
        ("i8", {"algorithm": "bspline"}, "labels=True"),
        ("f4", {"algorithm": "bspline", "nodata": 0}, "prefilter would spread"),
        ("u1", {"nodata": -9999}, "dtype u8 holds"),
        ("i2", {"nodata": math.nan}, "dtype s16 holds"),
        ("f4", {"nodata": 1e300}, "dtype f32 holds"),
        ("f4", {"nodata": "0"}, "nodata must be a number"),
        ("f4", {"nodata": np.ma.masked}, "nodata must be"),
        ("f4", {"min_valid": 0.5}, "needs nodata"),
        ("f4", {"nodata": 0, "min_valid": 2}, "between 0 and 1"),
        ("f4", {"nodata": 0, "post_ops": [jr.Sum()]}, "Sum"),
        ("f4", {"axes": (0, -2)}, "different axes"),
        ("f4", {"axes": (0, 2)}, "different axes"),
        ("f4", {"axes": 0}, "one number for each of the axes"),
        ("f4", {"axes": (0, 1), "layout": "hw"}, "cannot go with layout"),
    ],
)
def test_bad_options_are_refused_before_any_write(dtype, options, message):
    out = np.full((2, 2), 5, dtype)
    with pytest.raises((jr.InvalidArgument, jr.Unsupported), match=message):
        jr.resize(np.ones((4, 4), dtype), (2, 2), out=out, **options)
    assert (out == 5).all()


def test_what_cannot_keep_a_hole_or_has_no_gradient_is_refused():
    x = np.ones((4, 4), np.float32)
    with pytest.raises(jr.InvalidArgument, match="result's dtype u8"):
        jr.resize(x, (2, 2), nodata=-9999, out_dtype="u8")
    with pytest.raises(jr.InvalidArgument, match="out must be a masked array"):
        jr.resize(np.ma.masked_array(x), out=x[:2, :2].copy())
    with pytest.raises(jr.Unsupported, match="no gradient"):
        describe(x[None, None], (2, 2), algorithm="max").backward()
    with pytest.raises(jr.Unsupported, match="algorithm must be one of"):
        jr.preprocess(np.ones((4, 4, 3), np.uint8), 2, algorithm="max")


@pytest.mark.rivals
@pytest.mark.parametrize(("dtype", "nodata"), [("f4", LOWEST), ("f4", math.nan), ("i2", -32768)])
@pytest.mark.parametrize("size", [(40, 30), (53, 71)])
def test_a_mean_with_holes_is_gdals_average(dtype, nodata, size):
    warp, rasterio = pytest.importorskip("rasterio.warp"), pytest.importorskip("rasterio")
    x = (random((120, 150)) * 500).astype(dtype)
    x[~draw_valid(np.random.default_rng(2), (1, 1, 120, 150))[0, 0]] = x[20:50, 30:70] = nodata
    grid, theirs = rasterio.Affine(30, 0, 0, 0, -30, 0), np.empty(size, dtype)
    coarse, places = (
        rasterio.Affine(30 * 150 / size[1], 0, 0, 0, -30 * 120 / size[0], 0),
        {"src_crs": "EPSG:3857", "dst_crs": "EPSG:3857"},
    )
    warp.reproject(
        x, theirs, grid, dst_transform=coarse, src_nodata=nodata, resampling=warp.Resampling.average, **places
    )
    np.testing.assert_allclose(jr.resize(x, size, "area", nodata=nodata), theirs, atol=1 if dtype == "i2" else 1e-3)


@pytest.mark.rivals
def test_a_bspline_is_scipys_and_a_maximum_is_pytorchs():
    ndimage, torch = pytest.importorskip("scipy.ndimage"), pytest.importorskip("torch")
    x = random((16, 20, 28), "f64")
    theirs = ndimage.zoom(x, (2, 0.65, 1.25), order=3, mode="reflect", grid_mode=True)
    np.testing.assert_allclose(jr.resize(x, theirs.shape, "bspline"), theirs, atol=1e-10)
    theirs = torch.nn.functional.adaptive_max_pool3d(torch.from_numpy(x)[None], (8, 7, 9))[0]
    np.testing.assert_array_equal(jr.resize(x, (8, 7, 9), "max"), theirs)
