"""The tables of resizing: the order of passes that they decide, and the memory that they take."""

import hashlib
import itertools
import tracemalloc

import numpy as np
import pytest

from jitresample.model.precision import AxisFacts, blends_height_last
from tests import reference
from tests.running import describe, plan, random, run


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_order_of_passes_is_frozen():
    axes = [AxisFacts(taps, eighths / 8, False, False, True) for taps in (1, 2, 4, 7, 30) for eighths in range(1, 40)]
    orders = [blends_height_last(*each) for each in itertools.product(axes[::80], axes, axes)]
    assert hashlib.sha256(bytes(orders)).hexdigest()[:16] == "d804ec9cca785d21"


@pytest.mark.parametrize("change", [{"is_identity": True}, {"ascends": False}])
def test_a_height_that_is_kept_or_reversed_goes_first(change):
    enlarged = AxisFacts(2, 0.25, is_identity=False, picks=False, ascends=True)
    assert blends_height_last(enlarged, enlarged, enlarged)
    assert not blends_height_last(enlarged, enlarged._replace(**change), enlarged)


def test_the_gradient_of_a_tiny_region_has_a_small_table():
    desc = describe(random((1, 1, 10_000)), (1000,), roi=(5000.25, 5000.75)).backward()
    assert peak_bytes(lambda: plan(desc)) < 2**21


@pytest.mark.parametrize(
    ("layout", "roi"),
    [
        ("ncsp", [(40.25, 41)]),
        ("nspc", [(0, 2.5), (30, 33)]),
        pytest.param("blocked8", [(2, 3), (0, 20), (68.5, 70)], marks=pytest.mark.slow),
    ],
)
def test_the_gradient_is_zero_outside_a_region(layout, roi):
    src_size, size = (12, 20, 70)[-len(roi) :], (5, 20, 37)[-len(roi) :]
    diff_dst = random((2, 3, *size))
    desc = describe(random((2, 3, *src_size)), size, layout, roi=roi).backward()
    exact = reference.resample_backward(diff_dst, src_size, roi=roi)
    np.testing.assert_allclose(run(desc, diff_dst), exact, rtol=0, atol=1e-4)
    unread = run(desc, np.full_like(diff_dst, np.nan))[exact == 0]
    assert unread.size
    assert not unread.any()
