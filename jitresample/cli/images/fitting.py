"""Brings a raster to a form that can be blended and that the output format holds, or refuses it."""

from warnings import warn

import numpy as np

from ...model.errors import InvalidArgument
from . import colour, formats
from .metadata import INK_SET, NODATA
from .raster import Extra, Model, Raster

_BLACK = np.array([0, 0, 0, 65535], np.uint16)


def fit(raster: Raster, file_format: str, blends: bool) -> None:
    holds_nodata = raster.holds_nodata()
    if holds_nodata and blends:
        raise InvalidArgument(f"has samples of its nodata value, {raster.nodata}, which need --filter nearest")
    if file_format != "TIFF":
        if holds_nodata and raster.nodata is not None:
            raster.key = (raster.nodata,) * raster.colours
        _forget_nodata(raster)
    if blends or file_format != raster.format:
        _to_levels(raster)
    if file_format != "PNG":
        colour.chunks_as_profile(raster, file_format)
    if file_format == "TIFF":
        return
    _refuse_data(raster, file_format)
    _to_plain_colours(raster)
    _fit_alpha(raster, file_format)
    converts = _needs_srgb(raster, file_format)
    if raster.bits > 8:
        _fit_depth(raster, file_format, converts)
    if converts:
        _to_levels(raster)
        colour.to_srgb(raster)


def _forget_nodata(raster: Raster) -> None:
    raster.nodata = None
    raster.metadata.drop(NODATA)


def _to_levels(raster: Raster) -> None:
    """Leaves no transparent colour, no palette, and no fewer than 8 bits."""
    if raster.key is not None and not raster.extras and raster.samples.dtype.kind == "u":
        opaque = (raster.samples != raster.key).any(axis=2)
        raster.samples = np.dstack([raster.samples, opaque.astype(raster.samples.dtype) * raster.top])
        raster.extras = (Extra.ALPHA,)
    raster.key = None
    if raster.palette is not None:
        _expand_palette(raster)
    elif raster.bits < 8:
        _invert_min_is_white(raster)
        _rescale(raster, 8)


def _expand_palette(raster: Raster) -> None:
    assert raster.palette is not None
    indices = raster.samples[..., 0]
    # Viewers show an index past the palette's end as black.
    palette = np.vstack([raster.palette, np.tile(_BLACK, (raster.top + 1, 1))])
    # Writers widen 8 bits by 256 or by 257.
    is_8_bit = ((palette % 256 == 0) | (palette % 257 == 0)).all()
    palette = (palette >> 8).astype(np.uint8) if is_8_bit else palette
    has_alpha = bool((raster.palette[:, 3] != 65535).any()) and not raster.extras
    raster.samples = raster.samples[..., 1:]
    _rescale(raster, 8 * palette.itemsize)
    raster.samples = np.dstack([palette[:, : 3 + has_alpha][indices], raster.samples])
    raster.model, raster.palette, raster.extras = Model.RGB, None, raster.extras + (Extra.ALPHA,) * has_alpha


def _rescale(raster: Raster, bits: int) -> None:
    """Keeps each sample's share of the range."""
    _forget_nodata(raster)
    if bits != raster.bits:
        levels = np.rint(np.linspace(0, 2**bits - 1, raster.top + 1)).astype(f"u{bits // 8}")
        raster.samples, raster.bits = levels[raster.samples], bits


def _invert_min_is_white(raster: Raster) -> None:
    if raster.model == Model.MIN_IS_WHITE:
        raster.samples = np.dstack([raster.top - raster.samples[..., :1], raster.samples[..., 1:]])
        raster.model = Model.GREY


def _refuse_data(raster: Raster, file_format: str) -> None:
    """What only TIFF holds."""
    inks = raster.metadata.tags.get(INK_SET)
    if raster.samples.dtype.kind != "u" or raster.bits > 16:
        what = f"{raster.bits}-bit samples ({raster.samples.dtype})"
    elif len(raster.extras) > 1 or Extra.DATA in raster.extras:
        what = f"{raster.samples.shape[2]} bands, of which some are neither colour nor alpha"
    elif raster.model == Model.INKS and (raster.colours != 4 or (inks and inks.numbers() != [1])):
        what = "inks other than CMYK"
    elif raster.model == Model.ITU_LAB or (raster.model in (Model.LAB, Model.ICC_LAB) and raster.colours != 3):
        what = "a kind of Lab"
    # Writers disagree about its range.
    elif raster.model == Model.YCBCR and raster.bits > 8:
        what = f"{raster.bits}-bit YCbCr"
    else:
        return
    raise InvalidArgument(f"has {what}, which {file_format} cannot hold; write .tif")


def _to_plain_colours(raster: Raster) -> None:
    if raster.model == Model.YCBCR:
        colour.ycbcr_to_rgb(raster)
    if raster.model == Model.ICC_LAB:
        raster.model = Model.LAB
    if raster.extras == (Extra.PREMULTIPLIED_ALPHA,):
        colours, alpha = np.dsplit(raster.samples, [raster.colours])
        straight = np.minimum(colours.astype(np.uint32) * raster.top // np.maximum(alpha, 1), raster.top)
        raster.samples, raster.extras = np.dstack([straight.astype(alpha.dtype), alpha]), (Extra.ALPHA,)
    _invert_min_is_white(raster)


def _fit_alpha(raster: Raster, file_format: str) -> None:
    if not raster.extras:
        return
    alpha = raster.samples[..., -1]
    if file_format not in formats.WITH_ALPHA:
        if alpha.min() != raster.top:
            raise InvalidArgument(f"has transparency, which {file_format} cannot hold; write .png or .webp")
        raster.samples, raster.extras = np.ascontiguousarray(raster.samples[..., :-1]), ()
    elif file_format == "GIF" and (alpha % raster.top).any():
        warn("GIF has no partial transparency", stacklevel=1)


def _needs_srgb(raster: Raster, file_format: str) -> bool:
    icc = raster.metadata.icc
    if raster.model == Model.INKS:
        return file_format not in formats.WITH_CMYK or bool(raster.extras)
    if raster.model == Model.GREY and file_format in formats.WITHOUT_GREY:
        if icc[16:20] != b"GRAY":
            raster.metadata.icc = b""
        return True
    loses_profile = bool(icc) and file_format not in formats.WITH_METADATA and not colour.is_srgb(icc)
    if loses_profile:
        warn(f"{file_format} is written in sRGB, without its profile", stacklevel=1)
    return loses_profile or raster.model == Model.LAB


def _fit_depth(raster: Raster, file_format: str, converts: bool) -> None:
    if file_format in formats.WITH_16_BITS and not converts and raster.model != Model.INKS:
        _rescale(raster, 16)
    # One deep band is a measurement more often than a picture, and may use little of its range.
    elif raster.samples.shape[2] == 1:
        what = f"{raster.bits}-bit samples" + " with a profile" * (file_format in formats.WITH_16_BITS)
        raise InvalidArgument(f"has {what}, which {file_format} cannot hold; write .png or .tif")
    else:
        warn(f"its {raster.bits}-bit colours are rounded to 8 bits for {file_format}; .tif keeps them", stacklevel=1)
        _rescale(raster, 8)
