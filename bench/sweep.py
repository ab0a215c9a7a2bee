"""Hunts for cliffs: seeded problems with 1 to 70 channels, widths of 5 to 4000 and ratios of 1/16 to 16; then exact
halves and quarters, odd widths, and outputs around the size of each cache.

A problem depends only on the seed, its number and those sizes, so `python -m bench.sweep 17 40:60` repeats some.
"""

import dataclasses
import math
import random
import sys

from . import edges, rows
from .problems import Problem

COUNT = 320
SPECIALIST_COUNT = 24
SECONDS = 0.06
WIDTHS = (5, 4000)
CHANNELS = (1, 70)
MAX_RATIO = 16
ELEMENTS = (4_000, 3_000_000)  # in the larger of the two arrays
CLIFF = 0.85

# Each choice and its weight.
OPS = {
    "resample": 78,
    "resample_backward": 10,
    "grid_sample": 5,
    "grid_sample_backward": 2,
    "remap": 3,
    "warp_affine": 2,
}
DTYPES = {"f32": 6, "u8": 5, "f16": 2, "bf16": 2, "f64": 1, "s32": 2, "s16": 2, "u16": 2, "s8": 2}
LAYOUTS = {"ncsp": 3, "nspc": 3, "blocked8": 1, "blocked16": 1}
RANKS = {1: 1, 2: 4, 3: 2}
FILTERS = {
    ("nearest", False): 5,
    ("linear", False): 12,
    ("cubic", False): 2,
    ("area", False): 1,
    ("linear", True): 2,
    ("cubic", True): 2,
    ("lanczos", True): 1,
}

FLOATS = ("f32", "f16", "bf16", "f64")
OPENCV_DTYPES = ("f32", "f64", "s16", "u16", "u8")
ONEDNN_DTYPES = ("f32", "s32", "s8", "u8")


