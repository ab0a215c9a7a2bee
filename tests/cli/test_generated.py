"""Files over everything that samples can mean, halved by `area`, and judged by GDAL and by pypng.

The right result is the mean of each 2x2 block. The command uses neither reader.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, TiffImagePlugin

from tests.cli.files import ORIENTATION, files, load, noise

rasterio = pytest.importorskip("rasterio")
png = pytest.importorskip("png")

pytestmark = [pytest.mark.rivals, pytest.mark.filterwarnings("ignore:.*no geotransform")]

SHAPE = (20, 36)
#: For JPEG, whose decoders differ where the colour changes quickly.
RAMPS = (np.moveaxis(np.indices(SHAPE), 0, 2) @ [[2, 0, -1, 1], [0, 1, -1, 1]] + [40, 120, 220, 150]).astype("u1")


def halved(samples):
    return (
        samples.astype(np.result_type(samples, float))
        .reshape(len(samples) // 2, 2, -1, 2, samples.shape[2])
        .mean((1, 3))
    )


def halved_under_alpha(samples):
    """The last band is alpha. Where it is zero, so are the colours."""
    alpha = samples[..., -1:].astype(float)
    return np.dstack([halved(samples[..., :-1] * alpha) / np.maximum(halved(alpha), 1e-9), halved(alpha)])


def by_gdal(path):
    """The samples as they are stored, (height, width, bands)."""
    with rasterio.open(f"GTIFF_RAW:{path}" if path.endswith(".tif") else path) as file:
        return np.moveaxis(file.read(), 0, 2)


def as_rgba(samples, top):
    """From 0 to 255."""
    colours, alpha = np.dsplit(samples / top * 255, [1 if samples.shape[2] < 3 else 3])
    return np.dstack([colours * np.ones(3), alpha if alpha.size else np.full(samples.shape[:2], 255)])


def assert_close(result, expected, levels):
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=0, atol=levels)


@pytest.fixture
def halve(run):
    """Returns the result's samples."""

    def halve(source, target, options=""):
        status, lines = run(f"{source} -o {target} --scale 0.5 --filter area --quality 100 {options}")
        assert status == 0, lines
        return by_gdal(target)

    return halve


@pytest.fixture
def refusal(run):
    def refusal(source, target):
        status, (line,) = run(f"{source} -o {target} --scale 0.5")
        assert (status, files()) == (1, [source])
        return line

    return refusal


STORAGE = {
    "plain": (1, {}),
    "tiles": (3, {"compression": "zlib", "tile": (16, 16), "planarconfig": "contig"}),
    "planes": (5, {"compression": "lzw", "rowsperstrip": 3, "planarconfig": "separate"}),
    "bigtiff": (4, {"compression": "packbits", "bigtiff": True, "planarconfig": "contig"}),
    "predictor": (2, {"compression": "zstd", "predictor": True, "planarconfig": "contig"}),
}
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8"]


@pytest.mark.parametrize(("dtype", "order", "storage"), list(product(TYPES, "<>", STORAGE)))
def test_tiff_types(halve, dtype, order, storage):
    bands, options = STORAGE[storage]
    if dtype in ("u8", "i8", "c8"):  # which tifffile does not predict
        options = options | {"predictor": None}
    samples = noise((*SHAPE, bands), dtype)
    stored = np.moveaxis(samples, 2, 0) if storage == "planes" else samples.squeeze()
    tifffile.imwrite("in.tif", stored, byteorder=order, photometric="minisblack", **options)
    result = halve("in.tif", "out.tif")
    assert result.dtype in (dtype, "f4" if dtype == "f2" else dtype)  # an older GDAL widens half floats
    assert tifffile.imread("out.tif").dtype == dtype
    assert_close(result, halved(samples), 1 if dtype[0] in "iu" else 2000 * np.finfo(dtype).eps)


COLOURS = {"minisblack": 1, "miniswhite": 1, "rgb": 3, "separated": 4, "cielab": 3, "icclab": 3, "ycbcr": 3}
EXTRAS = {"none": [], "alpha": [2], "premultiplied": [1], "data": [0], "alpha and data": [2, 0]}
MEANINGS = [
    (model, extra, dtype)
    for model, extra, dtype in product(COLOURS, EXTRAS, ["u1", "u2"])
    if extra == "none" or model in ("minisblack", "miniswhite", "rgb", "separated")
]


