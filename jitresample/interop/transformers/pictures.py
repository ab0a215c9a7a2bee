"""The images of a call, as the bytes that the processor would hand to Pillow's `resize`."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...model.dtypes import Array
from ...model.errors import InvalidArgument, Unsupported
from ...model.parsing import invalid
from .recipes import is_on, one_of


class Picture(NamedTuple):
    #: uint8, as (height, width, channels).
    levels: Array
    #: What a level stands for: 1/255 for an image of floats between 0 and 1, and otherwise 1.
    unit: float = 1


def pictures_of(images: Any, twin: Any, settings: Mapping[str, Any]) -> list[Picture]:
    """`twin` is a processor of the Pillow back end. It converts what is transparent, since releases differ in that."""
    pictures = [_picture(f"images[{index}]", each, twin, settings) for index, each in enumerate(_flat(images, 2))]
    if not pictures:
        raise invalid("images", images, "at least one image")
    return pictures


def _flat(images: Any, depth: int) -> Iterator[Any]:
    if isinstance(images, (list, tuple)) and depth:
        for each in images:
            yield from _flat(each, depth - 1)
    elif isinstance(images, str):
        raise Unsupported("images must be loaded already; a path or a URL is not followed")
    elif hasattr(images, "getbands") or getattr(images, "ndim", 0) in (2, 3):
        yield images
    elif getattr(images, "ndim", 0) == 4:
        yield from images
    else:
        raise invalid("images", images, "Pillow images, arrays or tensors: one, a batch, a list or a list of lists")


def _picture(name: str, image: Any, twin: Any, settings: Mapping[str, Any]) -> Picture:
    to_rgb, is_pillow = is_on(settings, "do_convert_rgb"), hasattr(image, "getbands")
    if 0 in (image.size if is_pillow else image.shape):
        raise InvalidArgument(f"{name} must not be empty")
    if is_pillow and (levels := _opaque_levels(image, to_rgb)) is not None:
        return Picture(levels)
    layout = one_of(settings, "input_data_format", "channels_first", "channels_last")
    try:
        planes = twin.process_image(image, do_convert_rgb=to_rgb, input_data_format=layout)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InvalidArgument(f"the processor refuses {name}: {error}") from None
    if len(planes) not in (1, 3):
        raise Unsupported(f"{name} has {len(planes)} channels, and 1 or 3 are followed; pass do_convert_rgb=True")
    values = planes.transpose(1, 2, 0)
    if values.dtype == np.uint8:
        return Picture(values)
    if not settings["do_resize"] or values.dtype.kind not in "biuf":
        raise Unsupported(f"{name} has dtype {values.dtype}; only uint8 is followed, or real numbers with do_resize")
    least, most = values.min(), values.max()
    if least >= 0 and most <= 255 and np.allclose(values, values.astype(int)):
        return Picture(values.astype(np.uint8))
    if least >= 0 and most <= 1:
        return Picture((values.astype(np.float64) * 255).astype(np.float32).astype(np.uint8), 1 / 255)
    raise InvalidArgument(f"{name} must hold whole numbers from 0 to 255, or lie in [0, 1]; got [{least}, {most}]")


def _opaque_levels(image: Any, to_rgb: bool) -> Array | None:
    """Those of a Pillow image that needs no more than `convert("RGB")`, where possible in its own memory."""
    from ...functional.pillow_memory import pixels_of

    # Only loading tells whether some files have a transparent colour.
    image.load()
    if not to_rgb:
        return pixels_of(image)[..., :3] if image.mode in ("RGB", "L") else None
    if "transparency" in image.info or image.mode not in ("RGB", "L", "RGBA", "P", "CMYK"):
        return None
    pixels = pixels_of(image.convert("RGB") if image.mode in ("P", "CMYK") else image)
    # Alpha is the highest byte of a pixel.
    if image.mode == "RGBA" and pixels.view("<u4").min() >> 24 < 255:
        return None
    return np.broadcast_to(pixels, (*pixels.shape[:2], 3)) if image.mode == "L" else pixels[..., :3]
