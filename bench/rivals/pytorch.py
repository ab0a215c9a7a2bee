"""PyTorch: its operators called directly, with `out=` and real channels-last strides."""

from functools import partial

import numpy as np

from tests.reference import DTYPES

from ..cases import MEAN, STD, Form, aligned

OPERATORS = {
    ("nearest", False): {
        1: "_upsample_nearest_exact1d",
        2: "_upsample_nearest_exact2d",
        3: "_upsample_nearest_exact3d",
    },
    ("linear", False): {1: "upsample_linear1d", 2: "upsample_bilinear2d", 3: "upsample_trilinear3d"},
    ("cubic", False): {2: "upsample_bicubic2d"},
    ("linear", True): {2: "_upsample_bilinear2d_aa"},
    ("cubic", True): {2: "_upsample_bicubic2d_aa"},
    ("lanczos", True): {2: "_upsample_lanczos2d_aa"},
}
SAMPLING_MODES = {"linear": 0, "nearest": 1, "cubic": 2}
ZERO_PADDING = 0


def forms(case, settings):
    problem = case.problem
    if not problem.is_plain or problem.op == "warp_affine" or (problem.op, problem.dtype) == ("remap", "u8"):
        return
    import torch

    torch.set_num_threads(settings.threads)
    source = _tensor(torch, case.input, problem.layout)
    result = _tensor(torch, case.output, case.output_layout)
    match problem.op:
        case "eltwise":
            yield Form(partial(getattr(torch, problem.algorithm), source, out=result))
        case "resample" | "resample_backward" | "preprocess":
            operators = OPERATORS.get((problem.algorithm, problem.antialias), {})
            if problem.rank in operators:
                yield _resizing(torch, case, operators[problem.rank], source, result)
            if problem.rank == 1 and 2 in operators:
                # Only the 2D operators take u8 and have channels-last kernels.
                yield _resizing(torch, case, operators[2], source.unsqueeze(2), result.unsqueeze(2))
        case _:
            yield _sampling(torch, case, source)


def _tensor(torch, array, layout):
    """The `(N, C, *spatial)` tensor on the array's memory."""
    if array.dtype == DTYPES["bf16"]:
        tensor = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    else:
        tensor = torch.from_numpy(array)
    return tensor.movedim(-1, 1) if layout == "nspc" else tensor


def _resizing(torch, case, operator, source, result):
    problem = case.problem
    align_corners = () if problem.algorithm == "nearest" else (False,)
    if problem.op == "resample_backward":
        backward = getattr(torch.ops.aten, f"{operator}_backward").grad_input
        return Form(partial(backward, source, source.shape[2:], result.shape, *align_corners, grad_input=result))

    resize = partial(getattr(torch._C._nn, operator), source, result.shape[2:], *align_corners)
    if not problem.post_ops and problem.op == "resample":
        return Form(partial(resize, out=result))
    if problem.post_ops == "tanh":
        return Form(lambda: resize(out=result).tanh_())
    if problem.post_ops == "sum+relu":
        resized = _tensor(torch, aligned(case.output), problem.layout).view_as(result)
        return Form(lambda: result.add_(resize(out=resized)).relu_())
    assert problem.op == "preprocess", problem
    resized = resize()
    mean, scale = (torch.from_numpy(values).view(-1, 1, 1) for values in (MEAN, 1 / STD))
    return Form(lambda: result.copy_(resize(out=resized)).sub_(mean).mul_(scale))


def _sampling(torch, case, source):
    """These operators have no native `out=`, and answer in the layout that suits them."""
    problem = case.problem
    grid = torch.from_numpy(case.grid)
    options = (SAMPLING_MODES[problem.algorithm], ZERO_PADDING, False)
    if problem.op == "grid_sample_backward":
        backward = getattr(torch.ops.aten, f"grid_sampler_{problem.rank}d_backward").default
        src = _tensor(torch, case.src, problem.layout)
        run = partial(backward, source, src, grid, *options, [True, True])
        return Form(run, lambda gradients: [gradient.numpy() for gradient in gradients])
    return Form(partial(torch.grid_sampler, source, grid, *options), lambda sampled: [sampled.numpy()])
