"""The sampling kernels in a few readable lines."""

from collections.abc import Iterator
from typing import Any

from ...specs.sampling.arguments import Walk
from ...specs.sampling.fetches import AcrossChannels, AcrossPixels, ChannelSteps, WholePixels
from ...specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec
from ...specs.sampling.kernel import FootprintSpec, SampleSpec
from ...specs.sampling.positions import MatrixPositions


def _footprints(spec: FootprintSpec, walk: Walk[int]) -> Iterator[str]:
    source = spec.positions
    if isinstance(source, MatrixPositions):
        origin = "a perspective matrix" if source.perspective else "an affine matrix"
    else:
        origin = f"a {'grid' if source.normalised else 'map'}, {source.reading.name.lower()}"
    tiles = f"tiles of {walk.tile_rows} x {walk.tile_columns}"
    yield f"positions: from {origin}, {spec.lanes} lanes of {spec.position_dtype}, in {tiles}"
    arithmetic = "fixed-point" if spec.is_fixed_point else spec.tap_dtype
    yield (
        f"footprints: {spec.algorithm}, {spec.taps**spec.rank} tap(s), {spec.extension.name.lower()} outside, "
        f"{spec.offset_dtype} offsets, {arithmetic} arithmetic"
    )


def _fetch(fetch: AcrossPixels | WholePixels | AcrossChannels | ChannelSteps | None) -> str:
    if fetch is None:
        return "across pixels"
    if isinstance(fetch, WholePixels):
        return f"whole pixels of {fetch.run} channels"
    if isinstance(fetch, AcrossPixels):
        return f"across pixels, {fetch.run} channel(s) from pieces of {fetch.piece}"
    lanes = fetch.stepping.lanes if isinstance(fetch, AcrossChannels) else max(fetch.widths, default=0)
    return f"across channels, {lanes} lane(s) a step"


def describe_sampling(spec: SampleSpec | PositionGradientSpec | SourceGradientSpec, arguments: Any) -> Iterator[str]:
    """Everything but the output stage."""
    if isinstance(spec, SampleSpec):
        yield f"strategy: {'stored in place' if spec.stores_in_place else 'through a scratch row'}"
    elif isinstance(spec, PositionGradientSpec):
        yield "gradient of the positions"
    else:
        shares = f"{arguments.slabs} slab(s) of channels x {arguments.shares} interval(s)"
        yield f"gradient of the source: {shares}, summed in {'scratch' if spec.sums_in_scratch else 'place'}"
    yield from _footprints(spec.footprints, arguments.walk)
    if isinstance(spec, SourceGradientSpec):
        yield f"scatter: {_fetch(spec.steps)}"
    else:
        yield f"fetch: {_fetch(spec.fetch)}"
