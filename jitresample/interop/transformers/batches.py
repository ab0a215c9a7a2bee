"""Resizes, crops, normalises and pads, in one pass over each image."""

from typing import Any

import numpy as np

from ...functional.preprocessing import preprocess
from ...functional.resizers import Resizer
from ...model.arrays import aligned_empty
from ...model.dtypes import Array, DType
from ...model.errors import InvalidArgument
from ...model.geometry import Axis, check_axis_limit
from ...model.matching import COUNTERPARTS
from ...model.memory import MemoryDesc
from ...model.parsing import invalid, one_or_each
from ...model.pillow_rules import NEAREST, pillow_order, rule_of
from ...model.post_ops import Binary
from ...model.precision import Precision
from ...model.rules import Part
from ...pd import memo
from ...pd.resize.request import FASTEST, Arithmetic
from ...runtime.environment import isa_setting
from .pictures import Picture
from .recipes import Recipe, Size

_ALGORITHMS = {resample: algorithm for algorithm, (resample, _) in COUNTERPARTS.items()}
#: Up to this magnitude, the one multiply-add of `preprocess` is within 1e-5 of the processor's three roundings.
_MOST_FUSED = 16
_LEAST_F32, _MOST_F32 = 2.0**-126, 2.0**127

#: The scale, the mean and the standard deviation of each channel.
_Numbers = tuple[tuple[float, ...], ...]


def batch_of(pictures: list[Picture], recipe: Recipe) -> dict[str, Any]:
    """Each value is one array, or a list of them if they differ in shape or type."""
    each_numbers = [_numbers(recipe, each.levels.shape[2], each.unit) for each in pictures]
    sizes = [recipe.size_of(*each.levels.shape[:2]) for each in pictures]
    for index, size in enumerate(sizes):
        if 0 in size:
            raise InvalidArgument(f"images[{index}] is too thin for size, which makes it {size}")
        check_axis_limit(f"images[{index}], resized,", size)
    if len(set(each_numbers)) == 1 and (options := _as_preprocess(recipe, sizes, each_numbers[0])):
        return {"pixel_values": preprocess([each.levels for each in pictures], **options)}

    frames = [recipe.crop or size for size in sizes]
    largest = max(frame[0] for frame in frames), max(frame[1] for frame in frames)
    padded = recipe.padded or largest
    if largest[0] > padded[0] or largest[1] > padded[1]:
        raise invalid("pad_size", padded, f"at least {largest}, which the images need")
    forms = [
        ((each.levels.shape[2], *(padded if recipe.pads else frame)), np.dtype(np.float32 if its else np.uint8))
        for each, frame, its in zip(pictures, frames, each_numbers, strict=True)
    ]
    is_uniform = len(set(forms)) == 1
    values = aligned_empty((len(forms), *forms[0][0]), forms[0][1]) if is_uniform else [np.empty(*f) for f in forms]
    for each, size, (height, width), its, dst in zip(pictures, sizes, frames, each_numbers, values, strict=True):
        _place(each.levels, size, recipe.resample, its, dst[:, :height, :width])
        dst[:, height:] = dst[:, :height, width:] = 0
    if not recipe.has_mask:
        return {"pixel_values": values}
    masks = np.empty((len(frames), *padded), np.int64)
    for mask, (height, width) in zip(masks, frames, strict=True):
        mask[:height, :width], mask[:height, width:], mask[height:] = 1, 0, 0
    return {"pixel_mask": masks, "pixel_values": values}


def _numbers(recipe: Recipe, channels: int, unit: float) -> _Numbers:
    """There are none if the result is the bytes themselves."""
    if known := recipe.numbers.get((channels, unit)):
        return known
    if recipe.scale is None and recipe.normalising is None and unit == 1:
        return ()
    mean, std = recipe.normalising or (0, 1)
    means, stds = (one_or_each(*each, channels, "channel") for each in (("image_mean", mean), ("image_std", std)))
    scale = (1 if recipe.scale is None else recipe.scale) * unit
    if min(map(abs, stds)) < _LEAST_F32 or max(map(abs, (scale, *means, *stds))) > _MOST_F32:
        raise InvalidArgument(
            f"rescale_factor, image_mean and image_std must fit float32, and the last not be 0; got {scale}, {means} "
            f"and {stds}"
        )
    recipe.numbers[channels, unit] = numbers = (scale,) * channels, means, stds
    return numbers


def _as_preprocess(recipe: Recipe, sizes: list[Size], numbers: _Numbers) -> dict[str, Any] | None:
    """The options with which `preprocess` makes the batch in one launch, if the recipe is one of its own."""
    sizing, crop = recipe.sizing, recipe.crop
    if recipe.pads or recipe.resample not in _ALGORITHMS or not numbers:
        return None
    if any(255 * abs(scale) + abs(mean) > _MOST_FUSED * abs(std) for scale, mean, std in zip(*numbers, strict=True)):
        return None
    options = dict(zip(("scale", "mean", "std"), numbers, strict=True))
    shared = {"algorithm": _ALGORITHMS[recipe.resample], "match": "pillow", **options}
    if "height" in sizing and crop in (None, sizes[0]):
        return {"size": sizes[0], **shared}
    if crop and sizing.keys() == {"shortest_edge"} and max(crop) <= sizing["shortest_edge"]:
        return {"size": crop, "fit": "crop", "short_side": sizing["shortest_edge"], **shared}
    return None


def _place(levels: Array, size: Size, resample: int, numbers: _Numbers, dst: Array) -> None:
    """Fills `dst` with the centre of the image at `size`. Where the image does not reach, the level is zero."""
    (height, width, channels), axes, covered = levels.shape, [], [slice(None)]
    operands = list(np.array(numbers, np.float32).reshape(-1, 1, channels, 1, 1))
    for old, new, frame in zip((height, width), size, dst.shape[1:], strict=True):
        first = (new - frame) // 2
        whole = Axis(old, new, 0, old)
        axes.append(Axis(old, frame, first * old, (first + frame) * old, 0, new) if new > frame else whole)
        covered.append(slice(max(-first, 0), new - first))
    if (inside := dst[tuple(covered)]).shape != dst.shape:
        dst[...] = -operands[1][0] / operands[2][0] if numbers else 0
    resample = NEAREST if size == (height, width) else resample
    height_last = resample == NEAREST or pillow_order().height_last(height, width, *size)
    resizer = _resizer(resample, height_last, channels if numbers else 0, isa_setting())
    resizer.run(levels, tuple(axes), inside, operands)


@memo.kinds
def _resizer(resample: int, height_last: bool, normalised_channels: int, _isa_setting: object) -> Resizer:
    """`preprocess` has a family for each size of batch, and this has one for all."""
    arithmetic = FASTEST if resample == NEAREST else Arithmetic(Precision.PILLOW8, height_last=height_last)
    options: dict[str, Any] = {"name": "images", "out_axes": "chw"}
    if normalised_channels:
        operand = MemoryDesc((1, normalised_channels, 1, 1))
        options |= {"out_dtype": DType.F32, "post_ops": tuple([Binary(op, operand) for op in ("mul", "sub", "div")])}
    return Resizer(Part(rule_of(resample, False)), "hwc", np.dtype(np.uint8), arithmetic, **options)
