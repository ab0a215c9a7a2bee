"""An array's B-spline coefficients, for the one-call functions and the fronts."""

import math
from functools import partial
from typing import NamedTuple

from ..model.dtypes import Array, parse_dtype
from ..model.machine import Machine
from ..model.memory import element_strides
from ..model.prefilter import Prefilter
from ..pd import memo
from ..pd.prefilter import Samples, plan_prefilter
from ..runtime.cpu import choose_machine
from ..runtime.environment import isa_setting
from ..runtime.launch import Job
from ..specs.launch import Plan
from .frames import ALIGNED_FROM_BYTES, NewArray

_JOB_BYTES = 6000


class _Known(NamedTuple):
    job: Job
    result: NewArray

    @property
    def nbytes(self) -> int:
        """Its tables are shared and small. Counting them would take a third of the time of a new shape."""
        return _JOB_BYTES


def coefficients(
    src: Array, prefilter: Prefilter, axes: tuple[int, ...], threads: int | None = None, channel_axis: int | None = None
) -> Array:
    """A new dense array, whose axes lie in memory in the order of those of `src`.

    `axes` ascend, and none of them is empty. `channel_axis` is the one that has a fill for each index, if any has.
    """
    key = (prefilter, src.shape, src.strides, src.dtype, axes, threads, channel_axis, isa_setting())
    job, result = memo.find(key) or memo.keep(key, _prepared(src, prefilter, axes, threads, channel_axis))
    job.run(src, dst := result.make())
    return dst


def _prepared(
    src: Array, prefilter: Prefilter, axes: tuple[int, ...], threads: int | None, channel_axis: int | None
) -> _Known:
    src_dtype = parse_dtype("the dtype of the source", src.dtype)
    strides = element_strides("the source", src.shape, src.strides, src_dtype)
    samples = Samples(src_dtype, src.shape, strides, axes, {} if channel_axis is None else {channel_axis: 1})
    shape, order, dtype = samples.padded_shape(prefilter), samples.order, prefilter.coefficient_dtype(src_dtype)
    is_aligned = math.prod(shape) * dtype.size >= ALIGNED_FROM_BYTES
    transpose = tuple(map(order.index, range(src.ndim)))
    result = NewArray(tuple([shape[axis] for axis in order]), dtype.numpy, transpose, is_aligned)
    return _Known(Job(partial(_plan, prefilter, samples), choose_machine(), threads, prefilter), result)


def _plan(prefilter: Prefilter, samples: Samples, machine: Machine) -> Plan:
    return Plan((), plan_prefilter(prefilter, samples, 0, 1, machine))
