"""`jr.preprocess` and `jr.placement`."""

import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import jitresample as jr
from jitresample.runtime import launch
from tests import call_problems, reference
from tests.guards import guarded_copy, poisoned_scratch
from tests.running import ISAS, assert_same_bits, random

SIZE = (48, 64)
SHAPES = [(90, 161), (131, 100), (80, 107)]
IMAGES = [guarded_copy(random((*shape, 3), "u8", seed)) for seed, shape in enumerate(SHAPES)]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FITS = ["stretch", "crop", "letterbox"]


def fitted(image, size=SIZE, *arguments, **options):
    return call_problems.fitted(image, size, *arguments, **options)


def assert_normalised(batch, images, scale=1 / 255, mean=0, std=1, **fitting):
    scale, mean, std = (np.reshape(each, (-1, 1, 1)) for each in (scale, mean, std))
    exact = np.stack([(fitted(image, **fitting) * scale - mean) / std for image in images])
    reference.assert_accurate(batch, exact, images[0], wide=True, gain=np.abs(scale / std), slack=1e-6)


def test_the_default_is_an_antialiased_f32_nchw_batch_from_0_to_1():
    batch = jr.preprocess(IMAGES, SIZE)
    assert (batch.shape, batch.dtype, batch.flags.c_contiguous) == ((3, 3, *SIZE), np.float32, True)
    assert_normalised(batch, IMAGES)


@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic", "lanczos", "area"])
@pytest.mark.parametrize("fit", FITS)
def test_each_filter_and_fit(algorithm, fit):
    options = {"algorithm": algorithm, "fit": fit, "mean": MEAN, "std": STD, "fill": (114, 0, 255)}
    with poisoned_scratch():
        assert_normalised(jr.preprocess(IMAGES, SIZE, **options), IMAGES, **options)


@pytest.mark.parametrize("fit", FITS)
def test_extreme_shapes(fit):
    images = [guarded_copy(random((*shape, 3), "u8")) for shape in [(1, 1), (1, 300), (300, 1), SIZE]]
    assert_normalised(jr.preprocess(images, SIZE, fit=fit, fill=9), images, fit=fit, fill=9)


