"""The operator `jitresample::interpolate`. Its gradient is the same operator on the transposed tables."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...descs.base import Descriptor
from ...functional.frames import NewArray
from ...functional.resizers import Resizer
from ...model.arrays import CACHE_LINE
from ...model.dtypes import Array
from ...model.geometry import Axis
from ...model.precision import Precision
from ...model.rules import Rule
from ...pd import memo
from ...pd.resize.request import FASTEST, Arithmetic
from ...pd.resize.taps import AxisTaps, transposed
from ...runtime.environment import isa_setting
from .tables import TorchArea, TorchRule
from .tensors import array_of, empty_result, is_plain, stays_channels_last, tensor_of

# Like Pillow, PyTorch clips uint8 between its passes, which moves a filter's overshoot by tens of levels.
_CLIPPING = Arithmetic(Precision.PILLOW8, height_last=True)


def run(
    x: Tensor,
    size: Sequence[int],
    factors: Sequence[float],
    mode: str,
    align_corners: bool,
    antialias: bool,
    transpose: bool,
) -> Tensor:
    """Resizes `x` to `size`. With `transpose`, it is the gradient of a resize from `size`."""
    src = array_of(x)
    resizer = _resizer(src.dtype, src.ndim, mode, align_corners, antialias, transpose, isa_setting())
    return tensor_of(resizer.run(src, (tuple(size), tuple(factors))))


def apply(x: Tensor, *options: Any) -> Tensor:
    """`run`, by the shortest way that leaves the record that anything wants of it."""
    if not is_plain(x):
        return operator(x, *options)
    return _Recorded.apply(x, *options) if x.requires_grad and torch.is_grad_enabled() else run(x, *options)


class Resize(Resizer):
    """A request is the sizes and the factors."""

    @classmethod
    def of(cls, dtype: np.dtype[Any], ndim: int, mode: str, align_corners: bool, antialias: bool) -> "Resize":
        in_double = dtype == np.float64 or (dtype == np.uint8 and not mode.startswith("nearest"))
        rule = TorchArea() if mode == "area" else TorchRule(mode, align_corners, antialias, in_double)
        arithmetic = _CLIPPING if dtype == np.uint8 and mode in ("bicubic", "lanczos") else FASTEST
        return cls(rule, "nc" + "dhw"[2 - ndim :], dtype, arithmetic, name="input")

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        return [Axis(old, new, 0, old, factor) for old, new, factor in zip(sizes, *request, strict=True)]

    def in_memory(self, src: Array) -> str | None:
        return f"n{self.axes[2:]}c" if stays_channels_last(src.shape, src.strides) else None

    def _with_job(self, desc: Descriptor, result: NewArray) -> Any:
        known = super()._with_job(desc, result)
        return known._replace(new=_allocator(result)) if result.transpose or result.aligned else known


def _allocator(result: NewArray) -> Callable[[], Array]:
    """`result.make` in the fewest steps. They take far longer once a large map has evicted the caches."""
    shape, strides, dtype = result.frame()
    view: Any = np.ndarray
    if not result.aligned:
        return partial(view, shape, dtype, None, 0, strides)
    nbytes, empty, byte = math.prod(shape) * dtype.itemsize + CACHE_LINE, np.empty, np.dtype(np.uint8)
    address, first_of = ctypes.addressof, ctypes.c_char.from_buffer

    def allocate() -> Any:
        raw: Any = empty(nbytes, byte)
        return view(shape, dtype, raw, -address(first_of(raw)) % CACHE_LINE, strides)

    return allocate


class _Gradient(Resize):
    makes_own_tables = True

    def table(self, rule: Rule, axis: Axis) -> AxisTaps:
        return transposed(super().table(rule, Axis.of(axis.size_out, axis.size_in, scale=axis.scale)))


@memo.kinds
def _resizer(
    dtype: np.dtype[Any],
    ndim: int,
    mode: str,
    align_corners: bool,
    antialias: bool,
    transpose: bool,
    _isa_setting: object,
) -> Resize:
    return (_Gradient if transpose else Resize).of(dtype, ndim, mode, align_corners, antialias)


def _fake(x: Tensor, size: Sequence[int], *options: Any) -> Tensor:
    return empty_result(x, size)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.size, ctx.options, ctx.transpose = inputs[0].shape[2:], inputs[2:-1], inputs[-1]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    return apply(gradient, ctx.size, *ctx.options, not ctx.transpose), *[None] * 6


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """The operator for autograd alone, at a fraction of the dispatcher's time."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _remember(ctx, inputs, None)
        return run(*inputs)

    backward = staticmethod(_backward)


def _vmap(info: Any, in_dims: tuple[Any, ...], x: Tensor, *options: Any) -> tuple[Tensor, int]:
    x = x.movedim(in_dims[0], 0)
    return operator(x.flatten(0, 1), *options).unflatten(0, x.shape[:2]), 0


operator = torch.library.custom_op("jitresample::interpolate", run, mutates_args=(), device_types="cpu")
operator.register_fake(_fake)
operator.register_autograd(_backward, setup_context=_remember)
operator.register_vmap(_vmap)
