"""A task in a few readable lines."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

from ..specs.launch import Spec, Task
from ..specs.prefilter import PrefilterArguments, PrefilterSpec, Way
from ..specs.resize.arguments import ResizeArguments
from ..specs.resize.kernel import ResampleSpec
from ..specs.resize.reducers import Reduction
from ..specs.resize.votes import VoteArguments, VoteSpec
from ..specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec
from ..specs.sampling.kernel import SampleSpec
from ..specs.stages import STORE, OutputSpec, Relayout, Stepping
from .offers import describe_offers
from .sampling.explain import describe_sampling


def explain(task: Task) -> Iterator[str]:
    yield from describe(task.spec, task.arguments)
    yield f"work: {task.items} items; scratch: {task.scratch_bytes} bytes per thread"
    yield from map(describe_offers, task.offers)


@singledispatch
def describe(spec: Spec, arguments: Any) -> Iterator[str]:
    """The passes of a kernel, in order. Each kind of spec registers its own."""
    raise TypeError(f"no description of {type(spec).__name__}")


def describe_output(spec: OutputSpec) -> str:
    post_ops = "".join(f"{post_op.formula}, " for post_op in spec.post_ops)
    post_ops += "" if spec.sink == STORE else f"{spec.sink}, "
    store = "scattered" if spec.indexed else "streamed" if spec.streaming else "stored"
    padding = ", padding not computed" if spec.skips_padding else ""
    return f"output: {post_ops}{store} as {spec.dtype}, {_steps(spec.stepping)}{padding}"


def _steps(stepping: Stepping) -> str:
    return f"{stepping.lanes} lanes a step, tail by {stepping.tail.name.lower()}"


def _relayout(change: Relayout) -> str:
    runs = "planes" if change.run == 1 else f"blocks of {change.run}"
    return f"relayout: pixels to {runs}" if change.to_runs else f"relayout: {runs} to pixels"


@describe.register
def _resample(spec: ResampleSpec, arguments: ResizeArguments[int]) -> Iterator[str]:
    sizes = arguments.sizes
    bands = f" in bands of {spec.fetch.band_rows} row(s)" if spec.strategy.is_banded else ""
    way = spec.strategy.replace("_", " ") + bands
    yield f"strategy: {way}, {sizes.tile_count} tile(s) a row, {spec.precision.name.lower()} arithmetic"
    read = "gathered" if spec.src_indexed else "loaded"
    yield f"source: {read} as {spec.src_dtype}" + (f", {_steps(spec.buffering)}" if spec.buffering else "")
    if spec.source_stage:
        yield f"source stage: {spec.source_stage}"
    if spec.reduction is not Reduction.SUM:
        yield f"each pass takes the {spec.reduction} of its taps"
    height = f"pass across height: {sizes.height.taps} tap(s)"
    if spec.depth:
        yield f"pass across depth: {sizes.depth.taps} tap(s)"
    if not spec.height_last:
        yield height
    if spec.src_relayout:
        yield _relayout(spec.src_relayout)
    yield f"pass along the row: {spec.fetch.describe(sizes.row.width.taps, arguments.group_channels)}"
    if spec.reads_through:
        yield "that pass reads all but the last rows from the source itself"
    if spec.writes_through:
        yield "that pass stores all but the end of each row itself"
    if spec.dst_relayout:
        yield _relayout(spec.dst_relayout)
    if spec.height_last:
        yield height + f", from a ring of {sizes.ring_mask + 1} rows" * spec.strategy.is_banded
    if spec.rows_together > 1:
        yield f"{spec.rows_together} output rows with the same taps are made together"
    yield describe_output(spec.output)
    if spec.known:
        yield "the sizes and strides are constants of the kernel"


@describe.register
def _vote(spec: VoteSpec, arguments: VoteArguments[int, float]) -> Iterator[str]:
    sizes = arguments.sizes
    taps = " x ".join([str(axis.taps) for axis in (sizes.depth, sizes.height, sizes.row.width)])
    yield f"vote: {taps} taps of {spec.src_dtype}, by {spec.count}, {sizes.tile_count} tile(s) a row"
    if spec.holes:
        yield f"source stage: {spec.holes}"
    yield describe_output(spec.output)


@describe.register
def _sampling(spec: SampleSpec | PositionGradientSpec | SourceGradientSpec, arguments: Any) -> Iterator[str]:
    yield from describe_sampling(spec, arguments)
    yield describe_output(spec.output)


@describe.register
def _prefilter(spec: PrefilterSpec, arguments: Any) -> Iterator[str]:
    trip: PrefilterArguments[int, float] = arguments
    start = f"converted from {spec.src_dtype}" if trip.converts else "in place"
    yield f"B-spline coefficients: {spec.dtype}, {start}, {trip.strips} strip(s) a block"
    lanes = {
        Way.COLUMNS: f"{spec.lanes} columns",
        Way.ROWS: f"{spec.band} transposed rows",
        Way.STRETCHES: "stretches of a line",
        Way.LINES: "one line",
    }
    for each in trip.passes[: trip.pass_count]:
        yield f"recursions along an axis of {each.size}: {lanes[Way(each.way)]} a step"
