"""The resize of a label map:

    output = the label with the greatest sum of Wd * Wh * Ww over the taps that hold it; the smallest on a tie

That sum cannot go axis by axis, so each output counts the votes of its whole footprint.
"""

from contextlib import nullcontext

from ...model.dtypes import DType
from ...specs.resize.votes import Count, VoteArguments, VoteSpec
from ..lang import Kernel, Span, Value
from ..lang.convert import convert
from ..lang.ops import any_lane, where
from ..output import Output
from ..tensors import Place, TensorView
from ..votes import beside, tied, tied_in_loops
from .ballots import Ballots, Electorate
from .holes import Masks
from .tally import Tally
from .walk import patches

F32, F64 = DType.F32, DType.F64


def vote(k: Kernel, spec: VoteSpec) -> None:
    arguments: VoteArguments[Value, Value] = k.arguments(VoteArguments)
    src = TensorView(k, arguments.sizes.src, spec.src_dtype)
    output = Output(k, spec.output, arguments.sizes.dst, arguments.output)
    masks = Masks(src, output) if spec.holes and spec.holes.masked else None
    for patch in patches(k, arguments.sizes, arguments.groups, 1 if spec.is_planar else arguments.run):
        electorate = Electorate(spec, arguments, patch, src, masks)
        election, ballots = _Election(electorate), Ballots(electorate) if spec.count is Count.PAIRS else None
        for y in k.nonempty_loop(patch.top, patch.bottom):
            if ballots:
                ballots.fill(y)
                election.count_pairs(ballots)
            else:
                election.tally(y)
            election.write(output, y)
    output.finish()


class _Election:
    """Finds the winners of one output row, and their shares of valid samples."""

    def __init__(self, electorate: Electorate) -> None:
        self.electorate, self.k = electorate, electorate.k
        self.spec, self.arguments = electorate.spec, electorate.arguments
        self.winners = self.k.scratch(self.arguments.scratch.winners.offset, self.spec.src_dtype)
        self.shares = self.k.scratch(self.arguments.scratch.shares.offset, F64)
        self.length = electorate.patch.tile.dst_pixels * electorate.run

    def tally(self, y: Value) -> None:
        for element in self.k.nonempty_loop(0, self.length):
            tally = Tally(self.k, self.arguments.scratch, self.arguments.place_bits, self.spec.src_dtype)
            for label, weight in self.electorate.votes(y, element):
                tally.add(label, weight)
            self._keep(element, *tally.result())

    def count_pairs(self, ballots: Ballots) -> None:
        k, spec = self.k, self.spec
        lanes = k.isa.lanes(F32 if spec.screens else F64)
        for first in k.nonempty_loop(0, self.length, lanes):
            x = Span(first, lanes)
            with nullcontext() if spec.slots or spec.holes else k.when(self._is_contested(ballots, x)):
                if spec.screens:
                    self._screen(ballots, x)
                else:
                    self._count(ballots, x, F64)

    def write(self, output: Output, y: Value) -> None:
        patch, masks = self.electorate.patch, self.electorate.masks
        place = Place(patch.n, patch.channel, patch.d, y, patch.tile.dst_x)
        out = output.row(place, patch.tile.dst_pixels, self.electorate.run)
        for x in out.spans():
            result = out.after_post_ops(x, self.winners[x])
            if self.spec.holes:
                is_hole = self.shares[x] <= self.arguments.least_share
                result = where(is_hole, convert(self.arguments.nodata.cast(self.spec.src_dtype), result.dtype), result)
                if masks:
                    masks.store(out.sink.first, x, is_hole)
            out.store(x, result)

    def _is_contested(self, ballots: Ballots, x: Span) -> Value:
        """Most footprints of a real map hold one label, which this keeps. Many taps take far longer to count."""
        self.winners[x], has_others = ballots.first_label(x)
        return any_lane(has_others)

    def _screen(self, ballots: Ballots, x: Span) -> None:
        """Float32 has twice the lanes, and decides all but the near ties."""
        with self.k.when(any_lane(self._count(ballots, x, F32)) & ballots.has_fine_weights.get(), likely=False):
            for first in self.k.nonempty_loop(x.offset, x.offset + x.lanes, x.lanes // 2):
                self._count(ballots, Span(first, x.lanes // 2), F64)

    def _count(self, ballots: Ballots, x: Span, dtype: DType) -> Value:
        """Tells the lanes that have a tie."""
        votes = ballots.votes(x, dtype)
        if self.spec.slots:
            labels, weights = zip(*votes, strict=True)
            (smallest, largest), share = tied(labels, weights), sum(weights[1:], weights[0])
        else:
            room = self.k.scratch(self.arguments.scratch.ballots.offset, dtype)
            smallest, largest, share = tied_in_loops(votes, beside(dtype, self.spec.src_dtype), room, x.lanes)
        self._keep(x, smallest, share)
        return smallest != largest

    def _keep(self, at: Span | Value, label: Value, share: Value) -> None:
        self.winners[at] = label.cast(self.spec.src_dtype)
        if self.spec.holes:
            self.shares[at] = share
