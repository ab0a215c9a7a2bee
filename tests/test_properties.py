"""Whole problems from seeds: every rank, type, layout, stride, post-op and ISA, against protected pages."""

import pytest

from tests.problems import Problem


@pytest.mark.parametrize("seed", [*range(150), *(pytest.param(s, marks=pytest.mark.slow) for s in range(150, 600))])
def test_a_random_problem_keeps_the_accuracy_rules(seed):
    for repeat in range(3):
        Problem.draw(seed, repeat).check()