@pytest.mark.parametrize("out_layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("out_dtype", ["f16", "bf16", "u8"])
def test_each_output_type_and_layout(out_dtype, out_layout):
    options = {"fit": "letterbox", "fill": (114, 0, 255)}
    batch = jr.preprocess(IMAGES, SIZE, out_dtype=out_dtype, out_layout=out_layout, **options)
    assert batch.dtype == reference.DTYPES[out_dtype]
    batch = batch if out_layout == "nchw" else np.moveaxis(batch, -1, 1)
    assert_normalised(batch, IMAGES, scale=1 if out_dtype == "u8" else 1 / 255, **options)


@pytest.mark.parametrize("channels", [1, 2, 4, 6])
def test_other_numbers_of_channels(channels):
    images, mean = [random((90, 161, channels), "u8")], np.arange(channels) / 8
    assert_normalised(jr.preprocess(images, SIZE, mean=mean), images, mean=mean)


def test_the_default_scale_is_that_of_each_image():
    images = [IMAGES[0], random((90, 161, 3), "f32")]
    batch = jr.preprocess(images, SIZE, "cubic")
    for result, image, scale in zip(batch, images, [1 / 255, 1], strict=True):
        assert_normalised(result[None], [image], scale, algorithm="cubic")


@pytest.mark.parametrize("other", [np.uint16, np.int16, np.int32, np.int8])
@pytest.mark.parametrize("out_dtype", ["f32", "u16"])
def test_integer_types_of_other_ranges_have_no_default_scale(other, out_dtype):
    with pytest.raises(jr.InvalidArgument, match="scale"):
        jr.preprocess([IMAGES[0].astype(other), IMAGES[0]], SIZE, out_dtype=out_dtype)


def test_integer_types_may_mix_under_a_given_scale():
    images = [IMAGES[0], IMAGES[0].astype(np.uint16)]
    assert_normalised(jr.preprocess(images, SIZE, scale=0.5), images, 0.5)
    assert_normalised(jr.preprocess(images[1:], SIZE), images[1:], 1)


def test_scale_may_be_given_and_antialias_turned_off():
    options = {"scale": (1, 2, -0.5), "mean": 127.5, "std": 64, "antialias": False}
    assert_normalised(jr.preprocess(IMAGES, SIZE, **options), IMAGES, **options)


@pytest.mark.parametrize("algorithm", ["cubic", "lanczos"])
def test_overshoot_is_clamped_to_the_range_of_an_integer_source(algorithm):
    squares = np.kron(np.indices((6, 8)).sum(axis=0) % 2, np.full((4, 4), 255)).astype(np.uint8)
    clamped, free = (jr.preprocess([each], SIZE, algorithm, scale=1) for each in (squares, squares * 1.0))
    assert (clamped.min(), clamped.max()) == (0, 255)
    assert free.min() < -10


@pytest.mark.parametrize("fit", FITS)
def test_a_box_is_a_slice_of_the_image(fit):
    boxes = [(5, 11, 80, 150), None, (0, 7, 80, 100)]
    slices = [IMAGES[0][5:85, 11:161], IMAGES[1], IMAGES[2][:, 7:]]
    expected = jr.preprocess([each.copy() for each in slices], SIZE, fit=fit)
    assert_same_bits(jr.preprocess(IMAGES, SIZE, fit=fit, boxes=boxes), expected)
    assert_same_bits(jr.preprocess(IMAGES[::2], SIZE, fit=fit, boxes=np.array(boxes[::2])), expected[::2])


@pytest.mark.parametrize("fit", FITS)
def test_a_flip_mirrors_the_box_before_it_is_fitted(fit):
    boxes = [(5, 11, 80, 148), None, None]
    batch = jr.preprocess(IMAGES, SIZE, fit=fit, boxes=boxes, flips=np.array([True, True, False]))
    assert_normalised(batch, [IMAGES[0][5:85, 11:159][:, ::-1], IMAGES[1][:, ::-1], IMAGES[2]], fit=fit)


def test_mean_std_and_fill_follow_the_reversed_channels():
    options = {"fit": "letterbox", "mean": MEAN, "std": STD, "fill": (114, 0, 255)}
    batch = jr.preprocess(IMAGES, SIZE, reverse_channels=True, **options)
    assert_normalised(batch, [image[..., ::-1] for image in IMAGES], **options)


def test_images_of_any_strides_share_a_batch():
    image = IMAGES[0]
    planar = np.moveaxis(np.moveaxis(image, -1, 0).copy(), 0, -1)
    views = [
        image,
        image[::-1, ::-1, ::-1],
        planar,
        np.dstack([image, image])[..., 1:4],
        image.swapaxes(0, 1),
    ]
    assert_normalised(jr.preprocess(views, SIZE), views)


def test_an_array_is_a_batch_and_out_may_be_a_slice():
    images, buffer = random((2, 90, 161, 3), "u8"), np.full((4, 3, *SIZE), 7, np.float32)
    out = buffer[1:3]
    assert jr.preprocess(images, SIZE, out=out) is out
    assert_same_bits(out, jr.preprocess(list(images), SIZE))
    assert (buffer[[0, 3]] == 7).all()


@pytest.mark.parametrize("others", [[], IMAGES[:1]], ids=["alone", "beside colour"])
def test_a_grey_image_fills_every_channel(others):
    grey = IMAGES[1][..., 0].copy()
    batch = jr.preprocess([grey, grey[..., None], *others], SIZE, mean=MEAN, std=STD)
    assert_normalised(batch, [np.dstack([grey] * 3)] * 2 + others, mean=MEAN, std=STD)
    assert jr.preprocess([grey], SIZE).shape == (1, 1, *SIZE)


@pytest.mark.parametrize(
    ("mode", "read_as"),
    [("RGB", "RGB"), ("L", "L"), ("RGBA", "RGBA"), ("P", "RGB"), ("CMYK", "RGB"), ("1", "L")],
)
def test_pillow_images_are_read_as_levels(mode, read_as):
    image = Image.fromarray(IMAGES[0]).convert(mode)
    assert_same_bits(jr.preprocess([image], SIZE), jr.preprocess([np.asarray(image.convert(read_as))], SIZE))


@pytest.mark.parametrize(
    ("mode", "colour"),
    [
        *[(mode, (200, 30, 30)) for mode in ("LAB", "HSV", "YCbCr", "RGBX")],
        ("RGBa", (200, 30, 30, 128)),
        ("La", (200, 128)),
    ],
)
def test_a_pillow_image_gives_its_colour(mode, colour):
    image = Image.new({2: "LA", 3: "RGB", 4: "RGBA"}[len(colour)], (161, 90), colour).convert(mode)
    assert (jr.preprocess([image], SIZE)[0, :, 0, 0] * 255).tolist() == pytest.approx(colour, abs=3)


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_a_repeated_frame_is_converted_once(mode):
    frame, boxes = Image.new(mode, (1000, 1000)), [(top, 0, 90, 161) for top in range(50)]
    jr.preprocess([frame], SIZE, boxes=boxes[:1])
    tracemalloc.start()
    try:
        jr.preprocess([frame] * 50, SIZE, boxes=boxes)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(3, 375, 500), (1, 28, 28), (4, 500, 20), (3, 8, 8)])
