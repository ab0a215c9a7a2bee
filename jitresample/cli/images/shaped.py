"""tifffile's own description: JSON with the array's shape, and whatever the user added."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from warnings import warn

from .geometry import Change

# Users borrow these from OME and ImageJ. By axis: x, y, z.
_SPACINGS = (("PhysicalSizeX",), ("PhysicalSizeY",), ("PhysicalSizeZ", "spacing"))
_LIKE_A_SIZE = re.compile(r"spacing|size|resolution|scale|affine|origin|transform", re.IGNORECASE)


def _fields(description: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(fields := json.loads(description), dict) and "shape" in fields:
            return fields
    return {}


def _stated(fields: dict[str, Any]) -> list[list[str]]:
    return [[name for name in names if type(fields.get(name)) in (int, float)] for names in _SPACINGS]


def spacing(description: bytes) -> list[float | None]:
    """Along x, y and z."""
    fields = _fields(description)
    return [fields[names[0]] if names else None for names in _stated(fields)]


def with_size(description: bytes, change: Change) -> bytes:
    """Of one page, which needs no description just for its shape."""
    if re.fullmatch(rb"shape=\([\d, ]+\)", description):
        return b""
    fields = _fields(description)
    shape = fields["shape"] if isinstance(fields.get("shape"), list) else []
    for axis in range(len(shape) - 1):
        if tuple(shape[axis : axis + 2]) == change.stored:
            shape[axis : axis + 2] = change.size
            return json.dumps(fields).encode() if len(fields) > 1 else b""
    return description


def of_stack(description: bytes, change: Change, shape: Sequence[int], axes: str) -> bytes:
    fields = _fields(description)
    fields["shape"] = list(shape)
    fields.pop("truncated", None)
    if "axes" in fields:
        fields["axes"] = axes
    known = _stated(fields)
    if change.transposes and known[0] and known[1]:
        fields[known[0][0]], fields[known[1][0]] = fields[known[1][0]], fields[known[0][0]]
    for names, ratio in zip(known, (*change.ratios, change.depth_ratio), strict=True):
        fields |= {name: fields[name] * ratio for name in names if ratio != 1}
    others = fields.keys() - {name for names in known for name in names}
    if doubtful := sorted(name for name in others if _LIKE_A_SIZE.search(name) and not name.lower().endswith("unit")):
        warn(f"its own fields {', '.join(doubtful)} are copied, and may describe the old size", stacklevel=1)
    return json.dumps(fields).encode()
