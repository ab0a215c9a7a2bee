"""The gradients of sampling. One thread makes each sum, in an order that does not depend on threads."""

import operator
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

from ...model.dtypes import DType
from ...specs.sampling.arguments import PositionGradientArguments, SourceGradientArguments
from ...specs.sampling.fetches import AcrossPixels, ChannelSteps
from ...specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import fma, minimum, where
from ..lang.shuffles import split
from ..output import Output
from ..tensors import Place, TensorView
from .blend import derivatives
from .fetches import across_channels, across_pixels
from .footprints import Footprint, Footprints, Tap
from .locate import Interval, locate
from .pixels import PixelRow, interleaved
from .walk import Stretch

_ByPosition = PositionGradientArguments[Value]
_BySource = SourceGradientArguments[Value]


def _channel_spans(k: Kernel, steps: ChannelSteps, count: Value) -> Iterator[Span]:
    if not steps.has_whole:
        yield Span(0, steps.rest)
        return
    whole = count & -steps.lanes
    yield from (Span(c, steps.lanes) for c in k.loop(0, whole, steps.lanes))
    if steps.rest:
        with k.when(whole < count):
            yield Span(whole, steps.rest)


def position_gradient(k: Kernel, spec: PositionGradientSpec) -> None:
    """diff_grid = the sum over channels of diff_dst times the interpolant's slope."""
    arguments: _ByPosition = k.arguments(PositionGradientArguments)
    footprints = Footprints(k, spec.footprints, arguments.footprints)
    output = Output(k, spec.output, arguments.diff_grid, arguments.output)
    dtype, rank = spec.footprints.tap_dtype, spec.footprints.rank
    sums = [k.scratch(arguments.sums.offset, dtype) + arguments.sums.pitch * axis for axis in range(rank)]
    result = k.scratch(arguments.result.offset, dtype)
    for stretch in footprints.walk.stretches(k.begin, k.end):
        locate(footprints, stretch)
        for attempt, watch in footprints.attempts(spec.footprints.lanes):
            for x in footprints.vectors(stretch):
                for row in sums:
                    row[x] = 0
            # A grid that the batch shares collects from every image.
            for image in k.loop(stretch.place.n, stretch.place.n + arguments.images):
                for channel in k.loop(0, arguments.channels, arguments.run):
                    place = stretch.place._replace(n=image, c=channel)
                    _add_slopes(spec, arguments, attempt, stretch._replace(place=place), sums)
            for x in footprints.vectors(stretch):
                planes = [_weighed(row[x], footprints.position_slopes(axis)[x]) for axis, row in enumerate(sums)]
                watch(reduce(operator.add, planes))
                result[Span(x.offset * rank, x.lanes * rank)] = interleaved(planes)
        out = output.row(stretch.place, stretch.pixels, rank)
        for x in out.spans():
            out[x] = result[x]


def _weighed(value: Value, weight: Value) -> Value:
    """A weight of zero gives zero, even of a value that is not finite."""
    return where(weight.splat(value.lanes) != 0, value * weight, 0)


def _add_slopes(
    spec: PositionGradientSpec, arguments: _ByPosition, footprints: Footprints, stretch: Stretch, sums: list[Pointer]
) -> None:
    """Adds what one run of channels contributes."""
    k, (place, count), fetch, dtype = footprints.k, stretch, spec.fetch, spec.footprints.tap_dtype
    plane = TensorView(k, footprints.sizes.src, spec.src_dtype).at(Place(place.n, place.c, 0, 0, 0))
    diff_dst, fill = TensorView(k, footprints.sizes.dst, spec.diff_dst_dtype), k.table(arguments.fill, dtype) + place.c

    if isinstance(fetch, AcrossPixels):
        gradients = PixelRow(diff_dst, spec.reading, place, fetch.run, count)
        for x in footprints.vectors(stretch):
            footprints.prefetch(stretch, x, plane)
            planes = [convert(each, dtype) for each in gradients[x]]
            for footprint in footprints.touching(x):
                taps = across_pixels(footprint, fetch, plane, fill.load(fetch.run))
                for row, along_axis in zip(sums, derivatives(taps), strict=True):
                    for gradient, slope in zip(planes, along_axis, strict=True):
                        row[x] = fma(gradient, slope, row[x])
        return

    first, channels = diff_dst.at(place), minimum(arguments.channels - place.c, arguments.run)
    for pixel in k.nonempty_loop(0, count):
        for footprint in footprints.touching(pixel):
            totals = {lanes: [k.variable(k.constant(0, dtype, lanes)) for _ in sums] for lanes in fetch.widths}
            for c in _channel_spans(k, fetch, channels):
                gradient = convert((first + pixel * diff_dst.strides.w)[c], dtype)
                taps = across_channels(footprint, c, plane, fill)
                for total, (slope,) in zip(totals[c.lanes], derivatives(taps), strict=True):
                    total.set(fma(gradient, slope, total.get()))
            for of_one_width in totals.values():
                for row, total in zip(sums, of_one_width, strict=True):
                    row[pixel] += _sum_of_lanes(total.get())


