"""Copies the call's first array to its second, which has another order of axes."""

from collections.abc import Iterator

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..specs.transpose import TransposeArguments, TransposeSpec
from .lang import Kernel, Pointer, Value, shuffles
from .lang.ops import minimum

_AHEAD = CACHE_LINE


def transpose(k: Kernel, spec: TransposeSpec) -> None:
    arguments: TransposeArguments[Value] = k.arguments(TransposeArguments)
    read, written, side = arguments.read, arguments.written, spec.tile
    strips = (read.size + arguments.strip - 1) // arguments.strip
    for item in k.nonempty_loop(k.begin, k.end):
        src, dst, rest = k.array(k.index(0), DType.U8), k.array(k.index(1), DType.U8), item // strips
        for axis in (arguments.others[each] for each in range(3)):
            src, dst, rest = src + rest % axis.size * axis.src, dst + rest % axis.size * axis.dst, rest // axis.size
        begin = item % strips * arguments.strip
        for column in k.nonempty_loop(0, written.size, side):
            for row in k.nonempty_loop(begin, minimum(begin + arguments.strip, read.size), side):
                # The last square along each axis overlaps the one before it.
                x, y = minimum(column, written.size - side), minimum(row, read.size - side)
                source, target = src + x * written.src + y * read.src, dst + x * written.dst + y * read.dst
                if side == 1:
                    _move(source, target, spec.element_bytes)
                    continue
                sources, targets = _lines(source, written.src, _AHEAD), _lines(target, read.dst, 2 * _AHEAD)
                if spec.tile == spec.side:
                    _turn(spec, sources, targets)
                else:
                    _turn_buffered(k, spec, sources, targets)


def _move(source: Pointer, target: Pointer, nbytes: int) -> None:
    lanes = min(1 << nbytes.bit_length() - 1, source.k.isa.vector_bytes)
    word = DType.integer(min(lanes, 8), signed=False)
    for first in [*range(0, nbytes - lanes, lanes), nbytes - lanes]:
        (target + first).cast(word).store((source + first).cast(word).load(lanes // 8 if lanes > 8 else 0))


def _lines(first: Pointer, pitch: Value | int, ahead: int = 0) -> Iterator[Pointer]:
    """No hardware prefetcher follows so many rows, so each is asked for `ahead` bytes on."""
    while True:
        if ahead:
            (first + ahead).prefetch()
        yield first
        first = first + pitch if isinstance(pitch, int) else (first + pitch).opaque()


def _turn(spec: TransposeSpec, sources: Iterator[Pointer], targets: Iterator[Pointer]) -> None:
    dtype = DType.integer(spec.element_bytes, signed=False)
    for column in shuffles.transpose([next(sources).cast(dtype).load(spec.side) for _ in range(spec.side)]):
        next(targets).cast(dtype).store(column)


def _turn_buffered(k: Kernel, spec: TransposeSpec, sources: Iterator[Pointer], targets: Iterator[Pointer]) -> None:
    """Rows whose pitch is a multiple of a page evict each other, so each cache line is touched just once."""
    size, pitch = spec.element_bytes, spec.tile * spec.element_bytes
    before = k.scratch(k.arguments(TransposeArguments).buffers, DType.U8)
    after = before + spec.tile * pitch
    for row in range(spec.tile):
        _move(next(sources), before + row * pitch, pitch)
    for x in k.nonempty_loop(0, spec.tile, spec.side):
        for y in k.nonempty_loop(0, spec.tile, spec.side):
            _turn(spec, _lines(before + x * pitch + y * size, pitch), _lines(after + y * pitch + x * size, pitch))
    for row in range(spec.tile):
        _move(after + row * pitch, next(targets), pitch)
