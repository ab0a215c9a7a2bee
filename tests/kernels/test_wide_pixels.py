"""Pixels of many 8-bit channels take the widest steps that any kernel has. This uses only public names."""

import numpy as np

import jitresample as jr
from tests import reference
from tests.children import python_calling, run


def enlarge():
    for channels in (641, 129, 1025):
        src = reference.random_array(np.random.default_rng(0), (1, channels, 8, 8), "u8")
        result = jr.resize(np.moveaxis(src[0], 0, -1).copy(), (16, 16), layout="hwc")
        reference.assert_accurate(np.moveaxis(result, -1, 0)[None], reference.resample(src, (16, 16)), src)


def test_they_do_not_overflow_the_heap():
    # Scratch comes from Python's allocator, which in this mode aborts if the bytes around a block have changed.
    run(python_calling(enlarge), env={"JITRESAMPLE_ISA": None, "PYTHONMALLOC": "debug"})
