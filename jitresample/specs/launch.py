"""What a planner hands to the runtime."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..model.arrays import address_of
from ..model.dtypes import Array, DType
from ..model.memory import MemoryDesc

#: A kernel's run-time arguments by name, each one 64-bit word. Names that it does not ask for are ignored.
Arguments = Mapping[str, int]


@dataclass(frozen=True)
class Spec:
    """Base of the specs of whole kernels."""


class Table(int):
    """An argument that is the address of an array, which it keeps alive."""

    array: Array

    def __new__(cls, values: Array, dtype: DType) -> Self:
        array = np.ascontiguousarray(values, dtype.numpy)
        table = super().__new__(cls, address_of(array))
        table.array = array
        return table


def real(number: float) -> int:
    """An argument that is the bits of a float64."""
    word: int = struct.unpack("q", struct.pack("d", number))[0]
    return word


class Task(NamedTuple):
    """One kernel and its work. Items are independent: any thread may do any range of them."""

    spec: Spec
    arguments: Arguments
    items: int
    scratch_bytes: int
    #: A rough time for all items on one thread. It only decides how many threads are worth waking.
    nanoseconds: float


@dataclass(frozen=True)
class Parameter:
    """One array that `execute` takes."""

    name: str
    memory: MemoryDesc
    written: bool = False
    #: The parameters that this one may be the very same array as.
    in_place_with: tuple[str, ...] = ()
    #: Whether it may be None, which selects another plan.
    optional: bool = False


@dataclass(frozen=True)
class Plan:
    parameters: tuple[Parameter, ...]
    #: These run in one launch, in any order.
    tasks: tuple[Task, ...]

    @property
    def nbytes(self) -> int:
        """Roughly the memory that the plan keeps alive."""
        words = [word for task in self.tasks for word in task.arguments.values()]
        return 100 * len(words) + sum(word.array.nbytes for word in words if isinstance(word, Table))
