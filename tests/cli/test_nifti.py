"""NIfTI files that the command writes, as nibabel reads them."""

import gzip
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import pytest
from nibabel.affines import apply_affine
from nibabel.eulerangles import euler2mat
from nibabel.nifti1 import Nifti1Extension

from tests.cli.files import block_means, noise

AFFINE = np.array([[-0.5, 0, 0, 90], [0, 0.75, 0, -120], [0, 0, 2, -70], [0, 0, 0, 1]])
VOLUME = noise((12, 8, 6), "f4")
RGB = np.dtype([(band, "u1") for band in "RGB"])


def save(voxels, path="in.nii", kind=nibabel.Nifti1Header, forms=(AFFINE, AFFINE), extensions=(), **fields):
    """With the samples and the fields just as they are given."""
    header = kind(endianness=">" if voxels.dtype.byteorder == ">" else "<")
    header.set_data_shape(voxels.shape)
    header.set_data_dtype(voxels.dtype)
    header.set_qform(forms[0], 1)
    header.set_sform(forms[1], 4)
    header.extensions.extend(extensions)
    for name, value in fields.items():
        header[name] = value
    with nibabel.openers.Opener(path, "wb") as file:
        header.write_to(file)
        file.write(voxels.tobytes("F"))


def corners(affine, shape):
    return apply_affine(affine, list(product(*[(-0.5, side - 0.5) for side in (*shape, 1, 1)[:3]])))


def random_affine(rng, shears):
    linear = euler2mat(*rng.uniform(-3, 3, 3)) @ (np.eye(3) + shears * np.triu(rng.uniform(-0.3, 0.3, (3, 3)), 1))
    return nibabel.affines.from_matvec(linear * rng.uniform(0.3, 3, 3) * rng.choice([-1, 1], 3), rng.normal(0, 99, 3))


@pytest.mark.parametrize("seed", [*range(4), *[pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 32)]])
def test_the_extent_stays_in_both_forms(run, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 9, rng.integers(2, 6) if seed >= 4 else 3).tolist())
    size = tuple(rng.integers(1, 14, min(len(shape), rng.integers(2, 4))).tolist())
    kind = [nibabel.Nifti1Header, nibabel.Nifti2Header][rng.integers(2)]
    source, target = (name + rng.choice([".nii", ".nii.gz", ".NII.GZ"]) for name in ("in", "out"))
    codes = {"qform_code": seed % 2, "sform_code": seed & 2}
    save(noise(shape, "f4"), source, kind, (random_affine(rng, False), random_affine(rng, True)), **codes)
    assert run(f"{source} -o {target} --size {'x'.join(map(str, size))} --filter linear") == (0, [])
    old, new = nibabel.load(source), nibabel.load(target)
    assert (type(new), new.shape) == (type(old), size + shape[len(size) :])
    assert {name: new.header[name] for name in codes} == codes
    for form in ["best_affine", *[name[:5] for name in codes if codes[name]]]:
        before, after = (corners(getattr(each.header, f"get_{form}")(), each.shape) for each in (old, new))
        np.testing.assert_allclose(after, before, rtol=0, atol=1e-4)


