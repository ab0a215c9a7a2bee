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
    #: What fills it before the resize, and what copies it back after.
    before: Job | None
    after: Job | None


class Turn:
    """For arrays whose axes are (n, c, *resampled). The engine is to take the resampled ones in `order`."""

    def __init__(
        self, arrays: Sequence[Array], turner: Turner, machine: Machine, threads: int | None, reads_dst: bool = False
    ) -> None:
        """`arrays` are the source and the destination, and then any masks of theirs. These keep their strides alike."""
        larger_first = sorted(arrays[:2], key=lambda array: -array.nbytes)
        wanted, rank = [memory_order(each.shape[2:], each.strides[2:]) for each in larger_first], arrays[0].ndim - 2
        self.order, self.arithmetic = next(filter(None, map(turner, [*wanted, tuple(range(rank))])))
        self._axes = (0, 1, *[2 + axis for axis in self.order])

        def copy(array: Array, is_written: bool) -> _Copy | None:
            view = frame_of(array.transpose(self._axes))
            *_, second, finest = memory_order(view.shape, view.strides)
            if (second if finest == 1 else finest) == array.ndim - 1 or view.shape[-1] == 1 or not view.strides[-1]:
                return None
            letters = "nc" + "dhw"[-rank:]
            temporary = NewArray.of(dict(zip(letters, view.shape, strict=True)), letters, array.dtype, finest == 1)

            def job(src: Sequence[int], dst: Sequence[int]) -> Job:
                plan = partial(plan_transpose, view.shape, src, dst, array.itemsize)
                return Job(plan, machine, threads, "a change in the order of axes")

            before = job(view.strides, temporary.frame().strides) if reads_dst or not is_written else None
            return _Copy(temporary, before, job(temporary.frame().strides, view.strides) if is_written else None)

        self._copies = [copy(array, is_written=number % 2 == 1) for number, array in enumerate(arrays)]

    def run(self, arrays: Sequence[Array], resize: Callable[..., object]) -> None:
        views = [array.transpose(self._axes) for array in arrays]
        turned = [copy.temporary.make() if copy else view for copy, view in zip(self._copies, views, strict=True)]
        for copy, view, temporary in zip(self._copies, views, turned, strict=True):
            if copy and copy.before:
                copy.before.run(view, temporary)
        resize(*turned)
        for copy, view, temporary in zip(self._copies, views, turned, strict=True):
            if copy and copy.after:
                copy.after.run(temporary, view)


def needs_turn(sizes: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the batch, the depth or the height is finer than the width. Both have the order n, c, d, h, w."""
    (n, _, d, h, w), (batch, _, depth, height, width) = map(abs, strides), sizes
    return width > 1 and ((0 < h < w and height > 1) or (0 < d < w and depth > 1) or (0 < n < w and batch > 1))


def viewer(axes: str, letters: str) -> Callable[[Array], Array]:
    """What shows an array with `axes` as one with `letters`, which may have more."""
    added = [axis for axis in letters if axis not in axes]
    index, order = (..., *[None] * len(added)), list(map([*axes, *added].index, letters))
    return lambda array: array[index].transpose(order)
