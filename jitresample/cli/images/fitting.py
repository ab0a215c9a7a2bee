"""Brings a raster to a form that can be blended and that the output format holds, or refuses it."""

from warnings import warn

import numpy as np

from ...model.errors import InvalidArgument
from ..request import Request
from . import colour, formats
from .metadata import COLOUR_MAP, INK_SET, NODATA
from .raster import Extra, Model, Raster

_BLACK = np.array([0, 0, 0, 65535], np.uint16)


def fit(raster: Raster, file_format: str, blends: bool) -> None:
    """Before the resize, which is to meet no holes if it blends."""
    _fit_nodata(raster, file_format)
    if blends or file_format != raster.format:
        _to_amounts(raster)
    _fit_format(raster, file_format)


def fit_to_filter(raster: Raster, request: Request) -> None:
    """The least that the filter needs. `fit_resized` does the rest."""
    if not request.blends:
        return
    if _has_codes(raster) and raster.stack is None and raster.holds_nodata():
        holes = (raster.samples == raster.nodata).all(axis=2)
        raster.mask = holes if raster.mask is None else holes | raster.mask
    elif _has_codes(raster) and raster.holds_nodata():
        raise InvalidArgument("has holes among palette indices or packed bits, which need --labels or --filter nearest")
    _to_amounts(raster)


def fit_resized(raster: Raster, file_format: str, labels: bool, shows_holes: bool) -> None:
    """Where the format declares no nodata value, holes become transparent if `shows_holes`, and else keep the value."""
    if file_format != "TIFF" and not shows_holes:
        if raster.nodata is not None and file_format in formats.WITH_QUALITY:
            warn(f"{file_format} is lossy, and does not keep the nodata value exactly", stacklevel=1)
        _forget_nodata(raster)
    if labels and file_format in formats.WITH_QUALITY:
        warn(f"{file_format} is lossy, and blends the labels; .png keeps them", stacklevel=1)
    _fit_nodata(raster, file_format)
    if file_format != "TIFF" and raster.mask is not None:
        _refuse_data(raster, file_format)
        _to_levels(raster)
        _mask_to_alpha(raster)
    elif file_format != raster.format and not (labels and _keeps_indices(raster, file_format)):
        _to_levels(raster)
    _fit_format(raster, file_format)


def _has_codes(raster: Raster) -> bool:
    """ImageJ and OME keep a palette only to show intensities in colour."""
    is_lookup = raster.stack is not None and raster.stack.is_of_a_microscope
    return raster.bits < 8 or (raster.palette is not None and not is_lookup)


def _to_amounts(raster: Raster) -> None:
    if raster.stack and raster.stack.is_of_a_microscope and raster.bits < 8:
        raise InvalidArgument(f"has {raster.bits}-bit samples, which need --labels or --filter nearest")
    if _has_codes(raster) or raster.key is not None:
        _to_levels(raster)


def _keeps_indices(raster: Raster, file_format: str) -> bool:
    if raster.palette is None or raster.bits != 8 or raster.extras or raster.key is not None:
        return False
    return file_format == "PNG" or (file_format == "TIFF" and bool((raster.palette[:, 3] == 65535).all()))


def _fit_nodata(raster: Raster, file_format: str) -> None:
    if file_format != "TIFF":
        if raster.nodata is not None and raster.holds_nodata():
            raster.key = (raster.nodata,) * raster.colours
        _forget_nodata(raster)


def _mask_to_alpha(raster: Raster) -> None:
    assert raster.mask is not None
    if not raster.extras:
        opaque = np.full(raster.size, raster.top, raster.samples.dtype)
        raster.samples, raster.extras = np.dstack([raster.samples, opaque]), (Extra.ALPHA,)
    raster.samples, raster.mask = raster.samples * ~np.atleast_3d(raster.mask), None


def _fit_format(raster: Raster, file_format: str) -> None:
    if file_format != "PNG":
        colour.chunks_as_profile(raster, file_format)
    if file_format == "TIFF":
        return
    raster.metadata.drop(COLOUR_MAP)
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
    for metadata in raster.all_metadata:
        metadata.drop(NODATA)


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
