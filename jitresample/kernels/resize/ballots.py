"""The taps of a label map's outputs, with their weights.

Those of one output row are gathered in scratch, a row for each tap, so that a lane can count the votes of one output.
Output rows that read the same source row share its gather.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.arguments import ScratchRows
from ...specs.resize.arguments import AxisArguments
from ...specs.resize.holes import Nodata
from ...specs.resize.votes import VoteArguments, VoteSpec
from ..lang import MASK, Kernel, Pointer, Span, Value
from ..lang.ops import minimum, rint, where
from ..rows import SpacedRows
from ..tensors import Place, TensorView
from ..votes import TIES, beside
from .holes import Masks
from .walk import Patch

F32, F64, S64 = DType.F32, DType.F64, DType.S64
# If the weights of each axis are whole multiples of 1 / (this * taps), sums differ by more than a tie in float32.
_COARSE_STEPS = 4

#: A label and its weight.
Vote = tuple[Value, Value]


class _SourceRow(NamedTuple):
    """One row of a footprint."""

    first: Pointer
    weight: Value
    #: Where its gather is kept. Slots go round with the source's rows, so the next output row finds those it shares.
    slot: Value


class Electorate:
    """The taps of a patch, where they lie in the source."""

    def __init__(
        self, spec: VoteSpec, arguments: VoteArguments[Value, Value], patch: Patch, src: TensorView, masks: Masks | None
    ) -> None:
        self.k, self.spec, self.arguments, self.patch, self.src, self.masks = src.k, spec, arguments, patch, src, masks
        sizes = arguments.sizes
        self.run = 1 if spec.is_planar else arguments.run
        self.slots = spec.slots or sizes.depth.taps * sizes.height.taps
        self.taps = spec.row_taps or sizes.row.width.taps

    def votes(self, y: Value, element: Value) -> Iterator[Vote]:
        """Those of one output."""
        (offset, weights), stride = self.along_the_row(element // self.run), self.src.strides.w
        skipped = self.channel_offset(element % self.run) + offset
        for row in self.rows(y):
            first = row.first + skipped
            for tap in _each(self.k, self.taps):
                flag = self.masks.of_src(first)[tap * stride] if self.masks else None
                yield self.vote(first[tap * stride], weights[tap] * row.weight, flag)

    def vote(self, label: Value, weight: Value, flag: Value | None) -> Vote:
        """A hole has no weight."""
        if self.spec.holes and self.spec.holes.nodata is Nodata.EQUAL:
            weight = where(label == self.arguments.nodata.cast(self.spec.src_dtype).cast(label.dtype), 0, weight)
        return label, weight if flag is None else where(flag != 0, 0, weight)

    def along_the_row(self, pixel: Value) -> tuple[Value, Pointer]:
        """The offset of a pixel's first tap in a source row, and the weights of all."""
        start, weights = self._read(self.arguments.sizes.row.width, self.patch.tile.dst_x + pixel)
        return start * self.src.strides.w, weights

    def rows(self, y: Value) -> Iterator[_SourceRow]:
        depth, height = self.arguments.sizes.depth, self.arguments.sizes.height
        (front, of_slices), (top, of_rows) = self._read(depth, self.patch.d), self._read(height, y)
        turned = self.k.index(top.cast(DType.U32) % height.taps.cast(DType.U32))
        for d in self.k.nonempty_loop(0, depth.taps):
            for h in self.k.nonempty_loop(0, height.taps):
                slot = d * height.taps + where(turned + h < height.taps, turned + h, turned + h - height.taps)
                first = self.src.at(Place(self.patch.n, 0, front + d, top + h, 0))
                yield _SourceRow(first, of_slices[d] * of_rows[h], slot)

    def channel_offset(self, number: Value | int) -> Value:
        """Of a channel of the run. Those that only pad a block repeat the last."""
        return self.src.channel_offset(minimum(self.patch.channel + number, self.arguments.output.channels - 1))

    def _read(self, axis: AxisArguments[Value], output: Value) -> tuple[Value, Pointer]:
        return self.k.table(axis.starts, S64)[output], self.k.table(axis.weights, F64) + output * axis.taps


