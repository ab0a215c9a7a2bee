"""The options of `jr.preprocess` that reproduce another library's input."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import jitresample as jr
from jitresample.functional import families
from tests.running import ISAS, assert_same_bits, random

PILLOW = {"nearest": 0, "lanczos": 1, "linear": 2, "cubic": 3, "area": 4}
SHAPES = [(90, 161), (131, 50), (40, 47), (333, 41), (20, 23), (40, 40), (32, 32), (57, 300), (3, 2)]
IMAGES = [random((*shape, 3), "u8", seed) for seed, shape in enumerate(SHAPES)]
BYTES = {"out_dtype": "u8", "out_layout": "nhwc"}
FITS = [{}, {"fit": "crop"}, {"fit": "crop", "short_side": 40}, {"fit": "letterbox"}]


def slow_but(quick, values):
    return [pytest.param(each, marks=[] if each in quick else [pytest.mark.slow]) for each in values]


def placed(resize, image, match, size=32, **fitting):
    """The whole image through `resize(image, (width, height))`, and then cropped or padded."""
    scale, offset = jr.placement(image.shape[:2], size, match=match, **fitting)
    height, width = np.rint(np.multiply(scale, image.shape[:2])).astype(int).tolist()
    whole = np.pad(np.asarray(resize(image, (width, height))), [(size, size), (size, size), (0, 0)])
    top, left = (size - int(each) for each in offset)
    return whole[top : top + size, left : left + size]


def by_pillow(algorithm):
    return lambda image, size: Image.fromarray(image).resize(size, PILLOW[algorithm])


@pytest.fixture
def natively(monkeypatch):
    monkeypatch.setattr(families, "SHAPES_BEFORE_OPENING", 1)
    monkeypatch.setattr(families.Family, "_run_in_python", lambda *_: pytest.fail("a request was declined"))


@pytest.mark.parametrize("algorithm", slow_but(["cubic"], PILLOW))
def test_match_pillow_gives_its_bytes(algorithm):
    for fitting in FITS:
        expected = np.stack([placed(by_pillow(algorithm), image, "pillow", **fitting) for image in IMAGES])
        batch = jr.preprocess(IMAGES, 32, algorithm, match="pillow", scale=1, **fitting)
        assert_array_equal(np.moveaxis(batch, 1, -1), expected)


@pytest.mark.slow
@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("algorithm", ["nearest", "cubic"])
def test_a_family_crops_pillows_table_to_the_bit(algorithm, isa, natively, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", isa)
    rng, fitting = np.random.default_rng(1), {"fit": "crop", "short_side": 37}
    images = [random((*rng.integers(30, 200, 2), 3), "u8", seed) for seed in range(40)]
    expected = np.stack([placed(by_pillow(algorithm), image, "pillow", **fitting) for image in images])
    assert_array_equal(jr.preprocess(images, 32, algorithm, match="pillow", threads=3, **fitting, **BYTES), expected)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", PILLOW)
def test_match_opencv_is_within_a_level(algorithm):
    cv2 = pytest.importorskip("cv2")
    flag = getattr(cv2, "INTER_" + algorithm.upper().replace("LANCZOS", "LANCZOS4"))
    for fitting in FITS:
        expected = [
            placed(lambda x, size: cv2.resize(x, size, interpolation=flag), image, "opencv", **fitting)
            for image in IMAGES
        ]
        batch = jr.preprocess(IMAGES, 32, algorithm, match="opencv", scale=1, out_layout="nhwc", **fitting)
        assert np.abs(batch - expected).max() <= 1


@pytest.mark.slow
@pytest.mark.parametrize("channels", [2, 4])
def test_match_pillow_weighs_colours_by_alpha(channels):
    images = [random((*shape, channels), "u8") for shape in SHAPES[:7]]
    for fitting in FITS:
        expected = [placed(by_pillow("cubic"), image[:, ::-1], "pillow", **fitting) for image in images]
        batch = jr.preprocess(images, 32, "cubic", match="pillow", flips=[True] * 7, out_dtype="u8", **fitting)
        assert_array_equal(np.moveaxis(batch, 1, -1), expected)
    batch = jr.preprocess(np.stack([images[0]] * 2), 32, "cubic", match="pillow", reverse_channels=True, **BYTES)
    assert_array_equal(batch[1, ..., ::-1], placed(by_pillow("cubic"), images[0], "pillow"))


def test_placement_follows_the_recipe():
    assert jr.placement((721, 1280), 640, "letterbox", match="opencv") == ((360 / 721, 0.5), (140, 0))
    assert jr.placement((721, 1280), 640, "letterbox") == ((361 / 721, 0.5), (139, 0))
    assert jr.placement((375, 500), 224, "crop", short_side=256) == ((256 / 375, 341 / 500), (-16, -58))


def image_in(mode):
    image = Image.fromarray(random((32, 32, 4), "u8"))
    if mode == "transparent P":
        image = image.convert("RGB").convert("P")
        image.info["transparency"] = image.getpixel((0, 0))
        return image
    return image.convert(mode) if mode in ("RGBA", "LA", "PA") else image.convert("RGB").convert(mode)


MODES = ["RGB", "RGBA", "L", "LA", "P", "PA", "transparent P", "1", "CMYK", "YCbCr", "I", "F"]


@pytest.mark.parametrize("mode", slow_but(["RGB"], ["RGB", "L"]))
@pytest.mark.parametrize("background", slow_but([None], [None, (255, 100, 7)]))
def test_a_mode_is_pillows_conversion(mode, background):
    images = [image_in(each) for each in MODES]
    flat = images
    if background:
        under = Image.new("RGBA", (32, 32), background)
        flat = [Image.alpha_composite(under, x.convert("RGBA")) if x.has_transparency_data else x for x in images]
    expected = np.stack([np.atleast_3d(image.convert(mode)) for image in flat])
    assert_array_equal(jr.preprocess(images, 32, mode=mode, background=background, **BYTES), expected)
    arrays = [np.asarray(image) for image in images[:4]]
    assert_array_equal(jr.preprocess(arrays, 32, mode=mode, background=background, **BYTES), expected[:4])
    assert_array_equal(jr.preprocess(arrays[1][None], 32, mode=mode, background=background, **BYTES), expected[1:2])


@pytest.mark.slow
@pytest.mark.parametrize("mode", [None, "RGB"])
def test_upright_applies_each_orientation_before_the_box(mode):
    images = [Image.fromarray(IMAGES[0]) for _ in range(10)]
    for orientation, image in enumerate(images):
        image.getexif()[0x0112] = orientation
    turned, boxes = [ImageOps.exif_transpose(image) for image in images], [(3, 5, 80, 70)] * 10
    batch = jr.preprocess(images, 32, boxes=boxes, upright=True, mode=mode, **BYTES)
    assert_same_bits(batch, jr.preprocess(turned, 32, boxes=boxes, **BYTES))


def test_other_libraries_names_for_filters():
    for name, ours in [("bilinear", "linear"), ("trilinear", "linear"), ("BICUBIC", "cubic")]:
        assert jr.ResamplingDesc(jr.MemoryDesc((1, 1, 4)), jr.MemoryDesc((1, 1, 8)), name).algorithm == ours
    assert_same_bits(jr.preprocess(IMAGES[:1], 32, "bilinear"), jr.preprocess(IMAGES[:1], (32, 32)))


@pytest.mark.slow
def test_pytorchs_names_for_types():
    torch = pytest.importorskip("torch")
    assert jr.preprocess(IMAGES[:1], 32, out_dtype=torch.float16).dtype == np.float16
    assert jr.resize(IMAGES[0], (32, 32), layout="hwc", out_dtype=torch.float32).dtype == np.float32


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"short_side": 40}, "fit must be crop"),
        ({"short_side": 0, "fit": "crop"}, "short_side"),
        ({"short_side": 31, "fit": "crop"}, r"short_side.*images\[0\]"),
        ({"match": "skimage"}, "match"),
        ({"match": "pillow", "antialias": False}, "antialias"),
        ({"mode": "CMYK"}, "mode"),
        ({"background": (0, 0, 256)}, "background"),
        ({"upright": "yes"}, "upright"),
    ],
)
def test_a_bad_recipe_is_named_before_anything_is_written(options, named):
    out = np.full((2, 3, 32, 32), 7, np.float32)
    with pytest.raises(jr.InvalidArgument, match=named):
        jr.preprocess(IMAGES[:2], 32, out=out, **options)
    assert (out == 7).all()
