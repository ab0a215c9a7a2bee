"""What the benchmarks time is right. With `--benchmark-disable`, as in CI, nothing is timed."""

import numpy as np
import pytest

from . import orders, ours, processors, report, streams, sweep
from .cases import Case, Form
from .contest import Outcome, Settings
from .problems import Problem, workloads
from .process import settle_heap


@pytest.mark.benchmark(max_time=0.25)
@pytest.mark.parametrize("problem", workloads(), ids=lambda problem: f"{problem.group}-{problem.name}")
def test_workload(benchmark, problem):
    if benchmark.enabled:
        settle_heap()
    case = Case(problem)
    form = ours.form(case, Settings())
    case.assert_accurate(form)
    benchmark.group = problem.group
    benchmark(form.run)


@pytest.mark.parametrize("op", ["resample", "resample_backward", "grid_sample", "warp_affine"])
def test_one_wrong_output_fails_a_row(op):
    case = Case(Problem(op, (1, 2, 20, 24), (30, 32)))
    form = ours.form(case, Settings())

    def nearly():
        form.run()
        case.output[0, 1, 9, 9] += 0.1

    case.assert_accurate(form)
    with pytest.raises(AssertionError):
        case.assert_accurate(Form(nearly))


@pytest.mark.rivals
@pytest.mark.parametrize("name", streams.STREAMS)
def test_a_stream_agrees_with_its_rival_and_a_shifted_result_does_not(name):
    for call, rival in streams.calls(name, 2, seed=0):
        streams.check(name, call, rival)
    with pytest.raises(AssertionError, match="differs"):
        streams.check(name, lambda: np.roll(np.asarray(call()), 3), rival)


@pytest.mark.rivals
@pytest.mark.slow
def test_what_surrounds_a_model_agrees_with_the_originals(monkeypatch):
    pytest.importorskip("transformers")
    for name, value in {"SECONDS": 0, "CHECKED_CALLS": 1, "TIMED_CALLS": 1}.items():
        monkeypatch.setattr(processors, name, value)
    assert all(min(row[1:]) > 0 for rows in processors.GROUPS.values() for row in rows())


def test_writing_one_section_of_the_report_keeps_the_others(tmp_path):
    page = tmp_path / "performance.md"
    kept = "# Performance\n\n## One thread\n\nRows.\n\n## Data loader\n\nCrops.\n\n## Method\n\n"
    page.write_text(kept + "Outdated.\n")
    report.write(tmp_path, ["method"])
    assert page.read_text() == f"{kept}{report.METHOD}\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "is_tie"), [(1.25, 1.2, True), (1.25, 1.1, False), (1.35, 1.3, False), (1.1, 1.2, False)]
)
def test_a_tie_is_a_narrow_loss_at_the_memory_limit(ours, theirs, is_tie):
    assert Outcome(workloads()[0], ours, stream=1.0, rivals={"halide": theirs}).is_tie == is_tie


def test_the_sweep_repeats_and_its_shrinks_are_exact():
    drawn = sweep.problems()
    assert drawn == sweep.problems() != sweep.problems(seed=1)
    shrinks = [problem for problem in drawn if problem.group == "halves-quarters"]
    ratios = {(each.dtype, *np.divide(each.src[2:], each.dst)) for each in shrinks}
    assert ratios == {(dtype, ratio, ratio) for dtype in ("u8", "u16", "f32") for ratio in (2, 4)}


@pytest.mark.parametrize("row", orders.ROWS, ids=str)
def test_both_orders_of_a_source_give_the_same_resize(row):
    usual, *others = (call().astype(np.float64) for call in orders.calls(*row).values())
    for other in others:
        np.testing.assert_allclose(other, usual, atol=1e-4 if row[3].startswith("f") else 1)
