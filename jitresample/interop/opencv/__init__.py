"""OpenCV's `resize`, `remap`, `warpAffine` and `warpPerspective`, without OpenCV."""

# ruff: noqa: F405

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...functional.resizers import Resizer
from ...model import opencv_rules
from ...model.geometry import MAX_AXIS, Axis, check_axis_limit
from ...model.parsing import invalid, number
from ...model.rules import Rule
from ...pd import memo
from ...runtime.environment import isa_setting
from .arguments import apart, image_of, parse_constant, parse_dsize, reusable
from .constants import *  # noqa: F403
from .sampling import remap, warpAffine, warpPerspective

__all__ = ["remap", "resize", "warpAffine", "warpPerspective"]
__all__ += [name for name in dir() if name.startswith(("INTER_", "WARP_", "BORDER_", "ALGO_HINT_"))]

_RULES: dict[int, Rule] = {
    INTER_NEAREST: opencv_rules.NEAREST,
    INTER_LINEAR: opencv_rules.LINEAR,
    INTER_CUBIC: opencv_rules.CUBIC,
    INTER_AREA: opencv_rules.SHRINKING_AREA,
    INTER_LANCZOS4: opencv_rules.LANCZOS4,
    INTER_LINEAR_EXACT: opencv_rules.LINEAR,
    INTER_NEAREST_EXACT: opencv_rules.NEAREST_EXACT,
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
    # OpenCV resizes a small image in 3 microseconds, so the usual call has no time to parse anything.
    if type(src) is np.ndarray and dst is None and type(dsize) is tuple and len(dsize) == 2:
        (width, height), shape = dsize, src.shape
        is_plain = type(width) is type(height) is type(interpolation) is int and width > 0 < height
        if is_plain and (len(shape) == 2 or (len(shape) == 3 and shape[2] > 1)) and src.size:
            enlarges = interpolation == INTER_AREA and (height > shape[0] or width > shape[1])
            if resizer := _resizer(src.dtype, len(shape), interpolation, enlarges, isa_setting()):
                return resizer.run(src, (height, width, 0, 0))
    flag = parse_constant("interpolation", interpolation, INTER_LINEAR)
    image = image_of(src, "nearest" if flag in (INTER_NEAREST, INTER_NEAREST_EXACT) else "linear")
    sizes, scales = _scaling(image.shape[:2], parse_dsize(dsize), fx, fy)
    resizer = _resizer(image.dtype, image.ndim, flag, flag == INTER_AREA and max(scales) > 1, isa_setting())
    assert resizer is not None
    out = reusable(dst, image, sizes)
    result = resizer.run(apart(image, out), (*sizes, *scales), out)
    return result if out is None else dst


class _Resize(Resizer):
    """A request is the height, the width, and the scale of each or 0."""

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        (rows, columns), (height, width, fy, fx) = sizes, request
        if width > MAX_AXIS or height > MAX_AXIS:
            check_axis_limit("dsize", (width, height))
        return Axis(rows, height, 0, rows, fy), Axis(columns, width, 0, columns, fx)


@memo.kinds
def _resizer(
    dtype: np.dtype[Any], ndim: int, interpolation: int, enlarges: bool, _isa_setting: object
) -> _Resize | None:
    """None for a source that has to be copied first."""
    if interpolation not in _RULES:
        raise invalid("interpolation", interpolation, "one of the INTER_ constants, 0 to 6")
    rule = opencv_rules.ENLARGING_AREA if enlarges else _RULES[interpolation]
    return _Resize(rule, "hwc"[:ndim], dtype, name="src") if dtype.isnative else None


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
