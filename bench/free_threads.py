"""How many more calls two Python threads make than one, where every call has a new shape and uses one thread.

Run it on a free-threaded build: scripts/platform 3.14t python -m bench.free_threads
"""

import argparse
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import numpy as np

import jitresample as jr

#: Far more than a family remembers, so that no shape gets a plan of its own.
SHAPES = 2000
TURN = np.array([[0.96, -0.26, 17], [0.26, 0.96, -23]])
#: The least and the most of a source's side, and the call.
STREAMS = {
    "photo to 224x224": (200, 500, lambda x: jr.resize(x, (224, 224), layout="hwc", antialias=True, threads=1)),
    "preprocess to 224x224": (200, 500, lambda x: jr.preprocess([x], (224, 224), mean=0.45, std=0.22, threads=1)),
    "warp to 112x112": (100, 300, lambda x: jr.warp(x, TURN, (112, 112), layout="hwc", threads=1)),
    "patch to 32x32": (16, 96, lambda x: jr.resize(x, (32, 32), layout="hwc", threads=1)),
}


def sources(seed, least, most):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (most, most, 3), np.uint8)
    heights, widths = least + np.array(np.divmod(rng.choice((most - least) ** 2, SHAPES, replace=False), most - least))
    return cycle([image[:height, :width] for height, width in zip(heights, widths, strict=True)])


def calls_per_second(threads, seconds, least, most, call):
    """Each thread makes its own sources, as one that decodes images would."""
    barrier = threading.Barrier(threads)

    def work(seed):
        images, count = sources(seed, least, most), 0
        barrier.wait()
        start = time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            call(next(images))
            count += 1
        return count / elapsed

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads)))


def measure(stream, seconds, rounds):
    """The median calls per second of one thread and of two, which are timed in turn."""
    rate = partial(calls_per_second, seconds=seconds, least=stream[0], most=stream[1], call=stream[2])
    warming = sources(0, *stream[:2])
    for _ in range(SHAPES):
        stream[2](next(warming))
    ones, twos = zip(*[(rate(1), rate(2)) for _ in range(rounds)], strict=True)
    return statistics.median(ones), statistics.median(twos)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.free_threads", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="only the streams whose name holds this")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of one timing")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    print(__doc__.splitlines()[0], end="\n\n")
    print("| New shapes, u8 RGB | Calls/s, one thread | Two threads | Ratio |\n|---|---:|---:|---:|")
    for name, stream in STREAMS.items():
        if arguments.filter in name:
            one, two = measure(stream, arguments.seconds, arguments.rounds)
            print(f"| {name} | {one:,.0f} | {two:,.0f} | {two / one:.2f}x |", flush=True)
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    print(f"\nPython {sys.version.split()[0]}, with the GIL {'on' if has_gil else 'off'}.")


if __name__ == "__main__":
    main()