def write_tiff(model, extra, dtype):
    count = COLOURS[model]
    samples, top = noise((*SHAPE, count + len(EXTRAS[extra])), dtype), np.iinfo(dtype).max
    # Faint pixels would magnify the rounding of their premultiplied colours.
    samples[..., count : count + 1] |= top // 2 + 1
    if extra == "premultiplied":
        samples[..., :count] = samples[..., :count] * (samples[..., count:] / top)
    options = {"extrasamples": EXTRAS[extra], "planarconfig": "contig"} if EXTRAS[extra] else {}
    options |= {"subsampling": (1, 1)} if model == "ycbcr" else {}
    tifffile.imwrite("in.tif", samples.squeeze(), photometric=model, **options)
    return samples


@pytest.mark.parametrize(("model", "extra", "dtype"), MEANINGS)
def test_tiff_meanings_stay_in_tiff(halve, model, extra, dtype):
    samples, count = write_tiff(model, extra, dtype), COLOURS[model]
    result = halve("in.tif", "out.tif")
    if model == "cielab":  # whose a* and b* are signed
        sign = np.array([0, 1, 1], dtype) << 8 * samples.itemsize - 1
        samples, result = samples ^ sign, result ^ sign
    expected = halved(samples)
    if extra.startswith("alpha"):
        expected[..., : count + 1] = halved_under_alpha(samples[..., : count + 1])
    assert result.dtype == dtype
    assert_close(result, expected, 4 if extra == "alpha" else 1)
    before, after = ([load_tags(path).get(code) for code in (262, 338)] for path in ("in.tif", "out.tif"))
    assert before == after


def load_tags(path):
    with open(path, "rb") as file:
        tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
        file.seek(tags.next)
        tags.load(file)
        return dict(tags)


def as_rgb(colours, model):
    """Both from 0 to 255."""
    if model == "miniswhite":
        return 255 - colours
    if model == "separated":
        return (255 - colours[..., :3]) * (1 - colours[..., 3:] / 255)
    if model == "ycbcr":
        matrix = [[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]]
        return ((colours - [0, 128, 128]) @ matrix).clip(0, 255)
    return colours


@pytest.mark.parametrize(("model", "extra", "dtype"), [each for each in MEANINGS if "lab" not in each[0]])
def test_tiff_meanings_become_png(halve, refusal, model, extra, dtype):
    samples = write_tiff(model, extra, dtype) / np.iinfo(dtype).max * 255
    if "data" in extra:
        assert "neither colour nor alpha" in refusal("in.tif", "out.png")
        return
    if (model, dtype) == ("ycbcr", "u2"):
        assert "16-bit YCbCr" in refusal("in.tif", "out.png")
        return
    colours, alpha = np.dsplit(samples, [COLOURS[model]])
    shown = np.dstack([as_rgb(colours / alpha * 255 if extra == "premultiplied" else colours, model), alpha])
    result = halve("in.tif", "out.png")
    assert result.dtype == ("u1" if model == "separated" else dtype)
    assert_close(result / np.iinfo(result.dtype).max * 255, (halved_under_alpha if alpha.size else halved)(shown), 4)


@pytest.mark.parametrize(("model", "dtype"), list(product(["cielab", "icclab"], ["u1", "u2"])))
def test_lab_becomes_png(halve, model, dtype):
    # L* = 50, a* = -20 and b* = 30.
    codes = np.array([127.5, -20, 30]) * (256 if dtype == "u2" else 1)
    codes[1:] += (np.iinfo(dtype).max + 1) // 2 * (model == "icclab")
    tifffile.imwrite("in.tif", np.tile(codes.astype(int).astype(dtype), (*SHAPE, 1)), photometric=model)
    assert_close(halve("in.tif", "out.png")[0, 0], np.array([97, 127, 67]), 3)


BY_GDAL = [(1, "uint8", {"nbits": 1, "compress": each}) for each in ("none", "ccittrle", "ccittfax3", "ccittfax4")]
BY_GDAL += [
    (1, "uint8", {"nbits": bits, "photometric": each}) for bits in (1, 2, 4) for each in ("miniswhite", "palette")
]
BY_GDAL += [(bands, "uint16", {"nbits": bits}) for bands in (1, 3) for bits in (10, 12, 14)]
BY_GDAL += [(3, "uint8", {"compress": each}) for each in ("lzma", "lerc", "webp")]
BY_GDAL += [(1, "uint8", {"photometric": "palette"})]


