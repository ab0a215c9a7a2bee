"""Where each output samples the source, in pixels. A position may be anything, NaN included."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ...model.dtypes import DType
from ...model.options import Algorithm
from ...specs.arguments import TensorArguments
from ...specs.sampling.arguments import FootprintArguments
from ...specs.sampling.kernel import FootprintSpec
from ...specs.sampling.positions import WORD_POSITIONS, Confinement, MatrixPositions, Reading, StoredPositions
from ..lang import Kernel, Span, Value
from ..lang.convert import convert
from ..lang.ops import clamp, floor, fma, maximum, minimum, rint, where
from ..lang.shuffles import deinterleave, shuffle, split
from ..tensors import Place, TensorView
from .pixels import PixelRow, prefetch_lines
from .walk import Stretch, Walk


class Coordinate(NamedTuple):
    """The positions along one axis."""

    position: Value
    #: The whole number that the filter is centred on, as a float or an integer.
    #: For positions far outside the source, the base is only known to be far outside too.
    base: Value
    #: What is left over: a float, or for fixed point perhaps a u32 that counts 2^-32.
    fraction: Value
    #: The derivative of the position by what the caller gave.
    slope: Value


def base_of(position: Value, spec: FootprintSpec) -> Value:
    return rint(position) if spec.algorithm is Algorithm.NEAREST else floor(position)


def fraction_of(position: Value, spec: FootprintSpec) -> Value:
    """Of a finite position. It gives the weights that its `Coordinate` does, so that no result depends on its zone."""
    fraction = position - floor(position)
    if not spec.positions.as_words:
        return fraction
    return _word_as_fraction((fraction * 2**24).cast(DType.S32).bitcast(DType.U32) << 8, spec)


def _word_as_fraction(word: Value, spec: FootprintSpec) -> Value:
    return word if spec.is_fixed_point else (word >> 8).bitcast(DType.S32).cast(DType.F32) * 2.0**-24


def _coordinate(position: Value, slope: Value, spec: FootprintSpec) -> Coordinate:
    return Coordinate(position, base_of(position, spec), position - floor(position), slope)


class Axis(NamedTuple):
    """One of the source. Its numbers have the type of offsets."""

    size: Value
    stride: Value
    #: For a border that repeats, tap `t` reads `min(p, mirror - p)`, where `p = t mod period`.
    period: Value
    mirror: Value


def source_axes(spec: FootprintSpec, arguments: FootprintArguments[Value]) -> list[Axis]:
    src, (copies, shared, beyond) = arguments.sizes.src, arguments.repeat
    axes = zip([arguments.sizes.src_sizes[2 - axis] for axis in spec.axes], (src.w, src.h, src.d), strict=False)
    numbers = [(size, stride, maximum(copies * size - shared, 1), 2 * size - beyond) for size, stride in axes]
    return [Axis(*[each.cast(spec.offset_dtype) for each in axis]) for axis in numbers]


#: Is to be asked for each vector of a stretch in turn.
Positions = Callable[[Span], list[Coordinate]]


class _Reader:
    """Create it once, outside all loops."""

    def __init__(self, k: Kernel, spec: FootprintSpec, arguments: FootprintArguments[Value], walk: Walk) -> None:
        self.k, self.spec, self.arguments = k, spec, arguments
        self.source: Any = spec.positions
        self.ahead = walk.following(arguments.sizes.positions)

    def along(self, stretch: Stretch) -> Positions:
        raise NotImplementedError

    def prefetch(self, stretch: Stretch, x: Span) -> None:
        """Asks for the positions at `x` in the stretch that follows this one."""


def matrix_lines(
    k: Kernel, matrices: TensorArguments[Value], rank: int, rows: int, place: Place
) -> list[tuple[Value, Value]]:
    """For each of a matrix's first `rows`: its step along the row of `place`, and its value at column 0."""
    view, lines = TensorView(k, matrices, DType.F64), []
    outer = [each if isinstance(each, Value) else k.index(each) for each in (place.h, place.d)[: rank - 1]]
    for index in range(rows):
        row = view.at(Place(place.n, index, 0, 0, 0))
        step, *factors, origin = [row[column] for column in range(rank + 1)]
        for factor, coordinate in zip(factors, outer, strict=True):
            origin += factor * coordinate.cast(DType.F64)
        lines.append((step, origin))
    return lines


