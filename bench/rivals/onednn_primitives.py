"""oneDNN's resampling and eltwise primitives through its C API. The constants are from dnnl_types.h."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_float, c_int, c_int64, c_void_p
from typing import NamedTuple

import numpy as np

from . import onednn_library

UNIMPLEMENTED = 3
CPU_ENGINE = IN_ORDER_STREAM = 1
FORWARD_TRAINING = 64
SRC, SRC_1, SRC_2, DST, DIFF_SRC, DIFF_DST = 1, 2, 3, 17, 129, 145
POST_OP_ARGUMENTS = 32768
ISAS = {"sse41": 0x1, "avx": 0x3, "avx2": 0x7, "avx512": 0x27}
DATA_TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "int32": 4, "int8": 5, "uint8": 6}
TAGS = {"ncsp": "abc{}", "nspc": "ac{}b", "blocked8": "aBc{}8b", "blocked16": "aBc{}16b"}


def _numbered(first, names):
    return {name: number for number, name in enumerate(names.split(), first)}


RESAMPLING = _numbered(0x2FFF0, "nearest linear")
BINARY = _numbered(0x1FFF0, "add mul max min div sub ge gt le lt eq ne select")
ELTWISE = _numbered(
    0x20,
    "relu tanh elu square abs sqrt linear soft_relu hardsigmoid logistic exp gelu_tanh swish log "
    "clip clip_v2 pow gelu_erf round mish hardswish",
)


class Refused(Exception):
    """oneDNN does not offer this on this CPU."""


class Memory(NamedTuple):
    """A dense array in `layout`, and its logical dims."""

    array: np.ndarray
    dims: tuple[int, ...]
    layout: str


class _Argument(ctypes.Structure):
    _fields_ = (("index", c_int), ("memory", c_void_p))


def _look_up(table, key):
    if key not in table:
        raise Refused(f"oneDNN has no {key}")
    return table[key]


def _call(function, *arguments):
    status = getattr(onednn_library.load(), f"dnnl_{function}")(*arguments)
    if status != 0:
        raise (Refused if status == UNIMPLEMENTED else RuntimeError)(f"dnnl_{function} returned {status}")


def _create(function, *arguments):
    handle = c_void_p()
    _call(function, byref(handle), *arguments)
    return handle


@functools.cache
def _engine():
    return _create("engine_create", CPU_ENGINE, ctypes.c_size_t(0))


@functools.cache
def _stream():
    return _create("stream_create", _engine(), IN_ORDER_STREAM)


@functools.cache
def hold_to_isa(isa):
    """oneDNN allows this once in a process, before its first primitive."""
    _call("set_max_cpu_isa", _look_up(ISAS, isa))


def set_threads(count):
    onednn_library.load().omp_set_num_threads(count)


class Primitive:
    """A primitive bound to its arrays. Make one with a class method; `run()` executes it."""

    def __init__(self):
        self._handles = contextlib.ExitStack()
        self._memories = {}

    def __del__(self):
        self._handles.close()

    @classmethod
    def resampling(cls, src, dst, algorithm, post_ops=(), operands=()):
        """`post_ops` are the reference's tuples, except that a missing alpha or beta is zero."""
        self = cls()
        descs = self._bind(SRC, src), self._bind(DST, dst)
        return self._finish(self._forward(algorithm, descs, self._attributes(post_ops, iter(operands))))

    @classmethod
    def resampling_backward(cls, diff_dst, diff_src, algorithm):
        self = cls()
        descs = self._bind(DIFF_SRC, diff_src), self._bind(DIFF_DST, diff_dst)
        hint = self._forward(algorithm, descs, None)
        return self._finish(self._plan("resampling_backward", RESAMPLING[algorithm], None, *descs, hint, None))

    @classmethod
    def eltwise(cls, src, dst, algorithm, alpha=0.0, beta=0.0):
        self = cls()
        descs = self._bind(SRC, src), self._bind(DST, dst)
        kind, constants = _look_up(ELTWISE, algorithm), (c_float(alpha), c_float(beta))
        return self._finish(self._plan("eltwise_forward", FORWARD_TRAINING, kind, *descs, *constants, None))

    def run(self):
        # On the CPU, execution is synchronous.
        if self._execute() != 0:
            raise RuntimeError("dnnl_primitive_execute failed")

    def _own(self, kind, *arguments, constructor=None):
        handle = _create(constructor or f"{kind}_create", *arguments)
        self._handles.callback(getattr(onednn_library.load(), f"dnnl_{kind}_destroy"), handle)
        return handle

    def _plan(self, operation, *arguments):
        return self._own("primitive_desc", _engine(), *arguments, constructor=f"{operation}_primitive_desc_create")

    def _forward(self, algorithm, descs, attributes):
        kind = _look_up(RESAMPLING, algorithm)
        return self._plan("resampling_forward", FORWARD_TRAINING, kind, None, *descs, attributes)

    def _bind(self, index, memory):
        """Make `memory` the argument `index`, and return its descriptor."""
        count, data_type = len(memory.dims), _look_up(DATA_TYPES, memory.array.dtype.name)
        tag = TAGS[memory.layout].format("de"[: count - 3]).encode()
        dims = (c_int64 * count)(*memory.dims)
        desc = self._own("memory_desc", count, dims, data_type, tag, constructor="memory_desc_create_with_string_tag")
        handle = self._own("memory", desc, _engine(), c_void_p(memory.array.ctypes.data))
        self._memories[index] = (handle, memory)
        return desc

    def _attributes(self, post_ops, operands):
        chain = self._own("post_ops")
        for position, (kind, *values) in enumerate(post_ops, 1):
            base = POST_OP_ARGUMENTS * position
            if kind == "sum":
                scale, zero_point = (*values, *(1.0, 0)[len(values) :])
                _call("post_ops_append_sum", chain, c_float(scale), int(zero_point), 0)
            elif kind == "eltwise":
                algorithm, alpha, beta = (*values, 0.0, 0.0)[:3]
                _call("post_ops_append_eltwise", chain, ELTWISE[algorithm], c_float(alpha), c_float(beta))
            elif kind == "binary":
                operand = self._bind(base | SRC_1, next(operands))
                _call("post_ops_append_binary", chain, _look_up(BINARY, values[0]), operand)
            else:
                condition, other = (self._bind(base | index, next(operands)) for index in (SRC_2, SRC_1))
                _call("post_ops_append_binary_v2", chain, BINARY["select"], other, condition)
        attributes = self._own("primitive_attr")
        _call("primitive_attr_set_post_ops", attributes, chain)
        return attributes

    def _finish(self, plan):
        pairs = [(index, handle) for index, (handle, _) in self._memories.items()]
        arguments = (_Argument * len(pairs))(*pairs)
        execute = onednn_library.load().dnnl_primitive_execute
        self._execute = functools.partial(execute, self._own("primitive", plan), _stream(), len(pairs), arguments)
        return self
