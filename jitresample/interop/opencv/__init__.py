"""OpenCV's `resize`, `remap`, `warpAffine` and `warpPerspective`, without OpenCV."""

# ruff: noqa: F405

from collections.abc import Sequence
from numbers import Real
from operator import index
from typing import Any

import numpy as np

from ...functional.calls import Call, freeze
from ...functional.frames import Frame, frame_of
from ...model.arrays import require_memory
from ...model.geometry import MAX_AXIS, Axis, check_axis_limit
from ...model.parsing import invalid, number
from ...model.rules import Rule
from ...pd.memo import memoised
from ...pd.resize.taps import axis_taps
from ...runtime.environment import isa_setting
from .._shared.tables import Shortcut, table_call
from . import tables
from .arguments import apart, image_of, parse_constant, parse_dsize, reusable
from .constants import *  # noqa: F403
from .sampling import remap, warpAffine, warpPerspective

__all__ = ["remap", "resize", "warpAffine", "warpPerspective"]
__all__ += [name for name in dir() if name.startswith(("INTER_", "WARP_", "BORDER_", "ALGO_HINT_"))]

_RESIZERS: dict[int, Rule] = {
    INTER_NEAREST: tables.NEAREST,
    INTER_LINEAR: tables.LINEAR,
    INTER_CUBIC: tables.CUBIC,
    INTER_AREA: tables.SHRINKING_AREA,
    INTER_LANCZOS4: tables.LANCZOS4,
    INTER_LINEAR_EXACT: tables.LINEAR,
    INTER_NEAREST_EXACT: tables.NEAREST_EXACT,
}


def resize(
    src: Any,
    dsize: Sequence[int] | None,
    dst: Any = None,
    fx: float = 0,
    fy: float = 0,
    interpolation: int = INTER_LINEAR,
) -> Any:
    """`cv2.resize`. `dsize` is `(width, height)`; if it is None or has a side below 1, `fx` and `fy` apply."""
    if type(src) is np.ndarray and dst is None and (type(dsize) is tuple or dsize is None):
        # OpenCV resizes a small image in 3 microseconds, so a repeated call has no time to parse anything.
        try:
            width, height = (0, 0) if dsize is None else dsize
            # A float would find the entry of the integer that it equals.
            options = index(width), index(height), fx, fy, index(interpolation)
            known = _shortcut(src.shape, src.strides, src.dtype, options, isa_setting())
        except (TypeError, ValueError):  # the long way takes such arguments, or says what is wrong
            known = None
        if known:
            return known.run(src)
    flag = parse_constant("interpolation", interpolation, INTER_LINEAR)
    image = image_of(src, "nearest" if flag in (INTER_NEAREST, INTER_NEAREST_EXACT) else "linear")
    key = parse_dsize(dsize), freeze("fx", fx, 0), freeze("fy", fy, 0), flag, isa_setting()
    if dst is None or (out := reusable(dst, image, _scaling(image.shape[:2], *key[:3])[0])) is None:
        return _resize_call(frame_of(image), None, *key).run((image,))
    image = apart(image, out)
    _resize_call(frame_of(image), frame_of(out), *key).run((image,), out)
    return dst


@memoised
def _shortcut(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any], options: tuple[Any, ...], isa: object
) -> Shortcut | None:
    """None unless `image_of` would take such an array as it is, and the factors cannot change."""
    width, height, fx, fy, interpolation = options
    is_image = len(shape) in (2, 3) and shape[2:] != (1,) and 0 not in shape
    is_readable = dtype.isnative and dtype.kind != "O" and not any(s % max(dtype.itemsize, 1) for s in strides)
    if not (is_image and is_readable and isinstance(fx, Real) and isinstance(fy, Real)):
        return None
    size = parse_dsize((width, height))
    return Shortcut(_resize_call(Frame(shape, strides, dtype), None, size, fx, fy, interpolation, isa))


@memoised
def _resize_call(
    x: Frame,
    out: Frame | None,
    sizes: tuple[int, ...],
    fx: object,
    fy: object,
    interpolation: int,
    _isa_setting: object,
) -> Call:
    sizes_in = x.shape[:2]
    sizes, scales = _scaling(sizes_in, sizes, fx, fy)
    check_axis_limit("src", sizes_in)
    if interpolation not in _RESIZERS:
        raise invalid("interpolation", interpolation, "one of the INTER_ constants, 0 to 6")
    if out is None:
        require_memory("the result", sizes + x.shape[2:], x.dtype.itemsize)
    rule = tables.ENLARGING_AREA if interpolation == INTER_AREA and max(scales) > 1 else _RESIZERS[interpolation]
    axes = [
        axis_taps(rule, Axis.of(old, new, scale=scale)) for old, new, scale in zip(sizes_in, sizes, scales, strict=True)
    ]
    return table_call(x, "hwc"[: len(x.shape)], axes, out=out)


def _scaling(
    sizes_in: tuple[int, ...], sizes: tuple[int, ...], fx: object, fy: object
) -> tuple[tuple[int, ...], list[float]]:
    """The sizes of the result, and the scales that place its samples."""
    if sizes:
        return sizes, [size_out / size_in for size_in, size_out in zip(sizes_in, sizes, strict=True)]
    scales = [number("fy", fy), number("fx", fx)]
    scaled = [size * scale for size, scale in zip(sizes_in, scales, strict=True)]
    if not all(0.5 < size <= MAX_AXIS for size in scaled):
        raise invalid("fx and fy", (fx, fy), "factors that leave 1 to 2^27 pixels, as dsize is empty")
    sizes = tuple(map(round, scaled))
    return sizes, [1, 1] if sizes == sizes_in else scales
