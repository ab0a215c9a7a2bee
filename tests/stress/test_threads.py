"""Threads, forks, signals and exits: no hang, no crash, and the same bits."""

import gc
import itertools
import mmap
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import jitresample as jr
from jitresample.pd import memo
from jitresample.runtime import cache, threads
from tests.children import CHECKOUT, PATIENCE, in_child, python_calling, run
from tests.systems import (
    EMULATED,
    cap_memory,
    forks,
    keep_to_one_cpu,
    measures_memory,
    needs_linux,
    needs_posix,
    press_ctrl_c,
)

from .workload import IMAGE, expected, meanwhile, resize_desc, result_of, thread_count

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    """Children compile everything that they run, and choose their own thread count."""
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", "off")
    for name in ("JITRESAMPLE_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


@in_child
def test_eight_threads_create_and_execute_from_a_cold_start():
    barrier = threading.Barrier(8)

    def work(number):
        barrier.wait()
        return [result_of(resize_desc((number + each) % 4).create(threads=3)) for each in range(4)]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(8)))
    wanted = [expected(variant) for variant in range(4)]
    assert all(results[number][each] == wanted[(number + each) % 4] for number in range(8) for each in range(4))
    launcher = 1
    assert cache.origins() == {"compiled": 4 + launcher}


@in_child
def test_eight_threads_share_one_primitive_and_one_cached_call():
    primitive, images = resize_desc().create(threads=2), [IMAGE ^ np.uint8(each) for each in range(8)]

    def work(image):
        both = primitive.execute(image, primitive.desc.dst.empty()), jr.resize(image, (99, 77), layout="nhwc")
        return [each.tobytes() for each in both]

    wanted = list(map(work, images))
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda each: work(images[each % 8]) == wanted[each % 8], range(96)))


def _passes_in_fork(check):
    child = os.fork()
    if child == 0:
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@forks
@pytest.mark.skipif(EMULATED, reason="qemu aborts when the fork of a threaded process starts a thread")
@pytest.mark.parametrize("during", ["compile", "execute"])
@in_child
def test_a_fork_works_whatever_another_thread_is_doing(during):
    primitive, wanted = resize_desc().create(threads=2), expected()
    steps = {
        "compile": lambda count: resize_desc(2 + count).create(),
        "execute": lambda _: result_of(primitive),
    }

    def check():
        before, fresh = thread_count(), result_of(resize_desc(1).create(threads=2))
        return result_of(primitive) == wanted and fresh == expected(1) and thread_count() == before + 1

    assert result_of(primitive) == wanted
    with meanwhile(steps[during]):
        for delay in range(5):
            time.sleep(0.003 * delay)
            assert _passes_in_fork(check)
    assert result_of(primitive) == wanted


def _in_worker(primitive):
    return result_of(primitive), jr.get_num_threads()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@in_child
def test_a_worker_process_takes_a_primitive_and_one_thread(method):
    primitive = resize_desc().create()
    wanted = result_of(primitive)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(_in_worker, [primitive] * 2) == [(wanted, 1)] * 2


@in_child
def test_the_thread_count_may_change_during_a_call():
    primitive, wanted = resize_desc().create(), expected()
    with meanwhile(lambda count: (jr.set_num_threads([1, 7, 2, None, 16][count % 5]), time.sleep(0.0002))):
        assert all(result_of(primitive) == wanted for _ in range(60))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no affinity mask")
@in_child
def test_more_threads_than_cores_give_the_same_bits():
    keep_to_one_cpu()
    assert jr.get_num_threads() == 1
    wanted, before = expected(), thread_count()
    for count in (2, 9, 10_000):
        primitive = resize_desc().create(threads=count)
        assert all(result_of(primitive) == wanted for _ in range(10))
    assert before + 8 <= thread_count() < before + 256


@measures_memory
@in_child
def test_a_call_finishes_when_the_system_refuses_it_threads():
    primitive, wanted, before = resize_desc().create(threads=8), expected(), thread_count()
    threading.stack_size(2**30)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    cap_memory(in_use + 2**29)
    assert result_of(primitive) == wanted
    assert thread_count() == before


