"""Rearrangements of lanes that are known when the code is generated."""

from collections.abc import Sequence

from llvmlite import ir

from ...model.isa import SEGMENT_BYTES
from .values import Value, lane_numbers, llvm_type


def shuffle(a: Value, indices: Sequence[int], b: Value | None = None) -> Value:
    """The given lanes of `a` followed by `b`."""
    if list(indices) == list(range(a.lanes)):
        return a
    llvm = a.k.builder.shuffle_vector(a.ir, (a if b is None else b).ir, lane_numbers(indices))
    return Value(a.k, llvm, a.dtype, len(indices))


def resized(x: Value, lanes: int) -> Value:
    """The first `lanes` lanes. Lanes that are added hold nothing that may be used."""
    if lanes == x.lanes:
        return x
    undefined = x.like(ir.Constant(x.ir.type, ir.Undefined))
    return shuffle(x, [min(lane, x.lanes) for lane in range(lanes)], undefined)


def whole_segments(x: Value) -> Value:
    return resized(x, x.lanes + -x.lanes % (SEGMENT_BYTES // x.dtype.size))


def split(x: Value, lanes: int) -> list[Value]:
    return [shuffle(x, range(first, first + lanes)) for first in range(0, x.lanes, lanes)]


def concat(parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    middle = (len(parts) + 1) // 2
    low, high = concat(parts[:middle]), concat(parts[middle:])
    return shuffle(low, range(low.lanes + high.lanes), resized(high, low.lanes))


def woven(planes: Sequence[Value]) -> Value:
    """The first lane of each, then the second of each, and so on."""
    return shuffle(concat(planes), woven_order(planes))


def woven_order(planes: Sequence[Value]) -> list[int]:
    lanes = planes[0].lanes
    return [plane * lanes + lane for lane in range(lanes) for plane in range(len(planes))]


def gathered(x: Value, indices: Sequence[int]) -> Value:
    """As `shuffle`, for an irregular order or many registers, where LLVM would go lane by lane."""
    return x.k.target.gathered(x, indices)


def from_scalars(scalars: Sequence[Value]) -> Value:
    k, dtype = scalars[0].k, scalars[0].dtype
    vector = ir.Constant(llvm_type(dtype, len(scalars)), ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = k.builder.insert_element(vector, scalar.ir, ir.IntType(32)(lane))
    return Value(k, vector, dtype, len(scalars))


def segment_lanes(x: Value) -> int:
    return min(x.lanes, SEGMENT_BYTES // x.dtype.size)


def interleave(a: Value, b: Value) -> tuple[Value, Value]:
    """a0 b0 a1 b1 ...: from the low half of each 128-bit segment, and from the high half."""
    half = segment_lanes(a) // 2

    def zipped(start: int) -> Value:
        lanes = [segment + lane for segment in range(start, a.lanes, 2 * half) for lane in range(half)]
        return shuffle(a, [lane + source for lane in lanes for source in (0, a.lanes)], b)

    return zipped(0), zipped(half)


def deinterleave(a: Value, b: Value) -> tuple[Value, Value]:
    """Undoes `interleave`: the even lanes, and the odd. Each segment holds those of `a`, then those of `b`."""
    size = segment_lanes(a)
    starts = [segment + source for segment in range(0, a.lanes, size) for source in (0, a.lanes)]
    evens = [start + lane for start in starts for lane in range(0, size, 2)]
    return shuffle(a, evens, b), shuffle(a, [lane + 1 for lane in evens], b)


def add_neighbours(vectors: Sequence[Value], count: int) -> list[Value]:
    """Sums each `count` adjacent lanes. Segment j of a result comes from segment j of `count` vectors in turn."""
    if count == 1:
        return list(vectors)
    halves = [deinterleave(a, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    return add_neighbours([evens.k.target.add_shuffled(evens, odds) for evens, odds in halves], count // 2)


def transpose(rows: Sequence[Value]) -> list[Value]:
    """The columns of a square matrix whose side is a power of two."""
    side, size, squares = len(rows), segment_lanes(rows[0]), _transpose_in_segments(rows)
    segments = [split(row, size) for row in squares]
    return [concat([row[column // size] for row in segments[column % size :: size]]) for column in range(side)]


def transpose_squares(rows: Sequence[Value]) -> list[Value]:
    """As `transpose`, for several squares side by side, of one segment or two."""
    size, lanes, squares = segment_lanes(rows[0]), rows[0].lanes, _transpose_in_segments(rows)
    if len(rows) == size:
        return squares
    evens = [lane + (lanes - size) * (lane // size % 2) for lane in range(lanes)]
    pairs = list(zip(squares[:size], squares[size:], strict=True))
    return [shuffle(a, [lane + first for lane in evens], b) for first in (0, size) for a, b in pairs]


def _transpose_in_segments(rows: Sequence[Value]) -> list[Value]:
    """Transposes each square of one segment's size where it is."""
    size = segment_lanes(rows[0])
    squares = [rows[first : first + size] for first in range(0, len(rows), size)]
    return [row for square in squares for row in rows[0].k.target.transpose_square(square)]
