"""The one signature of all kernels, and their named run-time arguments."""

from ...model.dtypes import DType
from ...model.isa import Isa
from .control import Function
from .memory import Pointer
from .values import Value


class Kernel(Function):
    """`kernel(arguments, arrays, begin, end, scratch)` does the work items from `begin` to `end`.

    It is a pure function of those: it imports no symbol and keeps no state. `arguments` is a block of 64-bit
    words in the order of `argument_names`, which is the order in which the generator first asked for them.
    `arrays` holds the address of each array of the call. `scratch` is aligned to 64 bytes and holds anything.
    """

    ENTRY = "kernel"

    def __init__(self, isa: Isa) -> None:
        super().__init__(isa, self.ENTRY, 5)
        arguments, arrays, self.begin, self.end, scratch = self.parameters
        self._words: dict[str, Value] = {}
        with self.at_entry():
            self._arguments = Pointer.at(arguments, DType.S64, constant=True)
            self._arrays = Pointer.at(arrays, DType.S64, constant=True)
            self._scratch = Pointer.at(scratch, DType.U8)

    @property
    def argument_names(self) -> tuple[str, ...]:
        return tuple(self._words)

    def integer(self, name: str) -> Value:
        if name not in self._words:
            with self.at_entry():
                self._words[name] = self._arguments[len(self._words)]
        return self._words[name]

    def real(self, name: str, dtype: DType) -> Value:
        """An argument that the plan gives as a Python float."""
        word = self.integer(name)
        with self.at_entry():
            return word.bitcast(DType.F64).cast(dtype)

    def table(self, name: str, dtype: DType) -> Pointer:
        """An argument that the plan gives as a contiguous NumPy array."""
        return Pointer.at(self.integer(name), dtype, constant=True)

    def array(self, name: str, dtype: DType) -> Pointer:
        """The first element of one of the call's arrays; the argument is its position in the call."""
        position = self.integer(name)
        with self.at_entry():
            return Pointer.at(self._arrays[position], dtype)

    def scratch(self, name: str, dtype: DType) -> Pointer:
        """A region of this thread's scratch memory; the argument is its offset in bytes."""
        offset = self.integer(name)
        with self.at_entry():
            return (self._scratch + offset).cast(dtype)
