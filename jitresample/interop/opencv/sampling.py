"""`remap`, `warpAffine` and `warpPerspective`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...functional.calls import freeze
from ...model.dtypes import Array, DType
from ...model.errors import Unsupported
from ...model.parsing import invalid
from ...pd.memo import memoised
from ...runtime.cpu import choose_machine
from ...runtime.environment import isa_setting
from . import constants as cv
from .arguments import apart, image_of, parse_constant, parse_dsize, reusable
from .maps import fill_of, map_of, matrix_of

if TYPE_CHECKING:
    from ...functional.sampling_family import Family

_SAMPLERS = {cv.INTER_NEAREST: "nearest", cv.INTER_LINEAR: "linear", cv.INTER_AREA: "linear", cv.INTER_CUBIC: "cubic"}
_NOT_WARP_FLAGS = ~(cv.WARP_INVERSE_MAP | cv.WARP_FILL_OUTLIERS)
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
    return _sampled(algorithm, image_of(src, algorithm), points, (), dst, _border(borderMode), borderValue)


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
    if type(flags) is not int or flags < 0:
        flags = parse_constant("flags", flags, cv.INTER_LINEAR)
    algorithm = _SAMPLERS.get(flags & _NOT_WARP_FLAGS) or _sampler("flags", flags & _NOT_WARP_FLAGS)
    image, mode = image_of(src, algorithm), (type(border) is int and _BORDERS.get(border)) or _border(border)
    ties_up = algorithm == "nearest" and rows == 2 and mode in ("constant", "replicate")
    matrix = matrix_of(M, rows, not flags & cv.WARP_INVERSE_MAP, ties_up)
    return _sampled(algorithm, image, matrix, parse_dsize(dsize) or image.shape[:2], dst, mode, fill)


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
    algorithm: str, image: Array, positions: Array, size: tuple[int, ...], dst: object, border: str, fill: object
) -> Any:
    """Only a matrix has a `size`."""
    out = None if dst is None else reusable(dst, image, size or positions.shape[:2])
    fill = 0 if border != "constant" else fill if type(fill) is int else freeze("borderValue", fill, 1)
    family = _family(not size, algorithm, border, fill, image.dtype, image.shape[2:], out is None, isa_setting())
    if out is None:
        return family.run(image, positions, size)
    family.run(apart(image, out), apart(positions, out), size, out)
    return dst


@memoised
def _family(
    by_map: bool,
    algorithm: str,
    border: str,
    fill: object,
    dtype: Any,
    pixel: tuple[int, ...],
    is_new: bool,
    _isa: object,
) -> "Family":
    # A program that only resizes need not import these.
    from ...descs.sampling import RemapDesc, WarpDesc
    from ...functional.sampling_family import family_of

    axes = "hwc"[: 2 + len(pixel)]
    options = ("border", border), ("fill", freeze("fill", fill_of(fill, dtype, pixel))), ("out_layout", axes)
    kind, positions = (RemapDesc, (DType.F32.numpy, 3)) if by_map else (WarpDesc, (DType.F64.numpy, 2))
    request = kind, algorithm, axes, options, choose_machine(), None
    return family_of(request, 2, (dtype, len(axes)), positions, None if is_new else dtype)
