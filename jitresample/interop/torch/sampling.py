"""The operator `jitresample::grid_sample`, and that of its gradients."""

from typing import Any

import torch
from torch import Tensor

from ...descs.base import Primitive
from ...descs.sampling import GridSampleDesc
from ...functional.frames import Frame, frame_of
from ...functional.sampling_family import family_of
from ...model.errors import Unsupported
from ...pd.memo import memoised
from ...runtime.cpu import choose_machine
from ...runtime.environment import isa_setting
from .tensors import array_of, empty_result, memory_format_of, stays_channels_last, tensor_of


def run(x: Tensor, grid: Tensor, algorithm: str, padding: str, align_corners: bool) -> Tensor:
    src, points = array_of(x), array_of(grid)
    if 0 in src.shape[:2] or 0 in points.shape:
        return _fake(x, grid)
    channels_last = stays_channels_last(src.shape, src.strides)
    options = (
        ("padding", padding),
        ("align_corners", align_corners),
        ("out_layout", "nspc" if channels_last else "ncsp"),
    )
    request = GridSampleDesc, algorithm, "ncsp", options, choose_machine(), None
    family = family_of(request, src.ndim - 2, (src.dtype, src.ndim), (points.dtype, points.ndim), None)
    result = family.run(src, points, ())
    return tensor_of(result.transpose(0, -1, *range(1, result.ndim - 1)) if channels_last else result)


def _fake(x: Tensor, grid: Tensor, *options: Any) -> Tensor:
    return empty_result(x, grid.shape[1:-1])


def run_backward(
    gradient: Tensor,
    x: Tensor,
    grid: Tensor,
    algorithm: str,
    padding: str,
    align_corners: bool,
    by_x: bool,
    by_grid: bool,
) -> tuple[Tensor, Tensor]:
    """The gradients by `x` and by `grid`. One that is not wanted is empty."""
    points = grid.to(torch.float64 if x.dtype is torch.float64 else torch.float32).contiguous()
    diff_x, diff_points = _fake_backward(gradient, x, points, by_x, by_grid)
    if not gradient.numel():
        return diff_x.zero_(), diff_points.zero_().to(grid.dtype)
    src, diff_dst = array_of(_dense(x)), array_of(_dense(gradient))
    options = algorithm, padding, align_corners
    _backward_primitive(frame_of(src), frame_of(diff_dst), *options, isa_setting()).execute(
        diff_dst,
        src,
        array_of(points),
        array_of(diff_x) if by_x else None,
        array_of(diff_points) if by_grid else None,
    )
    return diff_x, diff_points.to(grid.dtype)


def _fake_backward(gradient: Tensor, x: Tensor, grid: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    by_x, by_grid = options[-2:]
    diff_x = empty_result(x, x.shape[2:]) if by_x else x.new_empty(0)
    return diff_x, grid.new_empty(grid.shape if by_grid else 0)


def _dense(tensor: Tensor) -> Tensor:
    """The engine lays a gradient out as its tensor, which therefore has no gaps or repeats."""
    return tensor.contiguous(memory_format=memory_format_of(tensor))


@memoised
def _backward_primitive(
    src: Frame, dst: Frame, algorithm: str, padding: str, align_corners: bool, _isa_setting: object
) -> Primitive:
    spatial = "dhw"[2 - len(src.shape) :]
    memories = src.memory("input", "nc" + spatial, spatial), dst.memory("the gradient", "nc" + spatial, spatial)
    return GridSampleDesc(*memories, algorithm, padding=padding, align_corners=align_corners).backward().create()


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = inputs[2:]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    by_x, by_grid = ctx.needs_input_grad[:2]
    diff_x, diff_grid = _backward_operator(gradient, *ctx.saved_tensors, *ctx.options, by_x, by_grid)
    return diff_x if by_x else None, diff_grid if by_grid else None, None, None, None


def _vmap(info: Any, in_dims: tuple[Any, ...], x: Tensor, grid: Tensor, *options: Any) -> tuple[Tensor, int]:
    x, grid = (
        each.expand(info.batch_size, *each.shape) if dim is None else each.movedim(dim, 0)
        for each, dim in zip((x, grid), in_dims, strict=False)
    )
    return operator(x.flatten(0, 1), grid.flatten(0, 1), *options).unflatten(0, x.shape[:2]), 0


def _refuse_second_derivative(ctx: Any, *gradients: Tensor) -> None:
    raise Unsupported("the second derivative of grid_sample is not offered")


operator = torch.library.custom_op("jitresample::grid_sample", run, mutates_args=(), device_types="cpu")
operator.register_fake(_fake)
operator.register_autograd(_backward, setup_context=_remember)
operator.register_vmap(_vmap)

_backward_operator = torch.library.custom_op(
    "jitresample::grid_sample_backward", run_backward, mutates_args=(), device_types="cpu"
)
_backward_operator.register_fake(_fake_backward)
_backward_operator.register_autograd(_refuse_second_derivative)
