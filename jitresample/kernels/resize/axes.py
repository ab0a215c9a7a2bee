"""An axis's table of first taps and weights, and the rows that are reduced along it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...model.dtypes import DType
from ...specs.resize.arguments import AxisArguments
from ...specs.resize.reducers import AxisSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.ops import minimum, where
from ..rows import Row, Rows, TensorRow
from .arithmetic import Arithmetic
from .reducers import REDUCERS, Reducer, Totals

#: A Python number where the terms are unrolled, and for the first in any case.
Term = Value | int


class Axis:
    def __init__(self, k: Kernel, arguments: AxisArguments[Value], spec: AxisSpec, arithmetic: Arithmetic) -> None:
        self.k, self.arguments, self.spec, self.arithmetic = k, arguments, spec, arithmetic

    @cached_property
    def reducer(self) -> Reducer:
        return REDUCERS[self.spec.blend](self.arithmetic, self.arguments.weight_bits)

    @property
    def terms(self) -> Value | int:
        return self.spec.terms or self.arguments.terms

    def start(self, output: Value) -> Value:
        """The first source index of an output. All its taps lie inside the source."""
        return self.k.table(self.arguments.starts, DType.S64)[output]

    def weights(self, output: Value) -> Pointer:
        """Those of each term of an output. The two s16 weights of a term are one word."""
        table = self.k.table(self.arguments.weights, self.arithmetic.row_dtype)
        return (table.cast(DType.S32) if self.reducer.taps_per_term == 2 else table) + output * self.terms

    def footprint(self, output: Value, stride: Value | int = 1) -> "Footprint":
        """Reads the table for one output."""
        return self.footprints([output], stride)[0]

    def footprints(self, outputs: Sequence[Value], stride: Value | int = 1) -> list["Footprint"]:
        """For outputs that have one start. LLVM then sees that they load the same taps, and does shared work once."""
        start = self.start(outputs[0]) * stride
        return [Footprint(start) if self.spec.picks else _Weighted(self, each, start, stride) for each in outputs]

    def sharing(self, begin: Value, end: Value, count: int) -> Iterator[list[Value]]:
        """Covers some outputs with lists of `count` that have one start. Too few are filled up with their last."""
        step = self.k.variable(1)
        for first in self.k.nonempty_loop(begin, end, step if count > 1 else 1):
            outputs = [first]
            while len(outputs) < count:
                other = minimum(first + len(outputs), end - 1)
                outputs.append(where(self.start(other) == self.start(first), other, outputs[-1]))
            step.set(outputs[-1] + 1 - first)
            yield outputs

    def per_term(self, load: Callable[[Term], list[Value]]) -> Callable[[Term], list[Value]]:
        """`load`, with its results held from here on if the terms are unrolled."""
        held = [load(term) for term in range(self.spec.terms)]
        return lambda term: held[term] if held and isinstance(term, int) else load(term)

    def accumulate(self, add: Callable[[Totals | None, Term], Totals]) -> Totals:
        """Runs `add(totals, term)` for every term."""
        totals = add(None, 0)
        if self.spec.terms:
            for unrolled in range(1, self.spec.terms):
                totals = add(totals, unrolled)
            return totals
        carried = [self.k.variable(total) for total in totals]
        for term in self.k.loop(1, self.terms):
            for variable, total in zip(carried, add([each.get() for each in carried], term), strict=True):
                variable.set(total)
        return [variable.get() for variable in carried]


class Footprint:
    """The taps of one output, each a source index times a stride. This one is a single tap, which is copied."""

    def __init__(self, start: Value) -> None:
        self.start = start

    def reduce(self, tap_at: Callable[[Value], Value]) -> Value:
        """Asks for the taps in order."""
        return tap_at(self.start)

    def reduce_held(self, taps: Sequence[Value], fold: int = 1) -> Value:
        """For unrolled terms whose taps are at hand. Floats can be added up as a window fetch with a `fold` does."""
        return taps[0]


class _Weighted(Footprint):
    def __init__(self, axis: Axis, output: Value, start: Value, stride: Value | int) -> None:
        super().__init__(start)
        self.axis, self.stride, reducer = axis, stride, axis.reducer
        weights = axis.weights(output)
        self.weight = axis.per_term(lambda term: [weights[term]])
        # A spare tap has no weight, and repeats the first.
        self.origin = self.start - (axis.arguments.taps & 1) * stride if reducer.pairs_taps else self.start
        self.advance = axis.k.index(stride) * reducer.taps_per_term

    def reduce(self, tap_at: Callable[[Value], Value]) -> Value:
        reducer, origin, advance = self.axis.reducer, self.origin, self.advance
        taps: list[Value] = []
        # LLVM would multiply in each turn of a loop.
        moving = None if self.axis.spec.terms else self.axis.k.variable(origin)

        def add(totals: Totals | None, term: Term) -> Totals:
            if moving and totals:
                moving.set(moving.get() + advance)
            first = moving.get() if moving else origin + term * advance
            offsets = [first if totals else self.start, first + self.stride]
            taps[:] = map(tap_at, offsets[: reducer.taps_per_term])
            return reducer.add_rows(totals, taps, *self.weight(term))

        return reducer.finish_rows(self.axis.accumulate(add), taps[0])

    def reduce_held(self, taps: Sequence[Value], fold: int = 1) -> Value:
        reducer, each = self.axis.reducer, self.axis.reducer.taps_per_term
        taps, sums = [*taps[: len(taps) % each], *taps], dict[int, Totals]()
        for term in range(len(taps) // each):
            sums[term % fold] = reducer.add_rows(sums.get(term % fold), taps[term * each :][:each], *self.weight(term))
        totals = list(sums.values())
        while len(totals) > 1:
            totals = [[reducer.join(a, b)] for (a,), (b,) in zip(totals[::2], totals[1::2], strict=True)]
        return reducer.finish_rows(totals[0], taps[0])


@dataclass(eq=False)
class Reduced:
    """The one row that the rows under a footprint are reduced to."""

    rows: Rows[Row]
    footprint: Footprint

    def __getitem__(self, x: Span) -> Value:
        return self.footprint.reduce(lambda tap: self.rows.at(tap)[x])


@dataclass(eq=False)
class _Slices:
    source: TensorRow
    height: Footprint

    def at(self, d: Value) -> Row:
        return Reduced(self.source.at(d), self.height)


@dataclass(eq=False)
class Blended:
    """The source, reduced across height and then depth. `at` gives that row from any element on."""

    source: TensorRow
    height: Footprint
    depth: Footprint

    def at(self, element: Value) -> Row:
        return Reduced(_Slices(replace(self.source, element=element), self.height), self.depth)
