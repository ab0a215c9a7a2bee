"""The taps of a vector of outputs as a series of terms, for a reducer."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple, Protocol

from ...specs.sampling.fetches import AcrossPixels
from ..lang import Pointer, Value
from ..lang.shuffles import shuffle
from .fetches import across_pixels
from .footprints import Footprint, Tap


class Term(NamedTuple):
    #: A vector for each channel of the run. With a mask, as many follow that are not zero where it is set.
    values: list[Value]
    weight: Value


class Planes(NamedTuple):
    """A run of channels, in the source and then in its mask if it has one."""

    firsts: list[Pointer]
    #: For each, the pixel that a tap outside reads.
    fills: list[Value]

    def outside(self, run: int, lanes: int) -> list[Value]:
        """The values of a `Term` whose taps are all outside."""
        return [shuffle(fill, [c] * lanes) for fill in self.fills for c in range(run)]


class Window(Protocol):
    #: Whether the weights sum to one.
    is_normalised: bool

    def rows(self, *, linear: bool) -> Iterator[Iterator[Term]]:
        """With `linear`, the weights are those of that filter, whatever the window's own is."""


class FixedWindow:
    """That of a footprint in the tables. Its linear terms are unrolled, so they may be kept in a list."""

    is_normalised = True

    def __init__(self, footprint: Footprint, fetch: AcrossPixels, planes: Planes) -> None:
        self._footprint = footprint
        self._taps = [across_pixels(footprint, fetch, *each) for each in zip(*planes, strict=True)]

    def rows(self, *, linear: bool) -> Iterator[Iterator[Term]]:
        return self._rows(linear, (), ())

    def _rows(self, linear: bool, outer: tuple[Tap, ...], factors: tuple[Value, ...]) -> Iterator[Iterator[Term]]:
        axis = self._footprint.spec.rank - 1 - len(outer)
        if not axis:
            yield self._terms(linear, outer, factors)
            return
        for tap, weight in self._along(axis, linear):
            yield from self._rows(linear, (tap, *outer), (*factors, weight))

    def _terms(self, linear: bool, outer: tuple[Tap, ...], factors: Sequence[Value]) -> Iterator[Term]:
        rows, of_row = [taps.row(outer) for taps in self._taps], reduce(operator.mul, factors)
        for tap, weight in self._along(0, linear):
            assert isinstance(tap, int)
            yield Term([value for row in rows for value in row[tap]], of_row * weight)

    def _along(self, axis: int, linear: bool) -> Iterator[tuple[Tap, Value]]:
        footprint, spec = self._footprint, self._footprint.spec
        if spec.taps == 1:
            yield 0, footprint.k.constant(1, spec.tap_dtype, spec.lanes)
        elif linear:
            yield from enumerate(footprint.linear_weights(axis), spec.taps_before)
        else:
            for tap in footprint.each_tap() if axis else range(spec.taps):
                yield tap, footprint.weight(axis, tap)
