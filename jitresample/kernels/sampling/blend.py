"""Fetches the taps of a window, and sums them by their weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.sampling_specs import SLOTS, AcrossPixels, InSlots
from ..lang import Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import fma, where
from ..lang.shuffles import concat, shuffle
from .pixels import bytes_in_slots, load_columns, load_slots
from .weights import FIXED_ONE
from .windows import Region, Tap, Window

# Adding this to a small float rounds it to even, and leaves the integer in the low bits.
_ROUNDER = 1.5 * 2**23


class Taps(NamedTuple):
    """The values in a window. Each tap is a list of vectors that share its weight."""

    window: Window
    #: What a tap outside is.
    fill: list[Value]
    #: The taps along x as they are stored, given the tap along each other axis.
    load: Callable[[Sequence[Tap]], list[list[Value]]]

    def row(self, outer: Sequence[Tap]) -> list[list[Value]]:
        row = []
        for tap, stored in enumerate(self.load(outer)):
            values = [convert(each, self.window.spec.tap_dtype) for each in stored]
            if (inside := self.window.is_inside((tap, *outer))) is not None:
                values = [where(inside, each, fill) for each, fill in zip(values, self.fill, strict=True)]
            row.append(values)
        return row


def across_pixels(window: Window, fetch: AcrossPixels, plane: Pointer, fill: Value) -> Taps:
    """A vector for each channel of a run, whose first is at `plane`. `fill` is one pixel."""
    along_x, is_interior = range(window.spec.taps), window.region is Region.INTERIOR

    def load(outer: Sequence[Tap]) -> list[list[Value]]:
        if is_interior and fetch.pitch:
            columns = load_columns(window.addresses(plane, (0, *outer)), fetch.piece)
            return [columns[tap * fetch.pitch :][: fetch.run] for tap in along_x]
        count = fetch.piece if is_interior else fetch.run
        return [load_columns(window.addresses(plane, (tap, *outer)), count)[: fetch.run] for tap in along_x]

    return Taps(window, [shuffle(fill, [c] * window.spec.lanes) for c in range(fetch.run)], load)


def in_slots(window: Window, fetch: InSlots, lanes: Sequence[int], plane: Pointer, fill: Value) -> Taps:
    """One vector: the whole pixels of some `lanes` of the window's outputs."""
    part = window.part(lanes, SLOTS)
    along_x, is_interior = range(window.spec.taps), window.region is Region.INTERIOR

    def load(outer: Sequence[Tap]) -> list[list[Value]]:
        if is_interior and fetch.pitch:
            blocks = concat([pixel.load(fetch.piece) for pixel in part.addresses(plane, (0, *outer))])
            return [[bytes_in_slots(blocks, tap * fetch.pitch)] for tap in along_x]
        count = fetch.piece if is_interior else fetch.run
        taps = [part.addresses(plane, (tap, *outer)) for tap in along_x]
        return [[concat([load_slots(pixel, count) for pixel in pixels])] for pixels in taps]

    return Taps(part, [concat([fill] * len(lanes))], load)


def across_channels(window: Window, channels: Span, plane: Pointer, fill: Pointer) -> Taps:
    """One vector: the `channels` of one output."""

    def load(outer: Sequence[Tap]) -> list[list[Value]]:
        return [[window.addresses(plane, (tap, *outer))[0][channels]] for tap in range(window.spec.taps)]

    return Taps(window, [fill[channels]], load)


def interpolate(taps: Taps, dtype: DType) -> list[Value]:
    spec = taps.window.spec
    if taps.window.region is Region.OUTSIDE:
        values = taps.fill
    elif spec.taps == 1:
        values = taps.row([0] * (spec.rank - 1))[0]
    elif spec.is_fixed_point:
        return _in_fixed_point(taps, dtype)
    else:
        values = _weighted_sums(taps, slopes=False)[0]
    return [convert(value, dtype) for value in values]


def derivatives(taps: Taps) -> list[list[Value]]:
    """For each axis, those of the interpolated values by the position along it."""
    return _weighted_sums(taps, slopes=True)[1:]


def _weighted_sums(taps: Taps, *, slopes: bool) -> list[list[Value]]:
    """The interpolated values; then, with `slopes`, their derivatives along each axis.

    Every fetch and region sums in this one order, so the bits of a result depend on neither.
    """
    window, k, spec = taps.window, taps.window.k, taps.window.spec

    def along(axis: int, outer: tuple[Tap, ...]) -> list[list[Value]]:
        # Adding to minus zero changes nothing, so LLVM drops it.
        zero = k.constant(-0.0, spec.tap_dtype, taps.fill[0].lanes)
        sums = [[k.variable(zero) for _ in taps.fill] for _ in range(axis + 2 if slopes else 1)]
        row = [] if axis else taps.row(outer)
        for tap in window.each_tap() if axis else range(spec.taps):
            inner, weight = along(axis - 1, (tap, *outer)) if axis else [row.pop(0)], window.weight(axis, tap)
            terms = [(values, weight) for values in inner]
            if slopes:
                terms.append((inner[0], window.slope(axis, tap)))
            for totals, (values, factor) in zip(sums, terms, strict=True):
                for total, value in zip(totals, values, strict=True):
                    total.set(fma(value, factor, total.get()))
        return [[total.get() for total in totals] for totals in sums]

    return along(spec.rank - 1, ())


def _in_fixed_point(taps: Taps, dtype: DType) -> list[Value]:
    target = taps.window.k.target

    def weighted(left: Value, right: Value, weights: Value) -> Value:
        pairs = ((left & 0xFFFF) | (right << 16)).bitcast(DType.S16)
        return target.multiply_add_pairs(pairs, weights.splat(left.lanes).bitcast(DType.S16))

    upper, lower = (
        [weighted(left, right, weights) for left, right in zip(*taps.row([y]), strict=True)]
        for y, weights in enumerate(taps.window.pairs)
    )
    sums = [(a + b).cast(DType.F32) for a, b in zip(upper, lower, strict=True)]
    if dtype.is_float:
        return [(total * (1 / FIXED_ONE)).cast(dtype) for total in sums]
    # No weight is negative, so nothing needs saturating.
    return [fma(total, 1 / FIXED_ONE, _ROUNDER).bitcast(DType.S32).cast(dtype) for total in sums]
