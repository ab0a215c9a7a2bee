"""Samples keep their values, what a file says of them is true of the result, and nothing is made up."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from tests.cli.files import ORIENTATION, load, noise, picture

WIDTH, HEIGHT, MAKER, DATE, EXIF, GPS = 256, 257, 271, 306, 0x8769, 0x8825
EXIF_WIDTH, EXIF_HEIGHT, SCALE, TIE_POINTS, GEO_KEYS, NODATA = 0xA002, 0xA003, 33550, 33922, 34735, 42113
SUFFIXES = ["tif", "png", "jpg", "webp"]


def tiff_tags(path):
    with tifffile.TiffFile(path) as tiff:
        return {tag.code: tag.value for tag in tiff.pages.first.tags}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_sizes_in_exif_follow_the_result(run, suffix):
    exif = Image.Exif()
    exif.update({WIDTH: 64, HEIGHT: 48, EXIF: {EXIF_WIDTH: 64, EXIF_HEIGHT: 48}})
    picture(size=(64, 48)).save("in.jpg", exif=exif)
    assert run(f"in.jpg -o out.{suffix} --scale 0.5") == (0, [])
    with Image.open(f"out.{suffix}") as result:
        exif = result.getexif()
        assert exif.get_ifd(EXIF) == {EXIF_WIDTH: 32, EXIF_HEIGHT: 24}
        assert (exif.get(WIDTH, 32), exif.get(HEIGHT, 24)) == (32, 24)
        assert np.asarray(result).shape == (24, 32, 3)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_maker_date_and_place_are_kept_from_a_tiff(run, suffix):
    exif, place = Image.Exif(), {1: "N", 2: (48.0, 51.0, 29.5)}
    exif.update({MAKER: "Maker", DATE: "2001:02:03 04:05:06", GPS: place})
    picture().save("in.tif", exif=exif.tobytes())
    assert run(f"in.tif -o out.{suffix} --scale 0.5") == (0, [])
    with Image.open(f"out.{suffix}") as result:
        kept = result.getexif()
        assert (kept[MAKER], kept[DATE], kept.get_ifd(GPS)) == ("Maker", "2001:02:03 04:05:06", place)


def test_an_uncompressed_tiff_is_turned(run):
    grey = noise((10, 6), "u1")
    tifffile.imwrite("in.tif", grey, extratags=[(ORIENTATION, "H", 1, 6)])
    assert run("in.tif -o out.tif --scale 1") == (0, [])
    assert np.array_equal(load("out.tif"), np.rot90(grey, -1))


@pytest.mark.parametrize(
    ("dtype", "pair", "mean"),
    [("i1", (-10, 10), 0), ("u4", (3_000_000_000,) * 2, 3_000_000_000)]
    + [(dtype, (1000, 1000), 1000) for dtype in ("<i2", ">i2", ">i4", ">f4")],
)
def test_a_tiff_keeps_its_type_and_values(run, dtype, pair, mean):
    tifffile.imwrite("in.tif", np.array([pair, pair], dtype), compression="zlib")
    assert run("in.tif -o out.tif --scale 0.5 --filter area") == (0, [])
    result = tifffile.imread("out.tif")
    assert (result.dtype.name, result.item()) == (np.dtype(dtype).name, mean)


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm", "jp2"])
def test_16_bit_colour_is_kept(run, suffix):
    samples = noise((6, 8, 3), "u2")
    Path("in.ppm").write_bytes(b"P6 8 6 65535\n" + samples.astype(">u2").tobytes())
    assert run(f"in.ppm -o out.{suffix} --scale 1") == run(f"out.{suffix} -o back.png --scale 1") == (0, [])
    assert np.array_equal(imagecodecs.png_decode(Path("back.png").read_bytes()), samples)


def test_rounding_to_8_bits_gets_a_note(run):
    tifffile.imwrite("in.tif", np.full((8, 8, 3), 100 * 257 - 100, np.uint16), photometric="rgb", software=False)
    status, (line,) = run("in.tif -o out.bmp --scale 2")
    assert (status, load("out.bmp").getpixel((3, 3))) == (0, (100, 100, 100))
    assert "rounded to 8 bits" in line


def test_colour_chunks_are_kept_or_become_a_profile(run):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000))
    Image.new("RGB", (8, 8), (55, 55, 55)).save("in.png", pnginfo=chunks)
    assert run("in.png -o out.png --scale 2") == run("in.png -o out.tif --scale 2") == (0, [])
    assert load("out.png").info == load("in.png").info
    Path("out.icc").write_bytes(load("out.tif").info["icc_profile"])
    shown = ImageCms.profileToProfile(load("out.tif"), "out.icc", ImageCms.createProfile("sRGB"))
    # 55/255 of the light is 128 in sRGB.
    assert shown.getpixel((3, 3)) == pytest.approx((128, 128, 128), abs=1)


def test_a_geotiff_keeps_its_corner_and_keys(run):
    keys, corner = (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633), (0, 0, 0, 500_000, 4_000_000, 0)
    tags = [(SCALE, "d", 3, (30, 30, 0)), (TIE_POINTS, "d", 6, corner), (GEO_KEYS, "H", 12, keys)]
    tifffile.imwrite("in.tif", noise((6, 8), "u1"), extratags=tags)
    assert run("in.tif -o out.tif --scale 0.5") == (0, [])
    kept = tiff_tags("out.tif")
    assert (kept[SCALE], kept[TIE_POINTS], kept[GEO_KEYS]) == ((60, 60, 0), corner, keys)


@pytest.mark.parametrize("nodata", ["-9999", "nan", "-3.40282e+38"])
def test_nodata_is_never_blended(run, nodata):
    heights = np.full((6, 8), 100, np.float32)
    heights[2, 3] = np.finfo(np.float32).min if "e" in nodata else float(nodata)
    tifffile.imwrite("in.tif", heights, extratags=[(NODATA, "s", 0, nodata)])
    assert run("in.tif -o cubic.tif --scale 2") == (0, [])
    np.testing.assert_allclose(tifffile.imread("cubic.tif"), 100, rtol=1e-5)
    assert tiff_tags("cubic.tif")[NODATA] == nodata
    assert run("in.tif -o out.tif --scale 2 --filter nearest") == (0, [])
    assert np.array_equal(tifffile.imread("out.tif")[::2, ::2], heights, equal_nan=True)
    assert tiff_tags("out.tif")[NODATA] == nodata


def test_a_specimen_keeps_its_size(run):
    cells, microns = noise((6, 8), "u2"), {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite("imagej.tif", cells, imagej=True, resolution=(4, 2), metadata={"unit": "um"})
    tifffile.imwrite("ome.tif", cells, ome=True, metadata=microns)
    assert run("imagej.tif ome.tif -o out --scale 0.5") == (0, [])
    with tifffile.TiffFile("out/imagej.tif") as imagej, tifffile.TiffFile("out/ome.tif") as ome:
        assert (imagej.pages.first.resolution, imagej.imagej_metadata["unit"]) == ((2, 1), "um")
        pixels = tifffile.xml2dict(ome.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [pixels[name] for name in ("SizeX", "SizeY", *microns)] == [4, 3, 0.5, 1]


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_no_resolution_is_made_up(run, suffix):
    exif = Image.Exif()
    exif[MAKER] = "Maker"
    picture().save("in.jpg", exif=exif)
    assert run(f"in.jpg -o out.{suffix} --scale 2") == (0, [])
    result = load(f"out.{suffix}")
    assert not result.getexif().keys() & {282, 283, 296, 305, DATE}
    assert not result.info.get("jfif_unit")
    assert b"pHYs" not in Path(f"out.{suffix}").read_bytes()


@pytest.mark.parametrize(("mode", "space"), [("RGB", "rgb"), ("L", "gray")])
def test_a_profile_is_judged_by_its_colours_and_not_by_its_name(run, mode, space):
    primaries = [0.64, 0.33, 0.3, 0.6, 0.15, 0.06] if space == "rgb" else None
    linear = bytes(imagecodecs.cms_profile(space, whitepoint=[0.3127, 0.329], primaries=primaries, gamma=1.0))
    name = "built-in".encode("utf-16-be")
    assert name in linear
    Image.new(mode, (8, 8), "#373737").save("in.png", icc_profile=linear.replace(name, "lin sRGB".encode("utf-16-be")))
    status, (line,) = run("in.png -o out.bmp --scale 2")
    assert (status, "without its profile" in line) == (0, True)
    # 55/255 of the light is 128 in sRGB.
    assert load("out.bmp").getpixel((3, 3)) == pytest.approx((128, 128, 128), abs=1)


def test_an_srgb_profile_is_dropped_without_a_note(run):
    picture().save("in.png", icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    assert run("in.png -o out.bmp --scale 1") == (0, [])
    assert load("out.bmp").tobytes() == picture().tobytes()


def test_a_broken_profile_gets_a_note(run):
    picture().save("in.png", icc_profile=bytes(200))
    status, lines = run("in.png -o out.bmp --scale 1")
    assert (status, load("out.bmp").tobytes()) == (0, picture().tobytes())
    assert "cannot be applied" in lines[-1]


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i4"])
def test_ringing_saturates_and_nearest_copies(run, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edge = np.array([[low] * 4 + [high] * 4] * 2, dtype)
    tifffile.imwrite("in.tif", edge)
    assert run("in.tif -o cubic.tif --scale 2") == run("in.tif -o nearest.tif --scale 2 --filter nearest") == (0, [])
    assert tifffile.imread("cubic.tif")[0, [5, 6, 9, 10]].tolist() == [low, low, high, high]
    assert np.array_equal(tifffile.imread("nearest.tif")[::2, ::2], edge)


def test_integers_past_float64_are_only_copied(run):
    tifffile.imwrite("in.tif", np.full((2, 2), 2**63 + 1, np.uint64))
    assert "nearest" in run("in.tif -o out.tif --scale 2")[1][0]
    assert run("in.tif -o out.tif --scale 2 --filter nearest") == (0, [])
    assert (tifffile.imread("out.tif") == 2**63 + 1).all()


def test_the_gamma_of_grey_becomes_a_profile(run):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    picture("L").save("in.png", pnginfo=chunks)
    assert run("in.png -o out.jpg --scale 2")[0] == 0
    assert load("out.jpg").info["icc_profile"][16:20] == b"GRAY"
