"""A new shape runs on a kernel that is ready, and gives the bits and the errors of a plan of its own."""

import gc
import sys
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.functional import sampling_family
from jitresample.interop import opencv
from jitresample.pd import memo
from tests import reference
from tests.guards import guarded_copy, poisoned_scratch
from tests.isolation import launching
from tests.problems import pick
from tests.sampling_problems import ALGORITHMS, BORDERS, PADDINGS, draw_map, draw_matrices

LAYOUTS = ["hw", "hwc", "hwc", "hwc", "chw", "nchw", "nhwc", "whc", "hcw", "nhw", "dhw", "ncdhw", "dhwc"]


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (jr.InvalidArgument, jr.Unsupported, MemoryError) as error:
        return repr(error)


def planned(function, *arguments, **options):
    """The outcome with a plan for this very shape."""
    alone = sampling_family.family_of.__wrapped__
    with (
        mock.patch.object(sampling_family.Family, "_open"),
        mock.patch("jitresample.functional.sampling.family_of", alone),
    ):
        return outcome(function, *arguments, **options)


def laid_out(rng, array, way):
    """The same values against a protected page: dense, or a crop, a flip, every second element or a transpose."""
    axes = rng.permutation(array.ndim) if way == "transposed" else np.arange(array.ndim)
    steps = [{"flipped": pick(rng, [1, -1]), "sparse": pick(rng, [1, 2])}.get(way, 1) for _ in axes]
    spare = [int(rng.integers(4)) * (way == "crop" and axis < array.ndim - 1) for axis in axes]
    shape = [array.shape[axis] * abs(step) + more for axis, step, more in zip(axes, steps, spare, strict=True)]
    whole = guarded_copy(np.zeros(shape, array.dtype), at_end=rng.random() < 0.7)
    view = whole[tuple(slice(more or None, None, step) for step, more in zip(steps, spare, strict=True))]
    view = view.transpose(np.argsort(axes))
    view[...] = array
    return view


def check_stream(seed, calls, ways):
    rng = np.random.default_rng(seed)
    function, layout = [jr.warp, jr.remap, jr.grid_sample][seed % 3], pick(rng, LAYOUTS)
    dtype, channels = pick(rng, ["u8", "u8", "f32", "f32", "f16", "s16", "f64"]), pick(rng, [1, 2, 3, 3, 4, 7, 20])
    spatial = [axis for axis in layout if axis in "dhw"]
    options = {"algorithm": pick(rng, ["linear", *ALGORITHMS]), "layout": layout, "threads": pick(rng, [1, 3])}
    if function is jr.grid_sample:
        options |= {"padding": pick(rng, PADDINGS), "align_corners": rng.random() < 0.5}
    else:
        options |= {"border": pick(rng, ["constant", *BORDERS]), "fill": 3}
    out_layout = "".join(rng.permutation(list(layout))) if rng.random() < 0.2 else layout
    options |= {"out_layout": out_layout} if out_layout != layout else {}
    if rng.random() < 0.25:
        dims = (1, channels if "c" in layout else 1, *[1] * len(spatial))
        operand = rng.normal(size=dims).astype(np.float32)
        options |= {"post_ops": [jr.Binary("mul", jr.MemoryDesc(dims))], "operands": [operand]}
    has_out, perspective = rng.random() < 0.3, len(spatial) == 2 and rng.random() < 0.3

    def sizes():
        sides = [int(rng.integers(1, pick(rng, [2, 6, 24, 24, 90 if len(spatial) == 2 else 9]))) for _ in spatial]
        return (*[min(side, 3) for side in sides[1:]], int(rng.integers(480, 1200))) if rng.random() < 0.1 else sides

    for _ in range(calls):
        batch, src_size, size = pick(rng, [1, 2, 3]) if "n" in layout else 1, tuple(sizes()), tuple(sizes())
        lengths, grids = {"n": batch, "c": channels}, pick(rng, [1, batch])
        shape = [(lengths | dict(zip(spatial, src_size, strict=True)))[axis] for axis in layout]
        src = laid_out(rng, reference.random_array(rng, shape, dtype), pick(rng, ways))
        if function is jr.warp:
            positions = draw_matrices(rng, grids, src_size, size, perspective) + rng.normal(0, 1e-4), size
        else:
            points = draw_map(rng, grids, src_size, size)
            points = 2 * points / src_size[::-1] - 1 if function is jr.grid_sample else points
            positions = (laid_out(rng, (points if "n" in layout else points[0]).astype(np.float32), pick(rng, ways)),)
        expected = planned(function, src, *positions, **options)
        out = laid_out(rng, np.zeros_like(expected), pick(rng, ways)) if has_out else None
        result = function(src, *positions, out=out, **options)
        assert result is out if has_out else result.strides == expected.strides
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_new_shape_gives_the_bits_of_its_own_plan(seed):
    with poisoned_scratch():
        check_stream(seed, 30, ["dense", "crop"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 15))
