"""JPEG and the other formats, through Pillow. Where it would drop bits, the samples bypass it."""

import io
import re
from pathlib import Path
from typing import Any
from warnings import warn

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from ...model.errors import InvalidArgument
from .. import workers
from . import formats
from .bridge import image_of, raster_of
from .colour import SRGB_CODE_POINTS
from .geometry import GEO_PARAMETERS, GEO_TAGS
from .metadata import CENTIMETRE, INCH, NO_UNIT, Metadata, Resolution
from .raster import Model, Raster
from .tags import Directories

_JPEGS = ("JPEG", "MPO")
_BYTES_OF_A_PIXEL = 4  # in Pillow's memory
# What a JPEG segment holds after the name of its contents.
_EXIF_BYTES, _XMP_BYTES = 65527, 65504
_JFIF_UNITS = {0: NO_UNIT, 1: INCH, 2: CENTIMETRE}
# H.273's primaries and transfer functions that are shown as sRGB; 2 is "unspecified".
_PLAIN_PRIMARIES, _PLAIN_TRANSFERS = (1, 2), (1, 2, 6, 13)
# The boxes that place a JPEG 2000 image. GeoJP2's holds a GeoTIFF of one pixel.
_GEO_JP2, _GML_JP2 = b"uuid" + bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03"), b"lbl gml.root-instance"


def read(source: Path) -> Raster:
    try:
        with Image.open(source) as image:
            # The further frames of a camera's MPO file are previews.
            if getattr(image, "is_animated", False) and image.format != "MPO":
                raise InvalidArgument("has several frames; only still images and TIFF stacks are resized")
            tiles = list(image.tile)
            workers.claim(_BYTES_OF_A_PIXEL * image.width * image.height)
            image.load()
            raster = raster_of(image, image.format or "")
            raster.metadata = _metadata(image)
            if deepen := _DEEP_READERS.get(raster.format):
                deepen(raster, source.read_bytes(), tiles)
            return raster
    except UnidentifiedImageError:
        raise InvalidArgument("is not an image that Pillow can read") from None
    except OSError as error:
        if error.filename:
            raise
        raise InvalidArgument(f"is damaged, or of a form that Pillow cannot decode: {error}") from None


def _metadata(image: ImageFile.ImageFile) -> Metadata:
    info = image.info
    metadata = Metadata(icc=info.get("icc_profile") or b"", xmp=info.get("xmp") or b"")
    if image.format in formats.WITH_COMMENT:
        metadata.comment = info.get("comment", b"")
    if image.format in _JPEGS:  # for which Pillow makes up a `dpi` of 72
        x, y = info.get("jfif_density", (0, 0))
        unit = _JFIF_UNITS.get(info.get("jfif_unit", 0), NO_UNIT)
    else:
        (x, y), unit = info.get("dpi", (0, 0)), INCH
    if x > 0 and y > 0 and (unit != NO_UNIT or x != y):
        metadata.resolution = Resolution(x, y, unit)
    if info.get("exif"):
        metadata.take_exif(info["exif"])
    elif image.format == "PNG" and "Raw profile type exif" in info:  # ImageMagick's: a name, a length, and hex
        metadata.take_exif(bytes.fromhex(info["Raw profile type exif"].split(maxsplit=2)[2]))
    return metadata


def _deep_ppm(raster: Raster, data: bytes, tiles: list[Any]) -> None:
    if raster.samples.dtype == np.int32:  # grey, which Pillow has scaled to 16 bits
        raster.samples, raster.bits = raster.samples.astype(np.uint16), 16
        return
    decoder, _, offset, arguments = tiles[0]
    if decoder != "raw" and raster.bits == 8 and (top := arguments[-1]) > 255:
        count = raster.samples.size
        if decoder == "ppm_plain":
            levels = np.array(re.sub(rb"#[^\r\n]*", b"", data[offset:]).split()[:count]).astype(np.uint16)
        else:
            levels = np.frombuffer(data, ">u2", count, offset)
        scaled = np.rint(np.minimum(levels, top) * (65535 / top))
        raster.samples, raster.bits = scaled.astype(np.uint16).reshape(raster.samples.shape), 16


def _deep_jpeg2000(raster: Raster, data: bytes, tiles: list[Any]) -> None:
    # In the codestream's SIZ segment: the first band's sign, and its depth less one.
    depth = data[data.index(b"\xff\x4f\xff\x51") + 42]
    if depth > 7 and raster.palette is None:
        raster.samples = np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False))
        raster.bits = depth + 1 if raster.samples.dtype.kind == "u" else 8 * raster.samples.itemsize
    if geotiff := data.partition(_GEO_JP2)[2]:
        tags = Directories(io.BytesIO(geotiff)).read()
        raster.metadata.tags |= {code: tags[code] for code in tags.keys() & (GEO_TAGS | GEO_PARAMETERS)}
    elif _GML_JP2 in data:
        warn("its georeferencing is in GML, and is dropped", stacklevel=1)


