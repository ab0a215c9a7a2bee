"""The sampling kernel. A work item is a stretch of outputs, with all their channels."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...specs.sampling.arguments import SampleArguments
from ...specs.sampling.fetches import (
    PIXEL_LANES,
    AcrossChannels,
    AcrossPixels,
    AlongTaps,
    BytePairs,
    Pieces,
    WholePixels,
)
from ...specs.sampling.kernel import SampleSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import maximum, where
from ..lang.shuffles import resized, shuffle, split
from ..output import Output, OutputRow
from ..tensors import Place, TensorView
from .blend import interpolate
from .columns import sum_along_taps
from .fetches import across_channels, across_pixels, byte_pairs, whole_pixels
from .footprints import Footprint, Footprints, Watch, Zone
from .locate import locate, locate_ahead
from .near import Near, near_source
from .pixels import interleaved, prefetch_lines
from .reducing import ReducingSampler
from .staging import Staging
from .walk import Stretch

#: Some of the samples of a vector of outputs, with the place of the first among them all.
_Piece = tuple[int, Value]


def sample(k: Kernel, spec: SampleSpec) -> None:
    arguments: SampleArguments[Value] = k.arguments(SampleArguments)
    sampler = (ReducingSampler if spec.reduction else _Sampler)(k, spec, arguments)
    for tile in sampler.footprints.walk.tiles(k.begin, k.end):
        for stretch, near in near_source(sampler.footprints, arguments.scratch.near, tile):
            if not (spec.lead or spec.footprints.is_widened):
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
    """For one sum with fixed weights."""

    def __init__(self, k: Kernel, spec: SampleSpec, arguments: SampleArguments[Value]) -> None:
        self.k, self.spec, self.arguments, self.staging = k, spec, arguments, Staging(k, spec, arguments)
        self.footprints = Footprints(k, spec.footprints, arguments.footprints)
        dst = arguments.footprints.sizes.dst
        self.src = TensorView(k, arguments.footprints.sizes.src, spec.src_dtype)
        self.output = Output(k, spec.output, dst, arguments.output)
        self.dst_ahead = where(arguments.prefetches_plane != 0, dst.c, self.footprints.walk.following(dst))
        self.group = self.staging.group

    def write_group(self, stretch: Stretch, near: Near) -> None:
        spec, (place, count) = self.spec, stretch
        if not spec.stores_in_place:
            for channel, run, (samples,) in self.staging.src_runs(place):
                self._sample_run(stretch.at_channel(channel), near, run, samples)
            self.staging.relay(count)
            self._write_samples(stretch)
        elif spec.skips_scratch:
            self._sample_run(stretch, near, self.group, self.output.row(place, count, self.group))
        else:
            # Whole vectors are stored, so they go by way of scratch unless they all lie within the stretch.
            fits = maximum(near.pixels, spec.fill_step) <= count & -spec.footprints.lanes
            address = where(fits, self.output.dst.at(place).address, self.staging.samples.address)
            self._sample_run(stretch, near, self.group, Pointer.at(address, spec.sample_dtype))
            with self.k.when(~fits):
                self._write_samples(stretch)

    def _write_samples(self, stretch: Stretch) -> None:
        for channel, run, (samples,) in self.staging.dst_runs(stretch.place):
            out = self.output.row(stretch.place._replace(c=channel), stretch.pixels, run)
            for x in out.spans():
                out[x] = samples[x]

    def _sample_run(self, stretch: Stretch, near: Near, channels: Value | int, samples: Pointer | OutputRow) -> None:
        k, spec, place = self.k, self.spec, stretch.place
        plane = self.src.at(Place(place.n, place.c, 0, 0, 0))
        run = _Run(plane, k.table(self.arguments.fill, spec.footprints.tap_dtype) + place.c, channels, samples)
        _FETCHES[type(spec.fetch)](self, stretch, near, spec.fetch, run)

    def pixel_by_pixel(self, stretch: Stretch, near: Near, fetch: AcrossChannels, run: _Run) -> None:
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

    def by_vectors(
        self, stretch: Stretch, near: Near, fetch: Pieces, run: _Run, pixels: Callable[..., list[_Piece]]
    ) -> None:
        """`pixels` gives the samples of a vector of outputs as they lie in memory."""
        lanes, lead, dtype = self.spec.footprints.lanes, self.spec.lead, self.spec.sample_dtype
        fill, located = run.fill.load(PIXEL_LANES), near.of(stretch)
        fill_samples = convert(fill, dtype)

        def write(pixel: Value, pieces: Sequence[_Piece]) -> None:
            for first, piece in pieces:
                run.samples[Span(pixel * fetch.run + first, piece.lanes)] = piece

        for pixel in near.others(stretch, self.spec.fill_step):
            write(pixel, self._only_fill(fill_samples, fetch.run, self.spec.fill_step))
        next_dst = self.output.dst.at(stretch.place) + self.dst_ahead + near.first * fetch.run
        for attempt, (footprints, watch) in enumerate(self.footprints.attempts(lanes, fetch.used_lanes)):
            for x in locate_ahead(footprints, located, lead) if lead and not attempt else footprints.vectors(located):
                footprints.prefetch(stretch, x, run.plane)
                prefetch_lines(next_dst + x.offset * fetch.run, lanes * fetch.run)
                for footprint in footprints.each(x):
                    if footprint.zone is Zone.OUTSIDE:
                        write(near.first + x.offset, self._only_fill(fill_samples, fetch.run, lanes))
                    else:
                        write(near.first + x.offset, pixels(footprint, fetch, run.plane, fill, dtype, watch))

    def _only_fill(self, fill: Value, run: int, pixels: int) -> list[_Piece]:
        """It is made a register at a time, or LLVM would make it anew for each store."""
        channels = [*range(run)] * pixels
        lanes = math.gcd(len(channels), self.k.isa.vector_bytes // fill.dtype.size)
        return [(first, shuffle(fill, channels[first:][:lanes])) for first in range(0, len(channels), lanes)]


def _transposed(
    footprint: Footprint, fetch: AcrossPixels, plane: Pointer, fill: Value, dtype: DType, watch: Watch
) -> list[_Piece]:
    return [(0, interleaved(interpolate(across_pixels(footprint, fetch, plane, fill), dtype, watch)))]


def _by_columns(
    footprint: Footprint, fetch: AlongTaps, plane: Pointer, fill: Value, dtype: DType, watch: Watch
) -> list[_Piece]:
    watch(values := sum_along_taps(footprint, fetch, plane, fill.lane(0)))
    return [(0, convert(values, dtype))]


def _in_order(
    footprint: Footprint, fetch: WholePixels, plane: Pointer, fill: Value, dtype: DType, watch: Watch
) -> list[_Piece]:
    count, side = footprint.spec.lanes, PIXEL_LANES
    # Part i has output i of each 128-bit segment of weights, which are cheap to spread from there.
    parts = [
        interpolate(whole_pixels(footprint, fetch, range(first, count, side), plane, fill), dtype, watch)[0]
        for first in range(side)
    ]
    if dtype.size == 1:
        order = [(x - x % side + c) * side + x % side for x in range(count) for c in range(fetch.run)]
        return [(0, shuffle(interleaved(parts), order))]
    pixels = [split(parts[x % side], side)[x // side] for x in range(count)]
    # A spare lane is overwritten by the next pixel; the last pixel has none to follow it.
    pixels[-1] = resized(pixels[-1], fetch.run)
    return [(x * fetch.run, pixel) for x, pixel in enumerate(pixels)]


def _without_gaps(
    footprint: Footprint, fetch: BytePairs, plane: Pointer, fill: Value, dtype: DType, watch: Watch
) -> list[_Piece]:
    parts = [interpolate(taps, dtype, watch)[0] for taps in byte_pairs(footprint, fetch, plane, fill)]
    if dtype.size > 1:
        pieces = [piece for group in zip(*[split(part, PIXEL_LANES) for part in parts], strict=True) for piece in group]
        return [(number * PIXEL_LANES, piece) for number, piece in enumerate(pieces)]
    joined, used = footprint.k.target.join_bytes(parts), PIXEL_LANES * fetch.run
    if used == SEGMENT_BYTES:
        return [(0, joined)]
    # The spare bytes of a segment are overwritten by the next; the last has none to follow it.
    *others, last = split(joined, SEGMENT_BYTES)
    return [(number * used, piece) for number, piece in enumerate([*others, resized(last, used)])]


_FETCHES: dict[type, Callable[..., None]] = {
    AcrossChannels: _Sampler.pixel_by_pixel,
    AcrossPixels: partial(_Sampler.by_vectors, pixels=_transposed),
    AlongTaps: partial(_Sampler.by_vectors, pixels=_by_columns),
    BytePairs: partial(_Sampler.by_vectors, pixels=_without_gaps),
    WholePixels: partial(_Sampler.by_vectors, pixels=_in_order),
}
