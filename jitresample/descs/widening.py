"""Antialiasing of an affine warp: the filter is stretched along the directions in which the matrix shrinks."""

from functools import lru_cache

import numpy as np

from ..model.dtypes import Array
from ..model.errors import TooLarge, Unsupported
from ..model.filters import ANTIALIAS_CUBIC_A, DEFAULT_CUBIC_A
from ..model.options import Algorithm
from ..specs.sampling.positions import MAX_WIDENED_SIDE, MAX_WIDENED_TAPS
from ..specs.sampling.stencils import TAPS

# A matrix that was rounded to float32 is this close to what it stands for: a turn, say, which shrinks nothing.
_NOISE = 2.0**-20
# Past this, every filter has too many taps. Its square is far from overflowing.
_HUGE = 2.0**40
# Keeps a whole number of taps from growing by one through the rounding of the stretch.
_JUST_BELOW_ONE = 1 - 2.0**-46


def require_affine(matrix: Array, what: str) -> None:
    if matrix.shape[-2:] == (3, 3) and (matrix[..., 2, :] != (0, 0, 1)).any():
        raise Unsupported(f"{what} needs an affine matrix; the last row of the 3x3 matrix is not (0, 0, 1)")


def widened(matrix: Array, algorithm: Algorithm, cubic_a: float | None) -> Array:
    """A valid matrix or stack, followed by the rows of its `Widening`; or as it is, if it shrinks nothing."""
    require_affine(matrix, "antialias")
    if algorithm not in (Algorithm.LINEAR, Algorithm.CUBIC):
        return matrix
    if matrix.ndim == 2:
        return _widened_alone(matrix.tobytes(), matrix.shape, algorithm, cubic_a)
    return _widened(matrix, algorithm, cubic_a)


@lru_cache(maxsize=64)
def _widened_alone(values: bytes, shape: tuple[int, ...], algorithm: Algorithm, cubic_a: float | None) -> Array:
    """One matrix often serves many frames or chunks, and a small warp takes less time than its analysis."""
    return _widened(np.frombuffer(values).reshape(shape), algorithm, cubic_a)


def _widened(matrix: Array, algorithm: Algorithm, cubic_a: float | None) -> Array:
    rank = matrix.shape[-1] - 1
    linear = matrix[..., :rank, :rank]
    # A matrix that is not finite has no position within the source.
    linear = np.where(np.isfinite(linear).all(axis=(-2, -1), keepdims=True), linear, 0).clip(-_HUGE, _HUGE)
    squares, directions = np.linalg.eigh(linear @ linear.swapaxes(-2, -1))
    shrinks = squares > (1 + _NOISE) ** 2
    if not shrinks.any():
        return matrix
    factors, back = np.sqrt(np.where(shrinks, squares, 1))[..., None, :], directions.swapaxes(-2, -1)
    stretch, squeeze = (directions * factors) @ back, (directions / factors) @ back
    diagonal = squeeze.diagonal(axis1=-2, axis2=-1)[..., None, :]
    if (np.abs(squeeze - diagonal * np.eye(rank)) <= _NOISE * diagonal.min(axis=-1, keepdims=True)).all():
        stretch, squeeze = np.eye(rank) / diagonal, diagonal

    taps = np.ceil(TAPS[algorithm] * np.abs(stretch).sum(axis=-1) * _JUST_BELOW_ONE)
    taps[..., 0] += taps[..., 0] % 2
    if taps.max() > MAX_WIDENED_SIDE or taps.prod(axis=-1).max() > MAX_WIDENED_TAPS:
        raise TooLarge(
            f"antialias takes up to {MAX_WIDENED_TAPS} samples for an output, and {MAX_WIDENED_SIDE} along an "
            f"axis; the matrix shrinks by {factors.max():.4g}, which needs more; resize the source first"
        )
    result = np.zeros((*matrix.shape[:-2], rank + 1 + squeeze.shape[-2], rank + 1))
    result[..., :rank, :] = matrix[..., :rank, :]
    result[..., rank, :rank] = taps
    result[..., rank + 1 :, :rank] = squeeze
    usual_a = np.where(shrinks.any(axis=-1), ANTIALIAS_CUBIC_A, DEFAULT_CUBIC_A)
    result[..., rank, rank] = usual_a if cubic_a is None else cubic_a
    return result
