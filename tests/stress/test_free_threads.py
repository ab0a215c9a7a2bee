"""Many threads import, plan, compile and run at once. On a free-threaded build they really do so together.

TEST_THREAD_SECONDS sets how long they keep at it, after the compiles.
"""

import ctypes
import importlib
import os
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import jitresample as jr
from tests import reference
from tests.children import in_child, python_calling, run

SECONDS, THREADS = float(os.environ.get("TEST_THREAD_SECONDS", 3)), 8
IMAGE = reference.random_array(np.random.default_rng(0), (90, 90, 3), "u8")

free_threaded = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded build"
)


def together(work):
    """`work(number)` of each thread. With a GIL, they take turns as often as it allows."""
    sys.setswitchinterval(1e-5)
    barrier = threading.Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda number: (barrier.wait(), work(number))[1], range(THREADS)))


def logical(image):
    return np.moveaxis(image, -1, 0)[None]


def check_resize(x, size):
    result = jr.resize(x, size, layout="hwc")
    reference.assert_accurate(logical(result), reference.resample(logical(x), size, "linear"), x)


def check_preprocess(x, size):
    result = jr.preprocess([x], (24, 40), "linear", antialias=False, scale=1, out_dtype="u8")
    reference.assert_accurate(result, reference.resample(logical(x), (24, 40), "linear"), x)


def check_warp(x, size):
    matrix = np.array([[x.shape[1] / size[1], 0.125, 0], [-0.125, x.shape[0] / size[0], 1]])
    result = jr.warp(x, matrix, size, layout="hwc", border="constant")
    exact = reference.remap(logical(x), reference.warp_positions(matrix, size), "linear", border="constant")
    reference.assert_accurate(logical(result), exact, x, wide=True)


def check_pillow(x, size):
    from jitresample.interop import pillow

    image = Image.fromarray(x)
    assert pillow.resize(image, size, Image.BILINEAR).tobytes() == image.resize(size, Image.BILINEAR).tobytes()


def check_descriptor(x, size):
    """It is planned in Python each time, from the tables that all threads share. So wide a pixel needs few kernels."""
    x = np.resize(x, (1, len(x) // 4, size[0] // 4, 64))
    desc = jr.ResamplingDesc(jr.MemoryDesc.of(x, "nhwc"), factors=2, algorithm="nearest")
    assert (desc.create(threads=2).execute(x, desc.dst.empty()) == x.repeat(2, 1).repeat(2, 2)).all()


def _make_new_shapes(seconds):
    from jitresample.pd import memo

    # So that plans and tables are dropped all the while.
    memo.GENERATION_BYTES = 2**19
    checks = [check_resize, check_preprocess, check_warp, check_pillow, check_descriptor]

    def work(number):
        rng, calls, deadline = np.random.default_rng(number), 0, None
        while deadline is None or time.monotonic() < deadline:
            height, width, *size = rng.integers(33, len(IMAGE), 4).tolist()
            # Some shapes return, and get a plan of their own.
            if calls % 7 == 0:
                height, width, size = 50, 60, (40, 70)
            checks[(number + calls) % len(checks)](IMAGE[:height, :width], tuple(size))
            calls += 1
            if calls == 4 * len(checks):
                deadline = time.monotonic() + seconds
        return calls

    print(sum(together(work)), "calls")


@pytest.mark.slow
def test_eight_threads_of_new_shapes_give_right_results():
    output = run(python_calling(_make_new_shapes, SECONDS), timeout=300 + SECONDS)
    print(output)
    assert int(output.split()[0]) > 20 * THREADS


@pytest.mark.slow
def test_eight_threads_may_each_be_the_first_to_import():
    code = f"""
import importlib, threading, jitresample as jr
names = ["resize", "warp", "preprocess", "crops", "EltwiseDesc", "opencv", "pillow", "onnx"]
barrier = threading.Barrier({THREADS})
def first_use(name):
    barrier.wait()
    getattr(jr, name) if name in jr.__all__ else importlib.import_module("jitresample.interop." + name).resize
for name in names:
    threading.Thread(target=first_use, args=[name]).start()
"""
    for _ in range(3):
        assert run([sys.executable, "-c", code]) == ""


@free_threaded
@in_child
def test_the_gil_stays_off():
    for name in jr.__all__:
        getattr(jr, name)
    for name in ("cli", "interop.onnx", "interop.opencv", "interop.pillow", "runtime.compiler"):
        importlib.import_module(f"jitresample.{name}")
    assert jr.resize(IMAGE, (500, 700), layout="hwc", out_dtype="bf16", threads=2).dtype.name == "bfloat16"
    assert "define" in jr.EltwiseDesc(jr.MemoryDesc((1, 1, 9)), "abs").llvm_ir()
    assert "PYTHON_GIL" not in os.environ
    assert not sys._is_gil_enabled()


def test_objects_are_laid_out_as_the_launcher_reads_them():
    from jitresample.kernels.launch.launcher import _WRITEABLE, _Ndarray

    def field(given, index, kind=ctypes.c_ssize_t):
        return kind.from_address(id(given) + object.__basicsize__ + 8 * index).value

    text, array = b"launch", np.zeros((5, 6, 7), np.int16)[::-2, 1:]
    assert (field(text, 0), ctypes.string_at(id(text) + bytes.__basicsize__ - 1)) == (len(text), text)
    assert [field(array, at) for at in (-1, _Ndarray.DATA, _Ndarray.DTYPE)] == [
        id(np.ndarray),
        array.ctypes.data,
        id(array.dtype),
    ]
    assert field(array, _Ndarray.NDIM, ctypes.c_int) == 3
    for at, wanted in (_Ndarray.SHAPE, array.shape), (_Ndarray.STRIDES, array.strides):
        assert tuple((ctypes.c_ssize_t * 3).from_address(field(array, at))) == wanted
    for array.flags.writeable in True, False:
        assert bool(field(array, _Ndarray.FLAGS, ctypes.c_int) & _WRITEABLE) == array.flags.writeable
