"""The resize kernel. It joins the passes across rows with the pass along them, by one of four strategies:

    direct:        source -> across depth and height ----------> along the row ---------------------------> output
    buffered:      source -> across depth and height -> band --> along the row ---------------------------> output
    height first:  source -> across depth and height -> band --> along the row -> ring -------------------> output
    height last:   source -> across depth ------------> band --> along the row -> ring -> across height --> output

A band is a few rows of scratch, and a buffered kernel's has one. The ring keeps finished rows for the output
rows that share them. Where the band or the ring would only hold a copy, a window fetch reads or writes through it.
A work item is one output row of one tile of one group of channels.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.arguments import ScratchRows
from ...specs.resize.arguments import ResizeArguments, Tile
from ...specs.resize.fetches import ChannelFetch, StridedFetch, WindowFetch
from ...specs.resize.kernel import ResampleSpec, Strategy
from ..lang import Kernel, Pointer, Span, Value
from ..lang.ops import maximum, minimum
from ..lang.records import record_at
from ..output import Output
from ..relayout import channel_runs, relayout
from ..tensors import Place, Row, TensorView, look_ahead
from .arithmetic import arithmetic_of
from .axes import Axis, Samples
from .fetches import Band, Columns, Rows, Selection, filter_band, pixels_by_channels, strided_row


class _Patch(NamedTuple):
    """Consecutive work items: the output rows `top` to `bottom` of one tile of one slice."""

    n: Value
    channel: Value
    d: Value
    top: Value
    bottom: Value
    tile: Tile[Value]


def resample(k: Kernel, spec: ResampleSpec) -> None:
    arguments: ResizeArguments[Value] = k.arguments(ResizeArguments)
    output = Output(k, spec.output, arguments.sizes.dst, arguments.output, spec.src_dtype)
    channels = spec.channels or arguments.group_channels
    for patch in _patches(k, arguments, channels):
        passes = _Passes(k, spec, arguments, output, patch, channels)
        if spec.strategy.is_banded:
            passes.banded()
        else:
            passes.row_by_row()
    output.finish()


def _patches(k: Kernel, arguments: ResizeArguments[Value], channels: Value | int) -> Iterator[_Patch]:
    item, sizes = k.variable(k.begin), arguments.sizes
    for _ in k.repeat_while(lambda: item.get() < k.end):
        rest, indices = item.get(), []
        for count in (sizes.height.outputs, sizes.depth.outputs, sizes.tile_count, arguments.groups):
            indices.append(rest % count)
            rest = rest // count
        top, d, tile, group = indices
        rows = minimum(sizes.height.outputs - top, k.end - item.get())
        item.set(item.get() + rows)
        words = record_at(k.table(sizes.tiles, DType.S64), Tile, tile)
        yield _Patch(rest, group * channels, d, top, top + rows, Tile(*[words[name] for name in Tile._fields]))


class _Passes:
    def __init__(
        self,
        k: Kernel,
        spec: ResampleSpec,
        arguments: ResizeArguments[Value],
        output: Output,
        patch: _Patch,
        channels: Value | int,
    ) -> None:
        self.k, self.spec, self.output, self.patch, self.channels = k, spec, output, patch, channels
        self.sizes, self.regions, self.arithmetic = arguments.sizes, arguments.scratch, arithmetic_of(spec)
        sizes, tile = self.sizes, patch.tile
        self.src = TensorView(k, sizes.src, spec.src_dtype, arguments.src_offsets if spec.src_indexed else None)
        self.height = Axis(k, sizes.height, spec.height, self.arithmetic)
        self.depth = Axis(k, sizes.depth, spec.depth, self.arithmetic) if spec.depth else None
        self.across_depth = self.depth.footprint(patch.d, sizes.src.d) if self.depth else _only(patch.d * sizes.src.d)
        self.columns = Columns(tile.dst_x, tile.dst_pixels, channels, tile.fetch_offset, arguments.pitch, sizes.row)

    def row_by_row(self) -> None:
        k, patch, fetch = self.k, self.patch, self.spec.fetch
        for y in k.nonempty_loop(patch.top, patch.bottom):
            out = self.output.row(self._place(patch.channel, y), self.columns.pixels, self.channels)
            if isinstance(fetch, ChannelFetch):
                for pixel, channels in pixels_by_channels(
                    k, fetch, self.arithmetic, self.columns, self._blended_row(y)
                ):
                    out_pixel = out.pixel(pixel, self.channels)
                    for c in out.pixel_spans(self.channels):
                        out_pixel[c] = self._result(channels(c))
            else:
                row = self._flat_row(y)
                for x in out.spans():
                    out[x] = self._result(row(x))

    def _flat_row(self, y: Value) -> Row:
        """Output row `y`, for a fetch that needs no table."""
        fetch, first = self.spec.fetch, self.columns.fetch_offset
        if not isinstance(fetch, StridedFetch):
            return self._blended_row(y)(first)
        across_height = self.height.footprint(y, self.src.strides.h)
        cell = self.columns.first * (fetch.stride * self.spec.channels)
        src = partial(self._source_row, self.patch.channel, across_height, cell)
        return strided_row(self.k, fetch, self.arithmetic, self.columns, src)

    def _blended_row(self, y: Value) -> Callable[[Value], Row]:
        """What the passes across rows make for output row `y`: in scratch, or wherever it is used."""
        if self.spec.strategy is Strategy.DIRECT:
            return partial(self._source_row, self.patch.channel, self.height.footprint(y, self.src.strides.h))
        buffered = self._scratch(self.regions.band).first
        self._buffer_row(y, buffered)
        return self.columns.row_at(buffered)

    def banded(self) -> None:
        k, patch = self.k, self.patch
        # The ring's rows are source rows if the height is blended last, and otherwise output rows.
        first_row = self.height.start if self.spec.height_last else lambda y: y
        taps = self.height.arguments.taps if self.spec.height_last else 1
        origin, needed = first_row(patch.top), first_row(patch.bottom - 1) + taps
        ring, finished = self._scratch(self.regions.ring), k.variable(origin)

        def ring_from(row: Value) -> Rows:
            # A ring holds a whole number of bands, so no band wraps round.
            return Rows(ring.at((row - origin) & self.sizes.ring_mask), ring.pitch)

        for y in k.nonempty_loop(patch.top, patch.bottom):
            for _ in k.repeat_while(lambda: finished.get() < first_row(y) + taps):  # noqa: B023
                first = finished.get()
                rows = minimum(self.spec.fetch.band_rows, needed - first)
                src = self._fill_band(first, rows)
                self._filter_band(first, rows, src, ring_from(first))
                finished.set(first + rows)
            self._write_row(y, lambda row: ring_from(row).first)

    def _fill_band(self, first: Value, rows: Value) -> Callable[[Value], Pointer]:
        """Makes the rows that the fetch reads, and returns where each is."""
        k, band = self.k, self._scratch(self.regions.band)
        if not self.spec.reads_through:
            for row in k.nonempty_loop(0, rows):
                self._buffer_row(first + row, band.at(row))
            return band.at
        addresses = k.scratch(self.regions.band_addresses.offset, DType.S64)
        d = self.depth.start(self.patch.d) if self.depth else self.patch.d
        for row in k.nonempty_loop(0, rows):
            h = first + row if self.spec.height_last else self.height.start(first + row)
            # A fetch overruns its row, which is safe only into others.
            for overruns_safely in k.either(h < self.sizes.followed_rows, likely=True):
                if overruns_safely:
                    addresses[row] = self._source_tile(self.patch.channel, d, h).address
                else:
                    self._buffer_row(first + row, band.at(row))
                    addresses[row] = band.at(row).address
        return lambda row: Pointer.at(addresses[row], self.arithmetic.row_dtype)

    def _buffer_row(self, y: Value, target: Pointer) -> None:
        k, spec, tile, stride = self.k, self.spec, self.patch.tile, self.src.strides.h
        change = spec.src_relayout
        assert spec.buffering
        across_height = _only(y * stride) if spec.height_last else self.height.footprint(y, stride)
        for run, channel in channel_runs(k, change, self.patch.channel, self.channels, self.output.arguments.channels):
            src = self._source_row(channel, across_height, tile.fetch_offset)
            buffered = self._scratch(self.regions.src_runs).at(run) if change else target
            for x in k.vectors(tile.src_length, spec.buffering):
                buffered[x] = self.arithmetic.decode(src(x))
        if change:
            relayout(k, change, tile.src_pixels, self.channels, target, self._scratch(self.regions.src_runs).at)

    def _source_tile(self, channel: Value, d: Value | int, h: Value | int) -> Pointer:
        offset: Value = self.patch.tile.src_offset
        return self.src.at(Place(self.patch.n, channel, d, h, 0)) + offset

    def _upcoming(self, unfinished: Value) -> Pointer:
        """The first source row that no band has read."""
        patch, height, depth = self.patch, self.height, self.depth
        h = unfinished if self.spec.height_last else height.start(unfinished - 1) + height.arguments.taps
        d = depth.start(patch.d) + depth.arguments.taps - 1 if depth else patch.d
        return self._source_tile(patch.channel, d, h)

    def _filter_band(self, first: Value, rows: Value, src: Callable[[Value], Pointer], ring: Rows) -> None:
        k, change = self.k, self.spec.dst_relayout
        target = self._scratch(self.regions.filtered) if change else ring
        band = Band(rows, src, target, self._upcoming(first + rows), self.spec.band_prefetches, self.sizes.step_bytes)
        if self.spec.writes_through:
            dst = self.output.dst
            output_rows = Rows(dst.at(self._place(self.patch.channel, first)), dst.strides.h)
            band = band._replace(through=(output_rows, k.index(self._written_through() * self.channels)))
        filter_band(k, self.spec.fetch, self.arithmetic, self.columns, band)
        if change:
            for row in k.nonempty_loop(0, rows):
                runs = Rows(ring.at(row), self.regions.run_pitch)
                relayout(k, change, self.columns.pixels, self.channels, band.dst.at(row), runs.at)

    def _written_through(self) -> Value | int:
        """The pixels of each row that the fetch stores itself. It may overrun, so the end is left to `_write_row`."""
        fetch = self.spec.fetch
        if not (self.spec.writes_through and isinstance(fetch, WindowFetch)):
            return 0
        end = -(-max(fetch.lanes, self.spec.output.stepping.lanes) // self.spec.channels)
        return maximum(self.columns.pixels - end, 0) // fetch.outputs * fetch.outputs

    def _write_row(self, y: Value, ring_row: Callable[[Value], Pointer]) -> None:
        change, done = self.spec.dst_relayout, self._written_through()
        across_height = self.height.footprint(y) if self.spec.height_last else _only(y)
        for run, channel in channel_runs(
            self.k, change, self.patch.channel, self.channels, self.output.arguments.channels
        ):
            channels = change.run if change else self.channels
            out = self.output.row(self._place(channel, y, done), self.columns.pixels - done, channels)
            skipped = run * self.regions.run_pitch + done * channels
            for x in out.spans():
                out[x] = self._result(across_height(lambda row: (ring_row(row) + skipped)[x]))  # noqa: B023

    def _source_row(
        self,
        channel: Value,
        across_height: Callable[[Samples], Value],
        element: Value,
        select: Selection = lambda row: row,
    ) -> Row:
        """The blend of source rows, from an element of the whole row that the fetch's tables count in."""
        plane = self._source_tile(channel, 0, 0) - self.columns.fetch_offset

        def samples(row: Pointer, x: Span) -> Value:
            look_ahead(row, x, self.spec.src_lookahead)
            return select(self.src.load(row, x))

        return lambda x: self.across_depth(lambda d: across_height(lambda h: samples(plane + d + h + element, x)))

    def _place(self, channel: Value, y: Value, x: Value | int = 0) -> Place:
        return Place(self.patch.n, channel, self.patch.d, y, self.columns.first + x)

    def _result(self, row: Value) -> Value:
        return self.arithmetic.result(self.arithmetic.decode(row), self.spec.output)

    def _scratch(self, region: ScratchRows[Value]) -> Rows:
        return Rows(self.k.scratch(region.offset, self.arithmetic.row_dtype), region.pitch)


def _only(index: Value) -> Callable[[Samples], Value]:
    """The blend of an axis that is not filtered here."""
    return lambda samples: samples(index)
