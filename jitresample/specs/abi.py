"""The records that Python and the native launcher share. Each member is the index of a 64-bit word."""

from dataclasses import dataclass
from enum import IntEnum, auto

from .launch import Spec

MAX_THREADS = 256
MAX_NDIM = 6


@dataclass(frozen=True)
class LauncherSpec(Spec):
    #: The sizes of a Python object's header, and of a bytes object up to its data.
    object_header: int
    bytes_header: int


class Words(IntEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class Imports(Words):
    """What the launcher needs from the process. From `PyLong_FromLong` on, they are CPython's functions."""

    POOL = auto()
    NDARRAY_TYPE = auto()
    PyLong_FromLong = auto()
    PyEval_SaveThread = auto()
    PyEval_RestoreThread = auto()
    PyMem_RawMalloc = auto()
    PyMem_RawFree = auto()
    PyThread_start_new_thread = auto()
    PyThread_allocate_lock = auto()
    PyThread_acquire_lock = auto()
    PyThread_release_lock = auto()


class Pool(Words):
    """The head of the pool's state, which is all zero in a new process. A slot for each worker follows."""

    #: 0 until Python has worked it out.
    DEFAULT_THREADS = auto()
    BUSY = auto()
    WORKERS = auto()


#: The head and each slot have two cache lines to themselves.
SLOT_WORDS = 16


class Job(Words):
    """The head of a launch. A `JobTask` for each task follows, and then their arguments."""

    #: 0 for the default.
    THREADS = auto()
    USEFUL_THREADS = auto()
    SCRATCH_BYTES = auto()
    ITEMS = auto()
    #: The fewest items that a thread takes at once.
    GRAIN = auto()


class JobTask(Words):
    KERNEL = auto()
    #: Where the arguments start, in words from the head of the job.
    ARGUMENTS = auto()
    #: The items of all tasks are numbered in one range.
    BEGIN = auto()
    END = auto()


class Expected(Words):
    """What one array of a call must be. Its shape and then its byte strides follow, `MAX_NDIM` of each."""

    DTYPE = auto()
    NDIM = auto()
    WRITTEN = auto()
    #: The bytes that it spans, from its first element.
    LOW = auto()
    HIGH = auto()
    #: A bit for each of the first 63 arrays that this one may coincide with.
    IN_PLACE = auto()


EXPECTED_WORDS = len(Expected) + 2 * MAX_NDIM


class Status(Words):
    DONE = auto()
    #: Nothing was run: Python has to look at the arrays.
    MISMATCH = auto()
    NO_DEFAULT_THREADS = auto()
    NO_MEMORY = auto()
