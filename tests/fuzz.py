"""Runs random problems of every kind with each buffer against protected pages, and checks their results.

A third of them take the plans of AVX-512: as its own code where the CPU has it, and in portable operations anywhere.
A problem that faults or is wrong is printed with the command that runs it alone, and the exit status is 1.
"""

import argparse
import faulthandler
import multiprocessing
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import numpy as np

from jitresample.model.isa import AVX512
from jitresample.runtime import cache, cpu
from jitresample.specs.resize.kernel import Strategy
from tests import call_problems, frame_problems, problems, sampling_problems, scan_problems
from tests.isolation import isolated
from tests.problems import pick
from tests.tuning import PORTABLE_512, as_if_large, preferring, retuned

FAMILIES = {
    "resize": (problems.Problem, 9),
    "sampling": (sampling_problems.Problem, 5),
    "scans": (scan_problems.Problem, 4),
    "preprocess": (call_problems.BatchProblem, 2),
    "frames": (frame_problems.FrameProblem, 2),
    "eltwise": (call_problems.EltwiseProblem, 1),
    "reorder": (call_problems.ReorderProblem, 2),
    "pillow": (call_problems.PillowProblem, 1),
}
# Each family as often as its share says. Their number has no factor in common with that of the `_isas`.
_IN_TURN = [name for turn in range(9) for name, (_, share) in FAMILIES.items() if turn < share]
#: Faults lie at the ends of rows, so many small problems find more than a few large ones.
_SCALE = 0.25
_PROGRESS, _MOST_FAILURES = 2000, 20


def _isas(seed):
    wide = [PORTABLE_512, *[AVX512, cpu._available()[-1]] * cpu.can_run(AVX512)]
    narrow = [isa for isa in cpu._available() if isa.name != AVX512.name]
    return [wide, narrow, narrow[-1:]][seed % 3]


@contextmanager
def _drawn(number, repeats):
    """The problem, its family, and what it runs on. The block plans for that."""
    seed, repeat = divmod(number, repeats)
    kinds, family = np.random.default_rng([seed, 4]), _IN_TURN[seed % len(_IN_TURN)]
    isa, strategy, is_large = pick(kinds, _isas(seed)), pick(kinds, [None, None, *Strategy]), kinds.random() < 0.5
    setting = {"isa": isa.name, "preferring": strategy, "as_if_large": is_large, "at_end": number % 2 == 0}
    with ExitStack() as stack:
        for tuning in [retuned(isa=isa), *[as_if_large()] * is_large, *([preferring(strategy)] if strategy else [])]:
            stack.enter_context(tuning)
        yield FAMILIES[family][0].draw(seed, repeat, _SCALE), family, setting


def _report(number, repeats, what):
    with _drawn(number, repeats) as (problem, _, setting):
        print(what, problem, setting, f"python -m tests.fuzz 1 --first {number} --repeats {repeats}\n", sep="\n")


def _check(numbers, repeats, current):
    faulthandler.enable()
    counts, failures = Counter(), 0
    for current.value in numbers:
        try:
            with _drawn(current.value, repeats) as (problem, family, setting), isolated(at_end=setting["at_end"]):
                counts.update([family + " gradient" * getattr(problem, "is_backward", False), setting["isa"]])
                problem.check()
        except Exception as error:
            failures += 1
            _report(current.value, repeats, f"Wrong: {error!r}")
            sys.stdout.flush()
            if failures == _MOST_FAILURES:
                sys.exit(f"stopped after {failures} failures")
        if (current.value + 1) % _PROGRESS == 0:
            print(f"up to {current.value}: {time.process_time():.0f} s of CPU", file=sys.stderr)
    print(", ".join(f"{name}: {count}" for name, count in sorted(counts.items())))
    kernels = cache.origins().total()
    print(f"{len(numbers) - failures} passed, {failures} failed; {kernels} kernels, {time.process_time():.0f} s of CPU")
    sys.exit(failures > 0)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("count", type=int, help="how many problems")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--repeats", type=int, default=100, help="how many in a row differ only in sizes and data")
    arguments = parser.parse_args()
    os.environ.setdefault("JITRESAMPLE_CACHE_DIR", "off")
    # A fault ends the child, and this process then tells which problem it was running.
    numbers, current = range(arguments.first, arguments.first + arguments.count), multiprocessing.RawValue("q")
    child = multiprocessing.Process(target=_check, args=(numbers, arguments.repeats, current))
    child.start()
    child.join()
    if child.exitcode not in (0, 1):
        _report(current.value, arguments.repeats, f"Fault: status {child.exitcode}")
    return child.exitcode != 0


if __name__ == "__main__":
    sys.exit(main())
