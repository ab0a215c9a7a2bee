"""What a planner hands to the runtime."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple

from ..model.frozen import frozen
from ..model.machine import Machine
from ..model.memory import MemoryDesc
from .arguments import R, Record, Table, words_of


class Spec:
    """Base of the specs of whole kernels."""

    #: Whether the kernel plans, and so is a stage of its own: see `abi.WRITES_NEXT`.
    writes_next_stage: ClassVar[bool] = False


class Declined(NamedTuple):
    """The answer of a strategy or a fetch that cannot do the work. One that can answers with its cost."""

    reason: str


#: What each of some rival ways has answered, by its name.
Offers = Mapping[str, float | Declined]


class Task(NamedTuple):
    """One kernel and its work. Items are independent: any thread may do any range of them."""

    spec: Spec
    arguments: Record
    items: int
    scratch_bytes: int
    #: A rough time for all items on one thread. It only decides how many threads are worth waking.
    nanoseconds: float
    #: The decisions behind the spec, for `explain`.
    offers: tuple[Offers, ...] = ()


#: Tasks that may run in any order.
Stage = tuple[Task, ...]


class Sharing(NamedTuple, Generic[R]):
    """As in `Machine`."""

    nanoseconds_per_thread: R
    nanoseconds_per_range: R

    @staticmethod
    def of(machine: Machine) -> "Sharing[float]":
        return Sharing(machine.nanoseconds_per_thread, machine.nanoseconds_per_range)


def threads_and_grain(m: Any, sharing: Sharing[Any], items: Any, nanoseconds: Any) -> tuple[Any, Any]:
    """How many threads a stage is worth, and the fewest items that one should take at once. Both are to be floored."""
    threads = m.maximum(m.minimum(nanoseconds / sharing.nanoseconds_per_thread, items), 1)
    return threads, 1 + m.minimum(items * sharing.nanoseconds_per_range / nanoseconds, items)


@frozen
class Parameter:
    """One array that `execute` takes."""

    name: str
    memory: MemoryDesc
    written: bool = False
    #: The parameters that this one may be the very same array as.
    in_place_with: tuple[str, ...] = ()
    #: Whether it may be None, which selects another plan.
    optional: bool = False


@frozen
class Plan:
    parameters: tuple[Parameter, ...]
    #: These run in one launch. Each ends before the next begins.
    stages: tuple[Stage, ...]
    #: Arrays that each call allocates for itself. Their slots follow those of the parameters.
    temporaries: tuple[MemoryDesc, ...] = ()

    @property
    def tasks(self) -> list[Task]:
        return [task for stage in self.stages for task in stage]

    @property
    def nbytes(self) -> int:
        """Roughly the memory that the plan keeps alive."""
        words = [word for task in self.tasks for word in words_of(task.arguments)]
        return 40 * len(words) + sum({word: word.nbytes for word in words if isinstance(word, Table)}.values())
