"""Sampling at given positions: results, hostile positions, the calling conventions and the errors."""

import itertools
import math
import pickle
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.descs import sampling_base as descs
from tests import reference
from tests.guards import guarded_copy, poisoned_scratch
from tests.sampling_problems import ALGORITHMS, BORDERS, ISAS_AND_LAYOUTS, PADDINGS, Problem, draw_map, draw_matrices

IDENTITY = np.eye(2, 3)
WILD = [math.nan, math.inf, -math.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 2.0**63, 1e-45]


def image(shape, dtype="f32", seed=0):
    return reference.random_array(np.random.default_rng(seed), shape, dtype)


def slow_but(quick, values):
    return [each if each == quick else pytest.param(each, marks=pytest.mark.slow) for each in values]


def along_a_row(values, xs, algorithm="linear", **options):
    points = np.stack([xs, np.zeros(len(xs))], axis=-1).astype(np.float32)
    return jr.remap(values[None], points[None], algorithm, **options)[0]


@pytest.mark.parametrize("seed", [*range(14), *(pytest.param(s, marks=pytest.mark.slow) for s in range(14, 200))])
def test_random_problems(seed):
    for repeat in range(2):
        Problem.draw(seed, repeat).check()


@pytest.mark.parametrize("isa", jr.available_isas())
def test_fixed_point_pixels_on_every_isa(isa):
    src, dst = (jr.MemoryDesc((2, 3, 30, width), "u8", "nspc") for width in (45, 67))
    Problem(jr.WarpDesc(src, dst, fill=(1, 2, 3)), isa, np.random.default_rng(0)).check()


