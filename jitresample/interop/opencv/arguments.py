"""The arguments that all of OpenCV's functions have."""

from collections.abc import Sequence

import numpy as np

from ...functional.frames import readable_source
from ...model.arrays import as_array
from ...model.dtypes import Array
from ...model.geometry import MAX_AXIS, check_axis_limit
from ...model.parsing import integer, invalid, two_sides


def parse_constant(name: str, given: object, default: int) -> int:
    """OpenCV's bindings take None for any argument's default."""
    return default if given is None else integer(name, given, minimum=0)


def image_of(src: object, algorithm: str) -> Array:
    """As in OpenCV, an image of one channel has no axis for it."""
    # Single bytes are never swapped or out of line.
    image = src if type(src) is np.ndarray and src.itemsize == 1 else readable_source(src, algorithm, "src")
    if image.ndim not in (2, 3) or image.size == 0:
        raise invalid("the shape of src", image.shape, "(height, width[, channels]), and not empty")
    return image[..., 0] if image.ndim == 3 and image.shape[2] == 1 else image


def parse_dsize(dsize: object) -> tuple[int, ...]:
    """The size in array order, or nothing if it is empty."""
    if type(dsize) is tuple and len(dsize) == 2:
        width, height = dsize
        if type(width) is type(height) is int and 0 < width <= MAX_AXIS >= height > 0:
            return height, width
    sides = (0, 0) if dsize is None else two_sides("dsize", dsize, "(width, height)", minimum=-(2**31))
    if min(sides) <= 0:
        return ()
    check_axis_limit("dsize", sides)
    return sides[::-1]


def reusable(dst: object, image: Array, size: Sequence[int]) -> Array | None:
    """`dst`, if it has the result's shape and type. OpenCV ignores any other."""
    if dst is None:
        return None
    if not isinstance(dst, np.ndarray):
        raise invalid("dst", dst, "an array or None (interpolation and flags go by keyword)")
    out = as_array("dst", dst[..., 0] if dst.shape[2:] == (1,) else dst)
    return out if (out.shape, out.dtype) == ((*size, *image.shape[2:]), image.dtype) else None


def apart(array: Array, out: Array | None) -> Array:
    """OpenCV lets `dst` be the source."""
    return array.copy() if out is not None and np.may_share_memory(array, out) else array
