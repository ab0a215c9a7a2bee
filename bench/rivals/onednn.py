"""oneDNN: one primitive per case, in the case's own layout."""

from ..cases import Form
from .onednn_library import version as version
from .onednn_primitives import RESAMPLING, Memory, Primitive, hold_to_isa, set_threads


def forms(case, settings):
    problem = case.problem
    is_resampling = problem.op.startswith("resample") and problem.algorithm in RESAMPLING
    if problem.antialias or not (is_resampling or problem.op == "eltwise"):
        return
    if settings.isa:
        hold_to_isa(settings.isa)
    set_threads(settings.threads)
    source = Memory(case.input, case.input_dims, problem.layout)
    result = Memory(case.output, case.output_dims, problem.layout)
    match problem.op:
        case "resample":
            yield Form(Primitive.resampling(source, result, problem.algorithm, problem.chain).run)
        case "resample_backward":
            yield Form(Primitive.resampling_backward(source, result, problem.algorithm).run)
        case "eltwise":
            yield Form(Primitive.eltwise(source, result, problem.algorithm).run)
