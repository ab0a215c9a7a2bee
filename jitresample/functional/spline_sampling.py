"""Samples B-spline coefficients as `scipy.ndimage` does. Axes are in the array's order, and arguments are valid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..descs.positions import placed
from ..descs.sampling import RemapDesc, WarpDesc
from ..descs.sampling_options import Setting
from ..model.borders import SCIPY_MODES, Border
from ..model.dtypes import Array
from .frames import spatial_axes
from .sampling import family_for


def at_coordinates(
    src: Array,
    coordinates: Array,
    out: Array,
    order: int,
    mode: str,
    cval: float,
    *,
    margin: int = 0,
    threads: int | None = None,
) -> None:
    """`coordinates` are floats of shape `(src.ndim, *out.shape)`. `src` was padded by `margin` at each end."""
    if not out.size:
        return
    rank = src.ndim
    # The engine has as many axes in the output as in the source.
    shape = (*[1] * rank, *out.shape)[-rank:] if out.ndim <= rank else (-1, *out.shape[out.ndim - rank + 1 :])
    points, dst = np.moveaxis(coordinates[::-1].reshape(rank, *shape), 0, -1), out.reshape(shape)
    _sample(RemapDesc, src, points, rank, (), dst, order, mode, cval, margin, None, threads)
    if not np.may_share_memory(dst, out):
        out[...] = dst.reshape(out.shape)


def at_matrix(
    src: Array,
    matrix: Array,
    offset: Sequence[float] | Array,
    out: Array,
    order: int,
    mode: str,
    cval: float,
    *,
    before: Sequence[float] | Array | None = None,
    margin: int = 0,
    layout: str | None = None,
    threads: int | None = None,
) -> None:
    """At `offset + matrix @ (index + before)`. Without a `layout`, the output may have fewer axes than the source."""
    if not out.size:
        return
    rank, columns = matrix.shape
    affine = np.zeros((rank, rank + 1))
    affine[::-1, :columns], affine[::-1, rank] = matrix[:, ::-1], offset
    dst, axes = out[(None,) * (rank - columns)], layout or "dhw"[-rank:]
    sizes, whole = (tuple([each.shape[axes.index(axis)] for axis in spatial_axes(axes)]) for each in (dst, src))
    if before is not None:
        affine = placed(affine, [*[0] * (rank - columns), *before], [0] * rank, whole)
    _sample(WarpDesc, src, affine, rank, sizes, dst, order, mode, cval, margin, layout, threads)


def _sample(
    kind: Any,
    src: Array,
    positions: Array,
    rank: int,
    sizes: tuple[int, ...],
    out: Array,
    order: int,
    mode: str,
    cval: float,
    margin: int,
    layout: str | None,
    threads: int | None,
) -> None:
    border, fold = SCIPY_MODES[mode]
    setting = Setting(order, margin, as_scipy=True, fold=fold, is_placed=bool(sizes) and len(positions) > rank)
    options = {"border": border, "fill": 0 if border is Border.REPLICATE else cval}
    algorithm = "linear" if order else "nearest"
    family = family_for(kind, src, positions, rank, algorithm, layout, out, threads, options, setting)
    family.run(src, positions, sizes, out)
