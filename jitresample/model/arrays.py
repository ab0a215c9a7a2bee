"""Views other libraries' tensors as NumPy arrays, and allocates aligned ones."""

import ctypes
import math
from typing import Any

import numpy as np

from .dtypes import Array, DType
from .errors import InvalidArgument

CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    raw = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    # For a writable array this is several times faster than `address_of`.
    address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))
    return np.ndarray(shape, dtype, raw, -address % CACHE_LINE)


def address_of(array: Array) -> int:
    """`array.ctypes.data`, ten times as fast. NumPy's ABI keeps that pointer right after the object header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def as_array(name: str, given: Any) -> Array:
    """`given` as a plain ndarray on the same memory."""
    if type(given) is np.ndarray:
        return given
    if isinstance(given, np.ma.MaskedArray):
        raise InvalidArgument(f"{name} is a masked array, whose mask would be lost; pass its .filled(...)")
    if isinstance(given, np.ndarray):
        return given.view(np.ndarray)
    try:
        return _from_dlpack(given) if hasattr(given, "__dlpack__") else np.asarray(memoryview(given))
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise InvalidArgument(
            f"{name} must be a NumPy array, or a CPU tensor that offers DLPack or the buffer protocol; "
            f"got {type(given).__name__} ({error})"
        ) from None


def _from_dlpack(tensor: Any) -> Array:
    if not type(tensor).__module__.startswith("torch"):
        return np.from_dlpack(tensor)
    # NumPy's DLPack import has no bfloat16, and before NumPy 2.2.5 its result is read-only.
    import torch

    if tensor.dtype is torch.bfloat16 and not tensor.requires_grad:
        tensor = tensor.view(torch.int16)
        return np.asarray(tensor.numpy()).view(DType.BF16.numpy)
    return np.asarray(tensor.numpy())
