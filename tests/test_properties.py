"""Whole problems from seeds: every rank, type, layout, stride, post-op and ISA, against protected pages."""

import pytest

from jitresample.model.specs import Strategy
from tests.problems import Problem
from tests.tuning import as_if_large, preferring


@pytest.mark.parametrize("seed", [*range(150), *(pytest.param(s, marks=pytest.mark.slow) for s in range(150, 600))])
def test_a_random_problem_keeps_the_accuracy_rules(seed):
    for repeat in range(3):
        Problem.draw(seed, repeat).check()


@pytest.mark.parametrize(
    "seed", [*range(600, 632), *(pytest.param(s, marks=pytest.mark.slow) for s in range(632, 800))]
)
def test_any_strategy_keeps_them_with_tiles_and_streaming(seed):
    with as_if_large(), preferring(list(Strategy)[seed % len(Strategy)]):
        for repeat in range(2):
            Problem.draw(seed, repeat).check()
