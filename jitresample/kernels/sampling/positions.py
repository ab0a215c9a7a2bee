"""Where each output samples the source, in pixels. A position may be anything, NaN included."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ...model.dtypes import DType
from ...model.options import Algorithm, Rounding
from ...specs.sampling.arguments import FootprintArguments
from ...specs.sampling.kernel import FootprintSpec
from ...specs.sampling.positions import (
    WORD_POSITIONS,
    Confinement,
    MatrixPositions,
    Placement,
    Reading,
    StoredPositions,
)
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import clamp, floor, fma, minimum, rint, where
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
    #: The position before it was rounded to fit in words, if SciPy's edges and ties have to be told.
    unrounded: Value | None = None


_BIAS = 3 * WORD_POSITIONS
_ROUNDINGS: dict[Rounding | None, Callable[[Value], Value]] = {
    None: rint,
    Rounding.FLOOR: floor,
    Rounding.CEIL: lambda x: -floor(-x),
    # Adding a half first would round up what lies just below a tie.
    Rounding.HALF_UP: lambda x: where(x - rint(x) == 0.5, rint(x) + 1, rint(x)),
    Rounding.HALF_DOWN: lambda x: where(rint(x) - x == 0.5, rint(x) - 1, rint(x)),
}


def _from_knots(position: Value, spec: FootprintSpec) -> Value:
    """Moved so that the filter's pieces meet on whole numbers."""
    return position + 0.5 if spec.stencil.has_knots_between_samples else position


def _whole(position: Value, spec: FootprintSpec) -> Value:
    stencil = spec.stencil
    if stencil.algorithm is Algorithm.NEAREST and stencil.degree is None:
        return _ROUNDINGS[stencil.rounding](position)
    return floor(_from_knots(position, spec))


def base_of(position: Value, spec: FootprintSpec) -> Value:
    return _whole(position, spec) + spec.margin if spec.margin else _whole(position, spec)


def _fraction(position: Value, spec: FootprintSpec) -> Value:
    position = _from_knots(position, spec)
    return position - floor(position)


def fraction_of(position: Value, spec: FootprintSpec) -> Value:
    """Of a finite position. It gives the weights that its `Coordinate` does, so that no result depends on its zone."""
    fraction = _fraction(position, spec)
    if not spec.positions.as_words:
        return fraction
    return _word_as_fraction((fraction * 2**24).cast(DType.S32).bitcast(DType.U32) << 8, spec)


def as_rounded(position: Value, spec: FootprintSpec) -> Value:
    """As its `Coordinate` would have it."""
    return position + _BIAS - _BIAS if spec.positions.as_words and spec.taps > 1 else position


def _word_as_fraction(word: Value, spec: FootprintSpec) -> Value:
    return word if spec.is_fixed_point else (word >> 8).bitcast(DType.S32).cast(DType.F32) * 2.0**-24


def _coordinate(position: Value, slope: Value, spec: FootprintSpec) -> Coordinate:
    return Coordinate(position, base_of(position, spec), _fraction(position, spec), slope)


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


class MatrixView:
    """The matrix of one image, and the rows that follow it."""

    def __init__(
        self, k: Kernel, spec: FootprintSpec, arguments: FootprintArguments[Value], image: Value | int
    ) -> None:
        assert isinstance(spec.positions, MatrixPositions)
        self._k, self._rank, self._source, self._image = k, spec.rank, spec.positions, image
        self._view = TensorView(k, arguments.sizes.positions, DType.F64)
        self._rows = spec.rank + self._source.perspective

    def _row(self, index: int) -> Pointer:
        return self._view.at(Place(self._image, index, 0, 0, 0))

    def placement(self, row: Placement) -> list[Value]:
        return [self._row(self._rows + self._source.widening.rows(self._rank) + row)[at] for at in range(self._rank)]

    def widening(self, row: int, column: int) -> Value:
        return self._row(self._rows + row)[column]

    def in_whole(self, axis: int, index: Value | int) -> Value:
        """An output's coordinate, as the matrix takes it."""
        own = (index if isinstance(index, Value) else self._k.index(index)).cast(DType.F64)
        return own + self.placement(Placement.DST_ORIGIN)[axis] if self._source.is_placed else own

    def lines(self, place: Place) -> list[tuple[Value, Value]]:
        """For each row of the matrix: its step along the row of `place`, and its value at column 0."""
        lines, outer = [], list(enumerate((place.h, place.d)[: self._rank - 1], 1))
        for row in map(self._row, range(self._rows)):
            step, *factors, origin = [row[column] for column in range(self._rank + 1)]
            for axis, index in reversed(outer) if self._source.adds_inwards else outer:
                origin += factors[axis - 1] * self.in_whole(axis, index)
            lines.append((step, origin))
        return lines


