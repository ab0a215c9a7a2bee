"""Resample a real-sized tensor, check the result, and show the speed."""

import argparse
import statistics
import time
import timeit

import numpy as np

from ..descs.resampling import ResamplingDesc
from ..model.dtypes import Array
from ..model.memory import MemoryDesc
from ..runtime.threads import get_num_threads

# The class scores of a segmentation network, enlarged to the size of its picture.
_SRC_DIMS, _DST_DIMS = (1, 21, 128, 128), (1, 21, 512, 512)
_TOLERANCE = 2e-6
_RUNS = 50


def run(arguments: argparse.Namespace) -> int:
    desc = ResamplingDesc(MemoryDesc(_SRC_DIMS), MemoryDesc(_DST_DIMS), "linear")
    src, dst = desc.src.empty(), desc.dst.empty()
    src[...] = np.random.default_rng(0).uniform(-1, 1, src.shape)
    print(f"Linear resize of f32 {_SRC_DIMS} to {_DST_DIMS}\n\n{desc.explain()}\n")

    start = time.perf_counter()
    primitive = desc.create()
    print(f"ISA          {primitive.isa}")
    print(f"Create       {1e3 * (time.perf_counter() - start):.1f} ms")

    primitive.execute(src, dst)
    seconds = statistics.median(timeit.repeat(lambda: primitive.execute(src, dst), number=1, repeat=_RUNS))
    print(f"Execute      {1e3 * seconds:.2f} ms (median of {_RUNS}; threads: {get_num_threads()})")
    gigabytes = (src.nbytes + dst.nbytes) / 1e9
    print(f"Throughput   {dst.size / seconds / 1e6:,.0f} M outputs/s, {gigabytes / seconds:.1f} GB/s")

    error = np.abs(dst - _linear(_linear(src, 2), 3)).max()
    passed = error <= _TOLERANCE
    print(f"Check        {'passed' if passed else 'FAILED'}: at most {error:.1e} from NumPy in float64")
    return 0 if passed else 1


def _linear(x: Array, axis: int) -> Array:
    """The textbook formula along one axis, sharing nothing with the engine."""
    size_in, size_out = _SRC_DIMS[axis], _DST_DIMS[axis]
    at = np.clip((np.arange(size_out) + 0.5) * size_in / size_out - 0.5, 0, size_in - 1)
    left, right = (x.take(np.int64(side(at)), axis) for side in (np.floor, np.ceil))
    share = (at % 1).reshape(-1, *[1] * (x.ndim - 1 - axis))
    blended: Array = left * (1 - share) + right * share
    return blended
