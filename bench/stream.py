"""The memory limit: NumPy reads the needed input once and fills the output once, on one thread."""

import numpy as np

from tests.reference.resampling import axis_taps

from .cases import aligned

# A normal number in every float type.
FILLER = 0x3C00_3C00_3C00_3C00


def _needed_share(problem):
    """A shrink without antialias skips whole rows. Within a row it touches nearly every cache line."""
    share = 1.0
    if problem.op in ("resample", "preprocess"):
        for size_in, size_out in zip(problem.src[2:-1], problem.dst[:-1], strict=True):
            indices, weights = axis_taps(size_in, size_out, problem.algorithm, antialias=problem.antialias)
            share *= len(np.unique(indices[weights != 0])) / size_in
    return share


def _words(array, share=1.0):
    """The array's first `share` as 64-bit words, which NumPy fills faster than memset fills bytes."""
    count = int(array.nbytes * share) // 8
    return array.reshape(-1).view(np.uint8)[: 8 * count].view(np.uint64)


def call(case):
    problem = case.problem
    reads = [_words(case.input, _needed_share(problem))]
    # A sum reads and writes its output in one pass.
    updates, writes = ([_words(case.output)], []) if ("sum",) in problem.chain else ([], [_words(case.output)])
    if problem.op.startswith(("grid_sample", "remap")):
        reads.append(_words(case.grid))
    if problem.op == "grid_sample_backward":
        reads.append(_words(case.src))
        writes.append(_words(aligned(case.grid)))

    def run():
        for array in reads:
            array.view(np.uint8).max(initial=0)
        for array in updates:
            array |= 0
        for array in writes:
            array.fill(FILLER)

    return run
