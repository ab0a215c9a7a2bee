"""The tiles of a resize. Each applies a slice of the whole array's tables."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ...descs.filtering import Filtering, Step
from ...descs.resampling import TableResizeDesc
from ...functional.coefficients import coefficients
from ...functional.frames import frame_of, spatial_axes
from ...functional.masks import data_and_mask, is_masked, mask_for, masked_result
from ...functional.other_axes import batches, layout_of, needs_batches
from ...model.dtypes import Array, DType
from ...model.geometry import Axis
from ...pd.resize.taps import AxisTaps, axis_taps
from ...runtime.cpu import choose_machine
from ...runtime.launch import Job
from .sources import Box, Cells, Region, shape_of

# A sample's weight in a coefficient falls to 0.27 with each step, and after so many to 1/80 of the type's last bit.
_OVERLAPS = {DType.F32: 16, DType.F64: 32}
# Along a row, more than two floats may be summed in groups of up to so many, which taps without weight fill up.
_WIDEST_FOLD = 4

#: By the number of a resampled axis.
Tables = dict[int, AxisTaps]


@dataclass(frozen=True)
class TiledResize:
    """An `Operation`."""

    src_shape: tuple[int, ...]
    #: The resampled axes, by their ascending numbers.
    geometry: dict[int, Axis]
    layout: str | None
    #: A `Filtering` is not made to be pickled: it knows a NaN by its identity.
    parse: Callable[[], Filtering]
    threads: int | None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = enumerate(self.src_shape)
        return tuple([self.geometry[number].size_out if number in self.geometry else size for number, size in sizes])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._filtering.dst.numpy

    @cached_property
    def _filtering(self) -> Filtering:
        return self.parse()

    @cached_property
    def _steps(self) -> list[tuple[Step, Tables]]:
        numbers, axes = self.geometry.keys(), self.geometry.values()
        steps = self._filtering.steps()
        return [(step, dict(zip(numbers, map(axis_taps, step.rules, axes), strict=True))) for step in steps]

    @cached_property
    def _overlaps(self) -> dict[int, int]:
        """For each prefiltered axis, the samples beyond the taps that count in their coefficients."""
        numbers, dtype = list(self.geometry), self._filtering.coefficient_dtype
        prefiltered = self._filtering.prefiltered(list(self.geometry.values()))
        return {numbers[each]: _OVERLAPS[dtype] for each in prefiltered} if dtype else {}

    def slopes(self) -> Array:
        ratios = {number: (axis.stop - axis.start) / axis.size_out for number, axis in self.geometry.items()}
        return np.diag([ratios.get(number, 1.0) for number in range(len(self.src_shape))])

    def box(self, region: Region) -> Box:
        box = [[range(span.start, span.stop)] for span in region]
        parts = [_parts(tables, region) for _, tables in self._steps]
        for number, axis in self.geometry.items():
            spans, overlap = [each[number][0] for each in parts], self._overlaps.get(number, 0)
            start, stop = min([span.start for span in spans]) - overlap, max([span.stop for span in spans]) + overlap
            box[number] = [range(max(start, 0), min(stop, axis.size_in))]
        return box

    def needed(self, region: Region, cells: Cells) -> Array:
        """A filter that is not widened skips whole chunks if it shrinks enough."""
        met = [np.full(len(along), number not in self.geometry) for number, along in enumerate(cells)]
        for _, tables in self._steps:
            for number, whole in tables.items():
                span, table = whole.part(region[number].start, region[number].stop)
                overlap = self._overlaps.get(number, 0)
                firsts, length = np.sort(table.starts) + (span.start - overlap), table.taps + 2 * overlap
                starts, stops = np.array([(cell.span.start, cell.span.stop) for cell in cells[number]]).T
                met[number] |= firsts.searchsorted(stops) > firsts.searchsorted(starts - length, "right")
        return reduce(np.logical_and.outer, met)

    def apply(self, region: Region, box: Box | None, src: Any) -> Any:
        assert box is not None
        data, mask = data_and_mask("a chunk of x", src) if is_masked(src) else (src, None)
        if self._filtering.coefficient_dtype:
            data = coefficients(data, self._filtering.prefilter, tuple(self._overlaps), self.threads)
        dst_mask = mask_for(dst := np.empty(shape_of(region), self.dtype))
        for step, tables in self._steps:
            parts, taps = _parts(tables, region), [slice(None)] * data.ndim
            for number, (span, _) in parts.items():
                origin = box[number][0].start
                taps[number] = slice(span.start - origin, span.stop - origin)
            masks = [] if mask is None else [mask[*taps], dst_mask]
            self._run(step, tuple([table for _, table in parts.values()]), [data[*taps], dst, *masks])
        return dst if mask is None else masked_result(dst, dst_mask, src)

    def _run(self, step: Step, tables: tuple[AxisTaps, ...], arrays: list[Array]) -> None:
        """On the source, the destination and their masks."""
        numbers = list(self.geometry)
        letters = self.layout or (None if needs_batches(arrays[0], numbers) else layout_of(arrays[0], numbers))
        calls = [arrays] if letters else list(batches(arrays, numbers))
        letters = letters or "nc" + "dhw"[-len(numbers) :]
        src, dst = [frame_of(each).memory("a chunk of x", letters, spatial_axes(letters)) for each in calls[0][:2]]
        desc = TableResizeDesc(src, dst, tables, step.arithmetic, self._filtering.post_ops, step.ending)
        job = Job(desc._plan, choose_machine(), self.threads, desc)
        for call in calls:
            job.run(*call)


def _parts(tables: Tables, region: Region) -> dict[int, tuple[slice, AxisTaps]]:
    *others, (last, row) = tables.items()
    parts = {number: table.part(region[number].start, region[number].stop) for number, table in others}
    return parts | {last: _part_of_a_row(row, region[last])}


def _part_of_a_row(whole: AxisTaps, outputs: slice) -> tuple[slice, AxisTaps]:
    """With room to group the taps as the whole row does. Their grouping shows in 16-bit results."""
    span, table = whole.part(outputs.start, outputs.stop)
    if whole.taps <= 2 or not (spare := -whole.taps % _WIDEST_FOLD):
        return span, table
    stop = min(span.stop + spare, whole.size_in)
    start = max(min(span.start, stop - whole.taps - spare), 0)
    return slice(start, stop), AxisTaps(stop - start, table.starts + (span.start - start), table.weights, whole)
