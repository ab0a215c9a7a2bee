"""What the workloads do not show: the first call, memory, large sizes, hostile input and thread scaling."""

import argparse
import dataclasses
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import jitresample as jr
from tests import reference

from . import ours, rows
from .cases import Case, aligned
from .contest import Settings, our_call
from .problems import Problem, workloads
from .process import all_threads, run_fresh, settle_heap, write_bytecode
from .rivals.native import CHECKOUT
from .tables import Table, microseconds, times
from .timing import race

SECONDS = 0.3
PROCESSES = 3
START_UP = """
import time

clock = [time.perf_counter()]
import numpy
clock.append(time.perf_counter())
import jitresample as jr
clock.append(time.perf_counter())
jr.ResamplingDesc(jr.MemoryDesc((1, 64, 96, 96)), factors=2).create()
clock.append(time.perf_counter())
print(*numpy.diff(clock))
"""


def start_up(cache, tree=CHECKOUT):
    """In a new process, the seconds to import NumPy, to import the package and to create a primitive."""
    write_bytecode(tree)
    environment = os.environ | {"JITRESAMPLE_CACHE_DIR": cache}
    output = subprocess.check_output([sys.executable, "-c", START_UP], cwd=tree, env=environment)
    return [float(word) for word in output.split()]


def first_call():
    """The first `create()` of a process, with default threads, against `import numpy`."""
    samples = []
    for _ in range(PROCESSES):
        with tempfile.TemporaryDirectory() as cache:
            samples.append([*start_up(cache), start_up(cache)[-1]])
    numpy, package, cold, cached = map(statistics.median, zip(*samples, strict=True))
    table = Table({"Step": "<36", "ms": ">7", "Of import numpy": ">15", "Of a cold create": ">16"})
    steps = {
        "`import numpy`": numpy,
        "`import jitresample`, after it": package,
        "first `create()`, compiling": cold,
        "first `create()`, from the disk cache": cached,
    }
    for step, seconds in steps.items():
        table.add(step, f"{seconds * 1e3:.1f}", times(seconds / numpy), times(seconds / cold))
    return table


def _peak_mebibytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _peak_growth():
    """The MiB that a small resize adds, by loading the compiler, and then the MiB that the large one adds."""
    src, dst = (np.full((1, 1, size, size, size), 1, np.float32) for size in (256, 512))
    peaks = [_peak_mebibytes()]
    for source, result in [(src[..., :8, :8, :8].copy(), dst[..., :16, :16, :16].copy()), (src, dst)]:
        desc = jr.ResamplingDesc(jr.MemoryDesc(source.shape), jr.MemoryDesc(result.shape))
        desc.create(threads=all_threads()).execute(source, result)
        peaks.append(_peak_mebibytes())
    return np.diff(peaks)


def memory():
    """Peak resident memory beyond the two f32 arrays, in a new process."""
    table = Table({"Resize": "<40", "MiB added": ">9"})
    steps = ["8^3 to 16^3, the first of the process", "256^3 to 512^3, after it"]
    for step, mebibytes in zip(steps, run_fresh(_peak_growth), strict=True):
        table.add(step, f"{mebibytes:.1f}")
    return table


def size_scaling():
    """Time per output on one thread, at a row's size and with ten times the elements."""
    table = Table({"Row": "<26", "ns per output": ">13", "At 10x": ">7", "Growth": ">7"})
    for problem in workloads(["unet-linear-f32-ncsp", "image-down-f32-nspc", "scan-linear"]):
        src, dst = (
            [round(size * 10 ** (1 / problem.rank)) for size in sizes] for sizes in (problem.src[2:], problem.dst)
        )
        large = dataclasses.replace(problem, src=(*problem.src[:2], *src), dst=tuple(dst))
        medians = race({each: ours.form(Case(each), Settings()).run for each in (problem, large)}, SECONDS)
        usual, tenfold = (seconds * 1e9 / math.prod(each.dst_dims) for each, seconds in medians.items())
        table.add(problem.name, f"{usual:.3f}", f"{tenfold:.3f}", times(tenfold / usual))
    return table


def binary_add():
    """A full-size `Binary` add, which reads a third array, against `Sum`; each followed by relu."""
    table = Table({"Row": "<26", "Sum, us": ">8", "Binary, us": ">10", "Binary over Sum": ">15"})
    for problem in workloads(["fpn-add-relu"]):
        case, summing = Case(problem), ours.describe(problem)
        post_ops = [jr.Binary("add", summing.dst), jr.Eltwise("relu")]
        adding = jr.ResamplingDesc(summing.src, summing.dst, problem.algorithm, post_ops=post_ops)
        add = partial(adding.create(threads=1).execute, case.input, case.output, aligned(case.old_output))
        reference.assert_accurate(case.logical(add()), case.exact[0], case.input)
        medians = race({"sum": our_call(case, Settings()), "add": add}, SECONDS)
        table.add(problem.name, *map(microseconds, medians.values()), times(medians["add"] / medians["sum"]))
    return table


def hostile_grid():
    """`grid_sample` at uniformly random positions in a source larger than the caches, against PyTorch."""
    shapes = [((1, 3, 2048, 2048), (256, 256)), ((1, 32, 512, 512), (128, 128))]
    problems = [
        Problem("grid_sample", src, dst, layout=layout, random_grid=True)
        for src, dst in shapes
        for layout in ("ncsp", "nspc")
    ]
    problems = [dataclasses.replace(problem, name=str(problem)) for problem in problems]
    return rows.run(problems, Settings(rivals=("pytorch",), seconds=SECONDS))[1]


def thread_scaling():
    """All threads against one: `scan-linear`, then the five rows that gain least."""
    count, measured = all_threads(), {}
    for problem in workloads():
        case = Case(problem)
        calls = {"one": ours.form(case, Settings()).run, "all": ours.form(case, Settings(threads=count)).run}
        measured[problem.name] = race(calls, SECONDS / 2, threaded=True)
    gains = {name: medians["one"] / medians["all"] for name, medians in measured.items()}
    table = Table({"Row": "<30", "1 thread, us": ">12", f"{count} threads, us": ">14", "Speed-up": ">8"})
    for name in dict.fromkeys(["scan-linear-f32-ncsp", *sorted(gains, key=gains.get)[:5]]):
        table.add(name, *map(microseconds, measured[name].values()), times(gains[name]))
    table.add("geometric mean of all rows", "-", "-", times(statistics.geometric_mean(gains.values())))
    return table


COSTS = {cost.__name__: cost for cost in (first_call, memory, size_scaling, binary_add, hostile_grid, thread_scaling)}


def run(names=COSTS):
    """Each measurement's description and table."""
    settle_heap()
    tables = {}
    for name in names:
        print(f"\n{COSTS[name].__doc__}")
        tables[COSTS[name].__doc__] = COSTS[name]()
    return tables


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.costs", description=__doc__)
    parser.add_argument("--only", choices=COSTS, action="append", help="may be repeated")
    run(parser.parse_args().only or COSTS)
