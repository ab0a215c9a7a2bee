"""Steers the planner to choices that it would not make for a small problem."""

from contextlib import contextmanager
from unittest import mock

from jitresample.pd import memo, schedule
from jitresample.pd.resize import costs


@contextmanager
def retuned(module, **values):
    memo.clear()
    try:
        with mock.patch.multiple(module, **values):
            yield
    finally:
        memo.clear()


def as_if_large():
    """Cuts rows into the shortest tiles, and streams and prefetches wherever it is allowed."""
    return retuned(schedule, TILE_BYTES=1, UNBANDED_TILE_BYTES=1, STREAMING_BYTES=0, STREAMING_ROW_BYTES=64)


def preferring(strategy):
    """Takes `strategy` wherever it is allowed."""
    modelled = costs.strategy_costs

    def biased(*arguments):
        return {each: cost * (1 if each is strategy else 1e6) for each, cost in modelled(*arguments).items()}

    return retuned(costs, strategy_costs=biased)
