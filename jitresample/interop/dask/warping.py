"""A lazy affine warp. Each tile has the positions that it has in the whole result."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...functional.calls import freeze
from ...functional.frames import Frame, parse_axes, spatial_axes
from ...functional.warp_parts import affine_matrices, border_of, reaches, source_ranges, warp_part
from ...model.borders import Border
from ...model.dtypes import Array
from ...model.geometry import check_axis_limit
from ...model.options import Algorithm
from ...model.parsing import integers, invalid, is_sequence, option
from ...runtime.threads import threads_or_default
from .graphs import check_options, lazy
from .overlaps import Reading
from .sources import Box, Cells, Region, Source, shape_of, zeros_like

_OPTIONS = (
    "border",
    "fill",
    "rounding",
    "cubic_a",
    "antialias",
    "labels",
    "nodata",
    "min_valid",
    "post_ops",
    "out_dtype",
)
# Beyond this a position is too coarse to tell which samples it reads.
_LARGEST_ENTRY = 2.0**40


def warp(
    x: Any,
    matrix: Any,
    size: Sequence[int],
    algorithm: str = "linear",
    *,
    layout: str | None = None,
    chunks: Any = None,
    threads: int | None = 1,
    **options: Any,
) -> Any:
    """`jitresample.warp` as a Dask array, which is masked if `x` is.

    Args:
        x: A Dask array, or a store that can be sliced, such as a Zarr array. Each task reads its part of
            a store itself, so no data passes between workers.
        matrix: An affine one, from an output's `(x, y[, z], 1)` to its place in the source; or one for each image.
        chunks: Those of the result, in any form that Dask takes; by default those of `x`, made regular.
        threads: For each task. Dask already runs a task on each core.
        options: As for `jitresample.warp`. The post-ops must be `Eltwise`.
    """
    check_options("warp", options, _OPTIONS)
    source, size = Source.of(x), integers("size", size, minimum=1)
    if len(size) not in (2, 3):
        raise invalid("size", size, "one number for each of 2 or 3 axes")
    letters = parse_axes("layout", layout, source.shape, len(size))
    src = Frame(source.shape, (0,) * len(letters), source.meta.dtype).memory("x", letters, spatial_axes(letters))
    check_axis_limit("x", src.spatial)
    check_axis_limit("size", size)
    matrices, threads = _parse_matrices(matrix, len(size), src.dims[0]), threads_or_default(threads)
    options = {name: freeze(name, value) for name, value in options.items()}

    # A warp of one pixel checks the options, and tells the dtype.
    pixel = tuple([src.dims[1] if letter == "c" else 1 for letter in letters])
    corner: Any = {"whole": src.spatial, "src_origin": [0] * len(size), "origin": [0] * len(size), "layout": letters}
    sample, unit = zeros_like(source.meta, pixel, source.meta.dtype), np.eye(len(size), len(size) + 1)
    dtype = warp_part(sample, unit, [1] * len(size), algorithm, **corner, **options).dtype

    sizes = dict(zip(spatial_axes(letters), size, strict=True))
    shape = tuple([sizes.get(letter, length) for letter, length in zip(letters, source.shape, strict=True)])
    chosen = option("algorithm", algorithm, Algorithm)
    operation = _Warp(source.shape, source.meta.dtype, shape, dtype, letters, matrices, chosen, options, threads)
    return lazy(x, source, operation, _default_chunks(source, shape) if chunks is None else chunks)


def _parse_matrices(given: object, rank: int, images: int) -> Array:
    """A stack of one matrix, or of one for each image. It is a copy, since it is read later."""
    matrices = affine_matrices(given, rank)[..., :rank, :].reshape(-1, rank, rank + 1).copy()
    if len(matrices) not in (1, images):
        raise invalid("the number of matrices in matrix", len(matrices), f"1, or one for each of {images} images")
    if not (np.abs(matrices) <= _LARGEST_ENTRY).all():
        raise invalid("matrix", matrices.tolist(), "finite, with no entry beyond 2^40")
    return matrices


def _default_chunks(source: Source, shape: tuple[int, ...]) -> tuple[int | str, ...]:
    """A chunk that is all of its axis says nothing of a longer result, so there Dask chooses."""
    axes = zip(source.chunk_shape, source.shape, shape, strict=True)
    return tuple(["auto" if length == old < new else max(length, 1) for length, old, new in axes])


class _Warp(NamedTuple):
    """An `Operation`."""

    src_shape: tuple[int, ...]
    src_dtype: np.dtype[Any]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: str
    matrices: Array
    algorithm: Algorithm
    options: dict[str, Any]
    threads: int | None

    def _sampled(self, per_axis: Sequence[Any]) -> list[Any]:
        return [each for each, letter in zip(per_axis, self.layout, strict=True) if letter in "dhw"]

    def _matrices_of(self, region: Region) -> Array:
        return self.matrices if len(self.matrices) == 1 else self.matrices[region[self.layout.index("n")]]

    def slopes(self) -> Array:
        slopes, numbers = np.eye(len(self.shape)), self._sampled(range(len(self.shape)))
        slopes[np.ix_(numbers, numbers)] = np.abs(self.matrices[..., :-1]).max(axis=0)[::-1, ::-1]
        return slopes

    def box(self, region: Region) -> Box | None:
        outputs = tuple(self._sampled(region))
        place = self._sampled(self.src_shape), [span.start for span in outputs], shape_of(outputs)
        ranges = source_ranges(self._matrices_of(region), *place, self.algorithm, dtype=self.src_dtype, **self.options)
        if ranges is None:
            return None
        if self.algorithm is Algorithm.BSPLINE and border_of(self.options) is Border.REPLICATE:
            # Far outside, the edge's coefficient is read, and that depends on the samples further in.
            depth = math.ceil(self._reach(self.matrices).max())
            spans = zip(ranges, place[0], strict=True)
            ranges = [[range(max(min(at.start, n - depth), 0), min(max(at.stop, depth), n))] for (at,), n in spans]
        read = dict(zip(spatial_axes(self.layout), ranges, strict=True))
        axes = zip(self.layout, region, strict=True)
        return [read.get(letter, [range(span.start, span.stop)]) for letter, span in axes]

    def needed(self, region: Region, cells: Cells) -> Array:
        spans, matrices = [[cell.span for cell in along] for along in self._sampled(cells)], self._matrices_of(region)
        reach = self._reach(matrices)
        place = self._sampled(region), spans, self._sampled(self.src_shape), border_of(self.options)
        met = np.any([Reading.of(matrix, reach).meets(*place) for matrix in matrices], axis=0)
        others = [axis for axis, letter in enumerate(self.layout) if letter in "nc"]
        return np.broadcast_to(np.expand_dims(met, others), tuple(map(len, cells)))

    def _reach(self, matrices: Array) -> Array:
        """Along an axis whose positions are all whole, as in a turn of each slice, the other taps have no weight."""
        reach = reaches(matrices, self.algorithm, dtype=self.src_dtype, **self.options)
        if self.algorithm is Algorithm.BSPLINE or self.options.get("antialias"):
            return reach
        return np.where((matrices % 1).any(axis=(0, 2)), reach, 0)

    def apply(self, region: Region, box: Box | None, src: Any) -> Any:
        if box is None:
            axes = zip(self.layout, region, strict=True)
            box = [[range(1) if letter in "dhw" else range(span.start, span.stop)] for letter, span in axes]
            src = zeros_like(src, tuple([len(ranges[0]) for ranges in box]), src.dtype)
        options, outputs, matrices = dict(self.options), tuple(self._sampled(region)), self._matrices_of(region)
        if is_sequence(fill := options.get("fill", 0)) and len(fill) > 1:
            options["fill"] = fill[region[self.layout.index("c")]]
        return warp_part(
            src,
            matrices[0] if len(matrices) == 1 else matrices,
            shape_of(outputs),
            self.algorithm,
            whole=self._sampled(self.src_shape),
            src_origin=[ranges[0].start for ranges in self._sampled(box)],
            origin=[span.start for span in outputs],
            layout=self.layout,
            threads=self.threads,
            **options,
        )
