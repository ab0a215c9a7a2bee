"""What each output format holds, by Pillow's names. Given more, several writers drop it without a word."""

from PIL import Image

from ...model.errors import InvalidArgument

WITH_ALPHA = {"PNG", "WEBP", "AVIF", "GIF", "TGA", "JPEG2000", "QOI", "DDS", "SGI"}
WITH_16_BITS = {"PNG", "JPEG2000", "PPM"}
WITH_CMYK = {"JPEG", "JPEG2000", "PDF"}
WITHOUT_GREY = {"WEBP", "QOI"}
#: An ICC profile, EXIF and XMP.
WITH_METADATA = {"PNG", "JPEG", "MPO", "WEBP", "AVIF"}
WITH_COMMENT = {"JPEG", "MPO", "GIF"}
WITH_QUALITY = {"JPEG", "MPO", "WEBP", "AVIF"}
_WITH_FIXED_SIZES = {"ICO", "ICNS"}
# Pillow knows these by their headers, but needs another program or a plug-in for their pixels.
_NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
_MORE_SUFFIXES = dict.fromkeys((".btf", ".tf2", ".tf8", ".geotiff", ".gtiff"), "TIFF")

# Pillow loads its plug-ins on first use, which is not safe on several threads.
Image.init()


def named(suffix: str) -> str:
    """Empty for an unknown suffix."""
    return Image.registered_extensions().get(suffix.lower()) or _MORE_SUFFIXES.get(suffix.lower(), "")


def suffixes(file_formats: set[str]) -> list[str]:
    return [suffix for suffix, name in (Image.registered_extensions() | _MORE_SUFFIXES).items() if name in file_formats]


def is_read(suffix: str) -> bool:
    file_format = named(suffix)
    return file_format == "MPO" or (file_format in Image.OPEN and file_format not in _NOT_DECODED)


def of(suffix: str) -> str:
    file_format = named(suffix)
    if file_format not in Image.SAVE:
        raise InvalidArgument(f"the output must end in an image suffix, such as .png; got {suffix!r}")
    if file_format in _WITH_FIXED_SIZES:
        raise InvalidArgument(f"{file_format} files have fixed sizes; write .png")
    return file_format
