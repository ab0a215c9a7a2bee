"""B-splines, labels, holes, displacements, roundings and antialiasing in remap and warp."""

import math
import pickle

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.guards import guarded_copy
from tests.reference.sampling import ROUNDINGS, sample_any
from tests.sampling_problems import BORDERS, Problem, draw_map

slow = pytest.mark.slow
TURN = np.array([[0.9, -0.35, 6.3], [0.35, 0.9, -7.1]])
SHRINK = np.array([[2.1, -0.9, 3.3], [0.4, 1.3, -7.1]])
LOWEST = float(np.finfo(np.float32).min)
MEMORY, BYTES = jr.MemoryDesc((1, 1, 8, 8)), jr.MemoryDesc((1, 1, 8, 8), "u8")


def image(shape, dtype="f32", seed=0):
    return reference.random_array(np.random.default_rng(seed), shape, dtype)


def along_a_row(values, xs, algorithm="linear", **options):
    points = np.stack([xs, np.zeros(len(xs))], axis=-1).astype(np.float32)
    return jr.remap(values[None], points[None], algorithm, **options)[0]


@pytest.mark.rivals
@pytest.mark.parametrize(
    ("border", "mode"), list(zip(BORDERS, ["grid-constant", "nearest", "reflect", "mirror", "grid-wrap"], strict=True))
)
def test_bspline_is_scipys_order_3(border, mode):
    from scipy import ndimage

    rank = 3 if border == "constant" else 2
    x, size = image((17, 20, 45)[-rank:], "f64"), (20, 25, 50)[-rank:]
    matrix = np.eye(rank, rank + 1) + np.random.default_rng(0).normal(0, 0.3, (rank, rank + 1))
    expected = ndimage.affine_transform(x, matrix[::-1, -2::-1], matrix[::-1, -1], size, mode=mode, cval=2)
    result = jr.warp(x, matrix, size, "bspline", border=border, fill=2)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-10)

    picture, points = image((30, 900)), np.random.default_rng(1).uniform(-0.2, 1.2, (9, 70, 2)) * (900, 30)
    expected = ndimage.map_coordinates(picture, np.moveaxis(points, -1, 0)[::-1], mode=mode, cval=2)
    result = jr.remap(picture, points, "bspline", border=border, fill=2)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5 * np.ptp(picture))


@slow
def test_a_bspline_call_is_its_descriptor():
    src, fill = image((1, 30, 50, 3), "u8"), (1, 2, 200)
    desc = jr.WarpDesc(*[jr.MemoryDesc((1, 3, 30, 50), "u8", "nspc")] * 2, "bspline", fill=fill)
    result = jr.warp(src, SHRINK, (30, 50), "bspline", layout="nhwc", fill=fill)
    np.testing.assert_array_equal(result, desc.create().execute(src, SHRINK, desc.dst.empty()))
    exact = reference.warp(src.transpose(0, 3, 1, 2), SHRINK, (30, 50), "bspline", fill=fill)
    reference.assert_accurate(result.transpose(0, 3, 1, 2), exact, src)


@slow
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "bspline"},
        {"algorithm": "cubic", "nodata": 7},
        {"algorithm": "cubic", "antialias": True, "fill": 9},
        {"labels": True},
    ],
    ids=str,
)
def test_bytes_are_the_same_on_every_isa(options):
    src, dst = (jr.MemoryDesc((1, 1, side, side), "u8") for side in (200, 150))
    x, desc = image(src.shape, "u8"), jr.WarpDesc(src, dst, **options)
    first, *others = [desc.create(isa).execute(x, SHRINK, dst.empty()) for isa in jr.available_isas()]
    for other in others:
        np.testing.assert_array_equal(other, first)


@pytest.mark.parametrize(
    "rounding", [each if each == "half_up" else pytest.param(each, marks=slow) for each in ROUNDINGS]
)
def test_nearest_rounds_as_asked_even_next_to_a_tie(rounding):
    row, ties = np.arange(10, 15, dtype=np.float32), np.arange(-3, 11, dtype=np.float32) / 2
    xs = np.concatenate([ties, np.nextafter(ties, -9), np.nextafter(ties, 9)])
    picked = ROUNDINGS[rounding](xs.astype(np.float64))
    expected = np.where((picked >= 0) & (picked < 5), picked + 10, 0)
    np.testing.assert_array_equal(along_a_row(row, xs, "nearest", rounding=rounding, border="constant"), expected)


