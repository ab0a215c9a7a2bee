"""Reads a .npy file and resizes it."""

from pathlib import Path

import numpy as np

from ..functional.frames import parse_axes, spatial_axes
from ..model.dtypes import parse_dtype
from ..model.errors import InvalidArgument
from . import samples, workers
from .outputs import Result
from .request import Request


def resized(source: Path, target: Path, request: Request) -> Result:
    try:
        array = np.lib.format.open_memmap(source, mode="r")
    except ValueError as error:
        raise InvalidArgument(f"is not a whole .npy file of numbers ({error})") from None
    if parse_dtype("its dtype", array.dtype.newbyteorder("=")).is_label and request.makes_new_values:
        raise InvalidArgument(f"has the dtype {array.dtype}, which needs --filter nearest or --labels")
    rank = request.rank
    if request.layout is None and array.ndim > 2 and array.ndim != rank:
        raise InvalidArgument(f"has the shape {array.shape}; name its axes, as in --layout hwc, dhw or nchw")
    if array.ndim == 0 or array.size == 0:
        raise InvalidArgument(f"has nothing to resize: its shape is {array.shape}")
    letters = parse_axes("--layout", request.layout, array.shape, rank or (None if request.layout else array.ndim))
    axes = [letters.index(letter) for letter in spatial_axes(letters)]
    sizes = dict(zip(axes, request.new_size([array.shape[axis] for axis in axes]), strict=True))
    nodata = None if request.nodata is None else samples.given_nodata(request.nodata, array.dtype)
    workers.claim(array.nbytes)
    samples.claim_result(array, sizes)
    result = samples.resized(np.asarray(array), sizes, request, nodata)
    return Result(lambda file: np.save(file, result))
