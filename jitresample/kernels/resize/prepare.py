"""The first stage of a call with new sizes. It plans each request of a family, and writes the stage that runs them.

    sizes -> tables -> the order of passes and the fold -> the cheapest member whose limits hold -> its arguments

Whatever shows in a result is decided by the formulas that `pd/resize/plan.py` uses, so both give the same bits. A
request for which that cannot be had is declined, and Python plans it.
"""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from ...model.dtypes import DType
from ...model.geometry import Axis
from ...model.pillow_rules import PillowOrder
from ...model.precision import AxisFacts, Precision, blends_height_last, f32_is_accurate, fixed_is_accurate, most_bits
from ...model.rules import Rule
from ...specs.abi import StageHead, StageTask
from ...specs.arguments import NO_BLOCKS, TensorArguments
from ...specs.launch import threads_and_grain
from ...specs.resize.arguments import AxisArguments, ResizeArguments, Sizes
from ...specs.resize.family import (
    AxisForm,
    FamilyArguments,
    Member,
    Order,
    Placed,
    PrepareSpec,
    Request,
    member_cost,
)
from ...specs.resize.formulas import float_fold, followed_rows, step_bytes, strategy_costs
from ...specs.resize.kernel import Strategy
from ..arena import Arena
from ..lang import Kernel, Pointer, Value
from ..lang.ops import maximum, where
from ..lang.records import Indexed, loaded, record_at, store_field, word_count
from .maths import Maths
from .packing import AxisTable, Packer, Weights, filled_taps, takes
from .tables import Quantised, quantise, quantise_pillow, table_bytes, tabulate

F64, S64 = DType.F64, DType.S64
# At run time a strategy is its number. The banded ones come last.
_HEIGHT_FIRST, _HEIGHT_LAST = map(list(Strategy).index, (Strategy.HEIGHT_FIRST, Strategy.HEIGHT_LAST))


class _Shape(NamedTuple):
    """The plan of some sizes, which serves any tensors of those sizes."""

    member: Value
    #: Their address, or 0 if no member takes the sizes.
    arguments: Value
    scratch_bytes: Value
    src_rows: Value
    #: Of one image.
    items: Value
    nanoseconds: Value
    cost: Value


def prepare(k: Kernel, spec: PrepareSpec) -> Value:
    family: FamilyArguments[Value, Value] = k.arguments(FamilyArguments)
    memory, axis_words = k.array(k.index(0), S64), spec.rank * len(Axis._fields)
    order, request_words = record_at(memory, Order), word_count(Request) + axis_words
    count, requests = order.requests, memory + word_count(Order)
    arena = Arena(k, (requests + count * request_words).address, memory.address + order.nbytes)
    stage = _Stage(k, family, arena, count)
    # A variable that holds a record: the plan of the latest sizes.
    latest = Indexed[_Shape](k, 1)
    for index in k.nonempty_loop(0, count):
        request = record_at(requests + index * request_words, Request)
        numbers = requests + (index * request_words + word_count(Request))
        # The images of a batch often have one size.
        before = numbers - where(index == 0, k.index(0), request_words)
        with k.when((index == 0) | ~reduce(and_, [numbers[each] == before[each] for each in range(axis_words)])):
            _ShapePlanner(k, spec, family, arena, numbers.cast(F64)).plan(latest)
        for is_taken in k.either(latest[0].arguments != 0):
            if is_taken:
                stage.add(request, latest[0])
                store_field(order, "cost", latest[0].cost)
            else:
                store_field(request, "declined", 1)
                store_field(order, "declined", order.declined + 1)
    return stage.finish()


