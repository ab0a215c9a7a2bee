"""The ways to load the taps of a footprint."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.sampling.fetches import PAIR_BYTES, PIXEL_LANES, AcrossPixels, BytePairs, WholePixels
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import where
from ..lang.shuffles import concat, from_scalars, shuffle
from .footprints import Footprint, Tap, Zone
from .pixels import load_columns, load_pixel, load_word

#: For each tap along x, the vectors that share its weight.
TapRow = list[list[Value]]


class Taps(NamedTuple):
    """The values in a footprint."""

    footprint: Footprint
    #: What a tap outside is.
    fill: list[Value]
    #: A row as it is stored, given the tap along each other axis.
    load: Callable[[Sequence[Tap]], TapRow]

    def loaded(self, outer: Sequence[Tap]) -> TapRow:
        return [[convert(each, self.footprint.spec.value_dtype) for each in tap] for tap in self.load(outer)]

    def row(self, outer: Sequence[Tap]) -> TapRow:
        """The values that the border rule gives to the taps."""
        footprint, row = self.footprint, self.loaded(outer)
        if footprint.zone is Zone.BORDER and footprint.spec.loads_pairs:
            first, second = row
            row = [_chosen(footprint.is_second(tap), second, first) for tap in range(2)]
        if footprint.meets_fill:
            row = [_chosen(footprint.is_inside((tap, *outer)), values, self.fill) for tap, values in enumerate(row)]
        return row


def _chosen(condition: Value, if_true: Sequence[Value], if_false: Sequence[Value]) -> list[Value]:
    return [where(condition, a, b) for a, b in zip(if_true, if_false, strict=True)]


def across_pixels(footprint: Footprint, fetch: AcrossPixels, plane: Pointer, fill: Value) -> Taps:
    """A vector for each channel of a run, whose first is at `plane`. `fill` is one pixel."""
    along_x, is_interior = range(footprint.spec.taps), footprint.zone is Zone.INTERIOR

    def load(outer: Sequence[Tap]) -> TapRow:
        if footprint.zone is Zone.WINDOWS:
            spec, windows = footprint.spec, footprint.addresses(plane, (0, *outer))
            taps = [[convert((each + tap).load(spec.lanes), spec.tap_dtype) for each in windows] for tap in along_x]
            return [[where(footprint.is_in_first_window, *both)] for both in taps]
        if fetch.pitch and (is_interior or footprint.spec.loads_pairs):
            count = fetch.piece if is_interior else fetch.pitch + fetch.run
            columns = load_columns(footprint.addresses(plane, (0, *outer)), count)
            return [columns[tap * fetch.pitch :][: fetch.run] for tap in along_x]
        count = fetch.piece if is_interior else fetch.run
        return [load_columns(footprint.addresses(plane, (tap, *outer)), count)[: fetch.run] for tap in along_x]

    return Taps(footprint, [shuffle(fill, [c] * footprint.spec.lanes) for c in range(fetch.run)], load)


def whole_pixels(footprint: Footprint, fetch: WholePixels, lanes: Sequence[int], plane: Pointer, fill: Value) -> Taps:
    """One vector: the whole pixels of some `lanes` of the footprint's outputs."""
    part = footprint.part(lanes, PIXEL_LANES)
    count = fetch.piece if footprint.zone is Zone.INTERIOR else fetch.run

    def load(outer: Sequence[Tap]) -> TapRow:
        taps = [part.addresses(plane, (tap, *outer)) for tap in range(footprint.spec.taps)]
        return [[concat([load_pixel(pixel, count) for pixel in pixels])] for pixels in taps]

    return Taps(part, [concat([fill] * len(lanes))], load)


def byte_pairs(footprint: Footprint, fetch: BytePairs, plane: Pointer, fill: Value) -> Iterator[Taps]:
    """As many vectors as a pixel has channels. The samples of four outputs fill the same segment of each in turn."""
    is_interior, loads_pairs = footprint.zone is Zone.INTERIOR, footprint.spec.loads_pairs
    second_tap = fetch.pitch if is_interior else PAIR_BYTES - fetch.run if loads_pairs else PIXEL_LANES
    groups, target = range(0, footprint.spec.lanes, PIXEL_LANES), footprint.k.target

    @cache
    def pairs(outer: tuple[Tap, ...], first: int) -> Value:
        """Each segment has the pairs of two outputs of its four, from `first` on."""
        if first == 1:
            low, high = pairs(outer, 0), pairs(outer, 2)
            picks = [lane for start in range(0, low.lanes, 2) for lane in (start + 1, low.lanes + start)]
            return target.pinned(shuffle(low, picks, high))
        part = footprint.part([group + first + output for group in groups for output in range(2)], 1)
        starts = part.addresses(plane, (0, *outer))
        if is_interior:
            return target.pinned(from_scalars([start.cast(DType.F64).load() for start in starts]))
        if loads_pairs:
            # The first four bytes and the last four, so that nothing is read past the second tap.
            words = [load_word(start + skip, 4) for start in starts for skip in (0, fetch.pitch + fetch.run - 4)]
        else:
            taps = zip(starts, part.addresses(plane, (1, *outer)), strict=True)
            words = [load_word(tap, fetch.run) for both in taps for tap in both]
        return from_scalars(words).bitcast(DType.F64)

    def load(samples: Sequence[tuple[int, int]], outer: Sequence[Tap]) -> TapRow:
        first = 0 if samples[-1][0] < 2 else min(samples[0][0], 2)
        places = [(output - first) * PAIR_BYTES + channel for output, channel in samples]
        segments = pairs(tuple(outer), first).bitcast(plane.dtype)
        return [[tap] for tap in target.pick_byte_pairs(segments, places, second_tap)]

    for start in range(0, PIXEL_LANES * fetch.run, PIXEL_LANES):
        samples = [divmod(start + lane, fetch.run) for lane in range(PIXEL_LANES)]
        part = footprint.part([group + output for group in groups for output, _ in samples], 1)
        yield Taps(part, [shuffle(fill, [channel for _ in groups for _, channel in samples])], partial(load, samples))


def across_channels(footprint: Footprint, channels: Span, plane: Pointer, fill: Pointer) -> Taps:
    """One vector: the `channels` of one output."""

    def load(outer: Sequence[Tap]) -> TapRow:
        return [[footprint.addresses(plane, (tap, *outer))[0][channels]] for tap in range(footprint.spec.taps)]

    return Taps(footprint, [fill[channels]], load)
