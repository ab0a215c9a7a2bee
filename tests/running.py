"""Runs descriptors on logical `(N, C, *spatial)` arrays, laid out against protected pages."""

import math

import numpy as np
import pytest

import jitresample as jr
from jitresample.runtime.cpu import choose_machine
from tests import reference
from tests.guards import assert_gaps_untouched, guarded_empty

ISAS = jr.available_isas()
BEST_ISA_THEN_SLOW = [ISAS[-1], *(pytest.param(isa, marks=pytest.mark.slow) for isa in ISAS[:-1])]
ALL_ISAS = ["generic", "sse41", "avx", "avx2", "avx512", "neon"]
#: Every filter, as options of `ResamplingDesc`, `jr.resize` and the reference alike.
FILTERS = {
    **{name: {"algorithm": name} for name in ("nearest", "linear", "cubic", "lanczos", "area")},
    **{f"{name}-antialias": {"algorithm": name, "antialias": True} for name in ("linear", "cubic", "lanczos")},
}


def random(shape, dtype="f32", seed=0):
    return reference.random_array(np.random.default_rng(seed), shape, dtype)


def in_turn(choices, index):
    """Spreads choices over cases whose whole product would take too long to compile."""
    return choices[index % len(choices)]


def describe(src, size, layout="ncsp", *, dst_dtype=None, dst_layout=None, **options):
    """The resize of the logical array `src` to the spatial `size`."""
    dst = jr.MemoryDesc((*src.shape[:2], *size), dst_dtype or src.dtype, dst_layout or layout)
    return jr.ResamplingDesc(jr.MemoryDesc(src.shape, src.dtype, layout), dst, **options)


def laid_out(logical, memory, **placement):
    """Channels that only pad a block get a value that would show if it were read."""
    array = guarded_empty(memory, **placement)
    array[...] = reference.to_layout(logical, memory.layout, math.nan if memory.dtype.is_float else 99)
    return array


def run(desc, src, *operands, old=None, isa=None, threads=None, **placement):
    """The logical result of a resize or its gradient. Checks the destination's padding and gaps too."""
    memories = [parameter.memory for parameter in plan(desc).parameters]
    written, channels = memories[1], src.shape[1]
    dst = guarded_empty(written, **placement) if old is None else laid_out(old, written, **placement)
    extra = [laid_out(each, memory, **placement) for each, memory in zip(operands, memories[2:], strict=True)]
    assert desc.create(isa, threads).execute(laid_out(src, memories[0], **placement), dst, *extra) is dst
    result = reference.from_layout(dst, written.layout).copy()
    assert not result[:, channels:].any(), "the padding of the last block is not zero"
    if written.strides:
        assert_gaps_untouched(dst)
    return result[:, :channels]


def resized(src, size, layout="ncsp", *, isa=None, threads=None, **options):
    return run(describe(src, size, layout, **options), src, isa=isa, threads=threads)


def assert_resized(result, src, algorithm="linear", **options):
    """Holds a logical result to the accuracy rules."""
    exact = reference.resample(src, result.shape[2:], algorithm, **options)
    reference.assert_accurate(result, exact, src, wide=algorithm == "area" or options.get("antialias", False))


def assert_same_bits(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(result.view(f"u{result.itemsize}"), expected.view(f"u{result.itemsize}"))


def plan(desc, isa="generic"):
    return desc._plan(choose_machine(isa, to_run=False))


def spec(desc, isa):
    """What the kernel generator is told, which is also the key of the kernel cache."""
    (task,) = plan(desc, isa).tasks
    return task.spec
