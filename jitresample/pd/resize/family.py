"""The resizes that differ only in their sizes, and the few kernels that between them take any."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...model.dtypes import DType
from ...model.geometry import Axis
from ...model.machine import Machine
from ...model.precision import Precision, precisions
from ...model.rules import Rules, each_axis
from ...specs.arguments import Table, words_of
from ...specs.launch import Plan, Sharing, Spec, Task
from ...specs.resize.family import Costs, FamilyArguments, Placed, PrepareSpec
from ...specs.resize.kernel import Strategy
from ...specs.resize.reducers import AxisSpec, Blend, Reduction
from ..tensors import Tensor
from .members import PlannedMember, plan_member, table_of
from .plan import Passes, numerics_of, plan_passes, plan_resize
from .request import Resize
from .route import Route
from .strategies import Numerics, refusal
from .taps import AxisTaps, axis_taps, identity

#: The words of two `Placed`, the batch, and the fields of each `Axis`. It is flat, since it is made for every call.
RequestWords = tuple[Any, ...]

_PLACED = len(Placed._fields)
AXES_FROM = 2 * _PLACED + 1
# A prime, so that no ratio of an exemplar is a simple one.
_EXEMPLAR_OUTPUTS = 97
# Sources this many times as long as their outputs leave each output a window of its own.
_SPARSE = 100
# No sum of so many taps has a single term.
_MANY_TAPS = 9
# Just past the ratio from which `float_fold` gives the widest fold.
_WIDEST_FOLD_RATIO = 2.1


class Kin:
    """A family as the planner sees it. `like` is any of its resizes, less the axes."""

    def __init__(self, like: Resize, rule: Rules, rank: int, machine: Machine) -> None:
        self.like, self.rule, self.rank, self.machine = like, rule, rank, machine
        src, dst = like.src.dtype, like.dst.result_dtype
        self._rules = rules = each_axis(rule, rank)
        self._votes = like.arithmetic.reduction is Reduction.VOTE
        self._averages = any(each.averages for each in rules)
        precision = like.arithmetic.given_precision or (
            Precision.BITS if all(each.picks for each in rules) else precisions(src, dst, self._averages)[0]
        )
        self.spec = PrepareSpec(rules, precision, precision.row_dtype(src), like.arithmetic.height_last)

    @property
    def has_members(self) -> bool:
        """Where pixels coincide, the layout depends on the other strides."""
        return bool(self.like.src.w and self.like.dst.tensor.w)

    @cached_property
    def _route(self) -> Route:
        return Route.of(self.machine, self.like)

    def plan(self, requests: Sequence[RequestWords], machine: Machine) -> Plan:
        """The plan for just these requests. Those that differ only in where their tensors start are planned once."""
        tasks, planned = [], {}
        for request in requests:
            src, dst = _places(request)
            key = src[2:], dst[2:], request[2 * _PLACED :]
            if key not in planned:
                planned[key] = plan_resize(self.resize(request), machine)
            for task in planned[key]:
                arguments: Any = task.arguments
                sizes = arguments.sizes._replace(
                    src=arguments.sizes.src._replace(slot=src.slot, origin=src.origin // self.like.src.dtype.size),
                    dst=arguments.sizes.dst._replace(origin=dst.origin // self.like.dst.tensor.dtype.size),
                )
                tasks.append(task._replace(arguments=arguments._replace(sizes=sizes)))
        return Plan((), (tuple(tasks),))

    def resize(self, request: RequestWords) -> Resize:
        fields, like = len(Axis._fields), self.like
        batch, numbers = request[2 * _PLACED], request[AXES_FROM:]
        axes = [axis_taps(rule, Axis(*numbers[at * fields :][:fields])) for at, rule in enumerate(self._rules)]
        src_place, dst_place = _places(request)
        src = _tensor(src_place, like.src.dtype, like.channels, [each.size_in for each in axes])
        dst = _tensor(dst_place, like.dst.tensor.dtype, like.channels, [each.size_out for each in axes])
        return like._replace(batch=batch, src=src, dst=like.dst._replace(tensor=dst), axes=axes)

    def tuned_member(self, request: RequestWords) -> PlannedMember | None:
        """The member that is best for a request, unless that needs another precision."""
        if self._votes:
            return None
        resize = self.resize(request)
        axes = self._three(resize.axes)
        numerics = numerics_of(resize._replace(axes=axes))
        if numerics.precision is not self.spec.precision or not all(axis.ascends for axis in axes):
            return None
        return self._member(plan_passes(self._route, numerics, axes))

    def general_members(self) -> Iterator[PlannedMember]:
        if not self._votes:
            return self._separable_members()
        # Other resizes need not import it.
        from .vote_members import vote_members

        widens = any(each.taps > 2 for each in self._exemplars(self.machine.exemplar_ratios[-1]))
        return vote_members(self.like, self._rules, widens, self.machine)

    def _separable_members(self) -> Iterator[PlannedMember]:
        """For each order of passes: one to enlarge, one to shrink a little, one to shrink much, and a last resort."""
        enlarged, shrunk, far = (self._exemplars(ratio) for ratio in self.machine.exemplar_ratios)
        widen = [wide.taps > narrow.taps for wide, narrow in zip(far, enlarged, strict=True)]
        widens, precision = any(widen), self.spec.precision
        # An exemplar that few sizes are like must not talk narrow pixels out of their bands.
        route = self._banded() if self._route.runs.group <= self.machine.narrow_pixel else self._route
        for height_last in self._orders():
            numerics, across = Numerics(precision, height_last), enlarged if height_last else shrunk
            for width in enlarged[-1], shrunk[-1], far[-1] if widen[-1] else _sparse(enlarged[-1].weights):
                passes = plan_passes(route, numerics, self._three([*across[:-1], width]))
                yield self._member(self._looped(passes) if widens else passes)
            if widens or precision.rounds_sums or not self.machine.isa.has_masks:
                yield from self._last_resorts(numerics, widens)

    def _last_resorts(self, numerics: Numerics, widens: bool) -> Iterator[PlannedMember]:
        """They take any number of taps at any ratio, and short rows. Float sums need one for each fold."""
        machine, taps = self.machine, [1 if rule.picks else _MANY_TAPS for rule in self._rules]
        route = self._banded(unrolled_taps=0)
        axes = self._three([_sparse(np.full((_EXEMPLAR_OUTPUTS, each), 1 / each)) for each in taps])
        rates, folds = route.rates(self.spec.row_dtype), {1}
        if numerics.precision.rounds_sums and math.isfinite(rates.folds_from):
            folds |= {2, int(rates.widest_fold) if widens or self._exemplars(_WIDEST_FOLD_RATIO)[-1].taps > 2 else 2}
        for fold in sorted(folds):
            passes = plan_passes(route, numerics, axes, fold)
            if not machine.isa.has_masks:
                fewest = machine.shortest_member_row
                extents = passes.choices.extents._replace(fewest_dst=-(-fewest // route.runs.dst), shortest_src=fewest)
                passes = passes._replace(choices=passes.choices._replace(extents=extents))
            yield self._member(passes)

    def _banded(self, **tuning: Any) -> Route:
        costs = self.machine.costs._replace(handicaps=tuple([1 if each.is_banded else 1e6 for each in Strategy]))
        return self._route._replace(machine=self.machine._replace(costs=costs, **tuning))

    def _orders(self) -> list[bool]:
        dictated = self.like.arithmetic.height_last
        return [dictated] if isinstance(dictated, bool) else [False, True][: 1 + (self.rank > 1)]

    def _exemplars(self, ratio: float) -> list[AxisTaps]:
        size_in = round(ratio * _EXEMPLAR_OUTPUTS)
        return [axis_taps(rule, rule.whole(size_in, _EXEMPLAR_OUTPUTS)) for rule in self._rules]

    def _three(self, axes: Sequence[AxisTaps]) -> list[AxisTaps]:
        return [*[identity(1)] * (3 - self.rank), *axes]

    def _looped(self, passes: Passes) -> Passes:
        """With any number of taps across rows."""
        if passes.choices.fetch.cuts_source_rows and not passes.choices.height_last:
            return passes
        looped = dict.fromkeys(["height", "depth"][: self.rank - 1], AxisSpec(Blend.SUM, 0))
        return passes._replace(choices=passes.choices._replace(**looped))  # type: ignore[arg-type]

    def _member(self, passes: Passes) -> PlannedMember:
        if self.rank == 3 and passes.choices.depth is None:
            passes = passes._replace(choices=passes.choices._replace(depth=AxisSpec(Blend.PICK)))
        return plan_member(self._route, passes, self.rank, self._averages)

    def first_stage(self, members: Mapping[Spec, PlannedMember], addresses: Sequence[int]) -> Task:
        """The task that plans a call. It is valid while `members` live."""
        route, like, records = self._route, self.like, [member.record for member in members.values()]
        handicaps = [
            math.inf if refusal(strategy, route, Numerics(self.spec.precision, height_last)) else handicap
            for height_last in (False, True)
            for strategy, handicap in zip(Strategy, self.machine.costs.handicaps, strict=True)
        ]
        fixed = like.channels * route.nanoseconds(0)
        template = next(iter(members.values())).variant.arguments
        arguments = FamilyArguments(
            members=table_of(*[each._replace(kernel=at) for each, at in zip(records, addresses, strict=True)]),
            member_count=len(records),
            template_words=len(list(words_of(template))),
            rates=route.rates(self.spec.row_dtype),
            handicaps=Table(np.array(handicaps), DType.F64),
            source_row=route.source_row,
            groups=template.groups,
            src_shift=like.src.dtype.size.bit_length() - 1,
            dst_shift=like.dst.tensor.dtype.size.bit_length() - 1,
            nanoseconds=Costs(fixed, like.channels * route.nanoseconds(1) - fixed),
            sharing=Sharing.of(self.machine),
        )
        return Task(self.spec, arguments, 1, 0, 0)


def _places(request: RequestWords) -> tuple[Placed[int], Placed[int]]:
    return Placed(*request[:_PLACED]), Placed(*request[_PLACED : 2 * _PLACED])


def _sparse(weights: Any) -> AxisTaps:
    return AxisTaps(len(weights) * _SPARSE, np.arange(len(weights)) * _SPARSE, weights)


def _tensor(placed: Placed[int], dtype: DType, channels: int, sizes: Sequence[int]) -> Tensor:
    lengths = [channels, *[1] * (3 - len(sizes)), *sizes]
    c, d, h, w = (stride // dtype.size * (size > 1) for stride, size in zip(placed[3:], lengths, strict=True))
    return Tensor(placed.slot, dtype, placed.n // dtype.size, c, d, h, w, origin=placed.origin // dtype.size)
