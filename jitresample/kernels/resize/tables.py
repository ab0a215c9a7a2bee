"""Emits the making of one axis's table, for sizes that are known only at run time.

The tables equal those of `pd/resize/taps.py` and `weights.py` to the bit, so each sum goes from the first tap to the
last and no product is fused. A lane is an output. Rows are filled up to the pitch with copies of the last output.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.geometry import MAX_AXIS, Axis
from ...model.precision import PILLOW_WEIGHT_BITS, AxisFacts, weight_bits
from ...model.rules import Rule
from ..lang import MASK, Function, Operand, Pointer, Span, Value
from ..lang.ops import all_lanes, any_lane, clamp, copysign, maximum, minimum, rint, where
from ..lang.shuffles import split
from .maths import Maths

F64, S32, S64 = DType.F64, DType.S32, DType.S64
#: A pitch is a multiple of this, which is whole vectors of s32 on every ISA.
PITCH_STEP = 16
#: A table that needs more is declined.
MAX_TABLE_BYTES = 2**30


class Taps(NamedTuple):
    """`AxisTaps` as run-time values. If it is `declined`, no other field has a meaning."""

    starts: Pointer
    #: Weight `t` of output `o` is at `t * pitch + o`.
    weights: Pointer
    pitch: Value
    taps: Value
    #: In float64 and masks, as the choices of `model/precision.py` take them.
    facts: AxisFacts
    #: The range of source indices that the outputs read.
    low: Value
    high: Value
    #: The greatest absolute weight.
    peak: Value
    none_negative: Value
    declined: Value


class Quantised(NamedTuple):
    """The numbers of `FixedWeights`."""

    bits: Value
    gain: Value
    error: Value


class _Room(NamedTuple):
    """The measures of a table in the making. They are small for one that does not `fit`."""

    axis: Axis
    keeps: Value
    fits: Value
    pitch: Value
    footprint: Value
    nbytes: Value


def _room(k: Function, rule: Rule, axis: Axis) -> _Room:
    m = Maths(k)
    axis = Axis(*map(m.as_f64, axis))
    keeps = rule.keeps(m, axis)
    footprint = m.as_f64(1) if rule.picks else where(keeps, 1, m.as_f64(rule.taps(m, axis)))
    pitch = m.ceil(axis.size_out / PITCH_STEP) * PITCH_STEP
    # The starts and one more, two rows to work in, the weights, and one output's weights.
    nbytes = F64.size * ((3 + footprint) * pitch + PITCH_STEP + footprint)
    has_sizes = (axis.size_in >= 1) & (axis.size_in <= MAX_AXIS) & (axis.size_out >= 1) & (footprint >= 1)
    fits = has_sizes & (nbytes <= MAX_TABLE_BYTES) & (keeps | rule.fits_f64(axis))
    return _Room(axis, keeps, fits, *[where(fits, each, 0).cast(S64) for each in (pitch, footprint, nbytes)])


def table_bytes(k: Function, rule: Rule, axis: Axis) -> Value:
    """The memory that `tabulate` needs, at most `MAX_TABLE_BYTES`. It is none for sizes that are declined."""
    return _room(k, rule, axis).nbytes


def tabulate(k: Function, rule: Rule, axis: Axis, memory: Pointer) -> Taps:
    """The fields of `axis` may be numbers of any type, and any value. `memory` is best aligned to a vector."""
    room = _room(k, rule, axis)
    table = _Table(k, rule, room, memory)
    with k.when(room.fits):
        for keeps in k.either(room.keeps):
            if keeps:
                table.keep()
            else:
                table.pick() if rule.picks else table.filter()
                table.finish_starts()
    return table.result()


def _spans(k: Function, pitch: Value) -> Iterator[Span]:
    lanes = k.isa.vector_bytes // F64.size
    return (Span(first, lanes) for first in k.nonempty_loop(0, pitch, lanes))


def _column(k: Function, x: Span, pitch: Value, taps: Value) -> Iterator[tuple[Value, Span]]:
    """Each tap, and where the outputs at `x` have its weights."""
    at = k.variable(k.index(x.offset))
    for tap in k.nonempty_loop(0, taps):
        yield tap, Span(at.get(), x.lanes)
        at.set(at.get() + pitch)


class _Fold:
    """Combines all the float64 vectors that it is given. The first is `initial` in each lane."""

    def __init__(self, k: Function, combine: Callable[[Value, Value], Value], initial: float) -> None:
        self._combine, self._so_far = combine, k.variable(k.constant(initial, F64, k.isa.vector_bytes // F64.size))

    def add(self, x: Value) -> None:
        self._so_far.set(self._combine(self._so_far.get(), x))

    def lanes(self) -> Value:
        return self._so_far.get()

    def scalar(self) -> Value:
        x = self.lanes()
        while x.lanes > 2:
            x = self._combine(*split(x, x.lanes // 2))
        return self._combine(x.lane(0), x.lane(1))


def _sum(k: Function) -> _Fold:
    return _Fold(k, Value.__add__, 0)


class _Table:
    """A table in the making. What it knows of itself begins as that of an identity."""

    def __init__(self, k: Function, rule: Rule, room: _Room, memory: Pointer) -> None:
        self.k, self.m, self.rule, self.room, self.axis, self.pitch = k, Maths(k), rule, room, room.axis, room.pitch
        #: They are float64 until `finish_starts`.
        self.starts = memory.cast(F64)
        self.firsts = self.starts + (self.pitch + PITCH_STEP)
        self.ends = self.firsts + self.pitch
        self.weights = self.ends + self.pitch
        self.spare = self.weights + room.footprint * self.pitch
        self.taps, self.low, self.high = k.variable(1), k.variable(self.m.as_f64(0)), k.variable(self.axis.size_in)
        self.peak, self.least = k.variable(self.m.as_f64(1)), k.variable(self.m.as_f64(1))
        self.ascends, self.declined = k.variable(k.constant(True, MASK)), k.variable(~room.fits)

    def result(self) -> Taps:
        taps, fits = self.taps.get(), self.room.fits
        low, high = self.low.get(), where(fits, self.high.get(), 0)
        # A single weight was divided by itself.
        picks, spacing = taps == 1, (high - low) / self.axis.size_out
        facts = AxisFacts(taps.cast(F64), spacing, self.room.keeps, picks, self.ascends.get())
        table = self.starts.cast(S64), self.weights, self.pitch, taps, facts, low.cast(S64), high.cast(S64)
        return Taps(*table, self.peak.get(), self.least.get() >= 0, self.declined.get())

    def _outputs(self) -> Iterator[tuple[Span, Value]]:
        for x in _spans(self.k, self.pitch):
            yield x, minimum(self.k.iota(x.lanes, F64) + self.m.as_f64(x.offset), self.axis.size_out - 1)

    def keep(self) -> None:
        for x, outputs in self._outputs():
            self.starts.cast(S64)[x], self.weights[x] = _indices(outputs), 1

    def pick(self) -> None:
        for x, outputs in self._outputs():
            self.starts[x] = clamp(self.rule.picked(self.m, self.axis, outputs), 0, self.axis.size_in - 1)
            self.weights[x] = 1

    def filter(self) -> None:
        k, rule, weights, pitch = self.k, self.rule, self.weights, self.pitch
        taps = minimum(self.room.footprint, self.axis.size_in.cast(S64))
        evaluated = taps if rule.drops_outside else self.room.footprint
        for x, outputs in self._outputs():
            firsts, weight = rule.footprints(self.m, self.axis, outputs)
            self.starts[x] = starts = clamp(firsts, 0, self.axis.size_in - taps.cast(F64))
            for tap, at in _column(k, x, pitch, evaluated):
                weights[at] = weight(starts if rule.drops_outside else firsts, tap.cast(F64))
            if not rule.drops_outside:
                self._move(x, firsts - starts, evaluated, taps, even_if_unmoved=taps < evaluated)
        self.taps.set(taps)
        with k.when(~self._normalise()):
            self._trim()
        if rule.averages:
            self._drop_slivers()

    def _normalise(self) -> Value:
        """Tells whether some output has weight at both ends, so that there is nothing to trim."""
        k, weights, pitch, taps = self.k, self.weights, self.pitch, self.taps.get()
        least, greatest, ends = _Fold(k, minimum, 1), _Fold(k, maximum, 0), _Fold(k, maximum, 0)
        # Zero times a weight is zero, unless that is no number: its sum was zero.
        check = _sum(k)
        for x in _spans(k, pitch):
            total = _sum(k)
            for _, at in _column(k, x, pitch, taps):
                total.add(weights[at])
            ends.add(abs(weights[x] * weights[x + (taps - 1) * pitch]))
            for _, at in _column(k, x, pitch, taps):
                weights[at] = weight = weights[at] / total.lanes() + 0.0
                least.add(weight)
                greatest.add(weight)
            check.add(weights[x] * 0)
        self.least.set(least.scalar())
        self.peak.set(maximum(greatest.scalar(), -self.least.get()))
        self.declined.set(any_lane(check.lanes() != 0))
        return any_lane(ends.lanes() > 0) | self.declined.get()

    def _trim(self) -> None:
        k, taps, lowest = self.k, self.taps.get(), self.k.variable(self.axis.size_in)
        rise, needed = self._least_rise(), k.variable(self.m.as_f64(1))
        for x in _spans(k, self.pitch):
            first, end = _Fold(k, minimum, MAX_AXIS), _Fold(k, maximum, 0)
            for tap, at in _column(k, x, self.pitch, taps):
                is_used = self.weights[at] != 0
                first.add(where(is_used, tap.cast(F64), MAX_AXIS))
                end.add(where(is_used, tap.cast(F64) + 1, 0))
            self.firsts[x], self.ends[x] = self.starts[x] + first.lanes(), self.starts[x] + end.lanes()
            rise.add(self.starts[x + 1] - self.starts[x])
        ascends = all_lanes(rise.lanes() >= 0)
        for count in k.nonempty_loop(0, self.pitch):
            # Starts that ascend must do so still.
            output = self.pitch - 1 - count
            lowest.set(minimum(lowest.get(), self.firsts[output]))
            self.firsts[output] = start = where(ascends, lowest.get(), self.firsts[output])
            needed.set(maximum(needed.get(), self.ends[output] - start))
        self.taps.set(needed.get().cast(S64))
        with k.when(self.taps.get() < taps):
            for x in _spans(k, self.pitch):
                starts = minimum(self.firsts[x], self.axis.size_in - needed.get())
                self._move(x, self.starts[x] - starts, taps, self.taps.get())
                self.starts[x] = starts

    def _move(self, x: Span, shifts: Value, taps: Value, new_taps: Value, even_if_unmoved: Operand = False) -> None:
        """Moves each output's weights to later taps. One that falls outside is added to the nearest tap."""
        k, pitch, reach = self.k, self.pitch, taps.cast(F64)
        with k.when(any_lane(shifts != 0) | even_if_unmoved, likely=False):
            self.ends[x] = clamp(shifts, -reach, reach)
            for output in k.nonempty_loop(x.offset, x.offset + x.lanes):
                shift, weights = self.ends[output].cast(S64), self.weights + output
                with k.when((shift != 0) | even_if_unmoved):
                    for tap in k.nonempty_loop(0, taps):
                        self.spare[tap], weights[tap * pitch] = weights[tap * pitch], 0
                    for tap in k.nonempty_loop(0, taps):
                        weights[clamp(tap + shift, 0, new_taps - 1) * pitch] += self.spare[tap]

    def _drop_slivers(self) -> None:
        sliver = self.rule.sliver(self.axis)
        for x in _spans(self.k, self.taps.get() * self.pitch):
            self.weights[x] = where(self.weights[x] < sliver, 0, self.weights[x])

    def _least_rise(self) -> _Fold:
        """For the differences of the starts, of which the last gets a successor."""
        self.starts[self.pitch] = self.starts[self.pitch - 1]
        return _Fold(self.k, minimum, 0)

    def finish_starts(self) -> None:
        rise, low, last = self._least_rise(), _Fold(self.k, minimum, MAX_AXIS), _Fold(self.k, maximum, 0)
        for x in _spans(self.k, self.pitch):
            starts = self.starts[x]
            rise.add(self.starts[x + 1] - starts)
            low.add(starts)
            last.add(starts)
            self.starts.cast(S64)[x] = _indices(starts)
        self.ascends.set(all_lanes(rise.lanes() >= 0))
        self.low.set(low.scalar())
        self.high.set(last.scalar() + self.taps.get().cast(F64))


