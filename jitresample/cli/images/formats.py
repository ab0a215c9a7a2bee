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


def of(suffix: str) -> str:
    file_format = Image.registered_extensions().get(suffix.lower(), "")
    if file_format not in Image.SAVE:
        raise InvalidArgument(f"the output must end in an image suffix, such as .png; got {suffix!r}")
    if file_format in _WITH_FIXED_SIZES:
        raise InvalidArgument(f"{file_format} files have fixed sizes; write .png")
    return file_format
