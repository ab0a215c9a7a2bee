"""Reads and updates the text that programs write about an image's size. A person's text passes through as it is."""

import re

from . import imagej, ome, shaped
from .geometry import Change
from .markup import without

_STALE_XMP = (
    rb"tiff:(?:Image(?:Width|Length)|Orientation|BitsPerSample|Compression|PhotometricInterpretation|SamplesPerPixel"
    rb"|[XY]Resolution|ResolutionUnit)|exif:(?:Pixel[XY]Dimension|FocalPlane[XY]Resolution|Subject(?:Area|Location))"
    rb"|x[am][pm]:Thumbnails|mwg-rs:Regions|GPano:\w+Pixels"
    # These point at data after the image, which is not copied.
    rb"|xmpNote:HasExtendedXMP|G?Container:Directory|hdrgm:\w+|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)
_STALE_ITEM = rb'(?:name="STATISTICS_|[^>]*domain="TILING_SCHEME")[^>]*>[^<]*'
_PALETTE_ITEM = rb'name="COLORINTERP" sample="0" role="colorinterp">Palette'


def fresh_xmp(xmp: bytes) -> bytes:
    return without(_STALE_XMP, xmp)


def xmp_orientation(xmp: bytes) -> int:
    found = re.search(rb"""tiff:Orientation(?:=["']|>)(\d)""", xmp)
    return int(found[1]) if found else 1


def fresh_gdal_metadata(xml: bytes) -> bytes:
    """Without the statistics, the place in a scheme of tiles, and a palette, which the result states by its tags."""
    return re.sub(rb"\s*<Item (?:%b|%b)</Item>" % (_STALE_ITEM, _PALETTE_ITEM), b"", xml)


def names_palette(gdal_metadata: str | None) -> bool:
    """GDAL leaves a band marked as grey if it gets its colours after its samples, and says here that it has them."""
    return re.search(_PALETTE_ITEM, (gdal_metadata or "").encode()) is not None


def is_calibrated(description: bytes) -> bool:
    """Whether the resolution measures the specimen, as in microscopy, rather than a print."""
    return ome.wrote(description) or (imagej.wrote(description) and b"unit" in imagej.fields(description))


def fresh_description(description: bytes, change: Change) -> bytes:
    """As far as the size of a page bears on it."""
    if ome.wrote(description):
        return ome.with_size(description, change)
    if imagej.wrote(description):
        return imagej.with_size(description, change)
    return shaped.with_size(description, change)
