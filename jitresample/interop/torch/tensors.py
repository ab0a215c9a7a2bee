"""Between PyTorch's tensors and NumPy's arrays, without copies."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch._C._functorch import is_legacy_batchedtensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from ...functional.frames import has_channels_last
from ...model.dtypes import Array, DType
from ...model.errors import InvalidArgument, Unsupported

_PLAIN_TYPES = {Tensor, torch.nn.Parameter}
_BF16 = DType.BF16.numpy
_DTYPES = {torch.float32, torch.float64, torch.float16, torch.bfloat16}
_DTYPES |= {torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32}
_DTYPES |= {torch.bool, torch.uint32, torch.int64, torch.uint64}
NUMPY_DTYPES = _DTYPES - {torch.bfloat16}


def check_tensor(name: str, given: Any) -> None:
    if not isinstance(given, Tensor):
        raise InvalidArgument(f"{name} must be a torch.Tensor; got {type(given).__name__}")
    if not (given.is_cpu or given.is_meta):
        raise Unsupported(f"{name} must be on the CPU; got device {given.device}")
    if given.dtype not in _DTYPES or given.layout is not torch.strided or given.is_nested:
        raise Unsupported(f"{name} must be a dense real tensor; got {given.dtype} with layout {given.layout}")
    # PyTorch would drop the tangent of a registered operator without a word.
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(given).tangent is not None:
        raise Unsupported(f"forward-mode differentiation is not offered; {name} has a tangent")


def is_unwatched(given: Any) -> bool:
    """Whether it is a tensor of no subclass, and nothing but autograd can record what is done with it."""
    return not (
        is_compiling()
        or type(given) not in _PLAIN_TYPES
        or forward_ad._current_level >= 0
        or _is_tracing()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
    )


def is_plain(given: Any) -> bool:
    """Whether it `is_unwatched`, and has memory of its own on the CPU."""
    return is_unwatched(given) and given.is_cpu and not is_legacy_batchedtensor(given)


def is_unobserved(tensor: Tensor) -> bool:
    """Whether nothing records what is done with `tensor`, so that a call can spare itself the dispatcher."""
    return is_plain(tensor) and not (tensor.requires_grad and torch.is_grad_enabled())


def array_of(tensor: Tensor) -> Array:
    if tensor.dtype is torch.bfloat16:
        return array_of(tensor.detach().resolve_neg().view(torch.int16)).view(_BF16)
    try:
        array: Array = tensor.numpy()
    except RuntimeError:  # it requires a gradient, or is lazily negated
        array = tensor.numpy(force=True)
    return array


def tensor_of(array: Array) -> Tensor:
    if array.dtype is _BF16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def stays_channels_last(shape: Any, strides: Any) -> bool:
    """Whether a source gives a channels-last result. PyTorch has no such format for one spatial axis."""
    return len(shape) > 3 and has_channels_last(shape, strides)


def memory_format_of(tensor: Tensor) -> torch.memory_format:
    if not stays_channels_last(tensor.shape, tensor.stride()):
        return torch.contiguous_format
    return torch.channels_last if tensor.dim() == 4 else torch.channels_last_3d


def empty_result(like: Tensor, size: Any) -> Tensor:
    """A tensor with the batch, channels and memory format of `like`."""
    shape = (*like.shape[:2], *size)
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=memory_format_of(like))
