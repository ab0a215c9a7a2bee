"""The sampling kernels and their gradients, on the ISAs that the host may lack."""

import json
from dataclasses import replace
from typing import get_args, get_type_hints

import numpy as np
import pytest

import jitresample as jr
from jitresample.specs.prefilter import PrefilterSpec
from jitresample.specs.sampling.fetches import AlongTaps
from jitresample.specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec, Sums
from jitresample.specs.sampling.kernel import Extension, SampleSpec
from jitresample.specs.sampling.positions import Confinement, MatrixPositions, StoredPositions, Widening
from jitresample.specs.sampling.stencils import TAPS
from tests import reference
from tests.golden.cases import DIGESTS, digests
from tests.guards import guarded_copy
from tests.kernels import test_sampling_bytes
from tests.running import plan
from tests.sampling_problems import BORDERS, Problem

from .traits import choices, covering, traits

pytestmark = pytest.mark.slow


def test_every_family_and_fetch_keeps_the_accuracy_rules(isa, tasks):
    def traits_of(problem):
        desc = problem.desc.backward() if problem.is_backward else problem.desc
        specs = [task.spec for task in plan(desc, isa).tasks]
        of_families = {(type(spec), each) for spec in specs for each in traits(spec) if "output" not in each[0]}
        return of_families | {(type(desc), problem.perspective)}

    for problem in covering(map(Problem.draw, range(400)), traits_of):
        replace(problem, isa=isa).check()

    assert choices(tasks, "") == {PrefilterSpec, SampleSpec, PositionGradientSpec, SourceGradientSpec}
    assert choices(tasks, "fetch") == {
        kind for spec in (SampleSpec, PositionGradientSpec) for kind in get_args(get_type_hints(spec)["fetch"])
    }
    assert choices(tasks, "footprints.positions") == {StoredPositions, MatrixPositions}
    assert choices(tasks, "footprints.positions.perspective") == {False, True}
    assert choices(tasks, "footprints.positions.confinement") == set(Confinement)
    assert choices(tasks, "footprints.extension") == set(Extension)
    assert choices(tasks, "footprints.stencil.algorithm") == {*TAPS, "bspline"}
    assert choices(tasks, "footprints.positions.widening") == set(Widening)
    assert choices(tasks, "reduction.votes") == choices(tasks, "reduction.marks") == {False, True}
    assert choices(tasks, "reduction.nodata_is_nan") == {False, True}
    assert choices(tasks, "footprints.positions.is_relative") == {False, True}
    assert choices(tasks, "sums") == set(Sums)
    assert choices(tasks, "src_dtype") == set(reference.DTYPES)


@pytest.mark.parametrize("name", test_sampling_bytes.CASES)
def test_bytes_are_those_of_the_host(name, request, isa):
    expected = test_sampling_bytes.sampled(name, "generic")
    request.getfixturevalue("tasks")
    np.testing.assert_array_equal(test_sampling_bytes.sampled(name, isa), expected)


def test_scans_have_the_recorded_bytes(tasks):
    assert digests("sampled_scans") == json.loads(DIGESTS.read_text())["sampled_scans"]
    assert AlongTaps in choices(tasks, "fetch")
    assert choices(tasks, "footprints.positions.widening") == set(Widening)
    for flag in ("reduction.votes", "reduction.has_nodata", "reduction.masked", "footprints.positions.is_relative"):
        assert True in choices(tasks, flag), flag


@pytest.mark.usefixtures("tasks")
@pytest.mark.parametrize(("dtype", "algorithm"), [("u8", "linear"), ("f32", "cubic"), ("u16", "nearest")])
def test_no_position_reads_outside_the_source(dtype, algorithm):
    src = guarded_copy(np.full((5, 7, 3), 9, reference.DTYPES[dtype]))
    far = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 2**63, 1e6, np.inf], np.float32)
    far.view(np.uint32)[-1] += 1  # a signalling NaN
    points = guarded_copy(np.stack(np.meshgrid(far, far), axis=-1))
    for border in BORDERS:
        result = jr.remap(src, points, algorithm, layout="hwc", border=border, fill=4)
        np.testing.assert_allclose(result, 4 if border == "constant" else 9, rtol=1e-5)
