"""Views other libraries' tensors as NumPy arrays, and allocates aligned ones."""

import ctypes
import math
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from .dtypes import Array, DType
from .errors import InvalidArgument

CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    raw = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -address_of(raw) % CACHE_LINE)


def require_memory(what: str, shape: Iterable[int], itemsize: int) -> None:
    """Fails at once for an array that cannot be allocated, whose tables could take minutes. It touches no page."""
    nbytes = math.prod(shape) * itemsize
    try:
        np.empty(min(nbytes, sys.maxsize), np.uint8)
    except MemoryError:
        raise MemoryError(f"no memory for {what}, which would take {nbytes / 2**30:,.1f} GiB") from None


def address_of(array: Array) -> int:
    """`array.ctypes.data`, ten times as fast. NumPy's ABI keeps that pointer right after the object header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def refuse_masked(name: str, given: object) -> None:
    """Astropy's masked arrays do not derive from NumPy's."""
    if isinstance(given, np.ndarray) and hasattr(given, "mask") and hasattr(given, "filled"):
        raise InvalidArgument(f"{name} is a masked array, whose mask would be lost; pass its .filled(...)")


def as_array(name: str, given: Any, written: bool = False) -> Array:
    """`given` as a plain ndarray on the same memory. Unless it is `written`, its producer may hand over a copy."""
    if type(given) is np.ndarray:
        return given
    if isinstance(given, np.ndarray):
        refuse_masked(name, given)
        return given.view(np.ndarray)
    try:
        if _is_torch_tensor(given):
            return _from_torch(given)
        return _from_dlpack(given, written) if hasattr(given, "__dlpack__") else np.asarray(memoryview(given))
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise InvalidArgument(
            f"{name} must be a NumPy array, or a CPU tensor that offers DLPack or the buffer protocol"
            f"{' without a copy' * written}; got {type(given).__name__} ({error})"
        ) from None


def converted(name: str, given: Any) -> Array:
    """What NumPy makes of `given`, perhaps a copy, unless that drops a mask."""
    # Dask drops the mask in its conversion, and so does xarray, which holds its array in `data`.
    if hasattr(given, "__dask_graph__"):
        given = given.compute()
        refuse_masked(name, getattr(given, "data", None))
    return as_array(name, np.asanyarray(given))


def mark_written(given: object) -> None:
    """Tells autograd, which then refuses a gradient that needs what the tensor held."""
    if type(given) is not np.ndarray and _is_torch_tensor(given):
        sys.modules["torch"].autograd.graph.increment_version(given)


def _is_torch_tensor(given: object) -> bool:
    return isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ()))


def _from_torch(tensor: Any) -> Array:
    """Not by DLPack, which drops a lazy negation, and whose import into NumPy has no bfloat16."""
    torch = sys.modules["torch"]
    if tensor.dtype is torch.bfloat16 and not (tensor.requires_grad and torch.is_grad_enabled()):
        return np.asarray(tensor.view(torch.int16).numpy()).view(DType.BF16.numpy)
    return np.asarray(tensor.numpy())


def _from_dlpack(tensor: Any, written: bool) -> Array:
    if written:
        # NumPy 2.0 and producers before DLPack 1.0 lack the keyword. Their import is read-only, so no write is lost.
        with suppress(TypeError):
            return np.from_dlpack(tensor, copy=False)
    return np.from_dlpack(tensor)
