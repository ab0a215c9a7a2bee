"""jitresample's adapter. `jr` is the package, or that of another commit."""

from functools import partial

import jitresample

from .cases import MEAN, STD, Form, aligned


def describe(problem, jr=jitresample):
    """The forward descriptor."""
    src, dst = (jr.MemoryDesc(dims, problem.dtype, problem.layout) for dims in (problem.src, problem.dst_dims))
    match problem.op.removesuffix("_backward"):
        case "resample":
            post_ops = [jr.Sum() if kind == "sum" else jr.Eltwise(*rest) for kind, *rest in problem.chain]
            return jr.ResamplingDesc(src, dst, problem.algorithm, antialias=problem.antialias, post_ops=post_ops)
        case "eltwise":
            return jr.EltwiseDesc(src, problem.algorithm)
        case "grid_sample":
            return jr.GridSampleDesc(src, dst, problem.algorithm)
        case "remap":
            return jr.RemapDesc(src, dst, problem.algorithm, border="constant")
        case "warp_affine":
            return jr.WarpDesc(src, dst, problem.algorithm)
    raise ValueError(f"unknown op {problem.op}")


def form(case, settings, jr=jitresample):
    problem = case.problem
    if problem.op == "preprocess":
        # One-call functions take the ISA from the environment, where `Settings.apply` has put it.
        options = {"antialias": problem.antialias, "scale": 1, "mean": MEAN.tolist(), "std": STD.tolist()}
        preprocess = partial(jr.preprocess, out=case.output, threads=settings.threads, **options)
        return Form(partial(preprocess, case.input, problem.dst, problem.algorithm))

    desc = describe(problem, jr)
    if problem.op.endswith("backward"):
        desc = desc.backward()
    execute = desc.create(isa=settings.isa, threads=settings.threads).execute
    if problem.op == "grid_sample_backward":
        diff_grid = aligned(0 * case.grid)
        run = partial(execute, case.input, case.src, case.grid, case.output, diff_grid)
        return Form(run, lambda _: [case.logical(case.output), diff_grid])
    positions = {"grid_sample": ["grid"], "remap": ["map_xy"], "warp_affine": ["matrix"]}.get(problem.op, [])
    return Form(partial(execute, case.input, *(getattr(case, name) for name in positions), case.output))
