"""Reads the images of `preprocess`, with their boxes and flips."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.geometry import MAX_AXIS, check_axis_limit
from ..model.parsing import flag, integers, invalid, is_sequence
from ..pd.resize.batches import FIRST_SOURCE_SLOT, Crop, decoded_source
from ..specs.resize.decoding import Decoding
from .decoded import Decoded, Yuv
from .frames import readable
from .modes import Reading
from .presizing import Presizer

# The most channels of an ordinary image, and of a multispectral one.
_MOST_COLOURS, _MOST_BANDS = 4, 16
_U8 = np.dtype(np.uint8)

#: What the images of one family share: the dtype, the bytes between interleaved channels and between pixels, and how
#: they are decoded.
Form = tuple[np.dtype[Any], int, int, Decoding | None]
Image = Array | Decoded


def parse_images(images: Any, keeps_batch: bool, reading: Reading) -> list[Image]:
    """Each image as an HWC array. With `keeps_batch`, an NHWC array of some images stays one array."""
    if not isinstance(images, (list, tuple)):
        allowed = "a list of images or one (N, H, W, C) array; put a single image in a list"
        if not hasattr(images, "ndim"):
            raise invalid("images", images, allowed)
        images = readable("images", images)
        if images.ndim != 4:
            raise InvalidArgument(f"images must be {allowed}; got an array of shape {images.shape}")
        if keeps_batch and len(images):
            parse_image("images[0]", images[0], reading._replace(channels=0))
            return [reading.in_mode("images", images) if reading.channels else images]
        images = list(images)
    arrays: list[Image] = []
    # Many boxes of one frame share its conversion.
    parsed: dict[int, Image] = {}
    wanted = reading.channels
    for image in images:
        is_usual = type(image) is np.ndarray and image.dtype is _U8 and image.ndim == 3 and 0 < image.size <= MAX_AXIS
        if is_usual and (not wanted or image.shape[2] == wanted):
            arrays.append(image)
            continue
        if id(image) not in parsed:
            parsed[id(image)] = parse_image(f"images[{len(arrays)}]", image, reading)
        arrays.append(parsed[id(image)])
    return arrays


def parse_image(name: str, image: Any, reading: Reading) -> Image:
    if isinstance(image, Yuv | Decoded):
        decoded = image._decoded() if isinstance(image, Yuv) else image
        return reading.in_mode(name, decoded) if reading.channels else decoded
    if type(image) is not np.ndarray and hasattr(image, "getbands"):
        image = reading.levels_of(name, image)
    array = readable(name, image)
    if array.ndim not in (2, 3) or array.size == 0:
        raise invalid(f"the shape of {name}", array.shape, "(H, W, C) or (H, W), with no size of 0")
    if parse_dtype(f"the dtype of {name}", array.dtype).is_label:
        raise Unsupported(f"{name} has dtype {array.dtype}, which is for labels; resize those with jr.resize")
    check_axis_limit(name, array.shape[:2])
    array = array if array.ndim == 3 else array[:, :, None]
    return reading.in_mode(name, array) if reading.channels else array


def batch_channels(
    images: Any, arrays: list[Image], per_channel: Sequence[Any], wanted: int = 0, name: str = "images[{}]"
) -> int:
    """Those of most colour images, so that an error names the odd one. Without any, those of the options."""
    colours = []
    for index, array in enumerate(arrays):
        rows, columns, channels = array.shape[-3:]
        if rows <= _MOST_COLOURS < columns and (channels > _MOST_BANDS or channels >= columns >= 2 * _MOST_COLOURS):
            _refuse_planar(name.format(index), (rows, columns, channels), arrays, per_channel)
        if channels > 1:
            colours.append(channels)
    if wanted or len(colours) == 1:
        return wanted or colours[0]
    if colours:
        return max(dict.fromkeys(colours), key=colours.count)
    if not arrays and hasattr(images, "shape"):
        return int(images.shape[3])
    lengths = [len(values) for values in per_channel if is_sequence(values)]
    return max([1, *lengths]) if arrays or lengths else 3


def _refuse_planar(name: str, shape: tuple[int, ...], arrays: list[Image], per_channel: Sequence[Any]) -> None:
    """Refuses what is far likelier (C, H, W) than (H, W, C), unless an option or another image has that C too."""
    known = {len(values) for values in per_channel if is_sequence(values)}
    if shape[2] not in known and not any(a.shape[-1] == shape[2] and a.shape[-3] > _MOST_COLOURS for a in arrays):
        raise InvalidArgument(
            f"{name} must be (H, W, C), but its shape {shape} looks planar, (C, H, W). Pass the view "
            "np.moveaxis(x, -3, -1), or x.movedim(-3, -1) of a tensor, which puts the channels last without a "
            f"copy. If it does have {shape[2]} channels, give mean one value for each"
        )


def crops_of(
    arrays: list[Image], boxes: Any, flips: Any, channels: int, reverse: bool, presizer: Presizer | None = None
) -> tuple[dict[Form, list[Crop]], list[Array]]:
    """Each image as it is to be read, and the arrays of the call. Boxes, flips and reversed channels are strides."""
    crops: dict[Form, list[Crop]] = {}
    sources: list[Any] = arrays.copy()
    weighs_by_alpha = channels in (2, 4) and presizer and presizer.premultiplies
    boxes = repeat(None) if boxes is None else _one_each("boxes", boxes, len(arrays))
    flips = repeat(None) if flips is None else _one_each("flips", flips, len(arrays))
    for index, (array, box, flip) in enumerate(zip(arrays, boxes, flips, strict=False)):
        shape = array.shape
        count, height, width, own_channels = shape if len(shape) == 4 else (1, *shape)
        if own_channels != channels and own_channels != 1:
            raise invalid(f"the shape of images[{index}]", array.shape, f"(H, W, {channels}) like the others, or grey")
        top = left = 0
        if box is not None:
            top, left, height, width = _parse_box(index, box, height, width)
        mirrors = flip is not None and (flip if type(flip) is bool else flag(f"flips[{index}]", flip))
        if isinstance(array, Decoded):
            if presizer and (smaller := presizer.video(array, top, left, height, width)):
                array, top, left, (height, width, _) = smaller, 0, 0, smaller.shape
            left += (width - 1) * mirrors
            sources[index] = np.array(array.window(top, left, reverse, sources, FIRST_SOURCE_SLOT))
            placed = decoded_source(FIRST_SOURCE_SLOT + index, 0, array.dtype.itemsize)
            form: Form = (array.dtype, 0, array.dtype.itemsize, array.stage(mirrors))
        else:
            if weighs_by_alpha and own_channels > 1 and presizer:
                part = array[..., top : top + height, left : left + width, :][..., :: -1 if mirrors else 1, :]
                if (resized := presizer.with_alpha(part)) is not None:
                    sources[index] = array = resized
                    top, left, mirrors, (height, width) = 0, 0, False, resized.shape[-3:-1]
            n, h, w, c = array.strides if len(shape) == 4 else (0, *array.strides)
            origin = top * h + left * w
            if own_channels == 1:
                c = 0
            if mirrors:
                origin, w = origin + (width - 1) * w, -w
            if reverse:
                origin, c = origin + (channels - 1) * c, -c
            placed = (FIRST_SOURCE_SLOT + index, origin, n, c, 0, h, w)
            form = (array.dtype, c if abs(c) < abs(w) else 0, w, None)
        crops.setdefault(form, []).append((index, placed, count, height, width))
    return crops, sources


def _one_each(name: str, given: Any, count: int) -> Sequence[Any]:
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
