"""Fill the kernel cache, with the common kinds of call or with those of a script."""

import argparse
import importlib.util
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ..model.isa import EXTENSIONS, HOST_ARCH, ISAS, Isa, extended, parse_isa
from ..model.parsing import invalid
from ..runtime import cpu, disk, threads, warming
from .common_calls import KINDS

# Each process holds an LLVM, and may compile a kernel that another is compiling.
_MOST_PROCESSES = 4
# A shell's status for a process that a signal ended is this plus the signal's number.
_SIGNALLED = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--isa", action="append", default=[], metavar="NAME", help="compile for this ISA too; may be repeated"
    )
    parser.add_argument(
        "script", nargs=argparse.REMAINDER, metavar="SCRIPT [ARG...]", help="run as `python SCRIPT ARG...` would"
    )


def run(arguments: argparse.Namespace) -> int:
    isas = [cpu.choose_isa(None), *(each for name in arguments.isa for each in _variants(name))]
    variables = warming.environment(dict.fromkeys(isas))
    names = " ".join(dict.fromkeys([isa.name for isa in isas]))
    script = arguments.script[1:] if arguments.script[:1] == ["--"] else arguments.script
    status = 0
    try:
        folder = disk.writable_directory()
        earlier = disk.pinned(folder)
        status = _run_script(script, variables) if script else _make_common_calls(variables)
        sizes = _sizes(folder, set(disk.pinned(folder) - earlier))
    except OSError as error:
        print(f"jitresample: cannot fill the cache: {error}", file=sys.stderr)
        return status or 1
    # A script's output is its own.
    summary = f"{len(sizes)} kernels for {names}, {sum(sizes) / 2**20:.1f} MiB, in {folder}"
    print(summary, file=sys.stderr if script else sys.stdout)
    return status


def _variants(name: str) -> list[Isa]:
    """The ISA as CPUs have it. They gained its extensions in order."""
    isa = parse_isa("--isa", name)
    if isa.arch != HOST_ARCH:
        names = ", ".join(each.name for each in ISAS if each.arch == HOST_ARCH)
        raise invalid("--isa", name, f"an ISA of {HOST_ARCH}, as this Python is: {names}")
    features = [feature for owner, feature, _ in EXTENSIONS if owner == isa.name]
    return [extended(isa, features[:count]) for count in range(len(features) + 1)]


def _run_script(script: list[str], variables: dict[str, str]) -> int:
    status = subprocess.call([sys.executable, *script], env=os.environ | variables)
    return status if status >= 0 else _SIGNALLED - status


def _make_common_calls(variables: dict[str, str]) -> int:
    missing = {kind.needs for kind in KINDS if kind.needs and not importlib.util.find_spec(kind.needs)}
    for library in sorted(missing):
        print(f"Skipping the front for {library}, which is not installed")
    chosen = [index for index, kind in enumerate(KINDS) if kind.needs not in missing]
    pool = ProcessPoolExecutor(min(threads.get_num_threads(), _MOST_PROCESSES), multiprocessing.get_context("spawn"))
    try:
        list(pool.map(_make_call, chosen, [variables] * len(chosen)))
    finally:
        pool.shutdown(cancel_futures=True)
    return 0


def _make_call(index: int, variables: dict[str, str]) -> None:
    os.environ.update(variables)
    KINDS[index].call()


def _sizes(folder: Path, keys: set[str]) -> list[int]:
    """Reads each entry back, since a process that fails to write one carries on."""
    sizes = [len(code) for code in map(disk.read, keys) if code]
    if len(sizes) < len(keys):
        raise OSError(f"{len(keys) - len(sizes)} of {len(keys)} kernels could not be written to {folder}")
    return sizes