def test_a_planar_image_is_refused(shape):
    planar = np.zeros(shape, np.uint8)
    for images in ([planar], planar[None], [IMAGES[0], planar]):
        with pytest.raises(jr.InvalidArgument, match=r"planar.*moveaxis"):
            jr.preprocess(images, SIZE, mean=MEAN)


@pytest.mark.parametrize(
    ("shapes", "mean"),
    [
        *[([shape], 0) for shape in [(3, 375, 3), (1, 375, 4), (3, 40, 13), (3, 3, 40), (9, 9, 40)]],
        ([(3, 9, 40)], [0] * 40),
        ([(3, 9, 40), (9, 9, 40)], 0),
    ],
)
def test_strips_and_many_bands_are_not_taken_for_planar(shapes, mean):
    images = [random(shape, "u8") for shape in shapes]
    assert_normalised(jr.preprocess(images, SIZE, "nearest", mean=mean), images, algorithm="nearest")


def test_an_empty_batch():
    assert jr.preprocess([], SIZE, mean=MEAN).shape == (0, 3, *SIZE)
    assert jr.preprocess(np.zeros((0, 9, 9, 4), np.uint8), SIZE).shape == (0, 4, *SIZE)


def test_u8_bytes_are_those_of_resize_on_every_isa_and_thread_count(monkeypatch):
    images = [random((400, 700, 3), "u8", seed) for seed in range(4)]
    expected = np.stack([jr.resize(image, (224, 224), layout="hwc", antialias=True) for image in images])
    for isa, threads in itertools.product(ISAS, [1, 3]):
        monkeypatch.setenv("JITRESAMPLE_ISA", isa)
        batch = jr.preprocess(images, (224, 224), out_dtype="u8", out_layout="nhwc", threads=threads)
        assert_same_bits(batch, expected)


def test_a_batch_is_one_launch_and_its_bars_another(monkeypatch):
    launches, run = [], launch.Job.run
    monkeypatch.setattr(launch.Job, "run", lambda *call: launches.append(run(*call)) or launches[-1])
    assert_normalised(jr.preprocess(IMAGES, SIZE, fit="letterbox"), IMAGES, fit="letterbox")
    assert launches.count(True) == 2