class _FromMatrix(_Reader):
    source: MatrixPositions

    def along(self, stretch: Stretch) -> Positions:
        """A position is worked out from its own column, unfused. So it depends on neither the tiles nor the ISA."""
        k, spec, source = self.k, self.spec, self.source
        # In this order of lanes, picking one word of each puts them back in order without crossing segments.
        order = sorted(range(spec.lanes), key=lambda lane: lane & 2)
        bias = 3 * WORD_POSITIONS if source.as_words else 0
        high_word_of_bias = struct.unpack("<2i", struct.pack("<d", bias))[1]
        lines = matrix_lines(
            k, self.arguments.sizes.positions, spec.rank, spec.rank + source.perspective, stretch.place
        )
        columns = k.variable(k.index(stretch.place.w).cast(DType.F64) + k.vector(order, DType.F64))

        def coordinate(biased: Value) -> Coordinate:
            position = shuffle(biased, [order.index(lane) for lane in range(spec.lanes)]) - bias
            plain = _coordinate(position, k.constant(1, DType.F64), spec)
            if not source.as_words:
                return plain
            words = (rint(biased) if spec.algorithm is Algorithm.NEAREST else biased).bitcast(DType.U32)
            low, high = deinterleave(*split(words, spec.lanes))
            return plain._replace(
                base=high.bitcast(DType.S32) - high_word_of_bias, fraction=_word_as_fraction(low, spec)
            )

        def following(x: Span) -> list[Coordinate]:
            xs = columns.get()
            columns.set(xs + x.lanes)
            if not source.perspective:
                return [coordinate(step * xs + (origin + bias)) for step, origin in lines]
            *mapped, divisor = [step * xs + origin for step, origin in lines]
            scale = 1 / where(divisor == 0, math.nan, divisor)
            return [coordinate(each * scale + bias) for each in mapped]

        return following


class _FromArray(_Reader):
    source: StoredPositions

    def __init__(self, k: Kernel, spec: FootprintSpec, arguments: FootprintArguments[Value], walk: Walk) -> None:
        super().__init__(k, spec, arguments, walk)
        self._view = TensorView(k, arguments.sizes.positions, self.source.dtype)
        # A grid's -1 is at `low`, and its 1 a span higher.
        inset, dtype = arguments.align_corners, spec.position_dtype
        sizes = [arguments.sizes.src_sizes[2 - axis] for axis in spec.axes]
        self._low = (inset - 1).cast(dtype) * 0.5
        self._lengths = [((size - inset).cast(dtype), (size - 1).cast(dtype)) for size in sizes]

    def along(self, stretch: Stretch) -> Positions:
        spec = self.spec
        row = PixelRow(self._view, self.source.reading, stretch.place, spec.rank, stretch.pixels)
        return lambda x: [
            _coordinate(*self._in_pixels(convert(given, spec.position_dtype), *lengths), spec)
            for given, lengths in zip(row[x], self._lengths, strict=True)
        ]

    def _in_pixels(self, given: Value, span: Value, last: Value) -> tuple[Value, Value]:
        """The position and its slope."""
        if not self.source.normalised:
            return given, self.k.constant(1, given.dtype, given.lanes)
        # Rounding decides ties, so it is PyTorch's: fused in 2D only.
        low, half_span, confinement = self._low, span * 0.5, self.source.confinement
        position = (
            _fused(self.spec, given + 1, half_span, low) if self.spec.rank == 2 else (given + 1) * half_span + low
        )
        at = position, half_span.splat(given.lanes)
        if confinement is Confinement.MIRROR:
            at = _mirrored(self.spec, *at, low, span * 2)
        return at if confinement is Confinement.NONE else _clamped(*at, last)

    def prefetch(self, stretch: Stretch, x: Span) -> None:
        first, rank = self._view.at(stretch.place._replace(c=0)) + self.ahead, self.spec.rank
        if self.source.reading is Reading.INTERLEAVED:
            prefetch_lines(first + x.offset * rank, x.lanes * rank)
        elif self.source.reading is Reading.PLANAR:
            for axis in range(rank):
                prefetch_lines(first + self._view.strides.c * axis + x.offset, x.lanes)


READERS: dict[type, type[_Reader]] = {MatrixPositions: _FromMatrix, StoredPositions: _FromArray}


def _fused(spec: FootprintSpec, a: Value, b: Value, c: Value) -> Value:
    """a * b + c for a grid, with the same bits on every ISA unless the spec lets them differ."""
    if spec.may_fuse or (a.dtype is DType.F32 and a.k.isa.has_fma):
        return fma(a, b, c)
    # Float64 holds the product of two float32 exactly, and so it does the sums that are taken here.
    return (a.cast(DType.F64) * b.cast(DType.F64) + c.cast(DType.F64)).cast(a.dtype)


def _mirrored(spec: FootprintSpec, position: Value, slope: Value, low: Value, period: Value) -> tuple[Value, Value]:
    distance = abs(position - low)
    phase = _fused(spec, -floor(distance / period), period, distance)
    is_reversed = (phase > period - phase) ^ (position < low)
    return minimum(phase, period - phase) + low, where(is_reversed, -slope, slope)


def _clamped(position: Value, slope: Value, last: Value) -> tuple[Value, Value]:
    return clamp(position, 0, last), where((position > 0) & (position < last), slope, 0)
