"""Zooms and shifts along some axes, as tables of the resize engine where those can express them."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...functional.resizers import Resizer
from ...model.borders import SCIPY_MODES, Border, Fold
from ...model.dtypes import Array, DType, parse_dtype, working_float
from ...model.geometry import Axis
from ...model.precision import Precision
from ...pd import memo
from ...pd.resize.request import FASTEST, Arithmetic
from ...runtime.environment import isa_setting
from .batches import batches
from .splines import Spline
from .tables import SplineRule

# Further out, a table's float64 arithmetic would not find the sample that a tap stands for.
_FARTHEST = 2.0**50


def resize(spline: Spline, src: Array, dst: Array, lines: Mapping[int, Axis]) -> None:
    """`lines` has the axes to resample in ascending order, each as `SplineRule` reads it."""
    axes = list(lines)
    if all(_gives_samples(spline, line) for line in lines.values()):
        spline = spline._replace(order=0)
    src, margin = spline.weighed(src, dst, axes)
    placed = tuple([Axis(src.shape[axis], *line[1:]) for axis, line in lines.items()])
    rule = _rule(spline.order, spline.mode, margin)
    if not all(_is_banded(rule, line) for line in placed):
        before, after, scale = np.array(placed).T[2:5]
        spline.sample(src, margin, dst, axes, np.diag(scale), after, before)
        return
    for source, result, letters in batches(src, dst, axes, wants_planes=False):
        _resizer(rule, letters, src.dtype, dst.dtype, isa_setting()).run(source, placed, result)
    for axis, line in zip(axes, placed, strict=True):
        for outputs in _outside(rule, line):
            spline.fill(dst.swapaxes(0, axis)[outputs])


def _gives_samples(spline: Spline, line: Axis) -> bool:
    """Past a margin, SciPy's result is only near the sample that the border gives."""
    is_whole = line.scale == 1 and (line.start + line.stop) % 1 == 0
    has_margin = spline.prefilters and spline.border in (Border.REPLICATE, Border.CONSTANT)
    return is_whole and not has_margin and spline.interpolates


def _is_banded(rule: SplineRule, line: Axis) -> bool:
    """Whether each output is a mean of adjacent samples, or else fill."""
    low, high = sorted([rule.positions(line, 0), rule.positions(line, line.size_out - 1)])
    if rule.picks or rule.border not in (Border.CONSTANT, Border.WRAP):
        return bool(-_FARTHEST < low <= high < _FARTHEST)
    reach = (rule.degree - 1) / 2
    return bool(reach <= low <= high <= line.size_in - 1 - reach)


def _outside(rule: SplineRule, line: Axis) -> Iterator[slice]:
    """The outputs at each end that are fill, if there are any."""
    if rule.fold is not Fold.DROP and rule.border is not Border.CONSTANT:
        return

    def side(output: int) -> int:
        """-1 before the source in the order of the outputs, 0 within it, and 1 after it."""
        at, size = rule.positions(line, output), line.size_in
        below, above = (at < 0, at > size - 1) if rule.fold else (at + 0.5 < 0, at + 0.5 >= size)
        return int(below - above if line.scale < 0 else above - below)

    outputs = range(line.size_out)
    if side(0) < 0:
        yield slice(bisect_left(outputs, 0, key=side))
    if side(outputs[-1]) > 0:
        yield slice(bisect_left(outputs, 1, key=side), None)


@memo.kinds
def _rule(order: int, mode: str, margin: int) -> SplineRule:
    return SplineRule(order, *SCIPY_MODES[mode], margin)


@memo.kinds
def _resizer(rule: SplineRule, letters: str, src: np.dtype[Any], dst: np.dtype[Any], _isa_setting: object) -> Resizer:
    src_dtype, dst_dtype = parse_dtype("src", src), parse_dtype("dst", dst)
    arithmetic = FASTEST if rule.picks else Arithmetic(_precision(src_dtype, dst_dtype))
    return Resizer(rule, letters, src, arithmetic, name="input", out_dtype=dst_dtype)


def _precision(src: DType, dst: DType) -> Precision | None:
    """Fixed point is accurate enough only for 8-bit results, and of the rest only settled sums agree among ISAs."""
    if dst.is_byte:
        return None if src.is_byte else Precision.SETTLED
    return Precision.F64 if src.is_label or working_float(src, dst) is DType.F64 else Precision.F32
