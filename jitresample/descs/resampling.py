"""Resizing, and its gradient."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..model.errors import InvalidArgument, TooLarge, Unsupported
from ..model.filters import ANTIALIAS_CUBIC_A, DEFAULT_CUBIC_A
from ..model.geometry import MAX_AXIS, Axis, Interval, check_axis_limit
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.options import FILTERS, Algorithm, Coordinates, Edge, Rounding
from ..model.parsing import flag, invalid, is_sequence, number, one_or_each, option, require_one_of, sequence
from ..model.post_ops import PostOp, parse_post_ops, planned_post_ops
from ..model.rules import AxisRule
from ..model.stored import OPTIONAL
from ..pd.output import PLAIN, Destination, Ending, output_parameters
from ..pd.resize.plan import plan_resize
from ..pd.resize.request import FASTEST, Arithmetic, Resize
from ..pd.resize.taps import AxisTaps, axis_taps, gradient_boxes
from ..pd.tensors import Tensor
from ..specs.launch import Parameter, Plan, Task
from .base import Descriptor, Gradient, parse_destination
from .endings import check_verdict, ending_of, parse_verdict, verdict_dtype

# Further out, a cubic is no interpolation any more. Integer kernels count on the gain that this bounds.
_CUBIC_A_RANGE = (-3.0, 1.0)


def parse_rule(
    algorithm: object,
    coordinates: object = "half_pixel",
    rounding: object = None,
    antialias: object = False,
    cubic_a: object = None,
    edge: object = None,
) -> AxisRule:
    """The options that shape the tables, with their defaults filled in."""
    antialias, coordinates = flag("antialias", antialias), option("coordinates", coordinates, Coordinates)
    if rounding is None:
        rounding = Rounding.FLOOR if coordinates is Coordinates.ASYMMETRIC else Rounding.HALF_UP
    if cubic_a is None:
        cubic_a = ANTIALIAS_CUBIC_A if antialias else DEFAULT_CUBIC_A
    if edge is None:
        edge = Edge.RENORMALIZE if antialias else Edge.CLAMP
    rule = AxisRule(
        option("algorithm", algorithm, Algorithm),
        coordinates,
        option("rounding", rounding, Rounding),
        antialias,
        number("cubic_a", cubic_a),
        option("edge", edge, Edge),
    )
    if rule.algorithm not in FILTERS:
        raise Unsupported(f"algorithm must be one of {', '.join(FILTERS)} here; got {rule.algorithm}")
    if not _CUBIC_A_RANGE[0] <= rule.cubic_a <= _CUBIC_A_RANGE[1]:
        raise invalid("cubic_a", cubic_a, "between {} and {}".format(*_CUBIC_A_RANGE))
    if rule.algorithm is Algorithm.CUBIC and rule.cubic_a > 0 and rule.edge is Edge.RENORMALIZE:
        raise invalid("cubic_a", cubic_a, "at most 0 with edge='renormalize', or the weights at an edge can sum to 0")
    widens = rule.algorithm is Algorithm.AREA or (antialias and rule.algorithm is not Algorithm.NEAREST)
    if widens and coordinates is not Coordinates.HALF_PIXEL:
        raise invalid("coordinates", coordinates.value, "half_pixel with area or antialias")
    return rule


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


def require_same_batch_and_channels(src: MemoryDesc, dst: MemoryDesc) -> None:
    if len(src.dims) != len(dst.dims) or src.dims[:2] != dst.dims[:2]:
        raise InvalidArgument(f"dst must have the rank, N and C of src {src.dims}; got dims {dst.dims}")


def refuse_filtered_labels(
    algorithm: Algorithm, src: MemoryDesc, dst: MemoryDesc, names: tuple[str, str] = ("src", "dst")
) -> None:
    for name, memory in zip(names, (src, dst), strict=True):
        if memory.dtype.is_label and algorithm is not Algorithm.NEAREST:
            raise Unsupported(f"{name} has dtype {memory.dtype}, which only nearest takes; got algorithm {algorithm}")


def _resize_plan(
    src: MemoryDesc,
    dst: MemoryDesc,
    axes: Sequence[AxisTaps],
    post_ops: Sequence[PostOp],
    machine: Machine,
    arithmetic: Arithmetic = FASTEST,
    ending: Ending = PLAIN,
) -> Plan:
    """The plan of `execute(src, dst, *operands)`."""
    planned, (batch, channels) = planned_post_ops(post_ops), src.dims[:2]
    resize = Resize(batch, channels, Tensor.of(0, src), Destination.of(1, dst, planned, ending), axes, arithmetic)
    return Plan((Parameter("src", src), *output_parameters(dst, planned)), (plan_resize(resize, machine),))


@dataclass(frozen=True, init=False)
class ResamplingDesc(Descriptor):
    """Resizes the spatial axes of `src` to those of `dst`. Run it as `execute(src, dst, *operands)`.

    Args:
        src, dst: They may differ in dtype and layout.
        algorithm: nearest, linear, cubic, lanczos or area.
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
    """

    src: MemoryDesc
    dst: MemoryDesc
    algorithm: Algorithm
    coordinates: Coordinates
    rounding: Rounding
    antialias: bool
    cubic_a: float
    edge: Edge
    roi: tuple[Interval, ...] | None
    post_ops: tuple[PostOp, ...]
    reduce: str | None = field(metadata=OPTIONAL)
    threshold: float | None = field(metadata=OPTIONAL)

    def __init__(
        self,
        src: MemoryDesc,
        dst: MemoryDesc | None = None,
        algorithm: str = "linear",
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
    ) -> None:
        src = parse_memory("src", src)
        require_one_of("dst and factors", dst is not None, factors is not None)
        reduce, threshold = parse_verdict(reduce, threshold)
        (batch, channels), judges = src.dims[:2], reduce is not None or threshold is not None
        if dst is None:
            dtype, layout = verdict_dtype(reduce, channels) if judges else src.dtype, "ncsp" if reduce else src.layout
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
        rule = parse_rule(algorithm, coordinates, rounding, antialias, cubic_a, edge)
        refuse_filtered_labels(rule.algorithm, src, src if judges else dst)
        check_axis_limit("src", src.spatial)
        check_axis_limit("dst", dst.spatial)
        if roi is not None and rule.coordinates is not Coordinates.HALF_PIXEL:
            raise invalid("coordinates", coordinates, "half_pixel with roi")
        self._set(
            src=src,
            dst=dst,
            **vars(rule),
            roi=None if roi is None else parse_roi(roi, src.spatial),
            post_ops=parse_post_ops(post_ops, results),
            reduce=reduce,
            threshold=threshold,
        )
        self._ending()

    def _ending(self) -> Ending:
        return ending_of(self.reduce, self.threshold, self.src.dtype, self.post_ops)

    def _axes(self) -> list[AxisTaps]:
        rule = AxisRule(self.algorithm, self.coordinates, self.rounding, self.antialias, self.cubic_a, self.edge)
        axes = zip(self.src.spatial, self.dst.spatial, self.roi or [None] * len(self.src.spatial), strict=True)
        return [axis_taps(rule, Axis.of(*axis)) for axis in axes]

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        return _resize_plan(self.src, self.dst, self._axes(), self.post_ops, machine, ending=self._ending())

    def backward(self) -> "ResamplingBackwardDesc":
        """The descriptor of the gradient: the exact transpose."""
        return ResamplingBackwardDesc(self)


@dataclass(frozen=True, init=False)
class ResamplingBackwardDesc(Gradient):
    """The gradient of a resize. `execute(diff_dst, diff_src)` overwrites `diff_src`."""

    forward: ResamplingDesc

    def __init__(self, forward: ResamplingDesc) -> None:
        if not isinstance(forward, ResamplingDesc):
            raise invalid("forward", forward, "a ResamplingDesc")
        if forward._ending() != PLAIN:
            raise Unsupported("reduce and threshold have no gradient")
        self._differentiate(forward)

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        (batch, channels), diff_dst, diff_src = self.src.dims[:2], Tensor.of(0, self.dst), Tensor.of(1, self.src)
        tasks: list[Task] = []
        for corner, axes in gradient_boxes(self.forward._axes()):
            strides = (diff_src.d, diff_src.h, diff_src.w)[-len(axes) :]
            box = diff_src._replace(origin=sum([at * stride for at, stride in zip(corner, strides, strict=True)]))
            tasks += plan_resize(Resize(batch, channels, diff_dst, Destination(box), axes), machine)
        return Plan((Parameter("diff_dst", self.dst), Parameter("diff_src", self.src, written=True)), (tuple(tasks),))


@dataclass(frozen=True, repr=False)
class TableResizeDesc(Descriptor):
    """A resize by the tables of a front."""

    src: MemoryDesc
    dst: MemoryDesc
    tables: tuple[AxisTaps, ...]
    arithmetic: Arithmetic
    post_ops: tuple[PostOp, ...]
    ending: Ending = PLAIN

    def __post_init__(self) -> None:
        for dtype in (self.src.dtype, self.ending.sink.dtype or self.dst.dtype):
            if dtype.is_label and not all(table.whole.picks for table in self.tables):
                raise Unsupported(f"dtype {dtype.numpy} can only be resized with nearest")

    def __repr__(self) -> str:
        return f"TableResizeDesc(src={self.src}, dst={self.dst}, taps={[each.taps for each in self.tables]})"

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        return _resize_plan(self.src, self.dst, self.tables, self.post_ops, machine, self.arithmetic, self.ending)
