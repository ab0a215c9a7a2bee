"""The table that any filter, coordinate convention and edge rule becomes: one axis's taps."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...model import maths
from ...model.dtypes import Array
from ...model.geometry import Axis
from ...model.precision import AxisFacts
from ...model.rules import Rule
from ..memo import memoised


class AxisTaps:
    """Output `o` is the sum of `weights[o, t] * source[starts[o] + t]`. Every tap lies inside the source.

    A table is never changed, and is compared by identity.
    """

    is_identity = False
    #: Whether an output is the mean of what it covers, so that no other sample may count.
    averages = False
    #: Whether a tap without weight must not pass on an infinity or a NaN, which costs an operation for each tap.
    #: Like `averages`, it is to be read from `whole`.
    masks_zeros = False

    def __init__(self, size_in: int, starts: Array, weights: Array, part_of: "AxisTaps | None" = None) -> None:
        self.size_in, self._starts, self.weights, self._part_of = size_in, starts, weights, part_of
        self.size_out: int = weights.shape[0]
        self.taps: int = weights.shape[1]
        self.nbytes = starts.nbytes + weights.nbytes

    @property
    def starts(self) -> Array:
        return self._starts

    @property
    def whole(self) -> "AxisTaps":
        """The table that this is a part of. Whatever changes the bytes of a result is decided from that one."""
        return self._part_of or self

    @cached_property
    def picks(self) -> bool:
        """Whether each output is one source sample."""
        return self.is_identity or (self.taps == 1 and bool((self.weights == 1).all()))

    @cached_property
    def ascends(self) -> bool:
        return self.is_identity or bool((self.starts[1:] >= self.starts[:-1]).all())

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The range of source indices that the outputs read."""
        if self.is_identity:
            return 0, self.size_in
        return int(self.starts.min()), int(self.starts.max()) + self.taps

    @cached_property
    def spacing(self) -> float:
        """The source samples that are read for each output."""
        return (self.extent[1] - self.extent[0]) / self.size_out

    @property
    def facts(self) -> AxisFacts:
        whole = self.whole
        return AxisFacts(whole.taps, whole.spacing, whole.is_identity, whole.picks, whole.ascends)

    @property
    def has_zeros(self) -> bool:
        """Taps that are not a power of two may yet be filled up with zeros."""
        return self.taps.bit_count() > 1 or not self.weights.all()

    @cached_property
    def stride(self) -> int:
        """How many samples each output has to itself, if all outputs treat theirs alike; otherwise 0."""
        stride, rest = divmod(self.size_in, self.size_out)
        if rest or self.is_identity or self.starts[0] + self.taps > stride:
            return 0
        return stride if (np.diff(self.starts) == stride).all() and (self.weights == self.weights[0]).all() else 0

    @cached_property
    def sharers(self) -> Array:
        """The lengths of the stretches of outputs that have the same start."""
        return np.diff(np.flatnonzero(np.diff(self.starts, prepend=-1, append=-1)))

    def part(self, begin: int, end: int) -> tuple[slice, "AxisTaps"]:
        """The source samples that outputs `begin` to `end` read, and their table on just those samples."""
        if self.is_identity:
            return slice(begin, end), identity(end - begin)
        starts = self.starts[begin:end]
        low, high = int(starts.min()), int(starts.max()) + self.taps
        return slice(low, high), AxisTaps(high - low, starts - low, self.weights[begin:end], self.whole)


class _Identity(AxisTaps):
    """Makes its starts only on demand, since a row that is not resampled may be of any length and needs none."""

    is_identity = True

    def __init__(self, size: int) -> None:
        super().__init__(size, np.empty(0, np.int64), np.broadcast_to(1.0, (size, 1)))
        self.nbytes = 0

    @property
    def starts(self) -> Array:
        return np.arange(self.size_in, dtype=np.int64)


@memoised
def identity(size: int) -> AxisTaps:
    return _Identity(size)


def picked(size_in: int, indices: Array) -> AxisTaps:
    """The table that copies the given samples. An index outside the source takes the edge sample."""
    return AxisTaps(size_in, np.clip(indices, 0, size_in - 1).astype(np.int64), np.ones((len(indices), 1)))


@memoised
def axis_taps(rule: Rule, axis: Axis) -> AxisTaps:
    """`kernels/resize/tables.py` makes the same table, to the bit."""
    if rule.keeps(maths, axis):
        return identity(axis.size_in)
    kind: type = np.float64
    if not rule.fits_f64(axis):
        axis = axis.in_integers()
        kind = np.int64 if axis.magnitude < 2**64 else object
    outputs: Array = np.arange(axis.size_out, dtype=kind)
    if rule.picks:
        return picked(axis.size_in, rule.picked(maths, axis, outputs))
    table = _trimmed(_filtered(rule, axis, outputs))
    weights = table.weights / row_sums(table.weights)
    # No weight is -0, whose sign could reach a result.
    weights += 0.0
    table = AxisTaps(axis.size_in, table.starts, weights)
    if rule.averages:
        weights[weights < rule.sliver(axis)] = 0
        table.averages, table.masks_zeros = True, table.has_zeros
    return table


