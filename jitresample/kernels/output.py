"""The end of every kernel. Assigning to an output row runs the post-ops, and hands the result to the sink."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from ..model.dtypes import DType
from ..model.post_ops import FORMULAS
from ..specs.arguments import OperandArguments, OutputArguments, TensorArguments
from ..specs.stages import Access, OperandSpec, OutputSpec
from . import vmath
from .lang import Kernel, Pointer, Span, Value
from .lang.convert import convert
from .lang.ops import minimum
from .lang.thread_state import store_fence
from .rows import Row, Shifted, Splat, TensorRow
from .sinks import SINKS, Store
from .tensors import Place, TensorView


class Output:
    """The destination and the post-ops' operands. Create it once, outside all loops."""

    def __init__(
        self,
        k: Kernel,
        spec: OutputSpec,
        dst: TensorArguments[Value],
        arguments: OutputArguments[Value],
        made_of: DType | None = None,
    ) -> None:
        """`made_of` is as for `convert`."""
        self.k, self.spec, self.arguments = k, spec, arguments
        self._made_of = None if spec.post_ops else made_of
        self.dst = TensorView(k, dst, spec.dtype, arguments.offsets if spec.indexed else None)
        operands = [operand for post_op in spec.post_ops for operand in post_op.operands]
        self._operands = [_Operand(k, arguments.operands[i], each, spec) for i, each in enumerate(operands)]
        count = sum(post_op.constants for post_op in spec.post_ops) + spec.sink.constants
        self.constants = [k.table(arguments.constants, DType.F64)[i].cast(spec.working) for i in range(count)]

    def finish(self) -> None:
        if self.spec.streaming:
            store_fence(self.k)

    def row(self, place: Place, pixels: Value, run: Value | int) -> "OutputRow":
        """The `pixels` pixels from `place` on, each with `run` adjacent channels, as one flat row."""
        channels = minimum(self.arguments.channels - place.c, run)
        operands = [operand.row(place, pixels, run, channels) for operand in self._operands]
        first, make_sink = self.dst.at(place), SINKS[type(self.spec.sink)]
        sink = make_sink(
            self.spec, self.arguments, self.dst, first, pixels * run, place.c, channels, self._made_of, self.constants
        )
        return OutputRow(sink, operands)


@dataclass(eq=False)
class OutputRow:
    sink: Store
    operands: list[Row]

    def spans(self) -> Iterator[Span]:
        return self.sink.spans()

    def pixel(self, number: Value, channels: Value | int) -> Self:
        """One pixel of the row, to be covered by the sink's `pixel_spans`."""
        sink, skipped = self.sink.pixel(number, channels), number * channels
        return replace(self, sink=sink, operands=[Shifted(operand, skipped) for operand in self.operands])

    def __setitem__(self, x: Span, value: Value) -> None:
        self.store(x, self.after_post_ops(x, value))

    def store(self, x: Span, result: Value) -> None:
        self.sink[x] = result

    def after_post_ops(self, x: Span, value: Value) -> Value:
        if not self.sink.spec.post_ops:
            return value
        spec, constants, operands = self.sink.spec, iter(self.sink.constants), iter(self.operands)
        value = convert(value, spec.working)
        for post_op in spec.post_ops:
            inputs = [next(constants) for _ in range(post_op.constants)]
            inputs += [next(operands)[x] for _ in post_op.operands]
            if post_op.reads_dst:
                inputs.insert(0, convert(self.sink[x], spec.working))
            value = FORMULAS[post_op.formula](vmath, value, *inputs)
        return value


class _Operand:
    def __init__(self, k: Kernel, arguments: OperandArguments[Value], spec: OperandSpec, output: OutputSpec) -> None:
        self._k, self._access, self._working = k, spec.access, output.working
        self._lookahead = output.lookahead if spec.access is Access.DENSE else 0
        self._view, self._row = TensorView(k, arguments.tensor, spec.dtype), arguments.row
        # What the scratch row holds: its address in the operand, its pixels and its channels.
        self._buffered = [k.variable(0) for _ in range(3)]

    def row(self, place: Place, pixels: Value, run: Value | int, channels: Value) -> Row:
        first = self._view.at(place)
        if self._access is Access.SPLAT:
            return Splat(convert(first[0], self._working))
        dense = first if self._access is Access.DENSE else self._buffer(first, pixels, run, channels)
        return TensorRow(self._view, dense, self._lookahead, partial(convert, dtype=self._working))

    def _buffer(self, first: Pointer, pixels: Value, run: Value | int, channels: Value) -> Pointer:
        """Copies the row to scratch, unless it is there already, as an operand that is broadcast over rows is."""
        k, view = self._k, self._view
        row, wanted = k.scratch(self._row.offset, view.dtype), (first.address, pixels, channels)
        changes = [held.get() != each for held, each in zip(self._buffered, wanted, strict=True)]
        with k.when(changes[0] | changes[1] | changes[2]):
            for held, each in zip(self._buffered, wanted, strict=True):
                held.set(each)
            for channel in k.nonempty_loop(0, channels):
                source = first + view.channel_offset(channel)
                for pixel in k.nonempty_loop(0, pixels):
                    row[pixel * run + channel] = source[pixel * view.strides.w]
        return row