@pytest.mark.slow
@pytest.mark.parametrize(("isa", "layout", "channels"), ISAS_AND_LAYOUTS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("size", [(13, 41), (5, 7, 19)])
def test_every_border(isa, layout, channels, algorithm, size):
    memory, rng = jr.MemoryDesc((2, channels, *size), "f32", layout), np.random.default_rng(0)
    for border in BORDERS:
        Problem(jr.RemapDesc(memory, memory, algorithm, border=border, fill=2), isa, rng).check()
    for padding, align_corners in itertools.product(PADDINGS, [False, True]):
        desc = jr.GridSampleDesc(memory, memory, algorithm, padding=padding, align_corners=align_corners)
        Problem(desc, isa, rng).check()


@pytest.mark.parametrize(
    ("border", "expected"),
    [
        ("constant", [9, 9, 9, 9, 9, 9]),
        ("replicate", [0, 0, 0, 4, 4, 4]),
        ("reflect", [3, 1, 0, 4, 3, 2]),
        ("reflect_101", [1, 2, 1, 3, 2, 4]),
        ("wrap", [3, 3, 4, 0, 1, 2]),
    ],
)
def test_taps_outside(border, expected):
    xs = [-7, -2, -1, 5, 6, 12]
    assert along_a_row(np.arange(5, dtype=np.float32), xs, border=border, fill=9).tolist() == expected
    assert along_a_row(np.float32([3]), xs, border=border, fill=3).tolist() == [3] * 6


@pytest.mark.parametrize("border", slow_but("constant", BORDERS))
@pytest.mark.parametrize(("dtype", "channels", "pitch"), [("u8", 1, 1), ("u8", 3, 3), ("s8", 3, 4), ("f32", 2, 3)])
def test_linear_at_every_border_of_a_narrow_source(dtype, channels, pitch, border):
    points = np.stack(np.meshgrid(*[np.arange(-4, 7, 0.375, dtype=np.float32)] * 2), axis=-1)
    for width in (2, 3):
        x = guarded_copy(image((3, width, pitch), dtype))[..., pitch - channels :]
        exact = reference.remap(np.moveaxis(x, -1, 0)[None], points[None], border=border, fill=3)[0]
        result = jr.remap(x, points, layout="hwc", border=border, fill=3)
        np.testing.assert_allclose(np.moveaxis(result, -1, 0), exact, atol=1e-5 if dtype == "f32" else 0.5)


def test_a_nan_beside_the_window_stays_out_at_the_border():
    row, xs = np.float32([2, math.nan, 4]), [-9, -0.5, 2.5, 9]
    assert along_a_row(row, xs, border="replicate").tolist() == [2, 2, 4, 4]
    assert along_a_row(row, xs, border="constant", fill=6).tolist() == [6, 4, 5, 6]


@pytest.mark.parametrize("algorithm", slow_but("linear", ALGORITHMS))
@pytest.mark.parametrize(("dtype", "channels"), [("u8", 1), ("f32", 3), ("f32", 9)])
def test_an_affine_matrix_fills_only_what_misses_the_source(dtype, channels, algorithm):
    rng, fill = np.random.default_rng(0), np.arange(channels) + 2
    src = jr.MemoryDesc((1, channels, 9, 11), dtype, "nspc")
    x = image(src.dims, dtype)
    steps = [-3, -1, -1 / 4, -1 / 64, 0, 0, 1 / 64, 1 / 4, 1, 3]
    for width in (19, 24, 555):
        dst = jr.MemoryDesc((1, channels, 13, width), dtype, "nspc")
        execute = jr.WarpDesc(src, dst, algorithm, fill=fill).create().execute
        for _ in range(12):
            # Any output may land on the source or just beside it, with the rows running in any direction.
            linear, pixel = rng.choice(steps, (2, 2)), rng.integers((width, 13))
            matrix = np.column_stack([linear, rng.integers(-5, 24, 2) / 2 - linear @ pixel])
            out = execute(reference.to_layout(x, "nspc"), matrix, guarded_copy(np.full(dst.shape, 99, x.dtype)))
            exact = reference.warp(x, matrix, dst.spatial, algorithm, fill=fill)
            reference.assert_accurate(reference.from_layout(out, "nspc"), exact, np.append(x, fill), wide=True)


@pytest.mark.parametrize("algorithm", slow_but("linear", ALGORITHMS))
@pytest.mark.parametrize("dtype", slow_but("f32", ["f32", "u8", "f16"]))
def test_many_planes_have_the_bits_of_one(dtype, algorithm):
    """Only many look for windows. These maps have one, two or more to a vector, and reach each corner."""
    x, points = image((9, 12, 40), dtype), np.stack(np.meshgrid(np.arange(48.0), np.arange(14.0)), axis=-1)
    if dtype != "u8":
        x[:, 5, 20] = math.nan
    slopes = itertools.product([1, 0.9, 1.1, 1 / 7, -1], [0, 0.1, -0.1, 0.3])
    for (across, down), shift, at_end in itertools.product(slopes, [(0, 0), (0.3, -0.6), (32.5, -0.4)], [False, True]):
        src, map_xy = guarded_copy(x, at_end=at_end), (points @ [[across, down], [0, 1]] + shift).astype(np.float32)
        expected = [jr.remap(plane, map_xy, algorithm, border="constant") for plane in x]
        np.testing.assert_array_equal(jr.remap(src, map_xy, algorithm, layout="chw", border="constant"), expected)


def test_positions_are_not_quantised_or_limited():
    assert along_a_row(np.arange(40000, dtype=np.float32), [39998.5]) == 39998.5
    assert along_a_row(np.float32([0, 1000]), [0.01]) == pytest.approx(10, abs=1e-5)
    assert along_a_row(np.uint8([255, 0]), [0.518317]) == 123
    assert along_a_row(np.arange(7, dtype=np.float32), [2.0**40], border="wrap") == 2**40 % 7


def test_nearest_copies_labels_and_breaks_ties_to_even():
    labels = np.arange(6, dtype=np.uint64) + (2**63 + 1)
    assert along_a_row(labels, [0.5, 1.5, 2.5, 3.5], "nearest").tolist() == labels[[0, 2, 2, 4]].tolist()
    assert along_a_row(labels, [-9], "nearest", border="constant", fill=1e30) == 2**64 - 1
    mask = along_a_row(np.array([True, False]), [0, 1, 2], "nearest", border="constant", fill=7)
    assert mask.view(np.uint8).tolist() == [1, 0, 1]


@pytest.mark.parametrize("nan", [np.array(math.nan), jr.DType.BF16.numpy.type("nan")])
def test_a_fill_of_nan_may_come_in_any_form_that_a_number_may(nan):
    memory = jr.MemoryDesc((1, 1, 4, 4))
    assert jr.WarpDesc(memory, memory, fill=nan) == jr.WarpDesc(memory, memory, fill=math.nan)


def test_fill_is_blended_unrounded_and_may_be_nan():
    assert along_a_row(np.uint8([200, 200]), [-0.5, -3], border="constant", fill=-100).tolist() == [50, 0]
    marked = jr.warp(np.float32([[1, 3], [1, 3]]), [[7, 0, 0.5], [0, 0, 0]], (1, 2), fill=math.nan)
    np.testing.assert_array_equal(marked, [[2, math.nan]])


def test_the_largest_fill_leaves_the_source_alone():
    for dtype in (np.float32, np.float64):
        x = np.ones((2, 2), dtype)
        np.testing.assert_array_equal(jr.warp(x, IDENTITY, x.shape, fill=np.finfo(dtype).max), x)


def test_8_bit_ties_are_unbiased_and_constants_are_kept():
    x, shift = image((40, 200), "u8"), [[1, 0, 0.5], [0, 1, 0]]
    halves = (x[:, :-1].astype(float) + x[:, 1:]) / 2
    np.testing.assert_array_equal(jr.warp(x, shift, halves.shape), np.rint(halves))
    turn = [[0.93, -0.21, 3.1], [0.17, 0.99, -8.7]]
    assert (jr.warp(np.full_like(x, 255), turn, halves.shape, fill=255) == 255).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_whole_shifts_are_exact(algorithm):
    x = image((20, 70))
    np.testing.assert_array_equal(jr.warp(x, IDENTITY, x.shape, algorithm), x)
    shifted = jr.warp(x, [[1, 0, 1], [0, 1, -1]], x.shape, algorithm, fill=5)
    np.testing.assert_array_equal(shifted, np.pad(x[:-1, 1:], [(1, 0), (0, 1)], constant_values=5))


@pytest.mark.parametrize("width", [100_000, 600_000])
def test_matrix_positions_stay_accurate_on_wide_images(width):
    x = np.tile(np.float32([0, 1]), (2, width // 2))
    matrix = np.array([[0.9999937, 0, 0.3], [0, 0, 0.5]])
    exact = reference.warp(x[None, None], matrix, (1, width))[0, 0]
    assert np.abs(jr.warp(x, matrix, (1, width)) - exact).max() < 1e-3


def test_grid_points_at_infinity():
    x, point = np.arange(9, 0, -1, dtype=np.float32).reshape(3, 3), np.float32([[[math.inf, 0]]])
    assert jr.grid_sample(x, point) == 0
    assert jr.grid_sample(x, point, padding="border") == 4
    assert jr.grid_sample(x, np.full_like(point, math.nan), padding="border") == 9


def _wild_cases():
    rules = [(jr.RemapDesc, {"border": each}) for each in ("constant", "replicate", "reflect")]
    rules += [(jr.GridSampleDesc, {"padding": each}) for each in PADDINGS]
    for (kind, options), algorithm, isa in itertools.product(rules, ALGORITHMS, jr.available_isas()):
        is_quick = algorithm == "linear" and isa == jr.available_isas()[-1]
        name = f"{next(iter(options.values()))}-{algorithm}-{isa}"
        yield pytest.param(kind, options, algorithm, isa, id=name, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("kind", "options", "algorithm", "isa"), list(_wild_cases()))
def test_wild_positions_are_safe_and_stay_local(kind, options, algorithm, isa):
    pairs = np.float32(list(itertools.product([*WILD, 0.25], repeat=2)))
    tame = np.random.default_rng(0).uniform(0, 0.9, (1, 3, len(pairs), 2)).astype(np.float32)
    wild = tame.copy()
    wild[0, 1], wild[0, 2, ::3] = pairs, pairs[::3]
    x = guarded_copy(image((1, 1, 9, 11)))
    desc = kind(jr.MemoryDesc(x.shape), jr.MemoryDesc((1, 1, 3, len(pairs))), algorithm, **options)
    with poisoned_scratch():
        execute = desc.create(isa).execute
        expected, result = (execute(x, guarded_copy(each), desc.dst.empty())[0, 0] for each in (tame, wild))
    same = (wild == tame).all(axis=-1)[0]
    np.testing.assert_array_equal(result[same], expected[same])
    assert np.abs(result).max() < 2 * np.abs(x).max()
    if {"constant", "zeros"} & set(options.values()):
        assert not result[~(np.abs(wild[0]) < 1).all(axis=-1)].any()


@pytest.mark.parametrize("rows", [2, 3])
def test_wild_matrices_agree_with_the_reference(rows):
    x = guarded_copy(image((20, 70)))
    for value, index in itertools.product([*WILD, 1e300, 0, 2.0**19, -(2.0**20), 2.0**32], range(3 * rows)):
        matrix = np.eye(rows, 3)
        matrix.flat[index] = value
        result = jr.warp(x, matrix, x.shape, fill=2)
        assert np.abs(result).max() <= np.abs(x).max()
        # Whether an infinite divisor meets a zero depends on the order of the sum.
        if index < 6 or not math.isinf(value):
            exact = reference.warp(x[None, None], matrix, x.shape, fill=2)[0, 0]
            np.testing.assert_allclose(result, exact, atol=1e-4, err_msg=str(matrix))


def test_a_source_past_2_to_the_31_elements():
    x = np.zeros((32769, 65536), np.uint8)
    x[-1, -1], x[-2, -9] = 7, 5
    assert jr.grid_sample(x, np.ones((1, 1, 2), np.float32), align_corners=True) == 7
    assert jr.remap(x, np.float32([[[65527, 32767]]])) == 5


def test_an_axis_too_long_for_float32():
    x = np.zeros((1, 2**24 + 2), np.uint8)
    x[0, -1] = 7
    assert jr.grid_sample(x, np.ones((1, 1, 2), np.float32), align_corners=True) == 7


@pytest.mark.parametrize("dtype", ["f32", "u8"])
def test_bits_depend_on_neither_threads_nor_strides(dtype):
    x, rng = image((2, 3, 90, 130), dtype), np.random.default_rng(0)
    points = (draw_map(rng, 2, (90, 130), (150, 300)) + rng.random((2, 150, 300, 2))).astype(np.float32)
    expected = jr.remap(x, points, layout="nchw", threads=1)
    channels_last = np.moveaxis(reference.to_layout(x, "nspc"), -1, 1)
    planar_points = np.moveaxis(np.moveaxis(points, -1, 1).copy(), 1, -1)
    for src, map_xy in [
        (x, points),
        (channels_last, planar_points),
        (x[..., ::-1].copy()[..., ::-1], points),
    ]:
        np.testing.assert_array_equal(jr.remap(src, map_xy, layout="nchw", threads=4), expected)


def test_functions_take_any_float_grid():
    x, grid = image((20, 30, 3)), np.random.default_rng(0).uniform(-1.1, 1.1, (14, 50, 2))
    for given in (grid, grid.astype(np.float16), grid.astype(np.float32)[::-2, ::3, ::-1]):
        expected = jr.grid_sample(x, given.astype(np.float32, order="C"), layout="hwc")
        np.testing.assert_array_equal(jr.grid_sample(x, given, layout="hwc"), expected)


def test_functions_convert_and_apply_post_ops():
    x, out, bias = image((20, 30, 3), "u8"), np.ones((3, 20, 30), np.float32), np.float32([1, 2, 3])
    post_ops = [jr.Binary("add", jr.MemoryDesc((1, 3, 1, 1))), jr.Sum(2)]
    options = {"out_layout": "chw", "post_ops": post_ops, "operands": [bias.reshape(1, 3, 1, 1)]}
    assert jr.warp(x, IDENTITY, (20, 30), layout="hwc", out=out, **options) is out
    np.testing.assert_array_equal(out, np.moveaxis(x + bias + 2, -1, 0))


def test_one_primitive_takes_every_form_of_matrix_and_plans_each_once():
    x, rng = image((2, 1, 20, 70)), np.random.default_rng(0)
    memory = jr.MemoryDesc(x.shape)
    execute = jr.WarpDesc(memory, memory).create().execute
    with mock.patch.object(descs, "plan_sampling", wraps=descs.plan_sampling) as plan:
        for _ in range(3):
            affine, perspective = (draw_matrices(rng, 2, (20, 70), (20, 70), each) for each in (False, True))
            for matrix in (
                affine,
                affine[0].tolist(),
                affine[:1].astype(np.float32),
                perspective,
                perspective[1],
            ):
                exact = reference.warp(x, matrix, (20, 70))
                np.testing.assert_allclose(execute(x, matrix, memory.empty()), exact, atol=1e-5)
        assert plan.call_count == 3


def test_a_shape_of_matrix_that_has_run_is_still_checked():
    memory = jr.MemoryDesc((1, 1, 3, 4, 5))
    execute, x, out = jr.WarpDesc(memory, memory).create().execute, image(memory.shape), memory.empty()
    shift = np.eye(4)
    shift[0, 3] = 1
    expected = np.pad(x[..., 1:], [(0, 0)] * 4 + [(0, 1)])
    for matrix in (shift, shift[:3], shift[:3], np.asfortranarray(shift[:3]), shift[:3].astype(np.int64)):
        out[...] = 9
        assert execute(x, matrix, out) is out
        np.testing.assert_array_equal(out, expected)
    for arrays, message in [
        ((x, np.ones((4, 4)), out), "last row"),
        ((x, shift[:3], x), "overlaps"),
        ((x,), "takes 3"),
    ]:
        with pytest.raises(jr.InvalidArgument, match=message):
            execute(*arrays)


def test_a_4x4_matrix_is_a_3x4():
    x, matrix = image((6, 7, 20)), np.eye(4)
    matrix[:3] += 0.1
    exact = reference.warp(x[None, None], matrix, x.shape)[0, 0]
    np.testing.assert_allclose(jr.warp(x, matrix, x.shape), exact, atol=1e-5)


@pytest.mark.parametrize("shape", [(0, 3, 4, 5), (2, 0, 4, 5)])
def test_empty_batches_and_channels(shape):
    x, grid = np.zeros(shape, np.float32), np.zeros((shape[0], 2, 3, 2), np.float32)
    assert jr.grid_sample(x, grid, layout="nchw").shape == (*shape[:2], 2, 3)
    assert jr.warp(x, IDENTITY, (2, 3), layout="nchw").shape == (*shape[:2], 2, 3)


def test_descriptors_are_values():
    memory = jr.MemoryDesc((1, 2, 9, 11))
    grid, remap = (
        jr.GridSampleDesc(memory, memory, padding="BORDER"),
        jr.RemapDesc(memory, memory, fill=math.nan),
    )
    for desc in (grid, remap, grid.backward(), jr.WarpDesc(memory, memory, "cubic", fill=[1, 2])):
        copy = pickle.loads(pickle.dumps(desc))
        assert copy == desc
        assert hash(copy) == hash(desc)
        assert "footprints:" in desc.explain()
    assert pickle.loads(pickle.dumps(remap.create())).desc == remap


@pytest.mark.parametrize(("isa", "mnemonic"), [("avx512", "zmm"), ("neon", "fmla")])
def test_code_for_other_machines(isa, mnemonic):
    memory = jr.MemoryDesc((1, 1, 9, 70))
    assert mnemonic in jr.GridSampleDesc(memory, memory).assembly(isa)


MEMORY = jr.MemoryDesc((2, 1, 20, 70))


@pytest.mark.parametrize(
    ("kind", "positions", "message"),
    [
        (jr.GridSampleDesc, np.zeros((3, 20, 70, 2), np.float32), r"grid must have shape \(2, 20, 70, 2\)"),
        (jr.GridSampleDesc, np.zeros((2, 20, 70, 3), np.float32), "grid must have shape"),
        (jr.GridSampleDesc, np.zeros((2, 20, 70, 2)), "grid must have dtype float32"),
        (jr.GridSampleDesc, np.zeros((1, 20, 70, 2), ">f4"), "swapped byte order"),
        (jr.GridSampleDesc, np.zeros((2, 20, 70, 4), np.float32)[..., ::2], "contiguous"),
        (jr.GridSampleDesc, None, "grid must be a NumPy array"),
        (jr.WarpDesc, np.eye(2), "matrix must be 2x3 or 3x3"),
        (jr.WarpDesc, np.zeros((3, 2, 3)), "matrix must be 2x3 or 3x3"),
        (jr.WarpDesc, [[1, 0, 0], [0, 1]], "equal length"),
        (jr.WarpDesc, IDENTITY.astype(complex), "real numbers"),
    ],
)
def test_execute_refuses_bad_positions_before_writing(kind, positions, message):
    dst = np.ones(MEMORY.shape, np.float32)
    with pytest.raises(jr.InvalidArgument, match=message):
        kind(MEMORY, MEMORY).create().execute(image(MEMORY.shape), positions, dst)
    assert (dst == 1).all()


X, GRID = np.zeros((4, 5), np.float32), np.zeros((4, 5, 2), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: jr.remap(X, GRID.astype(np.int16)), jr.InvalidArgument, "map_xy must have a float dtype"),
        (lambda: jr.remap(X, GRID[..., :1]), jr.InvalidArgument, "ends in 2"),
        (lambda: jr.remap(X, GRID[None]), jr.InvalidArgument, r"shape \(h, w, 2\)"),
        (lambda: jr.remap(X[None], GRID), jr.InvalidArgument, "layout"),
        (lambda: jr.remap(X, GRID, out=X), jr.InvalidArgument, "overlaps"),
        (lambda: jr.remap(X, GRID, out=GRID[..., 0]), jr.InvalidArgument, "overlaps"),
        (lambda: jr.remap(X, GRID, border="zeros"), jr.InvalidArgument, "border must be one of"),
        (lambda: jr.remap(X, GRID, fill=(1, 2)), jr.InvalidArgument, "one per channel"),
        (lambda: jr.remap(X, GRID, fill=1e39), jr.InvalidArgument, "fill must be a finite number in float32"),
        (lambda: jr.grid_sample(X, GRID, fill=1), jr.InvalidArgument, "no option 'fill'"),
        (lambda: jr.grid_sample(X, GRID, "lanczos"), jr.Unsupported, "nearest, linear, cubic"),
        (lambda: jr.grid_sample(X.astype(bool), GRID), jr.Unsupported, "only nearest"),
        (lambda: jr.warp(X, IDENTITY, (4,)), jr.InvalidArgument, "size"),
        (lambda: jr.warp(X[None], np.ones((4, 4)), (1, 4, 5)), jr.InvalidArgument, "last row"),
        (lambda: jr.WarpDesc(MEMORY, MEMORY).backward(), jr.Unsupported, "no gradient"),
        (lambda: jr.RemapDesc(*[jr.MemoryDesc((1, 1, 5))] * 2), jr.Unsupported, "2 or 3 spatial axes"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
