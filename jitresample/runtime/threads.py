"""The state of the native pool, and how many threads a call uses by default."""

import ctypes
import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..model.parsing import integer
from ..specs.abi import MAX_THREADS, SEAT_WORDS, Pool
from .shield import shielded

if sys.platform == "win32":
    from . import windows

_VARIABLE = "JITRESAMPLE_NUM_THREADS"

pool = (ctypes.c_int64 * (SEAT_WORDS * MAX_THREADS))()
# Workers outlive the interpreter, so their memory must too.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(pool))

_chosen: int | None = None


def _forget_pool() -> None:
    """A forked child has none of the workers, and may be a worker process itself."""
    ctypes.memset(pool, 0, ctypes.sizeof(pool))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)


def parse_threads(given: object, name: str = "threads") -> int:
    return min(integer(name, given, minimum=1), MAX_THREADS)


def threads_or_default(given: object) -> int | None:
    """A call's `threads`, where None stands for the default at the time of each run."""
    return None if given is None else parse_threads(given)


def set_num_threads(n: int | None) -> None:
    """Sets the threads of every call that names no number of its own. None goes back to the default."""
    global _chosen
    _chosen = None if n is None else parse_threads(n, "n")
    get_num_threads()


def get_num_threads() -> int:
    """The most threads that a call uses when it names no number of its own."""
    count = pool[Pool.DEFAULT_THREADS] = _chosen or _default_threads()
    return count


def _default_threads() -> int:
    if setting := os.environ.get(_VARIABLE, "").strip():
        return parse_threads(int(setting) if setting.isdecimal() else setting, _VARIABLE)
    if _in_worker_process():
        return 1
    # OpenMP's variable is a list, one number for each level of nesting, and is not ours to refuse.
    openmp = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    caps = (_allowed_cpus(), int(openmp) if openmp.isdecimal() else None, MAX_THREADS)
    return min(cap for cap in caps if cap)


def _allowed_cpus() -> int:
    if sys.platform == "linux":
        return min(len(os.sched_getaffinity(0)), cpu_quota() or MAX_THREADS)
    if sys.platform == "win32" and (count := windows.allowed_cpus()):
        return count
    return os.cpu_count() or 1


def _in_worker_process() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None:
        return False
    # A spawned child imports the main module before it knows its parent.
    starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    return starting or multiprocessing.parent_process() is not None


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The CPUs that the tightest control group of this process allows, rounded up."""
    # A signal handler's TimeoutError is an OSError, and would pass for a missing file.
    return shielded(lambda: _read_quota(root))


def _read_quota(root: Path) -> int | None:
    mount, folders = root / "sys/fs/cgroup", []
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                inner = Path(group.lstrip("/"))
                folders += [mount / controllers / each for each in (inner, *inner.parents)]
    quotas = []
    for folder in folders:
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError, ZeroDivisionError):
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                quotas += [math.ceil(quota / period)] if quota > 0 else []
    return min(quotas, default=None)
