"""`--labels`, `--nodata`, `--spacing` and the filters that Pillow lacks, on each kind of file."""

import struct
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import jitresample as jr
from tests.cli.files import files, load, noise, picture

LABELS = np.random.default_rng(0).choice(np.uint8([0, 3, 40, 200]), (8, 12))
WRITERS = {
    "npy": np.save,
    "png": lambda path, plane: Image.fromarray(plane).save(path),
    "tif": tifffile.imwrite,
    "nii": lambda path, plane: nibabel.save(nibabel.Nifti1Image(plane.T, np.eye(4)), path),
}
READERS = {
    "npy": np.load,
    "png": lambda path: np.asarray(load(path)),
    "tif": tifffile.imread,
    "nii": lambda path: np.asarray(nibabel.load(path).dataobj).T,
}


def modes(labels):
    """Of 2x2 blocks, the smallest on a tie."""
    values = np.unique(labels)
    return values[(labels.reshape(4, 2, 6, 2, 1) == values).sum((1, 3)).argmax(-1)]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--labels", {"labels": True, "antialias": True}),
        ("--filter mode --nodata 0", {"algorithm": "mode", "nodata": 0}),
        ("--filter min", {"algorithm": "min"}),
        ("--filter max --nodata 200", {"algorithm": "max", "nodata": 200}),
        ("--filter bspline", {"algorithm": "bspline"}),
        ("--filter area --nodata 0", {"algorithm": "area", "nodata": 0}),
    ],
)
def test_the_options_are_those_of_the_library(run, suffix, options, keywords):
    WRITERS[suffix](f"in.{suffix}", LABELS)
    assert run(f"in.{suffix} -o out.{suffix} --size 7x5 {options}") == (0, [])
    assert np.array_equal(READERS[suffix](f"out.{suffix}"), jr.resize(LABELS, (5, 7), **keywords))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["?", "f4", ">i8"])
def test_labels_keep_their_type(run, dtype):
    labels = LABELS.astype(dtype)
    np.save("in.npy", labels)
    assert run("in.npy -o out.npy --scale 0.5 --filter mode") == (0, [])
    np.testing.assert_array_equal(np.load("out.npy"), modes(labels), strict=True)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_labels_keep_their_palette(run, suffix):
    image = Image.fromarray(LABELS)
    image.putpalette(noise((201, 3), "u1").tobytes())
    image.save("in.png")
    assert run(f"in.png -o out.{suffix} --scale 0.5 --filter mode") == (0, [])
    assert np.array_equal(load(f"out.{suffix}"), modes(LABELS))
    assert load(f"out.{suffix}").getpalette()[: 3 * 201] == image.getpalette()


@pytest.mark.slow
def test_a_label_in_colour_is_the_whole_colour(run):
    colours = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]])
    indices = np.searchsorted(np.unique(LABELS), LABELS)
    Image.fromarray(colours[indices]).save("in.png")
    assert run("in.png -o out.png --scale 0.5 --filter mode") == (0, [])
    assert np.array_equal(load("out.png"), colours[modes(indices)])
    assert "blends the labels" in run("in.png -o out.jpg --scale 0.5 --filter mode")[1][0]


@pytest.mark.slow
def test_a_stack_of_masks_stays_one_bit_deep(run):
    tifffile.imwrite("in.tif", np.stack([LABELS > 3] * 6), photometric="minisblack")
    assert run("in.tif -o out.tif --size 6x4x3 --filter mode") == (0, [])
    np.testing.assert_array_equal(tifffile.imread("out.tif"), np.stack([modes(LABELS > 3)] * 3), strict=True)


def test_a_depth_map_keeps_its_holes_as_zeros(run):
    Image.fromarray(np.uint16([[0, 0, 0, 3000], [0, 0, 1000, 0]])).save("in.png")
    assert run("in.png -o out.png --scale 0.5 --filter area --nodata 0") == (0, [])
    assert np.asarray(load("out.png")).tolist() == [[0, 2000]]


def test_no_hole_is_made_by_rounding(run):
    np.save("in.npy", np.int16([[0, 0, -1, 1], [0, 0, 1, -1]]))
    assert run("in.npy -o out.npy --scale 0.5 --filter area --nodata 0") == (0, [])
    assert np.load("out.npy").tolist() == [[0, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["npy", "tif", "nii"])
def test_nan_that_spreads_gets_a_note(run, suffix):
    WRITERS[suffix](f"in.{suffix}", np.where(LABELS, 1, np.nan))
    status, (line,) = run(f"in.{suffix} -o spread/ --scale 2")
    assert (status, "--nodata nan" in line) == (0, True)
    assert run(f"in.{suffix} -o holes/ --scale 2 --nodata nan") == (0, [])


def test_a_pixel_size_in_a_png_is_a_spacing(run):
    picture().save("in.png")
    data, chunk = Path("in.png").read_bytes(), b"sCAL\x010.5\x002"
    scale = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    Path("in.png").write_bytes(data[:33] + scale + data[33:])
    assert (run("in.png -o out.png --spacing 1"), load("out.png").size) == ((0, []), (20, 60))


@pytest.mark.parametrize(
    ("suffix", "plane", "options", "words"),
    [
        ("png", LABELS, "--spacing 1", "does not state its spacing"),
        ("npy", LABELS, "--spacing 1", "does not state its spacing"),
        ("nii", LABELS, "--spacing 1x1x1", "2 axes to resize"),
        ("png", LABELS, "--scale 2 --nodata -1", "cannot be --nodata -1"),
        ("nii", LABELS, "--scale 2 --nodata nan", "cannot be --nodata nan"),
        ("tif", LABELS.astype("f4"), "--scale 2 --nodata 1e39", "cannot be --nodata"),
        ("tif", LABELS, "--scale 2 --nodata 0 --filter bspline", "bspline cannot"),
        ("nii", np.where(LABELS, 1, np.nan), "--scale 2 --filter bspline", "spread everywhere"),
        ("tif", LABELS / 7, "--scale 2 --labels", "not labels"),
        ("nii", np.where(LABELS, 1, np.nan), "--scale 2 --labels", "--nodata nan"),
        ("tif", LABELS * 1j, "--scale 2 --filter max", "no order"),
    ],
)
def test_refusals(refused, suffix, plane, options, words):
    WRITERS[suffix](f"in.{suffix}", plane)
    assert words in refused(f"in.{suffix} -o out.{suffix} {options}")


@pytest.mark.parametrize(
    "options",
    [
        "--spacing 0",
        "--spacing 1x",
        "--spacing 1x1x1x1",
        "--spacing 1 --scale 2",
        "--scale 2 --nodata none",
        "--scale 2 --labels --filter cubic",
    ],
)
def test_usage_errors(run, options):
    assert (run(f"in.png -o out.png {options}")[0], files()) == (2, [])
