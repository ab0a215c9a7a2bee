"""`interpolate` and `grid_sample` of `torch.nn.functional`, for CPU tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...model.errors import InvalidArgument, Unsupported
from ...model.geometry import MAX_AXIS
from ...model.parsing import flag, integer, invalid, number, require_one_of, shown
from . import resize, sampling
from .tensors import check_tensor, is_unobserved

__all__ = ["grid_sample", "interpolate"]

# The spatial axes that each mode takes.
_RANKS = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "lanczos": (2,),
    "trilinear": (3,),
}
_SAMPLERS = {"nearest": "nearest", "bilinear": "linear", "bicubic": "cubic"}
_PADDINGS = ("zeros", "border", "reflection")


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """`torch.nn.functional.interpolate`. A channels-last input gives a channels-last result."""
    check_tensor("input", input)
    shape = input.shape
    rank = len(shape) - 2
    align_corners = _optional_flag("align_corners", align_corners)
    antialias = bool(_optional_flag("antialias", antialias))
    recompute_scale_factor = _optional_flag("recompute_scale_factor", recompute_scale_factor)
    _check_mode(mode, rank, align_corners, antialias)
    require_one_of("size and scale_factor", size is not None, scale_factor is not None)
    factors = [0.0] * rank
    if size is not None:
        if recompute_scale_factor:
            raise InvalidArgument("recompute_scale_factor needs scale_factor; got size")
        sizes = [
            each if isinstance(each, (int, torch.SymInt)) and not isinstance(each, bool) else integer("size", each)
            for each in _per_axis("size", size, rank)
        ]
    else:
        given = [_parse_factor(each) for each in _per_axis("scale_factor", scale_factor, rank)]
        sizes = [torch.sym_int(shape[2 + axis] * given[axis]) for axis in range(rank)]
        if not recompute_scale_factor and mode != "area":
            factors = given
    for axis in range(rank):
        if shape[2 + axis] < 1 or sizes[axis] < 1:
            raise InvalidArgument(f"spatial sizes must be at least 1; got {tuple(shape[2:])} to {tuple(sizes)}")
    # Of the operators behind PyTorch's function, autocast widens only 3D adaptive pooling.
    if mode == "area" and rank == 3 and input.is_cpu and torch.is_autocast_enabled("cpu"):
        input = _at_least_float32(input)
    run = resize.run if is_unobserved(input) else resize.operator
    return run(input, sizes, factors, mode, bool(align_corners), antialias, False)


def _optional_flag(name: str, given: Any) -> bool | None:
    return given if given is None or isinstance(given, bool) else flag(name, given)


def _check_mode(mode: str, rank: int, align_corners: bool | None, antialias: bool) -> None:
    if not isinstance(mode, str) or mode not in _RANKS:
        raise Unsupported(f"mode must be one of {', '.join(_RANKS)}; got {shown(mode)}")
    if rank not in _RANKS[mode]:
        axes = " or ".join([str(each + 2) for each in _RANKS[mode]])
        raise Unsupported(f"mode {mode!r} needs an input of {axes} axes; got {rank + 2}")
    if align_corners is not None and len(_RANKS[mode]) > 1:
        raise invalid("align_corners", align_corners, f"None with mode {mode!r}")
    if antialias and _RANKS[mode] != (2,):
        raise invalid("mode", mode, "bilinear, bicubic or lanczos with antialias")
    if mode == "lanczos" and (align_corners or not antialias):
        raise InvalidArgument("mode 'lanczos' needs antialias=True, and align_corners None or False")


def _per_axis(name: str, given: Any, rank: int) -> Sequence[Any]:
    if not isinstance(given, (tuple, list)):
        return [given] * rank
    if len(given) != rank:
        raise invalid(name, given, f"one number, or one for each of the {rank} spatial axes")
    return given


def _parse_factor(given: Any) -> float:
    factor = given if isinstance(given, (int, float)) else number("scale_factor", given)
    if not 0 < factor <= MAX_AXIS:
        raise invalid("scale_factor", given, "above 0 and at most 2^27")
    return float(factor)


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """`torch.nn.functional.grid_sample`. A channels-last input gives a channels-last result."""
    check_tensor("input", input)
    check_tensor("grid", grid)
    if not isinstance(mode, str) or mode not in _SAMPLERS:
        raise invalid("mode", mode, "one of " + ", ".join(_SAMPLERS))
    if not isinstance(padding_mode, str) or padding_mode not in _PADDINGS:
        raise invalid("padding_mode", padding_mode, "one of " + ", ".join(_PADDINGS))
    if input.is_meta != grid.is_meta:
        raise InvalidArgument(f"input and grid must be on one device; got {input.device} and {grid.device}")
    shape, grid_shape = input.shape, grid.shape
    rank = len(shape) - 2
    if rank not in (2, 3) or len(grid_shape) != len(shape) or grid_shape[0] != shape[0] or grid_shape[-1] != rank:
        raise InvalidArgument(
            "input and grid must be (N, C, H, W) and (N, h, w, 2), or (N, C, D, H, W) and (N, d, h, w, 3); "
            f"got {tuple(shape)} and {tuple(grid_shape)}"
        )
    if not grid.is_floating_point():
        raise invalid("the dtype of grid", grid.dtype, "a float type")
    if torch.is_autocast_enabled("cpu"):
        input, grid = _at_least_float32(input), _at_least_float32(grid)
    run = sampling.run if is_unobserved(input) and is_unobserved(grid) else sampling.operator
    return run(input, grid, _SAMPLERS[mode], padding_mode, bool(_optional_flag("align_corners", align_corners)))


def _at_least_float32(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor
