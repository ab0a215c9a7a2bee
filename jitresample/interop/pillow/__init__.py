"""Pillow's `Image.resize`, byte for byte. Arrays need no Pillow."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...functional.frames import readable
from ...functional.resizers import Resizer
from ...model.dtypes import Array, parse_dtype
from ...model.geometry import Axis, Interval
from ...model.parsing import integer, invalid, number, sequence, two_sides
from ...model.pillow_rules import (
    BICUBIC,
    BILINEAR,
    BOX,
    FILTERS,
    HAMMING,
    LANCZOS,
    MKS2013,
    MKS2021,
    NEAREST,
    PRECISIONS,
    pillow_order,
    rule_of,
)
from ...model.precision import PILLOW_TIE_WIDTH, Precision
from ...model.rules import Rule
from ...pd import memo
from ...pd.resize.request import FASTEST, Arithmetic
from ...pd.resize.taps import AxisTaps
from ...runtime.environment import isa_setting
from ...specs.stages import FromPremultiplied, Premultiply
from .reducing import parse_gap, reduced

__all__ = ["BICUBIC", "BILINEAR", "BOX", "HAMMING", "LANCZOS", "MKS2013", "MKS2021", "NEAREST", "resize"]


def resize(
    image: Any,
    size: Sequence[int],
    resample: int | None = None,
    box: Sequence[float] | None = None,
    reducing_gap: float | None = None,
) -> Any:
    """`image.resize(size, resample, box, reducing_gap)`.

    Args:
        image: An `Image`, or an array `(height, width[, channels])`. As in `Image.fromarray`, the last of
            2 or 4 uint8 channels is alpha. The result is of the same kind.
        size: `(width, height)`.
        resample: A member of `Image.Resampling`, or a constant of this module. The default is `BICUBIC`.
        box: The part to resize: `(left, top, right, bottom)`.
        reducing_gap: Averages blocks of pixels first, as far as leaves this many for each output.
    """
    gap = None if reducing_gap is None else parse_gap(reducing_gap)
    resample = BICUBIC if resample is None else integer("resample", resample)
    if resample != NEAREST and resample not in FILTERS:
        raise invalid("resample", resample, "one of " + ", ".join(filter(str.isupper, __all__)))
    sides = two_sides("size", size, "(width, height)")

    pil = sys.modules.get("PIL.Image")
    if pil and isinstance(image, pil.Image):
        from ...functional.pillow_memory import image_of, pixels_of

        if 0 in image.size:
            raise invalid("the size of image", image.size, "at least 1x1")
        pixels = pixels_of(image)
        resample = NEAREST if image.mode in ("1", "P") else resample
        result = _resized(readable("image", pixels), sides, resample, box, gap, image.mode in ("LA", "RGBA"))
        return image_of(result.astype(pixels.dtype, copy=False), image)

    pixels = readable("image", image)
    if pixels.ndim not in (2, 3) or 0 in pixels.shape[:2]:
        raise invalid("the shape of image", pixels.shape, "(height, width) or (height, width, channels)")
    has_alpha = pixels.dtype == np.uint8 and pixels.shape[2:] in ((2,), (4,))
    resample = NEAREST if pixels.dtype == np.bool_ else resample
    return _resized(np.ascontiguousarray(pixels) if has_alpha else pixels, sides, resample, box, gap, has_alpha)


def _resized(
    pixels: Array, size: tuple[int, ...], resample: int, box: object, gap: float | None, has_alpha: bool
) -> Array:
    rows, columns = _parse_box(box, *pixels.shape[:2])
    stage = Premultiply(pixels.shape[2]) if has_alpha else None
    if smaller := gap and reduced(pixels, size, resample, box, gap, has_alpha):
        pixels, stage = smaller[0], stage and FromPremultiplied(stage.channels)
        rows, columns = _parse_box(smaller[1], *pixels.shape[:2])
    (height, width), dtype = pixels.shape[:2], pixels.dtype
    is_unchanged = not smaller and size == (width, height) and (rows, columns) == ((0, height), (0, width))
    resizer = _resizer(dtype, pixels.ndim, resample, stage, is_unchanged, isa_setting())
    result: Array = resizer.run(pixels, (size, rows, columns))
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


class _Resize(Resizer):
    """A request is Pillow's size, and the box's rows and columns."""

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        (width, height), rows, columns = request
        return Axis(sizes[0], height, *rows), Axis(sizes[1], width, *columns)


class _Resize16(_Resize):
    makes_own_tables = True

    def table(self, rule: Rule, axis: Axis) -> AxisTaps:
        return _with_exact_ties_up(super().table(rule, axis))


@memo.kinds
def _resizer(
    dtype: np.dtype[Any],
    ndim: int,
    resample: int,
    stage: Premultiply | None,
    is_unchanged: bool,
    _isa_setting: object,
) -> _Resize:
    """Pillow copies an image that stays as it is."""
    rule, arithmetic = rule_of(resample, dtype == np.uint16), FASTEST
    precision = PRECISIONS.get(parse_dtype("the dtype of image", dtype))
    if precision and not (rule.picks or is_unchanged):
        arithmetic = Arithmetic(precision, stage, pillow_order())
    kind = _Resize16 if arithmetic.precision is Precision.PILLOW16 else _Resize
    return kind(rule, "hwc"[:ndim], dtype, arithmetic, name="image")


@memo.memoised
def _with_exact_ties_up(table: AxisTaps) -> AxisTaps:
    """Where weights are short binary fractions, Pillow's sums are exact, and a tie is sure to go up.

    The excess lifts a sum of 0.5 past `PILLOW_TIE_WIDTH`, and one of 65535 by less than the step between sums.
    """
    is_exact = (table.weights % 2.0**-10 == 0).all(axis=1, keepdims=True)
    if table.picks or not is_exact.any():
        return table
    return AxisTaps(table.size_in, table.starts, table.weights * (1 + is_exact * 4 * PILLOW_TIE_WIDTH))
