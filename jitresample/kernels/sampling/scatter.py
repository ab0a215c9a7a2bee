"""The gradient of sampling by the source. One thread makes each sum, in an order that does not depend on threads."""

from collections.abc import Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.sampling.arguments import SourceGradientArguments
from ...specs.sampling.gradients import SourceGradientSpec, Sums
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import minimum, where
from ..lang.shuffles import transpose
from ..output import Output
from ..tensors import Place, TensorView
from .footprints import Footprint, Footprints, Tap
from .gradients import channel_spans, weighed
from .locate import Interval, locate
from .pixels import PixelRow
from .walk import Stretch


class _Share(NamedTuple):
    """The part of `diff_src` that one thread owns: an interval of the outermost axis, in a slab of channels."""

    n: Value
    channels: Interval
    outermost: Interval


def source_gradient(k: Kernel, spec: SourceGradientSpec) -> None:
    """Adds weight times diff_dst to each tap. A thread visits all positions, and adds only in its share."""
    arguments: SourceGradientArguments[Value] = k.arguments(SourceGradientArguments)
    sums = _SUMS[spec.sums](k, spec, arguments)
    footprints, items = sums.footprints, sums.footprints.walk.items_per_image
    for share in _shares(k, arguments, spec.footprints.rank):
        sums.clear(share)
        for stretch in footprints.walk.stretches(share.n * items, (share.n + 1) * items):
            locate(footprints, stretch, share.outermost)
            for channel in k.nonempty_loop(*share.channels, arguments.run):
                sums.add_run(stretch.at_channel(channel), sums.at(share, Place(share.n, channel, 0, 0, 0)))
        sums.finish(share)