class _ShapePlanner:
    def __init__(
        self, k: Kernel, spec: PrepareSpec, family: FamilyArguments[Value, Value], arena: Arena, numbers: Pointer
    ) -> None:
        """`numbers` holds an `Axis` for each resampled axis."""
        self.k, self.m, self.spec, self.family, self.arena = k, Maths(k), spec, family, arena
        self.tables, self.weights = Indexed[AxisTable](k, spec.rank), Indexed[Weights](k, spec.rank)
        arena.take_back()
        for index in k.nonempty_loop(0, spec.rank):
            axis = Axis(*[numbers[index * len(Axis._fields) + each] for each in range(len(Axis._fields))])
            for rule in _rule_of(k, spec.rules, index):
                taps = tabulate(k, rule, axis, arena.lend(DType.U8, table_bytes(k, rule, axis)))
                self.tables[index] = AxisTable(axis.size_in.cast(S64), axis.size_out.cast(S64), taps)
        self.axes = [self.tables[index] for index in range(spec.rank)]
        one, yes = k.constant(1, F64), k.constant(True, DType.BOOL)
        #: Of depth, height and width.
        self.facts = [AxisFacts(one, one, yes, yes, yes)] * (3 - spec.rank) + [axis.taps.facts for axis in self.axes]

    def plan(self, result: Indexed[_Shape]) -> None:
        k, nothing = self.k, self.k.index(0)
        result[0] = _Shape(nothing, nothing, nothing, nothing, nothing, nothing.cast(F64), nothing.cast(F64))
        with k.when(self._is_usual()):
            costs, strategy = self._strategy_costs()
            with k.when(self._weigh(strategy == _HEIGHT_LAST)):
                self._try_members(costs, strategy, result)

    def _is_usual(self) -> Value:
        """Python plans any other sizes."""
        usual: list[Value] = [~axis.taps.declined & axis.taps.facts.ascends for axis in self.axes]
        if self.spec.precision not in (Precision.BITS, Precision.FIXED):
            # Where all axes pick, samples are copied; and a lone pixel counts as dense, which may change the strategy.
            all_pick = reduce(and_, [facts.picks for facts in self.facts])
            usual.append(~all_pick & (self.axes[-1].size_in > 1) & (self.axes[-1].size_out > 1))
        return reduce(and_, usual)

    def _has_height_last(self) -> Any:
        order, sides = self.spec.height_last, self.axes[-2:]
        if isinstance(order, PillowOrder):
            return order.height_last(*[each.size_in for each in sides], *[each.size_out for each in sides])
        return blends_height_last(*self.facts) if order is None else int(order)

    def _strategy_costs(self) -> tuple[Pointer, Value]:
        """The cost of each strategy, and the one that a kernel for just these sizes would have."""
        k, family = self.k, self.family
        handicaps = k.table(family.handicaps, F64) + k.index(self._has_height_last()) * len(Strategy)
        costs, best, least = k.stack_array(F64, len(Strategy)), k.index(0), k.constant(math.inf, F64)
        for strategy, cost in enumerate(strategy_costs(family.rates, *self.facts)):
            costs[strategy], offer = cost, cost * handicaps[strategy]
            best, least = where(offer < least, strategy, best), where(offer < least, offer, least)
        return costs, best

    def _weigh(self, height_last: Value) -> Value:
        """Puts the weights into the family's precision, and tells whether that is accurate enough."""
        k, m, rank, precision = self.k, self.m, self.spec.rank, self.spec.precision
        roundings = Indexed[Quantised](k, rank)
        for index in k.nonempty_loop(0, rank):
            taps = self.tables[index].taps
            weights = Weights(taps.weights, k.index(0))
            if not self.spec.row_dtype.is_float and precision is not Precision.BITS:
                weights = weights._replace(table=self.arena.lend(DType.S32, taps.taps * taps.pitch))
            if precision is Precision.FIXED:
                is_first_pass = (index == rank - 2) & ~height_last
                roundings[index] = rounding = quantise(k, taps, most_bits(m, taps.taps, is_first_pass), weights.table)
                weights = weights._replace(bits=rounding.bits)
            elif precision is Precision.PILLOW8:
                quantise_pillow(k, taps, weights.table)
            self.weights[index] = weights
        accurate: Value = k.constant(True, DType.BOOL)
        if precision is Precision.FIXED:
            _, gains, errors = zip(*[roundings[index] for index in range(rank)], strict=True)
            accurate = fixed_is_accurate(m, self.facts[-rank:], gains, errors)
        elif precision is Precision.F32:
            accurate = f32_is_accurate(m, self.facts)
        return accurate

    def _try_members(self, costs: Pointer, strategy: Value, result: Indexed[_Shape]) -> None:
        """Whether a window holds its taps shows only as it is packed, so the next cheapest member may get its turn."""
        k, kept_to = self.k, self.arena.kept_to.get()
        tried, is_searching = k.variable(0), k.variable(k.constant(True, DType.BOOL))
        for _ in k.repeat_while(is_searching.get):
            number, cost = self._cheapest_member(costs, strategy, tried.get())
            is_searching.set(number >= 0)
            with k.when(is_searching.get()):
                tried.set(tried.get() | (k.index(1) << number))
                self.arena.kept_to.set(kept_to)
                member = loaded(record_at(k.table(self.family.members, S64), Member, number))
                packer = Packer(k, self.spec, self.arena, member)
                arguments, sizes = self._arguments(member, packer)
                with k.when(packer.fits.get()):
                    is_searching.set(False)
                    result[0] = self._shape(number, member, arguments, sizes, costs[member.strategy], cost)

    def _cheapest_member(self, costs: Pointer, strategy: Value, tried: Value) -> tuple[Value, Value]:
        """The number of a member that gives the same bits as `strategy`, or -1, and its cost."""
        k, width = self.k, self.axes[-1]
        fold = self._fold(strategy)
        first_to_last_start = (width.taps.high - width.taps.low - width.taps.taps).cast(F64)
        ratio = first_to_last_start / maximum(width.size_out - 1, 1).cast(F64)
        best, least = k.variable(-1), k.variable(k.constant(math.inf, F64))
        for number in k.nonempty_loop(0, self.family.member_count):
            member = record_at(k.table(self.family.members, S64), Member, number)
            agrees = ((member.strategy == _HEIGHT_LAST) == (strategy == _HEIGHT_LAST)) & (member.fold == fold)
            with k.when(agrees & (ratio <= member.steepest) & ((tried >> number) & 1 == 0)):
                forms = [record_at(k.table(member.axes, S64), AxisForm, index) for index in range(self.spec.rank)]
                terms = filled_taps(forms[-1], width.taps.taps).cast(F64) / forms[-1].taps_per_term.cast(F64)
                cost = member_cost(member.costs, terms, costs[member.strategy])
                with k.when(reduce(and_, map(takes, forms, self.axes)) & (cost < least.get())):
                    best.set(number)
                    least.set(cost)
        return best.get(), least.get()

    def _fold(self, strategy: Value) -> Value:
        """That of the float sums of `strategy`; 0 where any gives the same bits."""
        k, m, width = self.k, self.m, self.axes[-1]
        if not self.spec.precision.rounds_sums:
            return k.index(0)
        rows = where(self.facts[1].is_identity, 0, self.axes[-2].size_out) if self.spec.rank > 1 else k.index(0)
        sizes = map(m.as_f64, (width.size_in, width.size_out, rows))
        in_bands = float_fold(m, self.family.rates, self.facts[2], *sizes)
        return where(strategy >= _HEIGHT_FIRST, in_bands.cast(S64), 1)

    def _arguments(self, member: Member[Value, Value], packer: Packer) -> tuple[Pointer, Sizes[Value]]:
        k, family, rank, facts = self.k, self.family, self.spec.rank, self.facts
        forms, packed = k.table(member.axes, S64), Indexed[AxisArguments[Value]](k, rank)
        for index in k.nonempty_loop(0, rank):
            form = loaded(record_at(forms, AxisForm, index))
            packed[index] = packer.axis(form, self.tables[index], self.weights[index])
        arguments = _copy(k, self.arena, member.template, family.template_words)
        sizes: Sizes[Value] = record_at(arguments, ResizeArguments).sizes
        for name, axis in zip(("height", "depth"), reversed(range(rank - 1)), strict=False):
            store_field(sizes, name, packed[axis])
        width, form = packed[rank - 1], loaded(record_at(forms, AxisForm, rank - 1))
        store_field(sizes, "row", packer.row(form, width, family.source_row, self.axes[-1].size_in))
        tiles, tile_count = packer.tiles(family.source_row, self.axes[-1], width)
        store_field(sizes, "tiles", tiles)
        store_field(sizes, "tile_count", tile_count)

        # A ring holds a band and the rows before it that an output still needs.
        height_last, ring_rows = member.strategy == _HEIGHT_LAST, k.variable(1)

        def is_too_small() -> Value:
            return ring_rows.get() < member.band_rows + where(height_last, sizes.height.taps - 1, 0)

        for _ in k.repeat_while(is_too_small):
            ring_rows.set(2 * ring_rows.get())
        store_field(sizes, "ring_mask", ring_rows.get() - 1)
        outputs_bytes, most = (member.outputs_per_step << family.src_shift).cast(F64), member.most_step_bytes.cast(F64)
        store_field(sizes, "step_bytes", step_bytes(self.m, outputs_bytes, most, height_last, *facts[1:]).cast(S64))
        return arguments, sizes

    def _shape(
        self,
        number: Value,
        member: Member[Value, Value],
        arguments: Pointer,
        sizes: Sizes[Value],
        strategy_cost: Value,
        cost: Value,
    ) -> _Shape:
        rows, time = sizes.depth.outputs * sizes.height.outputs, self.family.nanoseconds
        return _Shape(
            member=number,
            arguments=arguments.address,
            scratch_bytes=member.scratch_bytes + sizes.ring_mask * member.ring_row_bytes,
            src_rows=self.axes[-2].size_in if self.spec.rank > 1 else self.k.index(1),
            items=self.family.groups * sizes.tile_count * rows,
            nanoseconds=(rows * self.axes[-1].size_out).cast(F64) * (time.fixed + time.per_term * strategy_cost),
            cost=cost,
        )


