"""Changes the layout of a scratch row, between interleaved pixels and runs: planes, or blocks of channels."""

from collections.abc import Callable, Iterator, Sequence

from ..model.isa import SEGMENT_BYTES
from ..specs.stages import RELAYOUT_SQUARE, Relayout, Stepping, Tail
from .lang import Kernel, Pointer, Value
from .lang.ops import minimum
from .lang.shuffles import concat, shuffle, transpose


def channel_runs(
    k: Kernel, change: Relayout | None, first: Value, group: Value | int, channels: Value
) -> Iterator[tuple[Value | int, Value]]:
    """The number and the first channel of each run that a tensor keeps a group of its `channels` in."""
    if change is None:
        yield 0, first
        return
    for channel in k.nonempty_loop(0, minimum(channels - first, group), change.run):
        yield channel // change.run, channel + first


def relayout(
    k: Kernel,
    spec: Relayout,
    pixels: Value,
    channels: Value | int,
    interleaved: Pointer,
    run: Callable[[Value], Pointer],
) -> None:
    """`run(i)` is the start of run i. Both sides are padded, and a store may overrun into what a later one writes."""

    def move(
        in_runs: Sequence[Pointer],
        in_pixels: Sequence[Pointer],
        lanes: int,
        rearrange: Callable[[Sequence[Value]], Sequence[Value]],
    ) -> None:
        sources, targets = (in_pixels, in_runs) if spec.to_runs else (in_runs, in_pixels)
        for target, vector in zip(targets, rearrange([source.load(lanes) for source in sources]), strict=True):
            target.store(vector)

    if spec.run > 1:
        for x in k.nonempty_loop(0, pixels):
            for c in k.nonempty_loop(0, channels, spec.run):
                move([run(c // spec.run) + x * spec.run], [interleaved + x * channels + c], spec.run, list)
    elif isinstance(channels, int) and channels < RELAYOUT_SQUARE:
        lanes = spec.step(channels, interleaved.dtype, k.isa)
        for x in k.nonempty_loop(0, pixels, lanes):
            planes = [run(k.index(each)) + x for each in range(channels)]
            (_to_planes if spec.to_runs else _to_pixels)(interleaved + x * channels, planes, lanes)
    else:
        for first in k.vectors(channels, Stepping(RELAYOUT_SQUARE, Tail.OVERLAP)):
            for x in k.nonempty_loop(0, pixels, RELAYOUT_SQUARE):
                planes = [run(k.index(first.offset + each)) + x for each in range(RELAYOUT_SQUARE)]
                vectors = [interleaved + (x + each) * channels + first.offset for each in range(RELAYOUT_SQUARE)]
                move(planes, vectors, RELAYOUT_SQUARE, transpose)


def _to_planes(pixels: Pointer, planes: Sequence[Pointer], lanes: int) -> None:
    count, size = len(planes), SEGMENT_BYTES // pixels.dtype.size
    if count % 2 and lanes > size and pixels.dtype.size not in pixels.k.isa.permute_sizes:
        # Each segment of these holds its own pixels. No two samples of a channel share a lane, so blends collect them.
        starts = range(0, lanes * count, size * count)
        registers = [concat([(pixels + (at + each * size)).load(size) for at in starts]) for each in range(count)]
        for channel, plane in enumerate(planes):
            places, samples = [divmod(x * count + channel, size) for x in range(size)], registers[0]
            for each in range(1, count):
                blend = [lane + lanes * ((each, lane % size) in places) for lane in range(lanes)]
                samples = shuffle(samples, blend, registers[each])
            order = [first + lane for first in range(0, lanes, size) for _, lane in places]
            plane.store(shuffle(pixels.k.target.pinned(samples), order))
        return
    samples = pixels.load(lanes * count)
    for channel, plane in enumerate(planes):
        plane.store(pixels.k.target.plane_of(samples, channel, count))


def _to_pixels(pixels: Pointer, planes: Sequence[Pointer], lanes: int) -> None:
    pixels.store(pixels.k.target.weave([plane.load(lanes) for plane in planes], is_stored_whole=True))
