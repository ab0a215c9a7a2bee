"""Runs every benchmark, and writes docs/performance.md with its chart."""

import argparse
import platform
import re
import sys
from pathlib import Path

import jitresample as jr

from . import chart, costs, interop, loader, ours, rivals, rows, sweep
from .contest import DIFFERS, Settings
from .problems import workloads
from .process import all_threads, run_fresh
from .rivals.onednn_library import CHECKOUT, INSTALL
from .tables import times

SECONDS = 0.4
BRIEF_SECONDS = 0.2

METHOD = f"""\
- A ratio is the time of that row's fastest rival over ours, so above 1x is a win. Means are geometric. The
  oneDNN column is oneDNN's time over ours.
- Every result is first checked against the float64 reference: ours to its documented bounds, a rival's
  loosely enough to allow its own tie, edge and rounding rules. A rival that refuses a row or fails the
  check sits it out.
- Contestants take turns in one process, in shuffled order, and medians are compared. A turn is untimed
  calls, then as many timed ones. With threads, it starts once the last contestant's workers are asleep.
- Each rival has its plan made beforehand and runs in its own layout. Where it has several forms, the
  fastest counts. All read and write the same 64-byte aligned arrays where they accept arrays. With glibc,
  all memory comes from one heap that asks for huge pages and is never returned to the system.
- "Stream" is NumPy reading the needed input once and filling the output once, on one thread. It stands for
  the memory limit, which non-temporal stores can beat.

To repeat it:

```sh
pip install -e ".[rivals]"
{INSTALL}
python -m bench.report     # this page
python -m bench unet       # some rows; --help lists the other commands
```"""


def cpu_name():
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return found[1] if found else platform.processor() or platform.machine()


def machine():
    isa = ours.describe(workloads()[0]).create().isa
    versions = ", ".join(f"{name} {rivals.version(name)}" for name in rivals.RIVALS)
    return (
        f"Measured on {cpu_name()} with {all_threads()} threads and the `{isa}` kernels, under "
        f"{platform.system()} and Python {platform.python_version()}. Rivals: {versions}."
    )


def measure(problems, settings):
    """`(outcomes, table of rows, table of means)`. A wrong result stops the report."""
    outcomes, table = rows.run(problems, settings)
    if status := rows.exit_status(outcomes):
        sys.exit(status)
    return outcomes, table, rows.summarise(outcomes)


def losses(outcomes):
    behind = rows.losses(outcomes)
    if not behind:
        return "No rival is faster on any row."
    table = rows.new_table([outcome.problem for outcome in behind])
    for outcome in behind:
        table.add(*rows.cells(outcome))
    return f"A rival is faster on {len(behind)} of {len(outcomes)}:\n\n{table}"


def disagreements(outcomes):
    pairs = [
        f"{name} on {outcome.problem.name}"
        for outcome in outcomes
        for name, reason in outcome.sat_out.items()
        if reason == DIFFERS
    ]
    return [f"Left out, because the result differs from the reference: {', '.join(pairs)}."] if pairs else []


def sse41_section():
    if "sse41" not in jr.available_isas():
        return []
    # oneDNN takes an ISA limit only before its first primitive.
    settings = Settings(isa="sse41", rivals=("onednn",), seconds=BRIEF_SECONDS)
    outcomes, _, means = run_fresh(measure, workloads(["core"]), settings)
    return ["## Against oneDNN, both held to SSE4.1", means, losses(outcomes)]


def write(folder):
    single, single_table, single_means = measure(workloads(), Settings(seconds=SECONDS))
    threaded, threaded_table, threaded_means = measure(workloads(), Settings(all_threads(), seconds=BRIEF_SECONDS))
    problems = [sweep.draw(number) for number in range(sweep.COUNT)]
    swept, _, swept_means = measure(problems, Settings(seconds=sweep.SECONDS))
    headline = (
        f"Over {len(single)} workloads, jitresample runs at {times(rows.mean_ratio(single))} the speed "
        f"of each row's fastest rival on one thread, and {times(rows.mean_ratio(threaded))} on all "
        f"threads. On one thread it runs at {times(rows.mean_ratio(single, 'onednn'))} the speed of "
        f"oneDNN, over the {len(rows.ratios(single, 'onednn'))} rows that oneDNN offers."
    )
    sections = [
        ["# Performance", headline, machine(), "![Speed over the fastest rival, by row](performance.png)"],
        ["## One thread", single_means, losses(single), "All rows:", single_table, *disagreements(single)],
        ["## All threads", threaded_means, losses(threaded), "All rows:", threaded_table],
        sse41_section(),
        ["## Other problems", sweep.__doc__.strip(), sweep.verdict(swept), swept_means, losses(swept)],
        ["## Data loader", loader.__doc__.strip(), loader.run()],
        ["## Drop-in functions", interop.__doc__, interop.run()],
        ["## Other costs", *(part for pair in costs.run().items() for part in pair)],
        ["## Method", METHOD],
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "performance.md").write_text("\n\n".join(str(part) for parts in sections for part in parts) + "\n")
    chart.draw(folder / "performance.png", single, threaded, cpu_name())


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.report", description=__doc__)
    parser.add_argument("--output", type=Path, default=CHECKOUT / "docs", metavar="FOLDER", help="(default: docs)")
    write(parser.parse_args().output)