@pytest.mark.parametrize(("bands", "dtype", "options"), BY_GDAL, ids=str)
def test_tiff_depths_and_codecs(halve, bands, dtype, options):
    bits, model = options.get("nbits", 8), options.get("photometric")
    palette = noise((2**bits, 3), "u1")
    with rasterio.open("in.tif", "w", "GTiff", *SHAPE[::-1], bands, dtype=dtype, **options) as file:
        file.write(noise((bands, *SHAPE), dtype, bits))
        if model == "palette":
            file.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
    with rasterio.open("in.tif") as file:
        samples = np.moveaxis(file.read(), 0, 2)
    if model == "palette":
        samples = palette[samples[..., 0]]
    elif bits < 8:
        samples = as_rgb(samples / (2**bits - 1) * 255, model)
    assert_close(halve("in.tif", "out.tif"), halved(samples), 1)


JPEG_TIFFS = [("minisblack", bands) for bands in (1, 2, 3, 4)] + [("rgb", 3), ("cielab", 3), ("cmyk", 4)]


@pytest.mark.parametrize(
    ("model", "bands", "interleave"),
    [(*each, interleave) for each in JPEG_TIFFS for interleave in ("pixel", "band")] + [("ycbcr", 3, "pixel")],
)
@pytest.mark.parametrize("tiled", [False, True])
def test_jpeg_in_tiff(halve, model, bands, interleave, tiled):
    options = {"photometric": model, "interleave": interleave, "tiled": tiled, "jpeg_quality": 100}
    samples = RAMPS[..., :bands] // 2  # so that a* and b* keep their sign
    with rasterio.open("in.tif", "w", "GTiff", *SHAPE[::-1], bands, dtype="uint8", compress="jpeg", **options) as file:
        file.write(np.moveaxis(samples, 2, 0))
    assert_close(halve("in.tif", "out.tif"), halved(samples), 3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["old JPEG", "subsampled", "subsampled by default"])
def test_old_forms_of_ycbcr(halve, form, orientation):
    image = Image.fromarray(RAMPS[..., :3])
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    # Pillow adds the end of the tags to the strip's offset.
    tags.update({256: SHAPE[1], 257: SHAPE[0], 258: (8, 8, 8), 262: 6, 273: 0, 277: 3, ORIENTATION: orientation})
    if form == "old JPEG":
        image.save("in.jpg", quality=100)
        data, tags[259] = Path("in.jpg").read_bytes(), 6
    else:
        ycbcr = np.asarray(image.convert("YCbCr"))
        blocks = [ycbcr[row::2, column::2, 0] for row, column in np.ndindex(2, 2)]
        data = np.dstack([*blocks, halved(ycbcr[..., 1:]).round().astype("u1")]).tobytes()
        tags.update({530: (2, 2)} if form == "subsampled" else {})
    tags[279] = len(data)
    Path("in.tif").write_bytes(b"II*\0\x08\0\0\0" + tags.tobytes(8) + data)
    image.getexif()[ORIENTATION] = orientation
    assert_close(halve("in.tif", "out.tif"), halved(np.asarray(ImageOps.exif_transpose(image))), 4)


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "LAB", "I;16", "I", "F"]
)
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
def test_pillows_tiffs_come_back_unchanged(run, mode, compression):
    image = Image.fromarray(noise((*SHAPE, 3), "u1")).convert("L" if mode == "I;16" else "RGB").convert(mode)
    image.save("in.tif", compression=compression)
    assert run("in.tif -o out.tif --scale 1 --filter nearest") == (0, [])
    assert np.array_equal(by_gdal("out.tif"), by_gdal("in.tif"))
    assert (load("out.tif").mode, load("out.tif").getpalette()) == (load("in.tif").mode, load("in.tif").getpalette())


PNGS = [("grey", bits) for bits in (1, 2, 4, 8, 16)] + [("palette", bits) for bits in (1, 2, 4, 8)]
PNGS += list(product(["grey and alpha", "rgb", "rgb and alpha"], [8, 16]))


