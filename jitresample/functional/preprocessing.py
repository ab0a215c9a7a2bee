"""`preprocess` and `placement`."""

from collections.abc import Sequence
from typing import Any

from ..model.dtypes import parse_dtype
from ..model.errors import InvalidArgument
from ..model.fitting import Fitting, Placement, centred
from ..model.geometry import check_axis_limit
from ..model.parsing import flag, integer
from .calls import freeze
from .images import batch_channels, crops_of, parse_images, refuse_planar
from .modes import AS_GIVEN, Reading
from .targets import constants_of, parse_fitting, parse_size, target_of


def placement(
    image_size: int | Sequence[int],
    size: int | Sequence[int],
    fit: str = "stretch",
    *,
    short_side: int | None = None,
    match: str | None = None,
) -> Placement:
    """Where `preprocess` puts an image, or a box, of `image_size`. Both sizes are `(height, width)`."""
    image, frame = parse_size("image_size", image_size), parse_size("size", size)
    fitting = parse_fitting(frame, fit, short_side, match)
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
    patches: int | None = None,
    out_dtype: object = "f32",
    out_layout: str = "nchw",
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """Makes one batch of `(resized * scale - mean) / std` from images of any sizes, in one pass.

    Args:
        images: A list of HWC or HW arrays, Pillow images or `Yuv` frames, or one NHWC array. Grey fills every channel.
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
        patches: The side of square patches. The result is then `(N, patches of an image, C * side * side)`.
    """
    is_as_given = mode is None and background is None and upright is False
    reading = AS_GIVEN if is_as_given else Reading.of(mode, background, upright)
    arrays = parse_images(images, boxes is None and flips is None, reading)
    shapes = [array.shape[-3:] for array in arrays]
    numbers = (freeze("scale", scale), freeze("mean", mean), freeze("std", std), freeze("fill", fill))
    refuse_planar(shapes, numbers)
    channels = reading.channels or batch_channels(images, shapes, numbers)
    result_dtype = parse_dtype("out_dtype", out_dtype)
    constants = constants_of(tuple(dict.fromkeys([array.dtype for array in arrays])), result_dtype, channels, *numbers)

    count = arrays[0].shape[0] if arrays and arrays[0].ndim == 4 else len(arrays)
    short = None if short_side is None else integer("short_side", short_side, 1)
    names = (freeze("algorithm", algorithm), freeze("antialias", antialias), freeze("fit", fit))
    recipe = (*names, short, None if match is None else freeze("match", match))
    target = target_of(recipe, count, channels, size, patches, result_dtype, out_layout, out, threads)
    crops, sources = crops_of(
        arrays, boxes, flips, channels, flag("reverse_channels", reverse_channels), target.placer.presizer
    )
    for index, _, _, height, width in [crop for each in crops.values() for crop in each] if short else ():
        _covering_size(f"images[{index}]", target.placer.fitting, height, width)
    dst = target.array(out, arrays, "images[{}]")
    for form, its_crops in crops.items():
        target.placer.place(form, its_crops, constants[form[0]], dst, sources)
    return dst if out is None else out


def _covering_size(name: str, fitting: Fitting, height: int, width: int) -> tuple[int, int]:
    fitted = fitting.size_of(height, width)
    if fitted[0] < fitting.frame[0] or fitted[1] < fitting.frame[1]:
        raise InvalidArgument(
            f"short_side must leave {name} at least the size {fitting.frame}; got {fitting.short_side}, "
            f"which makes {(height, width)} into {fitted}"
        )
    check_axis_limit(f"{name}, resized by short_side,", fitted)
    return fitted