def test_views_of_any_strides_do_too(seed, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", jr.available_isas()[-1 - seed % 2 * (len(jr.available_isas()) > 1)])
    with poisoned_scratch():
        check_stream(seed, 20, ["dense", "dense", "crop", "crop", "flipped", "sparse", "transposed"])


def test_a_stream_is_planned_once_and_keeps_no_memory():
    frame, matrix, rng = np.zeros((300, 300, 3), np.uint8), np.eye(2, 3), np.random.default_rng(0)
    points = np.zeros((64, 64, 2), np.float32)

    def stream(count):
        for height, width, rows, columns in rng.integers((2, 2, 1, 32), (300, 300, 9, 64), (count, 4)).tolist():
            opencv.warpAffine(frame[:height, :width], matrix, (columns, rows))
            jr.warp(frame[:height, :width], matrix, (rows, columns), layout="hwc")
            opencv.remap(frame[:height, :width], points[:rows, :columns], None, opencv.INTER_LINEAR)
        gc.collect()
        return sys.getallocatedblocks()

    with launching() as tasks:
        stream(1)
        count, blocks = len(tasks), stream(100)
        assert stream(5000) < blocks + 200
        assert len(tasks) == count


@pytest.mark.parametrize(
    ("shape", "matrix", "size", "out"),
    [
        ((1, 0, 5, 3), (2, 3), (4, 4), None),
        ((1, 5, 5, 3), (2, 3), (2**27 + 1, 2), None),
        ((1, 2**27 + 1, 5, 3), (2, 3), (4, 4), None),
        ((1, 5, 5, 3), (2, 3), (2**27, 2**27), None),
        ((1, 5, 5, 3), (2, 3), (2**62, 2**62), None),
        ((2**25, 2**18, 2**18, 3), (2, 3), (1, 2), None),
        ((1, 5, 5, 3), (3, 4), (4, 4), None),
        ((3, 5, 5, 3), (2, 2, 3), (4, 4), None),
        ((1, 5, 5, 3), (2, 3), (4, 4), np.zeros((1, 4, 5, 3), np.uint8)),
        ((1, 5, 5, 3), (2, 3), (4, 4), np.lib.stride_tricks.as_strided(np.zeros(48, "u1"), (1, 4, 4, 3), (0, 3, 3, 1))),
    ],
)
def test_an_open_family_refuses_what_a_plan_does(shape, matrix, size, out):
    memo.clear()
    row = np.zeros((1, 1, shape[2], 3), np.uint8)
    jr.warp(
        row,
        np.eye(2, 3).reshape((1, 2, 3)[-len(matrix) :]),
        (4, 4),
        layout="nhwc",
        out=None if out is None else np.zeros((1, 4, 4, 3), np.uint8),
    )
    arguments = np.broadcast_to(row, shape), np.zeros(matrix), size
    error = outcome(jr.warp, *arguments, layout="nhwc", out=out)
    assert isinstance(error, str)
    assert error == planned(jr.warp, *arguments, layout="nhwc", out=out)
