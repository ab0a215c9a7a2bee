"""Moves pixels between a Pillow image and NumPy, in the form that Pillow stores them.

`np.asarray(image)` repacks every pixel, which takes longer than Pillow's own resize. A stored pixel of
several bands always has four bytes, with alpha in the last.
"""

import ctypes
from typing import Any

import numpy as np
import PIL
from PIL import Image, ImageMode

from ..model.dtypes import Array

# Earlier releases lack the Arrow export, or leak through it.
_HAS_ARROW = int(PIL.__version__.split(".")[0]) >= 12
# Modes that Pillow can lay over foreign memory, by the bytes of a pixel.
_MAPPED_MODES = {1: "L", 2: "I;16", 4: "RGBA"}


class _ArrowArray(ctypes.Structure):
    """The start of `ArrowArray` in Arrow's C data interface."""


_ArrowArray._fields_ = [
    *[(name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_ArrowArray))),
]
_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_ArrowArray), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def pixels_of(image: Image.Image) -> Array:
    """The pixels as (height, width, channels). Do not write to them: they may be the image's own."""
    image.load()
    mode = ImageMode.getmode(image.mode)
    dtype = np.dtype(np.uint8 if image.mode == "1" else mode.typestr)
    shape = (image.height, image.width, 1 if len(mode.bands) == 1 else 4)
    if memory := _exported(image, shape[0] * shape[1] * shape[2] * dtype.itemsize):
        return np.ndarray(shape, dtype, memory)
    pixels = np.empty(shape, dtype)
    _laid_over(pixels).im.paste(image.im, (0, 0, *image.size))
    return pixels


def image_of(pixels: Array, like: Image.Image) -> Image.Image:
    """A new image with the mode, palette and info of another."""
    image = Image.new(like.mode, (pixels.shape[1], pixels.shape[0]), None)
    image.im.paste(_laid_over(pixels).im, (0, 0, *image.size))
    if like.mode in ("P", "PA") and like.palette:
        image.putpalette(like.getpalette(None) or [], like.im.getpalettemode())
    image.info = like.info.copy()
    return image


def _laid_over(pixels: Array) -> Image.Image:
    height, width, channels = pixels.shape
    mode = _MAPPED_MODES[channels * pixels.itemsize]
    return Image.frombuffer(mode, (width, height), pixels, "raw", mode, 0, 1)


def _exported(image: Image.Image, size: int) -> Any:
    """The image's own bytes, if they are one block without gaps; otherwise None."""
    # An image over foreign memory is read-only, and exporting one crashes some releases.
    if not _HAS_ARROW or image.readonly or vars(Image)["core"].get_alignment() != 1:
        return None
    try:
        _, capsule = image.__arrow_c_array__()
    except ValueError:  # stored in several blocks, as images over 16 MiB are
        return None
    array = _open_capsule(capsule, b"arrow_array").contents
    if array.length != image.width * image.height:
        return None
    values = array.children[0].contents if array.n_children else array
    memory: Any = (ctypes.c_char * size).from_address(values.buffers[1])
    memory.owner = capsule
    return memory
