"""Real inputs rarely repeat a size. In these streams every call has new random sides, on one thread.

A new process with an empty disk cache makes 1,000 calls, and a stall is one after the first that takes over 25 ms.
A second process starts with the cache of a plain `jitresample warmup`. Its first call is timed, and must compile
nothing. The function is looked up before that, which imports most of it; `bench.startup` counts that too. Then 500
calls are checked against the rival. The times in microseconds are the medians of 400 more; "Again" repeats each at
once. The ratio is the rival's time over ours on a new shape.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import jitresample as jr
from jitresample.runtime.cache import origins

from .cases import agrees
from .process import run_fresh, run_warmed_up, settle_heap
from .stream_calls import STREAMS
from .tables import Table, microseconds, times
from .timing import timed

COLD_CALLS = 1000
STALL_SECONDS = 0.025
CHECKED_CALLS = 500
TIMED_CALLS = 400


def calls(name, count, seed):
    rng = np.random.default_rng(seed)
    return (STREAMS[name][0](rng) for _ in range(count))


def far_from_ties(src, dst):
    """The outputs at which nearest does not depend on a library's rule for ties, or on its 16-bit positions."""
    positions = [(np.arange(new) + 0.5) * old / new for old, new in zip(src, dst, strict=True)]
    return np.logical_and.outer(*(np.abs(each - np.rint(each)) > 0.02 for each in positions))


def check(name, ours, rival):
    """A sample of the results must agree to within a few levels of 8 bits."""
    result, expected = np.asarray(ours()).squeeze(), np.asarray(rival()).squeeze()
    if name == "antialiased":
        expected = expected.transpose(1, 2, 0)
    assert result.dtype == expected.dtype, f"{name} gives {result.dtype}"
    where = far_from_ties(rival.args[0].shape, expected.shape) if name == "masks" else True
    assert agrees(result, expected, share=1, tolerance=0.04, where=where), f"{name} differs"


def cold(name):
    """The seconds of the first call, and the stalls after it."""
    jr.set_num_threads(1)
    first, *later = (timed(ours) for ours, _ in calls(name, COLD_CALLS, seed=0))
    return first, sum(seconds > STALL_SECONDS for seconds in later)


def warm(name):
    """The seconds of the first call; then the medians of a new shape, of the same again, and of the rival."""
    jr.set_num_threads(1)
    (first,) = (timed(ours) for ours, _ in calls(name, 1, seed=1))
    assert not origins()["compiled"], f"the first call of {name} has compiled after a warm-up"
    settle_heap()
    for ours, rival in calls(name, CHECKED_CALLS, seed=2):
        check(name, ours, rival)
    samples = []
    for number, (ours, rival) in enumerate(calls(name, TIMED_CALLS, seed=3)):
        # Whoever goes first pulls the source into the cache for the other.
        if number % 2:
            theirs, new, again = timed(rival), timed(ours), timed(ours)
        else:
            new, again, theirs = timed(ours), timed(ours), timed(rival)
        samples.append((new, again, theirs))
    return first, *map(median, zip(*samples, strict=True))


def run(names=STREAMS, filled_cache=None):
    columns = {"Stream": f"<{max(len(STREAMS[name][0].__doc__) for name in names)}", "Rival": "<7", "New, us": ">7"}
    columns |= {"Again": ">6", "Its us": ">6", "Ratio": ">6", "New / again": ">11", "Stalls": ">6"}
    table, figures = Table(columns | {"First call, ms": ">14", "After warmup": ">14"}), []

    def cells(ratio, penalty, stalls, *first_calls):
        return times(ratio), times(penalty), stalls, *(f"{seconds * 1e3:.0f}" for seconds in first_calls)

    for name in names:
        with tempfile.TemporaryDirectory() as cache:
            compiling, stalls = run_fresh(cold, name, disk_cache=cache)
        loading, new, again, theirs = run_warmed_up(warm, name, filled_cache=filled_cache)
        figures.append((theirs / new, new / again, stalls, compiling, loading))
        draw, rival = STREAMS[name]
        table.add(draw.__doc__, rival, *map(microseconds, (new, again, theirs)), *cells(*figures[-1]))
    summaries = geometric_mean, geometric_mean, sum, max, max
    overall = (summary(column) for summary, column in zip(summaries, zip(*figures, strict=True), strict=True))
    table.add("Means, all stalls, slowest first calls", *[""] * 4, *cells(*overall))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.streams", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help=f"part of a name: {', '.join(STREAMS)}")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="a cache that warmup has filled already")
    arguments = parser.parse_args()
    chosen = [name for name in STREAMS if any(word in name for word in arguments.filters or [""])]
    if not chosen:
        parser.error(f"no stream matches {' or '.join(arguments.filters)}")
    run(chosen, arguments.cache)
