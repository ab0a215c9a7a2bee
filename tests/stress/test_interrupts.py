"""Ctrl-C may come at any line of a compile or a call."""

import gc
import linecache
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.pd import memo
from jitresample.runtime import cache
from tests.children import PATIENCE, in_child
from tests.systems import needs_posix

pytestmark = [pytest.mark.slow, needs_posix]

SOURCE = np.arange(64, dtype=np.float32)
POINTS_IN_EACH_PART = 40
PARTS = ("llvmlite/binding", "jitresample/runtime", "")


@pytest.fixture(autouse=True)
def _no_disk_cache(monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", "off")


def doubled():
    return jr.resize(SOURCE, (128,), "nearest").tolist()


def forget_kernels():
    memo.clear()
    cache._loaded.clear()


@contextmanager
def at_each_line(visit):
    """Calls `visit((file, line))` in this thread, and in whichever thread compiles and loads."""

    def trace(frame, event, _):
        if event == "line" and frame.f_code.co_filename != __file__:
            visit((frame.f_code.co_filename, frame.f_lineno))
        return trace

    def traced(function):
        return lambda *arguments: (sys.settrace(trace), function(*arguments))[1]

    with mock.patch.object(cache, "_load", traced(cache._load)):
        try:
            sys.settrace(trace)
            yield
        finally:
            sys.settrace(None)


def lines_of_a_first_call():
    """Those that two first calls both reach, in order."""
    first, second = {}, {}
    for lines in (first, second):
        forget_kernels()
        with at_each_line(lines.setdefault):
            doubled()
    # The wait for a compile may end on its first turn.
    return [line for line in first if line in second and "getpid" not in linecache.getline(*line)]


def interrupt_at(line):
    """The error that a first call ends in, with its traceback, if SIGINT is sent when it reaches `line`."""
    waiting = {line}

    def visit(reached):
        if reached in waiting:
            waiting.clear()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    forget_kernels()
    with pytest.raises(KeyboardInterrupt) as caught, at_each_line(visit):
        doubled()
    return caught.value


@in_child
def test_an_interrupt_at_any_line_arrives_and_harms_nothing():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    wanted = SOURCE.repeat(2).tolist()
    assert doubled() == wanted
    gc.freeze()
    lines, points = lines_of_a_first_call(), set()
    for part in PARTS:
        inside = [line for line in lines if part in line[0]]
        points.update(inside[each * len(inside) // POINTS_IN_EACH_PART] for each in range(POINTS_IN_EACH_PART))
    assert len(points) >= 100
    with ThreadPoolExecutor(1) as another:
        for point in sorted(points):
            kept = interrupt_at(point)
            gc.collect()
            assert doubled() == wanted, point
            # The locks are re-entrant, so only another thread finds one held.
            text = another.submit(jr.EltwiseDesc(jr.MemoryDesc((1, 1, 1)), "abs").llvm_ir)
            assert "define" in text.result(30 * PATIENCE)
            kept.cycle = kept
            del kept
            gc.collect()
