"""The last stage of every kernel. Assigning to an output row runs the post-ops, converts and stores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..model.isa import SEGMENT_BYTES
from ..model.post_ops import FORMULAS
from ..specs.arguments import OperandArguments, OutputArguments, TensorArguments
from ..specs.stages import Access, OperandSpec, OutputSpec, Tail
from . import vmath
from .lang import Kernel, Pointer, Span, Value
from .lang.convert import convert
from .lang.ops import minimum, where
from .lang.shuffles import concat
from .lang.thread_state import store_fence
from .tensors import Place, Row, TensorView, look_ahead

# Streamed rows are long, so a few of them take as long as a cache miss.
_ROWS_AHEAD = 4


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
        self.k, self.spec, self.arguments, self.made_of = k, spec, arguments, made_of
        self.dst = TensorView(k, dst, spec.dtype, arguments.offsets if spec.indexed else None)
        operands = [operand for post_op in spec.post_ops for operand in post_op.operands]
        self._operands = [_Operand(k, arguments.operands[i], each, spec) for i, each in enumerate(operands)]
        count = sum(post_op.constants for post_op in spec.post_ops)
        self.constants = [k.table(arguments.constants, DType.F64)[i].cast(spec.working) for i in range(count)]

    def finish(self) -> None:
        if self.spec.streaming:
            store_fence(self.k)

    def row(self, place: Place, pixels: Value, run: Value | int) -> "OutputRow":
        """The `pixels` pixels from `place` on, each with `run` adjacent channels, as one flat row."""
        channels = minimum(self.arguments.channels - place.c, run)
        operands = [operand.row(place, pixels, run, channels) for operand in self._operands]
        return OutputRow(self, self.dst.at(place), pixels * run, channels, operands)


@dataclass(frozen=True, eq=False)
class OutputRow:
    output: Output
    first: Pointer
    length: Value
    #: The channels of each pixel that are not padding.
    channels: Value
    operands: list[Row]

    def spans(self) -> Iterator[Span]:
        spec = self.output.spec
        return self._streamed_spans() if spec.streaming else self.output.k.vectors(self.length, spec.stepping)

    def pixel_spans(self, channels: Value | int) -> Iterator[Span]:
        """Covers the channels of any one of the row's pixels."""
        k, spec = self.output.k, self.output.spec
        count = spec.stepping.lanes if spec.skips_padding else channels
        if not spec.streaming:
            yield from k.vectors(count, spec.stepping)
            return
        for aligned in k.either(self._is_aligned(count), likely=True):
            stepping = spec.stepping._replace(tail=Tail.OVERRUN) if aligned else spec.stepping
            yield from (replace(x, streamed=aligned) for x in k.vectors(count, stepping))

    def _is_aligned(self, count: Value | int) -> Value:
        """Whether `count` elements are whole steps that may all be streamed."""
        return ((self.first.address & (SEGMENT_BYTES - 1)) | (count & (self.output.spec.stepping.lanes - 1))) == 0

    def _streamed_spans(self) -> Iterator[Span]:
        """Streams the middle of the row. Its two ends take plain stores, and share no cache line with it."""
        k, stepping, size = self.output.k, self.output.spec.stepping, self.first.dtype.size
        lanes, address, count = stepping.lanes, self.first.address, self.length
        begin, end = k.variable(0), k.variable(count)
        with k.when(~self._is_aligned(count)):
            # Each end is at least one step long, as its loop needs.
            step = max(lanes, CACHE_LINE // size)
            head = (-address & (CACHE_LINE - 1)) // size + step
            middle = (count - head - lanes) & -step
            worthwhile = (middle > 0) & (address % size == 0)
            begin.set(where(worthwhile, head, count))
            end.set(where(worthwhile, head + middle, count))
            self._prefetch_later_ends()
            for side in k.nonempty_loop(0, 1 + k.index(worthwhile)):
                start = side * end.get()
                yield from (x + start for x in k.vectors(where(side == 0, begin.get(), count - start), stepping))
        yield from (Span(x, lanes, streamed=True) for x in k.loop(begin.get(), end.get(), lanes))

    def _prefetch_later_ends(self) -> None:
        """Asks for the lines in which a later row meets the one before it, which take plain stores."""
        later = self.first + _ROWS_AHEAD * self.output.dst.strides.h
        line = Pointer.at((later.address + CACHE_LINE - 1) & -CACHE_LINE, DType.U8)
        for before in range(3):
            (line - before * CACHE_LINE).prefetch()

    def pixel(self, number: Value, channels: Value | int) -> "OutputRow":
        """One pixel of the row, to be covered by `pixel_spans`. The destination may have gaps between pixels."""
        first, skipped = (self.first.opaque() + number * self.output.dst.strides.w).opaque(), number * channels
        return replace(self, first=first, operands=[_from(operand, skipped) for operand in self.operands])

    def __setitem__(self, x: Span, value: Value) -> None:
        spec, dst = self.output.spec, self.output.dst
        if spec.post_ops:
            stored = convert(self._apply_post_ops(value, x), spec.dtype)
        else:
            stored = convert(value, spec.dtype, self.output.made_of)
        if spec.padded_block:
            stored = self._zero_padding(stored, x)
            x = replace(x, lanes=stored.lanes)
        if x.fresh is not None:
            stored = where(x.fresh, stored, dst.load(self.first, x))
        if not spec.streaming:
            look_ahead(self.first, x, spec.lookahead)
        dst.store(self.first, x, stored)

    def _zero_padding(self, stored: Value, x: Span) -> Value:
        k, spec, bits = self.output.k, self.output.spec, DType.integer(stored.dtype.size, signed=False)
        arguments = self.output.arguments
        masks = k.table(arguments.masks, bits) + k.index(self.channels < spec.padded_block) * arguments.masks_pitch
        kept = stored.bitcast(bits) & (masks + (x.offset & spec.padded_block - 1)).load(x.lanes)
        if spec.skips_padding:
            kept = concat([kept] + [k.constant(0, bits, x.lanes)] * (spec.padded_block // x.lanes - 1))
        return kept.bitcast(stored.dtype)

    def _apply_post_ops(self, value: Value, x: Span) -> Value:
        spec, constants, operands = self.output.spec, iter(self.output.constants), iter(self.operands)
        value = convert(value, spec.working)
        for post_op in spec.post_ops:
            inputs = [next(constants) for _ in range(post_op.constants)]
            inputs += [next(operands)(x) for _ in post_op.operands]
            if post_op.reads_dst:
                inputs.insert(0, convert(self.output.dst.load(self.first, x), spec.working))
            value = FORMULAS[post_op.formula](vmath, value, *inputs)
        return value


def _from(row: Row, first: Value) -> Row:
    return lambda x: row(x + first)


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
            value = convert(first[0], self._working)
            return lambda x: value.splat(x.lanes)
        dense = first if self._access is Access.DENSE else self._buffer(first, pixels, run, channels)

        def load(x: Span) -> Value:
            look_ahead(dense, x, self._lookahead)
            return convert(dense[x], self._working)

        return load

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
