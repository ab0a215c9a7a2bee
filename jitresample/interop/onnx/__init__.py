"""ONNX's Resize (opset 19) and GridSample (opset 20) on NumPy arrays, without the `onnx` package."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ...descs.filtering import parse_rule
from ...functional import sampling
from ...functional.frames import readable, readable_source
from ...model import maths
from ...model.arrays import require_memory
from ...model.dtypes import Array, parse_dtype
from ...model.errors import InvalidArgument, TooLarge, Unsupported
from ...model.geometry import MAX_AXIS, Axis, check_axis_limit
from ...model.parsing import flag, integers, invalid, lookup, number, require_one_of, sequence
from .._shared.fill import parse_fill
from .any_axes import along_any_axes
from .tables import CROP, ROUNDINGS, TRANSFORMS, WHOLE, OnnxRule, cropped_positions

__all__ = ["grid_sample", "resize"]


def resize(
    X: Any,
    roi: Any = None,
    scales: Any = None,
    sizes: Any = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str | bytes = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str | bytes = "stretch",
    mode: str | bytes = "nearest",
    nearest_mode: str | bytes = "round_prefer_floor",
    **unknown: object,
) -> Array:
    """The operator Resize, on any axes. An input is omitted by None or an empty array."""
    _refuse_unknown("Resize", unknown)
    rule = OnnxRule(
        _choice("mode", mode, ("nearest", "linear", "cubic")),
        _choice("coordinate_transformation_mode", coordinate_transformation_mode, TRANSFORMS),
        _choice("nearest_mode", nearest_mode, ROUNDINGS),
        parse_rule("cubic", cubic_a=number("cubic_coeff_a", cubic_coeff_a)).cubic_a,
        flag("exclude_outside", exclude_outside),
        flag("antialias", antialias),
    )
    x = readable_source(X, rule.mode, "X")
    dtype = parse_dtype("the dtype of X", x.dtype)
    policy = _choice("keep_aspect_ratio_policy", keep_aspect_ratio_policy, ("stretch", "not_larger", "not_smaller"))
    indices = _parse_axes(axes, x.ndim)
    resized = _sized([x.shape[index] for index in indices], scales, sizes, policy)
    if rule.transform == CROP:
        resized, fill = _cropped(resized, roi), parse_fill("extrapolation_value", extrapolation_value, dtype)
    by_index = dict(zip(indices, resized, strict=True))
    all_axes = [by_index.get(index, Axis.of(size, size, WHOLE, 1)) for index, size in enumerate(x.shape)]

    shape = [axis.size_out for axis in all_axes]
    if 0 in shape:
        return np.empty(shape, x.dtype)
    require_memory("the result", shape, dtype.size)
    y = along_any_axes(x, rule, all_axes, dtype)
    if rule.transform == CROP:
        _fill_outside(y, by_index, fill)
    return y


def grid_sample(
    X: Any,
    grid: Any,
    *,
    align_corners: int = 0,
    mode: str | bytes = "linear",
    padding_mode: str | bytes = "zeros",
    **unknown: object,
) -> Array:
    """The operator GridSample, on one to three spatial axes. The mode names of opset 16 work too."""
    _refuse_unknown("GridSample", unknown)
    x, points = readable("X", X), readable("grid", grid)
    algorithm = _choice("mode", mode, ("linear", "nearest", "cubic", "bilinear", "bicubic")).removeprefix("bi")
    padding = _choice("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    aligned, rank = flag("align_corners", align_corners), x.ndim - 2
    if rank < 1 or points.ndim != x.ndim or (points.shape[0], points.shape[-1]) != (len(x), rank):
        raise InvalidArgument(
            f"X and grid must be (N, C, *r sizes) and (N, *r sizes, r); got {x.shape} and {points.shape}"
        )
    if not parse_dtype("the dtype of grid", points.dtype).is_float:
        raise invalid("the dtype of grid", points.dtype, "a float type")
    if rank > 3:
        raise Unsupported(f"GridSample takes at most 3 spatial axes; X has {rank}")
    check_axis_limit("X", x.shape[2:])
    check_axis_limit("grid", points.shape[1:-1])
    shape = (*x.shape[:2], *points.shape[1:-1])
    if 0 in shape:
        return np.empty(shape, x.dtype)
    if rank == 1:
        x, points = x[:, :, None], np.concatenate([points, np.zeros_like(points)], axis=-1)[:, None]
    return np.reshape(_sampled(x, points, algorithm, padding, aligned), shape)


def _sampled(x: Array, grid: Array, algorithm: str, padding: str, aligned: bool) -> Any:
    """The engine's grids follow PyTorch, from which ONNX departs in two cases. Those go through a map."""
    layouts: dict[str, Any] = {"layout": "ncsp", "out_layout": "ncsp"}
    if (algorithm, padding) not in (("nearest", "reflection"), ("cubic", "border")):
        return sampling.grid_sample(x, grid, algorithm, padding=padding, align_corners=aligned, **layouts)
    grid = grid.astype(np.promote_types(grid.dtype, np.float32), copy=False)
    sizes = np.array(x.shape[:1:-1], grid.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        at = (grid + 1) / 2 * (sizes - 1) if aligned else ((grid + 1) * sizes - 1) / 2
    if padding == "border":
        # A position outside the image is clamped itself, and not only its taps.
        at, border = np.where(np.abs(grid) > 1, np.clip(at, 0, sizes - 1), at), "replicate"
    else:
        # A position is rounded before it is mirrored.
        border = "reflect_101" if aligned else "reflect"
    return sampling.remap(x, at, algorithm, border=border, **layouts)


def _refuse_unknown(operator: str, attributes: Mapping[str, object]) -> None:
    if attributes:
        raise Unsupported(f"{operator} has no attribute {', '.join(attributes)}")


def _choice(name: str, given: object, choices: Collection[str]) -> str:
    """A string attribute, which `onnx.helper.get_attribute_value` gives as bytes."""
    text = given.decode(errors="replace") if isinstance(given, bytes) else given
    if isinstance(text, str) and text == "tf_half_pixel_for_nn":
        raise Unsupported(f"{name} {text!r}, which opset 13 removed, is not offered")
    return lookup(name, text, {choice: choice for choice in choices})


def _parse_axes(axes: object, rank: int) -> list[int]:
    if rank == 0:
        raise invalid("the shape of X", (), "at least one axis long")
    given = range(rank) if axes is None else integers("axes", axes)
    indices = [index % rank for index in given if -rank <= index < rank]
    if len(set(indices)) != len(given) or not given:
        raise invalid("axes", axes, f"different axes of X, from {-rank} to {rank - 1}")
    return indices


def _optional_input(name: str, given: object, count: int) -> tuple[Any, ...]:
    allowed = f"a sequence of {count} numbers, or empty"
    items = () if given is None else sequence(name, given, allowed, count)
    if len(items) not in (0, count):
        raise invalid(name, given, allowed)
    return items


def _sized(sizes_in: list[int], scales: object, sizes: object, policy: str) -> list[Axis]:
    factors = [number("each of scales", each) for each in _optional_input("scales", scales, len(sizes_in))]
    wanted = integers("sizes", _optional_input("sizes", sizes, len(sizes_in)), minimum=0)
    require_one_of("scales and sizes", bool(factors), bool(wanted))
    lengths: Sequence[float] = wanted
    if factors:
        if min(factors) <= 0:
            raise invalid("scales", scales, "positive")
        lengths = [factor * size for factor, size in zip(factors, sizes_in, strict=True)]
    else:
        if any(new and not old for new, old in zip(wanted, sizes_in, strict=True)):
            raise invalid("sizes", sizes, f"0 along each empty axis of {tuple(sizes_in)}")
        factors = [new / old if old else 1 for new, old in zip(wanted, sizes_in, strict=True)]
        if policy != "stretch":
            factors = [min(factors) if policy == "not_larger" else max(factors)] * len(factors)
            lengths = [factors[0] * size + 0.5 for size in sizes_in]
    if any(max(new, old) > MAX_AXIS and new != old for new, old in zip(lengths, sizes_in, strict=True)):
        raise TooLarge(f"a resized axis must have at most 2^27 samples; got {sizes_in} to {list(lengths)}")
    return [
        Axis.of(old, new, WHOLE, scale) for old, new, scale in zip(sizes_in, map(int, lengths), factors, strict=True)
    ]


def _cropped(axes: list[Axis], roi: object) -> list[Axis]:
    ends = _optional_input("roi", roi, 2 * len(axes))
    if not ends or max([abs(number("each of roi", end)) for end in ends]) > MAX_AXIS:
        raise invalid("roi", roi, f"the starts and then the ends of a region, as fractions, with {CROP}")
    # These two operations are in the type of `roi`, which decides whether an end of 1 lies inside.
    return [
        axis._replace(start=float(start * (axis.size_in - 1)), stop=float(stop - start))
        for axis, start, stop in zip(axes, ends, ends[len(axes) :], strict=False)
    ]


def _fill_outside(y: Array, axes: Mapping[int, Axis], fill: float) -> None:
    for index, axis in axes.items():
        at = cropped_positions(maths, axis, np.arange(axis.size_out, dtype=np.float64))
        with np.errstate(over="ignore"):
            np.moveaxis(y, index, 0)[(at < 0) | (at > axis.size_in - 1)] = fill
