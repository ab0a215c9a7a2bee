"""Runs every benchmark, and writes docs/performance.md with its chart. Or only some sections of that page."""

import argparse
import inspect
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import distributions as installed
from pathlib import Path

import jitresample as jr

from . import (
    chart,
    cluster,
    costs,
    interop,
    jobs,
    loader,
    orders,
    ours,
    outputs,
    processors,
    rasters,
    rivals,
    rows,
    scans,
    startup,
    streams,
    sweep,
)
from .contest import CLOSE, DIFFERS, NEAR_STREAM, TIE, Settings
from .problems import workloads
from .process import all_threads, cpu_name, run_fresh
from .rivals.native import CHECKOUT
from .tables import Table, times

SECONDS = 0.4
BRIEF_SECONDS = 0.2
#: The distributions that single sections are timed against.
SECTION_RIVALS = ("scipy", "SimpleITK", "rasterio", "transformers")

METHOD = f"""\
- A ratio is the time of that row's fastest rival over ours, so above 1x is a win. Means are geometric. The
  oneDNN column is oneDNN's time over ours.
- Every result is first checked against the float64 reference: ours to its documented bounds, a rival's
  loosely enough to allow its own tie, edge and rounding rules. A rival that refuses a row or fails the
  check sits it out.
- Contestants take turns in one process, in shuffled order, and medians are compared. A turn is untimed
  calls, then as many timed ones. With threads, it starts once the last contestant's workers are asleep.
  A short race that ends within {CLOSE}x, either way, is run again for longer.
- Each rival has its plan made beforehand and runs in its own layout. Where it has several forms, the
  fastest counts. All read and write the same 64-byte aligned arrays where they accept arrays. With glibc,
  all memory comes from one heap that asks for huge pages and is never returned to the system.
- "Stream" is NumPy reading the needed input once and filling the output once, on one thread. It stands for
  the memory limit, which non-temporal stores can beat. A row is marked "stream" when we and the fastest
  rival are both within {NEAR_STREAM}x of it; there, {TIE}x to 1x is a tie.
- Halide is compiled for each row's exact sizes and strides, under up to three schedules written for this
  benchmark. It runs nearest and linear without antialias. zimg, libyuv and Pillow have no threads.
- Held to AVX2 are jitresample, oneDNN, Halide, zimg, PyTorch, OpenCV and OpenVINO. The other rivals choose for
  themselves.

To repeat it:

```sh
{rivals.INSTALL}
python -m bench.report            # this page
python -m bench.report streams    # one section of it
python -m bench.against HEAD^     # the workloads and the first compile, in turn with another commit
python -m bench unet              # some rows; --help lists the other commands
```"""


def default_isa():
    return ours.describe(workloads()[0]).create().isa


