"""The one timing routine. Machines drift, so contestants take turns and only their medians are compared."""

import random
import statistics
import time
from collections import defaultdict

MIN_ROUNDS = 5
TRIAL_ROUNDS = 2
HOPELESS = 3.0  # times the fastest rival
TURNS_PER_RACE = 60  # short calls repeat until a turn is this share of the race
LONG_CALL_SECONDS = 0.02  # past this, what the caches held at the start no longer matters
NAP_SECONDS = 5e-3
MAX_NAPS = 40


def timed(call, repeats=1):
    """Seconds per call."""
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def wait_for_idle_workers():
    """Sleep until no thread of this process is spinning."""
    for _ in range(MAX_NAPS):
        used = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - used < NAP_SECONDS / 4:
            return


def take_turn(call, seconds):
    """Untimed calls for half of `seconds`, then as many timed ones.

    The last contestant may have emptied the shared cache with non-temporal stores, and it takes several
    calls to fill it again.
    """
    spent, repeats = timed(call), 1
    if spent > LONG_CALL_SECONDS:
        return spent
    while spent < seconds / 2:
        spent += repeats * timed(call, repeats)
        repeats *= 2
    return timed(call, repeats)


def race(calls, seconds, *, rivals=(), threaded=False):
    """The median seconds of each of `calls`, a dict, after about `seconds` of turns in shuffled order.

    Those of the keys in `rivals` that prove hopeless run only in the first rounds and in the last.
    """
    samples = defaultdict(list)
    order = random.Random(0)

    def run_round(names):
        for name in order.sample(list(names), len(names)):
            if threaded:
                wait_for_idle_workers()
            samples[name].append(take_turn(calls[name], seconds / TURNS_PER_RACE))

    deadline = time.perf_counter() + seconds
    for _ in range(TRIAL_ROUNDS):
        run_round(calls)
    best = {name: min(samples[name]) for name in rivals}
    hopeless = {name for name in rivals if best[name] > HOPELESS * min(best.values())}
    contenders = [name for name in calls if name not in hopeless]
    while len(samples[contenders[0]]) < MIN_ROUNDS - 1 or time.perf_counter() < deadline:
        run_round(contenders)
    run_round(calls)
    return {name: statistics.median(samples[name]) for name in calls}
