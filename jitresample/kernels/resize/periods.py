"""The periodic fetch. It makes a vector for each phase, which is an output's place in its period, and weaves them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import add

from ...model.dtypes import DType
from ...model.precision import FRACTION_BITS
from ...specs.resize.fetches import PeriodicFetch
from ..lang import Span, Value
from ..lang.shuffles import concat, gathered, shuffle
from ..rows import MadeRow
from .axes import Axis, Blended, Footprint
from .fetcher import Fetcher, Part


class Periodic(Fetcher[PeriodicFetch]):
    def parts(self) -> Iterator[list[Part]]:
        fetch, period = self.fetch, len(self.fetch.starts)
        width = Axis(self.k, self.columns.tables.width, fetch.axis, self.arithmetic)
        firsts: dict[int | None, Value | int] = {None: 0}
        if fetch.edges:
            firsts = {0: 0, None: period, 1: width.arguments.outputs - period}
        footprints = {
            edge: [width.footprint(self.k.index(first + phase)) for phase in range(period)]
            for edge, first in firsts.items()
        }
        make = self._means if fetch.box_rows else partial(self._outputs, footprints)
        yield [Part(None, lambda src: MadeRow(partial(make, src)))]

    def _means(self, src: Blended, x: Span) -> Value:
        """No sum of a box is rounded, in these integers or in the precision's own format."""
        fetch, channels, target = self.fetch, self.arithmetic.spec.channels, self.k.target
        firsts = [lane // channels * fetch.stride * channels + lane % channels for lane in range(x.lanes)]
        taps = [first + (fetch.starts[0] + tap) * channels for first in firsts for tap in range(fetch.taps)]
        is_fixed, count, sums = self.arithmetic.row_dtype is DType.S16, fetch.taps * fetch.box_rows, []
        for row in range(fetch.box_rows):
            one = replace(src, height=Footprint(src.height.start + row * src.source.view.strides.h))
            samples = gathered(one.at(self.columns.first * (fetch.stride * channels))[x * fetch.stride], taps)
            sums.append(target.add_unsigned_pairs(samples, (1 << FRACTION_BITS) // count if is_fixed else 1))
        total = reduce(add, sums)
        if fetch.taps == 4 and is_fixed:
            total = target.add_small_pairs(total)
        elif fetch.taps == 4:
            total = gathered(total, range(0, total.lanes, 2)) + gathered(total, range(1, total.lanes, 2))
        return total if is_fixed else total.cast(DType.F32) * (1 / count)

    def _outputs(self, footprints: dict[int | None, list[Footprint]], src: Blended, x: Span) -> Value:
        fetch, channels, period = self.fetch, self.arithmetic.spec.channels, len(self.fetch.starts)
        lanes, phases = x.lanes // period, []
        window = _Windows(fetch, channels, src, self.columns.first // period * (fetch.stride * channels), x)
        for phase, start in enumerate(fetch.starts):
            starts = [start] * (lanes // channels)
            unusual = None if x.edge is None else fetch.edges[x.edge][phase]
            if unusual is not None:
                starts[-(x.edge or 0)] = unusual
            taps = [window.samples([each + tap for each in starts]) for tap in range(fetch.taps)]
            values = footprints[None][phase].reduce_held(taps, fetch.fold)
            if unusual is not None:
                pixel = len(starts) - 1 if x.edge else 0
                others = footprints[x.edge][phase].reduce_held(taps, fetch.fold)
                values = shuffle(values, [lane + lanes * (lane // channels == pixel) for lane in range(lanes)], others)
            phases.append(values)
        pixels = [phase * lanes + first for first in range(0, lanes, channels) for phase in range(period)]
        return gathered(concat(phases), [first + channel for first in pixels for channel in range(channels)])


class _Windows:
    """The source pixels under a span of outputs, moved by as little as each tap needs."""

    def __init__(self, fetch: PeriodicFetch, channels: int, src: Blended, first: Value, x: Span) -> None:
        self._fetch, self._channels, self._src, self._first = fetch, channels, src, first
        self._span = x // len(fetch.starts) * fetch.stride
        # A whole period follows any span but the last.
        self._furthest = fetch.stride if fetch.edges and x.edge != 1 else 0
        self._loaded: dict[int, Value] = {}
        is_sparse = len(fetch.starts) * fetch.taps < fetch.stride
        self._spares_widening = is_sparse and src.source.view.dtype.size < 4

    def samples(self, taps: list[int]) -> Value:
        """Of one pixel in each period."""
        channels, stride = self._channels, self._fetch.stride
        if self._fetch.in_words:
            return self._cut_before_blending(partial(self._cut_from_words, taps[0]), 0)
        pixels = [number * stride + tap for number, tap in enumerate(taps)]
        fitting = range(max(pixels) + 1 - len(taps) * stride, min(pixels) + 1)
        moved = next((each for each in self._loaded if each in fitting), min(fitting[-1], self._furthest))
        lanes = [(pixel - moved) * channels + channel for pixel in pixels for channel in range(channels)]
        if self._spares_widening:
            return self._cut_before_blending(lambda samples: gathered(samples, lanes), moved)
        if moved not in self._loaded:
            self._loaded[moved] = self._src.at(self._first + moved * channels)[self._span]
        return gathered(self._loaded[moved], lanes)

    def _cut_before_blending(self, cut: Callable[[Value], Value], moved: int) -> Value:
        src = replace(self._src, source=replace(self._src.source, convert=cut))
        return src.at(self._first + moved * self._channels)[self._span]

    def _cut_from_words(self, tap: int, samples: Value) -> Value:
        word, sample = (DType.integer(samples.dtype.size * each, signed=False) for each in (self._fetch.stride, 1))
        return (samples.bitcast(word) >> tap * sample.bits).cast(sample).bitcast(samples.dtype)
