"""Makes a B-spline's coefficients: converts a part of the source, and filters it in place while it is in the cache.

No product is fused, and the ways that a layout or an ISA chooses among do the same operations in the same order.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..model.dtypes import DType
from ..model.prefilter import LONG_AXIS
from ..specs.prefilter import (
    MAX_PASSES,
    STRETCHES,
    Pass,
    PrefilterArguments,
    PrefilterSpec,
    SourceArguments,
    SourceAxis,
    Way,
)
from ..specs.stages import Stepping, Tail
from .lang import Kernel, Pointer, Value, shuffles
from .lang.convert import convert
from .lang.ops import clamp, minimum, where
from .lang.records import Indexed, loaded, record_at
from .lang.values import SCALAR


class _Run(NamedTuple):
    """One recursion, over `size` rows that are `pitch` apart."""

    first: Pointer
    pitch: Value
    size: Value
    pole: Value
    #: The indices and the weights of its start.
    terms: Pointer
    term_count: Value
    tiny: Value

    def start(self, column: Pointer, lanes: int) -> Value:
        k, dtype = self.first.k, self.first.dtype
        total = k.variable(k.constant(0, dtype, lanes))
        for term in k.nonempty_loop(0, 2 * self.term_count, 2):
            index = k.index(self.terms[term])
            samples = (column + where(index < 0, index + self.size, index) * self.pitch).load(lanes)
            total.set(total.get() + samples * self.terms[term + 1].cast(dtype))
        return total.get() + self.tiny - self.tiny

    def step(self, sample: Value, previous: Value) -> Value:
        return sample * (1 - self.pole) + self.tiny + previous * self.pole - self.tiny

    def later_rows(self) -> Iterator[Pointer]:
        return (self.first + t * self.pitch for t in self.first.k.nonempty_loop(1, self.size))


def prefilter(k: Kernel, spec: PrefilterSpec) -> None:
    trip: PrefilterArguments[Value, Value] = k.arguments(PrefilterArguments)
    coefficients, passes = k.array(trip.slot, spec.dtype), Indexed[Pass[Value]](k, MAX_PASSES)
    for number in range(MAX_PASSES):
        passes[number] = loaded(trip.passes[number])
    for item in k.nonempty_loop(k.begin, k.end):
        block, strip, is_whole = item // trip.strips * trip.blocks_per_item, item % trip.strips, trip.strips == 1
        blocks, column = minimum(trip.blocks_per_item, trip.blocks - block), strip * trip.strip
        first = block * trip.size * trip.inner + column
        width = where(strip == trip.strips - 1, trip.inner - column, trip.strip)
        for row in k.loop(0, trip.converts * where(is_whole, 1, trip.size)):
            begin, count = first + row * trip.inner, where(is_whole, blocks * trip.size * trip.inner, width)
            _convert(k, spec, trip.source, coefficients, begin, begin + count)
        for index in k.loop(0, trip.pass_count):
            axis = passes[index]
            _filter(k, spec, axis, coefficients + first, blocks * axis.blocks, where(is_whole, axis.inner, width))


def _filter(k: Kernel, spec: PrefilterSpec, axis: Pass[Value], first: Pointer, blocks: Value, width: Value) -> None:
    length = axis.size * axis.inner
    with k.when(axis.way == Way.COLUMNS):
        for block in k.nonempty_loop(0, blocks):
            for run in _runs(k, axis, first + block * length, axis.inner):
                _recur_in_memory(k, run, width, spec.lanes)
    with k.when(axis.way == Way.ROWS):
        band = k.scratch(k.arguments(PrefilterArguments).band, spec.dtype)
        for block in k.nonempty_loop(0, blocks, spec.band):
            rows = _Rows(first + block * length, length, blocks - block)
            _transpose(k, spec, rows, band, to_band=True)
            for channel in k.nonempty_loop(0, axis.inner):
                for run in _runs(k, axis, band + channel * spec.band, axis.inner * spec.band):
                    _recur_in_registers(run, spec.band)
            _transpose(k, spec, rows, band, to_band=False)
    with k.when(axis.way >= Way.STRETCHES):
        for block in k.nonempty_loop(0, blocks):
            for column in k.nonempty_loop(0, width):
                for run in _runs(k, axis, first + block * length + column, axis.inner):
                    for is_cut in k.either(axis.way == Way.STRETCHES):
                        _recur_in_stretches(k, run) if is_cut else _recur_in_registers(run, SCALAR)


def _runs(k: Kernel, axis: Pass[Value], first: Pointer, pitch: Value) -> Iterator[_Run]:
    table, tiny = k.table(axis.recursions, DType.F64), k.arguments(PrefilterArguments).tiny.cast(first.dtype)
    words, origin, step = k.variable(0), k.variable(0), k.variable(pitch)
    for word in k.nonempty_loop(0, axis.words, words):
        pole, terms = table[word].cast(first.dtype), k.index(table[word + 1])
        yield _Run(first + origin.get(), step.get(), axis.size, pole, table + word + 2, terms, tiny)
        origin.set(origin.get() + (axis.size - 1) * step.get())
        step.set(-step.get())
        words.set(2 + 2 * terms)


def _recur_in_registers(run: _Run, lanes: int) -> None:
    previous = run.first.k.variable(run.start(run.first, lanes))
    run.first.store(previous.get())
    for row in run.later_rows():
        previous.set(run.step(row.load(lanes), previous.get()))
        row.store(previous.get())


def _recur_in_stretches(k: Kernel, run: _Run) -> None:
    """Each stretch but the first takes a run-up through the end of the one before, while that still holds samples."""
    length, dtype = run.size // STRETCHES, run.first.dtype
    firsts = [run.first + each * length * run.pitch for each in range(STRETCHES)]
    previous = k.variable(k.constant(0, dtype, STRETCHES))

    def advance(lines: list[Pointer], t: Value) -> None:
        previous.set(run.step(shuffles.from_scalars([line[t * run.pitch] for line in lines]), previous.get()))

    def store(t: Value | int) -> None:
        for lane, line in enumerate(firsts):
            line[t * run.pitch] = previous.get().lane(lane)

    for t in k.nonempty_loop(-LONG_AXIS, 1):
        advance([firsts[1], *firsts[1:]], t)
    previous.set(where(k.iota(STRETCHES) == 0, run.start(run.first, SCALAR), previous.get()))
    store(0)
    for t in k.nonempty_loop(1, length):
        advance(firsts, t)
        store(t)
    for t in k.loop(STRETCHES * length, run.size):
        run.first[t * run.pitch] = run.step(run.first[t * run.pitch], run.first[(t - 1) * run.pitch])


def _recur_in_memory(k: Kernel, run: _Run, width: Value, lanes: int) -> None:
    def update(row: Pointer, value_at: Callable[[Pointer], Value]) -> None:
        # The last step overlaps the one before it, so it loads first and stores last.
        end = row + (width - lanes)
        last = value_at(end)
        for x in k.loop(0, width - lanes, lanes):
            (row + x).store(value_at(row + x))
        end.store(last)

    def step(at: Pointer) -> Value:
        (at + run.pitch).prefetch()
        return run.step(at.load(lanes), (at - run.pitch).load(lanes))

    update(run.first, lambda at: run.start(at, lanes))
    for row in run.later_rows():
        update(row, step)


class _Rows(NamedTuple):
    first: Pointer
    length: Value
    height: Value

    def at(self, index: Value) -> Pointer:
        """The last row fills up a band."""
        return self.first + minimum(index, self.height - 1) * self.length


def _transpose(k: Kernel, spec: PrefilterSpec, rows: _Rows, band: Pointer, to_band: bool) -> None:
    for has_squares in k.either(rows.length >= spec.side):
        side = spec.side if has_squares else 1
        for top in k.nonempty_loop(0, spec.band, side):
            lines = [rows.at(top + each) for each in range(side)]
            for x in k.vectors(rows.length, Stepping(side, Tail.OVERLAP)):
                in_rows = [line + x.offset for line in lines]
                in_band = [band + top + x.offset * spec.band + each * spec.band for each in range(side)]
                sources, targets = (in_rows, in_band) if to_band else (in_band, in_rows)
                square = [source.load(side) for source in sources]
                for target, line in zip(targets, shuffles.transpose(square) if has_squares else square, strict=True):
                    target.store(line)


class _Sample(NamedTuple):
    """Where a coefficient starts from: an offset in the source, and one among the fills if it lies in a margin."""

    offset: Value
    fill: Value
    is_outside: Value

    def moved(self, axis: SourceAxis[Value], index: Value) -> "_Sample":
        inside = clamp(index - axis.margin, 0, axis.size - 2 * axis.margin - 1)
        is_outside = self.is_outside | (inside != index - axis.margin)
        return _Sample(self.offset + inside * axis.stride, self.fill + inside * axis.fill_stride, is_outside)


def _convert(
    k: Kernel, spec: PrefilterSpec, source: SourceArguments[Value], coefficients: Pointer, begin: Value, end: Value
) -> None:
    """The coefficients from `begin` to `end`, which are whole pixels."""
    src, fills = k.array(source.slot, spec.src_dtype), k.table(source.fills, spec.dtype)
    channels, pixels = source.channels, source.pixels
    length = pixels.size * channels.size
    is_dense = (channels.stride == 1) & (pixels.stride == channels.size)
    for index in k.nonempty_loop(begin // length, (end + length - 1) // length):
        row, origin = coefficients + index * length, _row_origin(k, source, index)
        low, high = (clamp(each - index * length, 0, length) // channels.size for each in (begin, end))
        # Vectors take the pixels from `left` to `right`, if there are enough.
        left, right = clamp(pixels.margin, low, high), clamp(pixels.size - pixels.margin, low, high)
        count, is_filled = (right - left) * channels.size, origin.is_outside & (source.is_filled != 0)
        has_one_fill = (channels.fill_stride | pixels.fill_stride) == 0
        has_vectors = is_dense & (count >= spec.lanes) & (has_one_fill | ~is_filled)
        with k.when(has_vectors):
            samples, fill = src + origin.moved(pixels, left).offset, fills[origin.fill]
            for x in k.vectors(count, Stepping(spec.lanes, Tail.OVERLAP)):
                (row + left * channels.size)[x] = where(is_filled, fill, convert(samples[x], spec.dtype))
        skipped = where(has_vectors, right - left, 0)
        for rest in k.loop(low, high - skipped):
            pixel = where(rest < left, rest, rest + skipped)
            at = origin.moved(pixels, pixel)
            for channel in k.nonempty_loop(0, channels.size):
                sample = convert(src[at.offset + channel * channels.stride], spec.dtype)
                fill = fills[at.fill + channel * channels.fill_stride]
                row[pixel * channels.size + channel] = where(at.is_outside & (source.is_filled != 0), fill, sample)


def _row_origin(k: Kernel, source: SourceArguments[Value], row: Value) -> _Sample:
    rest, parts = k.variable(row), [k.variable(0), k.variable(0), k.variable(row < 0)]
    for number in k.loop(0, source.other_count):
        axis = record_at(k.table(source.others, DType.S64), SourceAxis, number)
        moved = _Sample(*[part.get() for part in parts]).moved(axis, rest.get() % axis.size)
        for part, value in zip(parts, moved, strict=True):
            part.set(value)
        rest.set(rest.get() // axis.size)
    return _Sample(*[part.get() for part in parts])
