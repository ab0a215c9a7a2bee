"""`crops`: many boxes of one frame through the resize engine, or many matrices through the sampling engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..descs.positions import matrix_values
from ..model import filters
from ..model.dtypes import Array, DType, parse_dtype
from ..model.errors import InvalidArgument, TooLarge
from ..model.parsing import invalid, require_one_of
from ..model.rules import AxisRule
from ..pd.resize.batches import FIRST_SOURCE_SLOT, decoded_source
from ..specs.resize.decoding import WIDEST_STEP
from .aligning import warp_batch
from .calls import out_frame
from .decoded import Decoded
from .images import Image, batch_channels, crops_of, parse_image
from .modes import AS_GIVEN
from .placing import Constants, Placer
from .targets import Given

#: Edges move to multiples of this, so that float64 holds every position exactly, as planning in a kernel needs.
#: That changes a result by less than a tenth of float32's allowance.
_GRID = 2.0**-24
#: The time of a box grows with its area, outside the frame too. A side may be this long, or this many of the frame's.
_LONGEST_SIDE, _MOST_FRAMES = 2**14, 8
#: A box that starts this far away sees only fill.
_FAR = 2.0**40


def crops(
    image: Any,
    size: int | Sequence[int],
    algorithm: str = "linear",
    *,
    boxes: Any = None,
    matrices: Any = None,
    antialias: bool = True,
    fill: float | Sequence[float] = 0,
    scale: float | Sequence[float] | None = None,
    mean: float | Sequence[float] = 0,
    std: float | Sequence[float] = 1,
    reverse_channels: bool = False,
    patches: int | None = None,
    out_dtype: object = "f32",
    out_layout: str = "nchw",
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """Makes a normalised batch from parts of one frame. The arguments after `fill` are those of `preprocess`.

    Args:
        image: An HWC or HW array, a Pillow image or a `Yuv`.
        boxes: `(N, 4)`, each `(top, left, height, width)`. They may be fractional, and reach outside the frame.
        matrices: Instead of boxes: `(N, 2, 3)` or `(N, 3, 3)`, from an output's `(x, y, 1)` to the frame's.
        antialias: For boxes only.
        fill: What lies outside the frame, in source units.
    """
    require_one_of("boxes and matrices", boxes is not None, matrices is not None)
    options = (algorithm, antialias, scale, mean, std, fill, reverse_channels, patches, out_dtype, out_layout, threads)
    recipe = Given(*options).recipe(size)
    frame = parse_image("image", image, AS_GIVEN)
    channels = batch_channels(None, [frame], recipe.numbers, name="image")
    parts = _parse_boxes(boxes, frame.shape[:2]) if matrices is None else _parse_matrices(matrices)
    target = recipe.target(len(parts), channels, (frame.dtype,), out_frame(out))
    reverse, constants = recipe.reverses, target.constants[frame.dtype]
    dst = target.array(out, [frame], "image")
    if matrices is not None:
        warp_batch(frame, parts, reverse, constants, target, dst, threads)
    elif len(parts):
        _place_boxes(frame, parts, reverse, constants, target.placer, dst)
    return dst if out is None else out


def _numbers(name: str, given: Any, item_shapes: list[tuple[int, ...]]) -> Array:
    allowed = "numbers in the shape " + " or ".join(f"(N, {', '.join(map(str, each))})" for each in item_shapes)
    try:
        array = matrix_values(given, 2)
    except InvalidArgument:
        raise invalid(name, given, allowed) from None
    array = array.reshape(0, *item_shapes[0]) if array.shape == (0,) else array
    if array.shape[1:] not in item_shapes:
        raise InvalidArgument(f"{name} must be {allowed}; got the shape {array.shape}")
    if not (is_finite := np.isfinite(array)).all():
        index = np.argwhere(~is_finite)[0, 0]
        raise invalid(f"{name}[{index}]", array[index].tolist(), "finite")
    return array


def _parse_matrices(given: object) -> Array:
    return _numbers("matrices", given, [(2, 3), (3, 3)])


def _parse_boxes(given: object, frame: tuple[int, ...]) -> Array:
    boxes = _numbers("boxes", given, [(4,)])
    sides, longest = boxes[:, 2:], min(max(_MOST_FRAMES * max(frame), _LONGEST_SIDE), 2**26)
    if len(boxes) and not (sides.min() > 0 and sides.max() <= longest):
        index = np.argwhere((sides <= 0) | (sides > longest))[0, 0]
        if sides[index].min() > 0:
            raise TooLarge(f"boxes[{index}] must have sides of at most {longest}; got {boxes[index].tolist()}")
        raise invalid(f"boxes[{index}]", boxes[index].tolist(), "(top, left, height, width) with sides above 0")
    return boxes


def _reach(rule: AxisRule, ratios: Array) -> Any:
    """How far beyond its edges a box has taps with weight, where the edges of pixels count."""
    if rule.picks or rule.averages:
        return 0
    radius = filters.of(rule.algorithm, rule.cubic_a).radius
    return np.maximum(radius * (np.maximum(ratios, 1) if rule.antialias else 1) - ratios / 2 - 0.5, 0)


def _place_boxes(frame: Image, boxes: Array, reverse: bool, constants: Constants, placer: Placer, dst: Array) -> None:
    """A box whose taps all lie in the frame is a region of it. Any other is one of a window that pads the frame."""
    sizes, dtype = frame.shape[:2], parse_dtype("dtype", frame.dtype)
    starts = np.minimum(np.maximum(boxes[:, :2], -_FAR), _FAR)
    reach = _reach(placer.rule, boxes[:, 2:] / placer.fitting.frame)
    leaves = ((starts < reach) | (starts + boxes[:, 2:] + reach > sizes)).any(axis=1)
    corners = np.floor(starts - reach - 1) * leaves[:, None]
    starts = starts - corners
    stops = starts + boxes[:, 2:]
    if not (dtype.needs_f64 or parse_dtype("out_dtype", dst.dtype) is DType.F64):
        starts, stops = np.rint(starts / _GRID) * _GRID, np.rint(stops / _GRID) * _GRID
    stops = np.where(stops > starts, stops, starts + _GRID)
    lengths = np.where(leaves[:, None], np.maximum(np.ceil(stops + reach + 1), WIDEST_STEP), sizes).astype(np.int64)
    regions = list(zip(range(len(boxes)), lengths.tolist(), starts.tolist(), stops.tolist(), strict=True))

    by_form, sources = crops_of([frame], None, None, constants.rows.shape[1], reverse)
    [(form, [crop])] = by_form.items()
    inside = [(crop[1], *region) for region, outside in zip(regions, leaves.tolist(), strict=True) if not outside]
    if inside:
        placer.place_regions(form, inside, constants, dst, sources)
    if len(inside) < len(boxes):
        padded = frame if isinstance(frame, Decoded) else Decoded((frame,), frame.shape)
        # This only keeps the first slot for the windows, while `window` adds the planes after it.
        sources = [corners]
        windows = np.array([padded.window(0, 0, reverse, sources, FIRST_SOURCE_SLOT)] * len(boxes))
        windows[:, :2] = corners
        sources[0] = windows
        pitch, fill = windows.strides[0], _in_type_if_exact(constants.rows[2], frame.dtype)
        regions_outside = [
            (decoded_source(FIRST_SOURCE_SLOT, index * pitch, fill.itemsize), *regions[index])
            for index in np.flatnonzero(leaves).tolist()
        ]
        form = (fill.dtype, 0, fill.itemsize, padded.stage(pads=True))
        placer.place_regions(form, regions_outside, constants, dst, [*sources, fill])


def _in_type_if_exact(fill: Array, dtype: np.dtype[Any]) -> Array:
    """A frame whose type cannot hold the fill is read as floats."""
    with np.errstate(invalid="ignore", over="ignore"):
        converted = fill.astype(dtype)
    return converted if (converted == fill).all() else fill