def _sum_of_lanes(x: Value) -> Value:
    if x.lanes % 2:
        return sum([x.lane(lane) for lane in range(1, x.lanes)], start=x.lane(0))
    low, high = split(x, x.lanes // 2)
    return _sum_of_lanes(low + high)


class _Share(NamedTuple):
    """The part of `diff_src` that one thread owns: an interval of the outermost axis, in a slab of channels."""

    n: Value
    channels: Interval
    outermost: Interval


def source_gradient(k: Kernel, spec: SourceGradientSpec) -> None:
    """Adds weight times diff_dst to each tap. A thread visits all positions, and adds only in its share."""
    arguments: _BySource = k.arguments(SourceGradientArguments)
    footprints = Footprints(k, spec.footprints, arguments.footprints, within_share=True)
    output, rank = Output(k, spec.output, arguments.diff_src, arguments.output), spec.footprints.rank
    (_, height, width), dst_run, items = footprints.sizes.src_sizes, arguments.dst_run, footprints.walk.items_per_image
    for share in _shares(k, arguments, rank):
        sums_at = partial(_in_scratch, k, arguments, share) if spec.sums_in_scratch else output.dst.at
        for place in _rows(k, share, dst_run, height if rank == 3 else None):
            row = sums_at(place) if spec.sums_in_scratch else output.row(place, width, dst_run)
            for x in k.vectors(width * dst_run, spec.output.stepping):
                row[x] = k.constant(0, DType.F32, x.lanes)

        for stretch in footprints.walk.stretches(share.n * items, (share.n + 1) * items):
            locate(footprints, stretch, share.outermost)
            for channel in k.nonempty_loop(*share.channels, arguments.run):
                plane = sums_at(Place(share.n, channel, 0, 0, 0))
                _add_run(k, spec, arguments, footprints, stretch.at_channel(channel), plane)

        for place in _rows(k, share, dst_run, height if rank == 3 else None) if spec.sums_in_scratch else ():
            out = output.row(place, width, dst_run)
            for x in out.spans():
                out[x] = sums_at(place)[x]


def _shares(k: Kernel, arguments: _BySource, rank: int) -> Iterator[_Share]:
    """Consecutive shares of a slab are joined, as each costs a pass over the positions."""
    item, count, slabs = k.variable(k.begin), arguments.shares, arguments.slabs
    for _ in k.repeat_while(lambda: item.get() < k.end):
        first, rest = item.get() % count, item.get() // count
        joined = minimum(count - first, k.end - item.get())
        item.set(item.get() + joined)
        channel, size = rest % slabs * arguments.slab, arguments.footprints.sizes.src_sizes[3 - rank]
        channels = Interval(channel, minimum(channel + arguments.slab, arguments.output.channels))
        yield _Share(rest // slabs, channels, Interval(first * size // count, (first + joined) * size // count))


def _rows(k: Kernel, share: _Share, run: Value, height: Value | None) -> Iterator[Place]:
    """Only a volume has a `height` besides its outermost axis."""
    for channel in k.nonempty_loop(*share.channels, run):
        for outermost in k.nonempty_loop(*share.outermost):
            if height is None:
                yield Place(share.n, channel, 0, outermost, 0)
            else:
                yield from (Place(share.n, channel, outermost, y, 0) for y in k.loop(0, height))


def _in_scratch(k: Kernel, arguments: _BySource, share: _Share, place: Place) -> Pointer:
    sums = TensorView(k, arguments.footprints.sizes.src, DType.F32)
    plane = k.scratch(arguments.sums, sums.dtype) + sums.channel_offset(place.c - share.channels.begin)
    return plane + place.d * sums.strides.d + place.h * sums.strides.h


def _add_run(
    k: Kernel, spec: SourceGradientSpec, arguments: _BySource, footprints: Footprints, stretch: Stretch, plane: Pointer
) -> None:
    (place, count), dtype = stretch, spec.footprints.tap_dtype
    diff_dst = TensorView(k, arguments.footprints.sizes.dst, spec.diff_dst_dtype)
    if spec.steps is None:
        gradients = PixelRow(diff_dst, spec.reading, place, 1, count)
        for x in footprints.vectors(stretch):
            footprints.prefetch(stretch, x, plane)
            exists = k.iota(x.lanes) < (count - x.offset).cast(DType.S32)
            gradient = where(exists, convert(gradients[x][0], dtype), 0)
            for footprint in footprints.touching(x):
                _scatter(footprint, plane, None, gradient)
        return
    first, channels = diff_dst.at(place), minimum(arguments.output.channels - place.c, arguments.run)
    for pixel in k.nonempty_loop(0, count):
        for footprint in (case for each in footprints.touching(pixel) for case in each.by_need_of_masks()):
            for c in _channel_spans(k, spec.steps, channels):
                _scatter(footprint, plane, c, convert((first + pixel * diff_dst.strides.w)[c], dtype))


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
            portion = _weighed(gradient, weight) if footprint.may_vanish(tap) else gradient * weight
        if axis:
            _scatter(footprint, plane, channels, portion, taps)
            continue
        # A tap outside adds nothing, to a sample of this thread's own share.
        if footprint.meets_fill:
            portion = where(footprint.is_inside(taps), portion, 0)
        portion = portion.cast(plane.dtype)
        for lane, address in enumerate(footprint.addresses(plane, taps)):
            address[channels or 0] += portion if channels else portion.lane(lane)
