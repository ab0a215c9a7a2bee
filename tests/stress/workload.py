"""The work that the stress tests disturb."""

import os
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np

import jitresample as jr
from jitresample.runtime import threads
from jitresample.specs.abi import Pool
from tests import reference
from tests.children import PATIENCE

#: Large enough that a call is worth several threads.
IMAGE = reference.random_array(np.random.default_rng(0), (1, 480, 640, 3), "u8")
SRC = jr.MemoryDesc.of(IMAGE, "nhwc")


def resize_desc(variant=0):
    """Each of the first 180 variants has a kernel of its own."""
    dtypes, activations = list(reference.DTYPES), ["abs", "sqrt", "square", "relu", "round"]
    variant, dtype = divmod(variant, len(dtypes))
    repeats, activation = divmod(variant, len(activations))
    dst = jr.MemoryDesc((1, 3, 700, 900), dtypes[dtype], "nspc")
    return jr.ResamplingDesc(SRC, dst, "cubic", post_ops=[jr.Eltwise(activations[activation])] * (repeats + 1))


def result_of(primitive):
    dst = primitive.desc.dst
    return primitive.execute(IMAGE, np.zeros(dst.shape, dst.dtype.numpy)).tobytes()


def expected(variant=0):
    return result_of(resize_desc(variant).create(threads=1))


def thread_count():
    """Only Linux makes it easy to ask the system. There, a compile's thread outlives the call by a moment."""
    time.sleep(0.25 * PATIENCE)
    return len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 1 + threads.pool[Pool.WORKERS]


@contextmanager
def meanwhile(step):
    """Calls `step(0)`, `step(1)` and so on in another thread, for as long as the block runs."""
    stop, started, errors = threading.Event(), threading.Event(), []

    def repeat():
        try:
            count = 0
            while not stop.is_set():
                step(count)
                started.set()
                count += 1
        except BaseException as error:
            errors.append(error)
            started.set()

    thread = threading.Thread(target=repeat)
    thread.start()
    started.wait()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if errors:
        raise errors[0]
