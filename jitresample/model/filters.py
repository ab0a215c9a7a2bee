"""Interpolation filters. Resizing tabulates them, and sampling evaluates the same pieces in registers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .dtypes import Array
from .options import Algorithm

DEFAULT_CUBIC_A = -0.75
ANTIALIAS_CUBIC_A = -0.5


@dataclass(frozen=True)
class Filter:
    """The weight of a sample by its distance. It is zero beyond `radius`."""

    radius: float
    weight: Callable[[Array], Array]


#: An even function as a polynomial for each unit interval of the distance. Each takes arrays or kernel values.
Pieces = tuple[Callable[[Any], Any], ...]

LINEAR_PIECES: Pieces = (lambda t: 1 - t,)


def cubic_pieces(a: float) -> Pieces:
    """Keys' cubic, whose slope at distance 1 is `a`. Both pieces are exactly zero there."""
    return (lambda t: (t - 1) * (((a + 2) * t - 1) * t - 1), lambda t: a * (t - 1) * (t - 2) * (t - 2))


def piecewise(pieces: Pieces) -> Filter:
    def weight(distance: Array) -> Array:
        t = np.minimum(np.abs(distance), len(pieces))
        weights: Array = pieces[-1](t)
        for index in reversed(range(len(pieces) - 1)):
            weights = np.where(t < index + 1, pieces[index](t), weights)
        return weights

    return Filter(len(pieces), weight)


LINEAR = piecewise(LINEAR_PIECES)


def cubic(a: float) -> Filter:
    return piecewise(cubic_pieces(a))


def lanczos(lobes: int) -> Filter:
    def weight(t: Array) -> Array:
        # sin(pi * t) is not quite zero at whole t in floating point.
        vanishes = (np.abs(t) >= lobes) | ((t == np.rint(t)) & (t != 0))
        return np.where(vanishes, 0.0, np.sinc(t) * np.sinc(t / lobes))

    return Filter(lobes, weight)


def overlap(width: float) -> Filter:
    """How much of a source pixel lies in an output pixel that is `width` source pixels wide."""
    radius, most = (width + 1) / 2, min(width, 1)

    def weight(t: Array) -> Array:
        shared = np.minimum(radius - np.abs(t), most)
        # Pixels that only touch must not become a tap through a rounding error.
        return np.where(shared > min(radius * 2**-50, most / 4), shared, 0.0)

    return Filter(radius, weight)


def of(algorithm: Algorithm, cubic_a: float) -> Filter:
    """The filter of an algorithm that has one fixed shape."""
    return {Algorithm.LINEAR: LINEAR, Algorithm.CUBIC: cubic(cubic_a), Algorithm.LANCZOS: lanczos(3)}[algorithm]
