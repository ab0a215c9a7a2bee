"""Keeps an image's colours where the output cannot state them as the source does."""

import io
import struct
from itertools import product
from warnings import warn

import imagecodecs
import numpy as np
from PIL import Image, ImageCms

from ...model.errors import InvalidArgument
from .bridge import image_of, samples_of
from .metadata import YCBCR_COEFFICIENTS, YCBCR_RANGE
from .raster import Model, Raster

# White, red, green and blue as x and y, and the gamma that PNG gives for sRGB.
_SRGB_POINTS, _SRGB_GAMMA = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06), 0.45455
_PNG_UNIT = 100_000
#: The primaries and the transfer function, by the numbers of ITU-T H.273.
SRGB_CODE_POINTS = bytes([1, 13])
# sRGB profiles round their curves and primaries differently, which shows most near black.
_PROBE, _PROBE_TOLERANCE = np.array([list(product(range(32, 256, 48), repeat=3))], np.uint8), 2


def chunks_as_profile(raster: Raster, file_format: str) -> None:
    """States PNG's colour chunks by an ICC profile, unless they mean sRGB, as no profile does."""
    metadata, chunks = raster.metadata, dict(raster.metadata.chunks)
    if metadata.icc:
        return
    if b"cICP" in chunks:
        if chunks[b"cICP"] != SRGB_CODE_POINTS + b"\0\1":
            raise InvalidArgument(f"has a colour space (cICP) that cannot be written to {file_format}; write .png")
        return
    gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / _PNG_UNIT or _SRGB_GAMMA
    points = np.array(struct.unpack(">8I", chunks[b"cHRM"])) / _PNG_UNIT if b"cHRM" in chunks else _SRGB_POINTS
    if b"sRGB" in chunks or np.allclose([gamma, *points], [_SRGB_GAMMA, *_SRGB_POINTS], rtol=0, atol=1e-3):
        return
    space, primaries = ("gray", None) if raster.model == Model.GREY else ("rgb", list(points[2:]))
    white = list(points[:2])
    metadata.icc = bytes(imagecodecs.cms_profile(space, whitepoint=white, primaries=primaries, gamma=1 / gamma))


def ycbcr_to_rgb(raster: Raster) -> None:
    """By section 21 of TIFF 6.0."""
    tags, top = raster.metadata.tags, raster.top
    red, green, blue = tags[YCBCR_COEFFICIENTS].numbers() if YCBCR_COEFFICIENTS in tags else (0.299, 0.587, 0.114)
    codes = tags[YCBCR_RANGE].numbers() if YCBCR_RANGE in tags else [0, top, *[top // 2 + 1, top] * 2]
    zero, full = np.array(codes, np.float32).reshape(3, 2).T
    y, cb, cr = np.moveaxis((raster.samples[..., :3] - zero) / (full - zero), 2, 0)
    y, cb, cr = y * top, cb * (top // 2), cr * (top // 2)
    r, b = y + cr * (2 - 2 * red), y + cb * (2 - 2 * blue)
    rgb = np.rint(np.dstack([r, (y - red * r - blue * b) / green, b])).clip(0, top)
    raster.samples = np.dstack([rgb.astype(raster.samples.dtype), raster.samples[..., 3:]])
    raster.model = Model.RGB
    raster.metadata.drop(YCBCR_COEFFICIENTS, YCBCR_RANGE)


def is_srgb(icc: bytes) -> bool:
    """By what it makes of some colours. Linear and wide profiles have "sRGB" in their names too."""
    probe = Image.fromarray(_PROBE).convert("L" if icc[16:20] == b"GRAY" else "RGB")
    try:
        shown = _through_profile(probe, icc)
    except ImageCms.PyCMSError:
        return False
    return np.allclose(np.asarray(shown), np.asarray(probe.convert("RGB")), rtol=0, atol=_PROBE_TOLERANCE)


def _through_profile(image: Image.Image, icc: bytes) -> Image.Image:
    rgb = ImageCms.profileToProfile(image, io.BytesIO(icc), ImageCms.createProfile("sRGB"), outputMode="RGB")
    assert rgb is not None
    return rgb


def to_srgb(raster: Raster) -> None:
    """Converts 8-bit colour bands, through their profile if they have one."""
    colours, extras = np.dsplit(raster.samples, [raster.colours])
    image, icc = image_of(Raster(colours, raster.model, 8, raster.format)), raster.metadata.icc
    rgb: Image.Image | None = None
    if icc and raster.model != Model.LAB:
        try:
            rgb = _through_profile(image, icc)
        except ImageCms.PyCMSError as error:
            warn(f"its ICC profile cannot be applied, and is dropped: {error}", stacklevel=1)
    rgb = rgb or image.convert("RGB")
    raster.samples, raster.model = np.dstack([samples_of(rgb), extras]), Model.RGB
    raster.metadata.icc = rgb.info.get("icc_profile", b"")
