import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import pillow

from .helpers import assert_close, noise, sizes

FILTERS = ["NEAREST", "BOX", "BILINEAR", "HAMMING", "BICUBIC", "LANCZOS", "MKS2013", "MKS2021"]


@pytest.fixture
def Image():
    return pytest.importorskip("PIL.Image")


def random_image(Image, rng, mode, size):
    if mode in ("F", "I"):
        return Image.fromarray((rng.random(size[::-1]) * 1e6).astype({"F": np.float32, "I": np.int32}[mode]))
    values = noise(rng, 4 * size[0] * size[1], np.uint8)
    # Alphas of 0 and 255 have rules of their own.
    values[rng.random(values.size) < 0.1] = rng.choice([0, 255])
    return Image.frombytes(mode, size, values.tobytes())


def random_box(rng, size):
    kind = rng.integers(3)
    if kind == 0:
        return None
    ends = [np.sort(rng.choice(n + 1, 2, replace=False) if kind == 1 else rng.uniform(0, n, 2)) for n in size]
    return tuple(np.transpose(ends).ravel().tolist())


def filter_named(Image, name):
    if name not in Image.Resampling.__members__:
        pytest.skip(f"this Pillow has no {name}")
    assert Image.Resampling[name] == getattr(pillow, name)
    return Image.Resampling[name]


def test_nearest_follows_the_running_sum():
    assert pillow.resize(np.arange(128, dtype=np.uint8)[None], (160, 1), pillow.NEAREST)[0, 7] == 5


def test_clips_between_the_passes():
    assert pillow.resize(np.uint8([[0, 255], [128, 128]]), (4, 4))[1].tolist() == [27, 69, 187, 229]


def test_a_transparent_pixel_lends_no_colour():
    pixels = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 0]]])
    assert pillow.resize(pixels, (1, 1), pillow.BILINEAR).tolist() == [[[255, 0, 0, 128]]]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"size": (0, 3)}, jr.InvalidArgument, "size"),
        ({"size": (3,)}, jr.InvalidArgument, "size"),
        ({"size": (2**40, 3)}, jr.InvalidArgument, "size"),
        ({"resample": 9}, jr.InvalidArgument, "resample"),
        ({"box": (0, 0, 9, 4)}, jr.InvalidArgument, "box"),
        ({"box": (2, 0, 1, 4)}, jr.InvalidArgument, "box"),
        ({"box": (0, 0, np.nan, 4)}, jr.InvalidArgument, "box"),
        ({"image": np.zeros(4, np.uint8)}, jr.InvalidArgument, "shape"),
        ({"image": "photo.png"}, jr.InvalidArgument, "image"),
        ({"image": np.zeros((4, 4), np.int64)}, jr.Unsupported, "int64"),
    ],
)
def test_errors(arguments, error, words):
    with pytest.raises(error, match=words):
        pillow.resize(**{"image": np.zeros((4, 4), np.uint8), "size": (3, 3), **arguments})


@pytest.mark.rivals
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_same_bytes(Image, rng, mode, name):
    resample = filter_named(Image, name)
    for trial in range(8):
        image = random_image(Image, rng, mode, sizes(rng, 2, 90))
        size, box = sizes(rng, 2, 90), random_box(rng, image.size)
        size = {0: (image.width, size[1]), 1: (size[0], image.height), 2: image.size}.get(trial, size)
        expected, note = image.resize(size, resample, box), f"{image.size} to {size}, {box}"
        assert_close(pillow.resize(image, size, resample, box), expected, note=note)
        assert_close(pillow.resize(np.asarray(image), size, resample, box), expected, note=note)


@pytest.mark.rivals
@pytest.mark.parametrize("isa", jr.available_isas())
@pytest.mark.parametrize("mode", ["LA", "RGB", "RGBA"])
def test_same_bytes_on_every_isa(Image, rng, monkeypatch, mode, isa):
    monkeypatch.setenv("JITRESAMPLE_ISA", isa)
    for old, new in [((97, 61), (30, 25)), ((31, 40), (75, 51)), ((3, 400), (7, 90))]:
        image = random_image(Image, rng, mode, old)
        assert_close(pillow.resize(np.asarray(image), new), image.resize(new))


