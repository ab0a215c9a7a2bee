"""The real oneDNN for tests: logical `(N, C, *spatial)` arrays in, a new logical array out.

A test process has already loaded NumPy, which shuts oneDNN out, so the work runs in one child process.
A problem that oneDNN does not offer raises `Refused`.

On AVX2, oneDNN 3.13 gets the upper eight channels of a block wrong when a per-channel binary post-op
meets an 8-bit blocked16 destination. Leave that kind out of a comparison.
"""

import atexit
import functools
import pickle
import subprocess
import sys

import numpy as np

from tests import reference
from tests.reference.post_ops import as_tuple

from . import native, onednn_library
from .onednn_primitives import Memory, Primitive, Refused, set_threads

__all__ = ["Refused", "eltwise", "is_installed", "resample", "resample_backward"]


def is_installed():
    return onednn_library.find() is not None


def resample(src, dst, algorithm="linear", *, layout="ncsp", dst_layout=None, post_ops=(), operands=()):
    """`dst` gives the result's dims and dtype, and the old values that a sum adds to. It is not changed.

    `post_ops` are the package's objects or the reference's tuples.
    """
    chain = [as_tuple(post_op) for post_op in post_ops]
    chain = [(kind, *_with_defaults(*rest)) if kind == "eltwise" else (kind, *rest) for kind, *rest in chain]
    operands = [_memory(operand, "ncsp") for operand in operands]
    memories = _memory(src, layout), _memory(dst, dst_layout or layout)
    return _in_child("resampling", *memories, algorithm, chain, operands)


def resample_backward(diff_dst, src_size, algorithm="linear", *, layout="ncsp", dtype=None):
    diff_src = np.zeros((*diff_dst.shape[:2], *src_size), dtype or diff_dst.dtype)
    return _in_child("resampling_backward", _memory(diff_dst, layout), _memory(diff_src, layout), algorithm)


def eltwise(src, algorithm, alpha=None, beta=None, *, layout="ncsp"):
    memories = _memory(src, layout), _memory(np.zeros_like(src), layout)
    return _in_child("eltwise", *memories, *_with_defaults(algorithm, alpha, beta))


def _with_defaults(algorithm, alpha=None, beta=None):
    defaults = reference.ACTIVATIONS[algorithm]
    alpha = defaults.alpha if alpha is None else alpha
    beta = defaults.beta if beta is None else beta
    return algorithm, alpha or 0.0, beta or 0.0


def _memory(logical, layout):
    return Memory(reference.to_layout(logical, layout), logical.shape, layout)


@functools.cache
def _child():
    # Not multiprocessing, whose child first imports the parent's main module, and perhaps NumPy with it.
    command = [sys.executable, "-m", __name__]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=native.CHECKOUT)
    atexit.register(child.communicate)
    return child


def _send(value, pipe):
    pipe.write(pickle.dumps(value))
    pipe.flush()


def _in_child(*request):
    _send(request, _child().stdin)
    answer = pickle.load(_child().stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(constructor, source, result, *options):
    try:
        set_threads(1)
        getattr(Primitive, constructor)(source, result, *options).run()
    except Exception as error:
        return error
    return reference.from_layout(result.array, result.layout, result.dims[1])


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        _send(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
