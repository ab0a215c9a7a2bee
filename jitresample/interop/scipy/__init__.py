"""The interpolation functions of `scipy.ndimage`, on up to three resampled axes, without SciPy."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...functional.coefficients import coefficients
from ...model.borders import SCIPY_MODES
from ...model.dtypes import Array, DType, working_float
from ...model.errors import TooLarge
from ...model.geometry import MAX_AXIS
from ...model.parsing import flag, integers, invalid, number, sequence
from ...model.prefilter import BEYOND_MARGIN
from . import transforms
from .arguments import (
    Refused,
    WrongType,
    names_a_type,
    parse_array,
    parse_axis,
    parse_cval,
    parse_mode,
    parse_order,
    parse_output,
    per_axis,
    returned,
)
from .degrees import cosine_and_sine
from .splines import Spline, dtype_of, prefilter_of

__all__ = ["affine_transform", "map_coordinates", "rotate", "shift", "spline_filter", "spline_filter1d", "zoom"]


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    """Resizes by one factor, or by one for each axis. The end samples stay in place, or with `grid_mode` the edges."""
    src, spline = _parsed(input, order, mode, cval, prefilter)
    factors, grid_mode = per_axis("zoom", zoom, src.ndim), flag("grid_mode", grid_mode)
    with np.errstate(over="ignore"):
        lengths = [float(size * factor) for size, factor in zip(src.shape, factors, strict=True)]
    if min(lengths) < -0.5:
        raise invalid("zoom", zoom, "positive")
    _refuse_long_axes(src, lengths)
    shape = tuple(map(round, lengths))
    result = parse_output(output, src, shape)
    if spline.prefilter and all(factor == 1 for factor in factors):
        result[...] = src
        return returned(output, result)
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(f"It is recommended to use mode = grid-{mode} with grid_mode, and not {mode}", stacklevel=2)
    half, lost = (0.5, 0) if grid_mode else (0.0, 1)
    scales = [(old - lost) / (new - lost) if new != lost else 1.0 for old, new in zip(src.shape, shape, strict=True)]
    for part in spline.real_parts(src, result):
        transforms.along_axes(*part, [(half, scale, -half) for scale in scales])
    return returned(output, result)


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """Moves the content towards higher indices, by one distance or by one for each axis."""
    src, spline = _parsed(input, order, mode, cval, prefilter)
    moves = [(-float(distance), 1.0, 0.0) for distance in per_axis("shift", shift, src.ndim)]
    result = parse_output(output, src, src.shape)
    for part in spline.real_parts(src, result):
        transforms.along_axes(*part, moves)
    return returned(output, result)


def rotate(
    input: Any,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """Turns each plane along `axes` by `angle` degrees about its centre. With `reshape`, the result holds all of it."""
    src, spline = _parsed(input, order, mode, cval, prefilter)
    plane = _parse_plane(axes, src.ndim)
    cosine, sine = cosine_and_sine(number("angle", angle))
    if getattr(angle, "dtype", None) == np.float32:
        # SciPy's cosine and sine have the type of such an angle, which moves the corners of a large image.
        cosine, sine = float(np.float32(cosine)), float(np.float32(sine))
    matrix, (height, width) = np.array([[cosine, sine], [-sine, cosine]]), (src.shape[axis] for axis in plane)
    sides = new_sides = np.array([height, width])
    if flag("reshape", reshape):
        new_sides = (np.ptp(matrix @ [[0, 0, height, height], [0, width, 0, width]], axis=1) + 0.5).astype(int)
    offset = (sides - 1) / 2 - matrix @ ((new_sides - 1) / 2)
    sizes = dict(enumerate(src.shape)) | dict(zip(plane, new_sides.tolist(), strict=True))
    result = parse_output(output, src, tuple(sizes.values()))
    for part in spline.real_parts(src, result):
        transforms.within_axes(*part, plane, matrix, offset)
    return returned(output, result)


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """The output at `index` is the input at `matrix @ index + offset`. The matrix may be a diagonal, or homogeneous."""
    src, spline = _parsed(input, order, mode, cval, prefilter)
    if output_shape is None:
        output_shape = output.shape if isinstance(output, np.ndarray) else src.shape
    shape = integers("output_shape", output_shape, minimum=0)
    _refuse_long_axes(src, shape)
    linear, offsets = _parse_affine(matrix, offset, src.ndim, len(shape))
    result = parse_output(output, src, shape)
    for part in spline.real_parts(src, result):
        if linear.ndim == 2:
            transforms.by_matrix(*part, linear, offsets)
        else:
            pairs = zip(linear.tolist(), offsets.tolist(), strict=True)
            transforms.along_axes(*part, [(at / scale, scale, 0.0) if scale else (0.0, 0.0, at) for scale, at in pairs])
    return returned(output, result)


def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input at some positions. `coordinates` has an array of the result's shape for each axis of the input."""
    src, spline = _parsed(input, order, mode, cval, prefilter)
    points = parse_array("coordinates", coordinates)
    if points.dtype.kind == "c":
        raise WrongType(f"coordinates must be real; got {points.dtype}")
    if points.ndim < 2 or len(points) != src.ndim:
        raise Refused(f"coordinates must have the shape ({src.ndim}, *output shape); got {points.shape}")
    points = points if points.dtype in (np.float32, np.float64) else points.astype(np.float64)
    result = parse_output(output, src, points.shape[1:])
    for part in spline.real_parts(src, result, points):
        transforms.by_coordinates(*part, points)
    return returned(output, result)


