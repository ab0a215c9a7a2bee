"""Between rasters and Pillow's images."""

import numpy as np
from PIL import Image

from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from .raster import Extra, Model, Raster

_MODES = {Model.GREY: "L", Model.RGB: "RGB", Model.PALETTE: "P", Model.INKS: "CMYK", Model.YCBCR: "YCbCr"}
_MODES[Model.LAB] = "LAB"
_MODELS = {mode: model for model, mode in _MODES.items()} | dict.fromkeys(("1", "I", "F"), Model.GREY)


def samples_of(image: Image.Image) -> Array:
    if image.mode == "LAB":  # whose bands are unsigned, though its bytes are not
        return np.dstack([np.asarray(band) for band in image.split()])
    samples = np.atleast_3d(np.asarray(image))
    return samples.astype(np.uint8 if image.mode == "1" else samples.dtype.newbyteorder("="), copy=False)


def raster_of(image: Image.Image, file_format: str) -> Raster:
    has_alpha = image.mode in ("LA", "PA", "RGBA")
    model = _MODELS.get(image.mode[:-1] if has_alpha else image.mode.partition(";")[0])
    if model is None:
        raise InvalidArgument(f"has pixels of an unknown kind, {image.mode}")
    samples = samples_of(image)
    raster = Raster(samples, model, 1 if image.mode == "1" else 8 * samples.itemsize, file_format)
    raster.extras = (Extra.ALPHA,) * has_alpha
    if model == Model.PALETTE:
        image.apply_transparency()
        raster.palette = np.array(image.getpalette("RGBA"), np.uint16).reshape(-1, 4) * 257
    elif "transparency" in image.info:
        raster.key = tuple(np.atleast_1d(image.info["transparency"]).tolist())
    return raster


def image_of(raster: Raster) -> Image.Image:
    """Of a raster with at most 8 bits, and no extra band but alpha."""
    samples, mode = raster.samples, _MODES[raster.model] + "A" * len(raster.extras)
    if mode == "L" and raster.bits == 1:
        return Image.fromarray(samples[..., 0] != 0)
    if mode == "LAB":
        return Image.merge(mode, [Image.fromarray(samples[..., band]) for band in range(3)])
    image = Image.frombytes(mode, samples.shape[1::-1], samples.tobytes())
    if raster.palette is not None:
        palette = (raster.palette >> 8).astype(np.uint8)
        palette_mode = "RGB" if (palette[:, 3] == 255).all() else "RGBA"
        image.putpalette(palette[:, : len(palette_mode)].tobytes(), palette_mode)
    return image
