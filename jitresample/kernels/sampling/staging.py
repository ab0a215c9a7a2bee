"""The scratch rows that samples pass on their way from the source's runs of channels to the destination's."""

from collections.abc import Iterator

from ...specs.arguments import ScratchRows
from ...specs.sampling.arguments import SampleArguments, StagingRows
from ...specs.sampling.kernel import SampleSpec
from ...specs.stages import Relayout
from ..lang import Kernel, Pointer, Value
from ..relayout import channel_runs, relayout
from ..tensors import Place

#: The first channel of a run, its channels, and its row in each layer.
StagedRun = tuple[Value, Value | int, list[Pointer]]


class Staging:
    """The channels of a group are interleaved in scratch. A tensor that has other runs is relaid there.

    The samples are one layer. The marks of those that have no value, if they are needed, are a second.
    """

    def __init__(self, k: Kernel, spec: SampleSpec, arguments: SampleArguments[Value]) -> None:
        self._k, self._spec, self._arguments = k, spec, arguments
        self.group = spec.channels or arguments.group_channels
        self._layers: list[StagingRows[Value]] = [arguments.scratch.values]
        if spec.reduction and spec.reduction.marks:
            self._layers.append(arguments.scratch.marks)

    @property
    def samples(self) -> Pointer:
        return self._row(self._layers[0].samples, 0)

    def src_runs(self, place: Place) -> Iterator[StagedRun]:
        return self._runs(place, [layer.src_runs for layer in self._layers], self._spec.src_relayout)

    def dst_runs(self, place: Place) -> Iterator[StagedRun]:
        return self._runs(place, [layer.dst_runs for layer in self._layers], self._spec.dst_relayout)

    def relay(self, pixels: Value) -> None:
        """From the source's runs to the destination's."""
        for layer in self._layers:
            self._relayout(pixels, layer.samples, layer.src_runs, self._spec.src_relayout)
            self._relayout(pixels, layer.samples, layer.dst_runs, self._spec.dst_relayout)

    def _runs(self, place: Place, regions: list[ScratchRows[Value]], change: Relayout | None) -> Iterator[StagedRun]:
        k, channels = self._k, self._arguments.output.channels
        regions = regions if change else [layer.samples for layer in self._layers]
        for run, channel in channel_runs(k, change, k.index(place.c), self.group, channels):
            yield channel, change.run if change else self.group, [self._row(region, run) for region in regions]

    def _relayout(
        self, pixels: Value, samples: ScratchRows[Value], runs: ScratchRows[Value], change: Relayout | None
    ) -> None:
        if change:
            relayout(self._k, change, pixels, self.group, self._row(samples, 0), lambda run: self._row(runs, run))

    def _row(self, region: ScratchRows[Value], row: Value | int) -> Pointer:
        return self._k.scratch(region.offset, self._spec.sample_dtype) + row * region.pitch