def _indices(x: Value) -> Value:
    """Few ISAs convert vectors to s64 at once."""
    return x.cast(S32).cast(S64)


# The rest take a table that is not declined, and write `taps * pitch` weights in its layout.


def quantise(k: Function, taps: Taps, most_bits: Operand, out: Pointer) -> Quantised:
    """The s32 weights of `Precision.FIXED`. With no `bits`, the error is infinite and the weights are of no use."""
    m, gain, error = Maths(k), _Fold(k, maximum, 0), _Fold(k, maximum, 0)
    bits = weight_bits(m, taps.peak, m.as_f64(most_bits)).cast(S64)
    one = (k.index(1) << bits).cast(F64)
    for x in _spans(k, taps.pitch):
        total, magnitudes, errors = _sum(k), _sum(k), _sum(k)
        before = k.variable(k.constant(0, F64, x.lanes))
        for tap, at in _column(k, x, taps.pitch, taps.taps):
            weight = taps.weights[at]
            total.add(weight)
            # Rounding the running sum makes whole numbers that sum to `one`.
            so_far = where(tap == taps.taps - 1, one, rint(total.lanes() * one))
            rounded = so_far - before.get()
            before.set(so_far)
            out.cast(S32)[at] = where(bits > 0, rounded, 0).cast(S32)
            magnitudes.add(abs(weight))
            errors.add(abs(rounded * (1 / one) - weight))
        gain.add(magnitudes.lanes())
        error.add(errors.lanes())
    return Quantised(bits, gain.scalar(), where(bits > 0, error.scalar(), float("inf")))


def quantise_pillow(k: Function, taps: Taps, out: Pointer) -> None:
    """The s32 weights of `Precision.PILLOW8`."""
    for x in _spans(k, taps.taps * taps.pitch):
        out.cast(S32)[x] = (taps.weights[x] * 2**PILLOW_WEIGHT_BITS + copysign(0.5, taps.weights[x])).cast(S32)
