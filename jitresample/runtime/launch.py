"""Packs tasks into a job, and makes the native launcher a Python built-in."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ..model.arrays import CACHE_LINE
from ..model.dtypes import Array
from ..model.isa import GENERIC, Isa
from ..specs.abi import MAX_THREADS, Imports, Job, JobTask, LauncherSpec, Status
from ..specs.launch import Task
from . import cache as kernels
from . import threads

Launcher = Callable[..., int]

# Waking a sleeping thread costs its waker about a fifth of this.
_NANOSECONDS_PER_THREAD = 40_000
# A range of items starts with cold rows, so it should not be much shorter than this.
_NANOSECONDS_PER_RANGE = 15_000
_METH_FASTCALL = 0x80
_JOB_WORDS, _TASK_WORDS = len(Job), len(JobTask)


def pack_words(words: Sequence[int]) -> bytes:
    return struct.pack(f"{len(words)}q", *words)


def import_words() -> list[int]:
    """The launcher's `Imports`."""
    functions = [getattr(ctypes.pythonapi, each.name) for each in Imports if each >= Imports.PyLong_FromLong]
    addresses = [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]
    return [ctypes.addressof(threads.pool), id(np.ndarray), *addresses]


def make_launcher(imports: Sequence[int]) -> Launcher:
    """Wraps the launcher as a built-in, which Python calls over ten times faster than a ctypes function."""
    spec = LauncherSpec(object.__basicsize__, bytes.__basicsize__ - 1)
    name = ctypes.create_string_buffer(b"launch")
    method_def = (ctypes.c_int64 * 4)(ctypes.addressof(name), kernels.kernel(spec, GENERIC).address, _METH_FASTCALL)
    this = pack_words(imports)
    # The built-in only borrows its definition, and workers use the imports for as long as the process lives.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((name, method_def, this)))
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    built_in: Launcher = prototype(("PyCFunction_NewEx", ctypes.pythonapi))(method_def, this, None)
    return built_in


@cache
def launcher() -> Launcher:
    return make_launcher(import_words())


def pack_job(tasks: Sequence[Task], isa: Isa, thread_count: int | None) -> bytes:
    """Loads the tasks' kernels and lays out their job, which is valid while the tasks' tables live."""
    records: list[int] = []
    arguments: list[int] = []
    first_argument = _JOB_WORDS + _TASK_WORDS * len(tasks)
    items, scratch, nanoseconds = 0, 0, 1.0
    for task in tasks:
        kernel = kernels.kernel(task.spec, isa)
        records += (kernel.address, first_argument + len(arguments), items, items + task.items)
        arguments += map(task.arguments.__getitem__, kernel.argument_names)
        items += task.items
        scratch = max(scratch, task.scratch_bytes)
        nanoseconds += task.nanoseconds
    useful_threads = max(1, min(int(nanoseconds / _NANOSECONDS_PER_THREAD), items, MAX_THREADS))
    grain = 1 + min(items, int(items * _NANOSECONDS_PER_RANGE / nanoseconds))
    head = (thread_count or 0, useful_threads, scratch + -scratch % CACHE_LINE, items, grain)
    return pack_words([*head, *records, *arguments])


def run_checked(job: bytes, arrays: Sequence[Array]) -> None:
    """Runs a job on plain ndarrays that are known to be what its tasks were planned for."""
    status = launcher()(job, b"", *arrays)
    if not status:
        return
    if status == Status.NO_DEFAULT_THREADS:
        threads.get_num_threads()
        status = launcher()(job, b"", *arrays)
    if status == Status.NO_MEMORY:
        raise MemoryError("no memory for a kernel's scratch rows")
