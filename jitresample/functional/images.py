"""Reads the images of `preprocess`, with their boxes and flips."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.geometry import check_axis_limit
from ..model.parsing import flag, integers, invalid, is_sequence
from ..pd.resize.batches import Crop
from ..pd.tensors import Tensor
from .frames import readable

# Pillow's modes whose array is grey or RGB levels, with or without a straight alpha. Others are converted.
_LEVEL_MODES = frozenset(["L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"])
_CONVERTED_TO = {"1": "L", "La": "LA", "RGBa": "RGBA"}
# The most channels of an ordinary image, and of a multispectral one.
_MOST_COLOURS, _MOST_BANDS = 4, 16


def parse_images(images: Any) -> list[Array]:
    """Each image as an HWC array."""
    if not isinstance(images, (list, tuple)):
        allowed = "a list of images or one (N, H, W, C) array; put a single image in a list"
        if not hasattr(images, "ndim"):
            raise invalid("images", images, allowed)
        images = readable("images", images)
        if images.ndim != 4:
            raise InvalidArgument(f"images must be {allowed}; got an array of shape {images.shape}")
        images = list(images)
    # Many boxes of one frame share its conversion.
    arrays: dict[int, Array] = {}
    for index, image in enumerate(images):
        if id(image) not in arrays:
            arrays[id(image)] = _parse_image(f"images[{index}]", image)
    return [arrays[id(image)] for image in images]


def _parse_image(name: str, image: Any) -> Array:
    if type(image) is not np.ndarray and hasattr(image, "getbands") and image.mode not in _LEVEL_MODES:
        image = image.convert(_CONVERTED_TO.get(image.mode, "RGB"))
    array = readable(name, image)
    if array.ndim not in (2, 3) or array.size == 0:
        raise invalid(f"the shape of {name}", array.shape, "(H, W, C) or (H, W), with no size of 0")
    if parse_dtype(f"the dtype of {name}", array.dtype).is_label:
        raise Unsupported(f"{name} has dtype {array.dtype}, which is for labels; resize those with jr.resize")
    check_axis_limit(name, array.shape[:2])
    return array if array.ndim == 3 else array[:, :, None]


def refuse_planar(arrays: list[Array], per_channel: tuple[Any, ...]) -> None:
    """Refuses what is far likelier (C, H, W) than (H, W, C), unless an option or another image has that C too."""
    suspects = [index for index, array in enumerate(arrays) if _looks_planar(*array.shape)]
    if not suspects:
        return
    known = {len(values) for values in per_channel if is_sequence(values)}
    known |= {array.shape[2] for array in arrays if len(array) > _MOST_COLOURS}
    for index in suspects:
        if (shape := arrays[index].shape)[2] not in known:
            raise InvalidArgument(
                f"images[{index}] must be (H, W, C), but its shape {shape} looks planar, (C, H, W). Pass the view "
                "np.moveaxis(x, -3, -1), or x.movedim(-3, -1) of a tensor, which puts the channels last without a "
                f"copy. If it does have {shape[2]} channels, give mean one value for each"
            )


def _looks_planar(rows: int, columns: int, channels: int) -> bool:
    return rows <= _MOST_COLOURS < columns and (channels > _MOST_BANDS or channels >= columns >= 2 * _MOST_COLOURS)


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
