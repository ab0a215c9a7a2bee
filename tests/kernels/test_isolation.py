"""No kernel leaves any of its buffers, and the guards that show it catch a buffer that is too small."""

import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.pd import scratch
from jitresample.pd.resize import weights
from jitresample.specs.arguments import Region, Table, packed
from jitresample.specs.resize.fetches import ChannelFetch
from tests import isolation
from tests.children import CHECKOUT, in_child, python_calling, run
from tests.running import assert_resized, random
from tests.systems import FAULT
from tests.tuning import PORTABLE_512, retuned

FUZZ = [sys.executable, "-m", "tests.fuzz"]


@pytest.mark.parametrize(
    ("first", "count"), [(0, 40), *[pytest.param(first, 200, marks=pytest.mark.slow) for first in (40, 240, 440)]]
)
def test_random_problems_of_every_kind_stay_inside_each_buffer(first, count):
    output = run([*FUZZ, str(count), f"--first={first}", "--repeats=2"], timeout=600)
    assert f"{count} passed, 0 failed" in output
    assert "portable512" in output
    assert count < 200 or all(f"{family} gradient" in output for family in ("resize", "sampling", "eltwise"))


def enlarge_wide_pixels(channels, at_end=True):
    src = random((1, channels, 8, 8), "u8")
    with retuned(isa=PORTABLE_512), isolation.isolated(at_end=at_end):
        result = jr.resize(np.moveaxis(src, 1, -1).copy(), (16, 16), layout="nhwc")
    assert_resized(np.moveaxis(result, -1, 1), src)


@pytest.mark.parametrize("counts", [(641,), pytest.param((129, 513, 769, 1025, 4097), marks=pytest.mark.slow)])
@in_child
def test_wide_pixels_of_bytes_stay_inside_scratch_in_512_bit_plans(counts):
    for channels in counts:
        for at_end in (False, True):
            enlarge_wide_pixels(channels, at_end)


def _make(mistake):
    patches = {
        "less slack": (ChannelFetch, "overrun", property(lambda fetch: fetch.stepping.lanes - 2)),
        "short tables": (weights, "Table", lambda values, dtype: Table(values.ravel()[:-1], dtype)),
        "short arguments": (isolation, "packed", lambda record: packed(record)[:64]),
        "late regions": (scratch, "Region", lambda offset, reach: Region(offset, range(1, reach.stop))),
    }
    with mock.patch.object(*patches[mistake]):
        enlarge_wide_pixels(641, at_end=mistake != "late regions")


@pytest.mark.slow
@pytest.mark.parametrize("mistake", ["less slack", "short tables", "short arguments", "late regions"])
def test_the_guards_catch_a_buffer_that_is_too_small(mistake):
    with subprocess.Popen(python_calling(_make, mistake), cwd=CHECKOUT, stderr=subprocess.PIPE) as child:
        said = b""
        while FAULT not in said and (line := child.stderr.readline()):
            said += line
        # A kernel has no unwind table, without which Wine may repeat the fault for ever.
        child.kill()
    assert FAULT in said, said
