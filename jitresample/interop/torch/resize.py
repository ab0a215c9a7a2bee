"""The operator `jitresample::interpolate`. Its gradient is the same operator on the transposed tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...functional.frames import Frame, NewArray
from ...model.arrays import require_memory
from ...model.geometry import Axis, check_axis_limit
from ...model.precision import Precision
from ...pd.memo import memoised
from ...pd.resize.taps import axis_taps, transposed
from ...runtime.environment import isa_setting
from .._shared.tables import FASTEST, Arithmetic, Shortcut, table_call
from .tables import TorchArea, TorchRule
from .tensors import array_of, empty_result, stays_channels_last, tensor_of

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
    options = tuple(size), tuple(factors), mode, align_corners, antialias, transpose
    return tensor_of(_shortcut(src.shape, src.strides, src.dtype, options, isa_setting()).run(src))


@memoised
def _shortcut(
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: np.dtype[Any],
    options: tuple[Any, ...],
    _isa_setting: object,
) -> Shortcut:
    size, factors, mode, align_corners, antialias, transpose = options
    check_axis_limit("input", shape[2:])
    check_axis_limit("size", size)
    require_memory("the result", shape[:2] + size, dtype.itemsize)
    in_double = dtype == np.float64 or (dtype == np.uint8 and not mode.startswith("nearest"))
    rule = TorchArea() if mode == "area" else TorchRule(mode, align_corners, antialias, in_double)
    sizes = (size, shape[2:]) if transpose else (shape[2:], size)
    tables = [axis_taps(rule, Axis.of(old, new, scale=scale)) for old, new, scale in zip(*sizes, factors, strict=True)]
    if transpose:
        tables = [transposed(table) for table in tables]
    clips = dtype == np.uint8 and mode in ("bicubic", "lanczos")

    axes = "nc" + "dhw"[-len(size) :]
    lengths = dict(zip(axes, shape[:2] + size, strict=True))
    result = NewArray.of(lengths, axes, dtype, stays_channels_last(shape, strides))
    arithmetic = _CLIPPING if clips else FASTEST
    call = table_call(Frame(shape, strides, dtype), axes, tables, arithmetic, out=result.frame())
    return Shortcut(call._replace(result=result))


def _fake(x: Tensor, size: Sequence[int], *options: Any) -> Tensor:
    return empty_result(x, size)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.size, ctx.options, ctx.transpose = inputs[0].shape[2:], inputs[2:-1], inputs[-1]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    return operator(gradient, ctx.size, *ctx.options, not ctx.transpose), *[None] * 6


def _vmap(info: Any, in_dims: tuple[Any, ...], x: Tensor, *options: Any) -> tuple[Tensor, int]:
    x = x.movedim(in_dims[0], 0)
    return operator(x.flatten(0, 1), *options).unflatten(0, x.shape[:2]), 0


operator = torch.library.custom_op("jitresample::interpolate", run, mutates_args=(), device_types="cpu")
operator.register_fake(_fake)
operator.register_autograd(_backward, setup_context=_remember)
operator.register_vmap(_vmap)
