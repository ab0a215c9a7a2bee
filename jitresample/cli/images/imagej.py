"""The description of an ImageJ file: lines of name=value. The width and height of a pixel are in its resolution."""

import re

from .geometry import Change

_LINE = re.compile(rb"(?m)^(\w+)=([^\r\n]*)")


def wrote(description: bytes) -> bool:
    return description.startswith((b"ImageJ=", b"SCIFIO="))


def fields(description: bytes) -> dict[bytes, bytes]:
    return dict(_LINE.findall(description))


def depth_spacing(description: bytes) -> float | None:
    """ImageJ leaves out a spacing of one unit. A negative one runs downwards."""
    stated = fields(description)
    return abs(float(stated.get(b"spacing", 1))) if stated.keys() & {b"spacing", b"unit"} else None


def units(description: bytes) -> list[str]:
    stated = fields(description)
    names = [stated.get(name, stated.get(b"unit", b"")) for name in (b"unit", b"yunit", b"zunit")]
    return [re.sub(r"^(microns?|(\\u00B5|\xb5)m)$", "um", name.decode("latin-1")) for name in names]


def _with(description: bytes, values: dict[bytes, float]) -> bytes:
    """Changes those of the fields that it has."""
    return _LINE.sub(lambda old: b"%b=%r" % (old[1], values[old[1]]) if old[1] in values else old[0], description)


def _origins(description: bytes, ratios: dict[bytes, float]) -> dict[bytes, float]:
    stated = fields(description)
    return {name: float(stated[name]) / ratio for name, ratio in ratios.items() if name in stated}


def with_size(description: bytes, change: Change) -> bytes:
    return _with(description, _origins(description, dict(zip((b"xorigin", b"yorigin"), change.ratios, strict=True))))


def with_pages(description: bytes, change: Change, count: int) -> bytes:
    if change.depth_ratio == 1:
        return description
    if depth_spacing(description) is not None and b"spacing" not in fields(description):
        description = description.rstrip(b"\n") + b"\nspacing=1\n"
    values = {b"images": count, b"slices": change.depths[1]} | _origins(description, {b"zorigin": change.depth_ratio})
    return _with(description, values | {b"spacing": float(fields(description).get(b"spacing", 1)) * change.depth_ratio})
