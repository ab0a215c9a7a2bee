"""OpenCV's `resize`, `remap`, `warpAffine` and `warpPerspective`, without OpenCV."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from operator import index
from typing import Any

import numpy as np

import jitresample as jr  # its `remap` and `warp` are imported on first use

from ...functional.calls import Call, freeze
from ...functional.frames import Frame, frame_of, readable_source
from ...model.arrays import as_array, require_memory
from ...model.dtypes import Array
from ...model.errors import Unsupported
from ...model.geometry import MAX_AXIS, check_axis_limit
from ...model.parsing import integer, invalid, number, two_sides
from ...pd.memo import memoised
from ...runtime.environment import isa_setting
from .._shared.tables import Shortcut, table_call
from . import tables
from .arguments import fill_of, map_of, matrix_of, with_ties_up

INTER_NEAREST = 0
INTER_LINEAR = 1
INTER_CUBIC = 2
INTER_AREA = 3
INTER_LANCZOS4 = 4
INTER_LINEAR_EXACT = 5
INTER_NEAREST_EXACT = 6
INTER_MAX = 7
WARP_FILL_OUTLIERS = 8
WARP_INVERSE_MAP = 16
WARP_RELATIVE_MAP = 32

BORDER_CONSTANT = 0
BORDER_REPLICATE = 1
BORDER_REFLECT = 2
BORDER_WRAP = 3
BORDER_REFLECT_101 = BORDER_REFLECT101 = BORDER_DEFAULT = 4
BORDER_TRANSPARENT = 5
BORDER_ISOLATED = 16

ALGO_HINT_DEFAULT = 0
ALGO_HINT_ACCURATE = 1
ALGO_HINT_APPROX = 2

__all__ = ["remap", "resize", "warpAffine", "warpPerspective"]
__all__ += [name for name in dir() if name.startswith(("INTER_", "WARP_", "BORDER_", "ALGO_HINT_"))]

_RESIZERS: dict[int, tables.Rule] = {
    INTER_NEAREST: tables.nearest,
    INTER_LINEAR: tables.linear,
    INTER_CUBIC: tables.cubic,
    INTER_AREA: tables.shrinking_area,
    INTER_LANCZOS4: tables.lanczos4,
    INTER_LINEAR_EXACT: tables.linear,
    INTER_NEAREST_EXACT: tables.nearest_exact,
}
_SAMPLERS = {INTER_NEAREST: "nearest", INTER_LINEAR: "linear", INTER_AREA: "linear", INTER_CUBIC: "cubic"}
_NOT_SAMPLERS = {
    INTER_LANCZOS4: "INTER_LANCZOS4",
    INTER_LINEAR_EXACT: "INTER_LINEAR_EXACT",
    INTER_NEAREST_EXACT: "INTER_NEAREST_EXACT",
}
_BORDERS = {
    BORDER_CONSTANT: "constant",
    BORDER_REPLICATE: "replicate",
    BORDER_REFLECT: "reflect",
    BORDER_WRAP: "wrap",
    BORDER_REFLECT_101: "reflect_101",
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
    flag = _constant("interpolation", interpolation, INTER_LINEAR)
    image = _image(src, "nearest" if flag in (INTER_NEAREST, INTER_NEAREST_EXACT) else "linear")
    key = _parse_dsize(dsize), freeze("fx", fx, 0), freeze("fy", fy, 0), flag, isa_setting()
    if dst is None or (out := _reusable(dst, image, _scaling(image.shape[:2], *key[:3])[0])) is None:
        return _resize_call(frame_of(image), None, *key).run((image,))
    image = _apart(image, out)
    _resize_call(frame_of(image), frame_of(out), *key).run((image,), out)
    return dst


@memoised
def _shortcut(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any], options: tuple[Any, ...], isa: object
) -> Shortcut | None:
    """None unless `_image` would take such an array as it is, and the factors cannot change."""
    width, height, fx, fy, interpolation = options
    is_image = len(shape) in (2, 3) and shape[2:] != (1,) and 0 not in shape
    is_readable = dtype.isnative and dtype.kind != "O" and not any(s % max(dtype.itemsize, 1) for s in strides)
    if not (is_image and is_readable and isinstance(fx, Real) and isinstance(fy, Real)):
        return None
    size = _parse_dsize((width, height))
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
    rule = tables.enlarging_area if interpolation == INTER_AREA and max(scales) > 1 else _RESIZERS[interpolation]
    axes = [tables.axis_table(rule, *axis) for axis in zip(sizes_in, sizes, scales, strict=True)]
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


def remap(
    src: Any,
    map1: Any,
    map2: Any,
    interpolation: int,
    dst: Any = None,
    borderMode: int = BORDER_CONSTANT,
    borderValue: float | Sequence[float] = 0,
    hint: int = ALGO_HINT_DEFAULT,
) -> Any:
    """`cv2.remap`. A float32 map of (x, y) pairs is read in place; other forms are converted each time."""
    flags = _constant("interpolation", interpolation, INTER_NEAREST)
    algorithm = _sampler("interpolation", flags & ~WARP_RELATIVE_MAP)
    points = map_of(map1, map2, relative=bool(flags & WARP_RELATIVE_MAP), nearest=algorithm == "nearest")
    sample = partial(jr.remap, algorithm=algorithm)
    return _sampled(sample, _image(src, algorithm), points, points.shape[:2], dst, borderMode, borderValue)


def warpAffine(
    src: Any,
    M: Any,
    dsize: Sequence[int] | None,
    dst: Any = None,
    flags: int = INTER_LINEAR,
    borderMode: int = BORDER_CONSTANT,
    borderValue: float | Sequence[float] = 0,
    hint: int = ALGO_HINT_DEFAULT,
) -> Any:
    """`cv2.warpAffine`. The 2x3 `M` maps the source to the result, unless `flags` has `WARP_INVERSE_MAP`."""
    return _warp(2, src, M, dsize, dst, flags, borderMode, borderValue)


def warpPerspective(
    src: Any,
    M: Any,
    dsize: Sequence[int] | None,
    dst: Any = None,
    flags: int = INTER_LINEAR,
    borderMode: int = BORDER_CONSTANT,
    borderValue: float | Sequence[float] = 0,
    hint: int = ALGO_HINT_DEFAULT,
) -> Any:
    """`cv2.warpPerspective`: as `warpAffine`, with a 3x3 `M`."""
    return _warp(3, src, M, dsize, dst, flags, borderMode, borderValue)


def _warp(rows: int, src: object, M: object, dsize: object, dst: object, flags: int, border: int, fill: object) -> Any:
    flags = _constant("flags", flags, INTER_LINEAR)
    algorithm = _sampler("flags", flags & ~(WARP_INVERSE_MAP | WARP_FILL_OUTLIERS))
    image = _image(src, algorithm)
    matrix = matrix_of(M, rows, invert=not flags & WARP_INVERSE_MAP)
    if rows == 2 and algorithm == "nearest" and _border(border) in ("constant", "replicate"):
        matrix = with_ties_up(matrix)
    size = _parse_dsize(dsize) or image.shape[:2]
    sample = partial(jr.warp, size=size, algorithm=algorithm)
    return _sampled(sample, image, matrix, size, dst, border, fill)


def _constant(name: str, given: object, default: int) -> int:
    """OpenCV's bindings take None for any argument's default."""
    return default if given is None else integer(name, given, minimum=0)


def _sampler(name: str, interpolation: int) -> str:
    if interpolation in _NOT_SAMPLERS:
        raise Unsupported(f"{_NOT_SAMPLERS[interpolation]} is offered only for resize; use INTER_CUBIC or lower")
    if interpolation not in _SAMPLERS:
        raise invalid(name, interpolation, "INTER_NEAREST, INTER_LINEAR or INTER_CUBIC, with WARP_ flags")
    return _SAMPLERS[interpolation]


def _border(border: object) -> str:
    mode = _constant("borderMode", border, BORDER_CONSTANT) & ~BORDER_ISOLATED
    if mode == BORDER_TRANSPARENT:
        raise Unsupported("borderMode BORDER_TRANSPARENT is not offered")
    if mode not in _BORDERS:
        raise invalid("borderMode", border, "one of the BORDER_ constants, 0 to 4")
    return _BORDERS[mode]


def _sampled(
    sample: Callable[..., Any],
    image: Array,
    positions: Array,
    size: Sequence[int],
    dst: object,
    border: int,
    fill: object,
) -> Any:
    mode = _border(border)
    out, axes = _reusable(dst, image, size), "hwc"[: image.ndim]
    result = sample(
        _apart(image, out),
        _apart(positions, out),
        layout=axes,
        out=out,
        out_layout=axes,
        border=mode,
        fill=fill_of(fill, image) if mode == "constant" else 0,
    )
    return result if out is None else dst


def _image(src: object, algorithm: str) -> Array:
    """As in OpenCV, an image of one channel has no axis for it."""
    image = readable_source(src, algorithm, "src")
    if image.ndim not in (2, 3) or image.size == 0:
        raise invalid("the shape of src", image.shape, "(height, width[, channels]), and not empty")
    return image[..., 0] if image.shape[2:] == (1,) else image


def _parse_dsize(dsize: object) -> tuple[int, ...]:
    """The size in array order, or nothing if it is empty."""
    sides = (0, 0) if dsize is None else two_sides("dsize", dsize, "(width, height)", minimum=-(2**31))
    if min(sides) <= 0:
        return ()
    check_axis_limit("dsize", sides)
    return sides[::-1]


def _reusable(dst: object, image: Array, size: Sequence[int]) -> Array | None:
    """`dst`, if it has the result's shape and type. OpenCV ignores any other."""
    if dst is None:
        return None
    if not isinstance(dst, np.ndarray):
        raise invalid("dst", dst, "an array or None (interpolation and flags go by keyword)")
    out = as_array("dst", dst[..., 0] if dst.shape[2:] == (1,) else dst)
    return out if (out.shape, out.dtype) == ((*size, *image.shape[2:]), image.dtype) else None


def _apart(array: Array, out: Array | None) -> Array:
    """OpenCV lets `dst` be the source."""
    return array.copy() if out is not None and np.may_share_memory(array, out) else array
