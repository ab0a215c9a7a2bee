"""`preprocess` and `placement`."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from ..model.errors import InvalidArgument
from ..model.fitting import Fitting, Placement, centred
from ..model.geometry import check_axis_limit
from .calls import out_frame
from .images import batch_channels, crops_of, parse_images
from .modes import AS_GIVEN, Reading
from .targets import Given, parse_fitting, parse_size

_DTYPE = attrgetter("dtype")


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
    options = (algorithm, antialias, scale, mean, std, fill, reverse_channels, patches, out_dtype, out_layout, threads)
    recipe = Given(*options, fit, short_side, match).recipe(size)
    is_as_given = mode is None and background is None and upright is False
    reading = AS_GIVEN if is_as_given else Reading.of(mode, background, upright)
    arrays = parse_images(images, boxes is None and flips is None, reading)
    channels = batch_channels(images, arrays, recipe.numbers, reading.channels)
    count = arrays[0].shape[0] if arrays and arrays[0].ndim == 4 else len(arrays)
    types = tuple(dict.fromkeys(map(_DTYPE, arrays)))
    target = recipe.target(count, channels, types, None if out is None else out_frame(out))
    crops, sources = crops_of(arrays, boxes, flips, channels, recipe.reverses, target.placer.presizer)
    if short_side is not None:
        for index, _, _, height, width in chain(*crops.values()):
            _covering_size(f"images[{index}]", recipe.fitting, height, width)
    dst = target.array(out, arrays, "images[{}]")
    for form, its_crops in crops.items():
        target.placer.place(form, its_crops, target.constants[form[0]], dst, sources)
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
