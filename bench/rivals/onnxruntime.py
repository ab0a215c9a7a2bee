"""ONNX Runtime: one session per case, with its input and output bound beforehand."""

from functools import partial

import numpy as np

from ..cases import MEAN, STD, Form

OPSET = 20
IR_VERSION = 9
DTYPES = ("f32", "f16", "s32", "s8", "u8")


def forms(case, settings):
    problem = case.problem
    is_resizing = problem.op in ("resample", "preprocess") and problem.algorithm in (
        "nearest",
        "linear",
        "cubic",
    )
    is_sampling = problem.op in ("grid_sample", "remap") and (problem.layout, problem.dtype) == (
        "ncsp",
        "f32",
    )
    if not (problem.is_plain and problem.dtype in DTYPES and (is_resizing or is_sampling or problem.op == "eltwise")):
        return
    import onnx
    import onnxruntime

    arrays = {"input": case.input, "output": case.output} | ({"grid": case.grid} if is_sampling else {})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    options.log_severity_level = 4
    model = _model(onnx, case, arrays).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in arrays.items():
        bind = binding.bind_output if name == "output" else binding.bind_input
        bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
    if ("sum",) in problem.chain:
        binding.bind_input("old", "cpu", 0, case.output.dtype.type, case.output.shape, case.output.ctypes.data)
    yield Form(partial(session.run_with_iobinding, binding))


def _steps(case):
    """`(operator, further inputs, attributes)`; each step's first input is the result of the one before."""
    problem = case.problem
    if problem.op == "eltwise":
        return [(problem.algorithm.title(), [], {})]
    if problem.op in ("grid_sample", "remap"):
        return [("GridSample", ["grid"], {"mode": problem.algorithm})]
    attributes = {"mode": problem.algorithm, "nearest_mode": "round_prefer_ceil"}
    if problem.antialias:
        attributes |= {"antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5}
    steps = [("Resize", ["", "", "sizes"], attributes)]
    for kind, *rest in problem.chain:
        steps.append(("Add", ["old"], {}) if kind == "sum" else (rest[0].title(), [], {}))
    if problem.op == "preprocess":
        steps += [("Transpose", [], {"perm": [0, 3, 1, 2]}), ("Cast", [], {"to": 1})]
        steps += [("Sub", ["mean"], {}), ("Mul", ["scale"], {})]
    return steps


def _model(onnx, case, arrays):
    problem, helper = case.problem, onnx.helper
    steps = _steps(case)
    names = ["input", *(f"step{number}" for number in range(1, len(steps))), "output"]
    nodes = [
        helper.make_node(operator, [names[number], *inputs], [names[number + 1]], **attributes)
        for number, (operator, inputs, attributes) in enumerate(steps)
    ]
    batch, channels, *spatial = problem.dst_dims
    sizes = [batch, *spatial, channels] if problem.layout == "nspc" else problem.dst_dims
    constants = {"sizes": np.int64(sizes), "mean": MEAN[:, None, None], "scale": 1 / STD[:, None, None]}
    initializers = [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()]

    if ("sum",) in problem.chain:
        arrays = arrays | {"old": case.output}
    values = {
        name: helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    }
    output = values.pop("output")
    graph = helper.make_graph(nodes, "case", list(values.values()), [output], initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
