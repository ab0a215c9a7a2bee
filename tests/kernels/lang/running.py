"""Compiles a few operations as the engine compiles a kernel, and runs them on NumPy arrays."""

import ctypes
from unittest import mock

import numpy as np

from jitresample.kernels.lang import MASK, Function, Kernel, Pointer, Span
from jitresample.model.dtypes import DType, parse_dtype
from jitresample.runtime import compiler

COUNT = 1024


def compiled(isa, parameters, emit):
    """`emit(k, *parameters)` as a callable on integers and arrays."""
    k = Function(isa, Kernel.ENTRY, parameters)
    emit(k, *k.parameters)
    k.finish()
    with mock.patch.object(compiler, "generate", return_value=k):
        address = compiler.load(compiler.compile_object(None, isa))
    function = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * parameters)(address)
    return lambda *arguments: function(*(each if isinstance(each, int) else each.ctypes.data for each in arguments))


def evaluate(isa, formula, *arrays):
    """Applies `formula` to each row of the arrays as a vector, or to each element of flat ones as a scalar.

    It returns a list of values, and each becomes an array with as many rows.
    """
    arrays, outputs = [np.ascontiguousarray(array) for array in arrays], []

    def emit(k):
        def element(array, row):
            lanes = array.shape[1] if array.ndim > 1 else 0
            pointer = Pointer.at(k.index(array.ctypes.data), parse_dtype("dtype", array.dtype))
            return pointer, Span(row * lanes, lanes) if lanes else row

        for row in k.loop(0, len(arrays[0])):
            for value in formula(*(pointer[at] for pointer, at in (element(array, row) for array in arrays))):
                shape = (len(arrays[0]), value.lanes) if value.lanes else len(arrays[0])
                outputs.append(np.zeros(shape, value.dtype.numpy))
                pointer, at = element(outputs[-1], row)
                pointer[at] = value.cast(DType.U8) if value.dtype is MASK else value

    compiled(isa, 0, emit)()
    return outputs


def check(isa, cases, *arrays):
    """`cases` maps a name to a formula and NumPy's version of it. Types, values and the signs of zeros must agree."""
    results = evaluate(isa, lambda *values: [formula(*values) for formula, _ in cases.values()], *arrays)
    for (name, (_, numpy_formula)), result in zip(cases.items(), results, strict=True):
        with np.errstate(all="ignore"):
            assert_same(result, numpy_formula(*arrays), name)


def assert_same(result, expected, name=""):
    assert result.dtype == expected.dtype, name
    if result.dtype.kind not in "iub":
        with np.errstate(invalid="ignore"):
            result, expected = result.astype(np.float64), expected.astype(np.float64)
        np.testing.assert_array_equal(np.signbit(result)[result == 0], np.signbit(expected)[result == 0], name)
    np.testing.assert_array_equal(result, expected, name, strict=True)


def samples(dtype, lanes, count=1):
    """`count` arrays of random values, in which each pair of awkward values meets in the first two."""
    dtype, rng = DType(dtype), np.random.default_rng(0)
    if dtype.is_float:
        awkward = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -1, 254.5, 255.5, -128.5, 32767.5, 65519, 65520, 3e-8, 6e-5, 1e-40]
        awkward += [2**23 - 0.5, 2**23 + 1, 2.0**31, -(2.0**31), 2.0**52 + 1, 2.0**63, 2.0**64, np.inf, -np.inf, np.nan]
        drawn = rng.standard_normal((count, COUNT)) * 2.0 ** rng.integers(-20, 20, (count, COUNT))
    else:
        low, high = dtype.limits
        awkward = np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype.numpy)
        drawn = rng.integers(low, high, (count, COUNT), dtype.numpy, endpoint=True)
        drawn >>= rng.integers(dtype.bits, size=drawn.shape).astype(dtype.numpy) * (rng.random(drawn.shape) < 0.5)
    for array, pairs in zip(drawn, np.meshgrid(awkward, awkward), strict=False):
        array[: pairs.size] = pairs.ravel()
    with np.errstate(over="ignore"):
        drawn = drawn.astype(dtype.numpy)
    return list(drawn[:, : COUNT - COUNT % lanes].reshape(count, -1, lanes) if lanes else drawn)


def register(isa, dtype):
    """The lanes of the widest register."""
    return (isa.vector_bytes if DType(dtype).is_float else isa.integer_bytes) // DType(dtype).size
