"""Runs work where no interrupt can reach it, one piece at a time. All use of LLVM goes through here.

llvmlite does not survive an exception at an arbitrary line: it keeps its lock, or frees an object twice. Signal
handlers run only on the main thread, and trace hooks only on their own, so the work gets a thread to itself. An
interrupted caller leaves at once, and the work finishes without it.
"""

import _thread
import atexit
import ctypes
import os
import sys
import threading  # noqa: F401  (it takes whichever thread first imports it for the main one, and llvmlite imports it)
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")
# Windows cannot interrupt a wait for a lock, so the caller wakes this often.
_WAKE_SECONDS = 0.05
_LEAST_STACK_BYTES = 2**19
_FE_TONEAREST = 0

# llvmlite locks single calls, not a compilation, and has no fork handling: a fork waits for this lock.
_lock: Any = _thread.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)


@atexit.register
def _wait_for_work() -> None:
    """The exit destroys LLVM's globals, which the work of an interrupted caller may be using."""
    with _lock:
        pass


def shielded(work: Callable[[], _T]) -> _T:
    """The result of `work()`, which must free its LLVM objects before it ends."""
    results: list[_T] = []
    errors: list[BaseException] = []
    # Not `threading`: its own locks are taken in Python code, which an interrupt can stop half way.
    done, process = _thread.allocate_lock(), os.getpid()
    done.acquire()

    def run() -> None:
        with _lock:
            try:
                _round_to_nearest()
                results.append(work())
            except BaseException as error:
                errors.append(error)
            done.release()

    if not _start(run):
        with _lock:
            return work()
    while not done.acquire(timeout=_WAKE_SECONDS):
        if os.getpid() != process:  # a signal handler forked, and the thread stayed in the parent
            return shielded(work)
    if errors:
        raise errors.pop()
    return results[0]


def _start(run: Callable[[], None]) -> bool:
    """Starts a thread, unless it would never get the GIL or the lock, or would have too small a stack for LLVM."""
    # `threading.stack_size()` resets the size that it reads.
    stack_bytes = ctypes.PYFUNCTYPE(ctypes.c_size_t)(("PyThread_get_stacksize", ctypes.pythonapi))()
    if sys.is_finalizing() or _lock._is_owned() or 0 < stack_bytes < _LEAST_STACK_BYTES:
        return False
    try:
        _thread.start_new_thread(run, ())
    except RuntimeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # from a signal handler, not from the system
            raise
        return False
    return True


def _round_to_nearest() -> None:
    """A POSIX thread inherits its rounding mode, which would shape the constants of kernels that others load."""
    if hasattr(ctypes.pythonapi, "fesetround"):
        ctypes.pythonapi.fesetround(_FE_TONEAREST)
