"""Where a NIfTI file's voxels lie in the world. Shapes and spacings are in the file's order: x, y, z."""

from collections.abc import Sequence
from typing import Any
from warnings import warn

import numpy as np

from ...model.dtypes import Array
from ...model.errors import InvalidArgument

_SFORM, _OFFSET = ("srow_x", "srow_y", "srow_z"), ("qoffset_x", "qoffset_y", "qoffset_z")
# Far more than float32 and a DICOM file's digits lose.
_SAME_SPACING = 1e-3


def _sform(header: Any) -> Array:
    return np.array([header[row] for row in _SFORM], np.float64)


def spacing(header: Any) -> list[float]:
    """By the sform if there is one, which readers prefer."""
    steps = np.linalg.norm(_sform(header)[:, :3], axis=0) if header["sform_code"] > 0 else abs(header["pixdim"][1:4])
    return list(map(float, steps))


def note_two_spacings(header: Any) -> None:
    axes = slice(min(header["dim"][0], 3))
    if not np.allclose(spacing(header)[axes], header["pixdim"][1:4][axes], rtol=_SAME_SPACING, atol=0):
        warn("its sform and its pixdim state different spacings; --spacing goes by the sform", stacklevel=1)


def move(header: Any, old: Sequence[int], new: Sequence[int]) -> None:
    """Gives the first axes their new sizes, and keeps the outer faces of the voxels where they were in both forms."""
    if max(new) > (limit := np.iinfo(header["dim"].dtype).max):
        raise InvalidArgument(f"a side of {max(new)} is too long for NIfTI-1; the limit is {limit}")
    ratios = np.ones(3)
    ratios[: len(old)] = np.divide(old, new)
    # From a new index to an old one. Both count from the centre of the first voxel.
    to_old = np.diag([*ratios, 1])
    to_old[:3, 3] = (ratios - 1) / 2
    if header["sform_code"]:
        _require_finite(_sform(header), "sform")
        for name, row in zip(_SFORM, _sform(header) @ to_old, strict=True):
            header[name] = row
    # The rotation stays as it is stored, since a quaternion that is made anew from a matrix loses digits.
    if header["qform_code"]:
        try:
            qform = header.get_qform()
        except ValueError:
            raise InvalidArgument("is damaged: the quaternion of its qform is no rotation") from None
        _require_finite(qform, "qform")
        for name, offset in zip(_OFFSET, (qform @ to_old)[:3, 3], strict=True):
            header[name] = offset
    header["pixdim"][1:4] *= ratios
    header["dim"][1 : 1 + len(new)] = new


def _require_finite(affine: Array, name: str) -> None:
    if not np.isfinite(affine).all():
        raise InvalidArgument(f"is damaged: its {name} is not finite")
