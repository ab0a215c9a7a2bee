"""The weighted sum along one axis, from that axis's table of first taps and weights."""

from collections.abc import Callable

from ...model.dtypes import DType
from ...model.precision import Precision
from ...specs.resize.reducers import AxisSpec, Blend
from ..lang import Kernel, Value
from .arithmetic import Arithmetic, Fixed, Totals

#: Emits the samples at a source index, which comes multiplied by the window's stride.
Samples = Callable[[Value], Value]


class Axis:
    def __init__(self, k: Kernel, name: str, spec: AxisSpec, arithmetic: Arithmetic) -> None:
        self.k, self.name, self.spec, self.arithmetic = k, name, spec, arithmetic

    def argument(self, name: str) -> Value:
        return self.k.integer(f"{self.name}.{name}")

    @property
    def steps(self) -> Value | int:
        return self.spec.steps or self.argument("steps")

    def start(self, output: Value) -> Value:
        """The first source index of an output. All its taps lie inside the source."""
        return self.k.table(f"{self.name}.starts", DType.S64)[output]

    def per_step(self, load: Callable[[Value | int], list[Value]]) -> Callable[[Value | int], list[Value]]:
        """`load`, with its results held from here on if the steps are unrolled."""
        held = [load(step) for step in range(self.spec.steps)]
        return lambda step: held[step] if held and isinstance(step, int) else load(step)

    def accumulate(self, add: Callable[[Totals | None, Value | int], Totals]) -> Totals:
        """Runs `add(totals, step)` for every step."""
        totals = add(None, 0)
        if self.spec.steps:
            for unrolled in range(1, self.spec.steps):
                totals = add(totals, unrolled)
            return totals
        carried = [self.k.variable(total) for total in totals]
        for step in self.k.nonempty_loop(1, self.steps):
            for variable, total in zip(carried, add([each.get() for each in carried], step), strict=True):
                variable.set(total)
        return [variable.get() for variable in carried]

    def of_taps(self, output: Value) -> Callable[[list[Value]], Value]:
        """As `window`, for a pick or for unrolled steps whose taps are at hand."""
        blend = self.window(output)

        def weigh(taps: list[Value]) -> Value:
            remaining = list(taps)
            total = blend(lambda _: remaining.pop(0))
            assert not remaining
            return total

        return weigh

    def window(self, output: Value, stride: Value | int = 1) -> Callable[[Samples], Value]:
        """Reads the table for one output, and returns what blends that output's samples. It takes them in order."""
        start, arithmetic = self.start(output) * stride, self.arithmetic
        if self.spec.blend is Blend.PICK:
            return lambda samples: samples(start)
        paired = arithmetic.spec.precision is Precision.FIXED
        table = self.k.table(f"{self.name}.weights", DType.S32 if paired else arithmetic.row_dtype)
        weights = table + output * self.steps
        weight = self.per_step(lambda step: [weights[step]])
        if self.spec.blend is Blend.LERP:
            assert isinstance(arithmetic, Fixed)
            return lambda samples: arithmetic.lerp(samples(start), samples(start + stride), *weight(0))

        # An odd number of paired taps starts with a spare one, which has no weight and repeats the first.
        per_step = arithmetic.spec.precision.taps_per_step
        origin, advance = start - self.argument("odd") * stride if paired else start, self.k.index(stride) * per_step

        def blend(samples: Samples) -> Value:
            taps: list[Value] = []
            # LLVM would multiply in each turn of a loop.
            moving = self.k.variable(origin)

            def add(totals: Totals | None, step: Value | int) -> Totals:
                if isinstance(step, Value):
                    moving.set(moving.get() + advance)
                first = moving.get() if isinstance(step, Value) else origin + step * advance
                taps[:] = map(samples, [start if totals is None else first, first + stride][:per_step])
                return arithmetic.add_rows(totals, taps, *weight(step))

            return arithmetic.finish_rows(self.accumulate(add), taps[0], self.argument("weight_bits"))

        return blend
