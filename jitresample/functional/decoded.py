"""Images that stand for pixels which no array holds: video frames, and images that are composited or made grey."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..model.dtypes import Array, parse_dtype
from ..model.geometry import check_axis_limit
from ..model.parsing import flag, invalid, lookup
from ..specs.resize.decoding import (
    FARTHEST_PIXELS,
    WIDEST_STEP,
    YUV_SUM_BITS,
    YUV_WEIGHT_BITS,
    Colours,
    Decoding,
)
from .frames import readable

_U8 = np.dtype(np.uint8)
_NO_NUMBERS = np.zeros(1, np.int16)
#: The shares of red and of blue in luma.
_MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}
#: The places of U and V in a pair, where they lie in pairs.
_FORMATS = {"nv12": (0, 1), "nv21": (1, 0), "i420": None}


@dataclass(slots=True, eq=False)
class Decoded:
    """It has the `shape`, `ndim` and `dtype` of the array that it stands for."""

    #: Each has its channels last.
    planes: tuple[Array, ...]
    shape: tuple[int, ...]
    colours: Colours = Colours.PLAIN
    numbers: Any = None
    greys: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return _U8 if self.colours is Colours.FINE_YUV else self.planes[0].dtype

    def stage(self, mirrors: bool = False, pads: bool = False) -> Decoding:
        strides = tuple([plane.strides[-2] for plane in self.planes])
        is_wide = self.shape[-2] >= WIDEST_STEP
        return _stage(self.planes[0].dtype, strides, is_wide, self.colours, self.greys, mirrors, pads)

    def window(self, top: int, left: int, reverse: bool, sources: list[Array], first_slot: int) -> list[int]:
        """The words of a `Window`. It adds its arrays to `sources`, which count from `first_slot`."""
        (height, width, colours), size = self.shape[-3:], self.planes[0].itemsize
        order = (0, 0) if colours == 1 else (colours - 1, -1) if reverse else (0, 1)
        words = [top, left, height, width, *order, first_slot + len(sources)]
        for plane in self.planes:
            n, h, w, c = (0, *plane.strides)[-4:]
            words += (n // size, c // size * (plane.shape[-1] > 1), h // size, w // size)
        sources += (*self.planes, _NO_NUMBERS if self.numbers is None else self.numbers)
        return words


@lru_cache(maxsize=64)
def _stage(dtype: Any, strides: tuple[int, ...], is_wide: bool, colours: Colours, *flags: bool) -> Decoding:
    stored = parse_dtype("dtype", dtype)
    steps = [stride // stored.size for stride in strides]
    return Decoding(
        stored, tuple([step * (is_wide and 0 < step <= FARTHEST_PIXELS) for step in steps]), colours, *flags
    )


class Yuv:
    """A 4:2:0 video frame, which stands for its RGB image in `preprocess` and `crops`. It copies nothing.

    Args:
        data: uint8 of shape `(H * 3 / 2, W)`, or a tuple of planes with any strides: `(y, u, v)` for i420, and
            for nv12 and nv21 `(y, chroma)`, with `chroma` of shape `(H / 2, W / 2, 2)` or `(H / 2, W)`.
        format: nv12, nv21 or i420.
        matrix: bt601 or bt709.
        full_range: Whether luma spans 0 to 255. Otherwise it spans 16 to 235, as in most video.
    """

    def __init__(self, data: Any, format: str = "nv12", matrix: str = "bt601", full_range: bool = False) -> None:
        pair, shares = lookup("format", format, _FORMATS), lookup("matrix", matrix, _MATRICES)
        self._numbers = _yuv_numbers(*shares, flag("full_range", full_range))
        self._planes = _given_planes(data, pair) if isinstance(data, tuple | list) else _stacked_planes(data, pair)
        #: That of the RGB image.
        self.shape: tuple[int, ...] = (*self._planes[0].shape[:2], 3)
        check_axis_limit("data", self.shape[:2])

    def __repr__(self) -> str:
        return f"<Yuv frame of {self.shape[0]} x {self.shape[1]}>"

    def _decoded(self) -> Decoded:
        return Decoded(self._planes, self.shape, Colours.YUV, self._numbers)


Yuv.__module__ = "jitresample"


@cache
def _yuv_numbers(red: float, blue: float, full_range: bool) -> Array:
    """For each of R, G and B: the weights of Y, U and V, and a bias that also rounds."""
    green = 1 - red - blue
    black, luma, chroma = (0, 1, 1) if full_range else (16, 255 / 219, 255 / 224)
    of_u, of_v = 2 * (1 - blue) * chroma, 2 * (1 - red) * chroma
    exact = np.array([[luma, 0, of_v], [luma, -of_u * blue / green, -of_v * red / green], [luma, of_u, 0]])
    weights = np.rint(exact * 2**YUV_WEIGHT_BITS)
    biases = (0.5 - weights @ [black, 128, 128] / 2**YUV_WEIGHT_BITS) * 2**YUV_SUM_BITS
    return np.column_stack([weights, np.rint(biases - 0.5)]).astype(np.int16)


def _bytes(name: str, given: object) -> Array:
    array = readable(name, given)
    if array.dtype != np.uint8:
        raise invalid(f"the dtype of {name}", array.dtype, "uint8")
    return array


def _stacked_planes(given: object, pair: tuple[int, int] | None) -> tuple[Array, ...]:
    data = _bytes("data", given)
    if data.ndim != 2 or not data.size or data.shape[0] % 3 or data.shape[1] % 2:
        raise invalid("the shape of data", data.shape, "(H * 3 / 2, W), with H and W even")
    rows, columns = data.shape[0] // 3, data.shape[1] // 2
    luma, chroma = data[: 2 * rows, :, None], data[2 * rows :]
    if pair:
        return luma, chroma[:, pair[0] :: 2, None], chroma[:, pair[1] :: 2, None]
    # Each row holds two of a plane, so gaps between the rows leave no stride, and take a copy of the chroma.
    planes = chroma.reshape(2, rows, columns, 1)
    return luma, planes[0], planes[1]


def _given_planes(given: Sequence[object], pair: tuple[int, int] | None) -> tuple[Array, ...]:
    if len(given) != (2 if pair else 3):
        raise invalid("the number of planes in data", len(given), "2 for nv12 and nv21, and 3 for i420")
    luma, *chroma = [_bytes(f"data[{index}]", plane) for index, plane in enumerate(given)]
    if luma.ndim != 2 or not luma.size:
        raise invalid("the shape of data[0]", luma.shape, "(H, W), with no size of 0")
    rows, columns = (luma.shape[0] + 1) // 2, (luma.shape[1] + 1) // 2
    shapes = [(rows, columns, 2), (rows, 2 * columns)] if pair else [(rows, columns)]
    for index, plane in enumerate(chroma, 1):
        if plane.shape not in shapes:
            allowed = f"{' or '.join(map(str, shapes))}, to match the {luma.shape} of data[0]"
            raise invalid(f"the shape of data[{index}]", plane.shape, allowed)
    if pair:
        chroma = [chroma[0].reshape(rows, columns, 2)[..., place] for place in pair]
    return tuple([plane[..., None] for plane in (luma, *chroma)])
