"""The records that Python and the native launcher share. Each member is the index of a 64-bit word."""

import struct
from collections.abc import Sequence
from enum import IntEnum, auto

from ..model.frozen import frozen
from .launch import Spec

MAX_THREADS = 256
MAX_NDIM = 6


@frozen
class LauncherSpec(Spec):
    #: The sizes of a Python object's header, and of a bytes object up to its data.
    object_header: int
    bytes_header: int


def pack_words(words: Sequence[int]) -> bytes:
    return struct.pack(f"{len(words)}q", *words)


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
    """The head of the pool's state, which is all zero in a new process. A seat for each worker follows."""

    #: 0 until Python has worked it out.
    DEFAULT_THREADS = auto()
    BUSY = auto()
    WORKERS = auto()


#: The head and each seat have two cache lines to themselves.
SEAT_WORDS = 16


class JobHead(Words):
    """The first stage follows."""

    #: 0 for the default.
    THREADS = auto()


class StageHead(Words):
    """A `StageTask` for each task follows, and then their arguments."""

    USEFUL_THREADS = auto()
    SCRATCH_BYTES = auto()
    ITEMS = auto()
    #: The fewest items that a thread takes at once.
    GRAIN = auto()
    #: Where the next stage starts, in bytes from this head; 0 if there is none, or `WRITES_NEXT`.
    NEXT = auto()


#: Marks a stage of one brief task, whose kernel writes the next stage and returns its address, or else a `Status`.
WRITES_NEXT = -1


class StageTask(Words):
    KERNEL = auto()
    #: Where the arguments start, in bytes from the head of the stage.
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
    #: A stage could not write the next one.
    DECLINED = auto()