@pytest.mark.rivals
@pytest.mark.parametrize("name", ["NEAREST", "BOX", "HAMMING", "BICUBIC", "LANCZOS"])
@pytest.mark.parametrize(("mode", "tolerance"), [("F", 1), ("I", 2), ("I;16", 1)])
def test_wide_modes_agree_to_rounding(Image, rng, mode, tolerance, name):
    for _ in range(3):
        image = random_image(Image, rng, mode, sizes(rng, 2))
        if mode == "I;16":  # Pillow mangles an overshoot past 65535.
            image = Image.fromarray(np.asarray(image) // 2)
        arguments = sizes(rng, 2), filter_named(Image, name), random_box(rng, image.size)
        ours = pillow.resize(image, *arguments)
        assert_close(ours, image.resize(*arguments), tolerance * (name != "NEAREST"), arguments)


@pytest.mark.rivals
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_nearest_ties(Image, dtype):
    for old in range(1, 49, 3):
        image = Image.fromarray(np.arange(old, dtype=dtype)[None])
        for new in range(1, 49):
            assert_close(pillow.resize(image, (new, 1), 0), image.resize((new, 1), 0), note=(old, new))


@pytest.mark.rivals
@pytest.mark.parametrize("mode", ["1", "P", "LA", "CMYK", "RGBa", "La", "RGBX", "YCbCr", "HSV", "LAB"])
def test_other_modes_keep_palette_and_info(Image, rng, mode):
    image = random_image(Image, rng, mode, (23, 17))
    if mode == "P":
        image.putpalette(noise(rng, 1024, np.uint8).tobytes(), "RGBA")
    image.info["dpi"] = (300, 300)
    ours, theirs = pillow.resize(image, (40, 9)), image.resize((40, 9))
    assert (ours.mode, ours.info, ours.getpalette(None)) == (
        theirs.mode,
        theirs.info,
        theirs.getpalette(None),
    )
    assert_close(ours, theirs)
    assert not ours.readonly


@pytest.mark.rivals
def test_big_endian_image(Image, rng):
    values = noise(rng, (9, 11), np.uint16)
    result = pillow.resize(Image.fromarray(values.astype(">u2")), (20, 5))
    assert result.mode == "I;16B"
    assert np.array_equal(result, pillow.resize(values, (20, 5)))


@pytest.mark.rivals
def test_every_way_that_pillow_stores_an_image(Image, rng, tmp_path):
    mapped = Image.fromarray(noise(rng, (40, 50, 4), np.uint8))
    several_blocks = Image.fromarray(noise(rng, (2100, 2100, 3), np.uint8))
    mapped.convert("L").save(tmp_path / "mapped.tif")
    mapped.save(tmp_path / "lazy.png")
    with Image.open(tmp_path / "mapped.tif") as on_disk, Image.open(tmp_path / "lazy.png") as lazy:
        for image in (mapped, several_blocks, on_disk, lazy):
            assert_close(pillow.resize(image, (33, 70)), image.resize((33, 70)))


@pytest.mark.rivals
@pytest.mark.parametrize("channels", [3, 4])
def test_views(Image, rng, channels):
    whole = noise(rng, (40, 50, channels), np.uint8)
    for view in (whole[3:30, 5:44], whole[::2, ::-1], whole[..., ::-1], np.asfortranarray(whole)):
        assert_close(pillow.resize(view, (21, 33)), Image.fromarray(view.copy()).resize((21, 33)))


@pytest.mark.rivals
@pytest.mark.parametrize("name", FILTERS[1:])
def test_a_16_bit_ramp_with_ties_in_both_passes_is_within_one_level(Image, name):
    y, x = np.mgrid[:32, :32]
    for ramp in (1001 * x + 37 * y, 3 * x + 1002 * y):
        image = Image.fromarray(ramp.astype(np.uint16))
        for size in [(16, 64), (64, 16), (16, 16), (48, 8), (16, 24)]:
            arguments = size, filter_named(Image, name)
            assert_close(pillow.resize(image, *arguments), image.resize(*arguments), 1, size)


@pytest.mark.rivals
@pytest.mark.parametrize("most", [2, 2**16])
def test_exact_16_bit_ties_go_up(Image, rng, most):
    image = Image.fromarray(rng.integers(0, most, (32, 32), np.uint16))
    for arguments in [((16, 16), pillow.BOX), ((64, 64), pillow.BILINEAR), ((16, 32), pillow.BOX)]:
        assert_close(pillow.resize(image, *arguments), image.resize(*arguments))
