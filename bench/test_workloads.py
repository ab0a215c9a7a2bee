"""The workloads as pytest-benchmark runs, on one thread. `python -m bench` gives the ratios."""

import pytest

from .cases import Case
from .contest import Settings, our_call
from .problems import workloads


@pytest.mark.benchmark(max_time=0.25)
@pytest.mark.parametrize("problem", workloads(), ids=lambda problem: f"{problem.group}-{problem.name}")
def test_workload(benchmark, problem):
    settings = Settings()
    settings.apply()
    benchmark.group = problem.group
    benchmark(our_call(Case(problem), settings))
