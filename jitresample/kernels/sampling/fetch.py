"""The ways to load the taps of a window."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...specs.sampling.fetches import SLOTS, AcrossPixels, InSlots
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import where
from ..lang.shuffles import concat, shuffle
from .pixels import bytes_in_slots, load_columns, load_ends, load_slots
from .windows import Region, Tap, Window

#: For each tap along x, the vectors that share its weight.
TapRow = list[list[Value]]


class Taps(NamedTuple):
    """The values in a window."""

    window: Window
    #: What a tap outside is.
    fill: list[Value]
    #: A row as it is stored, given the tap along each other axis.
    load: Callable[[Sequence[Tap]], TapRow]

    def loaded(self, outer: Sequence[Tap]) -> TapRow:
        return [[convert(each, self.window.spec.tap_dtype) for each in tap] for tap in self.load(outer)]

    def row(self, outer: Sequence[Tap]) -> TapRow:
        """The values that the border rule gives to the taps."""
        window, row = self.window, self.loaded(outer)
        if window.region is Region.BORDER and window.spec.loads_pairs:
            first, second = row
            row = [_chosen(window.is_second(tap), second, first) for tap in range(2)]
        if window.meets_fill:
            row = [_chosen(window.is_inside((tap, *outer)), values, self.fill) for tap, values in enumerate(row)]
        return row


def _chosen(condition: Value, if_true: Sequence[Value], if_false: Sequence[Value]) -> list[Value]:
    return [where(condition, a, b) for a, b in zip(if_true, if_false, strict=True)]


def across_pixels(window: Window, fetch: AcrossPixels, plane: Pointer, fill: Value) -> Taps:
    """A vector for each channel of a run, whose first is at `plane`. `fill` is one pixel."""
    along_x, is_interior = range(window.spec.taps), window.region is Region.INTERIOR

    def load(outer: Sequence[Tap]) -> TapRow:
        if fetch.pitch and (is_interior or window.spec.loads_pairs):
            count = fetch.piece if is_interior else fetch.pitch + fetch.run
            columns = load_columns(window.addresses(plane, (0, *outer)), count)
            return [columns[tap * fetch.pitch :][: fetch.run] for tap in along_x]
        count = fetch.piece if is_interior else fetch.run
        return [load_columns(window.addresses(plane, (tap, *outer)), count)[: fetch.run] for tap in along_x]

    return Taps(window, [shuffle(fill, [c] * window.spec.lanes) for c in range(fetch.run)], load)


def in_slots(window: Window, fetch: InSlots, lanes: Sequence[int], plane: Pointer, fill: Value) -> Taps:
    """One vector: the whole pixels of some `lanes` of the window's outputs."""
    part = window.part(lanes, SLOTS)
    along_x, is_interior = range(window.spec.taps), window.region is Region.INTERIOR

    def load(outer: Sequence[Tap]) -> TapRow:
        if is_interior and fetch.pitch:
            blocks = concat([pixel.load(fetch.piece) for pixel in part.addresses(plane, (0, *outer))])
            return [[bytes_in_slots(blocks, tap * fetch.pitch)] for tap in along_x]
        if window.spec.loads_pairs:
            pairs = part.addresses(plane, (0, *outer))
            blocks = concat([load_ends(pair, fetch.pitch + fetch.run) for pair in pairs])
            return [[bytes_in_slots(blocks, first)] for first in (0, 2 * SLOTS - fetch.run)]
        count = fetch.piece if is_interior else fetch.run
        taps = [part.addresses(plane, (tap, *outer)) for tap in along_x]
        return [[concat([load_slots(pixel, count) for pixel in pixels])] for pixels in taps]

    return Taps(part, [concat([fill] * len(lanes))], load)


def across_channels(window: Window, channels: Span, plane: Pointer, fill: Pointer) -> Taps:
    """One vector: the `channels` of one output."""

    def load(outer: Sequence[Tap]) -> TapRow:
        return [[window.addresses(plane, (tap, *outer))[0][channels]] for tap in range(window.spec.taps)]

    return Taps(window, [fill[channels]], load)