def _choose(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def _log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _has_general_rival(problem):
    """Whether oneDNN, PyTorch or OpenCV offers this kind of problem on every x86 CPU."""
    dtype, is_image = problem.dtype, problem.is_plain and problem.rank == 2
    if problem.op.endswith("backward") and dtype not in FLOATS:
        return False
    if not problem.op.startswith("resample"):
        is_volume = problem.is_plain and problem.rank == 3 and problem.op.startswith("grid")
        dtypes = ("f32",) if problem.op.startswith("grid") else ("f32", "u8")
        return (
            (is_image or is_volume) and dtype in dtypes and (problem.algorithm, problem.antialias) == ("linear", False)
        )
    if problem.antialias:
        return is_image and dtype in ("f32", "f64", "u8")
    if problem.algorithm == "area":
        return is_image and dtype in OPENCV_DTYPES and problem.op == "resample" and problem.channels <= 4
    in_pytorch = problem.is_plain and dtype in FLOATS
    in_opencv = is_image and dtype in OPENCV_DTYPES
    if problem.algorithm == "cubic":
        return is_image and (in_pytorch or in_opencv)
    return in_pytorch or in_opencv or dtype in ONEDNN_DTYPES


def _has_only_specialists(problem):
    """Whether Halide or zimg offers it, and none of those does."""
    in_halide = problem.algorithm in ("nearest", "linear") and not problem.antialias
    is_planar = problem.layout == "ncsp" and problem.rank < 3
    in_zimg = problem.antialias and is_planar and problem.dtype in ("u8", "u16", "f16", "f32")
    return problem.op == "resample" and (in_halide or in_zimg) and not _has_general_rival(problem)


def _draw_kind(rng, is_general):
    """Everything but the sizes, which are drawn apart so that small ranks are not favoured."""
    op = _choose(rng, OPS) if is_general else "resample"
    algorithm, antialias = _choose(rng, FILTERS)
    while True:
        # Every filter has a rival going forward, so it keeps its share there.
        if op != "resample" or not is_general:
            algorithm, antialias = _choose(rng, FILTERS)
        channels = rng.choice([1, 2, 3, 3, 4]) if rng.random() < 0.4 else rng.randint(*CHANNELS)
        ones = (1,) * _choose(rng, RANKS)
        dims = (rng.choice([1, 1, 1, 2, 4]), channels, *ones)
        kind = Problem(op, dims, ones, _choose(rng, DTYPES), _choose(rng, LAYOUTS), algorithm, antialias)
        if (_has_general_rival if is_general else _has_only_specialists)(kind):
            return kind


def _draw_sizes(rng, kind):
    """`(source, destination)` spatial sizes. Most resizes keep the aspect, and a third have a round ratio."""
    while True:
        ratios = [_log_uniform(rng, 1 / MAX_RATIO, MAX_RATIO) for _ in kind.dst]
        if not kind.op.startswith("resample"):
            ratios = [_log_uniform(rng, 0.5, 2)] * kind.rank
        elif rng.random() < 0.3:
            ratios = [rng.choice([1 / 4, 1 / 3, 1 / 2, 3 / 2, 2, 3, 4, 8])] * kind.rank
        elif kind.algorithm == "area" or rng.random() < 0.7:
            ratios = ratios[:1] * kind.rank
        width = _log_uniform(rng, *WIDTHS)
        src = [round(width * _log_uniform(rng, 1 / 8, 2)) for _ in kind.dst[1:]] + [round(width)]
        dst = [round(size * ratio) for size, ratio in zip(src, ratios, strict=True)]
        elements = math.prod(kind.src) * max(math.prod(src), math.prod(dst))
        fits = ELEMENTS[0] <= elements <= ELEMENTS[1] and WIDTHS[0] <= dst[-1] <= WIDTHS[1]
        if fits and min(src + dst) >= 2 and src != dst:
            return tuple(src), tuple(dst)


def draw(number, seed=0):
    rng = random.Random(f"{seed}/{number}")
    kind = _draw_kind(rng, is_general=number < COUNT)
    src, dst = _draw_sizes(rng, kind)
    return dataclasses.replace(kind, src=(*kind.src[:2], *src), dst=dst, group=kind.op)


def problems(seed=0):
    drawn = [draw(number, seed) for number in range(COUNT + SPECIALIST_COUNT)]
    for group, edge in edges.GROUPS.items():
        drawn += [dataclasses.replace(problem, group=group) for problem in edge(random.Random(f"{seed}/{group}"))]
    return [dataclasses.replace(problem, name=f"{number:3} {problem}") for number, problem in enumerate(drawn)]


def verdict(outcomes):
    ratios = rows.ratios(outcomes)
    ahead, cliffs = sum(ratio > 1 for ratio in ratios), sum(ratio < CLIFF for ratio in ratios)
    ties = sum(outcome.is_tie for outcome in outcomes)
    return (
        f"Ahead on {ahead} of {len(ratios)} problems ({ahead / max(len(ratios), 1):.1%}), tied at the memory limit "
        f"on {ties}, and below {CLIFF}x on {cliffs}. Without a rival: {len(outcomes) - len(ratios)}."
    )


def _numbers(text):
    start, is_slice, stop = text.partition(":")
    return slice(int(start or 0), int(stop) if stop else None) if is_slice else slice(int(text), int(text) + 1)


def main():
    parser = rows.parser("python -m bench.sweep", __doc__, SECONDS)
    parser.add_argument("numbers", nargs="*", type=_numbers, metavar="N|START:STOP", help="(default: all)")
    parser.add_argument("--match", default="", metavar="WORDS", help='only those with all of these: "u8 odd-widths"')
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_intermixed_args()
    drawn, words = problems(arguments.seed), set(arguments.match.split())
    chosen = [problem for numbers in arguments.numbers or [slice(None)] for problem in drawn[numbers]]
    chosen = [problem for problem in chosen if words <= {problem.group, *problem.name.split()}]
    if not chosen:
        parser.error("no problem is selected")

    outcomes = rows.run_as_asked(chosen, arguments)
    print(f"\n{verdict(outcomes)}")
    if losses := rows.losses(outcomes):
        print("Behind, worst first:", *(outcome.problem.name.split()[0] for outcome in losses))
    return rows.exit_status(outcomes)


if __name__ == "__main__":
    sys.exit(main())
