"""Votes, extremes and holes, on the ISAs that the host may lack."""

from dataclasses import replace

import numpy as np
import pytest

import jitresample as jr
from jitresample.specs.resize.reducers import Reduction
from jitresample.specs.resize.votes import Count, VoteSpec
from tests.running import plan, random
from tests.scan_problems import Problem, assert_right, draw_valid

from .traits import choices, covering

pytestmark = pytest.mark.slow


def traits_of(spec):
    if isinstance(spec, VoteSpec):
        count = spec.count, bool(spec.slots)
        return {(count, spec.screens), (count, bool(spec.holes)), ("labels", spec.src_dtype.size, spec.is_planar)}
    if not hasattr(spec, "reduction"):
        return set()
    kind = spec.reduction is Reduction.SUM, getattr(spec.source_stage, "refines", None)
    return {(kind, type(spec.fetch)), (kind, spec.precision), spec.reduction}


def test_every_kind_agrees_with_the_reference(isa, tasks):
    def of_problem(problem):
        return set().union(*[traits_of(task.spec) for task in plan(problem.desc, isa).tasks])

    drawn = (Problem.draw(seed, scale=0.1) for seed in range(330))
    for problem in covering((each for each in drawn if each.kind != "per axis"), of_problem):
        replace(problem, isa=isa).check()
    assert choices(tasks, "count") == set(Count)
    assert choices(tasks, "reduction") == set(Reduction) - {Reduction.VOTE}


@pytest.mark.parametrize("names", [("cubic", "area"), ("mode", "mode")])
def test_masks_are_read_and_written(isa, tasks, names):
    src = random((1, 1, 20, 77), "u8") // 50
    valid = draw_valid(np.random.default_rng(1), src.shape)
    result = jr.resize(np.ma.MaskedArray(src, ~valid), (13, 49), names, layout="nchw")
    assert_right(result.data, result.mask, src, valid, names, {})
