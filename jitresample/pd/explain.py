"""A task in a few readable lines."""

from collections.abc import Iterator
from functools import singledispatch

from ..specs.launch import Arguments, Spec, Task
from ..specs.resize.fetches import ChannelFetch, StridedFetch, WindowFetch, rows_of_band
from ..specs.resize.kernel import ResampleSpec
from ..specs.resize.reducers import Blend
from ..specs.sampling import PositionGradientSpec, SampleSpec, SourceGradientSpec
from ..specs.stages import OutputSpec, Relayout, Stepping
from .explain_sampling import describe_sampling


def explain(task: Task) -> Iterator[str]:
    yield from describe(task.spec, task.arguments)
    yield f"work: {task.items} items; scratch: {task.scratch_bytes} bytes per thread"


@singledispatch
def describe(spec: Spec, arguments: Arguments) -> Iterator[str]:
    """The passes of a kernel, in order. Each kind of spec registers its own."""
    raise TypeError(f"no description of {type(spec).__name__}")


def describe_output(spec: OutputSpec) -> str:
    post_ops = "".join(f"{post_op.formula}, " for post_op in spec.post_ops)
    store = "scattered" if spec.indexed else "streamed" if spec.streaming else "stored"
    padding = ", padding not computed" if spec.skips_padding else ""
    return f"output: {post_ops}{store} as {spec.dtype}, {_steps(spec.stepping)}{padding}"


def _steps(stepping: Stepping) -> str:
    return f"{stepping.lanes} lanes a step, tail by {stepping.tail.name.lower()}"


def _relayout(change: Relayout) -> str:
    runs = "planes" if change.run == 1 else f"blocks of {change.run}"
    return f"relayout: pixels to {runs}" if change.to_runs else f"relayout: {runs} to pixels"


@describe.register
def _resample(spec: ResampleSpec, arguments: Arguments) -> Iterator[str]:
    bands = f" in bands of {rows_of_band(spec.fetch)} row(s)" if spec.strategy.is_banded else ""
    way = spec.strategy.replace("_", " ") + bands
    yield f"strategy: {way}, {arguments['tile_count']} tile(s) a row, {spec.precision.name.lower()} arithmetic"
    read = "gathered" if spec.src_indexed else "loaded"
    yield f"source: {read} as {spec.src_dtype}" + (f", {_steps(spec.staging)}" if spec.staging else "")
    height = f"pass across height: {arguments['h.taps']} tap(s)"
    if spec.depth:
        yield f"pass across depth: {arguments['d.taps']} tap(s)"
    if not spec.height_last:
        yield height
    if spec.src_relayout:
        yield _relayout(spec.src_relayout)
    yield f"pass along the row: {_fetch(spec, arguments)}"
    if spec.reads_through:
        yield "that pass reads all but the last rows from the source itself"
    if spec.writes_through:
        yield "that pass stores all but the end of each row itself"
    if spec.dst_relayout:
        yield _relayout(spec.dst_relayout)
    if spec.height_last:
        yield f"{height}, from a ring of {arguments['ring.mask'] + 1} rows"
    yield describe_output(spec.output)


def _fetch(spec: ResampleSpec, arguments: Arguments) -> str:
    fetch = spec.fetch
    if isinstance(fetch, ChannelFetch):
        return f"channels fetch, {arguments['w.taps']} tap(s), {arguments['group_channels']} channels"
    if isinstance(fetch, StridedFetch):
        return f"strided fetch, {len(fetch.taps)} tap(s) of every {fetch.stride} pixels"
    if not isinstance(fetch, WindowFetch):
        return "copy"
    taps = 1 if fetch.axis.blend is Blend.PICK else arguments["w.steps"] * fetch.fold
    return (
        f"window fetch, {taps} tap(s), {fetch.lanes // fetch.piece} piece(s) of {fetch.window} "
        f"for {fetch.lanes} lanes, shuffle {fetch.shuffle.name.lower()}, {fetch.outputs} outputs a group"
    )


@describe.register
def _sampling(spec: SampleSpec | PositionGradientSpec | SourceGradientSpec, arguments: Arguments) -> Iterator[str]:
    yield from describe_sampling(spec, arguments)
    yield describe_output(spec.output)
