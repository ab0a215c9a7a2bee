"""The description of an OME-TIFF file: XML, whose Pixels element has the sizes."""

import html
import re
from collections.abc import Callable, Iterator

import numpy as np

from ...model.errors import InvalidArgument
from .geometry import Change
from .markup import attributes, elements, with_values, without

_PREFIX = rb"(?:\w+:)?"
_PIXELS = re.compile(rb"<%bPixels\s[^>]*>" % _PREFIX)
_PLANE, _TIFF_DATA = elements(_PREFIX + b"Plane"), elements(_PREFIX + b"TiffData")
# Regions are in pixels, and a UUID element names the source's file.
_STALE = _PREFIX + rb"(?:ROI|ROIRef|UUID)"
_DEFAULT_UNIT = "\N{MICRO SIGN}m".encode()


def wrote(description: bytes) -> bool:
    return description.rstrip().endswith(b"OME>")


def images(xml: bytes) -> int:
    return len(_PIXELS.findall(xml))


def _pixels(xml: bytes) -> dict[bytes, bytes]:
    found = _PIXELS.search(xml)
    return attributes(found[0]) if found else {}


def spacing(xml: bytes, axis: bytes) -> float | None:
    stated = _pixels(xml).get(b"PhysicalSize" + axis)
    return float(stated) if stated else None


def units(xml: bytes) -> list[str]:
    stated = [_pixels(xml).get(b"PhysicalSize%bUnit" % axis, _DEFAULT_UNIT) for axis in (b"X", b"Y", b"Z")]
    return [html.unescape(unit.decode(errors="replace")) for unit in stated]


def with_size(xml: bytes, change: Change) -> bytes:
    def resized(found: re.Match[bytes]) -> bytes:
        pixels = found[0]
        if change.transposes:
            pixels = re.sub(rb"(?<=Size)[XY]", lambda axis: b"Y" if axis[0] == b"X" else b"X", pixels)
        for axis, side, ratio in zip((b"X", b"Y"), change.size[::-1], change.ratios, strict=True):
            pixels = _with_side(pixels, axis, side, ratio)
        return with_values(pixels, {b"BigEndian": b"false"})

    return _PIXELS.sub(resized, without(_STALE, xml))


def _with_side(pixels: bytes, axis: bytes, side: int, ratio: float) -> bytes:
    step = spacing(pixels, axis) or 0.0
    return with_values(pixels, {b"Size" + axis: b"%d" % side, b"PhysicalSize" + axis: b"%r" % (step * ratio)})


def with_pages(xml: bytes, change: Change, count: int) -> bytes:
    """For `count` pages in the order of its dimensions."""
    xml = _replaced(_TIFF_DATA, xml, lambda name: b'<%b IFD="0" PlaneCount="%d"/>' % (name, count))
    if change.depth_ratio == 1:
        return xml
    if b"ModuloAlongZ" in xml:
        raise InvalidArgument("has another dimension folded into its depth (ModuloAlongZ); resize only its pages")
    xml = _PIXELS.sub(lambda found: _with_side(found[0], b"Z", change.depths[1], change.depth_ratio), xml)
    columns: dict[tuple[bytes | None, ...], dict[int, bytes]] = {}
    for found in _PLANE.finditer(xml):
        fields = attributes(found[0])
        columns.setdefault((fields.get(b"TheT"), fields.get(b"TheC")), {})[int(fields.get(b"TheZ", 0))] = found[0]
    planes = [plane for column in columns.values() for plane in _new_planes(column, change)]
    return _replaced(_PLANE, xml, lambda _: b"".join(planes))


def _replaced(pattern: re.Pattern[bytes], xml: bytes, by_name: Callable[[bytes], bytes]) -> bytes:
    """Puts new text in place of the first element, and drops the others."""
    first = pattern.search(xml)
    return xml[: first.start()] + by_name(first[1]) + pattern.sub(b"", xml[first.end() :]) if first else xml


def _new_planes(column: dict[int, bytes], change: Change) -> Iterator[bytes]:
    """Each is the nearest old plane of its time and channel, at a height on the line through the two nearest."""
    known = np.array(sorted(column))
    for z in range(change.depths[1]):
        old_z = (z + 0.5) * change.depth_ratio - 0.5
        nearest = known[np.argsort(abs(known - old_z), kind="stable")[:2]].tolist()
        heights = [float(attributes(column[each]).get(b"PositionZ", b"nan")) for each in nearest]
        plane = with_values(without(_PREFIX + b"HashSHA1", column[nearest[0]]), {b"TheZ": b"%d" % z})
        if len(nearest) == 2 and np.isfinite(heights).all():
            height = heights[0] + (heights[1] - heights[0]) * (old_z - nearest[0]) / (nearest[1] - nearest[0])
            yield with_values(plane, {b"PositionZ": b"%r" % height})
        else:
            yield without(b"PositionZ", plane)
