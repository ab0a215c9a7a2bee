"""The sampling kernels in a few readable lines."""

from collections.abc import Callable, Iterator
from typing import Any

from ...specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec
from ...specs.sampling.kernel import SampleSpec


def _sample(spec: SampleSpec, arguments: Any) -> tuple[str, str]:
    way, reduction = "stored in place" if spec.stores_in_place else "through a scratch row", spec.reduction
    return f"strategy: {way}", f"fetch: {spec.fetch}" + (f", for {reduction}" if reduction else "")


def _position_gradient(spec: PositionGradientSpec, arguments: Any) -> tuple[str, str]:
    return "gradient of the positions", f"fetch: {spec.fetch}"


def _source_gradient(spec: SourceGradientSpec, arguments: Any) -> tuple[str, str]:
    shares = f"{arguments.slabs} slab(s) of channels x {arguments.shares} share(s)"
    return f"gradient of the source: {shares}, summed {spec.sums.value}", f"scatter: {spec.steps or 'across pixels'}"


_FIRST_AND_LAST_LINES: dict[type, Callable[[Any, Any], tuple[str, str]]] = {
    SampleSpec: _sample,
    PositionGradientSpec: _position_gradient,
    SourceGradientSpec: _source_gradient,
}


def describe_sampling(spec: SampleSpec | PositionGradientSpec | SourceGradientSpec, arguments: Any) -> Iterator[str]:
    """Everything but the output stage."""
    (first, last), taps = _FIRST_AND_LAST_LINES[type(spec)](spec, arguments), spec.footprints
    yield first
    tiles = f"tiles of {arguments.footprints.tile_rows} x {arguments.footprints.tile_columns}"
    yield f"positions: from {taps.positions}, {taps.lanes} lanes of {taps.position_dtype}, in {tiles}"
    count = "widened" if taps.is_widened else f"{taps.taps**taps.rank} tap(s)"
    yield (
        f"footprints: {taps.stencil}, {count}, {taps.extension.name.lower()} outside, "
        f"{taps.offset_dtype} offsets, {'fixed-point' if taps.is_fixed_point else taps.tap_dtype} arithmetic"
    )
    yield last
