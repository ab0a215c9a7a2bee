"""Halide: compiled ahead of time for each case and schedule, linked with `cc`, and kept on disk.

`python -m bench.rivals.halide ROW` prints the assembly of the schedule that is fastest on that row.
"""

import argparse
import ctypes
import dataclasses
import functools
import hashlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..cases import Case, Form
from ..contest import Settings
from ..problems import workloads
from ..process import cpu_name
from ..timing import race

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jitresample-bench", "halide")


class _Buffer(ctypes.Structure):
    """halide_buffer_t. A kernel has its shapes built in and checks nothing, so only `host` is read."""

    _fields_ = (
        ("device", ctypes.c_uint64 * 2),
        ("host", ctypes.c_void_p),
        ("flags_and_type", ctypes.c_uint64 * 2),
        ("dim", ctypes.POINTER(ctypes.c_int32)),
        ("padding", ctypes.c_void_p),
    )


def schedules(problem):
    is_offered = problem.op in ("resample", "preprocess") and problem.algorithm in ("nearest", "linear")
    if not is_offered or problem.antialias:
        return []
    # A copy gains nothing from a row in scratch, and a signal has no rows to slide over.
    return ["direct"] + ["across"] * (problem.algorithm == "linear") + ["along"] * (problem.rank > 1)


@functools.cache
def _folder():
    if not shutil.which("cc"):
        raise ImportError("Halide's kernels are linked with `cc`, which is not installed")
    source = Path(__file__).with_name("halide_pipelines.py").read_text()
    return CACHE / _digest(importlib.metadata.version("halide"), cpu_name(), source)


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _library(name, compile_to, *needed):
    """The path of a shared library, which is made if the cache lacks it."""
    path = _folder() / f"{name}.so"
    if not path.exists():
        from . import halide_pipelines

        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            compiled, linked = Path(scratch, "compiled.o"), Path(scratch, "linked.so")
            compile_to(halide_pipelines, compiled)
            subprocess.run(["cc", "-shared", "-o", linked, compiled, *needed, "-lpthread", "-lm"], check=True)
            linked.replace(path)
    return path


def _runtime():
    return _library("runtime", lambda pipelines, path: pipelines.compile_runtime(path))


def kernel(problem, schedule, settings):
    """The path of its library."""
    key = dataclasses.replace(problem, name="", group=""), schedule, settings.threads, settings.isa
    return _library(_digest(*key), lambda pipelines, path: pipelines.Resize(*key).compile(path), _runtime())


def forms(case, settings):
    for schedule in schedules(case.problem):
        resize = ctypes.CDLL(str(kernel(case.problem, schedule, settings))).resize
        ctypes.CDLL(str(_runtime())).halide_set_num_threads(settings.threads)
        dims = (ctypes.c_int32 * 20)()
        src, out = (ctypes.byref(_Buffer(host=array.ctypes.data, dim=dims)) for array in (case.input, case.output))
        yield Form(functools.partial(resize, src, out, out))


def main():
    from .halide_pipelines import Resize

    parser = argparse.ArgumentParser("python -m bench.rivals.halide", description=__doc__)
    parser.add_argument("row", metavar="ROW", help="part of the name of one workload")
    parser.add_argument("--isa", choices=["sse41", "avx2"])
    arguments = parser.parse_args()
    problems = [problem for problem in workloads([arguments.row]) if schedules(problem)]
    if len(problems) != 1:
        parser.error(f"name one row that Halide runs; this matches {[problem.name for problem in problems]}")
    case = Case(problems[0])
    runs = [form.run for form in forms(case, Settings(isa=arguments.isa))]
    seconds = race(dict(zip(schedules(case.problem), runs, strict=True)), 0.3)
    best = min(seconds, key=seconds.get)
    print(*(f"{name} {time * 1e6:.1f} us;" for name, time in seconds.items()), f"this is {best}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        Resize(case.problem, best, 1, arguments.isa).compile(path := Path(scratch, "resize.s"))
        print(path.read_text())


if __name__ == "__main__":
    main()
