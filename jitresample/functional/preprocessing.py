"""`preprocess` and `placement`."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..descs.base import parse_destination
from ..descs.resampling import parse_rule
from ..model.dtypes import Array, DType, parse_dtype, working_float
from ..model.errors import InvalidArgument, Unsupported
from ..model.fitting import Fitting, Placement, centred
from ..model.geometry import check_axis_limit
from ..model.matching import COUNTERPARTS
from ..model.memory import MemoryDesc
from ..model.options import Fit, Match
from ..model.parsing import flag, integer, invalid, is_sequence, lookup, one_or_each, option, two_sides
from ..pd import memo
from ..pd.resize.batches import Crop
from ..pd.tensors import Tensor
from ..runtime.cpu import choose_machine
from ..runtime.environment import isa_setting
from ..runtime.threads import threads_or_default
from .calls import freeze, out_frame, result_memory, writable
from .frames import Frame, NewArray
from .images import batch_channels, crops_of, parse_images, refuse_planar
from .modes import AS_GIVEN, Reading
from .placing import Constants, Placer, placer_of

_LAYOUTS = {"nchw": "nchw", "nhwc": "nhwc", "ncsp": "nchw", "nspc": "nhwc"}


def placement(
    image_size: int | Sequence[int],
    size: int | Sequence[int],
    fit: str = "stretch",
    *,
    short_side: int | None = None,
    match: str | None = None,
) -> Placement:
    """Where `preprocess` puts an image, or a box, of `image_size`. Both sizes are `(height, width)`."""
    image, frame = _parse_size("image_size", image_size), _parse_size("size", size)
    fitting = _parse_fitting(frame, fit, short_side, match)
    fitted = _covering_size("image_size", fitting, *image) if fitting.short_side else fitting.size_of(*image)
    offset = float(centred(fitted[0], frame[0])), float(centred(fitted[1], frame[1]))
    return Placement((fitted[0] / image[0], fitted[1] / image[1]), offset)


def preprocess(
    images: Any,
    size: int | Sequence[int],
    algorithm: str = "linear",
    *,
    antialias: bool = True,
    fit: str = "stretch",
    short_side: int | None = None,
    match: str | None = None,
    mode: str | None = None,
    background: Sequence[int] | None = None,
    upright: bool = False,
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
        size: The `(height, width)` of the batch, or the side of a square.
        fit: stretch, crop (cover, then crop the centre) or letterbox.
        short_side: For a crop, what the shorter side is resized to.
        match: pillow or opencv, to resize as that library does.
        mode: RGB or L, to take each image as Pillow's `convert` gives it.
        background: The `(r, g, b)` to put under alpha.
        upright: Whether to apply the EXIF orientation of Pillow images.
        boxes: For each image a `(top, left, height, width)` to use in its place, or None.
        flips: For each image, whether to flip it left to right before it is fitted.
        scale: By default 1/255 from u8 to a float type, and otherwise 1. It must be given for a batch that
            mixes an 8-bit type with another integer type.
        mean, std, fill: One number, or one per output channel. `fill` is the letterbox's, in source units.
    """
    is_as_given = mode is None and background is None and upright is False
    reading = AS_GIVEN if is_as_given else Reading.of(mode, background, upright)
    arrays = parse_images(images, boxes is None and flips is None, reading)
    shapes = [array.shape[-3:] for array in arrays]
    numbers = (freeze("scale", scale), freeze("mean", mean), freeze("std", std), freeze("fill", fill))
    refuse_planar(shapes, numbers)
    channels = reading.channels or batch_channels(images, shapes, numbers)
    result_dtype = parse_dtype("out_dtype", out_dtype)
    constants = _constants(tuple(dict.fromkeys([array.dtype for array in arrays])), result_dtype, channels, *numbers)
    crops = crops_of(arrays, boxes, flips, channels, flag("reverse_channels", reverse_channels))

    count = len(arrays[0]) if arrays and arrays[0].ndim == 4 else len(arrays)
    names = (freeze("algorithm", algorithm), freeze("antialias", antialias), freeze("fit", fit))
    recipe = (
        None if short_side is None else integer("short_side", short_side, 1),
        None if match is None else freeze("match", match),
    )
    dims, layout = (count, channels, *_parse_size("size", size)), freeze("out_layout", out_layout)
    result, placer = _target(
        names, recipe, dims, result_dtype, layout, out_frame(out), threads_or_default(threads), isa_setting()
    )
    if short_side is not None:
        _require_cover(placer.fitting, [crop for each in crops.values() for crop in each])
    dst = result.make() if out is None else writable(out, arrays, "images[{}]")
    for form, its_crops in crops.items():
        placer.place(form, its_crops, constants[form[0]], dst, arrays)
    return dst if out is None else out


def _parse_size(name: str, given: object) -> tuple[int, int]:
    size = two_sides(name, given if is_sequence(given) else (integer(name, given, 1),) * 2, "(height, width)")
    check_axis_limit(name, size)
    return size


def _parse_fitting(frame: tuple[int, int], fit: object, short_side: object, match: object) -> Fitting:
    short = 0 if short_side is None else integer("short_side", short_side, 1)
    fitting = Fitting(frame, option("fit", fit, Fit), short, None if match is None else option("match", match, Match))
    if short and fitting.fit is not Fit.CROP:
        raise invalid("fit", fit, "crop, as short_side is given")
    check_axis_limit("short_side", (short,))
    return fitting


def _covering_size(name: str, fitting: Fitting, height: int, width: int) -> tuple[int, int]:
    fitted = fitting.size_of(height, width)
    if fitted[0] < fitting.frame[0] or fitted[1] < fitting.frame[1]:
        raise InvalidArgument(
            f"short_side must leave {name} at least the size {fitting.frame}; got {fitting.short_side}, "
            f"which makes {(height, width)} into {fitted}"
        )
    check_axis_limit(f"{name}, resized by short_side,", fitted)
    return fitted


def _require_cover(fitting: Fitting, crops: list[Crop]) -> None:
    for index, _, _, height, width in crops:
        _covering_size(f"images[{index}]", fitting, height, width)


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
    recipe: tuple[int | None, Hashable],
    dims: tuple[int, int, int, int],
    dtype: DType,
    out_layout: Hashable,
    out: Frame | None,
    threads: int | None,
    _isa_setting: object,
) -> tuple[NewArray, Placer]:
    """Batches of every length share a placer."""
    rule, layout = parse_rule(names[0], antialias=names[1]), lookup("out_layout", out_layout, _LAYOUTS)
    fitting = _parse_fitting(dims[2:], names[2], *recipe)
    if fitting.match and rule.algorithm not in COUNTERPARTS:
        raise invalid("algorithm", names[0], f"one of {', '.join(COUNTERPARTS)}, as match is given")
    if fitting.match is Match.PILLOW and not (rule.antialias or rule.picks):
        raise invalid("antialias", names[1], "True with match='pillow', since Pillow always antialiases")
    if dtype.is_label:
        raise Unsupported(f"out_dtype must be a float type, an integer type of up to 16 bits, or s32; got {dtype}")
    memory, result = result_memory(MemoryDesc((*dims[:2], 1, 1)), "nchw", dims[2:], out, dtype, layout)
    dst = Tensor.of(0, parse_destination("out", memory))._replace(
        n=math.prod(dims[1:]) if out is None else out.strides[0] // dtype.size
    )
    return result, placer_of(choose_machine(), rule, fitting, dims[1], dst, threads)
