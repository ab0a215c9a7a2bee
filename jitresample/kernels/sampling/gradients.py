"""The gradient of sampling by the positions. One thread makes each sum, in an order that does not depend on threads."""

import operator
from collections.abc import Iterator
from functools import reduce

from ...specs.sampling.arguments import PositionGradientArguments
from ...specs.sampling.fetches import AcrossPixels, ChannelSteps
from ...specs.sampling.gradients import PositionGradientSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import fma, minimum, where
from ..lang.shuffles import split
from ..output import Output
from ..tensors import Place, TensorView
from .blend import derivatives
from .fetches import across_channels, across_pixels
from .footprints import Footprints
from .locate import locate
from .pixels import PixelRow, interleaved
from .walk import Stretch

_ByPosition = PositionGradientArguments[Value]


def channel_spans(k: Kernel, steps: ChannelSteps, count: Value) -> Iterator[Span]:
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
                planes = [weighed(row[x], footprints.position_slopes(axis)[x]) for axis, row in enumerate(sums)]
                watch(reduce(operator.add, planes))
                result[Span(x.offset * rank, x.lanes * rank)] = interleaved(planes)
        out = output.row(stretch.place, stretch.pixels, rank)
        for x in out.spans():
            out[x] = result[x]


def weighed(value: Value, weight: Value) -> Value:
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
            for c in channel_spans(k, fetch, channels):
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
