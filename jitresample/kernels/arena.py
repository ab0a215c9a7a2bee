"""The memory of a kernel that plans."""

from ..model.arrays import CACHE_LINE
from ..model.dtypes import DType
from ..specs.abi import Status
from .lang import Function, Pointer, Value


class Arena:
    """Hands out aligned parts of the bytes from `begin` to `end`. If they run out, the kernel declines."""

    def __init__(self, k: Function, begin: Value, end: Value) -> None:
        self._k, self._end = k, end
        self.kept_to, self._lent_from = k.variable(begin), k.variable(end)

    def keep(self, dtype: DType, count: Value | int) -> Pointer:
        """Elements for the next stage to read."""
        first = (self.kept_to.get() + (CACHE_LINE - 1)) & -CACHE_LINE
        self.kept_to.set(first + count * dtype.size)
        return self._checked(first, dtype)

    def lend(self, dtype: DType, count: Value | int) -> Pointer:
        """Elements to work in, until `take_back`."""
        self._lent_from.set((self._lent_from.get() - count * dtype.size) & -CACHE_LINE)
        return self._checked(self._lent_from.get(), dtype)

    def take_back(self) -> None:
        self._lent_from.set(self._end)

    def _checked(self, first: Value, dtype: DType) -> Pointer:
        with self._k.when(self.kept_to.get() > self._lent_from.get(), likely=False):
            self._k.finish(Status.DECLINED)
        return Pointer.at(first, dtype)
