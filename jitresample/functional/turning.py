"""Resizes arrays whose rows do not lie along their last resampled axis, such as those in Fortran order.

The engine gets views in which they do. Where the two arrays disagree, the smaller one goes through a copy.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ..model.dtypes import Array
from ..model.machine import Machine
from ..pd.axes import memory_order
from ..pd.resize.request import Arithmetic
from ..pd.transpose import plan_transpose
from ..runtime.launch import Job
from .frames import NewArray, frame_of

#: From an order of the resampled axes that would suit an array, to one that will do and its arithmetic; or None.
Turner = Callable[[tuple[int, ...]], tuple[tuple[int, ...], Arithmetic] | None]


class _Copy(NamedTuple):
    temporary: NewArray
    job: Job


class Turn:
    """For arrays whose axes are (n, c, *resampled). The engine is to take the resampled ones in `order`."""

    def __init__(
        self, src: Array, dst: Array, turner: Turner, machine: Machine, threads: int | None, reads_dst: bool = False
    ) -> None:
        larger_first = sorted([src, dst], key=lambda array: -array.nbytes)
        wanted = [memory_order(array.shape[2:], array.strides[2:]) for array in larger_first]
        self.order, self.arithmetic = next(filter(None, map(turner, [*wanted, tuple(range(src.ndim - 2))])))
        self._axes = (0, 1, *[2 + axis for axis in self.order])

        def copy(array: Array, is_read: bool) -> _Copy | None:
            view = frame_of(array.transpose(self._axes))
            *_, second, finest = memory_order(view.shape, view.strides)
            if (second if finest == 1 else finest) == array.ndim - 1 or view.shape[-1] == 1 or not view.strides[-1]:
                return None
            letters = "nc" + "dhw"[2 - array.ndim :]
            temporary = NewArray.of(dict(zip(letters, view.shape, strict=True)), letters, array.dtype, finest == 1)
            strides = [view.strides, temporary.frame().strides][:: 1 if is_read else -1]
            plan = partial(plan_transpose, view.shape, strides[0], strides[1], array.itemsize)
            return _Copy(temporary, Job(plan, machine, threads, "a change in the order of axes"))

        self._before, self._after = copy(src, is_read=True), copy(dst, is_read=False)
        self._filling = copy(dst, is_read=True) if reads_dst else None

    def run(self, src: Array, dst: Array, resize: Callable[[Array, Array], object]) -> None:
        src, dst = src.transpose(self._axes), dst.transpose(self._axes)
        if self._before:
            self._before.job.run(src, src := self._before.temporary.make())
        result = self._after.temporary.make() if self._after else dst
        if self._filling:
            self._filling.job.run(dst, result)
        resize(src, result)
        if self._after:
            self._after.job.run(result, dst)


def needs_turn(sizes: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the batch, the depth or the height is finer than the width. Both have the order n, c, d, h, w."""
    (n, _, d, h, w), (batch, _, depth, height, width) = map(abs, strides), sizes
    return width > 1 and ((0 < h < w and height > 1) or (0 < d < w and depth > 1) or (0 < n < w and batch > 1))


def viewer(axes: str, letters: str) -> Callable[[Array], Array]:
    """What shows an array with `axes` as one with `letters`, which may have more."""
    added = [axis for axis in letters if axis not in axes]
    index, order = (..., *[None] * len(added)), list(map([*axes, *added].index, letters))
    return lambda array: array[index].transpose(order)
