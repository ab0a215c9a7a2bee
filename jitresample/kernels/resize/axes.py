"""The weighted sum along one axis, from that axis's table of first taps and weights."""

from collections.abc import Callable

from ...model.dtypes import DType
from ...model.precision import Precision
from ...specs.resize.arguments import AxisArguments
from ...specs.resize.reducers import AxisSpec, Blend
from ..lang import Kernel, Value
from .arithmetic import Arithmetic, Fixed, Totals

#: Emits the samples at a source index, which comes multiplied by the footprint's stride.
Samples = Callable[[Value], Value]


class Axis:
    def __init__(self, k: Kernel, arguments: AxisArguments[Value], spec: AxisSpec, arithmetic: Arithmetic) -> None:
        self.k, self.arguments, self.spec, self.arithmetic = k, arguments, spec, arithmetic

    @property
    def terms(self) -> Value | int:
        return self.spec.terms or self.arguments.terms

    def start(self, output: Value) -> Value:
        """The first source index of an output. All its taps lie inside the source."""
        return self.k.table(self.arguments.starts, DType.S64)[output]

    def per_term(self, load: Callable[[Value | int], list[Value]]) -> Callable[[Value | int], list[Value]]:
        """`load`, with its results held from here on if the terms are unrolled."""
        held = [load(term) for term in range(self.spec.terms)]
        return lambda term: held[term] if held and isinstance(term, int) else load(term)

    def accumulate(self, add: Callable[[Totals | None, Value | int], Totals]) -> Totals:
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

    def of_taps(self, output: Value) -> Callable[[list[Value]], Value]:
        """As `footprint`, for a pick or for unrolled terms whose taps are at hand."""
        blend = self.footprint(output)

        def weigh(taps: list[Value]) -> Value:
            remaining = list(taps)
            total = blend(lambda _: remaining.pop(0))
            assert not remaining
            return total

        return weigh

    def footprint(self, output: Value, stride: Value | int = 1) -> Callable[[Samples], Value]:
        """Reads the table for one output, and returns what blends that output's samples. It takes them in order."""
        start, arithmetic = self.start(output) * stride, self.arithmetic
        if self.spec.blend is Blend.PICK:
            return lambda samples: samples(start)
        paired = arithmetic.spec.precision is Precision.FIXED
        table = self.k.table(self.arguments.weights, DType.S32 if paired else arithmetic.row_dtype)
        weights = table + output * self.terms
        weight = self.per_term(lambda term: [weights[term]])
        if self.spec.blend is Blend.LERP:
            assert isinstance(arithmetic, Fixed)
            return lambda samples: arithmetic.lerp(samples(start), samples(start + stride), *weight(0))

        # An odd number of paired taps starts with a spare one, which has no weight and repeats the first.
        per_term = arithmetic.spec.precision.taps_per_term
        origin, advance = (
            start - (self.arguments.taps & 1) * stride if paired else start,
            self.k.index(stride) * per_term,
        )

        def blend(samples: Samples) -> Value:
            taps: list[Value] = []
            # LLVM would multiply in each turn of a loop.
            moving = self.k.variable(origin)

            def add(totals: Totals | None, term: Value | int) -> Totals:
                if isinstance(term, Value):
                    moving.set(moving.get() + advance)
                first = moving.get() if isinstance(term, Value) else origin + term * advance
                taps[:] = map(samples, [start if totals is None else first, first + stride][:per_term])
                return arithmetic.add_rows(totals, taps, *weight(term))

            return arithmetic.finish_rows(self.accumulate(add), taps[0], self.arguments.weight_bits)

        return blend
