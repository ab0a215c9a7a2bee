"""The `mode`, `background` and `upright` of `preprocess`: an image as Pillow would convert and turn it."""

from typing import Any, NamedTuple

import numpy as np

from ..model.dtypes import Array
from ..model.errors import Unsupported
from ..model.parsing import flag, invalid, lookup, one_or_each
from ..specs.resize.decoding import Colours
from .decoded import Decoded

# Pillow's modes whose array is grey or RGB levels, with or without a straight alpha. Others are converted.
_BYTE_MODES = frozenset(["L", "LA", "RGB", "RGBA"])
_LEVEL_MODES = _BYTE_MODES | {"I", "F", "I;16", "I;16L", "I;16B", "I;16N"}
_CONVERTED_TO = {"1": "L", "La": "LA", "RGBa": "RGBA"}
_ORIENTATION_TAG = 0x0112
#: For each EXIF orientation: whether the axes are swapped, and then the step along each.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


class Reading(NamedTuple):
    """How the images of a batch are to be taken."""

    #: 3 for RGB, 1 for grey, and 0 for whatever each image has.
    channels: int = 0
    background: tuple[int, ...] | None = None
    upright: bool = False

    @staticmethod
    def of(mode: object, background: object, upright: object) -> "Reading":
        channels = 3 * (background is not None) if mode is None else lookup("mode", mode, {"rgb": 3, "l": 1})
        if background is None:
            return Reading(channels, None, flag("upright", upright))
        colour = one_or_each("background", background, 3, "channel")
        if not all(level.is_integer() and 0 <= level <= 255 for level in colour):
            raise invalid("background", background, "(r, g, b) in whole levels from 0 to 255")
        return Reading(channels, tuple(map(int, colour)), flag("upright", upright))

    def levels_of(self, name: str, image: Any) -> Any:
        """The pixels of a Pillow image, upright if that is asked for. They may be the image's own memory."""
        turn = self.upright and _TURNS.get(image.getexif().get(_ORIENTATION_TAG))
        try:
            image = self._converted(image)
        except ValueError as error:
            raise Unsupported(f"{name} has mode {image.mode}, which Pillow cannot convert: {error}") from None
        if self.channels and image.mode in _BYTE_MODES and 0 not in image.size:
            from .pillow_memory import pixels_of

            pixels = pixels_of(image)
            image = pixels[..., ::3] if image.mode == "LA" else pixels[..., : len(image.mode)]
        if not turn:
            return image
        swaps, down, across = turn
        return np.asarray(image).swapaxes(0, swaps)[::down, ::across]

    def _converted(self, image: Any) -> Any:
        mode = image.mode
        if not self.channels:
            return image if mode in _LEVEL_MODES else image.convert(_CONVERTED_TO.get(mode, "RGB"))
        if self.background and (mode in ("PA", "RGBa") or "transparency" in image.info):
            return image.convert("RGBA")
        if mode in _BYTE_MODES:
            return image
        return image.convert("LA" if mode == "La" else "RGB" if self.channels == 3 else "L")

    def in_mode(self, name: str, array: Array | Decoded) -> Array | Decoded:
        """An array with its channels last, less those that the mode drops."""
        *sizes, count = array.shape
        shape = (*sizes, self.channels)
        if isinstance(array, Decoded):
            return Decoded(array.planes, shape, array.colours, array.numbers, self.channels == 1)
        if count > 4:
            raise invalid(f"the shape of {name}", array.shape, "grey or RGB, with or without alpha, as mode is given")
        colours = array[..., : 3 if count > 2 else 1]
        composites, greys = self.background and count in (2, 4), self.channels == 1 and count > 2
        if (composites or greys) and array.dtype != np.uint8:
            raise Unsupported(f"{name} has dtype {array.dtype}, but only uint8 is put on a background or made grey")
        if composites:
            planes, background = (colours, array[..., -1:]), np.array(self.background, np.int16)
            return Decoded(planes, shape, Colours.OVER_BACKGROUND, background, self.channels == 1)
        return Decoded((colours,), shape, greys=True) if greys else colours


AS_GIVEN = Reading()
