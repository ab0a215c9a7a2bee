"""The resize kernel. It joins the passes across rows with the pass along them, in one of two ways:

    direct:  source rows -> across depth and height -> along the row -> output, all in registers
    banded:  source rows -> across depth, and height -> band -> along the row -> ring -> or height here -> output

A band and a ring are a few rows of scratch. The ring keeps finished rows for the output rows that share them.
A work item is one output row of one tile of one group of channels.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..model.dtypes import DType
from ..model.specs import ChannelFetch, Relayout, ResampleSpec, Tile
from .arithmetic import arithmetic_of
from .axes import Axis, Samples
from .fetch import Band, Columns, filter_band, pixels_by_channels
from .lang import Kernel, Pointer, Span, Value
from .lang.ops import maximum, minimum
from .output import Output
from .relayout import relayout
from .tensors import Place, Row, TensorView


class _Patch(NamedTuple):
    """Consecutive work items: the output rows `top` to `bottom` of one tile of one slice."""

    n: Value
    channel: Value
    d: Value
    top: Value
    bottom: Value
    tile: Pointer


def resample(k: Kernel, spec: ResampleSpec) -> None:
    output, channels = Output(k, spec.output), spec.channels or k.integer("group_channels")
    for patch in _patches(k, channels):
        passes = _Passes(k, spec, output, patch, channels)
        if spec.staging:
            passes.banded()
        else:
            passes.direct()


def _patches(k: Kernel, channels: Value | int) -> Iterator[_Patch]:
    item = k.variable(k.begin)
    for _ in k.repeat_while(lambda: item.get() < k.end):
        rest, indices = item.get(), []
        for count in ("height", "depth", "tile_count", "groups"):
            indices.append(rest % k.integer(count))
            rest = rest // k.integer(count)
        top, d, tile, group = indices
        rows = minimum(k.integer("height") - top, k.end - item.get())
        item.set(item.get() + rows)
        yield _Patch(
            rest, group * channels, d, top, top + rows, k.table("tiles", DType.S64) + tile * len(Tile)
        )


class _Passes:
    def __init__(
        self, k: Kernel, spec: ResampleSpec, output: Output, patch: _Patch, channels: Value | int
    ) -> None:
        self.k, self.spec, self.output, self.patch, self.channels = k, spec, output, patch, channels
        self.arithmetic = arithmetic_of(spec)
        self.height = Axis(k, "h", spec.height, self.arithmetic)
        self.across_depth = (
            Axis(k, "d", spec.depth, self.arithmetic).window(patch.d) if spec.depth else _only(patch.d)
        )
        tile = patch.tile
        self.columns = Columns(tile[Tile.DST_X], tile[Tile.DST_PIXELS], channels, tile[Tile.FETCH_OFFSET])
        self.src_offset, self.src_length = tile[Tile.SRC_OFFSET], tile[Tile.SRC_LENGTH]

    def direct(self) -> None:
        k, patch, fetch = self.k, self.patch, self.spec.fetch
        for y in k.nonempty_loop(patch.top, patch.bottom):
            src = self._source_row(patch.channel, self.height.window(y))
            out = self.output.row(self._place(patch.channel, y), self.columns.pixels, self.channels)
            if isinstance(fetch, ChannelFetch):
                for pixel, channels in pixels_by_channels(k, fetch, self.arithmetic, self.columns, src):
                    out_pixel = out.skipping(pixel * k.integer("dst.gap"))
                    for c in out.spans(self.channels):
                        out_pixel[c + pixel * self.channels] = self._result(channels(c))
            else:
                for x in out.spans():
                    out[x] = self._result(src(x))

    def banded(self) -> None:
        k, patch = self.k, self.patch
        # The ring's rows are source rows if the height is blended last, and otherwise output rows.
        first_row = self.height.start if self.spec.height_last else lambda y: y
        taps = self.height.argument("taps") if self.spec.height_last else 1
        finished, needed = k.variable(0), first_row(patch.bottom - 1) + taps
        for y in k.nonempty_loop(patch.top, patch.bottom):
            start = first_row(y)
            finished.set(maximum(finished.get(), start))
            for _ in k.repeat_while(lambda: finished.get() < start + taps):  # noqa: B023
                rows = minimum(k.integer("band_rows"), needed - finished.get())
                self._fill_band(finished.get(), rows)
                self._fill_ring(finished.get(), rows)
                finished.set(finished.get() + rows)
            self._write_row(y)

    def _fill_band(self, first: Value, rows: Value) -> None:
        k, spec = self.k, self.spec
        assert spec.staging
        for row in k.nonempty_loop(0, rows):
            across_height = _only(first + row) if spec.height_last else self.height.window(first + row)
            for run, channel in self._runs(spec.src_relayout):
                src = self._source_row(channel, across_height)
                staged = (
                    self._scratch_row("src_runs", run)
                    if spec.src_relayout
                    else self._scratch_row("band", row)
                )
                for x in k.vectors(self.src_length, spec.staging):
                    staged[x] = self.arithmetic.decode(src(x))
            if spec.src_relayout:
                pixels, interleaved = self.patch.tile[Tile.SRC_PIXELS], self._scratch_row("band", row)
                relayout(
                    k,
                    spec.src_relayout,
                    pixels,
                    self.channels,
                    interleaved,
                    lambda i: self._scratch_row("src_runs", i),
                )

    def _fill_ring(self, first: Value, rows: Value) -> None:
        k, change = self.k, self.spec.dst_relayout

        def filtered(row: Value) -> Pointer:
            return self._scratch_row("filtered", row) if change else self._ring_row(first + row)

        band = Band(rows, lambda row: self._scratch_row("band", row), filtered)
        filter_band(k, self.spec.fetch, self.arithmetic, self.columns, band)
        if change:
            for row in k.nonempty_loop(0, rows):
                pixels = self.columns.pixels
                relayout(
                    k, change, pixels, self.channels, filtered(row), lambda i: self._ring_row(first + row, i)
                )  # noqa: B023

    def _write_row(self, y: Value) -> None:
        change = self.spec.dst_relayout
        across_height = self.height.window(y) if self.spec.height_last else _only(y)
        for run, channel in self._runs(change):
            out = self.output.row(
                self._place(channel, y), self.columns.pixels, change.run if change else self.channels
            )
            for x in out.spans():
                out[x] = self._result(across_height(lambda row: self._ring_row(row, run)[x]))  # noqa: B023

    def _runs(self, change: Relayout | None) -> Iterator[tuple[Value | int, Value]]:
        """The number and the first channel of each run that a tensor keeps the patch's channels in."""
        first = self.patch.channel
        if change is None:
            yield 0, first
            return
        channels = minimum(self.k.integer("channels") - first, self.channels)
        for channel in self.k.nonempty_loop(0, channels, change.run):
            yield channel // change.run, first + channel

    def _source_row(self, channel: Value, across_height: Callable[[Samples], Value]) -> Row:
        src, indexed = TensorView(self.k, "src", self.spec.src_dtype), self.spec.src_indexed
        plane = src.at(Place(self.patch.n, channel, 0, 0, 0)) + self.src_offset

        def row(x: Span) -> Value:
            def in_slice(d: Value) -> Value:
                return across_height(
                    lambda h: src.load(plane + d * src.stride("d") + h * src.stride("h"), x, indexed)
                )

            return self.across_depth(in_slice)

        return row

    def _place(self, channel: Value, y: Value) -> Place:
        return Place(self.patch.n, channel, self.patch.d, y, self.columns.first)

    def _result(self, row: Value) -> Value:
        return self.arithmetic.result(self.arithmetic.decode(row), self.spec.output)

    def _scratch_row(self, region: str, row: Value | int) -> Pointer:
        return self.k.scratch(region, self.arithmetic.row_dtype) + row * self.k.integer(f"{region}.pitch")

    def _ring_row(self, row: Value, run: Value | int = 0) -> Pointer:
        return self._scratch_row("ring", row & self.k.integer("ring.mask")) + run * self.k.integer(
            "ring.run_pitch"
        )


def _only(index: Value) -> Callable[[Samples], Value]:
    """The blend of an axis that is not filtered here."""
    return lambda samples: samples(index)
