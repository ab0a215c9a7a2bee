"""Pillow's `Image.resize`, byte for byte. Arrays need no Pillow."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ...functional.calls import Call
from ...functional.frames import Frame, frame_of, readable
from ...model.arrays import require_memory
from ...model.dtypes import Array
from ...model.errors import Unsupported
from ...model.geometry import Axis, Interval, check_axis_limit
from ...model.parsing import integer, invalid, number, sequence, two_sides
from ...model.precision import PILLOW_TIE_WIDTH, Precision
from ...pd.memo import memoised
from ...pd.resize.taps import AxisTaps, axis_taps
from ...runtime.environment import isa_setting
from ...specs.stages import Premultiply
from .._shared.tables import Arithmetic, table_call
from .tables import (
    BICUBIC,
    BILINEAR,
    BOX,
    FILTERS,
    HAMMING,
    LANCZOS,
    MKS2013,
    MKS2021,
    NEAREST,
    PillowFilter,
    PillowNearest,
)

__all__ = ["BICUBIC", "BILINEAR", "BOX", "HAMMING", "LANCZOS", "MKS2013", "MKS2021", "NEAREST", "resize"]

_PRECISIONS = {np.dtype(np.uint8): Precision.PILLOW8, np.dtype(np.uint16): Precision.PILLOW16}


def resize(
    image: Any,
    size: Sequence[int],
    resample: int | None = None,
    box: Sequence[float] | None = None,
    reducing_gap: float | None = None,
) -> Any:
    """`image.resize(size, resample, box)`.

    Args:
        image: An `Image`, or an array `(height, width[, channels])`. As in `Image.fromarray`, the last of
            2 or 4 uint8 channels is alpha. The result is of the same kind.
        size: `(width, height)`.
        resample: A member of `Image.Resampling`, or a constant of this module. The default is `BICUBIC`.
        box: The part to resize: `(left, top, right, bottom)`.
    """
    if reducing_gap is not None:
        raise Unsupported(f"reducing_gap is not offered; got {reducing_gap!r}. Leave it out to filter exactly")
    resample = BICUBIC if resample is None else integer("resample", resample)
    if resample != NEAREST and resample not in FILTERS:
        raise invalid("resample", resample, "one of " + ", ".join(filter(str.isupper, __all__)))
    sides = two_sides("size", size, "(width, height)")

    pil = sys.modules.get("PIL.Image")
    if pil and isinstance(image, pil.Image):
        from .memory import image_of, pixels_of

        if 0 in image.size:
            raise invalid("the size of image", image.size, "at least 1x1")
        pixels = pixels_of(image)
        resample = NEAREST if image.mode in ("1", "P") else resample
        result = _resized(readable("image", pixels), sides, resample, box, image.mode in ("LA", "RGBA"))
        return image_of(result.astype(pixels.dtype, copy=False), image)

    pixels = readable("image", image)
    if pixels.ndim not in (2, 3) or 0 in pixels.shape[:2]:
        raise invalid("the shape of image", pixels.shape, "(height, width) or (height, width, channels)")
    has_alpha = pixels.dtype == np.uint8 and pixels.shape[2:] in ((2,), (4,))
    resample = NEAREST if pixels.dtype == np.bool_ else resample
    return _resized(np.ascontiguousarray(pixels) if has_alpha else pixels, sides, resample, box, has_alpha)


def _resized(pixels: Array, size: tuple[int, ...], resample: int, box: object, has_alpha: bool) -> Array:
    rows, columns = _parse_box(box, *pixels.shape[:2])
    call = _call(frame_of(pixels), size, resample, rows, columns, has_alpha, isa_setting())
    result: Array = call.run((pixels,))
    return result


def _parse_box(box: object, height: int, width: int) -> tuple[Interval, Interval]:
    if box is None:
        return (0, height), (0, width)
    allowed = f"(left, top, right, bottom), not empty and inside the {width}x{height} image"
    edges = [number("each of box", edge) for edge in sequence("box", box, allowed, 4)]
    if len(edges) == 4 and max(map(abs, edges)) < 2**31:
        left, top, right, bottom = np.array(edges, np.float32).tolist()
        if 0 <= left < right <= width and 0 <= top < bottom <= height:
            return (top, bottom), (left, right)
    raise invalid("box", box, allowed)


@memoised
def _call(
    x: Frame,
    size: tuple[int, ...],
    resample: int,
    rows: Interval,
    columns: Interval,
    has_alpha: bool,
    _isa_setting: object,
) -> Call:
    check_axis_limit("size", size)
    check_axis_limit("image", x.shape[:2])
    require_memory("the result", size + x.shape[2:], x.dtype.itemsize)
    height, width = Axis.of(x.shape[0], size[1], rows), Axis.of(x.shape[1], size[0], columns)
    axes = "hwc"[: len(x.shape)]
    if resample == NEAREST:
        # Pillow takes 16-bit images through its general transform, which multiplies.
        rule = PillowNearest(accumulates=x.dtype != np.uint16)
        return table_call(x, axes, [axis_taps(rule, height), axis_taps(rule, width)])
    tables = [axis_taps(PillowFilter(resample), height), axis_taps(PillowFilter(resample), width)]
    unchanged = all(table.is_identity for table in tables)
    if unchanged or x.dtype not in _PRECISIONS:
        return table_call(x, axes, tables)
    if x.dtype == np.uint16:
        tables = [_with_exact_ties_up(table) for table in tables]
    height_first = _height_goes_first(x.shape[0], x.shape[1], size[1], size[0])
    source_stage = Premultiply(x.shape[2]) if has_alpha else None
    return table_call(x, axes, tables, Arithmetic(_PRECISIONS[x.dtype], source_stage, not height_first))


@memoised
def _with_exact_ties_up(table: AxisTaps) -> AxisTaps:
    """Where weights are short binary fractions, Pillow's sums are exact, and a tie is sure to go up.

    The excess lifts a sum of 0.5 past `PILLOW_TIE_WIDTH`, and one of 65535 by less than the step between sums.
    """
    is_exact = (table.weights % 2.0**-10 == 0).all(axis=1, keepdims=True)
    if table.picks or not is_exact.any():
        return table
    return AxisTaps(table.size_in, table.starts, table.weights * (1 + is_exact * 4 * PILLOW_TIE_WIDTH))


def _height_goes_first(height: int, width: int, new_height: int, new_width: int) -> bool:
    """The order of the passes changes the bytes, and Pillow has changed the order twice."""
    if new_height >= height:
        return False
    if _pillow_release() >= (13, 0):
        return height - new_height > 2 * (width - new_width)
    return _pillow_release() >= (12, 2) and height > 100 * width


@cache
def _pillow_release() -> tuple[int, ...]:
    """The release whose bytes to give: the installed one, or else the latest that is known."""
    try:
        import PIL
    except ImportError:
        return (13, 0)
    return tuple(map(int, PIL.__version__.split(".")[:2]))
