"""The pass along a row: one class for each way to fetch the taps."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ...specs.resize.fetches import (
    ByteWindowFetch,
    ChannelFetch,
    CopyFetch,
    Fetch,
    PeriodicFetch,
    TransposedFetch,
    WindowFetch,
)
from ..lang import Span
from .axes import Axis, Reduced
from .fetcher import Band, Fetcher, Part
from .periods import Periodic
from .transposed import Transposed
from .windows import ByteWindows, Windows


class _Copy(Fetcher[CopyFetch]):
    def parts(self) -> Iterator[list[Part]]:
        yield [Part(None, lambda src: src.at(self.columns.fetch_offset))]

    def filter_band(self, band: Band) -> None:
        k, lanes = self.k, self.fetch.lanes
        for row in k.nonempty_loop(0, band.rows):
            src, dst = band.src.at(row), band.dst.at(row)
            for x in k.nonempty_loop(0, self.columns.pixels * self.columns.channels, lanes):
                dst[Span(x, lanes)] = src[Span(x, lanes)]


class _Channels(Fetcher[ChannelFetch]):
    def parts(self) -> Iterator[list[Part]]:
        first, width = self.columns.first, self._width()
        for pixels in width.sharing(first, first + self.columns.pixels, self.fetch.together):
            footprints = width.footprints(pixels, self.columns.pitch)
            yield [
                Part(x - first, partial(Reduced, footprint=each)) for x, each in zip(pixels, footprints, strict=True)
            ]

    def filter_band(self, band: Band) -> None:
        k, columns, channels, width = self.k, self.columns, self.columns.channels, self._width()
        for row in k.nonempty_loop(0, band.rows):
            src, dst = columns.whole_row(band.src.at(row)), band.dst.at(row)
            for x in k.nonempty_loop(0, columns.pixels):
                pixel = Reduced(src, width.footprint(columns.first + x, columns.pitch))
                target = (dst + x * channels).opaque()
                for c in k.vectors(channels, self.fetch.stepping):
                    band.prefetch()
                    target[c] = pixel[c]

    def _width(self) -> Axis:
        return Axis(self.k, self.columns.tables.width, self.fetch.axis, self.arithmetic)


FETCHERS: dict[type[Fetch], type[Fetcher[Any]]] = {
    CopyFetch: _Copy,
    ChannelFetch: _Channels,
    PeriodicFetch: Periodic,
    TransposedFetch: Transposed,
    WindowFetch: Windows,
    ByteWindowFetch: ByteWindows,
}
