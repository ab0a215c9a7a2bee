"""The rule and the arithmetic with which `preprocess` gives another library's resize."""

from dataclasses import replace
from typing import NamedTuple

from . import opencv_rules, pillow_rules
from .dtypes import DType
from .options import Algorithm, Match
from .precision import Precision
from .rules import AxisRule, Part, Rule

#: Pillow's and OpenCV's counterpart of each filter.
COUNTERPARTS = {
    Algorithm.NEAREST: (pillow_rules.NEAREST, opencv_rules.NEAREST),
    Algorithm.LINEAR: (pillow_rules.BILINEAR, opencv_rules.LINEAR),
    Algorithm.CUBIC: (pillow_rules.BICUBIC, opencv_rules.CUBIC),
    Algorithm.LANCZOS: (pillow_rules.LANCZOS, opencv_rules.LANCZOS4),
    Algorithm.AREA: (pillow_rules.BOX, opencv_rules.SHRINKING_AREA),
}

#: The one choice that a library makes from the sizes: whether Pillow does the height last, or OpenCV's area enlarges.
#: It is None where pixels are only copied.
Case = bool | None


class Method(NamedTuple):
    rule: Rule
    precision: Precision | None = None
    height_last: bool | None = None


def case_of(match: Match, algorithm: Algorithm, image: tuple[int, int], fitted: tuple[int, int]) -> Case:
    if image == fitted:
        return None
    if match is Match.PILLOW:
        return algorithm is Algorithm.NEAREST or pillow_rules.pillow_order().height_last(*image, *fitted)
    return algorithm is Algorithm.AREA and (fitted[0] > image[0] or fitted[1] > image[1])


def method_of(match: Match | None, ours: AxisRule, dtype: DType, case: Case) -> Method:
    if case is None:
        return Method(replace(ours, algorithm=Algorithm.NEAREST))
    if match is None:
        return Method(ours)
    resample, opencv_rule = COUNTERPARTS[ours.algorithm]
    if match is Match.OPENCV:
        return Method(Part(opencv_rules.ENLARGING_AREA if case else opencv_rule))
    rule, precision = pillow_rules.rule_of(resample, dtype is DType.U16), pillow_rules.PRECISIONS.get(dtype)
    return Method(Part(rule)) if rule.picks or precision is None else Method(Part(rule), precision, case)
