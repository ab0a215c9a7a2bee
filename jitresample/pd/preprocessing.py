"""Plans the way of one image into its place in a batch: a resize, and for a letterbox the two bars."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..model.fitting import centred, fitted_size
from ..model.isa import Isa
from ..model.options import Algorithm, Fit
from ..model.plans import Task
from ..model.post_ops import Step
from .memo import memoised
from .output import Destination
from .resampling import Resize, plan_resize
from .taps import AxisRule, AxisTaps, axis_taps, mirrored, picked
from .tensors import Tensor


class Batch(NamedTuple):
    """What the images of one type in a batch share."""

    isa: Isa
    rule: AxisRule
    fit: Fit
    size: tuple[int, int]
    channels: int
    #: The first image's place, with the post-ops that normalise.
    dst: Destination
    #: One pixel in source units.
    fill: Tensor


@lru_cache(maxsize=128)
def plan_image(
    batch: Batch, index: int, image: Tensor, size: tuple[int, int], flip: bool
) -> tuple[Task, ...]:
    fitted = fitted_size(size, batch.size, batch.fit)
    height, width = (_visible_taps(batch.rule, size[axis], fitted[axis], batch.size[axis]) for axis in (0, 1))
    top, left = (max(centred(fitted[axis], batch.size[axis]), 0) for axis in (0, 1))

    def plan(
        src: Tensor, y: int, x: int, axes: tuple[AxisTaps, AxisTaps], first: tuple[Step, ...] = ()
    ) -> tuple[Task, ...]:
        out, steps, operands, _ = batch.dst
        dst = Destination(out._replace(origin=index * out.n + y * out.h + x * out.w), first + steps, operands)
        return plan_resize(Resize(1, batch.channels, src, dst, axes), batch.isa)

    # Without post-ops, the conversion to the source's own type saturates already.
    overshoots = batch.rule.algorithm in (Algorithm.CUBIC, Algorithm.LANCZOS) and not image.dtype.is_float
    clamps = overshoots and (bool(batch.dst.steps) or batch.dst.tensor.dtype is not image.dtype)
    clamp = (Step("clip", image.dtype.limits),) if clamps else ()
    if flip:
        # The image is flipped before it is fitted, so an odd cropped pixel comes from the other side.
        width = mirrored(
            _visible_taps(batch.rule, size[1], fitted[1], batch.size[1], True)
            if fitted[1] > batch.size[1]
            else width
        )
    tasks = plan(image, top, left, (height, width), clamp)
    if batch.fit is Fit.LETTERBOX:
        (rows, columns), bottom, right = batch.size, top + height.size_out, left + width.size_out
        bars = [
            (0, 0, top, columns),
            (bottom, 0, rows - bottom, columns),
            (0, 0, rows, left),
            (0, right, rows, columns - right),
        ]
        for y, x, bar_height, bar_width in bars:
            if bar_height and bar_width:
                tasks += plan(batch.fill, y, x, (_repeated(bar_height), _repeated(bar_width)))
    return tasks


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
