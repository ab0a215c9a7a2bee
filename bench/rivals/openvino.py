"""OpenVINO: one request per case, with bound tensors. It turns a transpose on each side into a layout."""

import functools

import numpy as np

from ..cases import MEAN, STD, Form

TYPES = {"f32": "f32", "f16": "f16", "bf16": "bf16", "s8": "i8", "u8": "u8"}
MODES = {"nearest": "nearest", "linear": "linear_onnx", "cubic": "cubic"}


@functools.cache
def _core():
    import openvino

    return openvino.Core()


def forms(case, settings):
    problem = case.problem
    # With antialias, a model takes up to half a minute to build.
    is_resizing = problem.op in ("resample", "preprocess") and problem.algorithm in MODES and not problem.antialias
    is_sampling = problem.op in ("grid_sample", "remap") and (problem.rank, problem.dtype) == (2, "f32")
    if not (problem.is_plain and problem.dtype in TYPES and (is_resizing or is_sampling or problem.op == "eltwise")):
        return
    import openvino
    from openvino import opset13 as ops

    tensors, parameters = [], []

    def tensor(array, dtype):
        return openvino.Tensor(
            array.view(f"u{array.itemsize}"), openvino.Shape(array.shape), getattr(openvino.Type, TYPES[dtype])
        )

    def bind(array, dtype, layout="ncsp"):
        tensors.append(tensor(array, dtype))
        parameters.append(ops.parameter(array.shape, tensors[-1].element_type))
        to_logical = [0, array.ndim - 1, *range(1, array.ndim - 1)]
        return ops.transpose(parameters[-1], to_logical) if layout == "nspc" else parameters[-1]

    result = _graph(ops, case, bind)
    if case.output_layout == "nspc":
        result = ops.transpose(result, [0, *range(2, problem.rank + 2), 1])
    options = {
        "INFERENCE_NUM_THREADS": settings.threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    request = _core().compile_model(openvino.Model([result], parameters), "CPU", options).create_infer_request()
    for number, bound in enumerate(tensors):
        request.set_input_tensor(number, bound)
    request.set_output_tensor(tensor(case.output, case.output_dtype))
    # The base class's method skips the sorting of arguments in Python.
    infer = super(openvino.InferRequest, request).infer
    yield Form(functools.partial(infer, {}, share_outputs=True, decode_strings=False))


def _graph(ops, case, bind):
    problem = case.problem
    node = bind(case.input, problem.dtype, problem.layout)
    if problem.op == "eltwise":
        return getattr(ops, problem.algorithm)(node)
    if problem.op in ("grid_sample", "remap"):
        attributes = {"align_corners": False, "mode": "bilinear", "padding_mode": "zeros"}
        return ops.grid_sample(node, bind(case.grid, "f32"), attributes)
    if problem.op == "preprocess":
        node = ops.convert(node, "f32")
    axes = np.arange(2, problem.rank + 2)
    mode = MODES[problem.algorithm]
    node = ops.interpolate(node, np.int64(problem.dst), mode, "sizes", nearest_mode="round_prefer_ceil", axes=axes)
    for kind, *rest in problem.chain:
        if kind == "sum":
            # It may overwrite the output before it adds, so the old values cannot be there.
            node = ops.add(node, bind(case.old_output, problem.dtype, problem.layout))
        else:
            node = getattr(ops, rest[0])(node)
    if problem.op == "preprocess":
        node = ops.multiply(ops.subtract(node, MEAN[None, :, None, None]), 1 / STD[None, :, None, None])
    return node
