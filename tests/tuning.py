"""Steers the planner to choices that it would not make for a small problem."""

import math
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from jitresample.functional import families
from jitresample.model.isa import AVX512
from jitresample.model.machine import ResizeCosts, SamplingTuning, Strips
from jitresample.pd import memo
from jitresample.pd.resize.family import Kin
from jitresample.runtime import cpu
from jitresample.specs.resize.kernel import Strategy

#: The plan of AVX-512, with its masks and permutes, in portable operations that LLVM splits for this CPU.
PORTABLE_512 = replace(
    cpu._available()[-1],
    name="portable512",
    lowering="portable",
    **{
        fact: getattr(AVX512, fact)
        for fact in ("vector_bytes", "integer_bytes", "has_masks", "permute_sizes", "permute_sources")
    },
    has_byte_shuffle=True,
)


@contextmanager
def _afresh(patch):
    """No plan or family from outside the block serves in it, nor the other way round."""
    memo.clear()
    try:
        with patch:
            yield
    finally:
        memo.clear()


def retuned(**values):
    """In the block, every `Machine` has these values."""
    usual = cpu.machine_of
    return _afresh(mock.patch.object(cpu, "machine_of", lambda isa: usual(isa)._replace(**values)))


def without_families():
    """Python plans every resize."""
    return _afresh(mock.patch.object(Kin, "has_members", False))


def with_open_families():
    """A family opens for its first shape, and keeps those that return."""
    return _afresh(mock.patch.multiple(families, SHAPES_BEFORE_OPENING=1, RETURNS=math.inf))


def as_if_large():
    """Cuts rows into the shortest tiles, and streams and prefetches wherever it is allowed."""
    sampling = SamplingTuning(tile_columns=32, tile_columns_of_many_planes=64, tile_rows=8)
    strips = Strips(width_bytes=512, from_bytes=0)
    return retuned(
        strips=strips, tile_bytes=1, unbanded_tile_bytes=1, streaming_bytes=0, streaming_row_bytes=64, sampling=sampling
    )


def preferring(strategy):
    """Takes `strategy` wherever it is allowed."""
    return retuned(costs=ResizeCosts(handicaps=tuple(1 if each is strategy else 1e6 for each in Strategy)))
