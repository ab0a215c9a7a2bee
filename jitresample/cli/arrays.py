"""Reads a .npy file and resizes it."""

from pathlib import Path

import numpy as np

from ..functional.frames import parse_axes, spatial_axes
from ..functional.resizing import resize
from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument
from .request import Request


def resized(source: Path, request: Request) -> Array:
    try:
        array = np.lib.format.open_memmap(source, mode="r")
    except ValueError as error:
        raise InvalidArgument(f"is not a whole .npy file of numbers ({error})") from None
    if parse_dtype("its dtype", array.dtype.newbyteorder("=")).is_label and request.algorithm != "nearest":
        raise InvalidArgument(f"has the dtype {array.dtype}, which needs --filter nearest")
    rank = len(request.size) if request.size else None
    if request.layout is None and array.ndim > 2 and array.ndim != rank:
        raise InvalidArgument(f"has the shape {array.shape}; name its axes, as in --layout hwc, dhw or nchw")
    if array.ndim == 0 or array.size == 0:
        raise InvalidArgument(f"has nothing to resize: its shape is {array.shape}")
    axes = parse_axes("--layout", request.layout, array.shape, rank or (None if request.layout else array.ndim))
    size = request.new_size([array.shape[axes.index(axis)] for axis in spatial_axes(axes)])
    result: Array = resize(array, size, request.algorithm, layout=axes, out_layout=axes, antialias=True)
    return result.astype(array.dtype, copy=False)
