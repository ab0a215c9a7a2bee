"""OpenCV's maps, matrices and border values, as the engine takes them."""

import math
import struct

import numpy as np

from ...functional.frames import readable
from ...model.arrays import converted
from ...model.dtypes import Array, parse_dtype
from ...model.errors import InvalidArgument
from ...model.parsing import invalid, is_sequence, sequence
from .._shared.fill import parse_fill

# A fixed-point map holds whole pixels, and beside them an index into a table of 32 x 32 fractions.
_FRACTIONS = 32
_SCALAR_CHANNELS = 4
# Half of it is still exact in a float32 position up to 32768.
_FINEST_FRACTION = 2**-8
_FLOAT64 = np.dtype(np.float64)
_pack_six = struct.Struct("6d").pack


def map_of(map1: object, map2: object, *, relative: bool, nearest: bool) -> Array:
    """Any of OpenCV's forms of a map as one array of (x, y)."""
    first = readable("map1", map1)
    if map2 is None and not relative and first.shape[2:] == (2,) and first.dtype == np.float32 and first.size:
        return first
    second = np.empty(0) if map2 is None else readable("map2", map2)
    first, second = (each[..., 0] if each.shape[2:] == (1,) else each for each in (first, second))
    is_pairs = first.shape[2:] == (2,)
    if is_pairs and first.dtype == np.float32 and not second.size:
        points = first
    elif first.ndim == 2 and first.shape == second.shape and first.dtype == second.dtype == np.float32:
        points = np.array([first, second]).transpose(1, 2, 0)
    elif is_pairs and first.dtype == np.int16 and not second.size:
        points = first.astype(np.float32)
    elif is_pairs and first.dtype == np.int16 and second.shape == first.shape[:2] and second.dtype.kind in "iu":
        fractions = np.stack([second % _FRACTIONS, second // _FRACTIONS % _FRACTIONS], axis=-1) / _FRACTIONS
        points = (first + (fractions >= 0.5 if nearest else fractions)).astype(np.float32)
    else:
        raise InvalidArgument(
            "map1 and map2 must be two float32 planes, float32 (x, y) pairs and None, or the result of "
            f"convertMaps; got {first.dtype} {first.shape} and {second.dtype} {second.shape}"
        )
    if points.size == 0:
        raise invalid("the shape of map1", first.shape, "not empty")
    if relative:
        return points + np.indices(points.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
    return points


def matrix_of(given: object, rows: int, invert: bool, ties_up: bool) -> Array:
    """The matrix from output to source pixels."""
    try:
        matrix = given if type(given) is np.ndarray else converted("M", given)
    except InvalidArgument:
        raise
    except (TypeError, ValueError, MemoryError):
        matrix = np.empty(0)
    if matrix.shape != (rows, 3) or not (matrix.dtype is _FLOAT64 or matrix.dtype.kind in "fiu"):
        raise invalid("M", given, f"a {rows}x3 matrix of real numbers")
    if not (invert or ties_up):
        return np.asarray(matrix, _FLOAT64, "C")
    # On so few numbers, Python's arithmetic takes less time than any call of NumPy's.
    numbers = (matrix if matrix.dtype is _FLOAT64 else matrix.astype(_FLOAT64)).tolist()
    if rows == 3:
        return np.array(_inverse(*numbers), _FLOAT64)
    (a, b, c), (d, e, f) = numbers
    if invert:
        scale = 1 / determinant if (determinant := a * e - b * d) else 0
        c, f = (b * f - c * e) * scale, (c * d - a * f) * scale
        a, e = e * scale, a * scale
        b, d = -b * scale, -d * scale
    if ties_up:
        c, f = _nudged(a, b, c), _nudged(d, e, f)
    return np.ndarray((2, 3), _FLOAT64, _pack_six(a, b, c, d, e, f))


def _inverse(*rows: list[float]) -> list[list[float]]:
    """Cofactors keep a whole-pixel shift or a right angle exact. As in OpenCV, a singular matrix gives zeros."""
    (a, b, c), (d, e, f), (g, h, i) = rows
    adjugate = [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]
    determinant = a * adjugate[0][0] + b * adjugate[1][0] + c * adjugate[2][0]
    scale = 1 / determinant if determinant else 0
    return [[x * scale, y * scale, z * scale] for x, y, z in adjugate]


def _nudged(across: float, down: float, shift: float) -> float:
    """With its two usual borders, `warpAffine` rounds a tie up, and the engine to even.

    Ties come in numbers only where all positions are simple fractions. Half of the finest one moves no other.
    """
    is_simple = across % _FINEST_FRACTION == down % _FINEST_FRACTION == shift % _FINEST_FRACTION == 0
    return shift + _FINEST_FRACTION / 2 if is_simple else shift


def fill_of(given: object, numpy_dtype: object, pixel: tuple[int, ...]) -> float | tuple[float, ...]:
    """A `Scalar` has four numbers and pads with zeros, so one number fills only the first channel."""
    if given is None or (type(given) is int and given == 0):
        return 0
    allowed = f"up to {_SCALAR_CHANNELS} numbers"
    items = sequence("borderValue", given, allowed, _SCALAR_CHANNELS) if is_sequence(given) else (given,)
    dtype = parse_dtype("the dtype of src", numpy_dtype)
    values = [parse_fill("borderValue", each, dtype) for each in items]
    values += [0] * (_SCALAR_CHANNELS - len(values))
    return tuple([values[channel % _SCALAR_CHANNELS] for channel in range(math.prod(pixel))])
