"""Gives each run a kernel cache of its own, a count of its skips, and under CI a ban on skipping for want of a tool."""

import os
import re
import sys
import tempfile
from collections import Counter

import pytest

_IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")
# cpufeature has wheels for few platforms.
_MISSING = re.compile("could not import|(?<!cpufeature is )not installed")


def pytest_configure(config):
    if sys.platform == "darwin":
        import llvmlite.binding as llvm

        # The tests read NEON assembly in Arm's notation, not in Apple's.
        llvm.set_option("", "--aarch64-neon-syntax=generic")
    # Workers and child processes inherit the variable, so the run compiles each kernel about once.
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="jitresample-tests-")
        config.add_cleanup(cache.cleanup)
        os.environ["JITRESAMPLE_CACHE_DIR"] = cache.name


def _fail_instead(report):
    report.outcome, report.longrepr = "failed", f"CI must not skip this: {report.longrepr[-1]}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    skipped_in_ci = _IN_CI and report.skipped and not hasattr(report, "wasxfail")
    if skipped_in_ci and (item.get_closest_marker("rivals") or _MISSING.search(report.longrepr[-1])):
        _fail_instead(report)
    return report


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(each.longrepr[-1].removeprefix("Skipped: ") for each in terminalreporter.stats.get("skipped", []))
    if reasons:
        terminalreporter.section("skips by reason")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5}  {reason}")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """A whole module may skip only in a run that leaves the rivals out anyway."""
    report = yield
    if _IN_CI and report.skipped and "not rivals" not in collector.config.option.markexpr:
        _fail_instead(report)
    return report