def test_each_value_stays_at_its_place_in_the_world(run):
    def field(affine, shape):
        return apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) @ [1, -2, 3]

    affine = random_affine(np.random.default_rng(1), True)
    save(field(affine, (12, 8, 6)).astype("f4"), forms=(AFFINE, affine))
    assert run("in.nii -o out.nii --size 17x13x11 --filter linear") == (0, [])
    new, inner = nibabel.load("out.nii"), np.s_[1:-1, 1:-1, 1:-1]
    np.testing.assert_allclose(new.get_fdata()[inner], field(new.affine, new.shape)[inner], rtol=0, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(("order", "later"), [("<", ()), (">", (3,)), ("<", (1, 3))])
def test_types_scaling_and_later_axes_stay(run, dtype, order, later):
    voxels = noise((12, 8, 6, *later), dtype).astype(order + dtype)
    save(voxels, scl_slope=0.5, scl_inter=-3, xyzt_units=2 + 16, toffset=5, pixdim=[1, 1, 1, 1, 720, 9, 1, 1])
    assert run("in.nii -o out.nii.gz --scale 0.5 --filter area") == (0, [])
    new = nibabel.load("out.nii.gz")
    assert (new.get_data_dtype(), new.dataobj.slope, new.dataobj.inter) == (voxels.dtype, 0.5, -3)
    assert (new.header.get_xyzt_units(), new.header["toffset"]) == (("mm", "msec"), 5)
    assert new.header.get_zooms() == (2, 2, 2, 720, 9)[: voxels.ndim]
    tolerance = 1 if dtype[0] in "iu" else 1e-3
    np.testing.assert_allclose(new.dataobj.get_unscaled(), block_means(voxels, 2, 2, 2), rtol=0, atol=tolerance)


@pytest.mark.slow
def test_colours(run):
    bands = noise((12, 8, 6, 3), "u1")
    save(bands.view(RGB)[..., 0])
    assert run("in.nii -o out.nii --scale 0.5 --filter area") == (0, [])
    result = np.asarray(nibabel.load("out.nii").dataobj)
    np.testing.assert_allclose(np.stack([result[band] for band in "RGB"], -1), block_means(bands, 2, 2, 2), atol=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spacing", "shape", "zooms"),
    [("1", (6, 6, 12), (1, 1, 1)), ("1x1.5", (6, 4, 6), (1, 1.5, 2)), ("0.7x3x5", (9, 2, 2), (6 / 9, 3, 6))],
)
def test_spacing_is_as_near_as_whole_sizes_allow(run, spacing, shape, zooms):
    save(VOLUME)
    assert run(f"in.nii -o out.nii --spacing {spacing} --filter linear") == (0, [])
    new = nibabel.load("out.nii")
    assert (new.shape, new.header.get_zooms()) == (shape, pytest.approx(zooms))


@pytest.mark.slow
def test_spacing_goes_by_the_sform(run):
    save(VOLUME, forms=(np.eye(4), AFFINE))
    status, (line,) = run("in.nii -o out.nii --spacing 1 --filter linear")
    assert (status, "different spacings" in line, nibabel.load("out.nii").shape) == (0, True, (6, 6, 12))


def test_nodata_is_given_as_it_is_seen(run, refused):
    stored = np.full((12, 8, 6), 700, np.int16)
    stored[:3] = 10
    save(stored, scl_slope=0.1, scl_inter=-1025)
    assert run("in.nii -o out.nii --scale 0.5 --filter area --nodata -1024") == (0, [])
    assert nibabel.load("out.nii").dataobj.get_unscaled()[:, 0, 0].tolist() == [10, 700, 700, 700, 700, 700]
    assert "times 0.1 plus -1025" in refused("in.nii -o no.nii --scale 0.5 --nodata -1024.05")


@pytest.mark.slow
def test_nan_outside_a_brain_is_a_hole_only_if_asked(run):
    save(np.where(np.indices((12, 8, 6))[0] < 3, np.nan, 5).astype("f4"))
    status, (line,) = run("in.nii -o spread.nii --scale 0.5 --filter area")
    assert (status, "--nodata nan" in line) == (0, True)
    assert run("in.nii -o out.nii --scale 0.5 --filter area --nodata nan") == (0, [])
    np.testing.assert_allclose(nibabel.load("out.nii").dataobj[:3, 0, 0], [np.nan, 5, 5], rtol=1e-6)


@pytest.mark.slow
def test_the_greatest_is_the_greatest_as_seen(run):
    save(VOLUME, scl_slope=-2, scl_inter=0)
    assert run("in.nii -o out.nii --scale 0.5 --filter max") == (0, [])
    assert np.array_equal(nibabel.load("out.nii").get_fdata(), (-2 * VOLUME).reshape(6, 2, 4, 2, 3, 2).max((1, 3, 5)))


@pytest.mark.slow
def test_a_label_map_by_its_intent_is_not_blended(run, refused):
    save(np.where(VOLUME > 0, 3, 40).astype("u1"), intent_code=1002)
    status, (line,) = run("in.nii -o out.nii --scale 1.5")
    assert (status, "--labels" in line) == (0, True)
    assert np.unique(nibabel.load("out.nii").dataobj).tolist() == [3, 40]
    assert "label map" in refused("in.nii -o no.nii --scale 2 --filter cubic")


@pytest.mark.slow
def test_vectors_keep_their_length(run):
    save(np.ones((12, 8, 6, 1, 3), "f4") * np.float32([1, 2, 3]), intent_code=1007)
    status, (line,) = run("in.nii -o out.nii --scale 0.5 --filter area")
    new = nibabel.load("out.nii")
    assert (status, "not scaled" in line, new.header["intent_code"]) == (0, True, 1007)
    np.testing.assert_allclose(new.get_fdata(), np.ones((6, 4, 3, 1, 3)) * [1, 2, 3], rtol=1e-6)


@pytest.mark.parametrize(("slice_axis", "size", "stays"), [(2, "6x4", True), (2, "12x8x3", False), (0, "6x4", False)])
def test_slice_timing_stays_only_with_its_slices(run, slice_axis, size, stays):
    timing = {"slice_code": 3, "slice_start": 1, "slice_end": 5, "slice_duration": 0.25}
    save(VOLUME, dim_info=slice_axis + 1 << 4, **timing)
    status, lines = run(f"in.nii -o out.nii --size {size} --filter area")
    assert (status, len(lines)) == (0, not stays)
    assert [nibabel.load("out.nii").header[name] for name in timing] == [each * stays for each in timing.values()]


def test_extensions_stay_unless_they_state_the_grid(run):
    extensions = [Nifti1Extension(4, b"<AFNI_attributes/>"), Nifti1Extension(6, b"a comment")]
    save(VOLUME.astype(">f4"), extensions=extensions, descrip=b"T1")
    status, (line,) = run("in.nii -o in.nii --scale 0.5 --filter area --overwrite")
    new = nibabel.load("in.nii")
    assert (status, "AFNI" in line, new.header["descrip"]) == (0, True, b"T1")
    assert [each.get_content() for each in new.header.extensions] == [b"a comment"]
    np.testing.assert_allclose(new.get_fdata(), block_means(VOLUME, 2, 2, 2), atol=1e-3)


@pytest.mark.parametrize(
    ("fields", "rest", "words"),
    [
        ({}, "out.png --scale 2", "NIfTI stays"),
        ({}, "out.nii --size 40000x1x1", "32767"),
        ({"sform_code": 0, "pixdim": [1, 1, 1, 0, 0, 0, 0, 0]}, "out.nii --spacing 1", "no spacing along its depth"),
        ({"srow_x": [np.nan] * 4}, "", "sform is not finite"),
        ({"quatern_b": 2}, "", "no rotation"),
        ({"intent_code": 3006}, "", "CIFTI"),
        ({"intent_code": 2007}, "", "coefficients"),
        ({"dim": [3, 27307, 1, 6, 1, 1, 1, 1]}, "", "surface"),
        ({"dim": [3, 12, 0, 6, 1, 1, 1, 1]}, "", "dimensions"),
        ({"dim": [3, 12, 8, 7, 1, 1, 1, 1]}, "", "cut short"),
        ({"dim": [7, *[32000] * 7]}, "", "memory"),
        ({"datatype": 999}, "", "damaged"),
        ({"magic": b"ni1"}, "", "another file"),
        ({"magic": b""}, "", "not a NIfTI file"),
    ],
)
def test_refusals(refused, fields, rest, words):
    save(VOLUME, **fields)
    assert words in refused(f"in.nii -o {rest or 'out.nii --scale 0.5'}")


@pytest.mark.parametrize("harm", [lambda data: data[:-99], lambda data: data[:-99] + b"?" + data[-98:]])
def test_damage_under_gzip_is_noticed(refused, harm):
    save(VOLUME)
    Path("in.nii.gz").write_bytes(harm(gzip.compress(Path("in.nii").read_bytes(), 0)))
    assert "damaged" in refused("in.nii.gz -o out.nii --scale 0.5")
