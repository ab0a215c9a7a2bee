"""The B-spline prefilter, on the ISAs that the host may lack."""

import numpy as np
import pytest

from jitresample.functional.coefficients import coefficients
from jitresample.model.borders import Border
from jitresample.model.prefilter import Prefilter
from jitresample.specs.prefilter import Way
from tests.guards import guarded_copy

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_every_way_gives_the_bits_of_the_host(request, isa, dtype):
    rng = np.random.default_rng(0)
    problems = [
        (guarded_copy(rng.uniform(0, 255, shape).astype(dtype)), Prefilter(5, border, (9.0,)), axes)
        for shape, border, axes in [
            ((9, 21, 3), Border.CONSTANT, (0, 1)),
            ((50, 3), Border.WRAP, (0, 1)),
            ((523,), Border.REFLECT, (0,)),
        ]
    ]
    expected = [coefficients(*problem).tobytes() for problem in problems]
    tasks = request.getfixturevalue("tasks")
    assert [coefficients(*problem).tobytes() for problem in problems] == expected
    assert {each.way for task in tasks for each in task.arguments.passes[: task.arguments.pass_count]} == set(Way)