@pytest.mark.parametrize("dtype", ["s64", *[pytest.param(each, marks=slow) for each in ("u64", "u32", "s8")]])
def test_labels_are_never_blended_and_the_smallest_takes_a_tie(dtype):
    top = np.iinfo(jr.DType(dtype).numpy).max
    row = np.array([top, top - 2, 3], jr.DType(dtype).numpy)
    result = along_a_row(row, [-0.6, -0.4, 0.4999999, 0.5, 1.4, 1.5], labels=True, border="constant", fill=top - 1)
    assert result.tolist() == [top - 1, top, top, top - 2, top - 2, 3]


@slow
def test_a_label_wins_by_its_total_and_not_by_its_nearest_sample():
    mask = np.array([[True, False], [False, False]])
    assert jr.remap(mask, np.float32([[[0.4, 0.4], [0.2, 0.2]]]), labels=True).tolist() == [[False, True]]


@pytest.mark.parametrize("nodata", [math.nan, pytest.param(-3.4028235e38, marks=slow)])
def test_holes_lose_their_weight_and_never_leak(nodata):
    row, hole = np.float32([1, 3, nodata, nodata, 8, 9]), np.float32(nodata)
    xs, options = [-0.5, 0.5, 1, 1.75, 2, 2.5, 3.5, 7], {"border": "constant", "fill": nodata, "nodata": nodata}
    np.testing.assert_array_equal(along_a_row(row, xs, **options), [1, 2, 3, 3, hole, hole, 8, hole])
    np.testing.assert_array_equal(along_a_row(row, xs, min_valid=0.5, **options), [1, 2, 3, hole, hole, hole, 8, hole])


@slow
def test_cubic_is_linear_only_where_a_hole_has_weight():
    row, xs = np.float32([4, 1, 7, 2, 5, -1, 3]), [1.5, 2.5, 3.5, 4, 4.5]
    expected = [*along_a_row(row, xs[:2], "cubic"), 3.5, 5, 5]
    np.testing.assert_allclose(along_a_row(row, xs, "cubic", nodata=-1), expected, rtol=1e-6)


@slow
def test_a_nan_that_is_no_hole_spreads_as_ever():
    row = np.float32([1, math.nan, 3, -1])
    np.testing.assert_array_equal(along_a_row(row, [0, 0.5, 2, 2.5], nodata=-1), [1, math.nan, 3, 3])


@pytest.mark.parametrize(
    ("dtype", "layout", "options"),
    [
        ("f32", "nhwc", {"algorithm": "linear"}),
        pytest.param("s16", "nchw", {"algorithm": "cubic", "out_layout": "nhwc", "min_valid": 0.4}, marks=slow),
        pytest.param("u8", "nhwc", {"algorithm": "linear", "antialias": True, "nodata": 3}, marks=slow),
        pytest.param("s64", "nhwc", {"algorithm": "linear", "labels": True, "out_layout": "nchw"}, marks=slow),
        pytest.param("f16", "nchw", {"algorithm": "nearest", "nodata": 2}, marks=slow),
    ],
)
def test_a_masked_array_gives_one(dtype, layout, options):
    rng, matrix = np.random.default_rng(0), np.round(SHRINK * 8)[None] / 8
    data, mask = rng.integers(0, 6, (2, 3, 30, 60)).astype(jr.DType(dtype).numpy), rng.random((2, 3, 30, 60)) < 0.4
    given = {name: value for name, value in options.items() if name not in ("antialias", "out_layout")}
    shrunk_by = matrix if "antialias" in options else None
    points = reference.warp_positions(matrix, (20, 41))
    exact, is_hole = sample_any(data, points, border="constant", fill=3, mask=mask, shrunk_by=shrunk_by, **given)

    x = np.ma.MaskedArray(*[guarded_copy(each.transpose(*map("nchw".index, layout))) for each in (data, mask)])
    result = jr.warp(x, matrix, (20, 41), layout=layout, fill=3, **options)
    out = np.ma.zeros(result.shape, result.dtype)
    assert jr.warp(x, matrix, (20, 41), layout=layout, fill=3, out=out, **options) is out
    for each in (result, out):
        each = each.transpose(*map(options.get("out_layout", layout).index, "nchw"))
        np.testing.assert_array_equal(each.mask, is_hole)
        reference.assert_accurate(each.data, np.where(is_hole, options.get("nodata", 0), exact), data, wide=True)
    assert 0 < is_hole.sum() < is_hole.size / 2