def _shares(k: Kernel, arguments: SourceGradientArguments[Value], rank: int) -> Iterator[_Share]:
    """Consecutive shares of a slab are joined, as each costs a pass over the positions."""
    item, count, slabs = k.variable(k.begin), arguments.shares, arguments.slabs
    for _ in k.repeat_while(lambda: item.get() < k.end):
        first, rest = item.get() % count, item.get() // count
        joined = minimum(count - first, k.end - item.get())
        item.set(item.get() + joined)
        channel, size = rest % slabs * arguments.slab, arguments.footprints.sizes.src_sizes[3 - rank]
        channels = Interval(channel, minimum(channel + arguments.slab, arguments.output.channels))
        yield _Share(rest // slabs, channels, Interval(first * size // count, (first + joined) * size // count))


class _InPlace:
    """The sums of a share. Create them once, outside all loops."""

    def __init__(self, k: Kernel, spec: SourceGradientSpec, arguments: SourceGradientArguments[Value]) -> None:
        self.k, self.spec, self.arguments = k, spec, arguments
        self.footprints = Footprints(k, spec.footprints, arguments.footprints, within_share=True)
        self.output = Output(k, spec.output, arguments.diff_src, arguments.output)
        self.diff_dst = TensorView(k, arguments.footprints.sizes.dst, spec.diff_dst_dtype)
        _, self.height, self.width = arguments.footprints.sizes.src_sizes

    def at(self, share: _Share, place: Place) -> Pointer:
        return self.output.dst.at(place)

    def clear(self, share: _Share) -> None:
        for place in self.rows(share, self.arguments.dst_run):
            out = self.output.row(place, self.width, self.arguments.dst_run)
            for x in out.spans():
                out[x] = self.k.constant(0, DType.F32, x.lanes)

    def finish(self, share: _Share) -> None:
        """Leaves the sums in `diff_src`."""

    def rows(self, share: _Share, run: Value) -> Iterator[Place]:
        for channel in self.k.nonempty_loop(*share.channels, run):
            for outermost in self.k.nonempty_loop(*share.outermost):
                if self.spec.footprints.rank == 2:
                    yield Place(share.n, channel, 0, outermost, 0)
                else:
                    yield from (Place(share.n, channel, outermost, y, 0) for y in self.k.loop(0, self.height))

    def add_run(self, stretch: Stretch, plane: Pointer) -> None:
        k, footprints, (place, count) = self.k, self.footprints, stretch
        if self.spec.steps:
            self.add_pixels(stretch, plane, self.diff_dst.at(place), self.diff_dst.strides.w)
            return
        gradients = PixelRow(self.diff_dst, self.spec.reading, place, 1, count)
        for x in footprints.vectors(stretch):
            footprints.prefetch(stretch, x, plane)
            exists = k.iota(x.lanes) < (count - x.offset).cast(DType.S32)
            gradient = where(exists, convert(gradients[x][0], footprints.spec.tap_dtype), 0)
            for footprint in footprints.touching(x):
                _scatter(footprint, plane, None, gradient)

    def add_pixels(self, stretch: Stretch, plane: Pointer, gradients: Pointer, stride: Value | int) -> None:
        """`gradients` are those of the stretch, as pixels that lie `stride` apart."""
        k, steps, dtype = self.k, self.spec.steps, self.spec.footprints.tap_dtype
        assert steps
        channels = minimum(self.arguments.output.channels - stretch.place.c, self.arguments.run)
        for pixel in k.nonempty_loop(0, stretch.pixels):
            for footprint in (case for each in self.footprints.touching(pixel) for case in each.by_need_of_masks()):
                for c in channel_spans(k, steps, channels):
                    _scatter(footprint, plane, c, convert((gradients + pixel * stride)[c], dtype))


class _InScratch(_InPlace):
    def at(self, share: _Share, place: Place) -> Pointer:
        sums = TensorView(self.k, self.footprints.sizes.src, DType.F32)
        plane = self.k.scratch(self.arguments.sums, sums.dtype) + sums.channel_offset(place.c - share.channels.begin)
        return plane + place.d * sums.strides.d + place.h * sums.strides.h

    def clear(self, share: _Share) -> None:
        for place in self.rows(share, self.arguments.dst_run):
            for x in self.k.vectors(self.width * self.arguments.dst_run, self.spec.output.stepping):
                self.at(share, place)[x] = 0

    def finish(self, share: _Share) -> None:
        for place in self.rows(share, self.arguments.dst_run):
            self.write(place, self.at(share, place))

    def write(self, place: Place, sums: Pointer) -> None:
        out = self.output.row(place, self.width, self.arguments.dst_run)
        for x in out.spans():
            out[x] = sums[x]


class _Interleaved(_InScratch):
    """A pixel is one vector. A short last slab also sums some planes of the one before it, and drops them."""

    def _first_plane(self, place: Place) -> Value:
        return minimum(place.c, self.arguments.output.channels - self.spec.footprints.lanes)

    def clear(self, share: _Share) -> None:
        lanes = self.spec.footprints.lanes
        for place in self.rows(share, self.arguments.run):
            for x in self.k.nonempty_loop(0, self.width * lanes, lanes):
                self.at(share, place)[Span(x, lanes)] = 0

    def add_run(self, stretch: Stretch, plane: Pointer) -> None:
        lanes, first = self.spec.footprints.lanes, stretch.place._replace(c=self._first_plane(stretch.place))
        gradients = PixelRow(self.diff_dst, self.spec.reading, first, lanes, stretch.pixels)
        pixels = self.k.scratch(self.arguments.pixels, DType.F32)
        for x in self.footprints.vectors(stretch):
            for lane, pixel in enumerate(transpose([convert(each, DType.F32) for each in gradients[x]])):
                pixels[Span((x.offset + lane) * lanes, lanes)] = pixel
        self.add_pixels(stretch, plane, pixels, lanes)

    def finish(self, share: _Share) -> None:
        k, lanes, pitch = self.k, self.spec.footprints.lanes, self.arguments.planes.pitch
        planes = k.scratch(self.arguments.planes.offset, DType.F32)
        for place in self.rows(share, self.arguments.run):
            sums = self.at(share, place)
            for x in k.nonempty_loop(0, self.width, lanes):
                pixels = [sums[Span(minimum(x + lane, self.width - 1) * lanes, lanes)] for lane in range(lanes)]
                for number, plane in enumerate(transpose(pixels)):
                    planes[Span(number * pitch + x, lanes)] = plane
            for channel in k.nonempty_loop(*share.channels):
                self.write(place._replace(c=channel), planes + (channel - self._first_plane(place)) * pitch)


_SUMS = {Sums.IN_PLACE: _InPlace, Sums.IN_SCRATCH: _InScratch, Sums.INTERLEAVED: _Interleaved}


def _scatter(
    footprint: Footprint, plane: Pointer, channels: Span | None, gradient: Value, outer: tuple[Tap, ...] = ()
) -> None:
    """The transpose of the weighted sum: `gradient` is shared out along one axis after another.

    Its lanes are `channels` of one output, or else one channel of the footprint's outputs.
    """
    spec = footprint.spec
    axis = spec.rank - 1 - len(outer)
    for tap in footprint.each_tap() if axis else range(spec.taps):
        taps = (tap, *outer)
        portion = gradient
        if spec.taps > 1:
            weight = footprint.weight(axis, tap)
            portion = weighed(gradient, weight) if footprint.may_vanish(tap) else gradient * weight
        if axis:
            _scatter(footprint, plane, channels, portion, taps)
            continue
        # A tap outside adds nothing, to a sample of this thread's own share.
        if footprint.meets_fill:
            portion = where(footprint.is_inside(taps), portion, 0)
        portion = portion.cast(plane.dtype)
        for lane, address in enumerate(footprint.addresses(plane, taps)):
            address[channels or 0] += portion if channels else portion.lane(lane)
