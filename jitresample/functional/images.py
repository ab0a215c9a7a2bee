"""Reads the images of `preprocess`, with their boxes and flips."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.geometry import check_axis_limit
from ..model.parsing import flag, integers, invalid, is_sequence
from ..pd.preprocessing import Crop
from ..pd.tensors import Tensor
from .frames import readable

# Pillow's modes whose array is not grey or RGB levels, and the mode that each is read in.
_PILLOW_CONVERSIONS = {"1": "L", "P": "RGB", "PA": "RGB", "CMYK": "RGB", "YCbCr": "RGB", "HSV": "RGB"}


def parse_images(images: Any) -> list[Array]:
    """Each image as an HWC array."""
    if not isinstance(images, (list, tuple)):
        allowed = "a list of images or one (N, H, W, C) array; put a single image in a list"
        if not hasattr(images, "ndim"):
            raise invalid("images", images, allowed)
        images = readable("images", images)
        if images.ndim != 4:
            raise InvalidArgument(f"images must be {allowed}; got an array of shape {images.shape}")
    arrays = []
    for index, image in enumerate(images):
        name = f"images[{index}]"
        if type(image) is not np.ndarray and hasattr(image, "getbands") and image.mode in _PILLOW_CONVERSIONS:
            image = image.convert(_PILLOW_CONVERSIONS[image.mode])
        array = readable(name, image)
        if array.ndim not in (2, 3) or array.size == 0:
            raise invalid(f"the shape of {name}", array.shape, "(H, W, C) or (H, W), with no size of 0")
        if parse_dtype(f"the dtype of {name}", array.dtype).is_label:
            raise Unsupported(f"{name} has dtype {array.dtype}, which is for labels; resize those with jr.resize")
        check_axis_limit(name, array.shape[:2])
        arrays.append(array if array.ndim == 3 else array[:, :, None])
    return arrays


def batch_channels(images: Any, arrays: list[Array], per_channel: tuple[Any, ...]) -> int:
    """Those of most colour images, so that an error names the odd one. Without any, those of the options."""
    if colours := [array.shape[2] for array in arrays if array.shape[2] > 1]:
        return int(max(dict.fromkeys(colours), key=colours.count))
    if not arrays and hasattr(images, "shape"):
        return int(images.shape[3])
    lengths = [len(values) for values in per_channel if is_sequence(values)]
    return max([1, *lengths]) if arrays or lengths else 3


def crops_of(arrays: list[Array], first_slot: int, boxes: Any, flips: Any, channels: int, reverse: bool) -> list[Crop]:
    """Each image as it is to be read. Boxes, flips and reversed channels are all a matter of strides."""
    crops, count = [], len(arrays)
    each_image = zip(arrays, _one_each("boxes", boxes, count), _one_each("flips", flips, count), strict=True)
    for index, (array, box, flip) in enumerate(each_image):
        rows, columns, own_channels = array.shape
        if own_channels not in (1, channels):
            raise invalid(f"the shape of images[{index}]", array.shape, f"(H, W, {channels}) like the others, or grey")
        top, left, height, width = (0, 0, rows, columns) if box is None else _parse_box(index, box, rows, columns)
        dtype, (h, w, c) = parse_dtype("dtype", array.dtype), array.strides
        h, w, c = h // dtype.size, w // dtype.size, 0 if own_channels == 1 else c // dtype.size
        origin = top * h + left * w
        if flip is not None and flag(f"flips[{index}]", flip):
            origin, w = origin + (width - 1) * w, -w
        if reverse:
            origin, c = origin + (channels - 1) * c, -c
        tensor = Tensor(first_slot + index, dtype, 0, c, 0, h, w, origin=origin)
        crops.append(Crop(tensor, (height, width)))
    return crops


def _one_each(name: str, given: Any, count: int) -> Sequence[Any]:
    if given is None:
        return [None] * count
    if not is_sequence(given) or len(given) != count:
        raise invalid(name, given, f"one for each of the {count} images")
    items: Sequence[Any] = given.tolist() if hasattr(given, "tolist") else given
    return items


def _parse_box(index: int, given: object, rows: int, columns: int) -> tuple[int, ...]:
    box = integers(f"boxes[{index}]", given)
    if len(box) == 4:
        top, left, height, width = box
        if 0 <= top < top + height <= rows and 0 <= left < left + width <= columns:
            return box
    raise invalid(f"boxes[{index}]", given, f"a (top, left, height, width) inside its {rows} x {columns} image")
