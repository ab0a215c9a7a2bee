"""Vector loads and stores, and the loops that cover a row with them."""

import numpy as np
import pytest

from jitresample.kernels.lang import Pointer, Span, ops
from jitresample.kernels.lang.thread_state import store_fence
from jitresample.model.dtypes import DType
from jitresample.specs.stages import Stepping, Tail

from .running import assert_same, compiled, register


@pytest.mark.parametrize("tail", Tail)
@pytest.mark.parametrize("dtype", [DType.U8, DType.F32])
def test_a_vector_loop_covers_its_row_and_no_more(isa, dtype, tail):
    lanes, reads_its_output = register(isa, dtype), tail in (Tail.KEEP, Tail.MASK)

    def emit(k, src, dst, count):
        src, dst = Pointer.at(src, dtype), Pointer.at(dst, dtype)
        for x in k.vectors(count, Stepping(lanes, tail)):
            total = src[x] + (dst[x] if reads_its_output else 1)
            dst[x] = total if x.fresh is None else ops.where(x.fresh, total, dst[x])

    add, src = compiled(isa, 3, emit), np.arange(1, 3 * lanes + 1).astype(dtype.numpy)
    for count in range(lanes if tail in (Tail.OVERLAP, Tail.KEEP, Tail.PEEL) else 1, len(src) + 1):
        dst, expected = np.ones((2, 5 * lanes), dtype.numpy)
        written = count + -count % lanes if tail is Tail.OVERRUN else count
        expected[lanes : lanes + written] += src[:written]
        add(src, dst[lanes:], count)
        assert_same(dst, expected, str(count))


def test_a_masked_span_of_a_longer_row_loads_zeros_past_its_end(isa):
    def emit(k, src, dst):
        span = Span(1, 4, live=k.index(3)) * 2
        Pointer.at(dst, DType.S16).store(Pointer.at(src, DType.S16)[span + 1])

    src, dst = np.arange(16, dtype=np.int16), np.ones(8, np.int16)
    compiled(isa, 2, emit)(src, dst)
    assert dst.tolist() == [3, 4, 5, 6, 7, 8, 0, 0]


def test_gather_scatter_and_stream(isa):
    lanes = register(isa, "f32")

    def emit(k, src, offsets, scattered, streamed):
        offsets = Pointer.at(offsets, DType.S32, constant=True)
        gathered = Pointer.at(src, DType.F32).gather(offsets, lanes)
        Pointer.at(scattered, DType.F32).scatter(offsets + lanes, gathered)
        Pointer.at(streamed, DType.F32).stream(gathered)
        store_fence(k)

    src, offsets = np.arange(1, 100, dtype=np.float32), np.random.default_rng(0).permutation(99).astype(np.int32)
    scattered, streamed, expected = np.zeros_like(src), np.zeros_like(src), np.zeros_like(src)
    streamed = streamed[-streamed.ctypes.data % 64 // 4 :][:lanes]
    compiled(isa, 4, emit)(src, offsets, scattered, streamed)
    expected[offsets[lanes : 2 * lanes]] = src[offsets[:lanes]]
    assert_same(scattered, expected)
    assert_same(streamed, src[offsets[:lanes]])