def _deep_avif(raster: Raster, data: bytes, tiles: list[Any]) -> None:
    boxes = data.partition(b"mdat")[0]
    flags = boxes.partition(b"av1C")[2][2:3] or b"\0"
    if flags[0] & 0x40:
        samples = np.atleast_3d(imagecodecs.avif_decode(data))
        raster.samples, raster.bits = samples, 12 if flags[0] & 0x20 else 10
        raster.model = Model.GREY if raster.colours == 1 else Model.RGB
    if points := boxes.partition(b"colrnclx")[2][1:4:2]:
        primaries = SRGB_CODE_POINTS[0] if points[0] in _PLAIN_PRIMARIES else points[0]
        transfer = SRGB_CODE_POINTS[1] if points[1] in _PLAIN_TRANSFERS else points[1]
        if bytes([primaries, transfer]) != SRGB_CODE_POINTS:
            raster.metadata.chunks.append((b"cICP", bytes([primaries, transfer, 0, 1])))


def _deep_sgi(raster: Raster, data: bytes, tiles: list[Any]) -> None:
    if data[3] > 1:  # the bytes of a sample
        warn("Pillow reads this file's 16-bit channels as 8-bit", stacklevel=1)


def _deep_fits(raster: Raster, data: bytes, tiles: list[Any]) -> None:
    if raster.bits > 8:
        raise InvalidArgument("is FITS of more than 8 bits, which Pillow does not read exactly")


_DEEP_READERS = {
    "PPM": _deep_ppm,
    "JPEG2000": _deep_jpeg2000,
    "AVIF": _deep_avif,
    "SGI": _deep_sgi,
    "FITS": _deep_fits,
}


def encode(raster: Raster, file_format: str, suffix: str, quality: int) -> bytes:
    options = _options(raster.metadata, file_format)
    is_codestream = suffix.lower() == ".j2k"
    if raster.bits == 16:
        height, width, bands = raster.samples.shape
        if file_format == "PPM":
            return b"P%d\n%d %d\n65535\n" % (5 + (bands > 1), width, height) + raster.samples.astype(">u2").tobytes()
        kind, space = "j2k" if is_codestream else "jp2", "SRGB" if bands > 2 else "GRAY"
        return bytes(imagecodecs.jpeg2k_encode(raster.samples, codecformat=kind, colorspace=space, planar=False))
    if file_format in formats.WITH_QUALITY:
        options["quality"] = quality
    if raster.key is not None:
        options["transparency"] = raster.key[0]
    image = image_of(raster)
    if file_format == "GIF" and raster.palette is not None and raster.palette[:, 3].min() == 0:
        options["transparency"] = int(raster.palette[:, 3].argmin())
        image.putpalette(image.getpalette("RGB") or [])
    image.save(file := io.BytesIO(), file_format, no_jp2=is_codestream, **options)
    return file.getvalue()


def _options(metadata: Metadata, file_format: str) -> dict[str, Any]:
    # Left to itself, Pillow gives a BMP 96 dpi, and a PDF today's date.
    defaults: dict[str, dict[str, Any]] = {"BMP": {"dpi": (0, 0)}, "PDF": {"creationDate": None, "modDate": None}}
    options, held = defaults.get("BMP" if file_format == "DIB" else file_format, {}), []
    resolution, is_jpeg = metadata.resolution, file_format in _JPEGS
    dpi = resolution.dpi() if resolution else None
    # JFIF has whole numbers of 16 bits.
    if dpi and (not is_jpeg or all(1 <= each < 65535 for each in dpi)):
        options["dpi"] = dpi
    if file_format in formats.WITH_METADATA:
        is_exact = is_jpeg and all(abs(each - round(each)) < 0.02 for each in options.get("dpi", [0.5]))
        if resolution and not is_exact and (dpi or resolution.x != resolution.y):
            metadata.tags = resolution.tags() | metadata.tags
        exif = metadata.exif(_EXIF_BYTES) if is_jpeg else metadata.exif()
        options |= {"icc_profile": metadata.icc, "exif": exif and b"Exif\0\0" + exif}
        held.append("tags")
        if not is_jpeg or len(metadata.xmp) <= _XMP_BYTES:
            options["xmp"] = metadata.xmp
            held.append("XMP")
    if file_format in formats.WITH_COMMENT:
        options["comment"] = metadata.comment
        held.append("comment")
    metadata.note_losses(file_format, *held)
    return options