@slow
@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "nearest"}, {"algorithm": "cubic", "antialias": True}, {"labels": True}], ids=str
)
def test_a_masked_fill_masks_the_outside(options):
    x, matrix = np.ma.masked_less(image((30, 60), "u8"), 40), np.round(SHRINK * 8) / 8
    result = jr.warp(x, matrix, (20, 41), fill=np.ma.masked, **options)
    expected = jr.warp(x.filled(0), matrix, (20, 41), nodata=0, **options)
    np.testing.assert_array_equal(result.data, expected)
    np.testing.assert_array_equal(result.mask, expected == 0)
    assert result.mask[0, -1]


def test_a_masked_fill_is_never_read_as_a_number():
    x = image((4, 4, 2))
    for src, fill in [(x, np.ma.masked), (np.ma.array(x), np.ma.masked_equal([1, 2], 2))]:
        with pytest.raises(jr.InvalidArgument, match="fill may be masked only"):
            jr.warp(src, TURN, (4, 4), layout="hwc", fill=fill)


@slow
def test_a_masked_array_takes_operands_of_the_results_size():
    x, added = np.ma.masked_less(image((9, 40)), 0), image((1, 1, 9, 40), seed=1)
    post_ops = [jr.Binary("add", jr.MemoryDesc(added.shape))]
    result = jr.warp(x, np.eye(2, 3), x.shape, post_ops=post_ops, operands=[added])
    np.testing.assert_array_equal(result.filled(99), (x + added[0, 0]).filled(99))


def test_displacements_are_exact_far_along_a_row():
    row = np.arange(70_000, dtype=np.float32)[None] % 2
    result = jr.remap(row, np.broadcast_to(np.float32([0.001, 0]), (1, 70_000, 2)), relative=True)
    np.testing.assert_allclose(result[0, ::2], 0.001, rtol=1e-6)


@slow
@pytest.mark.parametrize("size", [(13, 9), (5, 7, 19)])
def test_displacements_have_gradients(size):
    memory, rng = jr.MemoryDesc((2, 3, *size)), np.random.default_rng(0)
    desc = jr.RemapDesc(memory, memory, "cubic", cubic_a=-0.5, relative=True)
    Problem(desc, jr.available_isas()[-1], rng, is_backward=True).check()
    x, points = image(memory.shape), draw_map(rng, 1, size, size).astype(np.float32)
    result = jr.remap(x, points - reference.sampling.displaced(0 * points), layout="ncsp", relative=True)
    reference.assert_accurate(result, reference.remap(x, points), x, wide=True)


@pytest.mark.parametrize(
    ("algorithm", "shape", "size"),
    [("linear", (90, 200), (30, 80)), pytest.param("cubic", (40, 30, 120), (16, 40, 40), marks=slow)],
)
def test_antialias_along_the_axes_is_that_of_resize(algorithm, shape, size):
    x, ratios = image(shape), np.divide(shape, size)[::-1]
    result = jr.warp(x, np.column_stack([np.diag(ratios), ratios / 2 - 0.5]), size, algorithm, antialias=True)
    inner = (slice(3, -3),) * len(size)
    np.testing.assert_allclose(result[inner], jr.resize(x, size, algorithm, antialias=True)[inner], atol=2e-5)


