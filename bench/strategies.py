"""Checks the cost model: how much slower is the chosen strategy than the best, on the resizes of the sweep?"""

import argparse
import statistics
from functools import partial

from jitresample.specs.resize.kernel import Strategy
from tests.tuning import preferring

from . import sweep
from .cases import aligned
from .ours import describe
from .tables import times
from .timing import race


def time_strategies(problem):
    """The chosen strategy, and the seconds of each that is allowed."""
    desc = describe(problem)
    desc = desc.backward() if problem.op.endswith("backward") else desc
    primitives = {}
    for strategy in Strategy:
        with preferring(strategy):
            primitive = desc.create(threads=1)
        primitives[primitive._job.plan.tasks[0].spec.strategy] = primitive
    usual = desc.create(threads=1)
    chosen = usual._job.plan.tasks[0].spec.strategy
    arrays = [aligned(parameter.memory.empty()) for parameter in usual._job.plan.parameters]
    arrays[0][...] = 1
    calls = {name: partial(each.execute, *arrays) for name, each in (primitives | {chosen: usual}).items()}
    return chosen, race(calls, sweep.SECONDS)


def main():
    parser = argparse.ArgumentParser("python -m bench.strategies", description=__doc__)
    parser.add_argument("--count", type=int, default=sweep.COUNT)
    problems = [each for each in map(sweep.draw, range(parser.parse_args().count)) if each.op.startswith("resample")]
    losses = []
    for problem in problems:
        chosen, seconds = time_strategies(problem)
        best = min(seconds, key=seconds.get)
        losses.append(seconds[chosen] / seconds[best])
        if best is not chosen:
            print(f"{problem.name}: {chosen} takes {times(losses[-1])} the time of {best}", flush=True)
    print(f"Geometric mean over {len(losses)} problems: {times(statistics.geometric_mean(losses))}")


if __name__ == "__main__":
    main()
