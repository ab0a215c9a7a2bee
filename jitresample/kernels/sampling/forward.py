"""The sampling kernel. A work item is a tile of outputs, with all their channels."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...specs.arguments import ScratchRows
from ...specs.sampling.arguments import SampleArguments
from ...specs.sampling.fetches import PIXEL_LANES, AcrossChannels, AcrossPixels, WholePixels
from ...specs.sampling.kernel import SampleSpec
from ...specs.stages import Relayout
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import maximum, where
from ..lang.shuffles import resized, shuffle, split
from ..output import Output, OutputRow
from ..relayout import channel_runs, relayout
from ..tensors import Place, TensorView
from .blend import interpolate
from .fetches import across_channels, across_pixels, whole_pixels
from .footprints import Footprint, Footprints, Watch, Zone
from .locate import locate, locate_ahead
from .near import Near, near_source
from .pixels import interleaved, prefetch_lines
from .walk import Stretch, tiles

#: Some of the samples of a vector of outputs, with the place of the first among them all.
_Piece = tuple[int, Value]


def sample(k: Kernel, spec: SampleSpec) -> None:
    arguments: SampleArguments[Value, Value] = k.arguments(SampleArguments)
    sampler = _Sampler(k, spec, arguments)
    for tile in tiles(k, arguments.walk, k.begin, k.end):
        for stretch, near in near_source(sampler.footprints, arguments.scratch.near, tile):
            if not spec.lead:
                locate(sampler.footprints, near.of(stretch))
            for channel in k.nonempty_loop(0, arguments.output.channels, sampler.group):
                sampler.write_group(stretch.at_channel(channel), near)


class _Run(NamedTuple):
    """Channels that are adjacent in the source, and where their samples go."""

    plane: Pointer
    fill: Pointer
    channels: Value | int
    samples: Pointer | OutputRow


class _Sampler:
    """The channels of a group are interleaved in scratch. A tensor that has other runs is relaid there."""

    def __init__(self, k: Kernel, spec: SampleSpec, arguments: SampleArguments[Value, Value]) -> None:
        self.k, self.spec, self.arguments, self.scratch = k, spec, arguments, arguments.scratch
        self.footprints = Footprints(k, spec.footprints, arguments.footprints)
        self.output = Output(k, spec.output, arguments.dst, arguments.output)
        self.group = spec.channels or arguments.group_channels

    def write_group(self, stretch: Stretch, near: Near) -> None:
        spec, (place, count) = self.spec, stretch
        if not spec.stores_in_place:
            for channel, run, samples in self._runs(place, self.scratch.src_runs, spec.src_relayout):
                self._sample_run(stretch.at_channel(channel), near, run, samples)
            self._relayout(count, self.scratch.src_runs, spec.src_relayout)
            self._relayout(count, self.scratch.dst_runs, spec.dst_relayout)
            self._write_samples(stretch)
        elif isinstance(spec.fetch, AcrossChannels):
            self._sample_run(stretch, near, self.group, self.output.row(place, count, self.group))
        else:
            # Whole vectors are stored, so they go by way of scratch unless they all lie within the stretch.
            fits = maximum(near.pixels, spec.fill_step) <= count & -spec.footprints.lanes
            address = where(fits, self.output.dst.at(place).address, self._scratch_row(self.scratch.samples, 0).address)
            self._sample_run(stretch, near, self.group, Pointer.at(address, spec.sample_dtype))
            with self.k.when(~fits):
                self._write_samples(stretch)

    def _write_samples(self, stretch: Stretch) -> None:
        for channel, run, samples in self._runs(stretch.place, self.scratch.dst_runs, self.spec.dst_relayout):
            out = self.output.row(stretch.place._replace(c=channel), stretch.pixels, run)
            for x in out.spans():
                out[x] = samples[x]

    def _sample_run(self, stretch: Stretch, near: Near, channels: Value | int, samples: Pointer | OutputRow) -> None:
        k, spec, place = self.k, self.spec, stretch.place
        plane = TensorView(k, self.arguments.src, spec.src_dtype).at(Place(place.n, place.c, 0, 0, 0))
        run = _Run(plane, k.table(self.arguments.fill, spec.footprints.tap_dtype) + place.c, channels, samples)
        if isinstance(spec.fetch, AcrossChannels):
            self._sample_pixel_by_pixel(stretch, near, spec.fetch, run)
        else:
            self._sample_vectors(stretch, near, spec.fetch, run)

    def _sample_pixel_by_pixel(self, stretch: Stretch, near: Near, fetch: AcrossChannels, run: _Run) -> None:
        k, dtype = self.k, self.spec.sample_dtype
        for pixel in near.others(stretch, self.spec.fill_step):
            for c in k.vectors(run.channels, fetch.stepping):
                run.samples[c + pixel * run.channels] = convert(run.fill[c], dtype)
        for footprints, watch in self.footprints.attempts(fetch.stepping.lanes):
            for pixel in k.loop(0, near.pixels):
                for footprint in footprints.each(pixel):
                    for c in k.vectors(run.channels, fetch.stepping):
                        taps = across_channels(footprint, c, run.plane, run.fill)
                        (run.samples[c + (near.first + pixel) * run.channels],) = interpolate(taps, dtype, watch)

    def _sample_vectors(self, stretch: Stretch, near: Near, fetch: AcrossPixels | WholePixels, run: _Run) -> None:
        lanes, lead = self.spec.footprints.lanes, self.spec.lead
        fill, located = run.fill.load(PIXEL_LANES), near.of(stretch)
        fill_samples = convert(fill, self.spec.sample_dtype)

        def write(pixel: Value, pieces: Sequence[_Piece]) -> None:
            for first, piece in pieces:
                run.samples[Span(pixel * fetch.run + first, piece.lanes)] = piece

        for pixel in near.others(stretch, self.spec.fill_step):
            write(pixel, self._only_fill(fill_samples, fetch.run, self.spec.fill_step))
        next_dst = self.output.dst.at(stretch.place) + self.arguments.dst_ahead + near.first * fetch.run
        channels = fetch.run if isinstance(fetch, WholePixels) else PIXEL_LANES
        for attempt, (footprints, watch) in enumerate(self.footprints.attempts(lanes, channels)):
            for x in locate_ahead(footprints, located, lead) if lead and not attempt else footprints.vectors(located):
                footprints.prefetch(stretch, x, run.plane)
                prefetch_lines(next_dst + x.offset * fetch.run, lanes * fetch.run)
                for footprint in footprints.each(x):
                    if footprint.zone is Zone.OUTSIDE:
                        write(near.first + x.offset, self._only_fill(fill_samples, fetch.run, lanes))
                    else:
                        write(near.first + x.offset, self._pixels(footprint, fetch, run.plane, fill, watch))

    def _only_fill(self, fill: Value, run: int, pixels: int) -> list[_Piece]:
        """It is made a register at a time, or LLVM would make it anew for each store."""
        channels = [*range(run)] * pixels
        lanes = math.gcd(len(channels), self.k.isa.vector_bytes // fill.dtype.size)
        return [(first, shuffle(fill, channels[first:][:lanes])) for first in range(0, len(channels), lanes)]

    def _pixels(
        self, footprint: Footprint, fetch: AcrossPixels | WholePixels, plane: Pointer, fill: Value, watch: Watch
    ) -> list[_Piece]:
        """The samples of a vector of outputs as they lie in memory."""
        dtype, count = self.spec.sample_dtype, self.spec.footprints.lanes
        if isinstance(fetch, AcrossPixels):
            return [(0, interleaved(interpolate(across_pixels(footprint, fetch, plane, fill), dtype, watch)))]
        # Part i has output i of each 128-bit block of weights, which are cheap to spread from there.
        parts = [
            interpolate(whole_pixels(footprint, fetch, range(first, count, PIXEL_LANES), plane, fill), dtype, watch)[0]
            for first in range(PIXEL_LANES)
        ]
        if dtype.size == 1:
            order = [
                (x - x % PIXEL_LANES + c) * PIXEL_LANES + x % PIXEL_LANES
                for x in range(count)
                for c in range(fetch.run)
            ]
            return [(0, shuffle(interleaved(parts), order))]
        pixels = [split(parts[x % PIXEL_LANES], PIXEL_LANES)[x // PIXEL_LANES] for x in range(count)]
        # A spare lane is overwritten by the next pixel; the last pixel has none to follow it.
        pixels[-1] = resized(pixels[-1], fetch.run)
        return [(x * fetch.run, pixel) for x, pixel in enumerate(pixels)]

    def _runs(
        self, place: Place, region: ScratchRows[Value], change: Relayout | None
    ) -> Iterator[tuple[Value | int, Value | int, Pointer]]:
        """The first channel, the channels and the scratch row of each run that a tensor keeps a group in."""
        for run, channel in channel_runs(
            self.k, change, self.k.index(place.c), self.group, self.arguments.output.channels
        ):
            yield (
                channel,
                change.run if change else self.group,
                self._scratch_row(region if change else self.scratch.samples, run),
            )

    def _relayout(self, pixels: Value, region: ScratchRows[Value], change: Relayout | None) -> None:
        if change:
            samples = self._scratch_row(self.scratch.samples, 0)
            relayout(self.k, change, pixels, self.group, samples, lambda run: self._scratch_row(region, run))

    def _scratch_row(self, region: ScratchRows[Value], row: Value | int) -> Pointer:
        return self.k.scratch(region.offset, self.spec.sample_dtype) + row * region.pitch
