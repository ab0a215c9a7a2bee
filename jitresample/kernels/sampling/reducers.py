"""Makes one value of the terms of a window: the mean of those that are no holes, or the label that wins their vote."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.options import Algorithm
from ...specs.sampling.arguments import HoleArguments
from ...specs.sampling.kernel import FootprintSpec
from ...specs.sampling.reducers import Reduction
from ..lang import Kernel, Value, Variable
from ..lang.ops import all_lanes, any_lane, fma, where
from ..votes import winner
from .windows import Window


class Result(NamedTuple):
    """One channel of a vector of outputs."""

    value: Value
    #: None if nothing can be.
    is_hole: Value | None


class _Sums(NamedTuple):
    #: For each channel: the weighted sum of what is no hole, and the sum that says how much of it there was.
    totals: list[Value]
    tallies: list[Value]
    #: Of all the weights.
    whole: Value


class Reducer:
    def __init__(
        self, k: Kernel, spec: FootprintSpec, reduction: Reduction, run: int, holes: HoleArguments[Value]
    ) -> None:
        self._k, self._spec, self._reduction, self._run = k, spec, reduction, run
        if reduction.has_holes:
            self.nodata = k.table(holes.nodata, spec.value_dtype)[0]
            self._least_share = k.table(holes.least_share, spec.tap_dtype)[0]

    def samples(self, values: Sequence[Value]) -> list[Result]:
        """The channels of one term."""
        return [
            Result(value, self._is_hole(value, values[self._run + c :])) for c, value in enumerate(values[: self._run])
        ]

    def _is_hole(self, value: Value, masks: Sequence[Value]) -> Value | None:
        reduction = self._reduction
        tests = [masks[0] != 0] if reduction.masked else []
        if reduction.has_nodata:
            tests.append(value != value if reduction.nodata_is_nan else value == self.nodata)
        return reduce(operator.or_, tests) if tests else None

    def __call__(self, window: Window) -> list[Result]:
        if self._spec.taps == 1:
            ((term,),) = window.rows(linear=True)
            return self.samples(term.values)
        if self._reduction.votes:
            return self._vote(window)
        if self._reduction.has_holes and self._spec.algorithm is Algorithm.CUBIC:
            return self._cubic_between_holes(window)
        return self._mean(window)

    def _mean(self, window: Window) -> list[Result]:
        if not self._reduction.has_holes:
            totals, _, whole = self._sums(window, linear=False)
            return [Result(total / whole, None) for total in totals]
        totals, shares, whole = self._sums(window, linear=True)
        least = self._least_share * whole
        return [Result(total / share, share <= least) for total, share in zip(totals, shares, strict=True)]

    def _cubic_between_holes(self, window: Window) -> list[Result]:
        """Negative weights cannot be renormalised, so an output that weighs a hole is linear."""
        k, (totals, holes, whole) = self._k, self._sums(window, linear=False)
        values, meet = [k.variable(total / whole) for total in totals], [each != 0 for each in holes]
        are_holes = [k.variable(each) for each in meet]
        with k.when(any_lane(reduce(operator.or_, meet))):
            for value, is_hole, meets, mean in zip(values, are_holes, meet, self._mean(window), strict=True):
                assert mean.is_hole is not None
                value.set(where(meets, mean.value, value.get()))
                is_hole.set(meets & mean.is_hole)
        return [Result(value.get(), is_hole.get()) for value, is_hole in zip(values, are_holes, strict=True)]

    def _sums(self, window: Window, *, linear: bool) -> _Sums:
        """A tally is the weight that is left, with `linear`, and otherwise the weight that holes have, as a magnitude.

        Each row is summed by itself first, which keeps the rounding errors of a wide window small.
        """
        spec, run = self._spec, self._run
        sums = self._zeros(2 * run + 1)
        for row in window.rows(linear=linear):
            of_row = self._zeros(2 * run + 1)
            for values, weight in row:
                for total, tally, (value, is_hole) in zip(of_row, of_row[run:], self.samples(values), strict=False):
                    kept = weight
                    if is_hole is not None:
                        kept = where(is_hole, 0, weight)
                        tally.set(tally.get() + (kept if linear else where(is_hole, abs(weight), 0)))
                    value = value if spec.is_finite else where(kept != 0, value, 0)
                    total.set(fma(value, kept, total.get()) if spec.may_fuse else value * kept + total.get())
                of_row[-1].set(of_row[-1].get() + weight)
            for total, part in zip(sums, of_row, strict=True):
                total.set(total.get() + part.get())
        *results, whole = [each.get() for each in sums]
        return _Sums(results[:run], results[run:], self._k.constant(1, whole.dtype) if window.is_normalised else whole)

    def _zeros(self, count: int) -> list[Variable]:
        # Adding to minus zero changes nothing, so LLVM drops it.
        return [self._k.variable(self._k.constant(-0.0, self._spec.tap_dtype, self._spec.lanes)) for _ in range(count)]

    def _vote(self, window: Window) -> list[Result]:
        terms = [term for row in window.rows(linear=True) for term in row]
        channels = zip(*[self.samples(term.values) for term in terms], strict=True)
        return [self._elected(samples, [term.weight for term in terms]) for samples in channels]

    def _elected(self, samples: Sequence[Result], weights: Sequence[Value]) -> Result:
        labels = [each.value for each in samples]
        kept = [
            w if each.is_hole is None else where(each.is_hole, 0, w) for each, w in zip(samples, weights, strict=True)
        ]
        elected = self._k.variable(labels[0])
        # Most of a label map is far from any edge between labels.
        with self._k.when(~all_lanes(reduce(operator.and_, [label == labels[0] for label in labels[1:]]))):
            wide = [label if label.dtype.size == DType.F64.size else label.cast(DType.F64) for label in labels]
            elected.set(winner(wide, kept).cast(labels[0].dtype))
        is_hole = reduce(operator.add, kept) <= self._least_share if self._reduction.has_holes else None
        return Result(elected.get(), is_hole)
