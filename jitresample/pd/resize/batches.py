"""Plans the way of one image into its place in a batch: a resize, and for a letterbox the two bars."""

from typing import NamedTuple

import numpy as np

from ...model.dtypes import DType, working_float
from ...model.fitting import centred, fitted_size
from ...model.geometry import Axis
from ...model.machine import Machine
from ...model.memory import MemoryDesc
from ...model.options import Algorithm, Fit
from ...model.post_ops import PlannedPostOp
from ...model.rules import AxisRule
from ...specs.launch import Plan
from ..memo import memoised
from ..output import Destination
from ..tensors import Tensor
from .plan import plan_resize
from .request import Resize
from .taps import AxisTaps, axis_taps, picked

# No weight of these is negative, so their results stay within the range of the source.
_WITHIN_RANGE = (Algorithm.NEAREST, Algorithm.LINEAR, Algorithm.AREA)


class Crop(NamedTuple):
    tensor: Tensor
    size: tuple[int, int]


class BatchPlanner:
    def __init__(
        self,
        rule: AxisRule,
        fit: Fit,
        size: tuple[int, int],
        channels: int,
        dst: Tensor,
        sources: dict[DType, bool],
    ) -> None:
        """`sources` tells for each source type whether it is normalised.

        After the destination, the call has an array for each of these types, with three rows of one value per
        channel: the gain, the bias, and the fill in source units.
        """
        self._rule, self._fit, self._size, self._channels = rule, fit, size, channels
        self._dst = dst
        self._destinations: dict[DType, Destination] = {}
        self._fills: dict[DType, Tensor] = {}
        for slot, (dtype, normalised) in enumerate(sources.items(), 1):
            row = MemoryDesc((1, channels, 1, 1), working_float(dtype, dst.dtype))
            gains, biases, fills = (Tensor.of(slot, row)._replace(origin=each * channels) for each in range(3))
            normalise = Destination(dst, (PlannedPostOp("gain and bias", operands=(row, row)),), (gains, biases))
            self._destinations[dtype], self._fills[dtype] = (normalise if normalised else Destination(dst), fills)

    def plan(self, crops: list[Crop], machine: Machine) -> Plan:
        parts = [part for index, crop in enumerate(crops) for part in self._parts(index, crop)]
        return Plan((), (tuple([task for part in parts for task in plan_resize(part, machine)]),))

    def _parts(self, index: int, crop: Crop) -> list[Resize]:
        image, (rows, columns), fitted = (crop.tensor, self._size, fitted_size(crop.size, self._size, self._fit))
        height = _visible_taps(self._rule, crop.size[0], fitted[0], rows)
        width = _visible_taps(self._rule, crop.size[1], fitted[1], columns)
        top, left = centred(height.size_out, rows), centred(width.size_out, columns)
        parts = [self._part(image.dtype, image, index, top, left, height, width)]
        if self._fit is Fit.LETTERBOX:
            bottom, right = top + height.size_out, left + width.size_out
            above, below = (0, 0, top, columns), (bottom, 0, rows - bottom, columns)
            for y, x, *bar in (above, below, (0, 0, rows, left), (0, right, rows, columns - right)):
                if all(bar):
                    parts.append(self._part(image.dtype, self._fills[image.dtype], index, y, x, *map(_repeated, bar)))
        return parts

    def _part(self, dtype: DType, src: Tensor, index: int, y: int, x: int, *axes: AxisTaps) -> Resize:
        """Resizes `src`, which is an image of `dtype` or the fill that goes with one, to its place in the batch."""
        dst, origin = (
            self._clamped(self._destinations[dtype], src.dtype),
            index * self._dst.n + y * self._dst.h + x * self._dst.w,
        )
        return Resize(1, self._channels, src, dst._replace(tensor=self._dst._replace(origin=origin)), axes)

    def _clamped(self, dst: Destination, src: DType) -> Destination:
        """Holds what overshoots to the range of an integer source, unless the conversion does that already."""
        if src.is_float or self._rule.algorithm in _WITHIN_RANGE or (dst.tensor.dtype is src and not dst.post_ops):
            return dst
        return dst._replace(post_ops=(PlannedPostOp("clip", src.limits), *dst.post_ops))


def _visible_taps(rule: AxisRule, size_in: int, fitted: int, frame: int) -> AxisTaps:
    """The table of those of `fitted` outputs that lie in the frame."""
    if fitted <= frame:
        return axis_taps(rule, Axis.of(size_in, fitted))
    first = -centred(fitted, frame)
    return axis_taps(rule, Axis(size_in, frame, first * size_in, (first + frame) * size_in, denominator=fitted))


@memoised
def _repeated(count: int) -> AxisTaps:
    return picked(1, np.zeros(count, np.int64))
