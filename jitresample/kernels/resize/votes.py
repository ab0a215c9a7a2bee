"""The resize of a label map:

    output = the label with the greatest sum of Wd * Wh * Ww over the taps that hold it; the smallest on a tie

That sum cannot go axis by axis. So the taps of an output row are gathered in scratch, a row for each, and a lane counts
the votes of one output. Output rows that read the same source row share its gather.
"""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.arguments import ScratchRows
from ...specs.resize.arguments import AxisArguments
from ...specs.resize.holes import Nodata
from ...specs.resize.votes import Count, VoteArguments, VoteSpec
from ..lang import MASK, Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import any_lane, minimum, rint, where
from ..output import Output
from ..rows import SpacedRows
from ..tensors import Place, TensorView
from ..votes import TIES, beside, tied, tied_in_loops
from .holes import Masks
from .tally import Tally
from .walk import Patch, patches

F32, F64, S64 = DType.F32, DType.F64, DType.S64
# If the weights of each axis are whole multiples of 1 / (this * taps), sums differ by more than a tie in float32.
_COARSE_STEPS = 4


class _SourceRow(NamedTuple):
    """One row of a footprint."""

    first: Pointer
    weight: Value
    #: Where its gather is kept. Slots go round with the source's rows, so the next output row finds those it shares.
    slot: Value


def vote(k: Kernel, spec: VoteSpec) -> None:
    arguments: VoteArguments[Value, Value] = k.arguments(VoteArguments)
    output = Output(k, spec.output, arguments.sizes.dst, arguments.output)
    run = 1 if spec.is_planar else arguments.run
    for patch in patches(k, arguments.sizes, arguments.groups, run):
        election = _Election(k, spec, arguments, output, patch, run)
        for y in k.nonempty_loop(patch.top, patch.bottom):
            election.count(y)
            election.write(y)
    output.finish()


