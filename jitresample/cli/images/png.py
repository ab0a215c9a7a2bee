"""PNG files. Pillow codes up to 8 bits and imagecodecs 16; neither carries the other chunks over."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from . import others
from .bridge import image_of
from .metadata import CENTIMETRE, NO_UNIT, Resolution
from .raster import Extra, Model, Raster

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI", b"mDCv", b"cLLi"}
_TEXT = {b"tEXt", b"zTXt", b"iTXt"}
# These hold samples or bits, so they are true only under the same depth and colour type.
_OF_THE_HEADER = {b"sBIT", b"bKGD"}
_KEPT = {*_COLOUR, *_TEXT, *_OF_THE_HEADER, b"IHDR", b"sCAL", b"pCAL"}
_XMP = b"XML:com.adobe.xmp\0"
# Copies of EXIF and XMP, which are written anew, and what describes the source's size.
_STALE_TEXT = re.compile(rb"XML:com\.adobe\.xmp\0|Raw profile type (?:exif|APP1|xmp|8bim)\0|exif:|Thumb::")
_AFTER_THE_PALETTE = {b"tRNS", b"bKGD"}
_DEPTH_AND_TYPE = slice(8, 10)


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at, name = len(SIGNATURE), b""
    while name != b"IEND" and at + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        yield name, data[at + 8 : at + 8 + size]
        at += size + 12


def read(source: Path) -> Raster:
    raster, data = others.read(source), source.read_bytes()
    chunks = [(name, body) for name, body in _chunks(data) if name != b"IDAT"]
    named, metadata = dict(chunks), raster.metadata
    depth, colour_type = named[b"IHDR"][_DEPTH_AND_TYPE]
    if depth == 16:
        raster.model, raster.bits = Model.RGB if colour_type & 2 else Model.GREY, 16
        bands = (3 if colour_type & 2 else 1) + len(raster.extras)
        raster.samples = np.atleast_3d(imagecodecs.png_decode(data))[..., :bands]
    if b"tRNS" in named and raster.palette is None and Extra.ALPHA not in raster.extras:
        # Pillow widens 2 and 4 bits to 8.
        levels = np.frombuffer(named[b"tRNS"], ">u2")[: raster.colours] & (2**depth - 1)
        raster.key = tuple([level * raster.top // (2**depth - 1) for level in levels.tolist()])
    if b"pHYs" in named:
        x, y, is_metric = struct.unpack(">IIB", named[b"pHYs"])
        if x and y:
            metadata.resolution = Resolution(x / 100, y / 100, CENTIMETRE) if is_metric else Resolution(x, y, NO_UNIT)
    metadata.chunks = [each for each in chunks if each[0] in _KEPT and not _is_stale(*each)]
    return raster


def _is_stale(name: bytes, body: bytes) -> bool:
    return name in _TEXT and bool(_STALE_TEXT.match(body))


def encode(raster: Raster) -> bytes:
    if raster.bits == 16:
        samples = raster.samples[..., 0] if raster.samples.shape[2] == 1 else raster.samples
        encoded = bytes(imagecodecs.png_encode(np.ascontiguousarray(samples)))
    else:
        image_of(raster).save(file := io.BytesIO(), "PNG")
        encoded = file.getvalue()
    header, *rest = _chunks(encoded)
    added = list(_added(raster, header[1]))
    pixels = [name for name, _ in rest].index(b"IDAT")
    early, late = ([each for each in added if (each[0] in _AFTER_THE_PALETTE) == after] for after in (False, True))
    return SIGNATURE + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(body, zlib.crc32(name)))
        for name, body in [header, *early, *rest[:pixels], *late, *rest[pixels:]]
    )


def _added(raster: Raster, header: bytes) -> Iterator[tuple[bytes, bytes]]:
    metadata = raster.metadata
    same = dict(metadata.chunks).get(b"IHDR", b"")[_DEPTH_AND_TYPE] == header[_DEPTH_AND_TYPE]
    left_out = {b"IHDR", *(() if same else _OF_THE_HEADER), *([b"sRGB"] if metadata.icc else ())}
    yield from (each for each in metadata.chunks if each[0] not in left_out)
    if raster.key is not None:
        yield b"tRNS", np.array(raster.key, ">u2").tobytes()
    if metadata.icc:
        yield b"iCCP", b"ICC Profile\0\0" + zlib.compress(metadata.icc)
    if exif := metadata.exif():
        yield b"eXIf", exif
    if metadata.xmp:
        yield b"iTXt", _XMP + bytes(4) + metadata.xmp
    if metadata.comment:
        yield b"tEXt", b"Comment\0" + metadata.comment.replace(b"\0", b"")
    if resolution := metadata.resolution:
        if dpi := resolution.dpi():
            yield b"pHYs", struct.pack(">IIB", *[min(round(each / 0.0254), 2**31 - 1) for each in dpi], 1)
        elif resolution.x != resolution.y:
            factor = 1 if resolution.x % 1 == resolution.y % 1 == 0 else 10**6 / max(resolution.x, resolution.y)
            yield b"pHYs", struct.pack(">IIB", round(resolution.x * factor), round(resolution.y * factor), 0)
