"""Plans the way of one image into its place in a batch: a resize, and for a letterbox the two bars."""

from fractions import Fraction

import numpy as np

from ..model.fitting import centred, fitted_size
from ..model.isa import Isa
from ..model.options import Algorithm, Fit
from ..model.plans import Task
from ..model.post_ops import Step
from .memo import memoised
from .output import Destination
from .resampling import ResizePlanner
from .taps import AxisRule, AxisTaps, axis_taps, identity, mirrored, picked
from .tensors import Tensor

_MAX_PLANNERS = 8


class BatchPlanner:
    """Plans the images of one type in a batch."""

    def __init__(
        self,
        isa: Isa,
        rule: AxisRule,
        fit: Fit,
        size: tuple[int, int],
        channels: int,
        dst: Destination,
        fill: Tensor,
    ) -> None:
        """`dst` is the whole batch, with the post-ops that normalise. `fill` is one pixel in source units."""
        self._isa, self._rule, self._fit, self._size, self._channels = isa, rule, fit, size, channels
        self._dst, self._fill, self._one_slice = dst, fill, identity(1)
        self._bars = ResizePlanner(isa, channels, fill, dst)
        self._by_strides: dict[tuple[int, int], ResizePlanner] = {}

    def tasks(self, index: int, image: Tensor, size: tuple[int, int], flip: bool) -> list[Task]:
        (rows, columns), (fitted_rows, fitted_columns) = self._size, fitted_size(size, self._size, self._fit)
        height = _visible_taps(self._rule, size[0], fitted_rows, rows)
        # The image is flipped before it is fitted, so an odd cropped pixel comes from its other side.
        width = _visible_taps(self._rule, size[1], fitted_columns, columns, from_end=flip)
        top, left = centred(height.size_out, rows), centred(width.size_out, columns)
        axes = (self._one_slice, height, mirrored(width) if flip else width)
        tasks = [self._planner(image).task(1, image, self._origin(index, top, left), axes)]
        if self._fit is Fit.LETTERBOX:
            bottom, right = top + height.size_out, left + width.size_out
            above, below = (0, 0, top, columns), (bottom, 0, rows - bottom, columns)
            for y, x, *bar in (above, below, (0, 0, rows, left), (0, right, rows, columns - right)):
                if all(bar):
                    repeats = (self._one_slice, *map(_repeated, bar))
                    tasks.append(self._bars.task(1, self._fill, self._origin(index, y, x), repeats))
        return tasks

    def _origin(self, index: int, y: int, x: int) -> int:
        out = self._dst.tensor
        return index * out.n + y * out.h + x * out.w

    def _planner(self, image: Tensor) -> ResizePlanner:
        planner = self._by_strides.get((image.w, image.c))
        if planner is None:
            dst = self._dst
            overshoots = (
                self._rule.algorithm in (Algorithm.CUBIC, Algorithm.LANCZOS) and not image.dtype.is_float
            )
            # Without post-ops, the conversion to the source's own type saturates already.
            if overshoots and (dst.steps or dst.tensor.dtype is not image.dtype):
                dst = dst._replace(steps=(Step("clip", image.dtype.limits), *dst.steps))
            planner = ResizePlanner(self._isa, self._channels, image, dst)
            # Planar and transposed images have other strides at each size, and would pile up.
            if len(self._by_strides) < _MAX_PLANNERS:
                self._by_strides[image.w, image.c] = planner
        return planner


def _visible_taps(rule: AxisRule, size_in: int, fitted: int, frame: int, from_end: bool = False) -> AxisTaps:
    """The table of those of `fitted` outputs that lie in the frame."""
    if fitted <= frame:
        return axis_taps(rule, size_in, fitted, None)
    skipped = -centred(fitted, frame)
    return _cropped_taps(rule, size_in, fitted, fitted - frame - skipped if from_end else skipped, frame)


@memoised
def _cropped_taps(rule: AxisRule, size_in: int, fitted: int, first: int, count: int) -> AxisTaps:
    step = Fraction(size_in, fitted)
    return axis_taps(rule, size_in, count, (first * step, (first + count) * step))


@memoised
def _repeated(count: int) -> AxisTaps:
    return picked(1, np.zeros(count, np.int64))
