"""Where each output samples the source, in pixels. A position may be anything, NaN included."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.options import Algorithm
from ...specs.launch import real
from ...specs.sampling import WORD_POSITIONS, Fold, MatrixPositions, Reading, StoredPositions, WindowSpec
from ..lang import Kernel, Span, Value
from ..lang.convert import convert
from ..lang.ops import clamp, floor, fma, minimum, rint, where
from ..lang.shuffles import deinterleave, shuffle, split
from ..tensors import Place, TensorView
from .pixels import PixelRow, prefetch_lines
from .walk import Stretch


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


def base_of(position: Value, spec: WindowSpec) -> Value:
    return rint(position) if spec.algorithm is Algorithm.NEAREST else floor(position)


def _coordinate(position: Value, slope: Value, spec: WindowSpec) -> Coordinate:
    return Coordinate(position, base_of(position, spec), position - floor(position), slope)


Positions = Callable[[Span], list[Coordinate]]


def positions_of(k: Kernel, spec: WindowSpec, stretch: Stretch) -> Positions:
    """The result is to be asked for each vector of the stretch in turn."""
    if isinstance(spec.positions, MatrixPositions):
        return _from_matrix(k, spec, spec.positions, stretch.place)
    return _from_array(k, spec, spec.positions, stretch)


def prefetch_positions(k: Kernel, spec: WindowSpec, stretch: Stretch, x: Span) -> None:
    """Asks for those at `x` in the stretch that follows this one."""
    source = spec.positions
    if isinstance(source, MatrixPositions) or source.reading is Reading.GATHERED:
        return
    view = TensorView(k, "positions", source.dtype)
    first = view.at(stretch.place._replace(c=0)) + k.integer("positions.ahead")
    if source.reading is Reading.INTERLEAVED:
        prefetch_lines(first + x.offset * spec.rank, x.lanes * spec.rank)
    else:
        for axis in range(spec.rank):
            prefetch_lines(first + view.stride("c") * axis + x.offset, x.lanes)


def matrix_lines(k: Kernel, spec: WindowSpec, rows: int, place: Place) -> list[tuple[Value, Value]]:
    """For each of a matrix's first `rows`: its step from one output to the next, and its value at `place`."""
    view, lines = TensorView(k, "positions", DType.F64), []
    coordinates = [each if isinstance(each, Value) else k.index(each) for each in (place.w, place.h, place.d)]
    for index in range(rows):
        row = view.at(Place(place.n, index, 0, 0, 0))
        *factors, origin = [row[view.stride("w") * column] for column in range(spec.rank + 1)]
        for axis in reversed(range(spec.rank)):
            origin = fma(factors[axis], coordinates[axis].cast(DType.F64), origin)
        lines.append((factors[0], origin))
    return lines


def _from_matrix(k: Kernel, spec: WindowSpec, source: MatrixPositions, place: Place) -> Positions:
    """Steps along the row. In float64, one stretch gathers an error far below a millionth of a pixel."""
    # In this order of lanes, picking one word of each puts them back in order without crossing blocks.
    order = sorted(range(spec.lanes), key=lambda lane: lane & 2)
    bias = 3 * WORD_POSITIONS if source.as_words else 0
    lines = matrix_lines(k, spec, spec.rank + source.perspective, place)
    starts = [fma(step, k.vector(order, DType.F64), origin) for step, origin in lines]
    rows = [k.variable(start if source.perspective else start + bias) for start in starts]

    def coordinate(biased: Value) -> Coordinate:
        position = shuffle(biased, [order.index(lane) for lane in range(spec.lanes)]) - bias
        plain = _coordinate(position, k.constant(1, DType.F64), spec)
        if not source.as_words:
            return plain
        words = (rint(biased) if spec.algorithm is Algorithm.NEAREST else biased).bitcast(DType.U32)
        low, high = deinterleave(*split(words, spec.lanes))
        fraction = low if spec.is_fixed_point else (low >> 8).bitcast(DType.S32).cast(DType.F32) * 2.0**-24
        return plain._replace(base=high.bitcast(DType.S32) - (real(bias) >> 32), fraction=fraction)

    def following(x: Span) -> list[Coordinate]:
        mapped = [row.get() for row in rows]
        for row, (step, _) in zip(rows, lines, strict=True):
            row.set(row.get() + (step * x.lanes).splat(x.lanes))
        if source.perspective:
            divisor = mapped.pop()
            scale = 1 / where(divisor == 0, math.nan, divisor)
            mapped = [fma(each, scale, bias) for each in mapped]
        return [coordinate(each) for each in mapped]

    return following


def _from_array(k: Kernel, spec: WindowSpec, source: StoredPositions, stretch: Stretch) -> Positions:
    view, dtype = TensorView(k, "positions", source.dtype), spec.position_dtype
    row = PixelRow(view, source.reading, stretch.place, spec.rank, stretch.pixels)

    def in_pixels(given: Value, axis: str) -> tuple[Value, Value]:
        """The position and its slope."""
        if not source.normalised:
            return given, k.constant(1, dtype, given.lanes)
        # -1 is at `low`, and 1 a span higher. Rounding decides ties, so it is PyTorch's: fused in 2D only.
        low, half_span = k.real("grid.low", dtype), k.real(f"{axis}.half_span", dtype)
        position = fma(given + 1, half_span, low) if spec.rank == 2 else (given + 1) * half_span + low
        at = position, half_span.splat(given.lanes)
        if source.fold is Fold.MIRROR:
            at = _mirrored(*at, low, k.real(f"{axis}.twice_span", dtype))
        return at if source.fold is Fold.NONE else _clamped(*at, k.real(f"{axis}.last", dtype))

    def at(x: Span) -> list[Coordinate]:
        given = zip(row[x], spec.axes, strict=True)
        return [_coordinate(*in_pixels(convert(each, dtype), axis), spec) for each, axis in given]

    return at


def _mirrored(position: Value, slope: Value, low: Value, period: Value) -> tuple[Value, Value]:
    distance = abs(position - low)
    phase = fma(-floor(distance / period), period, distance)
    is_reversed = (phase > period - phase) ^ (position < low)
    return minimum(phase, period - phase) + low, where(is_reversed, -slope, slope)


def _clamped(position: Value, slope: Value, last: Value) -> tuple[Value, Value]:
    return clamp(position, 0, last), where((position > 0) & (position < last), slope, 0)
