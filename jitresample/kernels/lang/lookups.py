"""NEON's table lookups. With constant indices they do the fixed shuffles that LLVM would do by inserting lanes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from llvmlite import ir

from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from .shuffles import concat, resized, shuffle, split, whole_segments
from .values import Value

#: The registers of a table are consecutive. Tables of three or four take more copies than they spare lookups.
_TABLE_REGISTERS = 2
#: An index beyond every table.
_NO_BYTE = 255


def registers(x: Value) -> list[Value]:
    """The last is filled up with lanes that hold nothing."""
    return split(whole_segments(x), SEGMENT_BYTES // x.dtype.size)


def hidden(x: Value) -> Value:
    """The same whole registers, which LLVM cannot trace."""
    return concat([each.opaque(register_class="w", is_pure=True) for each in registers(x)])


def look_up(table: Sequence[Value], picks: Value | Sequence[int], others: Value | None = None) -> Value:
    """A register of bytes of `table`. An index beyond it takes that lane of `others`, or else zero."""
    k = table[0].k
    if not isinstance(picks, Value):
        # LLVM turns a lookup whose indices it knows into a shuffle.
        with k.at_entry():
            picks = hidden(k.vector([*picks, *[_NO_BYTE] * (SEGMENT_BYTES - len(picks))], DType.U8))
    name, operands = ("tbl", table) if others is None else ("tbx", [others, *table])
    return k.intrinsic(f"llvm.aarch64.neon.{name}{len(table)}", picks, *operands, picks, overloaded=[picks])


def looked_up(x: Value, indices: Sequence[int]) -> Value | None:
    """The given lanes of `x`; None if other instructions make each register of them."""
    size = x.dtype.size
    # A register that `x` holds twice is read in one place.
    origins = [_origin(x, lane) for lane in range(x.lanes)]
    held = [origins[first:][: SEGMENT_BYTES // size] for first in range(0, x.lanes, SEGMENT_BYTES // size)]
    places = [divmod(index * size + byte, SEGMENT_BYTES) for index in indices for byte in range(size)]
    places = [(held.index(held[source]), byte) for source, byte in places]
    results = [_Picks.of(places[first:][:SEGMENT_BYTES]) for first in range(0, len(places), SEGMENT_BYTES)]
    if all(each.has_instruction for each in results):
        return None
    sources = [each.bitcast(DType.U8) for each in registers(x)]
    return resized(concat([each.made_from(sources) for each in results]).bitcast(x.dtype), len(indices))


def _origin(x: Value, lane: int) -> tuple[int, int]:
    """The identity of the vector from which shuffles have brought a lane, and its place there."""
    vector = x.ir
    while isinstance(vector, ir.ShuffleVector):
        first, second, order = vector.operands
        is_second, lane = divmod(order.constant[lane].constant, first.type.count)
        vector = second if is_second else first
    return id(vector), lane


class _Picks(NamedTuple):
    """One register of a shuffle: the source registers that it reads, and its bytes among those."""

    used: list[int]
    picks: list[int]

    @classmethod
    def of(cls, places: Sequence[tuple[int, int]]) -> Self:
        """Each place is the number of a source register, and a byte of that."""
        used = sorted({source for source, _ in places})
        return cls(used, [used.index(source) * SEGMENT_BYTES + byte for source, byte in places])

    @property
    def has_instruction(self) -> bool:
        """Whether it is a zip, an unzip, a run or one lane repeated, with lanes of any size."""
        for size in (1, 2, 4, 8) if len(self.used) <= 2 else ():
            lanes, first = SEGMENT_BYTES // size, self.picks[0] // size
            zips = [[half + lane // 2 + lane % 2 * lanes for lane in range(lanes)] for half in (0, lanes // 2)]
            unzips, reach = [range(parity, 2 * lanes, 2) for parity in (0, 1)], len(self.used) * lanes
            for order in [*zips, *unzips, range(first, first + lanes), [first] * lanes]:
                if self.picks == [lane % reach * size + byte for lane in order for byte in range(size)]:
                    return True
        return False

    def made_from(self, sources: Sequence[Value]) -> Value:
        used, result = [sources[each] for each in self.used], None
        if self.has_instruction:
            return shuffle(used[0], self.picks, used[-1])
        for first in range(0, len(used), _TABLE_REGISTERS):
            table = used[first:][:_TABLE_REGISTERS]
            moved, reach = [pick - first * SEGMENT_BYTES for pick in self.picks], len(table) * SEGMENT_BYTES
            result = look_up(table, [pick if 0 <= pick < reach else _NO_BYTE for pick in moved], result)
        assert result is not None
        return result
