"""The ways to load the taps of a footprint."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...specs.sampling.fetches import PIXEL_LANES, AcrossPixels, WholePixels
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import where
from ..lang.shuffles import concat, shuffle
from .footprints import Footprint, Tap, Zone
from .pixels import load_columns, load_ends, load_pixel, pixel_bytes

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
        return [[convert(each, self.footprint.spec.tap_dtype) for each in tap] for tap in self.load(outer)]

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
    along_x, is_interior = range(footprint.spec.taps), footprint.zone is Zone.INTERIOR

    def load(outer: Sequence[Tap]) -> TapRow:
        if is_interior and fetch.pitch:
            segments = concat([pixel.load(fetch.piece) for pixel in part.addresses(plane, (0, *outer))])
            return [[pixel_bytes(segments, tap * fetch.pitch)] for tap in along_x]
        if footprint.spec.loads_pairs:
            pairs = part.addresses(plane, (0, *outer))
            segments = concat([load_ends(pair, fetch.pitch + fetch.run) for pair in pairs])
            return [[pixel_bytes(segments, first)] for first in (0, 2 * PIXEL_LANES - fetch.run)]
        count = fetch.piece if is_interior else fetch.run
        taps = [part.addresses(plane, (tap, *outer)) for tap in along_x]
        return [[concat([load_pixel(pixel, count) for pixel in pixels])] for pixels in taps]

    return Taps(part, [concat([fill] * len(lanes))], load)


def across_channels(footprint: Footprint, channels: Span, plane: Pointer, fill: Pointer) -> Taps:
    """One vector: the `channels` of one output."""

    def load(outer: Sequence[Tap]) -> TapRow:
        return [[footprint.addresses(plane, (tap, *outer))[0][channels]] for tap in range(footprint.spec.taps)]

    return Taps(footprint, [fill[channels]], load)
