"""The resize kernel:

    output = sink(post-ops(inverse of the source stage(reduce along each axis(source stage(source)))))

It joins the passes across rows with the pass along them by one of four strategies:

    direct:        source -> across depth and height ----------> along the row ---------------------------> output
    buffered:      source -> across depth and height -> band --> along the row ---------------------------> output
    height first:  source -> across depth and height -> band --> along the row -> ring -------------------> output
    height last:   source -> across depth ------------> band --> along the row -> ring -> across height --> output

A band is a few rows of scratch, and a buffered kernel's has one. The ring keeps finished rows for the output
rows that share them. Where the band or the ring would only hold a copy, a window fetch reads or writes through it.
A direct kernel may also blend the height last, in registers. Output rows that have the same taps may be made together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...model.dtypes import DType
from ...model.machine import Strips
from ...specs.arguments import ScratchRows
from ...specs.resize.arguments import ResizeArguments
from ...specs.resize.decoding import Decoding
from ...specs.resize.holes import Holed
from ...specs.resize.kernel import ResampleSpec, Strategy
from ..lang import Kernel, Pointer, Span, Value, Variable
from ..lang.ops import minimum, where
from ..output import Output, OutputRow
from ..relayout import channel_runs, relayout
from ..rows import ListedRows, MadeRows, Row, Rows, SpacedRows, TensorRow
from ..sources import SOURCE_STAGES
from ..tensors import Place, TensorView
from .arithmetic import arithmetic_of
from .axes import Axis, Blended, Footprint, Reduced
from .decoding import Decoder
from .fetcher import Band, Columns, Part
from .fetches import FETCHERS
from .holes import sweeps
from .strips import strips
from .walk import Sweep, patches


@dataclass(eq=False)
class _Ring:
    """Keeps the latest of the rows from `origin` on. It holds a whole number of bands, so no band wraps round."""

    rows: SpacedRows
    origin: Value
    mask: Value
    #: The elements to skip in each row.
    skipped: Value | int = 0

    def at(self, row: Value) -> Pointer:
        return self.rows.at((row - self.origin) & self.mask) + self.skipped


def resample(k: Kernel, spec: ResampleSpec) -> None:
    arguments: ResizeArguments[Value] = k.arguments(ResizeArguments, spec.known)
    made_of = None if spec.source_stage else spec.src_dtype
    output = Output(k, spec.output, arguments.sizes.dst, arguments.output, made_of)
    has_holes = isinstance(spec.source_stage, Holed)
    channels = spec.channels or arguments.group_channels
    src = TensorView(k, arguments.sizes.src, spec.src_dtype, arguments.src_offsets if spec.src_indexed else None)
    for patch in patches(k, arguments.sizes, arguments.groups, channels, spec.known_tile):
        whole = Sweep(spec, patch, src, output.row)
        for sweep in sweeps(whole, output, arguments.scratch.shares) if has_holes else [whole]:
            passes = _Passes(k, arguments, output, sweep, channels)
            if spec.strategy.is_banded:
                passes.banded()
            else:
                passes.row_by_row()
    output.finish()


class _Passes:
    def __init__(
        self, k: Kernel, arguments: ResizeArguments[Value], output: Output, sweep: Sweep, channels: Value | int
    ) -> None:
        spec, patch, self.src, self.output_row = sweep
        self.k, self.spec, self.output, self.patch, self.channels = k, spec, output, patch, channels
        self.sizes, self.regions, self.arithmetic = arguments.sizes, arguments.scratch, arithmetic_of(spec)
        # The other stages are views of the source.
        self.stage = spec.source_stage if type(spec.source_stage) in SOURCE_STAGES else None
        sizes, tile = self.sizes, patch.tile
        self.height = Axis(k, sizes.height, spec.height, self.arithmetic)
        self.depth = Axis(k, sizes.depth, spec.depth, self.arithmetic) if spec.depth else None
        self.slices = self.depth.footprint(patch.d, sizes.src.d) if self.depth else Footprint(patch.d * sizes.src.d)
        pitch = arguments.pitch if spec.keeps_strides else k.index(channels)
        self.columns = Columns(tile.dst_x, tile.dst_pixels, channels, tile.fetch_offset, pitch, sizes.row)
        self.fetcher = FETCHERS[type(spec.fetch)](k, spec.fetch, self.arithmetic, self.columns)

    def row_by_row(self) -> None:
        channels = self.channels
        for ys in self._output_rows():
            outs = [self.output_row(self._place(self.patch.channel, y), self.columns.pixels, channels) for y in ys]
            rows = list(zip(outs, self._across_rows(ys), strict=True))
            for parts in self.fetcher.parts():
                spans = outs[0].spans() if parts[0].pixel is None else outs[0].sink.pixel_spans(channels)
                pairs = [
                    (out if part.pixel is None else out.pixel(part.pixel, channels), self._along(part, src))
                    for out, src in rows
                    for part in parts
                ]
                self._write(spans, pairs)

    def _output_rows(self) -> Iterator[list[Value]]:
        return self.height.sharing(self.patch.top, self.patch.bottom, self.spec.rows_together)

    def _across_rows(self, ys: list[Value]) -> list[Any]:
        """What the passes across rows make for these output rows: in scratch, or wherever it is used."""
        if self.spec.strategy is Strategy.DIRECT or self.spec.fetch.cuts_source_rows:
            source = self._source(self.patch.channel)
            return [Blended(source, each, self.slices) for each in self.height.footprints(ys, self.src.strides.h)]
        (y,), buffer = ys, self._scratch(self.regions.band).first
        self._buffer_row(y, buffer)
        return [self.columns.whole_row(buffer)]

    def _along(self, part: Part, src: Blended) -> Row:
        if self.spec.height_last:
            return Reduced(MadeRows(lambda h: part.made_from(replace(src, height=Footprint(h)))), src.height)
        return part.made_from(src)

    def banded(self) -> None:
        k, patch = self.k, self.patch
        ring = _Ring(self._scratch(self.regions.ring), self._first_needed(patch.top), self.sizes.ring_mask)
        end, finished = self._end_needed(patch.bottom - 1), k.variable(ring.origin)
        for ys in self._output_rows():
            self._fill_ring(ring, finished, ys[0], end)
            self._write_from_ring(ring, ys)

    def _first_needed(self, y: Value) -> Value:
        """The ring's rows are source rows if the height is blended last, and otherwise output rows."""
        return self.height.start(y) if self.spec.height_last else y

    def _end_needed(self, y: Value) -> Value:
        return self._first_needed(y) + (self.height.arguments.taps if self.spec.height_last else 1)

    def _fill_ring(self, ring: _Ring, finished: Variable, y: Value, end: Value) -> None:
        """Adds bands of rows before `end`, until it has all that output row `y` needs."""
        for _ in self.k.repeat_while(lambda: finished.get() < self._end_needed(y)):
            first = finished.get()
            rows = minimum(self.spec.fetch.band_rows, end - first)
            src = self._fill_band(first, rows)
            self._filter_band(first, rows, src, SpacedRows(ring.at(first), ring.rows.pitch))
            finished.set(first + rows)

    def _fill_band(self, first: Value, rows: Value) -> Rows[Pointer]:
        """Makes the rows that the fetch reads."""
        k, dtype = self.k, self.spec.fetch.band_dtype(self.arithmetic.row_dtype)
        band = SpacedRows(k.scratch(self.regions.band.offset, dtype), self.regions.band.pitch)
        if self.spec.fetch.cuts_source_rows:
            return band
        if self.spec.strips:
            self._fill_in_strips(self.spec.strips, first, rows, band)
            return band
        if not self.spec.reads_through:
            for row in k.nonempty_loop(0, rows):
                self._buffer_row(first + row, band.at(row))
            return band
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
        return ListedRows(addresses, self.arithmetic.row_dtype)

    def _fill_in_strips(self, spec: Strips, first: Value, rows: Value, band: SpacedRows) -> None:
        tile, stride, source = self.patch.tile, self.src.strides.h, self._source(self.patch.channel)
        assert self.spec.buffering
        top = source.first + (tile.fetch_offset + self.slices.start)
        for strip in strips(spec, self.height, first, rows, top, stride, tile.src_length):
            blended = Blended(source, self.height.footprint(first + strip.row, stride), self.slices)
            src, buffer = blended.at(tile.fetch_offset + strip.begin), band.at(strip.row) + strip.begin
            for x in self.k.vectors(strip.length, self.spec.buffering):
                strip.prefetch(x)
                buffer[x] = self.arithmetic.decode(src[x]).cast(buffer.dtype)

    def _buffer_row(self, y: Value, target: Pointer) -> None:
        k, spec, tile, stride = self.k, self.spec, self.patch.tile, self.src.strides.h
        change = spec.src_relayout
        assert spec.buffering
        footprint = Footprint(y * stride) if spec.height_last else self.height.footprint(y, stride)
        for run, channel in channel_runs(k, change, self.patch.channel, self.channels, self.output.arguments.channels):
            src = Blended(self._source(channel), footprint, self.slices).at(tile.fetch_offset)
            buffer = self._scratch(self.regions.src_runs).at(run) if change else target
            for x in k.vectors(tile.src_length, spec.buffering):
                buffer[x] = self.arithmetic.decode(src[x]).cast(buffer.dtype)
        if change:
            relayout(k, change, tile.src_pixels, self.channels, target, self._scratch(self.regions.src_runs).at)

    def _filter_band(self, first: Value, rows: Value, src: Rows[Pointer], ring: SpacedRows) -> None:
        k, spec, dst, change = self.k, self.spec, self.output.dst, self.spec.dst_relayout
        target = self._scratch(self.regions.filtered) if change else ring
        upcoming, through = k.variable(self._upcoming(first + rows).address), None
        if spec.writes_through:
            through = SpacedRows(dst.at(self._place(self.patch.channel, first)), dst.strides.h)
        spare = self._scratch(self.regions.spare).first

        def blended(row: Value) -> Blended:
            y, stride = first + row, self.src.strides.h
            last = self.height.arguments.outputs - 1
            footprint = Footprint(y * stride) if spec.height_last else self.height.footprint(minimum(y, last), stride)
            return Blended(self._source(self.patch.channel), footprint, self.slices)

        self.fetcher.filter_band(
            Band(rows, src, target, upcoming, spec.band_prefetches, self.sizes.step_bytes, through, spare, blended)
        )
        if change:
            for row in k.nonempty_loop(0, rows):
                runs = SpacedRows(ring.at(row), self.regions.run_pitch)
                relayout(k, change, self.columns.pixels, self.channels, target.at(row), runs.at)

    def _upcoming(self, unfinished: Value) -> Pointer:
        """The first source row that no band has read."""
        patch, height, depth = self.patch, self.height, self.depth
        h = unfinished if self.spec.height_last else height.start(unfinished - 1) + height.arguments.taps
        d = depth.start(patch.d) + depth.arguments.taps - 1 if depth else patch.d
        return self._source_tile(patch.channel, d, h)

    def _write_from_ring(self, ring: _Ring, ys: list[Value]) -> None:
        k, change, done = self.k, self.spec.dst_relayout, self.fetcher.written_through()
        footprints = self.height.footprints(ys) if self.spec.height_last else [Footprint(*ys)]
        for run, channel in channel_runs(k, change, self.patch.channel, self.channels, self.output.arguments.channels):
            channels = change.run if change else self.channels
            outs = [self.output_row(self._place(channel, y, done), self.columns.pixels - done, channels) for y in ys]
            rows = replace(ring, skipped=run * self.regions.run_pitch + done * channels)
            pairs = [(out, Reduced(rows, each)) for out, each in zip(outs, footprints, strict=True)]
            self._write(outs[0].spans(), pairs)

    def _source(self, channel: Value) -> TensorRow:
        """The first row of a plane, as the whole row that the fetch's tables count in."""
        first = self._source_tile(channel, 0, 0) - self.columns.fetch_offset
        stage, view = self.spec.source_stage, self.src
        if isinstance(stage, Decoding):
            view = Decoder(self.src, stage, self.patch.n, self.k.index(channel))
        return TensorRow(view, first, self.spec.src_lookahead, self._enter, skipped=self._skipped)

    def _skipped(self, x: Span) -> Value | int:
        """Near the end of a row, a prefetch goes on in the one that is the same tap of the next output row."""
        spec, height, tile = self.spec, self.height, self.patch.tile
        if not spec.src_lookahead or spec.fetch.goes_by_pixel:
            return 0
        rows = height.start(minimum(height.arguments.outputs - 1, 1)) - height.start(self.k.index(0))
        end = tile.fetch_offset + tile.src_length - spec.src_lookahead // spec.src_dtype.size
        return where(end > x.offset, 0, rows * self.src.strides.h - tile.src_length)

    def _enter(self, samples: Value) -> Value:
        """Without a source stage they stay as they are, since a reducer may be quicker on the source's type."""
        stage = self.stage
        return SOURCE_STAGES[type(stage)].forward(stage, self.arithmetic.decode(samples)) if stage else samples

    def _write(self, spans: Iterator[Span], pairs: Sequence[tuple[OutputRow, Row]]) -> None:
        """All of a step's loads come before its stores. So they can be shared, and a pair may be listed twice."""
        for x in spans:
            results = [(out, out.after_post_ops(x, self._leave(row[x]))) for out, row in pairs]
            for out, result in results:
                out.store(x, result)

    def _leave(self, values: Value) -> Value:
        stage, values = self.stage, self.arithmetic.decode(values)
        return self.arithmetic.result(SOURCE_STAGES[type(stage)].inverse(stage, values) if stage else values)

    def _source_tile(self, channel: Value, d: Value | int, h: Value | int) -> Pointer:
        offset: Value = self.patch.tile.src_offset
        return self.src.at(Place(self.patch.n, channel, d, h, 0)) + offset

    def _place(self, channel: Value, y: Value, x: Value | int = 0) -> Place:
        return Place(self.patch.n, channel, self.patch.d, y, self.columns.first + x)

    def _scratch(self, region: ScratchRows[Value]) -> SpacedRows:
        return SpacedRows(self.k.scratch(region.offset, self.arithmetic.row_dtype), region.pitch)
