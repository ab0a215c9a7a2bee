"""Reads an image file, fits it to the format that it is to be written in, resizes it, and encodes it."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..request import Request
from . import filtering, fitting, formats, others, png, tiff
from .geometry import Change
from .raster import Raster, check_size

_STDERR = 2


def resized(source: Path, suffix: str, request: Request) -> tuple[bytes, list[str]]:
    """The bytes of the result, and what the user should know about it."""
    file_format = formats.of(suffix)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        with _decoders_muted():
            raster = _read(source)
        stored = raster.samples.shape[:2]
        orientation = raster.metadata.orientation()
        raster.turn(orientation)
        height, width = request.new_size(raster.samples.shape[:2])
        check_size(height, width)
        fitting.fit(raster, file_format, blends=request.algorithm != "nearest")
        raster.samples = filtering.resized(raster, (height, width), request.algorithm)
        raster.metadata.follow(Change(stored, orientation, (height, width)))
        if file_format == "TIFF":
            encoded = tiff.encode(raster)
        elif file_format == "PNG":
            encoded = png.encode(raster)
        else:
            encoded = others.encode(raster, file_format, suffix, request.quality)
    return encoded, list(dict.fromkeys(" ".join(str(each.message).split()) for each in caught))


def _read(source: Path) -> Raster:
    with open(source, "rb") as file:
        start = file.read(8)
    if start.startswith(tiff.SIGNATURES):
        return tiff.read(source)
    return png.read(source) if start == png.SIGNATURE else others.read(source)


@contextmanager
def _decoders_muted() -> Iterator[None]:
    """Their own complaints name no file. What matters in them comes back as an exception."""
    saved = os.dup(_STDERR)
    logging.disable()
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        logging.disable(logging.NOTSET)
        os.dup2(saved, _STDERR)
        os.close(saved)
