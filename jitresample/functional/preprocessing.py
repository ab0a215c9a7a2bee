"""`preprocess` and `placement`."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..descs.base import parse_destination
from ..descs.resampling import parse_rule
from ..model.arrays import as_array
from ..model.dtypes import Array, DType, parse_dtype, working_float
from ..model.errors import InvalidArgument, Unsupported
from ..model.fitting import Placement, centred, fitted_size
from ..model.geometry import check_axis_limit
from ..model.isa import Isa
from ..model.memory import MemoryDesc
from ..model.options import Fit
from ..model.parsing import flag, integers, invalid, is_sequence, lookup, one_or_each, option
from ..model.plans import Task
from ..model.post_ops import Step
from ..pd.memo import memoised
from ..pd.output import Destination
from ..pd.preprocessing import BatchPlanner
from ..pd.tensors import Tensor
from ..runtime import verbose
from ..runtime.checks import refuse_overlap, refuse_read_only
from ..runtime.cpu import choose_isa
from ..runtime.launch import pack_job, run_checked
from .calls import freeze, out_frame, result_memory, threads_or_default
from .frames import Frame, NewArray, readable

# Pillow's modes whose array is not grey or RGB levels, and the mode that each is read in.
_PILLOW_CONVERSIONS = {"1": "L", "P": "RGB", "PA": "RGB", "CMYK": "RGB", "YCbCr": "RGB", "HSV": "RGB"}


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
        scale: By default 1/255 from u8 to a float type, and otherwise 1.
        mean, std, fill: One number, or one per output channel. `fill` is the letterbox's, in source units.
    """
    arrays = _parse_images(images)
    channels = _batch_channels(images, arrays, (mean, std, scale, fill))
    given = (algorithm, antialias, fit, scale, mean, std, fill, out_dtype, out_layout)
    options = _Options(*map(freeze, _Options._fields, given))
    isa, reverse = choose_isa(None), flag("reverse_channels", reverse_channels)
    # A call's arrays are the result, the constants of each source type, and the images.
    dtypes = tuple(dict.fromkeys([array.dtype for array in arrays]))
    setup = _set_up(options, _parse_size("size", size), len(arrays), channels, dtypes, out_frame(out), isa)

    def plan() -> list[Task]:
        tasks, first_slot = [], 1 + len(dtypes)
        each_image = zip(
            arrays, _one_each("boxes", boxes, arrays), _one_each("flips", flips, arrays), strict=True
        )
        for index, (array, box, flip) in enumerate(each_image):
            tensor, box_size = _boxed(array, index, first_slot + index, box, channels, reverse)
            flipped = flip is not None and flag(f"flips[{index}]", flip)
            tasks += setup.batches[array.dtype].tasks(index, tensor, box_size, flipped)
        return tasks

    with verbose.logged("create", isa, "preprocess"):
        tasks = plan()
        job = pack_job(tasks, isa, threads_or_default(threads))

    if out is None:
        out = dst = setup.result.make()
    else:
        dst = as_array("out", out)
        refuse_read_only("out", dst)
        for index, array in enumerate(arrays):
            refuse_overlap("out", dst, f"images[{index}]", array)
    with verbose.logged("execute", isa, "preprocess"):
        run_checked(job, (dst, *setup.constants, *arrays))
    return out


def _parse_size(name: str, given: object) -> tuple[int, int]:
    size = integers(name, given, minimum=1)
    if len(size) != 2:
        raise invalid(name, given, "(height, width)")
    check_axis_limit(name, size)
    return size[0], size[1]


def _parse_images(images: Any) -> list[Array]:
    """Each image as an HWC array."""
    if not isinstance(images, list | tuple):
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
            raise Unsupported(
                f"{name} has dtype {array.dtype}, which is for labels; resize those with jr.resize"
            )
        check_axis_limit(name, array.shape[:2])
        arrays.append(array if array.ndim == 3 else array[:, :, None])
    return arrays


def _batch_channels(images: Any, arrays: list[Array], per_channel: tuple[Any, ...]) -> int:
    """Those of most colour images, so that an error names the odd one. Without any, those of the options."""
    if colours := [array.shape[2] for array in arrays if array.shape[2] > 1]:
        return int(max(dict.fromkeys(colours), key=colours.count))
    if not arrays and hasattr(images, "shape"):
        return int(images.shape[3])
    lengths = [len(values) for values in per_channel if is_sequence(values)]
    return max([1, *lengths]) if arrays or lengths else 3


