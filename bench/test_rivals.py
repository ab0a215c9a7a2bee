"""Every form of the specialists does the job, where they are installed: one that failed would quietly sit out."""

import itertools

import pytest

from . import rivals
from .cases import Case
from .contest import Settings
from .problems import Problem
from .process import run_fresh

IMAGE, FEATURES = (1, 3, 36, 52), (2, 21, 18, 20)
PROBLEMS = {
    "halide": [
        Problem("resample", IMAGE, (72, 104)),
        Problem("resample", IMAGE, (18, 26), "u16", "nspc"),
        Problem("resample", IMAGE, (50, 37), "u8", "nspc"),
        Problem("resample", FEATURES, (36, 40), "bf16", "blocked8"),
        Problem("resample", FEATURES, (36, 40), "f32", "nspc", "nearest", post_ops="sum+relu"),
        Problem("resample", FEATURES, (45, 50), post_ops="tanh"),
        Problem("resample", (1, 2, 9, 10, 11), (20, 7, 33), "s16"),
        Problem("resample", (2, 3, 100), (250,), "f64"),
        Problem("preprocess", IMAGE, (20, 26), "u8", "nspc"),
    ],
    "zimg": [
        Problem("resample", IMAGE, (72, 128), "u8"),
        Problem("resample", IMAGE, (20, 23), "f32", algorithm="cubic", antialias=True),
        Problem("resample", IMAGE, (20, 23), "u16", algorithm="lanczos", antialias=True),
        Problem("resample", (2, 3, 100), (250,), "f16"),
    ],
    "libyuv": [
        Problem("resample", IMAGE, (72, 104), "u8"),
        Problem("resample", IMAGE, (18, 26), "u16"),
        Problem("resample", IMAGE, (9, 13), "u8", algorithm="area"),
        Problem("resample", (1, 4, 36, 52), (20, 31), "u8", "nspc"),
    ],
    "openvino": [
        Problem("resample", IMAGE, (50, 37), algorithm="cubic"),
        Problem("resample", FEATURES, (36, 40), "bf16", "nspc"),
        Problem("resample", FEATURES, (36, 40), "f32", "nspc", "nearest", post_ops="sum+relu"),
        Problem("preprocess", IMAGE, (20, 26), "u8", "nspc"),
        Problem("grid_sample", IMAGE, (30, 40)),
    ],
}


def failures(name):
    """The problems that the rival refuses or gets wrong; None if it is not installed."""
    if rivals.version(name) == rivals.MISSING:
        return None
    failed = []
    for problem, threads in itertools.product(PROBLEMS[name], [1, 2]):
        case = Case(problem)
        forms = list(rivals.adapter(name).forms(case, Settings(threads)))
        if not (forms and all(case.does_the_job(form) for form in forms)):
            failed.append(f"{problem} on {threads} threads")
    return failed


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_form_does_the_job(name):
    # This process has loaded NumPy, which shuts zimg out.
    failed = run_fresh(failures, name)
    if failed is None:
        pytest.skip(f"{name} is not installed")
    assert failed == []
