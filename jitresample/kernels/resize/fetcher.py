"""What every fetch is given, and what it answers."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...specs.resize.arguments import RowArguments
from ...specs.resize.fetches import Fetch
from ..lang import Kernel, Pointer, Value, Variable
from ..rows import Row, Rows, SpacedRows
from .arithmetic import Arithmetic
from .axes import Blended

_Spec = TypeVar("_Spec", bound=Fetch)


class Columns(NamedTuple):
    """The part of each row that a pass makes."""

    first: Value
    pixels: Value
    channels: Value | int
    #: The place of the first element that the source row holds, in the whole row that the tables count in.
    fetch_offset: Value
    #: From one pixel of that row to the next.
    pitch: Value
    tables: RowArguments[Value]

    def whole_row(self, first: Pointer) -> SpacedRows:
        """That whole row from any element on, given the part of it that lies at `first`."""
        return SpacedRows(first - self.fetch_offset, 1)


class Band(NamedTuple):
    """Rows to filter, and where each result goes. Both have room after them, so loads and stores may overrun."""

    rows: Value
    src: Rows[Pointer]
    dst: SpacedRows
    #: This pass leaves the bus idle, so each step prefetches some lines of the source rows that are needed next.
    upcoming: Variable
    prefetches: int
    step_bytes: Value
    #: The output rows, for a fetch that writes through.
    through: SpacedRows | None
    #: The scratch that the fetch has asked for.
    spare: Pointer
    #: What each row is a blend of, for a fetch that cuts source rows. Any row may be asked for.
    blended: Callable[[Value], Blended]

    def prefetch(self) -> None:
        for line in range(self.prefetches):
            (Pointer.at(self.upcoming.get(), DType.U8) + line * CACHE_LINE).prefetch()
        self.upcoming.set(self.upcoming.get() + self.step_bytes)


class Part(NamedTuple):
    """One pixel of an output row, or with None all of it."""

    pixel: Value | None
    #: Its values, given the whole source row from any element on.
    made_from: Callable[[Blended], Row]


class Fetcher(Generic[_Spec]):
    def __init__(self, k: Kernel, fetch: _Spec, arithmetic: Arithmetic, columns: Columns) -> None:
        self.k, self.fetch, self.arithmetic, self.columns = k, fetch, arithmetic, columns

    def parts(self) -> Iterator[list[Part]]:
        """Without bands: covers an output row. The parts of one list are made together."""
        raise NotImplementedError

    def filter_band(self, band: Band) -> None:
        raise NotImplementedError

    def written_through(self) -> Value | int:
        """The pixels of each row of `Band.through` that it stores."""
        return 0