def _one_each(name: str, given: Any, images: list[Array]) -> Sequence[Any]:
    if given is None:
        return [None] * len(images)
    if not is_sequence(given) or len(given) != len(images):
        raise invalid(name, given, f"one for each of the {len(images)} images")
    items: Sequence[Any] = given.tolist() if hasattr(given, "tolist") else given
    return items


def _boxed(
    array: Array, index: int, slot: int, box: object, channels: int, reverse: bool
) -> tuple[Tensor, tuple[int, int]]:
    """The part of an image that a box selects, with the batch's channels, and its size."""
    rows, columns, own_channels = array.shape
    if own_channels not in (1, channels):
        raise invalid(
            f"the shape of images[{index}]", array.shape, f"(H, W, {channels}) like the others, or grey"
        )
    top, left, height, width = 0, 0, rows, columns
    if box is not None:
        numbers = integers(f"boxes[{index}]", box)
        top, left, height, width = numbers if len(numbers) == 4 else (0, 0, 0, 0)
        if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
            raise invalid(
                f"boxes[{index}]", box, f"a (top, left, height, width) inside its {rows} x {columns} image"
            )
    h, w, c = [stride // array.itemsize for stride in array.strides]
    c = 0 if own_channels == 1 else -c if reverse else c
    origin = top * h + left * w - (c * (channels - 1) if reverse else 0)
    dtype = parse_dtype("dtype", array.dtype)
    return Tensor(slot, dtype, 0, c, 0, h, w, origin=origin), (height, width)


class _Options(NamedTuple):
    algorithm: Hashable
    antialias: Hashable
    fit: Hashable
    scale: Hashable
    mean: Hashable
    std: Hashable
    fill: Hashable
    out_dtype: Hashable
    out_layout: Hashable


class _Setup(NamedTuple):
    result: NewArray
    #: For each source type: its plan, and an array of each channel's gain, bias and fill.
    batches: dict[np.dtype[Any], BatchPlanner]
    constants: tuple[Array, ...]


@memoised
def _set_up(
    options: _Options,
    size: tuple[int, int],
    count: int,
    channels: int,
    dtypes: tuple[np.dtype[Any], ...],
    out: Frame | None,
    isa: Isa,
) -> _Setup:
    rule, fit = parse_rule(options.algorithm, antialias=options.antialias), option("fit", options.fit, Fit)
    layout = lookup(
        "out_layout", options.out_layout, {"nchw": "nchw", "nhwc": "nhwc", "ncsp": "nchw", "nspc": "nhwc"}
    )
    out_dtype = parse_dtype("out_dtype", options.out_dtype)
    if out_dtype.is_label:
        raise Unsupported(
            f"out_dtype must be a float type or an integer type of up to 16 bits, or s32; got {out_dtype}"
        )
    memory, result = result_memory(MemoryDesc((count, channels, 1, 1)), "nchw", size, out, out_dtype, layout)
    tensor = Tensor.of(0, parse_destination("out", memory))

    def per_channel(name: str, given: object) -> Array:
        return np.array(one_or_each(name, given, channels, "channel"))

    mean, std, fill = (per_channel(name, getattr(options, name)) for name in ("mean", "std", "fill"))
    if not std.all():
        raise invalid("std", options.std, "other than zero")
    given_scale = None if options.scale is None else per_channel("scale", options.scale)
    batches, constants = {}, []
    for slot, numpy_dtype in enumerate(dtypes, 1):
        dtype = parse_dtype("dtype", numpy_dtype)
        default_scale = 1 / 255 if dtype is DType.U8 and out_dtype.is_float else 1
        working = working_float(dtype, out_dtype)
        with np.errstate(over="ignore"):
            gain, bias = (default_scale if given_scale is None else given_scale) / std, -mean / std
            constants.append(np.stack([gain, bias, fill]).astype(working.numpy))
        gains, biases, fills = (
            Tensor(slot, working, 0, int(channels > 1), 0, 0, 0, origin=row * channels) for row in range(3)
        )
        dst = Destination(tensor)
        if (gain != 1).any() or bias.any():
            operand = MemoryDesc((1, channels, 1, 1), working)
            dst = Destination(tensor, (Step("affine", operands=(operand, operand)),), (gains, biases))
        batches[numpy_dtype] = BatchPlanner(isa, rule, fit, size, channels, dst, fills)
    return _Setup(result, batches, tuple(constants))