@pytest.mark.parametrize(
    "image",
    [
        None,
        "a.jpg",
        np.zeros((0, 4, 3), "u1"),
        np.zeros(9, "u1"),
        *[np.zeros((4, 4, c), "u1") for c in (2, 4)],
    ],
    ids=["none", "path", "empty", "flat", "fewer channels", "more channels"],
)
@pytest.mark.parametrize("index", [0, 2])
def test_a_bad_image_is_named_before_anything_is_written(image, index):
    out = np.full((4, 3, *SIZE), 7, np.float32)
    with pytest.raises(jr.InvalidArgument, match=rf"images\[{index}\]"):
        jr.preprocess([*IMAGES[:index], image, *IMAGES[index:]], SIZE, out=out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    "box",
    [(-1, 0, 5, 5), (0, 0, 81, 5), (0, 100, 5, 8), (0, 0, 0, 5), (9, 9, -5, 5), (0, 0, 5), (0.5, 0, 5, 5)],
)
def test_a_bad_box_is_named_before_anything_is_written(box):
    out = np.full((3, 3, *SIZE), 7, np.float32)
    with pytest.raises(jr.InvalidArgument, match=r"boxes\[2\]"):
        jr.preprocess(IMAGES, SIZE, boxes=[None, None, box], out=out)
    assert (out == 7).all()


@pytest.mark.parametrize("options", [{"flips": [True]}, {"boxes": [None]}, {"mean": (0, 0)}, {"std": (1, 0, 1)}])
def test_options_must_fit_the_batch(options):
    with pytest.raises(jr.InvalidArgument, match=next(iter(options))):
        jr.preprocess(IMAGES, SIZE, **options)


@pytest.mark.parametrize(
    ("image_size", "fit", "scale", "offset"),
    [
        ((100, 200), "stretch", (0.64, 0.32), (0, 0)),
        ((100, 200), "letterbox", (0.32, 0.32), (16, 0)),
        ((100, 200), "crop", (0.64, 0.64), (0, -32)),
        ((300, 100), "letterbox", (64 / 300, 0.21), (0, 21)),
        ((1, 1000), "letterbox", (1, 0.064), (31, 0)),
    ],
)
def test_placement(image_size, fit, scale, offset):
    placed = jr.placement(image_size, (64, 64), fit)
    assert (placed.scale, placed.offset) == (scale, offset)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("shape", SHAPES)
def test_placement_maps_each_output_back_to_where_it_sampled(shape, fit):
    centres = np.moveaxis(np.indices(shape, np.float32) + 0.5, 0, -1).copy()
    sampled = jr.preprocess([centres], SIZE, fit=fit, fill=-1, antialias=False, out_layout="nhwc")[0]
    placed = jr.placement(shape, SIZE, fit)
    mapped = (np.moveaxis(np.indices(SIZE) + 0.5, 0, -1) - placed.offset) / placed.scale
    inside = ((mapped > 0) & (mapped < shape)).all(axis=-1)
    assert_allclose(sampled[inside], mapped[inside], atol=1e-4)
    assert_array_equal(sampled[~inside], -1)


@pytest.mark.parametrize("algorithm", ["nearest", "linear", "cubic", "area"])
@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_a_flip_has_the_bytes_of_the_flipped_image_even_at_ties(algorithm, fit):
    image = np.random.default_rng(0).integers(0, 256, (10, 46, 3), np.uint8)
    options = {"fit": fit, "out_dtype": "u8"}
    for size in [(5, 23), (5, 8)]:
        flipped = jr.preprocess([image], size, algorithm, flips=[True], **options)
        assert np.array_equal(flipped, jr.preprocess([image[:, ::-1].copy()], size, algorithm, **options))


def test_constants_that_overflow_are_refused():
    with pytest.raises(jr.InvalidArgument, match="must be finite in f32"):
        jr.preprocess([np.zeros((2, 2), np.uint8)], (2, 2), std=1e-42)
