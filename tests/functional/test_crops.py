"""`jr.crops`, `jr.Yuv` and `patches`."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jitresample as jr
from jitresample.functional import families
from tests import reference
from tests.frame_problems import FrameProblem, random_boxes, yuv_frame
from tests.guards import guarded_copy
from tests.reference.frames import boxed, patches_of, rgb_of
from tests.running import ISAS, assert_same_bits, random

SIZE = (28, 42)
FRAME = guarded_copy(random((90, 160, 3), "u8"))
BOXES = np.array([[10.3, 20.7, 40.1, 90.9], [-7.5, 130.2, 50.3, 60.1]])
MATRICES = np.array([[[1.3, 0.2, 10.5], [-0.2, 1.3, 30]], [[0.5, -0.4, 150], [0.4, 0.5, -5]]])
BYTES = {"out_dtype": "u8", "out_layout": "nhwc"}
slow = pytest.mark.slow


@pytest.fixture
def natively(monkeypatch):
    monkeypatch.setattr(families.Family, "_run_in_python", lambda *_: pytest.fail("a request was declined"))


def test_a_box_reads_the_frame_around_it_and_the_fill_beyond():
    batch = jr.crops(FRAME, SIZE, boxes=BOXES, fill=(9, 200, 77), scale=1)
    reference.assert_accurate(batch, np.stack([boxed(FRAME, box, SIZE, fill=(9, 200, 77)) for box in BOXES]), FRAME)


@slow
@pytest.mark.parametrize("dtype", ["u8", "f32"])
def test_random_boxes_are_planned_natively_and_accurately(dtype, natively):
    frame, boxes = random((90, 160, 3), dtype), random_boxes(np.random.default_rng(0), 60, 90, 160)
    batch = jr.crops(frame, SIZE, boxes=boxes, antialias=False, scale=1)
    reference.assert_accurate(batch, np.stack([boxed(frame, box, SIZE, antialias=False) for box in boxes]), frame)
    alone = jr.crops(frame, SIZE, boxes=boxes[7:8], antialias=False, scale=1)
    assert_same_bits(alone, batch[7:8])


@slow
def test_float64_keeps_every_bit_of_a_box():
    frame = random((90, 160, 1), "f64")
    expected = np.stack([boxed(frame, box, SIZE) for box in BOXES])
    assert_allclose(jr.crops(frame, SIZE, boxes=BOXES, out_dtype="f64"), expected, rtol=0, atol=1e-12)


@slow
def test_extreme_boxes():
    boxes = [(1e300, -1e300, 5, 5), (-1e6, 3, 9, 9), (20.5, 30.5, 1e-30, 1e-300), (1e15, 1e15, 0.01, 0.01)]
    batch = jr.crops(FRAME, SIZE, boxes=boxes, fill=3, **BYTES)
    assert (batch[[0, 1, 3]] == 3).all()
    assert (batch[2] == FRAME[20, 30]).all()


@pytest.mark.parametrize("parts", [{"boxes": []}, {"boxes": np.zeros((0, 4))}, {"matrices": np.zeros((0, 3, 3))}])
def test_no_parts_make_an_empty_batch(parts):
    assert jr.crops(FRAME, SIZE, **parts).shape == (0, 3, *SIZE)


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"algorithm": "cubic", "out_layout": "nhwc", "reverse_channels": True}, marks=slow)]
)
def test_a_matrix_is_a_normalised_warp(options):
    batch = jr.crops(FRAME, SIZE, matrices=MATRICES, antialias=False, fill=(1, 2, 3), mean=(0.1, 0.2, 0.3), **options)
    seen = (FRAME[..., ::-1] if options else FRAME).transpose(2, 0, 1)[None]
    warped = [reference.warp(seen, m, SIZE, options.get("algorithm", "linear"), fill=(1, 2, 3))[0] for m in MATRICES]
    exact = np.clip(warped, 0, 255) / 255 - np.reshape((0.1, 0.2, 0.3), (3, 1, 1))
    assert_allclose(batch, np.moveaxis(exact, 1, -1) if options else exact, atol=3e-3)


@pytest.mark.parametrize(
    ("format", "matrix", "full_range", "shape"),
    [
        ("i420", "bt601", False, (90, 160)),
        pytest.param("nv12", "bt709", False, (91, 161), marks=slow),
        pytest.param("nv21", "bt601", True, (7, 5), marks=slow),
        pytest.param("i420", "bt709", True, (1, 65), marks=slow),
    ],
)
def test_a_video_frame_gives_the_bytes_of_its_rgb_image(format, matrix, full_range, shape):
    frame, image, _ = yuv_frame(np.random.default_rng(0), *shape, format, matrix=matrix, full_range=full_range)
    options = {"flips": [True], "boxes": [(0, 1, shape[0], shape[1] - 2)]}
    options |= {"antialias": False, "reverse_channels": True, **BYTES}
    assert_same_bits(jr.preprocess([frame], SIZE, **options), jr.preprocess([image], SIZE, **options))


@slow
def test_a_video_frame_stands_for_its_image_everywhere():
    frame, image, _ = yuv_frame(np.random.default_rng(0), 500, 600, "nv12")
    for options in {"match": "pillow", "fit": "crop", "short_side": 50}, {"mode": "L", "antialias": False}:
        assert_same_bits(jr.preprocess([frame], SIZE, **options), jr.preprocess([image], SIZE, **options))
    assert_same_bits(jr.crops(frame, SIZE, boxes=BOXES * 4), jr.crops(image, SIZE, boxes=BOXES * 4))
    matrices = [*np.insert(MATRICES, 2, (1e-3, 0, 1), axis=1), np.diag([15, 20, 1]), np.zeros((3, 3))]
    assert_allclose(jr.crops(frame, SIZE, matrices=matrices), jr.crops(image, SIZE, matrices=matrices), atol=3e-3)


@slow
@pytest.mark.parametrize("format", ["nv12", "nv21", "i420"])
def test_a_stacked_frame_is_as_opencv_reads_it(format):
    cv2 = pytest.importorskip("cv2")
    data = np.maximum(random((90 * 3 // 2, 200), "u8"), 16)
    for view in data, data[:, :160]:
        expected = cv2.cvtColor(view, getattr(cv2, "COLOR_YUV2RGB_" + format.upper()))
        assert_allclose(jr.preprocess([jr.Yuv(view, format)], expected.shape[:2], **BYTES)[0], expected, atol=1)


@slow
@pytest.mark.parametrize("algorithm", ["linear", "cubic", "area"])
def test_a_smooth_frame_that_shrinks_much_is_within_3_levels_of_converting_first(algorithm):
    y, x = np.indices((301, 403))
    luma, u, v = (np.uint8(128 + 30 * np.sin(x / a + y / b)) for a, b in [(19, 23), (-31, 37), (29, -41)])
    planes = luma, u[::2, ::2], v[::2, ::2]
    for options in {"fit": "letterbox"}, {"fit": "crop", "boxes": [(3, 5, 280, 333)], "flips": [True]}, {"mode": "L"}:
        ours, converted = (
            jr.preprocess([each], SIZE, algorithm, scale=1, **options)
            for each in (jr.Yuv(planes, "i420"), np.rint(rgb_of(*planes)).astype(np.uint8))
        )
        assert_allclose(ours, converted, atol=3)


@slow
def test_nothing_of_a_frames_size_is_allocated():
    frame, rgba = jr.Yuv(np.zeros((3000, 2000), np.uint8)), np.zeros((2000, 2000, 4), np.uint8)
    out = np.empty((1, 64 * 64, 3 * 256), np.float32)
    for call in (
        lambda: jr.preprocess([frame], 1024, patches=16, out=out),
        lambda: jr.preprocess([rgba], 64, background=255, mode="L"),
        lambda: jr.crops(frame, 64, boxes=[(-5, -5, 2010, 2010)]),
        lambda: jr.crops(frame, 256, matrices=[np.diag([8, 8, 1])], antialias=False),
    ):
        call()
        tracemalloc.start()
        try:
            call()
            assert tracemalloc.get_traced_memory()[1] < 2.5e6
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("fit", ["stretch", pytest.param("letterbox", marks=slow)])
def test_patches_are_cut_from_the_batch(fit):
    images, options = [FRAME, FRAME[:, :50]], {"fit": fit, "fill": 9, "mean": 0.5}
    expected = patches_of(jr.preprocess(images, SIZE, **options), 14)
    assert_same_bits(jr.preprocess(images, SIZE, patches=14, **options), expected)
    tokens = np.full((2, 7, 2 * 588), 7, np.float32)
    for out in tokens[:, 1:, :588], tokens[:, 1:, ::-2]:
        tokens[...] = 7
        assert_same_bits(jr.preprocess(images, SIZE, patches=14, out=out, **options), expected)
        assert np.count_nonzero(tokens != 7) == expected.size


@slow
@pytest.mark.parametrize("parts", [{"boxes": BOXES}, {"matrices": MATRICES}])
def test_crops_have_patches_too(parts):
    expected = patches_of(jr.crops(FRAME, SIZE, **parts), 7)
    for out in None, np.empty((2, 25, 147), np.float32)[:, 1:]:
        assert_allclose(jr.crops(FRAME, SIZE, patches=7, out=out, **parts), expected, atol=3e-3)


@slow
def test_the_bytes_are_the_same_on_every_isa_and_thread_count(monkeypatch):
    frame, results = jr.Yuv(random((300, 400), "u8")), []
    for isa, threads in zip(ISAS, [1, 3] * len(ISAS), strict=False):
        monkeypatch.setenv("JITRESAMPLE_ISA", isa)
        results.append(jr.crops(frame, 224, boxes=BOXES * 2, patches=14, out_dtype="u8", threads=threads))
        assert_same_bits(results[-1], results[0])


@slow
@pytest.mark.parametrize("seed", range(12))
def test_random_problems(seed):
    FrameProblem.draw(seed, scale=0.25).check()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({}, "one of boxes and matrices"),
        ({"boxes": BOXES, "matrices": MATRICES}, "one of boxes and matrices"),
        ({"boxes": [(0, 0, 5, 5), (0, np.nan, 5, 5)]}, r"boxes\[1\].*finite"),
        ({"boxes": [(0, 0, 5, 5), (0, 0, 0, 5)]}, r"boxes\[1\].*above 0"),
        ({"boxes": [(0, 0, 5, 5), (0, 0, 1e9, 5)]}, r"boxes\[1\].*at most"),
        ({"boxes": (0, 0, 5, 5)}, r"boxes.*\(N, 4\)"),
        ({"matrices": MATRICES * [[[1]], [[np.inf]]]}, r"matrices\[1\]"),
        ({"matrices": MATRICES[0]}, r"matrices.*\(N, 2, 3\)"),
        ({"matrices": MATRICES, "algorithm": "area"}, "algorithm"),
        ({"boxes": BOXES, "patches": 4}, "patches.*divisor"),
        ({"boxes": BOXES, "patches": 7, "out_layout": "nhwc"}, "out_layout"),
        ({"boxes": BOXES, "patches": 7}, "out must have shape"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(options, named):
    out = np.full((2, 3, *SIZE), 7, np.float32)
    with pytest.raises((jr.InvalidArgument, jr.Unsupported), match=named):
        jr.crops(FRAME, SIZE, out=out, **options)
    assert_array_equal(out, 7)


@pytest.mark.parametrize(
    ("shapes", "format", "named"),
    [
        ([(7, 4)], "nv12", "shape of data"),
        ([(6, 3)], "i420", "shape of data"),
        ([(4, 6), (2, 3)], "nv12", r"data\[1\]"),
        ([(4, 6), (2, 3), (2, 2)], "i420", r"data\[2\]"),
        ([(4, 6), (2, 3), (2, 3)], "nv21", "number of planes"),
        ([(6, 4)], "yuyv", "format"),
    ],
)
def test_planes_that_do_not_match_are_named(shapes, format, named):
    planes = [np.zeros(shape, np.uint8) for shape in shapes]
    with pytest.raises(jr.InvalidArgument, match=named):
        jr.Yuv(planes if len(planes) > 1 else planes[0], format)


def test_out_may_not_overlap_a_plane():
    memory = np.zeros(48, np.uint8)
    frame = jr.Yuv([np.zeros((4, 4), np.uint8), memory[40:].reshape(2, 4)])
    with pytest.raises(jr.InvalidArgument, match=r"overlap.*images\[0\]|images\[0\].*overlap"):
        jr.preprocess([frame], 4, out_dtype="u8", out=memory.reshape(1, 3, 4, 4))
