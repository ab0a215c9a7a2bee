"""Reads TIFF files, through tifffile and imagecodecs."""

import logging
import math
from contextlib import suppress
from pathlib import Path
from typing import Any
from warnings import warn

import imagecodecs
import numpy as np
import tifffile

from ...model.arrays import require_memory
from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .. import workers
from ..samples import as_sample
from . import descriptions, imagej, stacks
from .geometry import GEO_TAGS, TURNS
from .metadata import COLOUR_MAP, GDAL_METADATA, NODATA, ORIENTATION, YCBCR_COEFFICIENTS, YCBCR_RANGE
from .raster import Extra, Model, Raster, Storage, check_size
from .tags import SHORT, Directories, Tag

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_OLD_JPEG, _JPEGS = 6, (6, 7, 33007, 34892)
_COREL_ALPHA = 999
# The methods that lose nothing and take any samples.
_KEPT_COMPRESSIONS = {1: None, 5: "lzw", 8: "zlib", 32946: "zlib", 34925: "lzma", 50000: "zstd"}
_TILE_STEP = 16


def _refuse_padding(record: logging.LogRecord) -> bool:
    """tifffile fills up a strip or a tile that decodes short, and only logs that, on whichever thread decodes it."""
    if record.getMessage().endswith(" padded"):
        raise InvalidArgument("is damaged: its pixels are cut short")
    return True


tifffile.logger().addFilter(_refuse_padding)


def read(source: Path) -> Raster:
    with open(source, "rb") as file:
        try:
            directories = Directories(file)
            directories.read()  # which says more plainly than tifffile that a file is cut short
            file.seek(0)
            with tifffile.TiffFile(file) as tiff:
                return _read(tiff, directories, source)
        except (InvalidArgument, MemoryError):
            raise
        except Exception as error:  # each codec has a type of its own
            raise InvalidArgument(f"is damaged, or a TIFF that cannot be decoded: {error}") from None


def _read(tiff: tifffile.TiffFile, directories: Directories, source: Path) -> Raster:
    pages, mask = _pages(tiff, directories)
    head = pages[0]
    stack, pages = stacks.of(tiff, pages)
    if stack and mask:
        raise InvalidArgument("has both several pages and a mask, which cannot be told to belong to one of them")
    first, count = pages[0], math.prod(stack.shape) if stack else 1
    is_georeferenced = any(code in first.tags for code in GEO_TAGS)
    if not is_georeferenced:
        check_size(first.imagelength, first.imagewidth)
    page_bytes = first.nbytes // first.imagedepth
    require_memory("its pages", [count], page_bytes)
    workers.claim(count * page_bytes)
    raster = _decoded(pages, source, whole=tiff.series[0] if count > len(pages) * first.imagedepth else None)
    raster.stack, raster.mask = stack, None if mask is None else mask.asarray() == 0
    raster.storage = (
        _storage(first) if stack or is_georeferenced else Storage(None if first.compression == 1 else "lzw")
    )
    if stack:
        stack.take_tags(raster.metadata, [directories.read_at(page.offset) for page in pages], pages.index(head))
    else:
        raster.metadata.take_tags(directories.read_at(first.offset))
    for metadata in raster.all_metadata if raster.model != Model.YCBCR else ():
        metadata.drop(YCBCR_COEFFICIENTS, YCBCR_RANGE)
    # ImageJ shows even 16-bit grey through a lookup table.
    if imagej.wrote(raster.metadata.description) and raster.model <= Model.GREY and COLOUR_MAP in head.tags:
        for metadata in raster.all_metadata:
            metadata.tags[COLOUR_MAP] = Tag.of(SHORT, np.ravel(head.colormap))
    return raster


