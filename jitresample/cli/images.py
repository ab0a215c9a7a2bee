"""Reads an image file, resizes it, and fits it to the format that it is to be written in."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps, UnidentifiedImageError

from ..interop import pillow
from ..model.errors import InvalidArgument
from .request import Request

_STDERR = 2
_FILTERS = {
    "nearest": pillow.NEAREST,
    "linear": pillow.BILINEAR,
    "cubic": pillow.BICUBIC,
    "lanczos": pillow.LANCZOS,
    "area": pillow.BOX,
}
# Given more than they hold, several of Pillow's writers drop it without a word.
_WITH_ALPHA = {"PNG", "TIFF", "WEBP", "AVIF", "GIF", "TGA", "JPEG2000", "QOI", "DDS", "SGI"}
_WITH_16_BITS = {"PNG", "TIFF", "JPEG2000", "PPM"}
_WITH_32_BITS = {"TIFF"}
_WITH_CMYK = {"JPEG", "TIFF", "JPEG2000", "PDF"}
_WITHOUT_GREY = {"WEBP", "QOI"}
_WITH_FIXED_SIZES = {"ICO", "ICNS"}
_WITH_QUALITY = {"JPEG", "WEBP", "AVIF"}
# How a decoder is told of 16-bit channels: by a raw mode with a byte order, or by PPM's greatest value.
_16_BITS = re.compile(r";16[BLN]|, 65535\)")


class Picture(NamedTuple):
    image: Image.Image
    format: str
    #: For `Image.save`.
    options: dict[str, Any]
    notes: list[str]


def resized(source: Path, suffix: str, request: Request) -> Picture:
    file_format = Image.registered_extensions().get(suffix.lower(), "")
    if file_format not in Image.SAVE:
        raise InvalidArgument(f"the output must end in an image suffix, such as .png; got {suffix!r}")
    if file_format in _WITH_FIXED_SIZES:
        raise InvalidArgument(f"{file_format} files have fixed sizes; write .png")
    with warnings.catch_warnings(record=True) as caught, _native_stderr_muted():
        warnings.simplefilter("always")
        image = _upright(source)
    height, width = request.new_size((image.height, image.width))
    # Pillow refuses to open what is larger.
    if Image.MAX_IMAGE_PIXELS and width * height > 2 * Image.MAX_IMAGE_PIXELS:
        raise InvalidArgument(f"{width}x{height} is over the limit of {2 * Image.MAX_IMAGE_PIXELS} pixels")
    if request.algorithm != "nearest" or image.format != file_format:
        image = _with_levels(image)
    image = pillow.resize(_fitted(image, file_format), (width, height), _FILTERS[request.algorithm])
    options = {name: image.info[name] for name in ("icc_profile", "exif", "dpi") if image.info.get(name)}
    if file_format in _WITH_QUALITY:
        options["quality"] = request.quality
    if file_format == "TIFF" and image.info.get("compression", "raw") != "raw":
        # The source's own method may be lossy, or only for single bits.
        options["compression"] = "tiff_lzw"
    return Picture(image, file_format, options, list(dict.fromkeys(str(each.message) for each in caught)))


@contextmanager
def _native_stderr_muted() -> Iterator[None]:
    """libtiff prints its own complaints, which name no file."""
    saved = os.dup(_STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)


def _upright(source: Path) -> Image.Image:
    try:
        with Image.open(source) as image:
            # The further frames of a camera's MPO file are previews.
            if getattr(image, "is_animated", False) and image.format != "MPO":
                raise InvalidArgument("has several frames; only still images are resized")
            if image.mode[0] not in "IF" and any(_16_BITS.search(str(tile.args)) for tile in image.tile):
                warnings.warn("Pillow reads this file's 16-bit channels as 8-bit", stacklevel=1)
            if image.mode[0] == "I" and image.info.pop("transparency", None) is not None:
                warnings.warn("its transparent grey is dropped: Pillow has no 16-bit alpha", stacklevel=1)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except UnidentifiedImageError:
        raise InvalidArgument("is not an image that Pillow can read") from None
    except OSError as error:
        if error.filename:
            raise
        raise InvalidArgument(f"is damaged: {error}") from None


def _with_levels(image: Image.Image) -> Image.Image:
    """The image in a mode whose values can be blended: no palette, single bits or transparent colour."""
    if image.mode not in ("1", "L", "P", "PA", "RGB"):
        return image
    grey = image.mode in ("1", "L")
    mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    return image if mode == image.mode else image.convert(mode)


def _fitted(image: Image.Image, file_format: str) -> Image.Image:
    if image.mode in ("LA", "RGBA") and file_format not in _WITH_ALPHA:
        if image.getchannel("A").getextrema() != (255, 255):
            raise InvalidArgument(f"has transparency, which {file_format} cannot hold; write .png or .webp")
        return image.convert(image.mode[:-1])
    if image.mode == "I" and image.format == "PPM":  # which has at most 16 bits
        image = image.convert("I;16")
    if image.mode[0] in "IF":
        bits, formats = (16, _WITH_16_BITS) if ";16" in image.mode else (32, _WITH_32_BITS)
        if file_format not in formats:
            raise InvalidArgument(f"has {bits}-bit samples, which {file_format} cannot hold; write .tif")
    if image.mode == "CMYK" and file_format not in _WITH_CMYK:
        return _cmyk_as_rgb(image)
    if image.mode in ("LAB", "YCbCr") and file_format != "TIFF":
        return image.convert("RGB")
    if image.mode in ("L", "LA") and file_format in _WITHOUT_GREY:
        # The profile describes grey levels.
        image.info.pop("icc_profile", None)
        return image.convert(image.mode.replace("L", "RGB"))
    return image


def _cmyk_as_rgb(image: Image.Image) -> Image.Image:
    profile = image.info.pop("icc_profile", None)
    if not profile:
        return image.convert("RGB")
    from PIL import ImageCms

    rgb = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    assert rgb is not None
    rgb.info = {**image.info, **rgb.info}
    return rgb
