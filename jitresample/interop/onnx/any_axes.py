"""Resizes any axes of an array of any rank."""

import itertools
import math
from typing import Any

import numpy as np

from ...functional.resizers import Resizer
from ...model import maths
from ...model.dtypes import Array, DType, working_float
from ...model.geometry import Axis
from ...model.rules import Rule
from ...pd import memo
from ...pd.resize.taps import axis_taps
from ...runtime.environment import isa_setting


def along_any_axes(x: Array, rule: Rule, axes: list[Axis], dtype: DType) -> Array:
    """One call of the engine where its five axes can express the resize, and otherwise two axes at a time."""
    are_kept = [bool(rule.keeps(maths, axis)) for axis in axes]
    touched = [(index, axis) for index, axis in enumerate(axes) if not are_kept[index]]
    fits_one_call = len(touched) == 3 and sum(is_kept for is_kept, _ in itertools.groupby(are_kept)) <= 2
    if len(touched) > 2 and not fits_one_call:
        between = dtype if all(axis_taps(rule, axis).picks for _, axis in touched) else working_float(dtype)
        while len(touched) > 2:
            x, touched = _along(x, rule, dict(touched[:2]), between), touched[2:]
    return _along(x, rule, dict(touched), dtype) if touched else x.astype(dtype.numpy, "C")


def _along(x: Array, rule: Rule, touched: dict[int, Axis], dtype: DType) -> Array:
    """Neighbouring axes that keep their size act as one."""
    shape: list[int] = []
    axes: list[Axis | None] = []
    for index, indices in itertools.groupby(range(x.ndim), lambda index: index if index in touched else -1):
        shape.append(math.prod([x.shape[each] for each in indices]))
        axes.append(touched.get(index))
    resizer = _resizer(rule, tuple([axis is None for axis in axes]), x.dtype, dtype, isa_setting())
    spatial = [
        axis or rule.whole(size, size)
        for axis, size, letter in zip(axes, shape, resizer.axes, strict=True)
        if letter in "dhw"
    ]
    y: Array = resizer.run(x.reshape(shape), tuple(spatial))
    return y.reshape([touched[index].size_out if index in touched else size for index, size in enumerate(x.shape)])


@memo.kinds
def _resizer(rule: Rule, are_kept: tuple[bool, ...], src: np.dtype[Any], dst: DType, _isa_setting: object) -> Resizer:
    """The last two axes that keep their size become the channels and the batch."""
    letters = dict(zip([index for index, is_kept in enumerate(are_kept) if is_kept][::-1], "cn", strict=False))
    spatial = [index for index in range(len(are_kept)) if index not in letters]
    letters.update(zip(spatial, "dhw"[-len(spatial) :], strict=True))
    return Resizer(rule, "".join([letters[index] for index in range(len(are_kept))]), src, name="X", out_dtype=dst)
