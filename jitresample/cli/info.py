"""Show the CPU, its instruction sets, the threads and the kernel cache."""

import argparse
import importlib.util
import json
import os
import platform
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version

import numpy as np

from .. import __version__
from ..model.isa import HOST_ARCH
from ..runtime import cpu, disk, threads

# The features that select an ISA, by LLVM's name: cpufeature's flag, and its flag for the system's support.
CPUFEATURE_FLAGS = {
    "sse3": ("SSE3",),
    "ssse3": ("SSSE3",),
    "sse4.1": ("SSE4.1",),
    "sse4.2": ("SSE4.2",),
    "avx": ("AVX", "OS_AVX"),
    "avx2": ("AVX2", "OS_AVX"),
    "fma": ("FMA3", "OS_AVX"),
    "avx512f": ("AVX512f", "OS_AVX512"),
    "avx512bw": ("AVX512bw", "OS_AVX512"),
    "avx512dq": ("AVX512dq", "OS_AVX512"),
    "avx512vl": ("AVX512vl", "OS_AVX512"),
}
_READ_CPUFEATURE = "import cpufeature, json; print(json.dumps(cpufeature.CPUFeature))"
_CHILD_SECONDS = 30


def run(arguments: argparse.Namespace) -> int:
    from ..runtime import compiler  # the other commands need no LLVM if their kernels are on disk

    versions = f"Python {platform.python_version()}, NumPy {np.__version__}, llvmlite {version('llvmlite')}"
    lines = {
        "jitresample": f"{__version__} ({versions}, LLVM {compiler.llvm_version()})",
        "CPU": f"{cpu.cpu_name()} ({HOST_ARCH})",
        "ISAs": " ".join(cpu.available_isas()),
        "ISA in use": cpu.choose_isa(None).name,
        "cpufeature": _second_opinion(),
        "Threads": threads.get_num_threads(),
        "Cache": _cache(),
    }
    for name, value in lines.items():
        print(f"{name:12} {value}")
    return 0


def read_cpufeature() -> frozenset[str]:
    """The usable features as cpufeature reads them, by LLVM's names. Raises `OSError` if it cannot.

    It runs in a child, because its import kills the process on a CPU that reports no topology.
    """
    command = [sys.executable, "-P", "-c", _READ_CPUFEATURE]
    try:
        child = subprocess.run(command, capture_output=True, timeout=_CHILD_SECONDS, check=True)
        flags: Mapping[str, object] = json.loads(child.stdout)
    except subprocess.CalledProcessError as error:
        raise OSError(f"its process ended with status {error.returncode}") from None
    except (subprocess.TimeoutExpired, ValueError):
        raise OSError("its process gave no answer") from None
    return frozenset(name for name, needed in CPUFEATURE_FLAGS.items() if all(map(flags.get, needed)))


def _second_opinion() -> str:
    if importlib.util.find_spec("cpufeature") is None:
        return "not installed (optional; the ISA comes from NumPy's reading)"
    try:
        theirs = read_cpufeature()
    except OSError as error:
        return f"cannot read this CPU: {error}"
    if differences := theirs ^ cpu.host_features().intersection(CPUFEATURE_FLAGS):
        return f"differs from NumPy, whose reading is used, on {' '.join(sorted(differences))}"
    return f"agrees with NumPy: {' '.join(name for name in CPUFEATURE_FLAGS if name in theirs)}"


def _cache() -> str:
    folder = disk.directory()
    if folder is None:
        return "off"
    if reason := disk.refusal(folder):
        return f"{folder} (refused: {reason})"
    sizes = {path: status.st_size for path, status in disk.entries(folder)}
    facts = [f"{len(sizes)} kernels, {sum(sizes.values()) / 2**20:.1f} of {disk.MAX_BYTES // 2**20} MiB"]
    if not disk.permits(next(filter(os.path.exists, (folder, *folder.parents)), folder), os.W_OK):
        facts.append("read-only, so new kernels are not kept")
    if reasons := list(filter(None, map(disk.refusal, sizes))):
        facts.append(f"{len(reasons)} refused: {reasons[0]}")
    return f"{folder} ({'; '.join(facts)})"
