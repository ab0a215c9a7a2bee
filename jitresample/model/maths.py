"""The namespace `m` in which the formulas of resizing take Python numbers and NumPy arrays."""

from typing import Any

import numpy as np

floor = np.floor


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """One condition leaves a Python number as it is, however large."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def minimum(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if isinstance(a, np.ndarray) else min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if isinstance(a, np.ndarray) else max(a, b)
