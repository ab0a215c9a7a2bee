"""The namespace `m` in which the formulas of resizing emit code. It gives the bits that `model/maths.py` gives."""

from collections.abc import Sequence

from ...model.dtypes import DType
from ..lang import Function, Operand, Value, ops
from ..lang.shuffles import from_scalars, shuffle

F64 = DType.F64


class Maths:
    """Python numbers become float64 where no value beside them has a type."""

    def __init__(self, k: Function) -> None:
        self._k = k

    def as_f64(self, x: Operand) -> Value:
        return x.cast(F64) if isinstance(x, Value) else self._k.constant(x, F64)

    def as_f32(self, x: Operand) -> Value:
        return self.as_f64(x).cast(DType.F32).cast(F64)

    def _typed(self, a: Operand, b: Operand) -> tuple[Operand, Operand]:
        return (a, b) if isinstance(a, Value) or isinstance(b, Value) else (self.as_f64(a), b)

    def where(self, condition: Value | bool, if_true: Operand, if_false: Operand) -> Value:
        mask = condition if isinstance(condition, Value) else self._k.constant(condition, DType.BOOL)
        return ops.where(mask, *self._typed(if_true, if_false))

    def minimum(self, a: Operand, b: Operand) -> Value:
        return ops.minimum(*self._typed(a, b))

    def maximum(self, a: Operand, b: Operand) -> Value:
        return ops.maximum(*self._typed(a, b))

    def floor(self, x: Operand) -> Value:
        return ops.floor(self.as_f64(x))

    def ceil(self, x: Operand) -> Value:
        return -self.floor(-x)

    def divide(self, numerators: Value, divisor: Operand) -> tuple[Value, Value]:
        floors = ops.floor(numerators / divisor)
        return floors, numerators - floors * divisor

    def lookup(self, numbers: Sequence[float], indices: Value) -> Value:
        found = self.as_f64(numbers[0])
        for index in range(1, len(numbers)):
            found = ops.where(indices == index, numbers[index], found)
        return found

    def progression(self, outputs: Value, first: Value, step: Value, skipped: Operand = 0) -> Value:
        """It carries the sum from one call to the next, so `outputs` must count up from 0. The last may repeat."""
        carried, lanes = self._k.stack_array(F64, 2), outputs.lanes
        begins = outputs.lane(0) == 0
        carried[0] = ops.where(begins, first, carried[0])
        for _ in self._k.loop(0, ops.where(begins, self.as_f64(skipped), 0).cast(DType.S64)):
            carried[0] += step
        total, last = carried[0], ops.where(begins, 0, carried[1])
        before = shuffle(outputs, [lanes, *range(lanes - 1)], last.splat(lanes))
        steps, totals = ops.where(outputs > before, step, 0), []
        for lane in range(lanes):
            total += steps.lane(lane)
            totals.append(total)
        carried[0], carried[1] = total, outputs.lane(lanes - 1)
        return from_scalars(totals)
