"""NIfTI-1 and NIfTI-2 files, through nibabel. Samples are resized as they are stored, so their scaling stays true."""

import gzip
import logging
import math
import zlib
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np
from nibabel.openers import Opener
from nibabel.spatialimages import HeaderDataError
from nibabel.volumeutils import array_from_file

from ...model.arrays import require_memory
from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .. import samples, workers
from ..outputs import Result
from ..request import Request
from . import geometry, meaning

_HEADERS: tuple[Any, ...] = (nibabel.Nifti1Header, nibabel.Nifti2Header)
# nibabel's. Higher levels take several times as long, and save little on scans.
_GZIP_LEVEL = 1
_WRITTEN_AT_ONCE = 2**22


def resized(source: Path, target: Path, request: Request) -> Result:
    try:
        with Opener(str(source)) as file:
            header, spacing = _read_header(file)
            request = meaning.fitted(request, header)
            old = header.get_data_shape()[: request.rank or 3]
            new = request.new_size(old[::-1], spacing[: len(old)][::-1])[::-1]
            voxels = _read_voxels(file, header)
    except (HeaderDataError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidArgument(f"is damaged: {error}") from None
    if request.spacing:
        geometry.note_two_spacings(header)
    geometry.move(header, old, new)
    meaning.follow(header, old, new)
    # The first axis is the fastest, so the transpose is in C order.
    sizes = dict(enumerate(new[::-1], voxels.ndim - len(new)))
    samples.claim_result(voxels, sizes)
    has_colours = bool(voxels.dtype.names)
    bands = voxels.T[..., None].view(np.uint8) if has_colours else voxels.T
    result = samples.resized(bands, sizes, request, meaning.stored_nodata(request, header), has_colours)
    return Result(partial(_write, header, result, target.suffix.lower() == ".gz"))


def _read_header(file: Any) -> tuple[Any, list[float]]:
    """The header as nibabel mends it, and the spacing that it states, for which mending would put 1 in place of 0."""
    start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    kind = next((kind for kind in _HEADERS if kind.may_contain_header(start)), None)
    if kind is None:
        raise InvalidArgument("is not a NIfTI file")
    file.seek(0)
    header = kind.from_fileobj(file, check=False)
    spacing = geometry.spacing(header)
    header.check_fix(logging.getLogger(__name__))  # nibabel's own logger prints
    if header["magic"] != header.single_magic:
        raise InvalidArgument("is only a header, whose voxels are in another file")
    rank = int(header["dim"][0])
    if not 1 <= rank <= 7 or min(header.get_data_shape()) < 1:
        raise InvalidArgument(f"is damaged: its dimensions are {header['dim'].tolist()}")
    return header, spacing


def _read_voxels(file: Any, header: Any) -> Array:
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    require_memory("its voxels", shape, dtype.itemsize)
    workers.claim(math.prod(shape) * dtype.itemsize)
    try:
        # A mapped file could not be replaced on Windows.
        voxels = array_from_file(shape, dtype, file, header.get_data_offset() or header.single_vox_offset, mmap=False)
    except OSError as error:
        if error.errno or isinstance(error, gzip.BadGzipFile):
            raise
        raise InvalidArgument("is damaged: its voxels are cut short") from None
    file.read(1)  # at its end, gzip compares the checksum
    return voxels


def _write(header: Any, voxels: Array, compresses: bool, target: BinaryIO) -> None:
    # Without a name or a time, so that the same source gives the same bytes.
    with gzip.GzipFile("", "wb", _GZIP_LEVEL, target, mtime=0) if compresses else nullcontext(target) as file:
        header["vox_offset"] = 0  # for nibabel to choose
        header.write_to(file)
        data = voxels.ravel().view(np.uint8).data
        for start in range(0, len(data), _WRITTEN_AT_ONCE):
            workers.check_interrupt()
            file.write(data[start : start + _WRITTEN_AT_ONCE])
