"""Interpolation kernels as functions of the signed distance in source pixels."""

import numpy as np


def triangle(distance):
    return np.maximum(0.0, 1.0 - np.abs(distance))


def triangle_slope(distance):
    """The derivative from the right."""
    return np.select([distance < -1, distance < 0, distance < 1], [0.0, 1.0, -1.0], 0.0)


def cubic(distance, a=-0.75):
    t = np.abs(distance)
    inner = (a + 2) * t**3 - (a + 3) * t**2 + 1
    outer = a * (t**3 - 5 * t**2 + 8 * t - 4)
    return np.select([t < 1, t < 2], [inner, outer], 0.0)


def cubic_slope(distance, a=-0.75):
    t = np.abs(distance)
    inner = 3 * (a + 2) * t**2 - 2 * (a + 3) * t
    outer = a * (3 * t**2 - 10 * t + 8)
    return np.sign(distance) * np.select([t < 1, t < 2], [inner, outer], 0.0)


def lanczos(distance, lobes=3):
    # np.sinc is only nearly zero on the integers.
    is_zero = (np.abs(distance) >= lobes) | ((distance == np.rint(distance)) & (distance != 0))
    return np.where(is_zero, 0.0, np.sinc(distance) * np.sinc(distance / lobes))
