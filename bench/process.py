"""The state of the process that timings run in."""

import compileall
import ctypes
import functools
import mmap
import multiprocessing
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

# From glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4
HEAP_BYTES = 1 << 30


@functools.cache
def settle_heap():
    """Give every library the same kind of page, and no page faults when it allocates again.

    Left alone, NumPy asks for huge pages for its large arrays and no other library does. So reserve one
    heap that is never returned to the system, and ask for huge pages on all of it.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    heap = ctypes.c_void_p()
    if libc.posix_memalign(ctypes.byref(heap), ctypes.c_size_t(mmap.PAGESIZE), ctypes.c_size_t(HEAP_BYTES)) == 0:
        libc.madvise(heap, ctypes.c_size_t(HEAP_BYTES), mmap.MADV_HUGEPAGE)
        libc.free(heap)


def all_threads():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def cpu_name():
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return found[1] if found else platform.processor() or platform.machine()


def run_fresh(function, *arguments, disk_cache=None):
    """Call `function` in a new interpreter, whose caches are empty. `disk_cache` replaces the user's folder."""
    variables = {"JITRESAMPLE_CACHE_DIR": str(disk_cache)} if disk_cache else {}
    with (
        mock.patch.dict(os.environ, variables),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
    ):
        return executor.submit(function, *arguments).result()


def write_bytecode(tree):
    """An installed package has bytecode, which a checkout may lack."""
    compileall.compile_dir(tree / "jitresample", quiet=1)


@functools.cache
def _warmed_up():
    folder = tempfile.TemporaryDirectory()
    variables = os.environ | {"JITRESAMPLE_CACHE_DIR": folder.name}
    subprocess.run(
        [sys.executable, "-m", "jitresample", "warmup"], env=variables, check=True, stdout=subprocess.DEVNULL
    )
    return folder


def run_warmed_up(function, *arguments, filled_cache=None):
    """As `run_fresh`, on a copy of what a plain `jitresample warmup` leaves, so that no run gains from another."""
    write_bytecode(Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(filled_cache or _warmed_up().name, copy, dirs_exist_ok=True)
        return run_fresh(function, *arguments, disk_cache=copy)