def spline_filter(input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror") -> Any:
    """The coefficients of the B-spline through the samples, for calls with `prefilter=False`."""
    src = parse_array("input", input)
    return _spline_filter(src, tuple(range(src.ndim)), parse_order(order, lowest=2), output, parse_mode(mode))


def spline_filter1d(input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror") -> Any:
    """As `spline_filter`, along one axis. Orders 0 and 1 copy."""
    src, order = parse_array("input", input), parse_order(order)
    return _spline_filter(src, (parse_axis(axis, src.ndim),) if order > 1 else (), order, output, parse_mode(mode))


def _spline_filter(src: Array, axes: tuple[int, ...], order: int, output: Any, mode: str) -> Any:
    result, border = parse_output(output, src, src.shape), SCIPY_MODES[mode][0]
    if not (axes and src.size):
        result[...] = src
    elif src.dtype.kind == "c":
        _spline_filter(src.real, axes, order, result.real, mode)
        _spline_filter(src.imag, axes, order, result.imag, mode)
    elif result.dtype.kind != "f" and len(axes) > 1:
        # SciPy stores the result of each axis, and so truncates each time.
        _spline_filter(src, axes[:1], order, result, mode)
        _spline_filter(parse_array("output", result), axes[1:], order, result, mode)
    else:
        dtype = working_float(dtype_of(src)) if result.dtype == np.float32 else DType.F64
        made = coefficients(src, prefilter_of(order, BEYOND_MARGIN.get(border, border), dtype), axes)
        if names_a_type(output) and made.dtype == result.dtype and made.flags.c_contiguous:
            return made
        result[...] = made
    return returned(output, result)


def _parsed(input: Any, order: object, mode: object, cval: object, prefilter: object) -> tuple[Array, Spline]:
    src = parse_array("input", input, least_rank=1)
    fill = parse_cval(cval, src.dtype.kind == "c")
    return src, Spline(parse_order(order), parse_mode(mode), fill, flag("prefilter", prefilter))


def _refuse_long_axes(src: Array, lengths: Sequence[float]) -> None:
    """Before the result is allocated. An axis that stays as it is may have any length."""
    if any(length > MAX_AXIS and length not in src.shape for length in lengths):
        raise TooLarge(f"the result must have at most 2^27 samples along each resampled axis; got {list(lengths)}")


def _parse_plane(axes: object, rank: int) -> list[int]:
    allowed = f"two different axes of the input, which has {rank}"
    given = [number("each of axes", axis) for axis in sequence("axes", axes, allowed, 2)]
    plane = sorted({int(axis) % rank for axis in given if axis.is_integer() and -rank <= axis < rank})
    if len(plane) != 2:
        raise invalid("axes", axes, allowed)
    return plane


def _parse_affine(given: Any, offset: Any, rank: int, output_rank: int) -> tuple[Array, Array]:
    """A diagonal or a `(rank, output_rank)` matrix, and the offsets."""
    matrix = parse_array("matrix", given)
    if matrix.dtype.kind == "c" or not np.isfinite(matrix := matrix.astype(np.float64)).all():
        raise invalid("matrix", given, "real and finite")
    if matrix.shape in ((rank, rank + 1), (rank + 1, rank + 1)):
        if len(matrix) > rank and matrix[rank].tolist() != [0] * rank + [1]:
            raise invalid("the last row of a homogeneous matrix", matrix[rank].tolist(), str([0] * rank + [1]))
        matrix, offset = matrix[:rank, :rank], matrix[:rank, rank]
    if not output_rank or (matrix.shape != (rank, output_rank) and not matrix.shape == (rank,) == (output_rank,)):
        raise Refused(f"matrix must map the output's {output_rank} axes to the input's {rank}; got {np.shape(given)}")
    return matrix, np.array(per_axis("offset", offset, rank), np.float64)
