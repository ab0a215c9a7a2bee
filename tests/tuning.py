"""Steers the planner to choices that it would not make for a small problem."""

from unittest import mock

from jitresample.model.machine import ResizeCosts
from jitresample.runtime import cpu
from jitresample.specs.resize.kernel import Strategy


def retuned(**values):
    """In the block, every `Machine` has these values. It is part of each cache key, so no earlier plan is reused."""
    usual = cpu.machine_of
    return mock.patch.object(cpu, "machine_of", lambda isa: usual(isa)._replace(**values))


def as_if_large():
    """Cuts rows into the shortest tiles, and streams and prefetches wherever it is allowed."""
    return retuned(tile_bytes=1, unbanded_tile_bytes=1, streaming_bytes=0, streaming_row_bytes=64)


def preferring(strategy):
    """Takes `strategy` wherever it is allowed."""
    return retuned(costs=ResizeCosts(handicaps=tuple(1 if each is strategy else 1e6 for each in Strategy)))
