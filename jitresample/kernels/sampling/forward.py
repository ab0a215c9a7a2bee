"""The sampling kernel. A work item is a tile of outputs, with all their channels."""

from collections.abc import Iterator

from ...model.sampling_specs import SLOTS, AcrossChannels, AcrossPixels, InSlots, SampleSpec
from ...model.specs import Relayout
from ..lang import Kernel, Pointer, Span, Value
from ..lang.ops import minimum, where
from ..lang.shuffles import resized, shuffle, split
from ..output import Output, OutputRow
from ..relayout import relayout
from ..tensors import Place, TensorView
from .blend import across_channels, across_pixels, in_slots, interpolate
from .pixels import interleaved, prefetch_lines
from .positions import Stretch, stretches
from .windows import Window, Windows


def sample(k: Kernel, spec: SampleSpec) -> None:
    sampler = _Sampler(k, spec)
    for stretch in stretches(k, k.begin, k.end):
        sampler.windows.locate(stretch)
        for channel in k.nonempty_loop(0, k.integer("channels"), sampler.group):
            sampler.write_group(stretch.at_channel(channel))


class _Sampler:
    """The channels of a group are interleaved in scratch. A tensor that has other runs is relaid there."""

    def __init__(self, k: Kernel, spec: SampleSpec) -> None:
        self.k, self.spec = k, spec
        self.windows, self.output = Windows(k, spec.windows), Output(k, spec.output)
        self.group = spec.channels or k.integer("group_channels")

    def write_group(self, stretch: Stretch) -> None:
        spec, (place, count) = self.spec, stretch
        if not spec.direct:
            for channel, run, samples in self._runs(place, "src_runs", spec.src_relayout):
                self._sample_run(stretch.at_channel(channel), run, samples)
            self._relayout(count, "src_runs", spec.src_relayout)
            self._relayout(count, "dst_runs", spec.dst_relayout)
            self._write_samples(stretch)
        elif isinstance(spec.fetch, AcrossChannels):
            self._sample_run(stretch, self.group, self.output.row(place, count, self.group))
        else:
            is_whole = count & (spec.windows.lanes - 1) == 0
            address = where(is_whole, self.output.dst.at(place).address, self._scratch_row("samples", 0).address)
            self._sample_run(stretch, self.group, Pointer.at(address, spec.sample_dtype))
            with self.k.when(~is_whole):
                self._write_samples(stretch)

    def _write_samples(self, stretch: Stretch) -> None:
        for channel, run, samples in self._runs(stretch.place, "dst_runs", self.spec.dst_relayout):
            out = self.output.row(stretch.place._replace(c=channel), stretch.pixels, run)
            for x in out.spans():
                out[x] = samples[x]

    def _sample_run(self, stretch: Stretch, run: Value | int, samples: Pointer | OutputRow) -> None:
        k, spec, windows, fetch, place = self.k, self.spec, self.windows, self.spec.fetch, stretch.place
        plane = TensorView(k, "src", spec.src_dtype).at(Place(place.n, place.c, 0, 0, 0))
        fill = k.table("fill", spec.windows.tap_dtype) + place.c
        if isinstance(fetch, AcrossChannels):
            for pixel in k.nonempty_loop(0, stretch.pixels):
                for window in windows.each(pixel):
                    for c in k.vectors(run, fetch.stepping):
                        taps = across_channels(window, c, plane, fill)
                        (samples[c + pixel * run],) = interpolate(taps, spec.sample_dtype)
            return
        next_dst, pixel_of_fill = self.output.dst.at(place) + k.integer("dst.ahead"), fill.load(SLOTS)
        for x in windows.vectors(stretch):
            windows.prefetch(stretch, x, plane)
            prefetch_lines(next_dst + x.offset * fetch.run, x.lanes * fetch.run)
            for window in windows.each(x):
                for first, pixels in self._pixels(window, fetch, plane, pixel_of_fill):
                    samples[Span((x.offset + first) * fetch.run, pixels.lanes)] = pixels

    def _pixels(
        self, window: Window, fetch: AcrossPixels | InSlots, plane: Pointer, fill: Value
    ) -> list[tuple[int, Value]]:
        """The samples of a vector of outputs as they lie in memory, in pieces, each with its first output."""
        dtype, count = self.spec.sample_dtype, self.spec.windows.lanes
        if isinstance(fetch, AcrossPixels):
            return [(0, interleaved(interpolate(across_pixels(window, fetch, plane, fill), dtype)))]
        # Part i has output i of each 128-bit block of weights, which are cheap to spread from there.
        parts = [
            interpolate(in_slots(window, fetch, range(first, count, SLOTS), plane, fill), dtype)[0]
            for first in range(SLOTS)
        ]
        if dtype.size == 1:
            order = [(x - x % SLOTS + c) * SLOTS + x % SLOTS for x in range(count) for c in range(fetch.run)]
            return [(0, shuffle(interleaved(parts), order))]
        pixels = [split(parts[x % SLOTS], SLOTS)[x // SLOTS] for x in range(count)]
        # A spare slot is overwritten by the next pixel; the last pixel has none to follow it.
        return list(enumerate([*pixels[:-1], resized(pixels[-1], fetch.run)]))

    def _runs(
        self, place: Place, region: str, change: Relayout | None
    ) -> Iterator[tuple[Value | int, Value | int, Pointer]]:
        """The first channel, the channels and the scratch row of each run that a tensor keeps a group in."""
        if change is None:
            yield place.c, self.group, self._scratch_row("samples", 0)
            return
        channels = minimum(self.k.integer("channels") - place.c, self.group)
        for channel in self.k.nonempty_loop(0, channels, change.run):
            yield channel + place.c, change.run, self._scratch_row(region, channel // change.run)

    def _relayout(self, pixels: Value, region: str, change: Relayout | None) -> None:
        if change:
            samples = self._scratch_row("samples", 0)
            relayout(self.k, change, pixels, self.group, samples, lambda run: self._scratch_row(region, run))

    def _scratch_row(self, region: str, row: Value | int) -> Pointer:
        return self.k.scratch(region, self.spec.sample_dtype) + row * self.k.integer(f"{region}.pitch")
