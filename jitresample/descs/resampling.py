"""Resizing, and its gradient."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..model.errors import TooLarge, Unsupported
from ..model.geometry import MAX_AXIS, Axis, Interval, check_axis_limit
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.options import Algorithm, Coordinates, Edge, Rounding
from ..model.parsing import flag, invalid, is_sequence, number, one_or_each, require_one_of, sequence
from ..model.post_ops import PostOp, parse_post_ops, planned_post_ops
from ..model.stored import OPTIONAL
from ..pd.output import PLAIN, Destination, Ending, operand_memories, output_parameters
from ..pd.resize.plan import plan_resize
from ..pd.resize.request import FASTEST, Arithmetic, Resize
from ..pd.resize.taps import AxisTaps, axis_taps, gradient_boxes, identity
from ..pd.tensors import Tensor
from ..specs.launch import Parameter, Plan, Stage, Task
from ..specs.resize.reducers import Reduction
from .base import Descriptor, Gradient, parse_destination, require_same_batch_and_channels
from .endings import check_verdict, ending_of, parse_verdict, verdict_dtype
from .filtering import Filtering


def scaled_sizes(sizes: Sequence[int], factors: object) -> tuple[int, ...]:
    each = one_or_each("factors", factors, len(sizes), "axis")
    # The margin keeps a factor such as 120 / 88 from losing a pixel to its own rounding.
    scaled = [size * factor + 1e-6 for size, factor in zip(sizes, each, strict=True)]
    if min(scaled) < 1:
        raise invalid("factors", factors, f"large enough to leave a sample of each of the sizes {tuple(sizes)}")
    if max(scaled) >= MAX_AXIS + 1:
        raise TooLarge(f"factors must give at most 2^27 samples along each axis; got {each} for {tuple(sizes)}")
    return tuple([math.floor(size) for size in scaled])


def parse_roi(given: object, sizes: tuple[int, ...]) -> tuple[Interval, ...]:
    allowed = f"a (start, stop) per axis, with 0 <= start < stop <= size, for the sizes {sizes}"
    pairs = sequence("roi", given, allowed, max(len(sizes), 2))
    if len(sizes) == 1 and not any(map(is_sequence, pairs)):
        pairs = (pairs,)
    roi = [tuple([number("each of roi", end) for end in sequence("roi", pair, allowed, 2)]) for pair in pairs]
    lies_inside = [len(ends) == 2 and 0 <= ends[0] < ends[1] <= size for ends, size in zip(roi, sizes, strict=False)]
    if len(roi) != len(sizes) or not all(lies_inside):
        raise invalid("roi", given, allowed)
    return tuple([(start, stop) for start, stop in roi])


def _resize_plan(
    src: MemoryDesc,
    dst: MemoryDesc,
    post_ops: Sequence[PostOp],
    steps: Sequence[tuple[Sequence[AxisTaps], Arithmetic, Ending]],
    machine: Machine,
    src_slot: int = 0,
) -> Plan:
    """The plan of `execute(src, dst, *operands)`."""
    planned, (batch, channels), source = planned_post_ops(post_ops), src.dims[:2], Tensor.of(src_slot, src)
    resizes = [
        Resize(batch, channels, source, Destination.of(1, dst, planned, ending), tables, arithmetic)
        for tables, arithmetic, ending in steps
    ]
    stages = tuple([plan_resize(resize, machine) for resize in resizes])
    return Plan((Parameter("src", src), *output_parameters(dst, planned)), stages)


@dataclass(frozen=True, init=False, eq=False)
class ResamplingDesc(Descriptor):
    """Resizes the spatial axes of `src` to those of `dst`. Run it as `execute(src, dst, *operands)`.

    Args:
        src, dst: They may differ in dtype and layout.
        algorithm: nearest, linear, cubic, lanczos, area, bspline, mode, min or max; or one for each axis.
        factors: One factor, or one per axis, instead of `dst`.
        coordinates: half_pixel, align_corners or asymmetric.
        rounding: For nearest: half_up, half_down, floor or ceil.
        antialias: Widens the filter when shrinking.
        cubic_a: The cubic's slope at distance one: -0.75, or -0.5 with antialias.
        edge: clamp, or with antialias renormalize.
        roi: A `(start, stop)` per axis, in pixel edges.
        post_ops: Applied in order to each result, before it is converted.
        reduce: argmax stores the index of each pixel's largest channel, in a `dst` of one channel.
        threshold: Stores whether each result is above this, in a `dst` of bool.
        labels: Takes the integer value with the most weight, in place of a weighted sum.
        nodata: Samples with this value, which may be NaN, lose their weight.
        min_valid: An output with less than this share of its weight left is `nodata`.
    """

    src: MemoryDesc
    dst: MemoryDesc
    algorithm: Algorithm | tuple[Algorithm, ...]
    coordinates: Coordinates
    rounding: Rounding
    antialias: bool
    cubic_a: float
    edge: Edge
    roi: tuple[Interval, ...] | None
    post_ops: tuple[PostOp, ...]
    reduce: str | None = field(metadata=OPTIONAL)
    threshold: float | None = field(metadata=OPTIONAL)
    labels: bool = field(metadata=OPTIONAL)
    nodata: float | None = field(metadata=OPTIONAL)
    min_valid: float | None = field(metadata=OPTIONAL)

    def __init__(
        self,
        src: MemoryDesc,
        dst: MemoryDesc | None = None,
        algorithm: str | Sequence[str] = "linear",
        *,
        factors: float | Sequence[float] | None = None,
        coordinates: str = "half_pixel",
        rounding: str | None = None,
        antialias: bool = False,
        cubic_a: float | None = None,
        edge: str | None = None,
        roi: Sequence[Sequence[float]] | None = None,
        post_ops: Sequence[PostOp] = (),
        reduce: str | None = None,
        threshold: float | None = None,
        labels: bool = False,
        nodata: float | None = None,
        min_valid: float | None = 0.0,
    ) -> None:
        src = parse_memory("src", src)
        require_one_of("dst and factors", dst is not None, factors is not None)
        reduce, threshold = parse_verdict(reduce, threshold)
        batch, channels = src.dims[:2]
        judges = reduce is not None or threshold is not None
        if dst is None:
            dtype = verdict_dtype(reduce, channels) if judges else src.dtype
            layout = "ncsp" if reduce else src.layout
            dst = MemoryDesc((batch, 1 if reduce else channels, *scaled_sizes(src.spatial, factors)), dtype, layout)
        dst = parse_destination("dst", dst)
        if reduce and (len(dst.dims), *dst.dims[:2]) != (len(src.dims), batch, 1):
            raise invalid("the dims of dst", dst.dims, f"of the rank and N of src {src.dims}, with C = 1 for argmax")
        if judges and dst.layout.block:
            raise Unsupported(f"reduce and threshold need a dst that is not blocked; got {dst.layout}")
        results = MemoryDesc((batch, channels, *dst.spatial), src.dtype) if reduce else dst
        require_same_batch_and_channels(src, results)
        if judges:
            check_verdict(reduce, channels, dst.dtype)
        self._set(src=src, dst=dst, post_ops=parse_post_ops(post_ops, results), reduce=reduce, threshold=threshold)
        self._set(coordinates=coordinates, rounding=rounding, antialias=antialias, cubic_a=cubic_a, edge=edge)
        self._set(algorithm=algorithm, labels=flag("labels", labels), nodata=nodata, min_valid=min_valid)
        filtering = self._filtering
        algorithms, rule, holes = filtering.algorithms, filtering.rules[0], filtering.holes
        check_axis_limit("src", src.spatial)
        check_axis_limit("dst", dst.spatial)
        if roi is not None and rule.coordinates is not Coordinates.HALF_PIXEL:
            raise invalid("coordinates", coordinates, "half_pixel with roi")
        # Equal requests get equal fields.
        self._set(**vars(rule) | {"algorithm": algorithms if len(set(algorithms)) > 1 else algorithms[0]})
        self._set(nodata=holes and holes.nodata, min_valid=holes and holes.min_valid)
        self._set(roi=None if roi is None else parse_roi(roi, src.spatial))

    @cached_property
    def _filtering(self) -> Filtering:
        names = "coordinates", "rounding", "antialias", "cubic_a", "edge", "labels", "nodata", "min_valid"
        src, options = self.src.dtype, {name: getattr(self, name) for name in names}
        ending, rank = ending_of(self.reduce, self.threshold, src, self.post_ops), len(self.src.spatial)
        return Filtering.parse(self.algorithm, rank, src, self.dst.dtype, self.post_ops, ending, **options)

    def _geometry(self) -> list[Axis]:
        return list(map(Axis.of, self.src.spatial, self.dst.spatial, self.roi or [None] * len(self.src.spatial)))

    def _axes(self) -> list[AxisTaps]:
        return list(map(axis_taps, self._filtering.rules, self._geometry()))

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        steps = [
            (list(map(axis_taps, step.rules, self._geometry())), step.arithmetic, step.ending)
            for step in self._filtering.steps()
        ]
        if not self._filtering.coefficient_dtype:
            return _resize_plan(self.src, self.dst, self.post_ops, steps, machine)
        slot = 2 + len(operand_memories(planned_post_ops(self.post_ops)))
        stages, coefficients = self._plan_coefficients(self.src, 0, slot, machine)
        plan = _resize_plan(coefficients, self.dst, self.post_ops, steps, machine, slot)
        return Plan((Parameter("src", self.src), *plan.parameters[1:]), (*stages, *plan.stages), (coefficients,))

    def _plan_coefficients(
        self, samples: MemoryDesc, samples_slot: int, slot: int, machine: Machine
    ) -> tuple[tuple[Stage, ...], MemoryDesc]:
        # Other resizes need not import it.
        from ..pd.prefilter import plan_coefficients

        axes = self._filtering.prefiltered(self._geometry())
        return plan_coefficients(self._filtering.prefilter, samples, axes, samples_slot, slot, machine)

    def backward(self) -> "ResamplingBackwardDesc":
        """The descriptor of the gradient: the exact transpose."""
        return ResamplingBackwardDesc(self)


@dataclass(frozen=True, init=False, eq=False)
class ResamplingBackwardDesc(Gradient):
    """The gradient of a resize. `execute(diff_dst, diff_src)` overwrites `diff_src`."""

    forward: ResamplingDesc

    def __init__(self, forward: ResamplingDesc) -> None:
        if not isinstance(forward, ResamplingDesc):
            raise invalid("forward", forward, "a ResamplingDesc")
        filtering = forward._filtering
        if filtering.ending != PLAIN or filtering.reduction is not Reduction.SUM or filtering.holes:
            raise Unsupported("reduce, threshold, labels, mode, min, max and nodata have no gradient")
        self._differentiate(forward)

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        parameters = (Parameter("diff_dst", self.dst), Parameter("diff_src", self.src, written=True))
        if not (dtype := self.forward._filtering.coefficient_dtype):
            return Plan(parameters, (self._transposed(Tensor.of(1, self.src), machine),))
        # With reflected edges the prefilter is its own transpose.
        spread = MemoryDesc(self.src.dims, dtype, self.src.layout)
        stages, filtered = self.forward._plan_coefficients(spread, 2, 3, machine)
        unchanged = [(list(map(identity, self.src.spatial)), FASTEST, PLAIN)]
        copy = _resize_plan(filtered, self.src, (), unchanged, machine, src_slot=3).stages
        return Plan(parameters, (self._transposed(Tensor.of(2, spread), machine), *stages, *copy), (spread, filtered))

    def _transposed(self, diff_src: Tensor, machine: Machine) -> Stage:
        (batch, channels), diff_dst = self.src.dims[:2], Tensor.of(0, self.dst)
        tasks: list[Task] = []
        for corner, axes in gradient_boxes(self.forward._axes()):
            strides = (diff_src.d, diff_src.h, diff_src.w)[-len(axes) :]
            box = diff_src._replace(origin=sum([at * stride for at, stride in zip(corner, strides, strict=True)]))
            tasks += plan_resize(Resize(batch, channels, diff_dst, Destination(box), axes), machine)
        return tuple(tasks)


@dataclass(frozen=True, repr=False, eq=False)
class TableResizeDesc(Descriptor):
    """A resize by the tables of a front."""

    src: MemoryDesc
    dst: MemoryDesc
    tables: tuple[AxisTaps, ...]
    arithmetic: Arithmetic
    post_ops: tuple[PostOp, ...]
    ending: Ending = PLAIN

    def __post_init__(self) -> None:
        takes_labels = self.arithmetic.takes_label_types or all(table.whole.picks for table in self.tables)
        for dtype in (self.src.dtype, self.ending.sink.dtype or self.dst.dtype):
            if dtype.is_label and not takes_labels:
                raise Unsupported(f"dtype {dtype.numpy} can only be resized with nearest")

    def __repr__(self) -> str:
        return f"TableResizeDesc(src={self.src}, dst={self.dst}, taps={[each.taps for each in self.tables]})"

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        return _resize_plan(self.src, self.dst, self.post_ops, [(self.tables, self.arithmetic, self.ending)], machine)
