"""Whole problems from seeds: every rank, type, layout, stride, post-op and ISA, against protected pages."""

from collections import Counter
from contextlib import contextmanager

import pytest

from jitresample.specs.launch import Declined
from jitresample.specs.resize.kernel import Strategy
from tests.isolation import launching
from tests.problems import Problem
from tests.running import plan
from tests.tuning import as_if_large, preferring

#: Of the random problems, at least this share can take each strategy, and this share of those can stream.
STRATEGY_SHARE, STREAMING_SHARE = 0.2, 0.05
SEEDS_PER_CASE = 400


def seeds(first, quick, slow):
    return [pytest.param(first + each, marks=[pytest.mark.slow] * (each >= quick)) for each in range(quick + slow)]


@pytest.mark.parametrize("seed", seeds(0, quick=30, slow=270))
def test_a_random_problem_keeps_the_accuracy_rules(seed):
    for repeat in range(3):
        Problem.draw(seed, repeat).check()


@contextmanager
def asking_for(strategy):
    with as_if_large(), preferring(strategy):
        yield


def outcome(task):
    return task.spec.strategy, bool(task.spec.output.streaming)


def main_task(problem):
    return plan(problem.desc, problem.isa).tasks[0]


@pytest.mark.parametrize("case", seeds(0, quick=3, slow=12))
@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("strategy", Strategy)
def test_each_strategy_keeps_them_with_short_tiles_with_and_without_streaming(strategy, streams, case):
    """Every case takes its strategy, and every second one streams."""
    with asking_for(strategy):
        drawn = map(Problem.draw, range((case + 1) * SEEDS_PER_CASE, (case + 2) * SEEDS_PER_CASE))
        problem = next(each for each in drawn if outcome(main_task(each)) == (strategy, streams))
        with launching() as tasks:
            problem.check()
    assert outcome(tasks[0]) == (strategy, streams)


@pytest.mark.parametrize("strategy", Strategy)
def test_a_strategy_is_taken_wherever_it_makes_an_offer(strategy):
    with asking_for(strategy):
        tasks = [main_task(Problem.draw(seed)) for seed in range(SEEDS_PER_CASE)]
    for task in tasks:
        offers = {way: cost for way, cost in task.offers[0].items() if not isinstance(cost, Declined)}
        # Along a row that needs no table all strategies cost the same, and the first is taken.
        is_flat = len(offers) > 1 and len(set(offers.values())) == 1
        assert (task.spec.strategy is strategy) == (strategy in offers) or is_flat
    taken = Counter(streams for chosen, streams in map(outcome, tasks) if chosen is strategy)
    assert taken.total() >= STRATEGY_SHARE * len(tasks)
    assert taken[True] >= STREAMING_SHARE * taken.total()
