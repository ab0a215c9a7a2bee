"""Whole problems from seeds: every rank, type, layout, stride, post-op and ISA, against protected pages."""

import pytest

from jitresample.specs.resize.kernel import Strategy
from tests.problems import Problem
from tests.tuning import as_if_large, preferring


def seeds(first, quick, slow):
    return [pytest.param(first + each, marks=[pytest.mark.slow] * (each >= quick)) for each in range(quick + slow)]


@pytest.mark.parametrize("seed", seeds(0, quick=90, slow=240))
def test_a_random_problem_keeps_the_accuracy_rules(seed):
    for repeat in range(3):
        Problem.draw(seed, repeat).check()


@pytest.mark.parametrize("seed", seeds(600, quick=24, slow=96))
def test_any_strategy_keeps_them_with_tiles_and_streaming(seed):
    with as_if_large(), preferring(list(Strategy)[seed % len(Strategy)]):
        for repeat in range(2):
            Problem.draw(seed, repeat).check()
