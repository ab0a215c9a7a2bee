"""Which calls of PyTorch's functions `patch()` takes: those that PyTorch would accept, and that only autograd sees."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import has_torch_function_unary

from ...model.errors import InvalidArgument, Unsupported
from . import sampling
from .functions import FLAGS, SEQUENCES, interpolate_unwatched, sampling_arguments
from .tensors import is_plain

_FLOATS = frozenset([torch.float32, torch.float64])
_HALVES = frozenset([torch.float16, torch.bfloat16])
_INTEGERS = frozenset([int, np.int32, np.int64])
_NUMBERS = frozenset([int, float, np.float64])
# PyTorch says what is wrong, or finds a way.
_REFUSALS = (InvalidArgument, Unsupported, MemoryError)


def _holds_only(types: frozenset[Any], given: Any) -> bool:
    return given is None or type(given) in types or (type(given) in SEQUENCES and types.issuperset(map(type, given)))


def _is_ordinary(tensor: Any) -> bool:
    return is_plain(tensor) and not has_torch_function_unary(tensor) and tensor.numel() > 0


def _has_kernel(x: Tensor, mode: str, antialias: bool) -> bool:
    """Whether PyTorch has one for a type other than `_FLOATS`."""
    if x.dtype is torch.uint8:
        return mode.startswith("nearest") or (mode != "area" and x.ndim == 4)
    return x.dtype in _HALVES and not antialias


def route_interpolate(original: Callable[..., Any]) -> Callable[..., Any]:
    def interpolate(
        input: Any,
        size: Any = None,
        scale_factor: Any = None,
        mode: Any = "nearest",
        align_corners: Any = None,
        recompute_scale_factor: Any = None,
        antialias: Any = False,
    ) -> Any:
        if (
            _is_ordinary(input)
            and type(mode) is str
            and type(antialias) is bool
            and type(align_corners) in FLAGS
            and type(recompute_scale_factor) in FLAGS
            and (input.dtype in _FLOATS or _has_kernel(input, mode, antialias))
            and _holds_only(_INTEGERS, size)
            and _holds_only(_NUMBERS, scale_factor)
        ):
            try:
                return interpolate_unwatched(
                    input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
                )
            except _REFUSALS:
                pass
        return original(input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)

    return interpolate


def route_grid_sample(original: Callable[..., Any]) -> Callable[..., Any]:
    def grid_sample(
        input: Any, grid: Any, mode: Any = "bilinear", padding_mode: Any = "zeros", align_corners: Any = None
    ) -> Any:
        if (
            _is_ordinary(input)
            and _is_ordinary(grid)
            and input.dtype is grid.dtype
            and input.dtype in _FLOATS | _HALVES
            and type(mode) is str
            and (mode != "bicubic" or input.ndim == 4)
            and type(align_corners) in FLAGS
        ):
            try:
                x, points, *options = sampling_arguments(input, grid, mode, padding_mode, align_corners)
                if torch.is_grad_enabled() and (x.requires_grad or points.requires_grad):
                    return _Sample.apply(x, points, options, lambda *both: original(*both, mode, *options[1:]))
                return _contiguous_samples(x, points, options)
            except _REFUSALS:
                pass
        return original(input, grid, mode, padding_mode, align_corners)

    return grid_sample


def _contiguous_samples(x: Tensor, grid: Tensor, options: list[Any]) -> Tensor:
    """PyTorch's result is contiguous whatever the input, and its callers may take views that rely on that."""
    return sampling.run(x, grid, *options).contiguous()


class _Sample(torch.autograd.Function):  # type: ignore[misc]
    """`theirs` is PyTorch's own call. It makes a gradient that is itself to be differentiated, or is watched."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, grid: Tensor, options: list[Any], theirs: Callable[..., Tensor]) -> Tensor:
        ctx.save_for_backward(x, grid)
        ctx.options, ctx.theirs = options, theirs
        return _contiguous_samples(x, grid, options)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        inputs, wanted = ctx.saved_tensors, ctx.needs_input_grad[:2]
        if is_plain(gradient) and not torch.is_grad_enabled():
            gradients = sampling.run_backward(gradient, *inputs, *ctx.options, *wanted)
        else:
            keeps_graph = torch.is_grad_enabled()
            with torch.enable_grad():
                # Views of their own keep the two gradients apart where one input depends on the other.
                inputs = [
                    each.view_as(each) if each.requires_grad else each.detach().requires_grad_() for each in inputs
                ]
                gradients = torch.autograd.grad(ctx.theirs(*inputs), inputs, gradient, create_graph=keeps_graph)
        return *[each if is_wanted else None for each, is_wanted in zip(gradients, wanted, strict=True)], None, None
