"""The namespace `m` in which the formulas of resizing take Python numbers and NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

floor, ceil = np.floor, np.ceil


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """One condition leaves a Python number as it is, however large."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def minimum(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if isinstance(a, np.ndarray) else min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if isinstance(a, np.ndarray) else max(a, b)


def as_f32(x: Any) -> Any:
    """The nearest float32, as a float64."""
    return x.astype(np.float32).astype(np.float64) if isinstance(x, np.ndarray) else float(np.float32(x))


def as_f64(x: Any) -> Any:
    return np.asarray(x, np.float64)


def divide(numerators: Any, divisor: Any) -> tuple[Any, Any]:
    """The floor of each quotient, and its remainder. Both are exact for integers, and if `Axis.is_exact`."""
    floors = np.floor(numerators / divisor) if numerators.dtype == np.float64 else numerators // divisor
    return as_f64(floors), numerators - floors * divisor


def lookup(numbers: Sequence[float], indices: Any) -> Any:
    return np.array(numbers)[indices.astype(np.int64)]


def progression(outputs: Any, first: Any, step: Any, skipped: Any = 0) -> Any:
    """For each output, `first` with `step` added that many times and `skipped` more, each time with a rounding."""
    terms = np.full(int(skipped) + len(outputs), step, np.float64)
    terms[0] = first
    return np.add.accumulate(terms)[int(skipped) :]