class Ballots:
    """The same taps in scratch. Each row goes on to the end of the widest vector, with copies of its last pixel."""

    def __init__(self, electorate: Electorate) -> None:
        self.k, self._of, spec = electorate.k, electorate, electorate.spec
        k, regions = self.k, electorate.arguments.scratch

        def rows(region: ScratchRows[Value], dtype: DType) -> SpacedRows:
            return SpacedRows(k.scratch(region.offset, dtype), region.pitch)

        self._labels, self._flags = rows(regions.labels, spec.src_dtype), rows(regions.flags, DType.U8)
        self._offsets, self._held = rows(regions.offsets, S64).first, rows(regions.held, S64).first
        self._row_weights, self._weights = rows(regions.row_weights, F64).first, {F64: rows(regions.weights, F64)}
        if spec.screens:
            self._weights[F32] = rows(regions.coarse_weights, F32)
        #: The weights of unrolled rows, which then stay in registers.
        self._unrolled: list[Value] = []
        #: Whether float32 could take for a tie what is none.
        self.has_fine_weights = k.variable(k.constant(False, MASK))
        self._spread_the_width()
        for slot in _each(k, electorate.slots):
            self._held[slot] = 0

    def fill(self, y: Value) -> None:
        for row in self._of.rows(y):
            self._row_weights[row.slot] = row.weight
            self._note(row.weight, _COARSE_STEPS**2 * self._of.slots)
            with self.k.when(self._held[row.slot] != row.first.address):
                self._held[row.slot] = row.first.address
                self._gather(row)
        self._unrolled = [self._row_weights[slot] for slot in range(self._of.spec.slots)]

    def votes(self, x: Span, dtype: DType) -> Iterator[Vote]:
        """Those of a vector of outputs, with weights of `dtype`."""
        for slot in _each(self.k, self._of.slots):
            of_row = (self._unrolled[slot] if isinstance(slot, int) else self._row_weights[slot]).cast(dtype)
            for tap in _each(self.k, self._of.taps):
                number = slot * self._of.taps + tap
                label = self._labels.at(number)[x].cast(beside(dtype, self._of.spec.src_dtype))
                flag = self._flags.at(number)[x] if self._of.masks else None
                yield self._of.vote(label, self._weights[dtype].at(tap)[x] * of_row, flag)

    def first_label(self, x: Span) -> tuple[Value, Value]:
        """That of each output, and whether it has another."""
        first = self._labels.at(0)[x]
        differences = self.k.variable(self.k.constant(0, first.dtype, x.lanes))
        for number in self.k.loop(1, self._of.slots * self._of.taps):
            differences.set(differences.get() | (self._labels.at(number)[x] ^ first))
        return first, differences.get() != 0

    def _spread_the_width(self) -> None:
        k, run, pixels = self.k, self._of.run, self._of.patch.tile.dst_pixels
        for pixel in k.nonempty_loop(0, pixels + k.isa.lanes(F32)):
            self._offsets[pixel], weights = self._of.along_the_row(minimum(pixels - 1, pixel))
            for tap in _each(k, self._of.taps):
                self._note(weight := weights[tap], _COARSE_STEPS * self._of.taps)
                for channel in _each(k, run):
                    for dtype, rows in self._weights.items():
                        rows.at(tap)[pixel * run + channel] = weight.cast(dtype)

    def _note(self, weight: Value, steps: Value | int) -> None:
        scaled = weight * self.k.index(steps).cast(F64)
        self.has_fine_weights.set(self.has_fine_weights.get() | (abs(scaled - rint(scaled)) > TIES[F64]))

    def _gather(self, row: _SourceRow) -> None:
        k, of, lanes = self.k, self._of, self.k.isa.lanes(F32)
        for channel in _each(k, of.run):
            for tap in k.nonempty_loop(0, of.taps):
                labels = row.first + (of.channel_offset(channel) + tap * of.src.strides.w)
                copies = [(labels, self._labels), *([(of.masks.of_src(labels), self._flags)] if of.masks else [])]
                for x in k.nonempty_loop(0, of.patch.tile.dst_pixels, lanes):
                    for pixel in [x + each for each in range(lanes)]:
                        for source, rows in copies:
                            rows.at(row.slot * of.taps + tap)[pixel * of.run + channel] = source[self._offsets[pixel]]


def _each(k: Kernel, count: Value | int) -> Iterable[Value | int]:
    return range(count) if isinstance(count, int) else k.nonempty_loop(0, count)
