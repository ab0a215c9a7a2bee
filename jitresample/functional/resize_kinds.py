"""A kind of call to `resize`: all its arguments but the sizes, parsed once, and what runs it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..descs.base import Descriptor, parse_destination
from ..descs.endings import ending_of
from ..descs.filtering import Filtering, Step
from ..descs.resampling import ResamplingDesc, parse_roi, scaled_sizes
from ..model.arrays import as_array
from ..model.dtypes import Array, DType, parse_dtype
from ..model.geometry import Axis, check_axis_limit
from ..model.memory import MemoryDesc
from ..model.parsing import invalid
from ..model.post_ops import post_ops_of
from ..pd import memo
from ..pd.axes import memory_order
from ..runtime.checks import refuse_overlap
from .calls import Options
from .frames import frame_of, has_channels_last, parse_out_axes, spatial_axes
from .resizers import Resizer

_NAMES = ("x", "the result")


class _Arguments(NamedTuple):
    filtering: Filtering
    axes: str
    out_axes: str
    out_dtype: DType
    order: str | None
    #: Whether a result has its channels last in memory if the source has.
    keeps_channels: bool
    has_roi: bool
    #: Those of `ResamplingDesc` that the sizes have to agree with.
    options: Mapping[str, Any]
    threads: int | None


class Kind(NamedTuple):
    #: That of the first step, which tells the form of the result.
    resizer: "StepResizer"
    #: As `Resizer.run`, for all steps.
    run: Callable[..., Any]


@memo.kinds
def kind_of(
    dtype: np.dtype[Any],
    axes: str,
    verdict: tuple[str | None, float | None] | None,
    algorithm: Any,
    out_dtype: Hashable,
    out_layout: Hashable,
    order: str | None,
    dtype_of_out: np.dtype[Any] | None,
    given: Options,
    has_roi: bool,
    masked: bool,
    threads: int | None,
    _isa_setting: object,
) -> Kind:
    reduce, threshold = verdict or (None, None)
    options, src = dict(given), parse_dtype("the dtype of x", dtype)
    dst = src if dtype_of_out is None else parse_dtype("the dtype of out", dtype_of_out)
    dst = dst if out_dtype is None else parse_dtype("out_dtype", out_dtype)
    post_ops = post_ops_of(options.pop("post_ops", ()))
    ending, rank = ending_of(reduce, threshold, src, post_ops), len(spatial_axes(axes))
    filtering = Filtering.parse(algorithm, rank, src, dst, post_ops, ending, _NAMES, masked=masked, **options)
    if masked:
        # A descriptor has no mask, without which it would refuse this.
        options.pop("min_valid", None)
    options |= {"algorithm": algorithm, "post_ops": post_ops, "reduce": reduce, "threshold": threshold}
    out_axes = _without_channels(out_layout, axes) if reduce else parse_out_axes(out_layout, axes)
    keeps_channels = out_layout is None and "c" in axes[:-1]
    arguments = _Arguments(filtering, axes, out_axes, dst, order, keeps_channels, has_roi, options, threads)
    first, *later = [StepResizer(arguments, step) for step in filtering.steps()]

    def run_all(src: Array, request: Any, out: Any, *extra: Any) -> Any:
        for resizer in first, *later:
            out = resizer.run(src, request, out, *extra)
        return out

    if filtering.coefficient_dtype:
        return Kind(first, partial(_run_on_coefficients, first, arguments))
    return Kind(first, run_all if later else first.run)


def _run_on_coefficients(resizer: Resizer, given: _Arguments, src: Array, request: Any, out: Any, *extra: Any) -> Any:
    # Other resizes need not import it.
    from .coefficients import coefficients

    if out is not None:
        refuse_overlap("out", as_array("out", out, written=True), "an input", src)
    resampled = [number for number, letter in enumerate(given.axes) if letter in "dhw"]
    axes = tuple([resampled[each] for each in given.filtering.prefiltered(resizer.geometry(src, request))])
    return resizer.run(coefficients(src, given.filtering.prefilter, axes, given.threads), request, out, *extra)


def resize_desc(src: MemoryDesc, dst: MemoryDesc, algorithm: Any, options: Mapping[str, Any]) -> ResamplingDesc:
    """The descriptor, with errors that name the arguments of `resize`."""
    check_axis_limit("x", src.spatial)
    return ResamplingDesc(src, parse_destination("out", dst), algorithm, **options)


class StepResizer(Resizer):
    """A request is the size, the factors and the region."""

    def __init__(self, arguments: _Arguments, step: Step) -> None:
        self._given, filtering = arguments, arguments.filtering
        super().__init__(
            step.rules,
            arguments.axes,
            (filtering.coefficient_dtype or filtering.src).numpy,
            step.arithmetic,
            name="x",
            out_axes=arguments.out_axes,
            out_dtype=arguments.out_dtype,
            post_ops=filtering.post_ops,
            ending=step.ending,
            threads=arguments.threads,
        )

    def size_of(self, out: Array) -> tuple[int, ...]:
        if out.ndim != len(self.out_axes):
            raise invalid("the shape of out", out.shape, f"{len(self.out_axes)} axes long, for {self.out_axes!r}")
        size = tuple([out.shape[self.out_axes.index(axis)] for axis in spatial_axes(self.axes)])
        return size if all(size) else frame_of(out).memory("out", self.out_axes, spatial_axes(self.axes)).spatial

    def place(self, sizes: tuple[int, ...], request: Any) -> Sequence[Axis]:
        size, factors, roi = request
        size = size or scaled_sizes(sizes, factors)
        if roi is None:
            return [Axis(old, new, 0, old) for old, new in zip(sizes, size, strict=True)]
        return list(map(Axis.of, sizes, size, parse_roi(roi, sizes)))

    def in_memory(self, src: Array) -> str | None:
        letters = self._letters_in_memory(src)
        return letters if letters is None or "c" in self.out_axes else letters.replace("c", "")

    def _letters_in_memory(self, src: Array) -> str | None:
        order = self._given.order
        if order == "K" and not src.flags.forc:
            return "".join([self.axes[axis] for axis in memory_order(src.shape, src.strides)])
        if order == "K":
            return self.axes if src.flags.c_contiguous else self.axes[::-1]
        if order or not self._given.keeps_channels:
            return self.out_axes[::-1] if order == "F" else None
        is_last = has_channels_last(self.in_order((*src.shape, 1)), self.in_order((*map(abs, src.strides), 0)))
        return self.axes.replace("c", "") + "c" if is_last else None

    def describe(self, src: MemoryDesc, dst: MemoryDesc, axes: Sequence[Axis]) -> Descriptor:
        """The public descriptor checks the call. It also plans it, if this step is all that there is to do."""
        filtering, roi = self._given.filtering, [(axis.start, axis.stop) for axis in axes]
        original = MemoryDesc(src.dims, filtering.src) if filtering.coefficient_dtype else src
        options = {**self._given.options, "roi": roi if self._given.has_roi else None}
        desc = resize_desc(original, dst, options.pop("algorithm"), options)
        return super().describe(src, dst, axes) if filtering.holes or filtering.coefficient_dtype else desc


def _without_channels(out_layout: object, axes: str) -> str:
    """An `out_layout` may name the axis that is dropped, or leave it out."""
    has_channels = not isinstance(out_layout, str) or "c" in out_layout.lower()
    return parse_out_axes(out_layout, axes if has_channels else axes.replace("c", "")).replace("c", "")
