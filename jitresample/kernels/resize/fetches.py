"""The pass along a row: one class for each way to fetch the taps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...model.dtypes import DType
from ...specs.resize.fetches import ChannelFetch, CopyFetch, Fetch, StridedFetch, TransposedFetch, WindowFetch
from ..lang import Span, Value
from ..lang.shuffles import shuffle
from ..output import OutputRow
from ..rows import Row, Rows
from .axes import Axis, Blended, Footprint, Reduced
from .fetcher import Band, Fetcher, Part
from .transposed import Transposed
from .windows import Windows


class _Copy(Fetcher[CopyFetch]):
    def parts(self, out: OutputRow, src: Rows[Row]) -> Iterator[Part]:
        yield out, out.spans(), src.at(self.columns.fetch_offset)

    def filter_band(self, band: Band) -> None:
        k, lanes = self.k, self.fetch.lanes
        for row in k.nonempty_loop(0, band.rows):
            src, dst = band.src.at(row), band.dst.at(row)
            for x in k.nonempty_loop(0, self.columns.pixels * self.columns.channels, lanes):
                dst[Span(x, lanes)] = src[Span(x, lanes)]


class _Channels(Fetcher[ChannelFetch]):
    def parts(self, out: OutputRow, src: Rows[Row]) -> Iterator[Part]:
        for x, pixel in self._pixels(src):
            yield out.pixel(x, self.columns.channels), out.sink.pixel_spans(self.columns.channels), pixel

    def filter_band(self, band: Band) -> None:
        k, channels = self.k, self.columns.channels
        for row in k.nonempty_loop(0, band.rows):
            src, dst = self.columns.whole_row(band.src.at(row)), band.dst.at(row)
            for x, pixel in self._pixels(src):
                target = (dst + x * channels).opaque()
                for c in k.vectors(channels, self.fetch.stepping):
                    band.prefetch()
                    target[c] = pixel[c]

    def _pixels(self, src: Rows[Row]) -> Iterator[tuple[Value, Row]]:
        """Each output pixel's number, and its channels."""
        columns = self.columns
        width = Axis(self.k, columns.tables.width, self.fetch.axis, self.arithmetic)
        for x in self.k.nonempty_loop(0, columns.pixels):
            yield x, Reduced(src, width.footprint(columns.first + x, columns.pitch))


class _Strided(Fetcher[StridedFetch]):
    def parts(self, out: OutputRow, src: Rows[Row]) -> Iterator[Part]:
        assert isinstance(src, Blended)
        fetch, channels = self.fetch, self.arithmetic.spec.channels
        footprint = Axis(self.k, self.columns.tables.width, fetch.axis, self.arithmetic).footprint(self.k.index(0))
        first = self.columns.first * (fetch.stride * channels)
        yield out, out.spans(), _StridedRow(fetch, channels, src, first, footprint)


@dataclass(eq=False)
class _StridedRow:
    fetch: StridedFetch
    channels: int
    src: Blended
    first: Value
    #: That of every output, but for its place.
    footprint: Footprint

    def __getitem__(self, x: Span) -> Value:
        stride, channels = self.fetch.stride, self.channels
        if self.fetch.in_words:
            sources = [replace(self.src.source, convert=partial(self._cut_from_words, tap)) for tap in self.fetch.taps]
            taps = [replace(self.src, source=source).at(self.first)[x * stride] for source in sources]
        else:
            row = self.src.at(self.first)[x * stride]
            firsts = [lane // channels * stride * channels + lane % channels for lane in range(x.lanes)]
            taps = [shuffle(row, [first + tap * channels for first in firsts]) for tap in self.fetch.taps]
        return self.footprint.reduce_held(taps)

    def _cut_from_words(self, tap: int, samples: Value) -> Value:
        word, sample = (DType.integer(samples.dtype.size * each, signed=False) for each in (self.fetch.stride, 1))
        return (samples.bitcast(word) >> tap * sample.bits).cast(sample).bitcast(samples.dtype)


FETCHERS: dict[type[Fetch], type[Fetcher[Any]]] = {
    CopyFetch: _Copy,
    ChannelFetch: _Channels,
    StridedFetch: _Strided,
    TransposedFetch: Transposed,
    WindowFetch: Windows,
}