def _pages(tiff: tifffile.TiffFile, directories: Directories) -> tuple[list[Any], Any]:
    """Those of full size, and the mask if there is one. Overviews and thumbnails are left behind."""
    every = [page.aspage() for page in tiff.pages]
    full = [page for page in every if not page.is_reduced] or [page for page in every if page.shape == every[0].shape]
    first, masks = full[0], [page for page in full[1:] if page.is_mask]
    pages = [first, *[page for page in full[1:] if not page.is_mask]]
    if first.is_reduced and first.subifds:
        raise InvalidArgument("is a camera's raw file, or holds only a preview in its first page")
    if len(masks) > 1 or any(mask.shape != (first.imagelength, first.imagewidth) for mask in masks):
        raise InvalidArgument("has masks that are not one page of the image's size")
    for page in (*pages, *masks):
        ends = [offset + size for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
        is_short = len(ends) < math.prod(page.chunked) or max(ends) > tiff.filehandle.size
        if is_short and page.compression != _OLD_JPEG:
            raise InvalidArgument("is damaged: its pixels are cut short")
    # tifffile ends the list without a word at a page that is not there.
    is_cut = len(pages) > 1
    with suppress(EOFError):
        is_cut = directories.after(every[-1].offset) != 0
    if is_cut and len(pages) > 1:
        raise InvalidArgument(f"is damaged: it is cut short after {len(pages)} pages")
    if is_cut:
        warn("it points to a further page that is not there", stacklevel=1)
    return pages, masks[0] if masks else None


def _storage(page: Any) -> Storage:
    tile = (page.tilelength, page.tilewidth)
    is_tiled = page.is_tiled and not any(side % _TILE_STEP for side in tile)
    return Storage(_KEPT_COMPRESSIONS.get(page.compression, "lzw"), page.predictor != 1, tile if is_tiled else None)


def _decoded(pages: list[Any], source: Path, whole: Any) -> Raster:
    """ImageJ and tifffile may store a stack behind one directory. It is then read as a `whole`."""
    raster = _raster(pages[0], source, pages[0] if whole is None else whole)
    if len(pages) > 1:
        samples = np.empty((len(pages), *raster.samples.shape), raster.samples.dtype)
        samples[0] = raster.samples
        for index, page in enumerate(pages[1:], 1):
            workers.check_interrupt()
            later = _raster(page, source, page)
            if later.coding != raster.coding:
                raise InvalidArgument(f"has several pages that differ: page {index + 1} has another kind of colour")
            samples[index] = later.samples
        raster.samples = samples.reshape(-1, *samples.shape[2:])
    return raster


def _raster(page: Any, source: Path, stored: Any) -> Raster:
    """`stored` is the page, or the series that lies behind it."""
    if page.photometric not in list(Model):
        raise InvalidArgument(f"has samples that cannot be resized: {getattr(page.photometric, 'name', 'unknown')}")
    model = Model(page.photometric)
    if model == Model.YCBCR and page.samplesperpixel == 1:
        model = Model.GREY
    if model == Model.GREY and COLOUR_MAP in page.tags and descriptions.names_palette(page.tags.valueof(GDAL_METADATA)):
        model = Model.PALETTE
    extras = _extras(page, model)
    nodata = parse_nodata(text, page.dtype) if (text := page.tags.valueof(NODATA, "").strip()) else None
    # For the tiles that a sparse file leaves out. tifffile itself takes the lowest float32 for 0.
    page.nodata = nodata or 0
    is_jpeg = page.compression in _JPEGS and page.planarconfig == 1
    if page.compression == _OLD_JPEG or (model == Model.YCBCR and page.subsampling != (1, 1) and not is_jpeg):
        samples = _through_libtiff(page, source)[..., : 1 if page.samplesperpixel == 1 else 3]
        model = Model.GREY if page.samplesperpixel == 1 else Model.RGB
    elif _has_lerc_masks(page, nodata):
        samples = _in_rows(imagecodecs.tiff_decode(source.read_bytes(), index=page.index), page)
    elif model == Model.YCBCR and is_jpeg and not extras:  # which the codec converts
        samples, model = _in_rows(stored.asarray(), page), Model.RGB
    else:
        _relabel(page)
        samples = _in_rows(stored.asarray(), page)
    is_packed = samples.dtype.kind == "u" and isinstance(page.bitspersample, int)
    raster = Raster(samples, model, page.bitspersample if is_packed else 8 * samples.itemsize, "TIFF", extras)
    raster.planar, raster.nodata = page.planarconfig == 2, nodata
    raster.samples = with_sign_flipped(raster)
    if model == Model.PALETTE:
        if page.colormap is None:
            raise InvalidArgument("is damaged: its palette is missing")
        colours = np.asarray(page.colormap, np.uint16).reshape(3, -1).T
        # Some writers leave the entries at 8 bits.
        raster.palette = np.insert(colours * 257 if colours.max() < 256 else colours, 3, 65535, axis=1)
    return raster


def _in_rows(decoded: Array, page: Any) -> Array:
    # Pages, planes, depth, height, width, and interleaved bands.
    stored = decoded.reshape(-1, *page.shaped)
    samples: Array = np.moveaxis(stored, 1, 4).reshape(-1, page.imagewidth, page.samplesperpixel)
    return samples.astype(np.uint8 if samples.dtype == bool else samples.dtype.newbyteorder("="), copy=False)


def _relabel(page: Any) -> None:
    """So that the page is decoded as stored: JPEG takes any three bands but RGB for YCbCr."""
    page.subsampling = (1, 1)
    if page.compression in _JPEGS and page.planarconfig == 2:
        page.photometric = Model.GREY
    elif page.compression in _JPEGS and page.samplesperpixel == 3:
        page.photometric, page.extrasamples = Model.RGB, ()


def _has_lerc_masks(page: Any, nodata: float | None) -> bool:
    """LERC stores NaN and alpha as masks, which only libtiff applies. But only tifffile reads a sparse file."""
    if page.compression != tifffile.COMPRESSION.LERC:
        return False
    is_sparse = not all(page.databytecounts)
    if is_sparse and page.dtype.kind == "f" and (nodata is None or math.isnan(nodata)):
        raise InvalidArgument("is a sparse LERC file, whose NaN samples cannot be read; save it with Deflate")
    return not is_sparse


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


def with_sign_flipped(raster: Raster) -> Array:
    """Between the signed a* and b* of a file and the offset ones of a raster, either way."""
    if raster.model != Model.LAB or raster.samples.dtype.kind != "u":
        return raster.samples
    samples = raster.samples.copy()
    samples[..., 1 : raster.colours] ^= 1 << (raster.bits - 1)
    return samples


def parse_nodata(text: str, dtype: np.dtype[Any]) -> float | None:
    """None for a value that no sample can have."""
    with suppress(ValueError):
        return as_sample(int(text), dtype)
    try:
        return as_sample(float(text.replace(",", ".")), dtype)
    except ValueError:
        raise InvalidArgument(f"its nodata value is not a number: {text!r}") from None
