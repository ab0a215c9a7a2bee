"""The resize of a label map:

    output = the label with the greatest sum of Wd * Wh * Ww over the taps that hold it; the smallest on a tie

That sum cannot go axis by axis. So the taps of an output row are gathered in scratch, a row for each, and a lane counts
the votes of one output. Output rows that read the same source row share its gather.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.resize.arguments import AxisArguments
from ...specs.resize.holes import Nodata
from ...specs.resize.votes import Count, VoteArguments, VoteSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import any_lane, minimum, where
from ..output import Output
from ..tensors import Place, TensorView
from ..votes import TIES, winner
from .holes import Masks
from .tally import Tally
from .walk import Patch, patches

F64, S64 = DType.F64, DType.S64
# About as many rounds take as long as a tally.
_MOST_ROUNDS = 6


class _SourceRow(NamedTuple):
    """One row of a footprint."""

    first: Pointer
    weight: Value
    #: Where its gather is kept.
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
        self.sizes, self.regions, self.width = arguments.sizes, arguments.scratch, arguments.sizes.row.width
        self.src, self.lanes = TensorView(k, self.sizes.src, spec.src_dtype), k.isa.lanes(F64)
        self.masks = Masks(self.src, output) if spec.holes and spec.holes.masked else None
        #: Labels are as wide as weights, so that a comparison needs no change of width.
        self.dtype = DType.U64 if spec.src_dtype is DType.U64 else S64
        self.starts = k.table(self.width.starts, S64) + patch.tile.dst_x
        self.winners = k.scratch(self.regions.winners.offset, spec.src_dtype)
        self.shares, self.held = k.scratch(self.regions.shares.offset, F64), k.scratch(self.regions.held.offset, S64)
        if spec.count is not Count.TALLY:
            for slot in k.nonempty_loop(0, self.sizes.depth.taps * self.sizes.height.taps):
                self.held[slot] = 0

    def count(self, y: Value) -> None:
        """Finds the winners of one output row."""
        k, length = self.k, self.patch.tile.dst_pixels * self.run
        if self.spec.count is Count.TALLY:
            for element in k.nonempty_loop(0, length):
                self._tally(y, element)
            return
        for row in self._rows(y, unrolled=False):
            with k.when(self.held[row.slot] != row.first.address):
                self.held[row.slot] = row.first.address
                self._gather(row)
        rows = list(self._rows(y)) if self.spec.count is Count.PAIRS else None
        for first in k.nonempty_loop(0, length, self.lanes):
            if rows:
                labels, weights = zip(*self._votes(rows, Span(first, self.lanes)), strict=True)
                self._keep(Span(first, self.lanes), winner(labels, weights), sum(weights[1:], weights[0]))
            else:
                self._count_in_rounds(y, Span(first, self.lanes))

    def write(self, y: Value) -> None:
        patch = self.patch
        place = Place(patch.n, patch.channel, patch.d, y, patch.tile.dst_x)
        out = self.output.row(place, patch.tile.dst_pixels, self.run)
        for x in out.spans():
            result = out.after_post_ops(x, self.winners[x])
            if self.spec.holes:
                is_hole = self.shares[x] <= self.arguments.least_share
                result = where(is_hole, convert(self.arguments.nodata.cast(self.dtype), result.dtype), result)
                if self.masks:
                    self.masks.store(out.sink.first, x, is_hole)
            out.store(x, result)

    def _taps(self, axis: AxisArguments[Value], unrolled: int) -> Iterable[Value | int]:
        return range(unrolled) if unrolled else self.k.nonempty_loop(0, axis.taps)

    def _rows(self, y: Value, unrolled: bool = True) -> Iterator[_SourceRow]:
        """Their slots go round with the source's rows, so that the next output row finds those that it shares."""
        k, patch, depth, height = self.k, self.patch, self.sizes.depth, self.sizes.height
        front, top = k.table(depth.starts, S64)[patch.d], k.table(height.starts, S64)[y]
        turned = top % (self.spec.taps[1] or height.taps)
        for d in self._taps(depth, self.spec.taps[0] * unrolled):
            of_slice = k.table(depth.weights, F64)[patch.d * depth.taps + d]
            for h in self._taps(height, self.spec.taps[1] * unrolled):
                first = self.src.at(Place(patch.n, 0, front + d, top + h, 0))
                slot = d * height.taps + where(turned + h < height.taps, turned + h, turned + h - height.taps)
                yield _SourceRow(first, of_slice * k.table(height.weights, F64)[y * height.taps + h], slot)

    def _channel(self, number: Value | int) -> Value:
        """The offset of a channel of the run. Those that only pad a block repeat the last."""
        return self.src.channel_offset(minimum(self.patch.channel + number, self.output.arguments.channels - 1))

    def _gathered(self, row: _SourceRow, tap: Value | int) -> tuple[Pointer, Pointer]:
        """The scratch rows of one tap's labels and flags."""
        number, (labels, flags) = row.slot * self.width.taps + tap, (self.regions.labels, self.regions.flags)
        return (
            self.k.scratch(labels.offset, self.spec.src_dtype) + number * labels.pitch,
            self.k.scratch(flags.offset, DType.U8) + number * flags.pitch,
        )

    def _gather(self, row: _SourceRow) -> None:
        """Goes on to the end of a vector."""
        k, stride = self.k, self.src.strides.w
        for channel in [0] if self.spec.is_planar else k.nonempty_loop(0, self.run):
            for tap in self._taps(self.width, 0):
                first = row.first + (self._channel(channel) + tap * stride)
                pairs = zip(
                    (first, *([self.masks.of_src(first)] if self.masks else [])), self._gathered(row, tap), strict=False
                )
                for source, target in pairs:
                    for x in k.nonempty_loop(0, self.patch.tile.dst_pixels, self.lanes):
                        for pixel in range(self.lanes):
                            target[(x + pixel) * self.run + channel] = source[self.starts[x + pixel] * stride]

    def _weights(self, tap: Value | int) -> Pointer:
        """Along the tile's row."""
        return self.k.table(self.width.weights, F64) + (tap * self.width.terms + self.patch.tile.dst_x * self.run)

    def _weighed(self, label: Value, weight: Value, flag: Value | None) -> tuple[Value, Value]:
        """A hole has no vote."""
        label = label.cast(self.dtype)
        if self.spec.holes and self.spec.holes.nodata is Nodata.EQUAL:
            weight = where(label == self.arguments.nodata.cast(self.dtype), 0, weight)
        return label, weight if flag is None else where(flag != 0, 0, weight)

    def _votes(self, rows: Iterable[_SourceRow], x: Span) -> Iterator[tuple[Value, Value]]:
        """The label and the weight of each tap."""
        for row in rows:
            for tap in self._taps(self.width, self.spec.taps[2]):
                labels, flags = self._gathered(row, tap)
                yield self._weighed(labels[x], self._weights(tap)[x] * row.weight, flags[x] if self.masks else None)

    def _keep(self, at: Span | Value, label: Value, share: Value) -> None:
        self.winners[at] = label.cast(self.spec.src_dtype)
        if self.spec.holes:
            self.shares[at] = share

    def _count_in_rounds(self, y: Value, x: Span) -> None:
        """Labels stand from the smallest up, until what is left could at most tie with the best."""
        k, highest, zero = (
            self.k,
            self.k.constant(self.dtype.limits[1], self.dtype, x.lanes),
            self.k.constant(0, F64, x.lanes),
        )
        following, left = k.variable(highest), k.variable(zero)
        for label, weight in self._votes(self._rows(y), x):
            following.set(minimum(following.get(), label))
            left.set(left.get() + weight)
        share, chosen, most, rounds = left.get(), k.variable(highest), k.variable(zero), k.variable(0)

        def beats_the_best(total: Value) -> Value:
            return total > most.get() + share * TIES[F64]

        for _ in k.repeat_while(lambda: any_lane(beats_the_best(left.get())) & (rounds.get() < _MOST_ROUNDS)):
            candidate, total = following.get(), k.variable(zero)
            following.set(highest)
            for label, weight in self._votes(self._rows(y), x):
                total.set(total.get() + where(label == candidate, weight, 0))
                following.set(minimum(following.get(), where(label > candidate, label, highest)))
            wins = beats_the_best(total.get())
            chosen.set(where(wins, candidate, chosen.get()))
            most.set(where(wins, total.get(), most.get()))
            left.set(left.get() - total.get())
            rounds.set(rounds.get() + 1)
        self._keep(x, chosen.get(), share)
        with k.when(any_lane(beats_the_best(left.get())), likely=False):
            for element in k.nonempty_loop(x.offset, x.offset + x.lanes):
                self._tally(y, element)

    def _tally(self, y: Value, element: Value) -> None:
        tally = Tally(self.k, self.regions, self.arguments.place_bits, self.dtype)
        skipped = self._channel(element % self.run) + self.starts[element // self.run] * self.src.strides.w
        for row in self._rows(y):
            first = row.first + skipped
            for tap in self._taps(self.width, 0):
                flag = self.masks.of_src(first)[tap * self.src.strides.w] if self.masks else None
                tally.add(
                    *self._weighed(first[tap * self.src.strides.w], self._weights(tap)[element] * row.weight, flag)
                )
        self._keep(element, *tally.result())
