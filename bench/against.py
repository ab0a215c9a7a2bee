"""Times the working tree in turn with another commit, on one thread. A ratio is its time over ours: above 1x is a gain.

Both packages run in one process, on the same arrays. Only start-up takes new processes.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from statistics import geometric_mean

import numpy as np

import jitresample
from tests.revisions import export

from . import costs, ours
from .cases import Case, agrees
from .contest import Settings
from .problems import workloads
from .rivals.native import CHECKOUT
from .tables import Table, microseconds, times
from .timing import race

SECONDS = 1.0
PROCESSES = 5


def import_package(tree):
    """The package in `tree`, under another name. Its modules import each other by relative names."""
    spec = importlib.util.spec_from_file_location("jitresample_then", tree / "jitresample" / "__init__.py")
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def time_row(problem, packages, settings):
    """Each package's seconds, once their results agree."""
    case = Case(problem)
    forms = [ours.form(case, settings, package) for package in packages]
    results = [[array.copy() for array in case.results_of(form)] for form in forms]
    for pair in zip(*results, strict=True):
        assert agrees(*pair, share=0.99, tolerance=1e-3), f"the results of {problem.name} differ"
    return list(race({number: form.run for number, form in enumerate(forms)}, settings.seconds).values())


def time_start_up(trees):
    """For each step, the least seconds of each tree. The import counts, since a tree may put off any part of it."""
    steps, samples = ["import and first compile", "the same from the disk cache"], [[] for _ in trees]
    for _ in range(PROCESSES):
        for tree, seconds in zip(trees, samples, strict=True):
            with tempfile.TemporaryDirectory() as cache:
                seconds.append([sum(costs.start_up(cache, tree)[1:]) for _ in steps])
    return dict(zip(steps, np.min(samples, axis=1).T, strict=True))


def run(tree, problems, settings):
    settings.apply()
    packages, groups = (import_package(tree), jitresample), {}
    table = Table({"Row": "<36", "Then, us": ">9", "Now, us": ">9", "Ratio": ">7"})

    def add(name, then, now):
        table.add(name, microseconds(then), microseconds(now), times(then / now))
        return then / now

    for problem in problems:
        ratio = add(problem.name, *time_row(problem, packages, settings))
        for group in [problem.group, *[problem.name] * ("tiny" in problem.name)]:
            groups.setdefault(group, {})[problem.name] = ratio
    for step, seconds in time_start_up((tree, CHECKOUT)).items():
        groups[step] = {step: add(step, *seconds)}

    summary = Table({"Group": "<36", "Rows": ">4", "Mean": ">7", "Worst": ">7", "Worst row": "<1"})
    for group, ratios in groups.items():
        worst = min(ratios, key=ratios.get)
        detail = (times(ratios[worst]), worst) if len(ratios) > 1 else ("", "")
        summary.add(group, len(ratios), times(geometric_mean(ratios.values())), *detail)


def main():
    parser = argparse.ArgumentParser("python -m bench.against", description=__doc__)
    parser.add_argument("revision", help="a commit, such as HEAD^")
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="a group, or part of a row's name")
    parser.add_argument("--isa", help="hold the rows of both to this ISA")
    parser.add_argument("--seconds", type=float, default=SECONDS, help=f"timing per row (default: {SECONDS})")
    arguments = parser.parse_intermixed_args()
    problems = workloads(arguments.filters)
    if not problems:
        parser.error(f"no row matches {' or '.join(arguments.filters)}")
    try:
        tree = export(arguments.revision)
    except subprocess.CalledProcessError:
        parser.error(f"{arguments.revision} is not a commit that has the package")
    run(tree, problems, Settings(isa=arguments.isa, seconds=arguments.seconds))


if __name__ == "__main__":
    main()