def machine():
    versions = [f"{name} {rivals.version(name)}" for name in rivals.RIVALS]
    versions += [f"{each.name} {each.version}" for name in SECTION_RIVALS for each in installed(name=name)]
    return (
        f"Measured on {cpu_name()} with {all_threads()} threads and the `{default_isa()}` kernels, under "
        f"{platform.system()} and Python {platform.python_version()}. Rivals: {', '.join(versions)}."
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
    rows_of = {}
    for outcome in outcomes:
        for name, reason in outcome.sat_out.items():
            if reason == DIFFERS:
                rows_of.setdefault(name, []).append(outcome.problem.name.split()[0])
    listed = "; ".join(f"{name} on {', '.join(names)}" for name, names in rows_of.items())
    return [f"Left out, because the result differs from the reference: {listed}."] if listed else []


def sse41_section():
    if "sse41" not in jr.available_isas():
        return ["This CPU has no SSE4.1."]
    # oneDNN takes an ISA limit only before its first primitive.
    settings = Settings(isa="sse41", rivals=("onednn",), seconds=BRIEF_SECONDS)
    outcomes, _, means = run_fresh(measure, workloads(["core"]), settings)
    return [means, losses(outcomes)]


def sweep_section():
    swept, _, means = measure(sweep.problems(), Settings(seconds=sweep.SECONDS))
    return [sweep.__doc__.strip(), sweep.verdict(swept), means, losses(swept), *disagreements(swept)]


def free_threads_section():
    command = [CHECKOUT / "scripts/platform", "3.14t", "python", "-m", "bench.free_threads"]
    return [subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout]


#: What follows the workloads: by name, a heading and what makes the paragraphs below it.
SECTIONS = {
    "sse41": ("Against oneDNN, both held to SSE4.1", sse41_section),
    "sweep": ("Other problems", sweep_section),
    "orders": ("Fortran order", lambda: [orders.__doc__.strip(), orders.run()]),
    "streams": ("Streams of new shapes", lambda: [streams.__doc__.strip(), streams.run()]),
    "loader": (
        "Data loader",
        lambda: [
            loader.__doc__.strip(),
            loader.run(),
            inspect.getdoc(loader.data_loader),
            loader.data_loader(),
            loader.small_images.__doc__,
            loader.small_images(),
        ],
    ),
    "interop": ("Drop-in functions", lambda: [interop.__doc__, interop.run()]),
    "jobs": ("Feeding a model", lambda: [jobs.__doc__.strip(), jobs.run()]),
    "outputs": ("Reading a model's output", lambda: [outputs.__doc__, outputs.run()]),
    "scans": ("Scans against SciPy", lambda: [scans.__doc__.strip(), scans.run()]),
    "rasters": ("Label maps and rasters", lambda: [rasters.__doc__.strip(), rasters.run()]),
    "cluster": ("A volume larger than memory", lambda: [cluster.__doc__.strip(), cluster.run_apart()]),
    "processors": ("Around a model", lambda: [processors.__doc__.strip(), processors.run()]),
    "free_threads": ("Free-threaded Python", free_threads_section),
    "startup": ("Start-up", lambda: [startup.__doc__, startup.run()]),
    "costs": ("Other costs", lambda: [part for pair in costs.run().items() for part in pair]),
    "method": ("Method", lambda: [METHOD]),
}


def side_by_side(runs):
    """Each group's mean in each of `runs`, which are outcomes by heading."""
    table = Table({"Group": "<9"} | {heading: f">{len(heading)}" for heading in runs})
    groups = [rows.by_group(outcomes) for outcomes in runs.values()]
    for group in groups[0]:
        table.add(group, *(times(rows.mean_ratio(each[group])) for each in groups))
    table.add("worst row", *(times(min(rows.ratios(outcomes))) for outcomes in runs.values()))
    return table


def workloads_section(folder):
    """The top of the page. It also draws the chart."""
    settings = {"One thread": Settings(seconds=SECONDS), "All threads": Settings(all_threads(), seconds=BRIEF_SECONDS)}
    if default_isa() == "avx512":
        settings["One thread, held to AVX2"] = Settings(isa="avx2", seconds=BRIEF_SECONDS)
    runs, details = {}, []
    for heading, each in settings.items():
        # A rival takes an ISA limit only when it is loaded.
        runs[heading], table, means = run_fresh(measure, workloads(), each)
        details += [f"## {heading}", means, losses(runs[heading]), "All rows:", table, *disagreements(runs[heading])]
    single, threaded, *_ = runs.values()
    headline = (
        f"Over {len(single)} workloads, jitresample runs at {times(rows.mean_ratio(single))} the speed "
        f"of each row's fastest rival on one thread, and {times(rows.mean_ratio(threaded))} on all "
        f"threads. On one thread it runs at {times(rows.mean_ratio(single, 'onednn'))} the speed of "
        f"oneDNN, over the {len(rows.ratios(single, 'onednn'))} rows that oneDNN offers."
    )
    chart.draw(folder / "performance.png", single, threaded, cpu_name())
    picture = "![Speed over the fastest rival, by row](performance.png)"
    return ["# Performance", headline, side_by_side(runs), machine(), picture, *details]


def paragraphs(parts):
    return "\n\n".join(str(part).strip() for part in parts)


def write(folder, names):
    """Measures the named sections, and keeps the others as the page has them."""
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / "performance.md"
    headings = "|".join(re.escape(heading) for heading, _ in SECTIONS.values())
    top, *rest = re.split(f"^## ({headings})$", page.read_text() if page.exists() else "", flags=re.MULTILINE)
    bodies = dict(zip(rest[::2], rest[1::2], strict=True))
    if "workloads" in names:
        top = paragraphs(workloads_section(folder))
    parts = [top]
    for name, (heading, section) in SECTIONS.items():
        if name in names:
            # The top of the page names one machine, and a section from another must say so.
            bodies[heading] = paragraphs(section() + [machine()] * (name != "method" and machine() not in top))
        if heading in bodies:
            parts += [f"## {heading}", bodies[heading]]
    page.write_text(paragraphs(parts).strip() + "\n")


if __name__ == "__main__":
    every = ["workloads", *SECTIONS]
    parser = argparse.ArgumentParser("python -m bench.report", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(every)} (default: all)")
    parser.add_argument("--output", type=Path, default=CHECKOUT / "docs", metavar="FOLDER", help="(default: docs)")
    parser.add_argument("--allow-missing", action="store_true", help="go on without rivals that are not installed")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(every):
        parser.error(f"no section is named {' or '.join(sorted(unknown))}")
    missing = [name for name in rivals.RIVALS if rivals.version(name) == rivals.MISSING]
    if missing and not arguments.allow_missing:
        sys.exit(f"The page is against the whole field, which lacks {', '.join(missing)} here:\n{rivals.INSTALL}")
    for name in arguments.sections or every:
        start = time.monotonic()
        write(arguments.output, [name])
        print(f"\nWrote {name} in {time.monotonic() - start:.0f} s")
