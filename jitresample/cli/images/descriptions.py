"""Updates the text that programs write about an image's size. A person's text passes through as it is."""

import json
import re
from contextlib import suppress

from .geometry import Change

_STALE_XMP = (
    rb"tiff:(?:Image(?:Width|Length)|Orientation|BitsPerSample|Compression|PhotometricInterpretation|SamplesPerPixel"
    rb"|[XY]Resolution|ResolutionUnit)|exif:(?:Pixel[XY]Dimension|FocalPlane[XY]Resolution|Subject(?:Area|Location))"
    rb"|x[am][pm]:Thumbnails|mwg-rs:Regions|GPano:\w+Pixels"
    # These point at data after the image, which is not copied.
    rb"|xmpNote:HasExtendedXMP|G?Container:Directory|hdrgm:\w+|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)
# Regions are in pixels, and a UUID element names the source's file.
_STALE_OME = rb"ROI|ROIRef|UUID"


def _without(names: bytes, xml: bytes) -> bytes:
    """Drops the elements and attributes of these names."""
    xml = re.sub(rb"<(%b)(?:\s[^>]*)?(?:/>|(?<!/)>.*?</\1>)" % names, b"", xml, flags=re.DOTALL)
    attribute = re.compile(rb"""\s(?:%b)\s*=\s*(?:"[^"]*"|'[^']*')""" % names)
    return re.sub(rb"<[^>]*>", lambda element: attribute.sub(b"", element[0]), xml)


def fresh_xmp(xmp: bytes) -> bytes:
    return _without(_STALE_XMP, xmp)


def xmp_orientation(xmp: bytes) -> int:
    found = re.search(rb"""tiff:Orientation(?:=["']|>)(\d)""", xmp)
    return int(found[1]) if found else 1


def without_statistics(gdal_metadata: bytes) -> bytes:
    return re.sub(rb'\s*<Item name="STATISTICS_[^>]*>[^<]*</Item>', b"", gdal_metadata)


def _is_ome(description: bytes) -> bool:
    return description.rstrip().endswith(b"OME>")


def is_calibrated(description: bytes) -> bool:
    """Whether the resolution measures the specimen, as in microscopy, rather than a print."""
    return _is_ome(description) or (description.startswith(b"ImageJ=") and b"\nunit=" in description)


def fresh_description(description: bytes, change: Change) -> bytes:
    if _is_ome(description):
        return re.sub(rb"<Pixels\s[^>]*>", lambda old: _ome_pixels(old[0], change), _without(_STALE_OME, description))
    if description.startswith(b"ImageJ="):
        origin = re.compile(rb"(?m)^([xy])origin=([-+.\deE]+)$")
        ratios = dict(zip((b"x", b"y"), change.ratios, strict=True))
        return origin.sub(lambda old: b"%borigin=%r" % (old[1], float(old[2]) / ratios[old[1]]), description)
    if re.fullmatch(rb"shape=\([\d, ]+\)", description):
        return b""
    # tifffile's: the array's shape, and what the user added.
    with suppress(ValueError, TypeError, KeyError):
        fields = json.loads(description)
        shape = fields["shape"]
        for axis in range(len(shape) - 1):
            if tuple(shape[axis : axis + 2]) == change.stored:
                shape[axis : axis + 2] = change.size
                return json.dumps(fields).encode() if len(fields) > 1 else b""
    return description


def _ome_pixels(element: bytes, change: Change) -> bytes:
    if change.transposes:
        element = re.sub(rb"(?<=Size)[XY]", lambda axis: b"Y" if axis[0] == b"X" else b"X", element)
    fields = dict(re.findall(rb'(\w+)="([^"]*)"', element))
    for axis, side, ratio in zip((b"X", b"Y"), change.size[::-1], change.ratios, strict=True):
        fields[b"Size" + axis] = b"%d" % side
        if (name := b"PhysicalSize" + axis) in fields:
            fields[name] = b"%r" % (float(fields[name]) * ratio)
    if b"BigEndian" in fields:
        fields[b"BigEndian"] = b"false"
    return b"<Pixels%b>" % b"".join(b' %b="%b"' % field for field in fields.items())
