"""A lazy resize. Each tile applies a slice of the whole array's tables."""

import math
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks

from ...descs.filtering import Filtering, Step
from ...descs.resampling import TableResizeDesc, parse_roi, scaled_sizes
from ...functional.calls import freeze
from ...functional.coefficients import coefficients
from ...functional.frames import Frame, frame_of, spatial_axes
from ...functional.masks import data_and_mask, is_masked, mask_for, masked_result
from ...functional.other_axes import batches, in_array_order, layout_of, parse_numbered_axes, require_one_per_axis
from ...functional.resize_kinds import resize_desc
from ...functional.resizing import OPTIONS, parse_resize_axes
from ...model.dtypes import Array, DType, parse_dtype
from ...model.errors import InvalidArgument
from ...model.geometry import Axis, check_axis_limit
from ...model.memory import MemoryDesc
from ...model.parsing import integers, require_one_of
from ...model.post_ops import post_ops_of
from ...pd.output import PLAIN
from ...pd.resize.taps import AxisTaps, axis_taps
from ...runtime.cpu import choose_machine
from ...runtime.launch import Job
from ...runtime.threads import threads_or_default
from .graphs import check_options, lazy
from .sources import Box, Cell, Region, Source, shape_of

# A sample's weight in a coefficient falls to 0.27 with each step, and after so many to 1/80 of the type's last bit.
_OVERLAPS = {DType.F32: 16, DType.F64: 32}
# Along a row, more than two floats may be summed in groups of up to so many, which taps without weight fill up.
_WIDEST_FOLD = 4


def resize(
    x: Any,
    size: Sequence[int] | None = None,
    algorithm: str | Sequence[str] = "linear",
    *,
    layout: str | None = None,
    axes: int | Sequence[int] | None = None,
    chunks: Any = None,
    factors: float | Sequence[float] | None = None,
    out_dtype: object = None,
    threads: int | None = 1,
    **options: Any,
) -> Any:
    """`jitresample.resize` as a Dask array, which is masked if `x` is.

    Args:
        x: A Dask array, or a store that can be sliced, such as a Zarr array. Each task reads its part of
            a store itself, so no data passes between workers.
        chunks: Those of the result, in any form that Dask takes. By default a task's source and its result
            are each no larger than about one chunk of `x`.
        threads: For each task. Dask already runs a task on each core.
        options: As for `ResamplingDesc`. The post-ops must be `Eltwise`.
    """
    check_options("resize", options, OPTIONS)
    source = Source.of(x)
    require_one_of("size and factors", size is not None, factors is not None)
    size = None if size is None else integers("size", size, minimum=1)
    numbers, letters = resampled_axes(source.shape, layout, axes, size, factors)
    given = {"size": size, "factors": factors, "algorithm": algorithm, "roi": options.pop("roi", None)}
    size, factors, algorithm, roi = [in_array_order(freeze(*each), numbers) for each in given.items()]

    numbers, dtype = tuple(sorted(numbers)), source.meta.dtype
    sizes, spatial = tuple([source.shape[axis] for axis in numbers]), "dhw"[-len(numbers) :]
    src = Frame(sizes, (0,) * len(sizes), dtype).memory("x", spatial, spatial)
    size = size or scaled_sizes(sizes, factors)
    check_axis_limit("size", size)
    dst = MemoryDesc((1, 1, *size), src.dtype if out_dtype is None else parse_dtype("out_dtype", out_dtype))
    filtering = _filtering(src, dst, algorithm, roi, is_masked(source.meta), options)
    geometry = map(Axis.of, sizes, size, [None] * len(size) if roi is None else parse_roi(roi, sizes))
    by_number = dict(zip(numbers, geometry, strict=True))
    operation = _Resize(source.shape, by_number, letters, filtering, threads_or_default(threads))
    return lazy(x, source, operation, _default_chunks(x, source, operation) if chunks is None else chunks)


def resampled_axes(
    shape: tuple[int, ...], layout: object, axes: object, size: Sequence[int] | None, factors: Any
) -> tuple[tuple[int, ...], str | None]:
    """Their numbers, in the order of the arguments for each axis; and the letters, unless `axes` is given."""
    if axes is None:
        letters = parse_resize_axes(layout, shape, size, factors)
        return tuple(map(letters.index, spatial_axes(letters))), letters
    if layout is not None:
        raise InvalidArgument("give one of layout and axes; got both")
    numbers = parse_numbered_axes(axes, len(shape))
    require_one_per_axis(numbers, size, factors)
    return numbers, None


def _filtering(
    src: MemoryDesc, dst: MemoryDesc, algorithm: Any, roi: Any, masked: bool, options: Mapping[str, Any]
) -> Filtering:
    others = dict(options)
    post_ops, rank, names = post_ops_of(others.pop("post_ops", ())), len(src.spatial), ("x", "the result")
    filtering = Filtering.parse(algorithm, rank, src.dtype, dst.dtype, post_ops, PLAIN, names, masked=masked, **others)
    # The descriptor checks what depends on the sizes. It has no mask, without which it would refuse a `min_valid`.
    resize_desc(src, dst, algorithm, others | {"roi": roi, "post_ops": post_ops, "min_valid": None})
    return filtering