@needs_linux
@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "800000 100000"}, 1),
        ("0::/not/mounted", {"cpu.max": "300000 100000"}, 3),
        ("4:cpu:/box", {"cpu/box/cpu.cfs_quota_us": "400000", "cpu/box/cpu.cfs_period_us": "100000"}, 4),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("0::/", {"cpu.max": "100000 0"}, None),
        ("nonsense", {}, None),
    ],
)
def test_a_cpu_quota_caps_the_default(tmp_path, monkeypatch, groups, files, quota):
    tree = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    found = threads.cpu_quota(tmp_path)
    monkeypatch.setattr(threads, "cpu_quota", lambda: found)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert threads._default_threads() == (quota or 64)


def _run_for_a_while():
    primitive, wanted = resize_desc().create(threads=4), expected()
    print("ready", flush=True)
    assert all(result_of(primitive) == wanted for _ in range(60))


@needs_posix
def test_throttling_as_under_a_quota_loses_no_work():
    with subprocess.Popen(python_calling(_run_for_a_while), cwd=CHECKOUT, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        deadline = time.monotonic() + 60 * PATIENCE
        while child.poll() is None and time.monotonic() < deadline:
            for each in (signal.SIGSTOP, signal.SIGCONT):
                child.send_signal(each)
                time.sleep(0.002)
        child.kill()
    assert child.returncode == 0


@pytest.mark.parametrize("during", ["compile", "execute"])
@in_child
def test_ctrl_c_raises_and_leaves_everything_usable(during):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    primitive, wanted, variants = resize_desc().create(threads=3), expected(), itertools.count(1)
    step = {"compile": lambda: resize_desc(next(variants)).create(), "execute": lambda: result_of(primitive)}[during]
    interrupts = 0
    for attempt in range(20):
        timer = threading.Timer(0.001 + 0.003 * attempt, press_ctrl_c)
        try:
            timer.start()
            # Python drops an interrupt that lands in a finaliser.
            while timer.is_alive():
                step()
            time.sleep(0.1)
        except KeyboardInterrupt:
            timer.join()
            interrupts += 1
    assert interrupts >= 10
    assert result_of(primitive) == wanted
    with ThreadPoolExecutor(1) as another:
        for variant in (1, 10, 170):
            assert result_of(another.submit(resize_desc(variant).create).result()) == expected(variant)


def _exit_during(during):
    primitive, started = resize_desc().create(threads=3), threading.Event()
    step = {"compile": lambda count: resize_desc(count).create(), "execute": lambda _: result_of(primitive)}[during]

    def forever():
        for count in itertools.count(1):
            step(count)
            started.set()

    for _ in range(3):
        threading.Thread(target=forever, daemon=True).start()
    started.wait()
    time.sleep(os.getpid() % 40 / 1000)


@pytest.mark.parametrize("during", ["compile", "execute"])
def test_the_interpreter_exits_cleanly_with_work_in_flight(during):
    for _ in range(4):
        assert run(python_calling(_exit_during, during)) == ""


@in_child
def test_caches_may_be_emptied_while_a_kernel_runs():
    def resize():
        return jr.resize(IMAGE, (700, 901), "lanczos", layout="nhwc", threads=2).tobytes()

    def evict(_):
        memo.clear()
        gc.collect(0)
        # Whatever was freed is soon overwritten.
        return [np.full(size, -1) for size in range(700, 30_000, 700)]

    wanted = resize()
    with meanwhile(evict):
        assert all(resize() == wanted for _ in range(25))


@in_child
def test_an_idle_pool_uses_no_cpu():
    before = thread_count()
    result_of(resize_desc().create(threads=4))
    assert thread_count() == before + 3
    time.sleep(0.3)
    start = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - start < 0.01


def _beside_numba():
    import numba

    @numba.njit(parallel=True)
    def total(x):
        result = 0
        for index in numba.prange(len(x)):
            result += x[index]
        return result

    wanted = expected()
    with meanwhile(lambda count: result_of(resize_desc(count).create(threads=2))):
        assert total(np.arange(1000)) == 499_500
    assert result_of(resize_desc().create(threads=2)) == wanted


@pytest.mark.rivals
@pytest.mark.parametrize(
    "first", ["import numba; numba.njit(lambda: 1)()", "import jitresample; jitresample.resize(b'ab', [3])"]
)
def test_numba_compiles_and_runs_beside_it_in_either_order(first):
    pytest.importorskip("numba")
    *python, code = python_calling(_beside_numba)
    run([*python, f"{first}; {code}"])
