"""The arguments of `interpolate` and `grid_sample`: their checks, and the way to each operator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...model.errors import InvalidArgument, Unsupported
from ...model.geometry import MAX_AXIS, Axis
from ...model.parsing import flag, integer, invalid, number, require_one_of, shown
from ...pd import memo
from ...runtime.environment import isa_setting
from . import resize, sampling
from .tensors import NUMPY_DTYPES, check_tensor, is_unobserved, is_unwatched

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
FLAGS = frozenset([bool, type(None)])
_INTEGERS, _NUMBERS = frozenset([int]), frozenset([int, float])
SEQUENCES = frozenset([tuple, list, torch.Size])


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
    run = interpolate_unwatched if is_unwatched(input) else _interpolate_any
    return run(input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)


def interpolate_unwatched(
    x: Tensor, size: Any, factor: Any, mode: Any, align_corners: Any, recompute: Any, antialias: Any
) -> Tensor:
    """For a tensor that `is_unwatched`. Python's own values are cache keys as they stand, and are checked once."""
    given, types = (factor, _NUMBERS) if size is None else (size, _INTEGERS)
    if type(given) in SEQUENCES and types.issuperset(map(type, given)):
        given = tuple(given)
    elif type(given) not in types:
        given = None
    if (
        given is None
        or not (size is None or factor is None)
        or (x.requires_grad and torch.is_grad_enabled())
        or x.dtype not in NUMPY_DTYPES
        or type(mode) is not str
        or mode == "area"  # which autocast may widen
        or type(antialias) is not bool
        or type(align_corners) not in FLAGS
        or type(recompute) not in FLAGS
    ):
        return _interpolate_any(x, size, factor, mode, align_corners, recompute, antialias)
    try:
        src = x.numpy()
    except (TypeError, RuntimeError):  # on another device, sparse, nested, or lazily negated
        return _interpolate_any(x, size, factor, mode, align_corners, recompute, antialias)
    resizer = _checking_resizer(src.dtype, src.ndim, mode, align_corners, antialias, isa_setting())
    return torch.from_numpy(resizer.run(src, (given, None, recompute) if factor is None else (None, given, recompute)))


class _CheckingResize(resize.Resize):
    """A request is the caller's `size`, `scale_factor` and `recompute_scale_factor`."""

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        return super().place(sizes, _sizes_and_factors(sizes, *request))


@memo.kinds
def _checking_resizer(
    dtype: np.dtype[Any], ndim: int, mode: str, align_corners: bool | None, antialias: bool, _isa_setting: object
) -> resize.Resize:
    _check_mode(mode, ndim - 2, align_corners, antialias)
    return _CheckingResize.of(dtype, ndim, mode, bool(align_corners), antialias)


def _interpolate_any(
    x: Tensor, size: Any, factor: Any, mode: Any, align_corners: Any, recompute: Any, antialias: Any
) -> Tensor:
    check_tensor("input", x)
    align_corners = _optional_flag("align_corners", align_corners)
    antialias = bool(_optional_flag("antialias", antialias))
    recompute = _optional_flag("recompute_scale_factor", recompute)
    _check_mode(mode, x.ndim - 2, align_corners, antialias)
    require_one_of("size and scale_factor", size is not None, factor is not None)
    sizes, factors = _sizes_and_factors(x.shape[2:], size, factor, recompute or (mode == "area" and size is None))
    # Of the operators behind PyTorch's function, autocast widens only 3D adaptive pooling.
    if mode == "area" and x.ndim == 5 and x.is_cpu and torch.is_autocast_enabled("cpu"):
        x = _at_least_float32(x)
    return resize.apply(x, sizes, factors, mode, bool(align_corners), antialias, False)


def _sizes_and_factors(
    old: Sequence[int], size: Any, factor: Any, recompute: bool | None
) -> tuple[list[int], list[float]]:
    """A factor is 0 where the sizes decide the ratio."""
    rank = len(old)
    if size is None:
        factors = [_parse_factor(each) for each in _per_axis("scale_factor", factor, rank)]
        lengths = [old[axis] * factors[axis] for axis in range(rank)]
        sizes = [int(each) if type(each) is float else torch.sym_int(each) for each in lengths]
    elif recompute:
        raise InvalidArgument("recompute_scale_factor needs scale_factor; got size")
    else:
        sizes = [
            each if type(each) is int or isinstance(each, torch.SymInt) else integer("size", each)
            for each in _per_axis("size", size, rank)
        ]
    for axis in range(rank):
        if old[axis] < 1 or sizes[axis] < 1:
            raise InvalidArgument(f"spatial sizes must be at least 1; got {tuple(old)} to {tuple(sizes)}")
    return sizes, factors if size is None and not recompute else [0.0] * rank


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
    input, grid, *options = sampling_arguments(input, grid, mode, padding_mode, align_corners)
    run = sampling.run if is_unobserved(input) and is_unobserved(grid) else sampling.operator
    return run(input, grid, *options)


def sampling_arguments(
    input: Tensor, grid: Tensor, mode: Any, padding_mode: Any, align_corners: Any
) -> tuple[Any, ...]:
    """Those of the operator."""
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
    return input, grid, _SAMPLERS[mode], padding_mode, bool(_optional_flag("align_corners", align_corners))


def _at_least_float32(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor
