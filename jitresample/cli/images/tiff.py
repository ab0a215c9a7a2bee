"""TIFF files, through tifffile and imagecodecs."""

import io
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .geometry import TURNS
from .metadata import NODATA, ORIENTATION, RESOLUTION, YCBCR_COEFFICIENTS, YCBCR_RANGE
from .raster import Extra, Model, Raster, check_size
from .tags import SHORT, Directories, Tag

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PHOTOMETRIC, _COLOUR_MAP, _EXTRA_SAMPLES, _SUBSAMPLING = 262, 320, 338, 530
_OLD_JPEG, _JPEGS = 6, (6, 7, 33007, 34892)
_COREL_ALPHA = 999
# Half of what 32-bit offsets reach, since LZW can expand noise.
_BIG_BYTES = 2**31


def read(source: Path) -> Raster:
    with open(source, "rb") as file:
        try:
            tags = Directories(file).read()
            file.seek(0)
            with tifffile.TiffFile(file) as tiff:
                raster = _raster(_only_page(tiff), source)
        except (InvalidArgument, MemoryError):
            raise
        except Exception as error:  # each codec has a type of its own
            raise InvalidArgument(f"is damaged, or a TIFF that cannot be decoded: {error}") from None
    raster.metadata.take_tags(tags)
    if raster.model != Model.YCBCR:
        raster.metadata.drop(YCBCR_COEFFICIENTS, YCBCR_RANGE)
    if NODATA in tags and (text := tags[NODATA].text().decode("latin-1").strip()):
        raster.nodata = _nodata(text, raster.samples.dtype)
    return raster


