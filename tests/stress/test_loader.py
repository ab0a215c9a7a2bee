"""A kernel loads wherever the free addresses are."""

import mmap
import sys

import numpy as np
import pytest

import jitresample as jr
from jitresample.runtime import linker
from tests.children import in_child
from tests.systems import EMULATED

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="maps addresses as Linux does")]


def address_of(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


@pytest.mark.skipif(EMULATED, reason="qemu hands out addresses upwards")
@pytest.mark.parametrize("own_linker", sorted({False, linker.SERVES_HOST}))
@in_child
def test_new_kernels_load_beside_an_array_of_3_gib(own_linker):
    linker.SERVES_HOST = own_linker
    x = np.linspace(1, 2, 64, dtype=np.float32).reshape(1, 1, 64)
    jr.resize(x, (9,), layout="ncw")
    array = np.empty(3 * 2**30, np.uint8)
    above = []
    for name, formula in {"log": np.log, "exp": np.exp, "tanh": np.tanh}.items():
        # Fill the gaps above the array, and then open one that holds a kernel's code but not its constants too.
        while address_of(page := mmap.mmap(-1, mmap.PAGESIZE)) > array.ctypes.data:
            above.append(page)
        above.pop().close()
        result = jr.EltwiseDesc(jr.MemoryDesc(x.shape), name).create().execute(x, np.empty_like(x))
        np.testing.assert_allclose(result, formula(x), rtol=1e-5)
