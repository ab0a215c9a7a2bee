"""TIFF files of several pages keep their axes, and state their new spacing."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from tests.cli.files import ORIENTATION, block_means, noise, picture

VOLUME = noise((6, 8, 12), "f4")
GREY = {"photometric": "minisblack"}
IMAGEJ = {"imagej": True, "resolution": (4, 2)}
MICRONS = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}


def series(path):
    with tifffile.TiffFile(path) as tiff:
        (only,) = tiff.series
        return only.axes, only.asarray()


def described(path):
    with tifffile.TiffFile(path) as tiff:
        if tiff.is_ome:
            return tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
        return (tiff.imagej_metadata or {}) | {"resolution": tiff.pages[-1].aspage().resolution}


def assert_close(result, expected):
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=0, atol=0.01 if result.dtype.kind == "f" else 1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"truncate": True},
        {"bigtiff": True, "byteorder": ">", "compression": "zlib", "predictor": True, "tile": (16, 16)},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True, "byteorder": ">"},
        {"metadata": None, "description": "ImageJ=1.54f\nimages=6\n"},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"volumetric": True, "tile": (16, 16)},
    ],
    ids=str,
)
def test_pages_or_the_volume_however_it_is_stored(run, options):
    tifffile.imwrite("in.tif", VOLUME, **options)
    for target, size, depth in [("a", "--scale 0.5", 1), ("b", "--size 6x4x3", 2), ("c", "--size 6x4x1", 6)]:
        assert run(f"in.tif -o {target}.tif {size} --filter area") == (0, [])
        expected = block_means(VOLUME, depth, 2, 2)
        assert_close(series(f"{target}.tif")[1].squeeze(), expected.squeeze())
        with Image.open(f"{target}.tif") as image:
            assert_close(np.array([np.array(page) for page in ImageSequence.Iterator(image)]), expected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_generated_hyperstacks(run, seed):
    rng = np.random.default_rng(seed)
    writer = ["imagej", "ome", "shaped"][seed % 3]
    lead = [letter for letter in ("TZC" if writer == "imagej" else rng.permutation(list("TZC"))) if rng.random() < 0.7]
    colour = rng.choice(["YX", "YX", "YXS"] if writer == "imagej" else ["YX", "YX", "YXS", "SYX"])
    axes = ("".join(lead) or "Z") + colour
    factors = {"X": int(rng.integers(1, 4)), "Y": 2, "Z": int(rng.integers(1, 4))}
    new = {letter: 3 if letter == "S" else int(rng.integers(2, 6)) for letter in axes}
    dtype = rng.choice(["u1", "u2", "f4"]) if colour == "YX" else "u1"
    stack = noise([new[letter] * factors.get(letter, 1) for letter in axes], dtype)
    options = {"byteorder": rng.choice(["<", ">"]).item(), "compression": [None, "lzw", "zstd"][rng.integers(3)]}
    options |= {"photometric": "rgb", "planarconfig": 1 + (colour == "SYX")} if "S" in axes else GREY
    stated = {"axes": axes} | ({"unit": "um", "spacing": 2.0, "finterval": 7} if writer == "imagej" else MICRONS)
    tifffile.imwrite(
        "in.tif", stack, metadata=stated, **options, **{"imagej": IMAGEJ, "ome": {"ome": True}}.get(writer, {})
    )
    resized = "XYZ" if "Z" in axes else "XY"
    steps = [MICRONS[f"PhysicalSize{axis}"] * factors[axis] for axis in resized]
    option, numbers = ("--spacing", steps) if seed % 2 else ("--size", [new[axis] for axis in resized])
    assert run(f"in.tif -o out.tif --filter area {option} {'x'.join(map(str, numbers))}") == (0, [])
    assert series("out.tif")[0] == axes
    assert_close(series("out.tif")[1], block_means(stack, *[factors.get(letter, 1) for letter in axes]))
    with tifffile.TiffFile("out.tif") as tiff:
        fields = tiff.shaped_metadata[0] if writer == "shaped" else described("out.tif")
    if writer == "imagej":
        assert fields["finterval"] == 7
        assert [*1 / np.array(fields["resolution"]), fields["spacing"]][: len(steps)] == pytest.approx(steps)
    else:
        assert [fields[f"PhysicalSize{axis}"] for axis in resized] == steps


@pytest.mark.slow
def test_imagej_keeps_its_calibration_and_its_looks(run):
    looks = {
        "LUTs": [noise((3, 256), "u1")] * 2,
        "Ranges": (0.0, 9.0, 1.0, 5.0),
        "Info": "Zo\xeb",
        "Labels": ["a"] * 12,
    }
    stated = {"axes": "ZCYX", "unit": "um", "zorigin": 3.0, "mode": "composite"}
    tifffile.imwrite("in.tif", np.stack([VOLUME, -VOLUME], 1), metadata=stated | looks, **IMAGEJ)
    assert run("in.tif -o pages.tif --scale 0.5") == (0, [])
    np.testing.assert_equal(described("pages.tif"), described("in.tif") | {"resolution": (2, 1)})
    status, (line,) = run("in.tif -o out.tif --spacing 2")
    assert (status, "labels of its slices" in line) == (0, True)
    fields = described("out.tif")
    assert [fields[name] for name in ("images", "slices", "channels", "spacing", "zorigin")] == [6, 3, 2, 2, 1.5]
    assert (series("out.tif")[1].shape, fields["Info"], "Labels" in fields) == ((3, 2, 2, 2), "Zo\xeb", False)
    with tifffile.TiffFile("out.tif") as tiff:  # ImageJ takes the pages to follow the first
        assert np.diff([page.dataoffsets[0] for page in tiff.pages]).tolist() == [16] * 5


@pytest.mark.slow
def test_a_palette_is_a_lookup_table_only_to_imagej(run):
    stack, green = noise((6, 8, 12), "u1"), np.outer([0, 257, 0], range(256)).astype("u2")
    tifffile.imwrite("imagej.tif", stack, imagej=True, colormap=green, metadata={"axes": "ZYX"})
    tifffile.imwrite("plain.tif", stack, colormap=green)
    assert run("imagej.tif plain.tif -o out --scale 0.5 --filter area") == (0, [])
    with tifffile.TiffFile("out/imagej.tif") as tiff:
        assert np.array_equal(tiff.pages.first.colormap, green)
        assert_close(tiff.asarray(), block_means(stack, 1, 2, 2))
    assert_close(series("out/plain.tif")[1], block_means(stack, 1, 2, 2)[..., None] * [0, 1, 0])


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(8, 12), (6, 8, 12)])
def test_deep_grey_keeps_its_lookup_table(run, shape):
    green = np.outer([0, 257, 0], range(256)).astype("u2")
    tifffile.imwrite("in.tif", noise(shape, "u2"), imagej=True, colormap=green)
    assert run("in.tif -o out.tif --scale 0.5") == (0, [])
    with tifffile.TiffFile("out.tif") as tiff:
        assert np.array_equal(tiff.pages.first.colormap, green)


def test_ome_planes_follow_the_depth(run):
    planes = {"PositionZ": [10.0 + 2 * z for z in range(6) for _ in "ab"], "ExposureTime": [1.0, 2.0] * 6}
    stated = MICRONS | {"axes": "ZCYX", "Plane": planes, "Channel": {"Name": ["dapi", "gfp"]}}
    tifffile.imwrite("in.ome.tif", np.stack([VOLUME, -VOLUME], 1), metadata=stated)
    assert run("in.ome.tif -o out.ome.tif --size 12x8x3") == (0, [])
    pixels = described("out.ome.tif")
    found = sorted(tuple(map(plane.get, ("TheC", "TheZ", "PositionZ", "ExposureTime"))) for plane in pixels["Plane"])
    assert found == [(c, z, 11 + 4 * z, c + 1) for c in range(2) for z in range(3)]
    assert (pixels["SizeZ"], pixels["PhysicalSizeZ"], pixels["Channel"][1]["Name"]) == (3, 4, "gfp")


def ome_xml(data, extra=""):
    sizes = "SizeX='12' SizeY='8' SizeZ='6' SizeC='1' SizeT='1' PhysicalSizeX='1' PhysicalSizeY='1' PhysicalSizeZ='1'"
    pixels = f"<o:Pixels ID='Pixels:0' DimensionOrder='XYZCT' Type='float' {sizes} {extra}>{data}</o:Pixels>"
    space = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f"<?xml version='1.0'?><o:OME xmlns:o='{space}'><o:Image ID='Image:0'>{pixels}</o:Image></o:OME>"


def test_ome_pages_in_any_order_and_any_spelling(run):
    backwards = "".join(f"<o:TiffData IFD='{5 - z}' FirstZ='{z}' PlaneCount='1'></o:TiffData>" for z in range(6))
    tifffile.imwrite("in.tif", VOLUME[::-1], description=ome_xml(backwards))
    assert run("in.tif -o out.tif --spacing 2 --filter area") == (0, [])
    assert_close(series("out.tif")[1], block_means(VOLUME, 2, 2, 2))


@pytest.mark.slow
def test_one_spacing_needs_one_unit(run, refused):
    tifffile.imwrite("in.tif", VOLUME, description=ome_xml("<o:TiffData/>", "PhysicalSizeZUnit='nm'"), metadata=None)
    assert "a number for each axis" in refused("in.tif -o out.tif --spacing 2")
    assert (run("in.tif -o out.tif --spacing 2x2x3"), series("out.tif")[1].shape) == ((0, []), (2, 4, 6))


@pytest.mark.slow
def test_fields_of_the_user_are_kept_and_doubted(run):
    tifffile.imwrite("in.tif", VOLUME, metadata={"spacing": 3, "voxel_size": [3, 1, 1], "mouse": 7})
    status, (line,) = run("in.tif -o out.tif --size 6x4x3")
    assert (status, "voxel_size" in line) == (0, True)
    with tifffile.TiffFile("out.tif") as tiff:
        fields = json.loads(tiff.pages.first.description)
        assert fields == {"shape": [3, 4, 6], "spacing": 6, "voxel_size": [3, 1, 1], "mouse": 7}


def test_appended_pages_keep_their_own_tags_and_their_size_on_paper(run):
    for number, page in enumerate(VOLUME):
        name = [(285, "s", 0, f"page {number}")]
        tifffile.imwrite("in.tif", page, append=True, resolution=(300, 300), resolutionunit="inch", extratags=name)
    assert run("in.tif -o out.tif --scale 0.5") == (0, [])
    with tifffile.TiffFile("out.tif") as tiff:
        found = [(page.tags[285].value, page.resolution) for page in tiff.pages]
    assert found == [(f"page {number}", (150, 150)) for number in range(6)]
    status, (line,) = run("in.tif -o deep.tif --size 6x4x3")
    assert (status, "single pages" in line, series("deep.tif")[1].shape) == (0, True, (3, 4, 6))


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "becomes"), [("RGB", "RGB"), ("RGBA", "RGBa"), ("1", "L")])
def test_pages_are_resized_as_pictures_are(run, mode, becomes):
    pages = [picture(mode), picture(mode).rotate(180)]
    pages[0].save("in.tif", save_all=True, append_images=pages[1:], tiffinfo={ORIENTATION: 6})
    assert run("in.tif -o out.tif --scale 0.5 --filter area") == (0, [])
    with Image.open("out.tif") as result:
        for page, found in zip(pages, ImageSequence.Iterator(result), strict=True):
            expected = block_means(np.rot90(page.convert(becomes), -1), 2, 2)
            np.testing.assert_allclose(found.convert(becomes), expected, rtol=0, atol=2)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "shape"), [("1x1", (6, 1, 1)), ("3x1x4", (4, 1, 3)), ("1x4x3", (3, 4, 1))])
def test_sides_that_look_like_bands(run, size, shape):
    tifffile.imwrite("in.tif", np.full((6, 8, 12), 7, np.float32))
    assert run(f"in.tif -o out.tif --size {size} --filter area") == (0, [])
    assert_close(series("out.tif")[1], np.full(shape, 7))


@pytest.mark.parametrize(
    ("shape", "options", "rest", "words"),
    [
        ((6, 8, 12), {"imagej": True, "metadata": {"axes": "TYX"}}, "out.tif --size 6x4x3", "none is depth"),
        ((6, 8, 12), {"ome": True, "metadata": {"axes": "CYX"}}, "out.tif --size 6x4x3", "none is depth"),
        ((6, 8, 12), {"metadata": {"axes": "TYX"}}, "out.tif --size 6x4x3", "none is depth"),
        ((2, 3, 8, 12), GREY, "out.tif --size 6x4x3", "which is depth"),
        ((6, 8, 12), {"metadata": {"axes": "XYZ"}}, "out.tif --scale 2", "not the YX planes"),
        ((6, 8, 12), {}, "out.png --scale 2", "several pages"),
        ((6, 8, 12), {}, "out.tif --spacing 2", "does not state its spacing"),
        ((6, 8, 12), {"resolution": (5, 5), "resolutionunit": 3}, "out.tif --spacing 2", "along its depth"),
        ((2, 24, 12), {"metadata": None, "description": "ImageJ=1\nslices=9\n", "compression": 8}, "", " pages"),
        ((2, 24, 12), {"metadata": None, "description": ome_xml("<o:TiffData/>")}, "", "several pages"),
    ],
)
def test_refusals(refused, shape, options, rest, words):
    tifffile.imwrite("in.tif", VOLUME.reshape(shape), **options)
    assert words in refused(f"in.tif -o {rest or 'out.tif --scale 2'}")


@pytest.mark.parametrize(("second", "words"), [(VOLUME[0, :4], "size"), (VOLUME[0].astype("f8"), "type of samples")])
def test_pages_that_differ_are_refused(refused, second, words):
    for page in (VOLUME[0], second):
        tifffile.imwrite("in.tif", page, append=True)
    assert f"page 2 has another {words}" in refused("in.tif -o out.tif --scale 2")


@pytest.mark.parametrize("is_ome", [True, False])
def test_several_stacks_in_one_file_are_refused(refused, is_ome):
    with tifffile.TiffWriter("in.tif", ome=is_ome) as writer:
        writer.write(VOLUME)
        writer.write(VOLUME)
    assert "2 separate images" in refused("in.tif -o out.tif --scale 2")


@pytest.mark.parametrize("options", [{}, {"metadata": None, "compression": "zlib"}, IMAGEJ | {"truncate": True}])
@pytest.mark.parametrize("share", [0.5, 0.66, 0.9])
def test_a_stack_that_is_cut_short_is_refused(refused, options, share):
    tifffile.imwrite("in.tif", VOLUME, **options)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[: int(share * Path("in.tif").stat().st_size)])
    assert "damaged" in refused("in.tif -o out.tif --scale 2")