class _FromMatrix(_Reader):
    source: MatrixPositions

    def along(self, stretch: Stretch) -> Positions:
        """A position is worked out from its own column, unfused. So it depends on neither the tiles nor the ISA."""
        k, spec, source = self.k, self.spec, self.source
        # In this order of lanes, picking one word of each puts them back in order without crossing segments.
        order = sorted(range(spec.lanes), key=lambda lane: lane & 2)
        bias = _BIAS if source.as_words else 0
        high_word_of_bias = struct.unpack("<2i", struct.pack("<d", bias))[1]
        matrix = MatrixView(k, spec, self.arguments, stretch.place.n)
        lines = matrix.lines(stretch.place)
        skipped = matrix.placement(Placement.DST_ORIGIN)[0] if source.is_placed else None
        columns = k.variable(k.index(stretch.place.w).cast(DType.F64) + k.vector(order, DType.F64))

        def in_order(positions: Value) -> Value:
            return shuffle(positions, [order.index(lane) for lane in range(spec.lanes)])

        def coordinate(biased: Value) -> Coordinate:
            plain = _coordinate(in_order(biased) - bias, k.constant(1, DType.F64), spec)
            if not source.as_words:
                return plain
            words = (_whole if spec.taps == 1 else _from_knots)(biased, spec).bitcast(DType.U32)
            low, high = deinterleave(*split(words, spec.lanes))
            return plain._replace(
                base=high.bitcast(DType.S32) - (high_word_of_bias - spec.margin), fraction=_word_as_fraction(low, spec)
            )

        def as_scipy(exact: Value) -> Coordinate:
            picked = _whole(exact, spec) if spec.taps == 1 else exact
            return coordinate(picked + bias)._replace(unrounded=in_order(exact))

        def following(x: Span) -> list[Coordinate]:
            xs = columns.get()
            columns.set(xs + x.lanes)
            xs = xs if skipped is None else xs + skipped
            if source.adds_inwards and source.as_words:
                return [as_scipy(step * xs + origin) for step, origin in lines]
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

        def following(x: Span) -> list[Coordinate]:
            return [
                _coordinate(*self._in_pixels(self._absolute(given, axis, stretch.place, x), *self._lengths[axis]), spec)
                for axis, given in enumerate(row[x])
            ]

        return following

    def _absolute(self, given: Value, axis: int, place: Place, x: Span) -> Value:
        position = convert(given, self.spec.position_dtype)
        if not self.source.is_relative:
            return position
        own = self.k.index((place.w + x.offset, place.h, place.d)[axis]).cast(position.dtype)
        return position + (own if axis else own + self.k.iota(x.lanes, position.dtype))

    def _in_pixels(self, given: Value, span: Value, last: Value) -> tuple[Value, Value]:
        """The position and its slope."""
        if not self.source.normalised:
            return given, self.k.constant(1, given.dtype, given.lanes)
        # Rounding decides ties, so it is PyTorch's: fused in 2D only.
        low, half_span, confinement = self._low, span * 0.5, self.source.confinement
        shifted = given + 1
        position = _fused(self.spec, shifted, half_span, low) if self.spec.rank == 2 else shifted * half_span + low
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