def _default_chunks(x: Any, source: Source, operation: "_Resize") -> tuple[int, ...]:
    """Regular, as Zarr needs them. A store's own chunks may be tiny, so Dask chooses a multiple of them."""
    own: Any = getattr(x, "chunks", None)
    lengths = own if isinstance(x, da.Array) else normalize_chunks("auto", x.shape, dtype=x.dtype, previous_chunks=own)
    spans = {number: math.ceil(axis.stop - axis.start) for number, axis in operation.geometry.items()}
    reads = [spans.get(number, size) for number, size in enumerate(source.shape)]
    axes = zip(lengths, reads, operation.shape, strict=True)
    return tuple([max(round(max(along) * size / max(read, size, 1)), 1) for along, read, size in axes])


class _Resize(NamedTuple):
    """An `Operation`."""

    src_shape: tuple[int, ...]
    #: The resampled axes, by their ascending numbers.
    geometry: dict[int, Axis]
    layout: str | None
    filtering: Filtering
    threads: int | None

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = enumerate(self.src_shape)
        return tuple([self.geometry[number].size_out if number in self.geometry else size for number, size in sizes])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.filtering.dst.numpy

    def slopes(self) -> Array:
        ratios = {number: (axis.stop - axis.start) / axis.size_out for number, axis in self.geometry.items()}
        return np.diag([ratios.get(number, 1.0) for number in range(len(self.src_shape))])

    def _tables(self, step: Step) -> dict[int, AxisTaps]:
        return dict(zip(self.geometry, map(axis_taps, step.rules, self.geometry.values()), strict=True))

    def _overlaps(self) -> dict[int, int]:
        """For each prefiltered axis, the samples beyond the taps that count in their coefficients."""
        numbers, dtype = list(self.geometry), self.filtering.coefficient_dtype
        prefiltered = self.filtering.prefiltered(list(self.geometry.values()))
        return {numbers[each]: _OVERLAPS[dtype] for each in prefiltered} if dtype else {}

    def _parts(self, step: Step, region: Region) -> dict[int, tuple[slice, AxisTaps]]:
        *others, (last, row) = self._tables(step).items()
        parts = {number: table.part(region[number].start, region[number].stop) for number, table in others}
        return parts | {last: _part_of_a_row(row, region[last])}

    def box(self, region: Region) -> Box:
        box = [[range(span.start, span.stop)] for span in region]
        parts, overlaps = [self._parts(step, region) for step in self.filtering.steps()], self._overlaps()
        for number, axis in self.geometry.items():
            spans, overlap = [each[number][0] for each in parts], overlaps.get(number, 0)
            start, stop = min([span.start for span in spans]) - overlap, max([span.stop for span in spans]) + overlap
            box[number] = [range(max(start, 0), min(stop, axis.size_in))]
        return box

    def needed(self, region: Region, cells: Sequence[Sequence[Cell]]) -> Array:
        """A filter that is not widened skips whole chunks if it shrinks enough."""
        met = [np.full(len(along), number not in self.geometry) for number, along in enumerate(cells)]
        overlaps = self._overlaps()
        for step in self.filtering.steps():
            for number, whole in self._tables(step).items():
                span, table = whole.part(region[number].start, region[number].stop)
                starts, overlap = np.sort(table.starts) + span.start, overlaps.get(number, 0)
                lows, highs = np.array([(cell.span.start, cell.span.stop) for cell in cells[number]]).T
                met[number] |= starts.searchsorted(highs + overlap) > starts.searchsorted(
                    lows - overlap - table.taps + 1
                )
        return reduce(np.logical_and.outer, met)

    def apply(self, region: Region, box: Box | None, src: Any) -> Any:
        assert box is not None
        data, mask = data_and_mask("a chunk of x", src) if is_masked(src) else (src, None)
        if self.filtering.coefficient_dtype:
            data = coefficients(data, self.filtering.prefilter, tuple(self._overlaps()), self.threads)
        dst = np.empty(shape_of(region), self.dtype)
        masks = () if mask is None else (mask, mask_for(dst))
        for step in self.filtering.steps():
            taps, tables = [slice(None)] * data.ndim, []
            for number, (span, table) in self._parts(step, region).items():
                taps[number] = slice(span.start - box[number][0].start, span.stop - box[number][0].start)
                tables.append(table)
            describe = partial(TableResizeDesc, tables=tuple(tables), arithmetic=step.arithmetic, ending=step.ending)
            self._run(describe, data[tuple(taps)], dst, *[each[tuple(taps)] for each in masks[:1]], *masks[1:])
        return masked_result(dst, masks[1], src) if masks else dst

    def _run(self, describe: Any, *arrays: Array) -> None:
        """On the source, the destination and their masks."""
        numbers = list(self.geometry)
        letters = self.layout or layout_of(arrays[0], numbers)
        views = [list(arrays)] if letters else list(batches(arrays, numbers))
        letters = letters or "nc" + "dhw"[-len(numbers) :]
        src, dst = [frame_of(each).memory("a chunk of x", letters, spatial_axes(letters)) for each in views[0][:2]]
        desc = describe(src, dst, post_ops=self.filtering.post_ops)
        job = Job(desc._plan, choose_machine(), self.threads, desc)
        for batch in views:
            job.run(*batch)


def _part_of_a_row(whole: AxisTaps, outputs: slice) -> tuple[slice, AxisTaps]:
    """With room to group the taps as the whole row does. Their grouping shows in 16-bit results."""
    span, table = whole.part(outputs.start, outputs.stop)
    if whole.taps <= 2 or not (spare := -whole.taps % _WIDEST_FOLD):
        return span, table
    stop = min(span.stop + spare, whole.size_in)
    start = max(min(span.start, stop - whole.taps - spare), 0)
    return slice(start, stop), AxisTaps(stop - start, table.starts + (span.start - start), table.weights, whole)
