"""Where each output samples the source, in pixels. A position may be anything, NaN included."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...model.dtypes import DType
from ...model.sampling_specs import AXES, Fold, MatrixPositions, Reading, StoredPositions, WindowSpec
from ..lang import Kernel, Span, Value
from ..lang.convert import convert
from ..lang.ops import clamp, floor, fma, minimum, where
from ..tensors import Place, TensorView
from .pixels import PixelRow, prefetch_lines


class Stretch(NamedTuple):
    """`count` consecutive outputs of one row, from `place` on."""

    place: Place
    count: Value

    def at_channel(self, channel: Value | int) -> "Stretch":
        return self._replace(place=self.place._replace(c=channel))


def stretches(k: Kernel, begin: Value, end: Value) -> Iterator[Stretch]:
    """The rows of a range of tiles. Tiles keep what a turned row reads in the cache for the rows below it."""
    columns, rows = k.integer("tile_columns"), k.integer("tile_rows")
    for tile in k.loop(begin, end):
        rest, indices = tile, []
        for count in ("tiles_across", "tiles_down", "depth"):
            indices.append(rest % k.integer(count))
            rest = rest // k.integer(count)
        across, down, d = indices
        left, top = across * columns, down * rows
        width = where(across + 1 == k.integer("tiles_across"), k.integer("width") - left, columns)
        for y in k.nonempty_loop(top, minimum(top + rows, k.integer("height"))):
            yield Stretch(Place(rest, 0, d, y, left), width)


class Coordinate(NamedTuple):
    """The positions along one axis, and their derivative by what the caller gave."""

    position: Value
    slope: Value


Positions = Callable[[Span], list[Coordinate]]


def positions_of(k: Kernel, spec: WindowSpec, stretch: Stretch) -> Positions:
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


def _from_matrix(k: Kernel, spec: WindowSpec, source: MatrixPositions, place: Place) -> Positions:
    view = TensorView(k, "positions", DType.F64)
    matrix = view.at(Place(place.n, 0, 0, 0, 0))
    steps, origins = [], []
    for index in range(spec.rank + source.perspective):
        row = matrix + view.stride("c") * index
        step, *others, origin = [row[view.stride("w") * column] for column in range(spec.rank + 1)]
        for factor, coordinate in zip(others, (place.h, place.d), strict=False):
            origin = fma(factor, k.index(coordinate).cast(DType.F64), origin)
        steps.append(step)
        origins.append(origin)
    columns = k.variable(k.iota(spec.lanes, DType.F64) + k.index(place.w).cast(DType.F64))

    def following(x: Span) -> list[Coordinate]:
        """Spans come in order."""
        mapped = [fma(step, columns.get(), origin) for step, origin in zip(steps, origins, strict=True)]
        columns.set(columns.get() + x.lanes)
        if source.perspective:
            divisor = mapped.pop()
            mapped = [each / where(divisor == 0, float("nan"), divisor) for each in mapped]
        return [Coordinate(each, k.constant(1, DType.F64, x.lanes)) for each in mapped]

    return following


def _from_array(k: Kernel, spec: WindowSpec, source: StoredPositions, stretch: Stretch) -> Positions:
    view, dtype = TensorView(k, "positions", source.dtype), spec.position_dtype
    row = PixelRow(view, source.reading, stretch.place, spec.rank, stretch.count)

    def in_pixels(given: Value, axis: str) -> Coordinate:
        if not source.normalised:
            return Coordinate(given, k.constant(1, dtype, given.lanes))
        # -1 is at `low` and 1 at `low + span`. The order of operations is PyTorch's, which decides nearest's ties.
        low, half_span = k.real("grid.low", dtype), k.real(f"{axis}.half_span", dtype)
        at = Coordinate(fma(given + 1, half_span, low), half_span.splat(given.lanes))
        if source.fold is Fold.MIRROR:
            at = _mirrored(at, low, k.real(f"{axis}.twice_span", dtype))
        return at if source.fold is Fold.NONE else _clamped(at, k.real(f"{axis}.last", dtype))

    return lambda x: [in_pixels(convert(each, dtype), axis) for each, axis in zip(row[x], AXES, strict=False)]


def _mirrored(at: Coordinate, low: Value, period: Value) -> Coordinate:
    distance = abs(at.position - low)
    phase = fma(-floor(distance / period), period, distance)
    is_reversed = (phase > period - phase) ^ (at.position < low)
    return Coordinate(minimum(phase, period - phase) + low, where(is_reversed, -at.slope, at.slope))


def _clamped(at: Coordinate, last: Value) -> Coordinate:
    is_free = (at.position > 0) & (at.position < last)
    return Coordinate(clamp(at.position, 0, last), where(is_free, at.slope, 0))