@slow
@pytest.mark.parametrize("linear", [[[3.1, -2.2], [2.2, 3.1]], [[4.3, 2.9], [0, 3.7]], [[3.3, -0.7], [3.3, 0.7]]])
def test_antialias_averages_a_fine_pattern_out(linear):
    stripes, matrix = (
        (np.indices((64, 64)).sum(axis=0) // 2 % 2).astype(np.float32),
        np.column_stack([linear, [0.2, 0.1]]),
    )
    assert np.abs(jr.warp(stripes, matrix, (40, 40), border="wrap") - 0.5).max() > 0.25
    assert np.abs(jr.warp(stripes, matrix, (40, 40), border="wrap", antialias=True) - 0.5).max() < 0.03


def test_antialias_leaves_a_warp_that_does_not_shrink_as_it_is():
    x, (cos, sin) = image((30, 50)), np.float32([math.cos(1), math.sin(1)])
    for matrix in (TURN, [[cos, -sin, 20], [sin, cos, 0], [0, 0, 1]], np.full((2, 3), math.nan)):
        np.testing.assert_array_equal(jr.warp(x, matrix, (30, 50), antialias=True), jr.warp(x, matrix, (30, 50)))


@slow
@pytest.mark.parametrize("border", ["constant", "replicate", "reflect"])
def test_no_shift_makes_a_widened_filter_read_outside(border):
    x = guarded_copy(np.full((5, 7), 9, np.float32))
    for shift in (math.nan, math.inf, -math.inf, 1e300, -(2.0**31), 2.0**63):
        result = jr.warp(x, [[30, 0, shift], [0, 3, shift]], (3, 40), antialias=True, border=border, fill=4)
        np.testing.assert_allclose(result, 4 if border == "constant" else 9, rtol=1e-5)


@slow
def test_a_bool_result_holds_only_zeros_and_ones():
    result = jr.warp(np.float32([[0, 0.2, -3, 5] * 10]), np.eye(2, 3), (1, 40), "nearest", out_dtype=bool)
    assert result.view(np.uint8).tolist() == [[0, 1, 1, 1] * 10]


def test_each_option_is_pickled_and_the_defaults_are_left_out():
    for desc in (
        jr.RemapDesc(MEMORY, MEMORY, "cubic", cubic_a=-0.5, nodata=math.nan, min_valid=0.5, relative=True),
        jr.WarpDesc(BYTES, BYTES, "nearest", rounding="floor", labels=True, nodata=0, antialias=True),
        jr.WarpDesc(MEMORY, MEMORY, "bspline"),
    ):
        assert {pickle.loads(pickle.dumps(desc))} == {desc}
        assert desc.explain()
    assert jr.WarpDesc(MEMORY, MEMORY).__reduce__()[1][2].keys() == {
        "src",
        "dst",
        "algorithm",
        "post_ops",
        "border",
        "fill",
    }


def warped(matrix=TURN, x=None, **options):
    return jr.warp(np.zeros((8, 8), np.float32) if x is None else x, matrix, (8, 8), **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: warped(labels=True), jr.Unsupported, "integer or bool"),
        (lambda: jr.WarpDesc(BYTES, BYTES, "cubic", labels=True), jr.Unsupported, "nearest and linear"),
        (lambda: jr.WarpDesc(BYTES, BYTES, labels=True, fill=0.5), jr.InvalidArgument, "a label"),
        (lambda: jr.WarpDesc(BYTES, BYTES, labels=True, antialias=True), jr.Unsupported, "antialias"),
        (lambda: jr.WarpDesc(BYTES, BYTES, nodata=-1), jr.InvalidArgument, "nodata"),
        (lambda: warped(min_valid=0.5), jr.InvalidArgument, "needs nodata"),
        (lambda: warped(algorithm="bspline", nodata=0), jr.Unsupported, "prefilter"),
        (lambda: warped(x=np.ma.zeros((8, 8)), algorithm="bspline"), jr.Unsupported, "prefilter"),
        (lambda: warped(x=np.zeros((8, 8), np.int64), algorithm="bspline"), jr.Unsupported, "only nearest"),
        (lambda: warped(x=np.zeros((8, 0)), algorithm="bspline"), jr.InvalidArgument, "at least 1"),
        (lambda: warped(algorithm="bspline", fill=math.nan), jr.Unsupported, "not finite"),
        (lambda: warped(algorithm="bspline", antialias=True), jr.Unsupported, "no antialias"),
        (lambda: jr.WarpDesc(MEMORY, MEMORY, nodata=0, post_ops=[jr.Sum()]), jr.Unsupported, "Sum"),
        (lambda: warped(x=np.ma.zeros((8, 8)), out=np.zeros((8, 8))), jr.InvalidArgument, "masked array"),
        (lambda: warped(np.ones((3, 3)), antialias=True), jr.Unsupported, "affine"),
        (lambda: warped(np.ones((4, 3)), antialias=True), jr.InvalidArgument, "2x3 or 3x3"),
        (lambda: warped(TURN * 1e3, antialias=True), jr.InvalidArgument, "resize the source first"),
        (lambda: warped(TURN * 1e300, antialias=True), jr.InvalidArgument, "resize the source first"),
        (lambda: warped(algorithm="cubic", cubic_a=5), jr.InvalidArgument, "cubic_a"),
        (lambda: warped(rounding="up"), jr.InvalidArgument, "half_up"),
        (lambda: warped(relative=True), jr.InvalidArgument, "no option"),
        (lambda: jr.RemapDesc(MEMORY, MEMORY, "bspline").backward(), jr.Unsupported, "no gradient"),
        (lambda: jr.RemapDesc(MEMORY, MEMORY, nodata=0).backward(), jr.Unsupported, "no gradient"),
        (lambda: jr.GridSampleDesc(MEMORY, MEMORY, "bspline"), jr.Unsupported, "nearest, linear, cubic"),
    ],
)
def test_what_is_not_offered_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