class _Election:
    def __init__(
        self,
        k: Kernel,
        spec: VoteSpec,
        arguments: VoteArguments[Value, Value],
        output: Output,
        patch: Patch,
        run: Value | int,
    ) -> None:
        self.k, self.spec, self.arguments, self.output, self.patch, self.run = k, spec, arguments, output, patch, run
        sizes, regions = arguments.sizes, arguments.scratch
        self.src, self.width = TensorView(k, sizes.src, spec.src_dtype), sizes.row.width
        self.masks = Masks(self.src, output) if spec.holes and spec.holes.masked else None

        def rows(region: ScratchRows[Value], dtype: DType) -> SpacedRows:
            return SpacedRows(k.scratch(region.offset, dtype), region.pitch)

        self.offsets = k.scratch(regions.offsets.offset, S64)
        self.weights = {F64: rows(regions.weights, F64)} | (
            {F32: rows(regions.coarse_weights, F32)} if spec.screens else {}
        )
        self.labels, self.flags = rows(regions.labels, spec.src_dtype), rows(regions.flags, DType.U8)
        self.held, self.row_weights = k.scratch(regions.held.offset, S64), k.scratch(regions.row_weights.offset, F64)
        self.winners, self.shares = (
            k.scratch(regions.winners.offset, spec.src_dtype),
            k.scratch(regions.shares.offset, F64),
        )
        self.slots, self.taps = spec.slots or sizes.depth.taps * sizes.height.taps, spec.row_taps or self.width.taps
        #: Whether float32 could take for a tie what is none.
        self.has_fine_weights = k.variable(k.constant(False, MASK))
        if spec.count is not Count.TALLY:
            self._spread_the_width()
            for slot in self._each(self.slots):
                self.held[slot] = 0

    def _spread_the_width(self) -> None:
        """Gives each element of the tile its weights. The last pixel is repeated to the end of the widest vector."""
        k, pixels = self.k, self.patch.tile.dst_pixels
        for pixel in k.nonempty_loop(0, pixels + k.isa.lanes(F32)):
            self.offsets[pixel], weights = self._taps_of(minimum(pixels - 1, pixel))
            for tap in self._each(self.taps):
                self._note(weight := weights[tap], _COARSE_STEPS * self.width.taps)
                for channel in self._each(self.run):
                    for dtype, rows in self.weights.items():
                        rows.at(tap)[pixel * self.run + channel] = weight.cast(dtype)

    def _taps_of(self, pixel: Value) -> tuple[Value, Pointer]:
        """The offset of the first in a source row, and their weights."""
        x, width = self.patch.tile.dst_x + pixel, self.width
        return self.k.table(width.starts, S64)[x] * self.src.strides.w, self.k.table(
            width.weights, F64
        ) + x * width.taps

    def _note(self, weight: Value, steps: Value) -> None:
        scaled = weight * steps.cast(F64)
        self.has_fine_weights.set(self.has_fine_weights.get() | (abs(scaled - rint(scaled)) > TIES[F64]))

    def count(self, y: Value) -> None:
        """Finds the winners of one output row."""
        k, length = self.k, self.patch.tile.dst_pixels * self.run
        if self.spec.count is Count.TALLY:
            for element in k.nonempty_loop(0, length):
                self._tally(y, element)
            return
        for row in self._rows(y):
            self.row_weights[row.slot] = row.weight
            self._note(row.weight, k.index(_COARSE_STEPS**2 * self.slots))
            with k.when(self.held[row.slot] != row.first.address):
                self.held[row.slot] = row.first.address
                self._gather(row)
        self._unrolled_weights = [self.row_weights[slot] for slot in range(self.spec.slots)]
        lanes = k.isa.lanes(F32 if self.spec.screens else F64)
        for first in k.nonempty_loop(0, length, lanes):
            x = Span(first, lanes)
            with nullcontext() if self.spec.slots or self.spec.holes else k.when(self._is_contested(x)):
                if self.spec.screens:
                    self._screen(x)
                else:
                    self._count_pairs(x, F64)

    def write(self, y: Value) -> None:
        patch = self.patch
        place = Place(patch.n, patch.channel, patch.d, y, patch.tile.dst_x)
        out = self.output.row(place, patch.tile.dst_pixels, self.run)
        for x in out.spans():
            result = out.after_post_ops(x, self.winners[x])
            if self.spec.holes:
                is_hole = self.shares[x] <= self.arguments.least_share
                result = where(is_hole, convert(self._nodata(), result.dtype), result)
                if self.masks:
                    self.masks.store(out.sink.first, x, is_hole)
            out.store(x, result)

    def _each(self, count: Value | int) -> Iterable[Value | int]:
        return range(count) if isinstance(count, int) else self.k.nonempty_loop(0, count)

    def _rows(self, y: Value) -> Iterator[_SourceRow]:
        k, patch, depth, height = self.k, self.patch, self.arguments.sizes.depth, self.arguments.sizes.height

        def taps(axis: AxisArguments[Value], output: Value) -> Iterator[tuple[Value, Value, Value]]:
            start, weights = k.table(axis.starts, S64)[output], k.table(axis.weights, F64) + output * axis.taps
            return ((tap, start + tap, weights[tap]) for tap in k.nonempty_loop(0, axis.taps))

        turned = k.table(height.starts, S64)[y].cast(DType.U32) % height.taps.cast(DType.U32)
        for slice_tap, d, of_slice in taps(depth, patch.d):
            for tap, h, of_row in taps(height, y):
                slot = tap + k.index(turned)
                slot = slice_tap * height.taps + where(slot < height.taps, slot, slot - height.taps)
                yield _SourceRow(self.src.at(Place(patch.n, 0, d, h, 0)), of_slice * of_row, slot)

    def _channel(self, number: Value | int) -> Value:
        """The offset of a channel of the run. Those that only pad a block repeat the last."""
        return self.src.channel_offset(minimum(self.patch.channel + number, self.output.arguments.channels - 1))

    def _gather(self, row: _SourceRow) -> None:
        """Goes on to the end of the widest vector."""
        k, lanes = self.k, self.k.isa.lanes(F32)
        for channel in self._each(self.run):
            for tap in k.nonempty_loop(0, self.taps):
                labels, number = (
                    row.first + (self._channel(channel) + tap * self.src.strides.w),
                    row.slot * self.taps + tap,
                )
                copies = [(labels, self.labels), *([(self.masks.of_src(labels), self.flags)] if self.masks else [])]
                for x in k.nonempty_loop(0, self.patch.tile.dst_pixels, lanes):
                    for pixel in [x + each for each in range(lanes)]:
                        for source, rows in copies:
                            rows.at(number)[pixel * self.run + channel] = source[self.offsets[pixel]]

    def _nodata(self) -> Value:
        return self.arguments.nodata.cast(self.spec.src_dtype)

    def _unless_a_hole(self, weight: Value, label: Value, flag: Value | None) -> Value:
        if self.spec.holes and self.spec.holes.nodata is Nodata.EQUAL:
            weight = where(label == self._nodata().cast(label.dtype), 0, weight)
        return weight if flag is None else where(flag != 0, 0, weight)

    def _votes(self, x: Span, dtype: DType) -> Iterator[tuple[Value, Value]]:
        """The label and the weight of each tap."""
        for slot in self._each(self.slots):
            of_row = (self._unrolled_weights[slot] if isinstance(slot, int) else self.row_weights[slot]).cast(dtype)
            for tap in self._each(self.taps):
                number = slot * self.taps + tap
                label = self.labels.at(number)[x].cast(beside(dtype, self.spec.src_dtype))
                flag = self.flags.at(number)[x] if self.masks else None
                yield label, self._unless_a_hole(self.weights[dtype].at(tap)[x] * of_row, label, flag)

    def _keep(self, at: Span | Value, label: Value, share: Value) -> None:
        self.winners[at] = label.cast(self.spec.src_dtype)
        if self.spec.holes:
            self.shares[at] = share

    def _is_contested(self, x: Span) -> Value:
        """Most footprints of a real map hold one label, which this keeps. Many taps take far longer to count."""
        self.winners[x] = first = self.labels.at(0)[x]
        differences = self.k.variable(first ^ first)
        for number in self.k.loop(1, self.slots * self.taps):
            differences.set(differences.get() | (self.labels.at(number)[x] ^ first))
        return any_lane(differences.get() != 0)

    def _count_pairs(self, x: Span, dtype: DType) -> Value:
        """Tells the lanes that have a tie."""
        if self.spec.slots:
            labels, weights = zip(*self._votes(x, dtype), strict=True)
            (smallest, largest), share = tied(labels, weights), sum(weights[1:], weights[0])
        else:
            ballots = self.k.scratch(self.arguments.scratch.ballots.offset, dtype)
            smallest, largest, share = tied_in_loops(
                self._votes(x, dtype), beside(dtype, self.spec.src_dtype), ballots, x.lanes
            )
        self._keep(x, smallest, share)
        return smallest != largest

    def _screen(self, x: Span) -> None:
        """Float32 has twice the lanes, and decides all but the near ties."""
        with self.k.when(any_lane(self._count_pairs(x, F32)) & self.has_fine_weights.get(), likely=False):
            for first in self.k.nonempty_loop(x.offset, x.offset + x.lanes, x.lanes // 2):
                self._count_pairs(Span(first, x.lanes // 2), F64)

    def _tally(self, y: Value, element: Value) -> None:
        tally, stride = (
            Tally(self.k, self.arguments.scratch, self.arguments.place_bits, self.spec.src_dtype),
            self.src.strides.w,
        )
        offset, weights = self._taps_of(element // self.run)
        skipped = self._channel(element % self.run) + offset
        for row in self._rows(y):
            first = row.first + skipped
            for tap in self._each(self.taps):
                label, flag = first[tap * stride], self.masks.of_src(first)[tap * stride] if self.masks else None
                tally.add(label, self._unless_a_hole(weights[tap] * row.weight, label, flag))
        self._keep(element, *tally.result())
