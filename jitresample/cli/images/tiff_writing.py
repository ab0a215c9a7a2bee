"""Writes TIFF files. tifffile lays out the samples, and what they mean is stated here."""

from typing import Any, BinaryIO

import numpy as np
import tifffile

from ...model.dtypes import Array
from .. import workers
from .metadata import COLOUR_MAP, RESOLUTION
from .raster import Model, Raster
from .tags import SHORT, Directories, Tag, Tags
from .tiff import with_sign_flipped

_PHOTOMETRIC, _EXTRA_SAMPLES, _SUBSAMPLING = 262, 338, 530
# Half of what 32-bit offsets reach, since LZW can expand noise.
_BIG_BYTES = 2**31
# Two directories, tifffile's and ours, with room for their values.
_BYTES_OF_TAGS = 2**12
_BARE: dict[str, Any] = {"metadata": None, "software": False}
_MASK: dict[str, Any] = {"photometric": "mask", "subfiletype": tifffile.FILETYPE.MASK, "compression": "zlib"}


def write(raster: Raster, file: BinaryIO) -> None:
    pages = with_sign_flipped(raster).reshape(-1, *raster.pages.shape[-3:])
    options = _options(raster) | _BARE
    with tifffile.TiffWriter(file, byteorder="<", bigtiff=_is_big(raster, len(pages))) as writer:
        for page in pages:
            workers.check_interrupt()
            writer.write(_as_stored(raster, page), **options)
        if raster.mask is not None:
            writer.write(~raster.mask, tile=raster.storage.tile, **_MASK, **_BARE)
    directories, meaning = Directories(file), _meaning(raster)
    # tifffile always adds a resolution.
    chain = [_without(tags, *RESOLUTION, _EXTRA_SAMPLES) for tags in directories.read_all()]
    for index, metadata in enumerate(raster.all_metadata):
        metadata.note_losses("TIFF", "tags", "XMP")
        chain[index] = metadata.tiff_tags() | chain[index] | meaning
    directories.replace(*chain)


def _without(tags: Tags, *codes: int) -> Tags:
    return {code: tag for code, tag in tags.items() if code not in codes}


def _is_big(raster: Raster, pages: int) -> bool:
    """ImageJ opens no BigTIFF, so an uncompressed stack stays classic for as long as it can."""
    if raster.stack and not (raster.storage.compression or raster.storage.tile):
        return raster.samples.nbytes + pages * _BYTES_OF_TAGS > 2 * _BIG_BYTES - 2**26
    return raster.samples.nbytes > _BIG_BYTES


def _is_bilevel(raster: Raster) -> bool:
    return raster.bits == 1 and raster.samples.shape[2] == 1


def _as_stored(raster: Raster, page: Array) -> Array:
    if page.shape[2] > 1:
        return np.moveaxis(page, 2, 0) if raster.planar else page
    return page[..., 0].astype(bool) if _is_bilevel(raster) else page[..., 0]


def _options(raster: Raster) -> dict[str, Any]:
    dtype, (compression, predictor, tile) = raster.samples.dtype, raster.storage
    options: dict[str, Any] = {"photometric": "minisblack"}
    if raster.samples.shape[2] > 1:
        options["planarconfig"] = "separate" if raster.planar else "contig"
    # tifffile neither compresses nor tiles packed samples.
    if raster.bits < 8 * dtype.itemsize and not _is_bilevel(raster):
        return options | {"bitspersample": raster.bits}
    can_predict = dtype.kind == "f" or (dtype.kind in "iu" and 8 <= raster.bits <= 32)
    options |= {"compression": compression, "predictor": bool(compression) and predictor and can_predict, "tile": tile}
    # ImageJ reads only the first directory of an uncompressed stack, and takes the other pages to follow it.
    # tifffile loses pages of single bits that it is asked to join.
    return options | {"contiguous": raster.stack is not None and not (compression or tile or _is_bilevel(raster))}


def _meaning(raster: Raster) -> Tags:
    tags = {_PHOTOMETRIC: Tag.of(SHORT, [raster.model])}
    if raster.extras:
        tags[_EXTRA_SAMPLES] = Tag.of(SHORT, raster.extras)
    if raster.palette is not None:
        unused = max(0, 2**raster.bits - len(raster.palette))
        tags[COLOUR_MAP] = Tag.of(SHORT, np.pad(raster.palette[:, :3], ((0, unused), (0, 0))).T.ravel())
    if raster.model == Model.YCBCR:
        tags[_SUBSAMPLING] = Tag.of(SHORT, [1, 1])
    return tags
