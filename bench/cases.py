"""A problem's arrays, its right answer, and the checks that come before any timing."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tests import reference

ALIGNMENT = 64
MEAN = np.float32([123.675, 116.28, 103.53])
STD = np.float32([58.395, 57.12, 57.375])
SAMPLES = 20_000


class Form(NamedTuple):
    """One way for a library to run a case.

    `results` turns what `run` returned into logical arrays. Without it, the result is the case's `output`.
    """

    run: Callable
    results: Callable | None = None


def in_turn(calls):
    """One call that makes all of `calls`."""

    def run():
        for call in calls:
            call()

    return run


def aligned(array):
    """A dense copy that starts on a cache line."""
    buffer = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % ALIGNMENT
    copy = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def agrees(result, exact, *, share=0.8, tolerance=0.25, where=True):
    """Whether `share` of a sample lies within `tolerance` standard deviations of `exact`.

    The defaults let a library keep its own tie, edge and rounding rules, but not do another job.
    """
    if result.shape != exact.shape:
        return False
    sample = np.unravel_index(np.random.default_rng(0).integers(exact.size, size=SAMPLES), exact.shape)
    expected = exact[sample].astype(np.float64)
    limit = tolerance * expected.std() + (result.dtype.kind in "iu")
    is_close = np.abs(result[sample].astype(np.float64) - expected) <= limit
    counted = is_close[np.broadcast_to(where, exact.shape)[sample]]
    return counted.sum() >= share * counted.size


class Case:
    """Every contestant reads these same arrays and, if it accepts an output, writes the same one.

    `input` and `output` are in the problem's layout. In a backward problem they are the two gradients.
    """

    def __init__(self, problem):
        self.problem = problem
        self.rng = np.random.default_rng(0)
        dims = (problem.src, problem.dst_dims)
        self.input_dims, self.output_dims = dims[::-1] if problem.op.endswith("backward") else dims
        self.output_dtype, self.output_layout = problem.dtype, problem.layout
        if problem.op == "preprocess":
            self.output_dtype, self.output_layout = "f32", "ncsp"

        self.input = self._random(self.input_dims, problem.dtype, problem.layout)
        zeros = np.zeros(self.output_dims, reference.DTYPES[self.output_dtype])
        self.output = aligned(reference.to_layout(zeros, self.output_layout))
        # What a sum adds to; otherwise, what shows that a contestant wrote nothing.
        self.old_output = 0
        if ("sum",) in problem.chain:
            self.old_output = self._random(self.output_dims, self.output_dtype, self.output_layout)
        if problem.op == "grid_sample_backward":
            self.src = self._random(problem.src, problem.dtype, problem.layout)

    def _random(self, dims, dtype, layout):
        return aligned(reference.to_layout(reference.random_array(self.rng, dims, dtype), layout))

    def logical(self, array, layout=None):
        return reference.from_layout(array, layout or self.problem.layout, self.problem.channels)

    @cached_property
    def grid(self):
        """The identity with a gentle wave along the next axis, in [-1, 1]."""
        problem = self.problem
        centres = [(2 * np.arange(size) + 1) / size - 1 for size in problem.dst]
        identity = np.stack(np.meshgrid(*centres, indexing="ij")[::-1], axis=-1)
        grid = identity + 0.03 * np.sin(7 * np.roll(identity, -1, axis=-1))
        if problem.random_grid:
            grid = self.rng.uniform(-1, 1, grid.shape)
        return aligned(np.broadcast_to(grid.astype(np.float32), (problem.src[0], *grid.shape)))

    @cached_property
    def map_xy(self):
        """The grid in pixels."""
        sizes = np.float32(self.problem.src[:1:-1])
        return aligned(((self.grid + 1) * sizes - 1) / 2)

    @cached_property
    def matrix(self):
        """A turn of 15 degrees about the centre."""
        cos, sin = math.cos(math.radians(15)), math.sin(math.radians(15))
        turn = np.array([[cos, -sin], [sin, cos]])
        src_centre, dst_centre = ((np.array(dims[::-1][:2]) - 1) / 2 for dims in (self.problem.src, self.problem.dst))
        return np.column_stack([turn, src_centre - turn @ dst_centre])

    @cached_property
    def exact(self):
        """The reference's logical results."""
        problem, data = self.problem, self.logical(self.input)
        algorithm, antialias = problem.algorithm, problem.antialias
        match problem.op:
            case "resample":
                old = self.logical(self.old_output) if ("sum",) in problem.chain else None
                resized = reference.resample(data, problem.dst, algorithm, antialias=antialias)
                return [reference.apply_post_ops(resized, problem.chain, old)]
            case "resample_backward":
                return [reference.resample_backward(data, problem.src[2:], algorithm, antialias=antialias)]
            case "preprocess":
                resized = reference.resample(data, problem.dst, algorithm, antialias=antialias)
                return [(resized - MEAN[:, None, None]) / STD[:, None, None]]
            case "eltwise":
                return [reference.eltwise(data, algorithm)]
            case "grid_sample":
                return [reference.grid_sample(data, self.grid, algorithm)]
            case "grid_sample_backward":
                return reference.grid_sample_backward(data, self.logical(self.src), self.grid, algorithm)
            case "remap":
                return [reference.remap(data, self.map_xy, algorithm, border="constant")]
            case "warp_affine":
                return [reference.warp(data, self.matrix, problem.dst, algorithm)]
        raise ValueError(f"unknown op {problem.op}")

    @cached_property
    def _is_untied(self):
        """Which outputs do not depend on how nearest breaks a tie."""
        problem, untied = self.problem, True
        if (problem.op, problem.algorithm) == ("resample", "nearest"):
            for sizes in zip(problem.src[2:], problem.dst, strict=True):
                up, down = (reference.nearest_indices(*sizes, rounding=r) for r in ("half_up", "half_down"))
                untied = np.logical_and.outer(untied, up == down)
        return untied

    def results_of(self, form):
        self.output[...] = self.old_output
        returned = form.run()
        return form.results(returned) if form.results else [self.logical(self.output, self.output_layout)]

    def does_the_job(self, form):
        """The check of a rival."""
        pairs = zip(self.results_of(form), self.exact, strict=True)
        return all(agrees(result, exact, where=self._is_untied) for result, exact in pairs)

    def assert_accurate(self, form):
        """The check of jitresample: its documented bounds."""
        problem, data = self.problem, self.input
        result, *diff_grid = self.results_of(form)
        if problem.op == "eltwise":
            reference.assert_eltwise_accurate(result, self.exact[0], problem.algorithm)
            return

        wide = problem.antialias or problem.algorithm == "area"
        gain, slack = 1.0, 1e-6 * len(problem.chain)
        if not problem.op.startswith(("resample", "preprocess")):
            positions = {"remap": "map", "warp_affine": "matrix"}.get(problem.op, "grid")
            wide, slack = True, reference.position_slack(data, positions)
        if problem.op == "preprocess":
            gain, slack = 1 / STD.min(), 1e-6
        if problem.op.endswith("backward"):
            # A source pixel collects about this many outputs.
            gain = 2 * math.prod(max(1, o / i) for i, o in zip(problem.src[2:], problem.dst, strict=True))
        reference.assert_accurate(result, self.exact[0], data, wide=wide, gain=gain, slack=gain * slack)
        # The gradient of a grid jumps at whole positions, so float32 may land a few on the other side.
        assert not diff_grid or agrees(diff_grid[0], self.exact[1], share=0.99, tolerance=1e-3), "wrong diff_grid"
