"""Rasters that GDAL writes, and reads back: the extent stays, and so do the holes."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.cli.files import block_means, files, load, noise

rasterio = pytest.importorskip("rasterio")

pytestmark = [pytest.mark.rivals, pytest.mark.filterwarnings("ignore:.*no geotransform")]

SHAPE, CRS = (40, 72), "EPSG:32633"
NORTH_UP = rasterio.Affine(30, 0, 500_000, 0, -20, 4_000_000)
ROTATED = rasterio.Affine(27, -12, 500_000, -8, -18, 4_000_000)
LOWEST = float(np.finfo("f4").min)
HOLES = (np.random.default_rng(0).random(SHAPE) < 0.2) | (np.indices(SHAPE).sum(0) < 25)


def create(path, bands, driver="GTiff", **options):
    options = {"crs": CRS, "transform": NORTH_UP} | options
    file = rasterio.open(path, "w", driver, *bands.shape[:0:-1], len(bands), dtype=bands.dtype, **options)
    file.write(bands)
    return file


def place(path):
    with rasterio.open(path) as file:
        rows, columns = [0, 0, file.height, file.height], [0, file.width, 0, file.width]
        corners = rasterio.transform.xy(file.gcps[0] or file.transform, rows, columns, offset="ul")
        return file.crs or file.gcps[1], np.ravel(corners).tolist()


def assert_same_place(source, target):
    crs, corners = place(source)
    assert max(corners) > 1e6
    assert place(target) == (crs, pytest.approx(corners, rel=0, abs=1e-6))


def read(path, **options):
    with rasterio.open(path) as file:
        return file.read(masked=True, **options)


def assert_same_values(result, expected, tolerance):
    assert np.array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    np.testing.assert_allclose(result.filled(0), expected.filled(0), rtol=0, atol=tolerance)


NODATA = [("f4", np.nan), ("f4", LOWEST), ("f4", -9999), ("f8", np.nan), ("f8", LOWEST), ("i2", -32768), ("u1", 0)]
NODATA += [("u1", 255), ("u2", 65535), ("i4", -9999), ("u4", 2**32 - 1)]


@pytest.mark.parametrize("seed", range(33))
def test_generated_rasters_agree_with_gdals_average(run, seed):
    rng, (dtype, nodata) = np.random.default_rng(seed), NODATA[seed % len(NODATA)]
    bands = rng.uniform(5, 250, (rng.choice([1, 1, 2, 7]), *SHAPE)).astype(dtype)
    bands[:, HOLES] = bands[0, -1] = nodata
    options = {"interleave": rng.choice(["pixel", "band"]), "compress": rng.choice(["none", "lzw", "deflate", "zstd"])}
    options |= {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True} if rng.random() < 0.5 else {}
    options |= {"predictor": 3 if dtype[0] == "f" else 2} if options["compress"] != "none" and seed % 2 else {}
    options |= {"endianness": rng.choice(["little", "big"]), "bigtiff": rng.choice(["yes", "no"])}
    with create("in.tif", bands, nodata=nodata, transform=[NORTH_UP, ROTATED][rng.integers(2)], **options) as file:
        file.update_tags(AREA_OR_POINT=rng.choice(["Area", "Point"]))
    height, width = rng.integers(3, SHAPE)
    assert run(f"in.tif -o out.tif --size {width}x{height} --filter area") == (0, [])
    assert_same_place("in.tif", "out.tif")
    with rasterio.open("in.tif") as old, rasterio.open("out.tif") as new:
        for name in ("dtype", "nodata", "count", "interleave", "compress", "tiled"):
            np.testing.assert_equal(new.profile.get(name), old.profile.get(name), name)
        assert new.tags(ns="IMAGE_STRUCTURE") == old.tags(ns="IMAGE_STRUCTURE")
    average = read("in.tif", out_shape=(len(bands), height, width), resampling=rasterio.enums.Resampling.average)
    assert_same_values(read("out.tif"), average, 1e-2 if dtype[0] == "f" else 1)


@pytest.mark.parametrize("transform", [NORTH_UP, ROTATED])
def test_spacing_is_in_ground_units(run, transform):
    create("in.tif", noise((1, *SHAPE), "f4"), transform=transform).close()
    with rasterio.open("in.tif") as file:
        width, height = file.res
    assert run(f"in.tif -o out.tif --spacing {2 * width}x{height / 2}") == (0, [])
    assert_same_place("in.tif", "out.tif")
    assert read("out.tif").shape == (1, 80, 36)


def test_metres_for_a_raster_in_degrees_are_refused(refused):
    create("in.tif", noise((1, *SHAPE), "f4"), crs="EPSG:4326", transform=rasterio.Affine.scale(1e-3, -2e-3)).close()
    assert "0.001x0.002" in refused("in.tif -o out.tif --spacing 30")


def test_jpeg_2000_has_a_place_too(run):
    create("in.jp2", noise((1, *SHAPE), "u2"), "JP2OpenJPEG").close()
    assert run("in.jp2 -o out.tif --spacing 70") == (0, [])
    assert_same_place("in.jp2", "out.tif")
    create("gml.jp2", noise((1, *SHAPE), "u1"), "JP2OpenJPEG", geojp2=False).close()
    for source in ("in.jp2", "gml.jp2"):
        status, (line,) = run(f"{source} -o out/ --scale 0.5")
        assert (status, "georeferencing" in line) == (0, True)


def control_points():
    places = [(0, 0), (30, 2), (5, 17)]
    return [rasterio.control.GroundControlPoint(y, x, *rasterio.transform.xy(ROTATED, y, x)) for x, y in places]


def test_control_points_state_no_spacing(refused):
    create("in.tif", noise((1, *SHAPE), "f4"), transform=None, gcps=control_points()).close()
    assert "does not state its spacing" in refused("in.tif -o out.tif --spacing 60")


def test_what_bands_mean_stays_and_what_sums_them_up_goes(run):
    with create("in.tif", noise((2, *SHAPE), "i2")) as file:
        file.scales, file.offsets, file.units, file.descriptions = (0.1, 2), (5, -1), ("m", "K"), ("height", "heat")
        file.update_tags(1, STATISTICS_MEAN="3", source="lidar")
        file.build_overviews([2, 4])
    assert run("in.tif -o out.tif --scale 0.5") == (0, [])
    with rasterio.open("out.tif") as new:
        assert (new.scales, new.offsets, new.units, new.descriptions[1]) == ((0.1, 2), (5, -1), ("m", "K"), "heat")
        assert (new.tags(1), new.overviews(1)) == ({"source": "lidar"}, [])


@pytest.mark.parametrize(("tiled", "is_internal"), [(False, True), (True, True), (False, False)])
def test_a_mask_is_resized_with_its_image(run, tiled, is_internal):
    bands = noise((3, *SHAPE), "u1")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal), create("in.tif", bands, tiled=tiled) as file:
        file.write_mask(~HOLES)
        file.build_overviews([2])
    expected = block_means(read("in.tif"), 1, 2, 2)
    assert run("in.tif -o out.tif --scale 0.5 --filter area") == (0, [])
    assert_same_values(read("out.tif"), expected, 1)
    assert run("in.tif -o out.png --scale 0.5 --filter area")[0] == 0
    assert_same_values(read("out.png")[:3], expected, 1)
    assert run("in.tif -o near.tif --scale 2 --filter nearest") == (0, [])
    assert_same_values(read("near.tif")[:, ::2, ::2], read("in.tif"), 0)
    assert run("in.tif -o in.tif --scale 0.5 --filter area --overwrite")[0] == 0
    assert_same_values(read("in.tif"), expected, 1)
    assert "in.tif.msk" not in files()


@pytest.mark.parametrize("options", [{}, {"tiled": True, "interleave": "band"}])
def test_lerc_keeps_the_samples_that_its_mask_stands_for(run, options):
    heights = np.where(HOLES, np.nan, noise((2, *SHAPE), "f4"))
    colours = np.concatenate([noise((3, *SHAPE), "u1"), np.full((1, *SHAPE), 255, "u1")]) * ~HOLES
    for bands in (heights, colours):
        create("in.tif", bands, compress="lerc", **options).close()
        assert run("in.tif -o out.tif --scale 2 --filter nearest --overwrite") == (0, [])
        np.testing.assert_array_equal(read("out.tif").data[:, ::2, ::2], bands)


def test_sparse_lerc_is_read_unless_its_holes_are_nan(run, refused):
    options = {"compress": "lerc", "tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    for name, nodata in [("number.tif", -9999), ("nan.tif", np.nan)]:
        heights = np.where(HOLES | (np.arange(SHAPE[1]) < 20), nodata, noise((1, *SHAPE), "f4"))
        create(name, heights, nodata=nodata, **options).close()
    assert "sparse" in refused("nan.tif -o out.tif --scale 1")
    assert run("number.tif -o out.tif --scale 1") == (0, [])
    assert_same_values(read("out.tif"), read("number.tif"), 0)


# Without it, GDAL marks a band that is given its colours last as grey.
@pytest.mark.parametrize("options", [{"photometric": "palette"}, {}])
def test_land_cover_keeps_its_classes_and_their_colours(run, options):
    classes, colours = np.where(HOLES, 0, 10 + 70 * (noise(SHAPE, "i1") > 0)).astype("u1"), {10: (0, 99, 0, 255)}
    with create("in.tif", classes[None], nodata=0, **options) as file:
        file.write_colormap(1, colours | {80: (0, 0, 200, 255)})
    is_empty = block_means(HOLES, 2, 2) == 1
    assert run("in.tif -o mode.tif --scale 0.5 --filter mode") == (0, [])
    with rasterio.open("mode.tif") as new:
        assert (new.nodata, new.colormap(1)[10]) == (0, colours[10])
        tens, eighties = (block_means(classes == each, 2, 2) for each in (10, 80))
        assert np.array_equal(new.read(1), np.where(is_empty, 0, np.where(tens >= eighties, 10, 80)))
    assert run("in.tif -o blended.tif --scale 0.5 --filter area") == (0, [])
    with rasterio.open("blended.tif") as new:
        assert [band.name for band in new.colorinterp] == ["red", "green", "blue"]
    blended = read("blended.tif")
    assert np.array_equal(blended.mask[0], is_empty)
    np.testing.assert_allclose(
        blended[2].compressed(), 200 * eighties[~is_empty] / (tens + eighties)[~is_empty], atol=1
    )


def test_a_given_nodata_value_is_declared(run):
    create("in.tif", np.where(HOLES, LOWEST, 7).astype("f4")[None]).close()
    assert run("in.tif -o out.tif --scale 0.5 --filter area --nodata -3.40282e+38") == (0, [])
    assert_same_values(read("out.tif"), np.ma.array(np.full((1, 20, 36), 7), mask=block_means(HOLES, 2, 2) == 1), 1e-5)


def test_a_picture_shows_holes_and_says_that_it_has_no_place(run, refused):
    create("in.tif", np.where(HOLES, 0, 7).astype("u1")[None], nodata=0).close()
    assert "transparency" in refused("in.tif -o out.jpg --scale 0.5 --filter area")
    status, (line,) = run("in.tif -o out.png --scale 0.5 --filter area")
    assert (status, "georeferencing" in line) == (0, True)
    assert np.array_equal(load("out.png"), (block_means(HOLES, 2, 2) < 1)[..., None] * [7, 255])


def test_pillows_limit_does_not_hold_for_a_raster(run, monkeypatch):
    create("in.tif", noise((1, *SHAPE), "u1")).close()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert run("in.tif -o out.tif --scale 2") == (0, [])


@pytest.mark.parametrize("transform", [NORTH_UP, ROTATED])
@pytest.mark.parametrize(("target", "world"), [("out.tif", "out.tfw"), ("out.jpg", "out.jgw"), ("in.png", "in.pgw")])
def test_a_world_file_is_moved(run, transform, target, world):
    tifffile.imwrite("in.tif", noise(SHAPE, "u1"), metadata=None, software=False)
    numbers = [transform.a, transform.d, transform.b, transform.e, *rasterio.transform.xy(transform, 0, 0)]
    Path("in.TFW").write_bytes("".join(f"  {each:.3f}\r\n".replace(".", ",") for each in numbers).encode())
    Path("in.prj").write_text("a projection")
    assert run(f"in.tif -o {target} --spacing 70") == (0, [])
    assert_same_place("in.tif", target)
    assert world in map(str.lower, files())
    assert Path(target).with_suffix(".prj").read_text() == "a projection"


@pytest.mark.parametrize("where", [{"transform": ROTATED}, {"transform": None, "gcps": control_points()}])
def test_gdals_own_file_beside_a_png_is_moved(run, where):
    with create("in.png", np.where(HOLES, 9, 200).astype("u1")[None], "PNG", **where) as file:
        file.update_tags(1, STATISTICS_MEAN="3")
    assert run("in.png -o out.png --size 31x17") == (0, [])
    assert_same_place("in.png", "out.png")
    assert "STATISTICS" in Path("in.png.aux.xml").read_text()
    assert "STATISTICS" not in Path("out.png.aux.xml").read_text()


def test_nodata_that_is_declared_beside_the_file(run):
    create("in.tif", np.where(HOLES, -1, 7).astype("i2")[None]).close()
    band = '<PAMRasterBand band="1"><NoDataValue>-1.00000000000000E+00</NoDataValue></PAMRasterBand>'
    Path("in.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert run("in.tif -o out.tif --scale 0.5") == (0, [])
    assert set(read("out.tif").compressed()) == {7}


def test_old_files_beside_a_result_do_not_outlive_it(run, refused):
    create("in.tif", noise((1, *SHAPE), "u1")).close()
    Path("out.tif.aux.xml").write_text("<PAMDataset><GeoTransform>0, 1, 0, 0, 0, 1</GeoTransform></PAMDataset>")
    Path("out.tif.ovr").touch()
    assert "out.tif.aux.xml exists" in refused("in.tif -o out.tif --scale 0.5")
    status, lines = run("in.tif -o out.tif --scale 0.5 --overwrite")
    assert (status, len(lines), files()) == (0, 2, ["in.tif", "out.tif"])


@pytest.mark.parametrize(
    ("name", "text", "target"),
    [
        ("in.tif.msk", "", "out.tif"),
        ("in.RPB", "", "out.tif"),
        ("in_rpc.txt", "", "out.tif"),
        ("in.tab", "!table\n", "out.tif"),
        ("in.tfw", "30 0 0 -20 5 5", "in.tiff"),
        ("in.tif.aux.xml", "<PAMDataset><Metadata domain='RPC'/></PAMDataset>", "out.tif"),
    ],
)
def test_a_file_beside_that_cannot_be_moved_is_named(refused, name, text, target):
    tifffile.imwrite("in.tif", noise(SHAPE, "u1"))
    Path(name).write_text(text)
    assert name.lower() in refused(f"in.tif -o {target} --scale 0.5 --overwrite").lower()


@pytest.mark.parametrize("name", ["in.tfw", "in.wld", "in.tif.aux.xml", "in.RPB"])
def test_a_file_beside_that_a_geotiff_does_not_need_gets_a_note(run, name):
    create("in.tif", noise((1, *SHAPE), "u1")).close()
    Path(name).write_text("30 0 0 -20 5")
    status, (line,) = run("in.tif -o out.tif --scale 0.5")
    assert (status, files()) == (0, sorted(["in.tif", name, "out.tif"]))
    assert name.lower() in line.lower()  # either spelling names the file on Windows and macOS
    assert_same_place("in.tif", "out.tif")


@pytest.mark.parametrize(
    ("owner", "shared", "target"),
    [
        ("out.shp", "out.prj", "out.png"),
        ("out.jpg", "out.wld", "out.png"),
        ("out.tiff", "out.tfw", "out.tif"),
        ("in.jpg", "in.wld", "in.png"),
    ],
)
def test_what_is_beside_another_file_is_not_overwritten(run, refused, owner, shared, target):
    Image.fromarray(noise(SHAPE, "u1")).save("in.png")
    for name in (owner, shared, "in.wld"):
        Path(name).write_text("30 0 0 -20 5 5\n\x1a")
    Path("in.prj").write_text("a projection")
    assert f"{shared} with {owner}" in refused(f"in.png -o {target} --scale 0.5 --overwrite")
    Path(owner).unlink()
    assert run(f"in.png -o {target} --scale 0.5 --overwrite") == (0, [])