class _Stage:
    """The next stage, in the making."""

    def __init__(self, k: Kernel, family: FamilyArguments[Value, Value], arena: Arena, most_tasks: Value) -> None:
        self.k, self.family, self.arena = k, family, arena
        self.head = arena.keep(S64, len(StageHead) + most_tasks * len(StageTask))
        self.tasks, self.items, self.scratch_bytes = k.variable(0), k.variable(0), k.variable(0)
        self.nanoseconds = k.variable(k.constant(1, F64))

    def add(self, request: Request[Value], shape: _Shape) -> None:
        k, family = self.k, self.family
        member = record_at(k.table(family.members, S64), Member, shape.member)
        arguments = _copy(k, self.arena, shape.arguments, family.template_words)
        sizes = record_at(arguments, ResizeArguments).sizes
        store_field(sizes, "src", _in_elements(request.src, family.src_shift))
        store_field(sizes, "dst", _in_elements(request.dst, family.dst_shift))
        store_field(sizes, "followed_rows", followed_rows(Maths(k), sizes.src.h, shape.src_rows, member.margin))

        task = self.head + (len(StageHead) + self.tasks.get() * len(StageTask))
        task[StageTask.KERNEL], task[StageTask.ARGUMENTS] = member.kernel, arguments.address - self.head.address
        task[StageTask.BEGIN] = self.items.get()
        self.items.set(self.items.get() + request.batch * shape.items)
        task[StageTask.END] = self.items.get()
        self.tasks.set(self.tasks.get() + 1)
        self.scratch_bytes.set(maximum(self.scratch_bytes.get(), shape.scratch_bytes))
        self.nanoseconds.set(self.nanoseconds.get() + request.batch.cast(F64) * shape.nanoseconds)

    def finish(self) -> Value:
        head, items = self.head, self.items.get()
        threads, grain = threads_and_grain(Maths(self.k), self.family.sharing, items.cast(F64), self.nanoseconds.get())
        head[StageHead.USEFUL_THREADS], head[StageHead.GRAIN] = threads.cast(S64), grain.cast(S64)
        head[StageHead.SCRATCH_BYTES], head[StageHead.ITEMS], head[StageHead.NEXT] = self.scratch_bytes.get(), items, 0
        return head.address


def _rule_of(k: Kernel, rules: tuple[Rule, ...], axis: Value) -> Iterator[Rule]:
    """Yields each distinct rule once, for code that runs if it is that of `axis`."""
    for rule in dict.fromkeys(rules):
        its_axes = [number for number, each in enumerate(rules) if each == rule]
        with k.when(reduce(or_, [axis == each for each in its_axes])) if len(its_axes) < len(rules) else nullcontext():
            yield rule


def _copy(k: Kernel, arena: Arena, address: Value, words: Value) -> Pointer:
    copy = arena.keep(S64, words)
    for word in k.nonempty_loop(0, words):
        copy[word] = Pointer.at(address, S64)[word]
    return copy


def _in_elements(tensor: Placed[Value], shift: Value) -> TensorArguments[Value]:
    origin, n, c, d, h, w = (each >> shift for each in loaded(tensor)[1:])
    return TensorArguments(tensor.slot, origin, n, c, d, h, w, shift.k.index(0), shift.k.index(NO_BLOCKS))