@pytest.mark.parametrize(("kind", "bits"), PNGS)
@pytest.mark.parametrize("keyed_and_interlaced", [False, True])
@pytest.mark.parametrize("target", ["out.png", "out.tif", "out.jpg"])
def test_png_types(halve, refusal, kind, bits, keyed_and_interlaced, target):
    has_alpha, top = "alpha" in kind, 2**bits - 1
    samples = noise((*SHAPE, (3 if "rgb" in kind else 1) + has_alpha), "u2", bits)
    options = {"greyscale": "grey" in kind, "alpha": has_alpha, "bitdepth": bits, "interlace": keyed_and_interlaced}
    shown = as_rgba(samples, top)
    if kind == "palette":
        palette = noise((top + 1, 3 + keyed_and_interlaced), "u1")
        options["palette"], shown = list(map(tuple, palette.tolist())), as_rgba(palette[samples[..., 0]], 255)
    elif keyed_and_interlaced and not has_alpha:
        options["transparent"] = tuple(samples[0, 0].tolist())
        shown[(samples == samples[0, 0]).all(axis=2), 3] = 0
    with open("in.png", "wb") as file:
        png.Writer(*SHAPE[::-1], **options).write(file, samples.reshape(SHAPE[0], -1).tolist())
    expected = halved_under_alpha(shown)
    if target == "out.jpg" and (shown[..., 3] < 255).any():
        assert "transparency" in refusal("in.png", target)
    elif target == "out.jpg" and (kind, bits) == ("grey", 16):
        assert "16-bit" in refusal("in.png", target)
    elif target == "out.jpg":  # which blurs all but the brightness
        luma = [0.299, 0.587, 0.114, 0]
        assert np.abs((as_rgba(halve("in.png", target), 255) - expected) @ luma).mean() < 1
    else:
        result = halve("in.png", target)
        assert result.itemsize == (2 if bits == 16 else 1)
        result = as_rgba(result, np.iinfo(result.dtype).max)
        for each in (result, expected):
            each[..., :3] *= each[..., 3:] / 255
        assert_close(result, expected, 0.01 if bits == 16 else 2.5)


@pytest.mark.parametrize(("mode", "subsampling"), [("L", 0), ("RGB", 0), ("RGB", 1), ("RGB", 2), ("CMYK", 0)])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("target", ["out.png", "out.tif"])
def test_jpeg_types(halve, mode, subsampling, progressive, target):
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() if mode == "RGB" else None
    image = Image.fromarray(RAMPS[..., :3]).convert(mode)
    image.save("in.jpg", quality=100, subsampling=subsampling, progressive=progressive, icc_profile=icc)
    stays_cmyk = (mode, target) == ("CMYK", "out.tif")
    assert_close(halve("in.jpg", target), halved(np.asarray(image) if stays_cmyk else by_gdal("in.jpg")), 2)
    assert load(target).info.get("icc_profile") == icc


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("source", "target"), list(product(["in.tif", "in.png", "in.jpg"], ["out.tif", "out.png", "out.jpg"]))
)
def test_orientation_and_resolution(halve, orientation, source, target):
    image = Image.fromarray(noise(SHAPE, "u1"))
    exif = image.getexif()
    exif[ORIENTATION] = orientation
    upright = np.atleast_3d(ImageOps.exif_transpose(image))
    image.save(source, exif=exif, dpi=(100, 200), **({"quality": 100} if source == "in.jpg" else {}))
    assert_close(halve(source, target), halved(upright), 3)
    with Image.open(target) as result:
        assert ORIENTATION not in result.getexif()
        assert tuple(map(float, result.info["dpi"])) == pytest.approx(
            (200, 100) if orientation > 4 else (100, 200), abs=0.02
        )


@pytest.mark.parametrize("anchor", ["Area", "Point"])
@pytest.mark.parametrize("size", [(18, 10), (7, 33)])
@pytest.mark.parametrize("kind", ["north up", "rotated", "control points", "sensor model"])
def test_places_stay_under_the_same_part_of_the_picture(run, anchor, size, kind):
    transform = rasterio.Affine(30, 4 * (kind == "rotated"), 500_000, 3 * (kind == "rotated"), -20, 4_000_000)
    points = [
        rasterio.control.GroundControlPoint(y, x, *rasterio.transform.xy(transform, y, x))
        for x, y in [(0, 0), (30, 2), (5, 17)]
    ]
    one, longitude, latitude = np.eye(20)[:3].tolist()
    sensor = rasterio.rpc.RPC(0, 1, 45, 0.1, one, latitude, 9, 10, 15, 0.1, one, longitude, 17, 18)
    place = {"control points": {"gcps": points}, "sensor model": {"rpcs": sensor}}.get(kind, {"transform": transform})
    with rasterio.open("in.tif", "w", "GTiff", *SHAPE[::-1], 1, "EPSG:32633", dtype="int16", **place) as file:
        file.update_tags(AREA_OR_POINT=anchor)
        file.write(noise((1, *SHAPE), "i2"))
    assert run("in.tif -o out.tif --size {}x{}".format(*size)) == (0, [])

    def corners(path):
        with rasterio.open(path) as file:
            mapping = file.rpcs or file.gcps[0] or file.transform
            rows, columns = [0, 0, file.height], [0, file.width, 0]
            return file.crs or file.gcps[1], np.array(rasterio.transform.xy(mapping, rows, columns, offset="ul"))

    (old_crs, before), (new_crs, after) = corners("in.tif"), corners("out.tif")
    assert old_crs == new_crs
    assert_close(after, before, 1e-6)