def _only_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    # Overviews and thumbnails are left behind.
    pages = [page.aspage() for page in tiff.pages]
    pages = [page for page in pages if not page.is_reduced] or pages[:1]
    page = pages[0]
    if any(each.is_mask for each in pages[1:]):
        raise InvalidArgument("has a mask in a page of its own, which cannot be resized with it")
    # ImageJ and tifffile may store a stack behind one directory.
    if len(pages) > 1 or page.imagedepth > 1 or tiff.series[0].size > page.size:
        raise InvalidArgument("has several pages; only single images are resized")
    if page.is_reduced and page.subifds:
        raise InvalidArgument("is a camera's raw file, or holds only a preview in its first page")
    check_size(page.imagelength, page.imagewidth)
    ends = [offset + size for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
    if page.compression != _OLD_JPEG and (len(ends) < math.prod(page.chunked) or max(ends) > tiff.filehandle.size):
        raise InvalidArgument("is damaged: its pixels are cut short")
    return page


def _raster(page: Any, source: Path) -> Raster:
    if page.photometric not in list(Model):
        raise InvalidArgument(f"has samples that cannot be resized: {getattr(page.photometric, 'name', 'unknown')}")
    model = Model(page.photometric)
    if model == Model.YCBCR and page.samplesperpixel == 1:
        model = Model.GREY
    extras = _extras(page, model)
    is_jpeg = page.compression in _JPEGS and page.planarconfig == 1
    if page.compression == _OLD_JPEG or (model == Model.YCBCR and page.subsampling != (1, 1) and not is_jpeg):
        samples = _through_libtiff(page, source)[..., : 1 if page.samplesperpixel == 1 else 3]
        model = Model.GREY if page.samplesperpixel == 1 else Model.RGB
    elif model == Model.YCBCR and is_jpeg and not extras:  # which the codec converts
        samples, model = _samples(page), Model.RGB
    else:
        samples = _samples(_unconverted(page))
    is_packed = samples.dtype.kind == "u" and isinstance(page.bitspersample, int)
    raster = Raster(samples, model, page.bitspersample if is_packed else 8 * samples.itemsize, "TIFF", extras)
    raster.planar, raster.compressed = page.planarconfig == 2, page.compression != 1
    raster.samples = _with_sign_flipped(raster)
    if model == Model.PALETTE:
        if page.colormap is None:
            raise InvalidArgument("is damaged: its palette is missing")
        colours = np.asarray(page.colormap, np.uint16).reshape(3, -1).T
        # Some writers leave the entries at 8 bits.
        raster.palette = np.insert(colours * 257 if colours.max() < 256 else colours, 3, 65535, axis=1)
    return raster


def _samples(page: Any) -> Array:
    planes = page.asarray(squeeze=False)[:, 0]
    samples: Array = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
    return samples.astype(np.uint8 if samples.dtype == bool else samples.dtype.newbyteorder("="), copy=False)


def _unconverted(page: Any) -> Any:
    """Relabels the page so that it is decoded as stored: JPEG takes any three bands but RGB for YCbCr."""
    page.subsampling = (1, 1)
    if page.compression in _JPEGS and page.planarconfig == 2:
        page.photometric = Model.GREY
    elif page.compression in _JPEGS and page.samplesperpixel == 3:
        page.photometric, page.extrasamples = Model.RGB, ()
    return page


def _through_libtiff(page: Any, source: Path) -> Array:
    """RGBA of the two forms that tifffile leaves out. libtiff mirrors it by the orientation, but never transposes."""
    rgba = imagecodecs.tiff_decode(source.read_bytes(), index=page.index, asrgb=True)
    _, row_step, column_step = TURNS[(page.tags.valueof(ORIENTATION, 1) - 1) % 4 + 1]
    return rgba[::row_step, ::column_step]


def _extras(page: Any, model: Model) -> tuple[Extra, ...]:
    bands = page.samplesperpixel
    stated = [Extra.ALPHA if each == _COREL_ALPHA else Extra(each) for each in page.extrasamples]
    if model == Model.RGB and bands == 4 and not stated:  # as OpenCV writes alpha
        return (Extra.ALPHA,)
    least = 3 if model in (Model.RGB, Model.YCBCR) else 1
    colours = least if model <= Model.PALETTE or model == Model.YCBCR else bands - len(stated)
    if colours < least or colours + len(stated) > bands:
        raise InvalidArgument(f"is damaged: {bands} bands are too few for {model.name} and {len(stated)} more")
    return (*[Extra.DATA] * (bands - colours - len(stated)), *stated)


def _with_sign_flipped(raster: Raster) -> Array:
    """Between the signed a* and b* of a file and the offset ones of a raster, either way."""
    if raster.model != Model.LAB or raster.samples.dtype.kind != "u":
        return raster.samples
    samples = raster.samples.copy()
    samples[..., 1 : raster.colours] ^= 1 << (raster.bits - 1)
    return samples


def _nodata(text: str, dtype: np.dtype[Any]) -> float:
    with suppress(ValueError):
        return int(text)
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise InvalidArgument(f"its nodata value is not a number: {text!r}") from None
    # The least float32 is often written with too few digits to be exact.
    if dtype == np.float32 and math.isclose(abs(value), float(np.finfo(dtype).max), rel_tol=1e-5):
        return math.copysign(np.finfo(dtype).max, value)
    return value


def encode(raster: Raster) -> bytes:
    samples, file = _with_sign_flipped(raster), io.BytesIO()
    is_bilevel = raster.bits == 1 and samples.shape[2] == 1
    is_packed = raster.bits < 8 * samples.itemsize and not is_bilevel
    if samples.shape[2] == 1:
        samples, planes = samples[..., 0], None
    else:
        samples, planes = (np.moveaxis(samples, 2, 0), "separate") if raster.planar else (samples, "contig")
    tifffile.imwrite(
        file,
        samples.astype(bool) if is_bilevel else samples,
        byteorder="<",
        bigtiff=samples.nbytes > _BIG_BYTES,
        photometric="minisblack",
        planarconfig=planes,
        bitspersample=raster.bits if is_packed else None,
        # The source's own method may be lossy, or only for single bits. tifffile compresses no packed samples.
        compression="lzw" if raster.compressed and not is_packed else None,
        metadata=None,
        software=False,
    )
    # tifffile lays out the samples. What they mean is stated here, without the resolution that it always adds.
    directories = Directories(file)
    tags = {code: tag for code, tag in directories.read().items() if code not in (*RESOLUTION, _EXTRA_SAMPLES)}
    tags[_PHOTOMETRIC] = Tag.of(SHORT, [raster.model])
    if raster.extras:
        tags[_EXTRA_SAMPLES] = Tag.of(SHORT, raster.extras)
    if raster.palette is not None:
        tags[_COLOUR_MAP] = Tag.of(SHORT, raster.palette[:, :3].T.ravel())
    if raster.model == Model.YCBCR:
        tags[_SUBSAMPLING] = Tag.of(SHORT, [1, 1])
    raster.metadata.note_losses("TIFF", "tags", "XMP")
    directories.replace(raster.metadata.tiff_tags() | tags)
    return file.getvalue()
