"""`remap`, `warpAffine` and `warpPerspective`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jitresample as jr  # its `remap` and `warp` are imported on first use

from ...model.dtypes import Array
from ...model.errors import Unsupported
from ...model.parsing import invalid
from . import constants as cv
from .arguments import apart, image_of, parse_constant, parse_dsize, reusable
from .maps import fill_of, map_of, matrix_of, with_ties_up

_SAMPLERS = {cv.INTER_NEAREST: "nearest", cv.INTER_LINEAR: "linear", cv.INTER_AREA: "linear", cv.INTER_CUBIC: "cubic"}
_NOT_SAMPLERS = {
    cv.INTER_LANCZOS4: "INTER_LANCZOS4",
    cv.INTER_LINEAR_EXACT: "INTER_LINEAR_EXACT",
    cv.INTER_NEAREST_EXACT: "INTER_NEAREST_EXACT",
}
_BORDERS = {
    cv.BORDER_CONSTANT: "constant",
    cv.BORDER_REPLICATE: "replicate",
    cv.BORDER_REFLECT: "reflect",
    cv.BORDER_WRAP: "wrap",
    cv.BORDER_REFLECT_101: "reflect_101",
}


def remap(
    src: Any,
    map1: Any,
    map2: Any,
    interpolation: int,
    dst: Any = None,
    borderMode: int = cv.BORDER_CONSTANT,
    borderValue: float | Sequence[float] = 0,
    hint: int = cv.ALGO_HINT_DEFAULT,
) -> Any:
    """`cv2.remap`. A float32 map of (x, y) pairs is read in place; other forms are converted each time."""
    flags = parse_constant("interpolation", interpolation, cv.INTER_NEAREST)
    algorithm = _sampler("interpolation", flags & ~cv.WARP_RELATIVE_MAP)
    points = map_of(map1, map2, relative=bool(flags & cv.WARP_RELATIVE_MAP), nearest=algorithm == "nearest")
    sample = partial(jr.remap, algorithm=algorithm)
    return _sampled(sample, image_of(src, algorithm), points, points.shape[:2], dst, borderMode, borderValue)


def warpAffine(
    src: Any,
    M: Any,
    dsize: Sequence[int] | None,
    dst: Any = None,
    flags: int = cv.INTER_LINEAR,
    borderMode: int = cv.BORDER_CONSTANT,
    borderValue: float | Sequence[float] = 0,
    hint: int = cv.ALGO_HINT_DEFAULT,
) -> Any:
    """`cv2.warpAffine`. The 2x3 `M` maps the source to the result, unless `flags` has `WARP_INVERSE_MAP`."""
    return _warp(2, src, M, dsize, dst, flags, borderMode, borderValue)


def warpPerspective(
    src: Any,
    M: Any,
    dsize: Sequence[int] | None,
    dst: Any = None,
    flags: int = cv.INTER_LINEAR,
    borderMode: int = cv.BORDER_CONSTANT,
    borderValue: float | Sequence[float] = 0,
    hint: int = cv.ALGO_HINT_DEFAULT,
) -> Any:
    """`cv2.warpPerspective`: as `warpAffine`, with a 3x3 `M`."""
    return _warp(3, src, M, dsize, dst, flags, borderMode, borderValue)


def _warp(rows: int, src: object, M: object, dsize: object, dst: object, flags: int, border: int, fill: object) -> Any:
    flags = parse_constant("flags", flags, cv.INTER_LINEAR)
    algorithm = _sampler("flags", flags & ~(cv.WARP_INVERSE_MAP | cv.WARP_FILL_OUTLIERS))
    image = image_of(src, algorithm)
    matrix = matrix_of(M, rows, invert=not flags & cv.WARP_INVERSE_MAP)
    if rows == 2 and algorithm == "nearest" and _border(border) in ("constant", "replicate"):
        matrix = with_ties_up(matrix)
    size = parse_dsize(dsize) or image.shape[:2]
    sample = partial(jr.warp, size=size, algorithm=algorithm)
    return _sampled(sample, image, matrix, size, dst, border, fill)


def _sampler(name: str, interpolation: int) -> str:
    if interpolation in _NOT_SAMPLERS:
        raise Unsupported(f"{_NOT_SAMPLERS[interpolation]} is offered only for resize; use INTER_CUBIC or lower")
    if interpolation not in _SAMPLERS:
        raise invalid(name, interpolation, "INTER_NEAREST, INTER_LINEAR or INTER_CUBIC, with WARP_ flags")
    return _SAMPLERS[interpolation]


def _border(border: object) -> str:
    mode = parse_constant("borderMode", border, cv.BORDER_CONSTANT) & ~cv.BORDER_ISOLATED
    if mode == cv.BORDER_TRANSPARENT:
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
    out, axes = reusable(dst, image, size), "hwc"[: image.ndim]
    result = sample(
        apart(image, out),
        apart(positions, out),
        layout=axes,
        out=out,
        out_layout=axes,
        border=mode,
        fill=fill_of(fill, image) if mode == "constant" else 0,
    )
    return result if out is None else dst
