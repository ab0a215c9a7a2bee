"""`reducing_gap`: before it filters, Pillow shrinks by whole factors, to the means of blocks of pixels."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ...functional.resizers import Resizer
from ...model.dtypes import Array, DType
from ...model.geometry import Axis
from ...model.memory import MemoryDesc
from ...model.parsing import invalid, number
from ...model.pillow_rules import BOX, FILTERS, NEAREST, PillowFilter, pillow_release
from ...model.post_ops import Binary, Eltwise, PostOp
from ...model.precision import Precision
from ...pd import memo
from ...pd.resize.request import FASTEST, Arithmetic
from ...runtime.environment import isa_setting
from ...specs.stages import ToPremultiplied

#: Pillow divides the sum of a block of bytes by a multiplication, with this many fraction bits.
_RECIPROCAL_BITS = 24
#: In a block of up to this many pixels and this side, the reciprocal's error only ever takes one from the sum, and
#: float32's error in the mean is under half of that.
_SMALL_BLOCK, _SMALL_SIDE = 256, 64
#: A family's kernels decline a row of very few pixels, and Python would plan it.
_SHORTEST_ROW = 16
#: Takes a tie away from zero, as Pillow rounds 32-bit integers.
_TIES_OUTWARDS = Eltwise("linear", 1 + 2.0**-48, 0)


def parse_gap(given: object) -> float:
    gap = number("reducing_gap", given)
    if not gap >= 1:
        raise invalid("reducing_gap", given, "None, or at least 1")
    return gap


def reduced(
    pixels: Array, size: tuple[int, ...], resample: int, box: Any, gap: float, has_alpha: bool
) -> tuple[Array, tuple[float, ...]] | None:
    """The image to filter, with its colours multiplied by any alpha, and the box in it. None if it is `pixels`."""
    # Earlier releases lose `reducing_gap` when they premultiply.
    if resample == NEAREST or (has_alpha and pillow_release() < (13, 0)):
        return None
    height, width = pixels.shape[:2]
    left, top, right, bottom = (0, 0, width, height) if box is None else map(float, box)
    support = FILTERS[resample].radius - 0.5
    across, x0, x1 = _factor_and_reach(left, right, width, size[0], support, gap)
    down, y0, y1 = _factor_and_reach(top, bottom, height, size[1], support, gap)
    if across == down == 1 or not pixels.size:
        return None
    box = (left - x0) / across, (top - y0) / down, (right - x0) / across, (bottom - y0) / down
    return _block_means(pixels[y0:y1, x0:x1], down, across, has_alpha), box


def _factor_and_reach(
    start: float, stop: float, length: int, outputs: int, support: float, gap: float
) -> tuple[int, int, int]:
    """The side of a block, and the range of pixels that the filter can reach. Each rounding is Pillow's."""
    step = (stop - start) / outputs
    return int(step / gap) or 1, max(0, int(start - support * step)), min(length, math.ceil(stop + support * step))


def _block_means(src: Array, down: int, across: int, has_alpha: bool) -> Array:
    """`Image.reduce`. The last blocks of each axis may be smaller, and each size of block has its own rounding."""
    is_small = down * across <= _SMALL_BLOCK and max(down, across) <= _SMALL_SIDE
    channels, has_bytes = src.shape[2] if src.ndim == 3 else 1, src.dtype == np.uint8
    resizer = _resizer(src.dtype, src.ndim, channels, has_alpha, is_small, isa_setting())
    dst = np.empty((-(-src.shape[0] // down), -(-src.shape[1] // across), *src.shape[2:]), resizer.dst_dtype.numpy)
    for rows, new_rows, vertical, tall in _parts(src.shape[0], down, 0):
        for columns, new_columns, horizontal, wide in _parts(src.shape[1], across, _SHORTEST_ROW):
            operands = _rounding(tall * wide, channels, is_small) if has_bytes else ()
            resizer.run(src[rows, columns], (vertical, horizontal), dst[new_rows, new_columns], operands)
    return dst.astype(src.dtype, copy=False)


def _parts(length: int, factor: int, overlap: int) -> Iterator[tuple[slice, slice, Axis, int]]:
    """The rest, and then the whole blocks: their pixels, their means, the axis between these, and a block's side.

    The rest comes with up to `overlap` whole blocks, whose wrongly rounded means are then overwritten.
    """
    count, rest = divmod(length, factor)
    if rest:
        first = max(count - overlap, 0)
        means = count + 1 - first
        yield (
            slice(first * factor, None),
            slice(first, None),
            Axis(length - first * factor, means, 0, means * factor),
            rest,
        )
    if count:
        yield slice(length - rest), slice(count), Axis(length - rest, count, 0, length - rest), factor


@lru_cache(maxsize=1024)
def _rounding(count: int, channels: int, is_small: bool) -> list[Array]:
    """The gain, unless `is_small`, and the bias with which a mean rounds to `(sum + count // 2) * reciprocal >> 24`."""
    reciprocal, rest = divmod(2**_RECIPROCAL_BITS, count)
    if is_small:
        return [np.full((1, channels, 1, 1), (count // 2 - (rest > 0) + 0.5) / count - 0.5, np.float32)]
    gain, bias = np.array([count * reciprocal, count // 2 * reciprocal + 0.5]) * 2.0**-_RECIPROCAL_BITS
    return [np.full((1, channels, 1, 1), each) for each in (gain, bias - 0.5)]


@memo.kinds
def _resizer(
    dtype: np.dtype[Any], ndim: int, channels: int, has_alpha: bool, is_small: bool, _isa_setting: object
) -> Resizer:
    arithmetic, out_dtype = FASTEST, None
    post_ops: tuple[PostOp, ...] = (_TIES_OUTWARDS,) if dtype == np.int32 else ()
    if dtype == np.uint8:
        # Post-ops are in float64 only on the way to a wide type.
        precision, out_dtype = (Precision.F32, None) if is_small else (Precision.F64, DType.S32)
        arithmetic = Arithmetic(precision, ToPremultiplied(channels) if has_alpha else None, height_last=False)
        operand = MemoryDesc((1, channels, 1, 1), "f32" if is_small else "f64")
        post_ops = (Binary("mul", operand), Binary("add", operand))[is_small:]
    options: Any = {"name": "image", "out_dtype": out_dtype, "post_ops": post_ops}
    return Resizer(PillowFilter(BOX), "hwc"[:ndim], dtype, arithmetic, **options)
