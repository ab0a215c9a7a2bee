"""The source stages: what becomes of a sample before it is reduced, and the way back after it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..model.dtypes import DType
from ..specs.stages import FromPremultiplied, Premultiply, SourceStage, ToPremultiplied
from .lang import Value
from .lang.ops import minimum, where
from .lang.shuffles import shuffle


class Formulas(NamedTuple):
    """Each takes the stage's record and row values of the stage's precision, and returns such values."""

    forward: Callable[[Any, Value], Value]
    inverse: Callable[[Any, Value], Value]


def _premultiply(stage: Premultiply, levels: Value) -> Value:
    alpha, is_alpha = _alpha(stage, levels)
    product = levels * alpha + 128
    return where(is_alpha, levels, ((product >> 8) + product) >> 8)


def _divide_by_alpha(stage: Premultiply, levels: Value) -> Value:
    alpha, is_alpha = _alpha(stage, levels)
    # The quotient of such small integers is never within float32's error of a whole number that it is not.
    quotient = minimum((levels * 255).cast(DType.F32) / alpha.cast(DType.F32), 255)
    return where(is_alpha | (alpha == 0), levels, quotient.cast(DType.S32))


def _alpha(stage: Premultiply, pixels: Value) -> tuple[Value, Value]:
    """The alpha of each lane's pixel, and which lanes are alpha themselves."""
    last = stage.channels - 1
    alpha = shuffle(pixels, [lane | last for lane in range(pixels.lanes)])
    return alpha, (pixels.k.iota(pixels.lanes) & last) == last


SOURCE_STAGES: dict[type[SourceStage], Formulas] = {
    Premultiply: Formulas(_premultiply, _divide_by_alpha),
    ToPremultiplied: Formulas(lambda stage, x: _premultiply(stage, x.cast(DType.S32)).cast(x.dtype), lambda _, x: x),
    FromPremultiplied: Formulas(lambda _, x: x, _divide_by_alpha),
}
