"""The one signature of all kernels, and their run-time arguments."""

from typing import Any

from ...model.dtypes import DType
from ...model.isa import Isa
from ...specs.arguments import KnownWords
from .control import Function
from .memory import Pointer
from .records import record_at
from .values import Value


class Kernel(Function):
    """`kernel(arguments, arrays, begin, end, scratch)` does the work items from `begin` to `end`.

    It is a pure function of those: it imports no symbol and keeps no state. `arguments` is a record, and `arrays` holds
    the address of each array of the call. `scratch` is aligned to 64 bytes and holds anything.
    """

    ENTRY = "kernel"

    def __init__(self, isa: Isa) -> None:
        super().__init__(isa, self.ENTRY, 5)
        arguments, arrays, self.begin, self.end, scratch = self.parameters
        with self.at_entry():
            self._arguments = Pointer.at(arguments, DType.S64, constant=True)
            self._arrays = Pointer.at(arrays, DType.S64, constant=True)
            self._scratch = Pointer.at(scratch, DType.U8)

    def arguments(self, kind: type, known: KnownWords = ()) -> Any:
        """The arguments as a `kind[Value]`."""
        return record_at(self._arguments, kind, at_entry=True, known=known)

    def table(self, argument: Value, dtype: DType) -> Pointer:
        return Pointer.at(argument, dtype, constant=True)

    def array(self, slot: Value, dtype: DType) -> Pointer:
        """The first element of one of the call's arrays. `slot` is an argument."""
        with self.at_entry():
            return Pointer.at(self._arrays[slot], dtype)

    def shape_and_strides(self, slot: int) -> tuple[Pointer, Pointer]:
        """NumPy's, of one of the call's arrays. Only a stage that writes the next holds the GIL, and may read them."""
        addresses = self.table(self._arrays[-1 - slot], DType.S64)
        return self.table(addresses[0], DType.S64), self.table(addresses[1], DType.S64)

    def scratch(self, offset: Value, dtype: DType) -> Pointer:
        """A region of this thread's scratch memory. `offset` is an argument."""
        with self.at_entry():
            return (self._scratch + offset).cast(dtype)
