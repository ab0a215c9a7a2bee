"""Where each output samples the source, in pixels. A position may be anything, NaN included."""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.options import Algorithm
from ...specs.sampling.arguments import FootprintArguments
from ...specs.sampling.kernel import FootprintSpec
from ...specs.sampling.positions import WORD_POSITIONS, Confinement, MatrixPositions, Reading, StoredPositions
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


def base_of(position: Value, spec: FootprintSpec) -> Value:
    return rint(position) if spec.algorithm is Algorithm.NEAREST else floor(position)


def _coordinate(position: Value, slope: Value, spec: FootprintSpec) -> Coordinate:
    return Coordinate(position, base_of(position, spec), position - floor(position), slope)


_Arguments = FootprintArguments[Value, Value]
Positions = Callable[[Span], list[Coordinate]]


def positions_of(k: Kernel, spec: FootprintSpec, arguments: _Arguments, stretch: Stretch) -> Positions:
    """The result is to be asked for each vector of the stretch in turn."""
    if isinstance(spec.positions, MatrixPositions):
        return _from_matrix(k, spec, arguments, spec.positions, stretch.place)
    return _from_array(k, spec, arguments, spec.positions, stretch)


def prefetch_positions(k: Kernel, spec: FootprintSpec, arguments: _Arguments, stretch: Stretch, x: Span) -> None:
    """Asks for those at `x` in the stretch that follows this one."""
    source = spec.positions
    if isinstance(source, MatrixPositions) or source.reading is Reading.GATHERED:
        return
    view = TensorView(k, arguments.positions, source.dtype)
    first = view.at(stretch.place._replace(c=0)) + arguments.positions_ahead
    if source.reading is Reading.INTERLEAVED:
        prefetch_lines(first + x.offset * spec.rank, x.lanes * spec.rank)
    else:
        for axis in range(spec.rank):
            prefetch_lines(first + view.strides.c * axis + x.offset, x.lanes)


def matrix_lines(
    k: Kernel, spec: FootprintSpec, arguments: _Arguments, rows: int, place: Place
) -> list[tuple[Value, Value]]:
    """For each of a matrix's first `rows`: its step from one output to the next, and its value at `place`."""
    view, lines = TensorView(k, arguments.positions, DType.F64), []
    coordinates = [each if isinstance(each, Value) else k.index(each) for each in (place.w, place.h, place.d)]
    for index in range(rows):
        row = view.at(Place(place.n, index, 0, 0, 0))
        *factors, origin = [row[view.strides.w * column] for column in range(spec.rank + 1)]
        for axis in reversed(range(spec.rank)):
            origin = fma(factors[axis], coordinates[axis].cast(DType.F64), origin)
        lines.append((factors[0], origin))
    return lines


def _from_matrix(
    k: Kernel, spec: FootprintSpec, arguments: _Arguments, source: MatrixPositions, place: Place
) -> Positions:
    """Steps along the row. In float64, one stretch gathers an error far below a millionth of a pixel."""
    # In this order of lanes, picking one word of each puts them back in order without crossing blocks.
    order = sorted(range(spec.lanes), key=lambda lane: lane & 2)
    bias = 3 * WORD_POSITIONS if source.as_words else 0
    lines = matrix_lines(k, spec, arguments, spec.rank + source.perspective, place)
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
        return plain._replace(
            base=high.bitcast(DType.S32) - (struct.unpack("q", struct.pack("d", bias))[0] >> 32), fraction=fraction
        )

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


def _from_array(
    k: Kernel, spec: FootprintSpec, arguments: _Arguments, source: StoredPositions, stretch: Stretch
) -> Positions:
    view, dtype = TensorView(k, arguments.positions, source.dtype), spec.position_dtype
    row = PixelRow(view, source.reading, stretch.place, spec.rank, stretch.pixels)

    def in_pixels(given: Value, axis: int) -> tuple[Value, Value]:
        """The position and its slope."""
        if not source.normalised:
            return given, k.constant(1, dtype, given.lanes)
        # -1 is at `low`, and 1 a span higher. Rounding decides ties, so it is PyTorch's: fused in 2D only.
        low, half_span = arguments.grid_low.cast(dtype), arguments.axes[axis].half_span.cast(dtype)
        position = fma(given + 1, half_span, low) if spec.rank == 2 else (given + 1) * half_span + low
        at = position, half_span.splat(given.lanes)
        if source.confinement is Confinement.MIRROR:
            at = _mirrored(*at, low, arguments.axes[axis].twice_span.cast(dtype))
        return at if source.confinement is Confinement.NONE else _clamped(*at, arguments.axes[axis].last.cast(dtype))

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
