"""The sampling kernel's way from footprints to the output, for holes, labels and widened filters."""

from collections.abc import Sequence

from ...model.dtypes import DType
from ...specs.sampling.arguments import SampleArguments
from ...specs.sampling.fetches import PIXEL_LANES, AcrossPixels
from ...specs.sampling.kernel import SampleSpec
from ..lang import Kernel, Pointer, Span, Value
from ..lang.convert import convert
from ..lang.ops import where
from ..output import Output
from ..tensors import Place, TensorView
from .footprints import Footprints, Zone
from .near import Near
from .reducers import Reducer, Result
from .staging import Staging
from .walk import Stretch
from .widened import WidenedFilter
from .windows import FixedWindow, Planes


class ReducingSampler:
    """A vector is one channel of consecutive outputs, and always goes by way of scratch."""

    def __init__(self, k: Kernel, spec: SampleSpec, arguments: SampleArguments[Value]) -> None:
        assert spec.reduction
        assert isinstance(spec.fetch, AcrossPixels)
        self.k, self.spec, self.arguments, self.reduction, self.fetch = k, spec, arguments, spec.reduction, spec.fetch
        self.footprints = Footprints(k, spec.footprints, arguments.footprints)
        self.staging = Staging(k, spec, arguments)
        self.src = TensorView(k, arguments.footprints.sizes.src, spec.src_dtype)
        self.output = Output(k, spec.output, arguments.footprints.sizes.dst, arguments.output)
        self.reducer = Reducer(k, spec.footprints, spec.reduction, spec.fetch.run, arguments.holes)
        self.group = self.staging.group

    def write_group(self, stretch: Stretch, near: Near) -> None:
        for channel, _, rows in self.staging.src_runs(stretch.place):
            planes = self._planes(stretch.place._replace(c=channel))
            if self.spec.footprints.is_widened:
                self._through_widened_filter(stretch, planes, rows)
            else:
                self._through_footprints(stretch, near, planes, rows)
        self.staging.relay(stretch.pixels)
        for channel, run, rows in self.staging.dst_runs(stretch.place):
            self._write(stretch.at_channel(channel), run, *rows)

    def _planes(self, place: Place) -> Planes:
        dtype, plane = self.spec.footprints.value_dtype, self.src.at(Place(place.n, place.c, 0, 0, 0))
        fill = (self.k.table(self.arguments.fill, dtype) + place.c).load(PIXEL_LANES)
        if not self.reduction.masked:
            return Planes([plane], [fill])
        mask = self.src.in_mask(plane, self.arguments.holes.src_mask)
        return Planes([plane, mask], [fill, self.k.constant(int(self.reduction.masks_fill), dtype, PIXEL_LANES)])

    def _only_fill(self, planes: Planes) -> list[Result]:
        return self.reducer.samples(planes.outside(self.fetch.run, self.spec.footprints.lanes))

    def _through_footprints(self, stretch: Stretch, near: Near, planes: Planes, rows: Sequence[Pointer]) -> None:
        footprints, fill = self.footprints, self._only_fill(planes)
        for pixel in near.others(stretch, footprints.spec.lanes):
            self._stage(rows, pixel, fill)
        for x in footprints.vectors(near.of(stretch)):
            footprints.prefetch(stretch, x, planes.firsts[0])
            for footprint in footprints.each(x):
                is_fill = footprint.zone is Zone.OUTSIDE
                results = fill if is_fill else self.reducer(FixedWindow(footprint, self.fetch, planes))
                self._stage(rows, near.first + x.offset, results)

    def _through_widened_filter(self, stretch: Stretch, planes: Planes, rows: Sequence[Pointer]) -> None:
        footprints, fill = self.footprints, self._only_fill(planes)
        shape = WidenedFilter(footprints, stretch.place.n, self.arguments.scratch.row_weights)
        positions = footprints.positions.along(stretch)
        for x in footprints.vectors(stretch):
            for window in shape.windows(positions(x), self.fetch, planes):
                results = self.reducer(window) if window else fill
                if window and (touches := window.touches) is not None:
                    # A mean of nothing but fill is rounded, and so would differ from that of a vector outside.
                    pairs = zip(results, fill, strict=True)
                    results = [each._replace(value=where(touches, each.value, other.value)) for each, other in pairs]
                self._stage(rows, self.k.index(x.offset), results)

    def _stage(self, rows: Sequence[Pointer], pixel: Value, results: Sequence[Result]) -> None:
        layers = [[value if hole is None else where(hole, self.reducer.nodata, value) for value, hole in results]]
        if self.reduction.marks:
            one = self.k.constant(1, self.spec.sample_dtype)
            layers.append([where(hole, one, 0) for _, hole in results if hole is not None])
        for row, channels in zip(rows, layers, strict=True):
            pixels = self.k.target.weave(channels, is_stored_whole=False)
            row[Span(pixel * self.fetch.run, pixels.lanes)] = pixels

    def _write(self, stretch: Stretch, run: Value | int, samples: Pointer, marks: Pointer | None = None) -> None:
        spec, dst = self.spec.output, self.output.dst
        out = self.output.row(stretch.place, stretch.pixels, run)
        for x in out.spans():
            if marks is None:
                out[x] = samples[x]
                continue
            # A hole holds nodata already, which the post-ops must leave as it is.
            result, plain = (convert(each, spec.dtype) for each in (out.after_post_ops(x, samples[x]), samples[x]))
            out.sink[x] = where(marks[x] != 0, plain, result)
            if self.reduction.masked:
                mask = dst.in_mask(out.sink.first, self.arguments.holes.dst_mask)
                offsets = self.arguments.output.offsets if spec.indexed else None
                TensorView(self.k, dst.strides, DType.U8, offsets).store(mask, x, (marks[x] != 0).cast(DType.U8))