def _filtered(rule: Rule, axis: Axis, outputs: Array) -> AxisTaps:
    """The table before it is normalised."""
    firsts, weight = rule.footprints(maths, axis, outputs)
    taps, size_in = int(rule.taps(maths, axis)), axis.size_in
    # Taps are the first axis in memory, because NumPy is slow along a short last one.
    each_tap, inside = np.arange(taps, dtype=np.float64)[:, None], min(taps, size_in)
    if rule.drops_outside:
        # Weights are zero outside the footprint, so moving it into the source drops just the taps outside.
        starts = np.minimum(np.maximum(firsts, 0), size_in - inside)
        weights = weight(starts, each_tap[:inside]).T
        if row_sums(weights).all():
            return AxisTaps(size_in, starts.astype(np.int64), weights)
    weights, firsts = weight(firsts, each_tap).T, firsts.astype(np.int64)
    if rule.drops_outside:
        # An output with no weight inside the source is clamped, and one with none at all takes its first tap.
        weights[~weights.any(axis=1), 0] = 1
        indices = firsts[:, None] + np.arange(taps)
        kept = np.where((indices >= 0) & (indices < size_in), weights, 0.0)
        weights = np.where(row_sums(kept) != 0, kept, weights)
    return _banded(size_in, firsts, weights, firsts, inside)


def row_sums(weights: Array) -> Array:
    """Each output's weights, added from the first tap to the last as a kernel adds them."""
    # NumPy adds pairwise along the axis that is contiguous, and in order along any other.
    by_tap = np.ascontiguousarray(weights.T)
    sums: Array = np.add.reduce(by_tap) if len(weights) > 1 else np.add.accumulate(by_tap)[-1]
    return sums[:, None]


def _banded(size_in: int, firsts: Array, weights: Array, starts: Array, taps: int) -> AxisTaps:
    """Moves the weights into footprints of `taps` at `starts`, or as near as the source allows.

    A weight that falls outside its footprint is added to the footprint's nearest tap.
    """
    outputs = len(firsts)
    starts = np.minimum(np.maximum(starts, 0), size_in - taps)
    rows = np.minimum(np.maximum(np.arange(weights.shape[1])[:, None] + (firsts - starts), 0), taps - 1)
    cells = rows * outputs + np.arange(outputs)
    return AxisTaps(size_in, starts, np.bincount(cells.ravel(), weights.T.ravel(), outputs * taps).reshape(taps, -1).T)


def _trimmed(table: AxisTaps) -> AxisTaps:
    """Drops the taps that no output needs: 3 to 1, linear, is a pick."""
    if np.count_nonzero(table.weights[:, 0] * table.weights[:, -1]):
        return table
    used = table.weights != 0
    firsts = table.starts + used.argmax(axis=1)
    if table.ascends:
        firsts = np.minimum.accumulate(firsts[::-1])[::-1]
    taps = int((table.starts + table.taps - used[:, ::-1].argmax(axis=1) - firsts).max())
    return _banded(table.size_in, table.starts, table.weights, firsts, taps) if taps < table.taps else table


@memoised
def transposed(table: AxisTaps) -> AxisTaps:
    """The table of the gradient."""
    if table.is_identity:
        return table
    outputs, taps = np.nonzero(table.weights)
    sources = table.starts[outputs] + taps
    firsts = np.full(table.size_in, table.size_out - 1)
    np.minimum.at(firsts, sources, outputs)
    if table.ascends:
        # A sample that no output reads keeps near its neighbours, so that the starts ascend too.
        firsts = np.minimum.accumulate(firsts[::-1])[::-1]
    width = int((outputs - firsts[sources]).max()) + 1
    starts = np.minimum(firsts, table.size_out - width)
    weights = np.zeros((table.size_in, width))
    weights[sources, outputs - starts[sources]] = table.weights[outputs, taps]
    gradient = AxisTaps(table.size_out, starts, weights)
    # Nearest and area spread nothing, and a sample that no output reads has a gradient of zero whatever comes back.
    is_strict = table.picks or table.whole.averages or table.size_in < table.whole.size_in
    gradient.masks_zeros = (is_strict and gradient.has_zeros) or not weights.any(axis=1).all()
    return gradient


def gradient_boxes(axes: Sequence[AxisTaps]) -> Iterator[tuple[list[int], list[AxisTaps]]]:
    """Boxes that tile the gradient of the source: the corner of each, and its tables.

    Each row of a table is as long as the longest. So where most of an axis is not read, its margins are boxes of zeros.
    """
    spans, tables = zip(*[_read_part(axis) for axis in axes], strict=True)
    corner = [span.start for span in spans]
    yield corner, [transposed(table) for table in tables]
    for index, (axis, span) in enumerate(zip(axes, spans, strict=True)):
        for begin, end in (0, span.start), (span.stop, axis.size_in):
            if begin < end:
                sizes = [each.size_in for each in (*tables[:index], *axes[index:])]
                sizes[index] = end - begin
                zeros = [_zeros(each.size_out, size) for each, size in zip(axes, sizes, strict=True)]
                yield [*corner[:index], begin, *[0] * len(axes)][: len(axes)], zeros


@memoised
def _read_part(table: AxisTaps) -> tuple[slice, AxisTaps]:
    low, high = table.extent
    return table.part(0, table.size_out) if 2 * (high - low) < table.size_in else (slice(0, table.size_in), table)


@memoised
def _zeros(size_in: int, size_out: int) -> AxisTaps:
    table = AxisTaps(size_in, np.zeros(size_out, np.int64), np.zeros((size_out, 1)))
    table.masks_zeros = True
    return table
