"""`preprocess` and `placement`."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..descs.base import parse_destination
from ..descs.resampling import parse_rule
from ..model.dtypes import Array, DType, parse_dtype, working_float
from ..model.errors import InvalidArgument, Unsupported
from ..model.fitting import Placement, centred, fitted_size
from ..model.geometry import check_axis_limit
from ..model.memory import MemoryDesc
from ..model.options import Fit
from ..model.parsing import flag, invalid, lookup, one_or_each, option, two_sides
from ..pd import memo
from ..pd.tensors import Tensor
from ..runtime.cpu import choose_machine
from ..runtime.environment import isa_setting
from ..runtime.threads import threads_or_default
from .calls import freeze, out_frame, result_memory, writable
from .frames import Frame, NewArray
from .images import batch_channels, crops_of, parse_images, refuse_planar
from .placing import Constants, Placer, placer_of

_LAYOUTS = {"nchw": "nchw", "nhwc": "nhwc", "ncsp": "nchw", "nspc": "nhwc"}


def placement(image_size: Sequence[int], size: Sequence[int], fit: str = "stretch") -> Placement:
    """Where `preprocess` puts an image, or a box, of `image_size`. Both sizes are `(height, width)`."""
    image, frame = _parse_size("image_size", image_size), _parse_size("size", size)
    fitted = fitted_size(image, frame, option("fit", fit, Fit))
    offset = float(centred(fitted[0], frame[0])), float(centred(fitted[1], frame[1]))
    return Placement((fitted[0] / image[0], fitted[1] / image[1]), offset)


def preprocess(
    images: Any,
    size: Sequence[int],
    algorithm: str = "linear",
    *,
    antialias: bool = True,
    fit: str = "stretch",
    boxes: Any = None,
    flips: Any = None,
    scale: float | Sequence[float] | None = None,
    mean: float | Sequence[float] = 0,
    std: float | Sequence[float] = 1,
    reverse_channels: bool = False,
    fill: float | Sequence[float] = 0,
    out_dtype: object = "f32",
    out_layout: str = "nchw",
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """Makes one batch of `(resized * scale - mean) / std` from images of any sizes, in one pass.

    Args:
        images: A list of HWC or HW arrays or Pillow images, or one NHWC array. A grey image fills every channel.
        size: The `(height, width)` of the batch.
        fit: stretch, crop (cover, then crop the centre) or letterbox.
        boxes: For each image a `(top, left, height, width)` to use in its place, or None.
        flips: For each image, whether to flip it left to right before it is fitted.
        scale: By default 1/255 from u8 to a float type, and otherwise 1. It must be given for a batch that
            mixes an 8-bit type with another integer type.
        mean, std, fill: One number, or one per output channel. `fill` is the letterbox's, in source units.
    """
    arrays = parse_images(images, keeps_batch=boxes is None and flips is None)
    shapes = [array.shape[-3:] for array in arrays]
    numbers = (freeze("scale", scale), freeze("mean", mean), freeze("std", std), freeze("fill", fill))
    refuse_planar(shapes, numbers)
    channels, result_dtype = batch_channels(images, shapes, numbers), parse_dtype("out_dtype", out_dtype)
    constants = _constants(tuple(dict.fromkeys([array.dtype for array in arrays])), result_dtype, channels, *numbers)
    crops = crops_of(arrays, boxes, flips, channels, flag("reverse_channels", reverse_channels))

    count = len(arrays[0]) if arrays and arrays[0].ndim == 4 else len(arrays)
    names = (freeze("algorithm", algorithm), freeze("antialias", antialias), freeze("fit", fit))
    dims, layout = (count, channels, *_parse_size("size", size)), freeze("out_layout", out_layout)
    result, placer = _target(
        names, dims, result_dtype, layout, out_frame(out), threads_or_default(threads), isa_setting()
    )
    dst = result.make() if out is None else writable(out, arrays, "images[{}]")
    for form, its_crops in crops.items():
        placer.place(form, its_crops, constants[form[0]], dst, arrays)
    return dst if out is None else out


def _parse_size(name: str, given: object) -> tuple[int, int]:
    size = two_sides(name, given, "(height, width)")
    check_axis_limit(name, size)
    return size


@memo.memoised
def _constants(
    types: tuple[np.dtype[Any], ...],
    out_dtype: DType,
    channels: int,
    scale: Hashable,
    mean: Hashable,
    std: Hashable,
    fill: Hashable,
) -> dict[np.dtype[Any], Constants]:
    """Those of each source type."""
    dtypes = [parse_dtype("dtype", each) for each in types]

    def per_channel(name: str, given: object) -> Array:
        return np.array(one_or_each(name, given, channels, "channel"))

    means, stds, fills = per_channel("mean", mean), per_channel("std", std), per_channel("fill", fill)
    if not stds.all():
        raise invalid("std", std, "other than zero")
    whole = [dtype for dtype in dtypes if not dtype.is_float]
    if scale is None and len(whole) > 1 and any(dtype.is_byte for dtype in whole):
        raise InvalidArgument(
            f"images mixes the dtypes {' and '.join(map(str, whole))}, whose ranges differ, so scale has no default; "
            "convert them to one dtype, or give scale if their units are the same"
        )
    constants = []
    for dtype in dtypes:
        default_scale = 1 / 255 if dtype is DType.U8 and out_dtype.is_float else 1
        working = working_float(dtype, out_dtype)
        with np.errstate(over="ignore"):
            gains = per_channel("scale", default_scale if scale is None else scale) / stds
            constants.append(np.stack([gains, -means / stds, fills]).astype(working.numpy))
        if not np.isfinite(constants[-1]).all():
            raise InvalidArgument(
                f"scale / std, mean / std and fill must be finite in {working}; got {constants[-1].tolist()}"
            )
    return {
        each: Constants(rows, (rows[0] != 1).any() or rows[1].any())
        for each, rows in zip(types, constants, strict=True)
    }


@memo.memoised
def _target(
    names: tuple[Hashable, Hashable, Hashable],
    dims: tuple[int, int, int, int],
    dtype: DType,
    out_layout: Hashable,
    out: Frame | None,
    threads: int | None,
    _isa_setting: object,
) -> tuple[NewArray, Placer]:
    """Batches of every length share a placer."""
    rule, layout = parse_rule(names[0], antialias=names[1]), lookup("out_layout", out_layout, _LAYOUTS)
    if dtype.is_label:
        raise Unsupported(f"out_dtype must be a float type, an integer type of up to 16 bits, or s32; got {dtype}")
    memory, result = result_memory(MemoryDesc((*dims[:2], 1, 1)), "nchw", dims[2:], out, dtype, layout)
    dst = Tensor.of(0, parse_destination("out", memory))._replace(
        n=math.prod(dims[1:]) if out is None else out.strides[0] // dtype.size
    )
    return result, placer_of(choose_machine(), rule, option("fit", names[2], Fit), dims[2:], dims[1], dst, threads)
