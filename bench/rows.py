"""Runs a list of problems, and prints their ratios. The workloads and the sweep share it."""

import argparse
import dataclasses
import json
from pathlib import Path
from statistics import geometric_mean

from .contest import Outcome, Settings, contest
from .process import all_threads
from .rivals import INSTALL, RIVALS
from .tables import Table, microseconds, times

TIME_COLUMNS = {
    "Ours, us": ">9",
    "Fastest rival": "<13",
    "Its us": ">8",
    "Ratio": ">7",
    "oneDNN": ">8",
    "Stream, us": ">10",
    "Bound": "<11",
}


def new_table(problems):
    return Table({"Row": f"<{max(len(problem.name) for problem in problems)}"} | TIME_COLUMNS)


def cells(outcome):
    return (
        outcome.problem.name,
        "FAILED" if outcome.failure else microseconds(outcome.ours),
        outcome.fastest or "-",
        microseconds(outcome.rivals.get(outcome.fastest)),
        times(outcome.ratio()),
        times(outcome.ratio("onednn")),
        microseconds(outcome.stream),
        "stream, tie" if outcome.is_tie else "stream" * outcome.is_memory_bound,
    )


def run(problems, settings, *, verbose=False):
    """`(outcomes, their table)`."""
    table, outcomes = new_table(problems), []
    for problem in problems:
        outcome = contest(problem, settings)
        outcomes.append(outcome)
        table.add(*cells(outcome))
        if outcome.failure:
            print(f"    {outcome.failure}")
        if verbose:
            print("    " + ", ".join(f"{name} {microseconds(time)}" for name, time in outcome.rivals.items()))
            for name, reason in outcome.sat_out.items():
                print(f"    {name} sits out: {reason}")
    missing = {name: why for outcome in outcomes for name, why in outcome.missing.items()}
    for name, reason in missing.items():
        print(f"Missing rival {name}: {reason}")
    if missing:
        print(f"So these ratios are not against the whole field. To install it:\n{INSTALL}")
    return outcomes, table


def ratios(outcomes, rival=None):
    return [ratio for outcome in outcomes if (ratio := outcome.ratio(rival))]


def losses(outcomes):
    """Those in which a rival is at least as fast, worst first."""
    return sorted((outcome for outcome in outcomes if 0 < (outcome.ratio() or 0) <= 1), key=Outcome.ratio)


def mean_ratio(outcomes, rival=None):
    values = ratios(outcomes, rival)
    return geometric_mean(values) if values else None


def by_group(outcomes):
    groups = {}
    for outcome in outcomes:
        groups.setdefault(outcome.problem.group, []).append(outcome)
    return groups | {"all": outcomes}


def summarise(outcomes):
    """The table of geometric means, by group and over all the rows that have a ratio."""
    columns = {"Group": "<20", "Rows": ">4", "Ahead": ">5", "Tied": ">4", "Mean": ">7", "Worst": ">7", "oneDNN": ">8"}
    table = Table(columns | {"Ours over stream": ">16"})
    for group, members in by_group(outcomes).items():
        values = ratios(members)
        counts = len(values), sum(ratio > 1 for ratio in values), sum(member.is_tie for member in members)
        means = mean_ratio(members), min(values, default=None), mean_ratio(members, "onednn")
        over_stream = [member.ours / member.stream for member in members if member.ours and member.stream]
        table.add(group, *counts, *map(times, means), times(geometric_mean(over_stream) if over_stream else None))
    return table


def _threads(text):
    return all_threads() if text == "all" else int(text)


def _rivals(text):
    names = tuple(filter(None, text.split(",")))
    if unknown := set(names) - set(RIVALS):
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: choose from {', '.join(RIVALS)}")
    return names


def parser(name, description, seconds):
    """The options that `run_as_asked` reads."""
    parser = argparse.ArgumentParser(name, description=description, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--threads", type=_threads, default=1, metavar="N|all", help="for every contestant (default: 1)")
    add("--isa", help="hold jitresample, oneDNN, Halide and zimg to it; with avx2, also PyTorch, OpenCV and OpenVINO")
    add("--rivals", type=_rivals, default=tuple(RIVALS), help=f"some of {','.join(RIVALS)}")
    add("--seconds", type=float, default=seconds, help=f"timing per row (default: {seconds})")
    add("--json", type=Path, metavar="FILE", help="also write every contestant's seconds there")
    add("-v", "--verbose", action="store_true", help="show every rival's time, or why it sits out")
    return parser


def run_as_asked(problems, arguments):
    settings = Settings(arguments.threads, arguments.isa, arguments.rivals, arguments.seconds)
    outcomes, _ = run(problems, settings, verbose=arguments.verbose)
    summarise(outcomes)
    if arguments.json:
        records = [dataclasses.asdict(outcome) | {"ratio": outcome.ratio()} for outcome in outcomes]
        arguments.json.write_text(json.dumps({"settings": dataclasses.asdict(settings), "rows": records}, indent=1))
    return outcomes


def exit_status(outcomes):
    failures = sum(outcome.failure is not None for outcome in outcomes)
    return f"{failures} of {len(outcomes)} rows failed" if failures else 0
