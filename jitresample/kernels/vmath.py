"""Mathematics on float vectors: the namespace `m` of the formulas in `model/`."""

from .lang import Value
from .lang.ops import fma, maximum, minimum, where

__all__ = ["constant", "fma", "maximum", "minimum", "where"]


def constant(number: float, like: Value) -> Value:
    return like.k.constant(number, like.dtype, like.lanes)
