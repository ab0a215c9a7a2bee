"""What a NIfTI header says that its samples are, and what follows from that for resizing them."""

import math
from collections.abc import Sequence
from typing import Any
from warnings import warn

import numpy as np

from ...model.errors import InvalidArgument
from .. import samples
from ..request import FOR_LABELS, Request

# By the intent codes of nifti1.h, and those that FSL and CIFTI add.
_LABELS = {1002, 1003}
_VECTORS = {1006, 1007}
_NOT_VOXELS = dict.fromkeys((1008, 1009, 2002), "a surface") | dict.fromkeys(range(3000, 3100), "CIFTI")
_NOT_VOXELS |= dict.fromkeys((2007, 2008, 2009, 2016, 2017), "the coefficients of an FSL field")
_NOT_VOXELS[2006] = "an FNIRT warp, whose values refer to its own grid"
# By their codes, the extensions that state the grid once more. AFNI would believe its own over the header.
_STALE_EXTENSIONS = {4: "AFNI", 10: "Jim"}
_SLICE_TIMING = ("slice_code", "slice_start", "slice_end", "slice_duration")
# In stored levels: a user types a scaled value with a few digits.
_NEAR_A_LEVEL = 0.05


def fitted(request: Request, header: Any) -> Request:
    """The request for the stored samples, or a refusal of samples that lie on no grid."""
    intent, shape, dtype = int(header["intent_code"]), header.get_data_shape(), header.get_data_dtype()
    # FreeSurfer folds a surface's vertices into the axes, and nibabel unfolds them.
    is_folded = list(shape) != header["dim"][1 : 1 + len(shape)].tolist()
    if intent in _NOT_VOXELS or is_folded:
        raise InvalidArgument(f"cannot be resized as a volume: it is {_NOT_VOXELS.get(intent, 'a surface')}")
    if not dtype.names and (dtype.kind not in "iufc" or dtype.itemsize > (16 if dtype.kind == "c" else 8)):
        raise InvalidArgument(f"has samples of a type that cannot be resized, {header.get_value_label('datatype')}")
    if intent in _LABELS and request.makes_new_values:
        if request.filter not in (None, *FOR_LABELS):
            raise InvalidArgument(
                f"is a label map by its intent code, which {request.filter} would blend; use --labels"
            )
        warn("its intent code makes it a label map, so it is resized as with --labels", stacklevel=1)
        return request._replace(labels=True)
    if intent in _VECTORS:
        warn("its vectors are not scaled, which is right unless they count voxels", stacklevel=1)
    if request.filter in ("min", "max") and _scaling(header)[0] < 0:
        return request._replace(filter="min" if request.filter == "max" else "max")
    return request


def _scaling(header: Any) -> tuple[float, float]:
    slope, intercept = (None, None) if header.get_data_dtype().names else header.get_slope_inter()
    return (1, 0) if slope is None else (slope, intercept or 0)


def stored_nodata(request: Request, header: Any) -> float | None:
    """The user gives it as a viewer shows it, after the scaling."""
    if request.nodata is None:
        return None
    (slope, intercept), dtype = _scaling(header), header.get_data_dtype()
    dtype = np.dtype(np.uint8) if dtype.names else dtype
    if (slope, intercept) == (1, 0):
        return samples.given_nodata(request.nodata, dtype)
    stored = (request.nodata - intercept) / slope
    if dtype.kind in "iu" and math.isfinite(stored) and abs(stored - round(stored)) <= _NEAR_A_LEVEL:
        stored = round(stored)
    if (sample := samples.as_sample(stored, dtype)) is None:
        scaled = f"{dtype.name} samples times {slope:g} plus {intercept:g}"
        raise InvalidArgument(f"has {scaled}, which cannot be --nodata {request.nodata}")
    return sample


def follow(header: Any, old: Sequence[int], new: Sequence[int]) -> None:
    """Drops what the new size makes untrue."""
    changed = [axis for axis in range(len(old)) if old[axis] != new[axis]]
    slice_axis = header.get_dim_info()[2]
    if (2 if slice_axis is None else slice_axis) in changed:
        if header["slice_code"] or header["slice_duration"]:
            warn("its slice timing is dropped, as the slices are new", stacklevel=1)
        for name in _SLICE_TIMING:
            header[name] = 0
    for extension in list(header.extensions) if changed else []:
        if maker := _stale_maker(extension):
            header.extensions[:] = [each for each in header.extensions if each is not extension]
            warn(f"its {maker} extension describes the old grid, and is dropped", stacklevel=1)


def _stale_maker(extension: Any) -> str | None:
    code = extension.get_code()
    return "dcmstack" if code == 0 and b'"dcmmeta_shape"' in extension.get_content() else _STALE_EXTENSIONS.get(code)
