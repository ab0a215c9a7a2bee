"""What the sampling descriptors share: their checks, and the way from their fields to a plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from ..model.borders import Border
from ..model.dtypes import Array, working_float
from ..model.errors import Unsupported
from ..model.geometry import check_axis_limit
from ..model.holes import Holes, parse_holes
from ..model.machine import Machine
from ..model.memory import MemoryDesc, parse_memory
from ..model.options import Algorithm, Rounding
from ..model.parsing import flag, option
from ..model.post_ops import PostOp, parse_post_ops, planned_post_ops
from ..model.prefilter import Prefilter
from ..model.splines import CUBIC_DEGREE
from ..model.stored import OPTIONAL
from ..pd.output import Destination, output_parameters
from ..pd.sampling.plan import plan_sampling
from ..pd.sampling.positions import Meaning
from ..pd.sampling.request import Sampling
from ..pd.tensors import Tensor
from ..specs.launch import Parameter, Plan
from ..specs.sampling.stencils import TAPS, Stencil
from .base import parse_destination, require_same_batch_and_channels
from .filtering import parse_rule
from .positions import PositionedDescriptor, checked_grid, grid_memory
from .sampling_options import PUBLIC, Setting, check_holes, check_labels, parse_fill, refuse_filtered_labels


@dataclass(frozen=True, init=False, eq=False)
class SamplingDesc(PositionedDescriptor):
    """A subclass says in `_rule` what its positions mean. They are a grid, unless it overrides their form."""

    src: MemoryDesc
    dst: MemoryDesc
    algorithm: Algorithm
    post_ops: tuple[PostOp, ...]

    _ALGORITHMS: ClassVar[tuple[Algorithm, ...]] = tuple(TAPS)
    _setting: ClassVar[Setting] = PUBLIC

    @classmethod
    def _within(cls, setting: Setting, *arguments: Any, **options: Any) -> Self:
        """The constructor, with a setting. That is no field, and `__init__` already reads it."""
        desc = cls.__new__(cls)
        desc._set(_setting=setting)
        cls.__init__(desc, *arguments, **options)
        return desc

    def __init__(self, src: MemoryDesc, dst: MemoryDesc, algorithm: str, post_ops: Sequence[PostOp]) -> None:
        src, dst = parse_memory("src", src), parse_destination("dst", dst)
        if len(src.spatial) == 1 and not self._setting.as_scipy:
            raise Unsupported(f"sampling takes 2 or 3 spatial axes; src has dims {src.dims}")
        require_same_batch_and_channels(src, dst)
        chosen = option("algorithm", algorithm, Algorithm)
        if chosen not in self._ALGORITHMS:
            raise Unsupported(f"algorithm must be one of {', '.join(self._ALGORITHMS)} here; got {chosen}")
        check_axis_limit("src", src.spatial)
        check_axis_limit("dst", dst.spatial)
        self._set(src=src, dst=dst, algorithm=chosen, post_ops=parse_post_ops(post_ops, dst))

    def _rule(self, positions: MemoryDesc) -> tuple[Meaning, Border, tuple[float, ...]]:
        """What the positions mean, the border and the fill."""
        raise NotImplementedError

    def _sampling(self, slot: int, positions: MemoryDesc) -> Sampling:
        batch, channels = self.src.dims[:2]
        tensor, rule = Tensor.of(slot, positions), self._rule(positions)
        return Sampling(batch, channels, self.src.spatial, self.dst.spatial, Stencil(self.algorithm), tensor, *rule)

    def _usual_positions(self) -> MemoryDesc:
        return grid_memory(self.src, self.dst, self.src.dims[0])

    def _positions(self, given: object) -> tuple[Array, MemoryDesc]:
        return checked_grid(self._POSITIONS, given, self.src, self.dst)

    def _parameters(self, positions: MemoryDesc) -> tuple[Parameter, ...]:
        inputs = (Parameter("src", self.src), Parameter(self._POSITIONS, positions))
        return (*inputs, *output_parameters(self.dst, planned_post_ops(self.post_ops)))

    def _plan_for(self, positions: MemoryDesc, machine: Machine, absent: frozenset[str]) -> Plan:
        return Plan(self._parameters(positions), (plan_sampling(*self._request(0, positions), machine),))

    def _request(self, slot: int, positions: MemoryDesc) -> tuple[Sampling, Tensor, Destination]:
        """For a call whose arrays start at `slot`."""
        dst = Destination.of(slot + 2, self.dst, planned_post_ops(self.post_ops))
        return self._sampling(slot + 1, positions), Tensor.of(slot, self.src), dst


@dataclass(frozen=True, init=False, eq=False)
class InPixelsDesc(SamplingDesc):
    """What a remap and a warp share."""

    border: Border
    fill: tuple[float, ...]
    rounding: Rounding | None = field(metadata=OPTIONAL)
    cubic_a: float | None = field(metadata=OPTIONAL)
    labels: bool = field(metadata=OPTIONAL)
    nodata: float | None = field(metadata=OPTIONAL)
    min_valid: float | None = field(metadata=OPTIONAL)

    _ALGORITHMS: ClassVar[tuple[Algorithm, ...]] = (*TAPS, Algorithm.BSPLINE)

    def _set_options(
        self,
        border: object,
        fill: object,
        rounding: object,
        cubic_a: object,
        labels: object,
        nodata: object,
        min_valid: object,
    ) -> None:
        algorithm, src, dst, labels = self.algorithm, self.src, self.dst, flag("labels", labels)
        if labels:
            check_labels(algorithm, src.dtype)
        elif not self._setting.as_scipy:
            refuse_filtered_labels(algorithm, src, dst)
        if holes := parse_holes(nodata, min_valid, src.dtype, dst.dtype, self._setting.masked):
            check_holes(algorithm, self.post_ops)
        blended_in = None if algorithm is Algorithm.NEAREST else working_float(src.dtype, dst.dtype)
        self._set(
            border=option("border", border, Border),
            fill=parse_fill(fill, src, blended_in, labels, holes),
            rounding=None if rounding is None else option("rounding", rounding, Rounding),
            cubic_a=None if cubic_a is None else parse_rule(Algorithm.CUBIC, cubic_a=cubic_a).cubic_a,
            labels=labels,
            nodata=holes and holes.nodata,
            min_valid=holes and holes.min_valid,
        )
        if algorithm is Algorithm.BSPLINE and not all(map(math.isfinite, self._prefilter.fill)):
            raise Unsupported(f"bspline would spread a fill that is not finite over the whole result; got {self.fill}")

    @property
    def _holes(self) -> Holes | None:
        return None if self.min_valid is None else Holes(self.nodata, self.min_valid, self._setting.masked)

    @property
    def _prefilter(self) -> Prefilter:
        fill = self.fill if self.border is Border.CONSTANT else (0.0,)
        return Prefilter(CUBIC_DEGREE, self.border, fill, working_float(self.src.dtype, self.dst.dtype))

    def _stencil(self) -> Stencil:
        if self._setting.degree is not None:
            return Stencil.spline(self._setting.degree)
        if self.algorithm is Algorithm.CUBIC and self.cubic_a is not None:
            return Stencil(self.algorithm, cubic_a=self.cubic_a)
        return Stencil(self.algorithm, rounding=self.rounding if self.algorithm is Algorithm.NEAREST else None)

    def _sampling(self, slot: int, positions: MemoryDesc) -> Sampling:
        setting, blends = self._setting, self.algorithm is not Algorithm.NEAREST
        # Nearest copies nodata as it does any value.
        holes = self._holes if blends or setting.masked or self.post_ops else None
        return (
            super()
            ._sampling(slot, positions)
            ._replace(
                stencil=self._stencil(),
                fold=setting.fold,
                margin=setting.margin,
                votes=self.labels and blends,
                holes=holes,
                masks_fill=setting.masks_fill,
            )
        )

    def _plan_for(self, positions: MemoryDesc, machine: Machine, absent: frozenset[str]) -> Plan:
        if self.algorithm is not Algorithm.BSPLINE or self._setting.degree:
            return super()._plan_for(positions, machine, absent)
        # Other samplings need not import it.
        from ..pd.prefilter import plan_coefficients

        parameters, prefilter = self._parameters(positions), self._prefilter
        slot, (sampling, _, dst) = len(parameters), self._request(0, positions)
        stages, memory = plan_coefficients(prefilter, self.src, range(sampling.rank), 0, slot, machine)
        spline = Stencil.spline(prefilter.degree)
        sampling = sampling._replace(src_sizes=memory.spatial, stencil=spline, margin=prefilter.margin)
        return Plan(parameters, (*stages, plan_sampling(sampling, Tensor.of(slot, memory), dst, machine)), (memory,))
