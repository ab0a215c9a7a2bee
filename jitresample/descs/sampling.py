"""Sampling at given positions: by a grid, a map or a matrix; and the gradients of the first two."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from ..model.borders import Border, Padding
from ..model.dtypes import Array
from ..model.errors import InvalidArgument, Unsupported
from ..model.machine import Machine
from ..model.memory import MemoryDesc
from ..model.options import Algorithm
from ..model.parsing import flag, invalid, option
from ..model.post_ops import PostOp
from ..model.stored import OPTIONAL
from ..pd.sampling.gradients import plan_position_gradient, plan_source_gradient
from ..pd.sampling.positions import Grid, Map, Matrix
from ..pd.tensors import Tensor
from ..specs.launch import Parameter, Plan, Task
from ..specs.sampling.positions import Widening
from .base import Gradient
from .positions import PositionedDescriptor, checked_grid, matrix_memory, matrix_values
from .sampling_base import InPixelsDesc, SamplingDesc
from .sampling_options import refuse_filtered_labels
from .widening import widened


@dataclass(frozen=True, init=False, eq=False)
class GridSampleDesc(SamplingDesc):
    """Samples `src` at the points of a grid. Run it as `execute(src, grid, dst, *operands)`.

    The grid is `(N or 1, *dst's sizes, rank)`, x first, with the source between -1 and 1. It is float32,
    or float64 if `src` is.

    Args:
        algorithm: nearest, linear or cubic.
        padding: zeros, border or reflection.
        align_corners: Whether -1 and 1 are the centres of the corner pixels, rather than their outer edges.
        post_ops: Applied in order to each result, before it is converted.
    """

    padding: Padding
    align_corners: bool

    _POSITIONS: ClassVar[str] = "grid"

    def __init__(
        self,
        src: MemoryDesc,
        dst: MemoryDesc,
        algorithm: str = "linear",
        *,
        padding: str = "zeros",
        align_corners: bool = False,
        post_ops: Sequence[PostOp] = (),
    ) -> None:
        super().__init__(src, dst, algorithm, post_ops)
        refuse_filtered_labels(self.algorithm, self.src, self.dst)
        self._set(padding=option("padding", padding, Padding), align_corners=flag("align_corners", align_corners))

    def _rule(self, positions: MemoryDesc) -> tuple[Grid, Border, tuple[float, ...]]:
        grid = Grid(self.padding, self.align_corners)
        return grid, grid.border, (0.0,)

    def backward(self) -> "SamplingBackwardDesc":
        """The descriptor of the gradients by the source and by the grid."""
        return SamplingBackwardDesc(self)


@dataclass(frozen=True, init=False, eq=False)
class RemapDesc(InPixelsDesc):
    """Samples `src` at the points of a map. Run it as `execute(src, map_xy, dst, *operands)`.

    The map is `(N or 1, *dst's sizes, rank)`, x first, in pixels, whose centres lie on integers. It is
    float32, or float64 if `src` is.

    Args:
        algorithm: nearest, linear, cubic or bspline.
        border: constant, replicate, reflect, reflect_101 or wrap.
        fill: What a constant border holds: one number, or one per channel.
        post_ops: Applied in order to each result, before it is converted.
        rounding: For nearest: half_up, half_down, floor or ceil. By default ties go to even.
        cubic_a: The cubic's slope at distance one, by default -0.75.
        labels: Takes the integer value with the most weight, in place of a weighted sum.
        nodata: Samples with this value, which may be NaN, lose their weight.
        min_valid: An output with less than this share of its weight left is `nodata`.
        relative: The map holds displacements from each output's own position.
    """

    relative: bool = field(metadata=OPTIONAL)

    _POSITIONS: ClassVar[str] = "map_xy"

    def __init__(
        self,
        src: MemoryDesc,
        dst: MemoryDesc,
        algorithm: str = "linear",
        *,
        border: str = "replicate",
        fill: float | Sequence[float] = 0,
        post_ops: Sequence[PostOp] = (),
        rounding: str | None = None,
        cubic_a: float | None = None,
        labels: bool = False,
        nodata: float | None = None,
        min_valid: float | None = 0.0,
        relative: bool = False,
    ) -> None:
        super().__init__(src, dst, algorithm, post_ops)
        self._set_options(border, fill, rounding, cubic_a, labels, nodata, min_valid)
        self._set(relative=flag("relative", relative))

    def _rule(self, positions: MemoryDesc) -> tuple[Map, Border, tuple[float, ...]]:
        return Map(self.relative), self.border, self.fill

    def backward(self) -> "SamplingBackwardDesc":
        """The descriptor of the gradients by the source and by the map."""
        return SamplingBackwardDesc(self)


@dataclass(frozen=True, init=False, eq=False)
class WarpDesc(InPixelsDesc):
    """Samples `src` where a matrix maps each output pixel. Run it as `execute(src, matrix, dst, *operands)`.

    `matrix @ (x, y[, z], 1)` is in source pixels. The matrix is 2x3 or 3x3 (perspective) in 2D, and 3x4 or an
    affine 4x4 in 3D; or it is a stack of one per image. The options are those of `RemapDesc`, less `relative`.

    Args:
        antialias: Stretches the filter along the directions in which an affine matrix shrinks.
    """

    antialias: bool = field(metadata=OPTIONAL)

    _POSITIONS: ClassVar[str] = "matrix"

    def __init__(
        self,
        src: MemoryDesc,
        dst: MemoryDesc,
        algorithm: str = "linear",
        *,
        border: str = "constant",
        fill: float | Sequence[float] = 0,
        post_ops: Sequence[PostOp] = (),
        rounding: str | None = None,
        cubic_a: float | None = None,
        labels: bool = False,
        nodata: float | None = None,
        min_valid: float | None = 0.0,
        antialias: bool = False,
    ) -> None:
        super().__init__(src, dst, algorithm, post_ops)
        self._set_options(border, fill, rounding, cubic_a, labels, nodata, min_valid)
        self._set(antialias=flag("antialias", antialias))
        if self.antialias and self.algorithm is Algorithm.BSPLINE:
            raise Unsupported("bspline interpolates, so it takes no antialias")
        if self.antialias and self.labels and self.algorithm is not Algorithm.NEAREST:
            raise Unsupported("labels cannot go with antialias in a warp; shrink them with resize first")

    @property
    def _adapts_positions(self) -> bool:
        return self.antialias

    def _rule(self, positions: MemoryDesc) -> tuple[Matrix, Border, tuple[float, ...]]:
        setting, rank = self._setting, len(self.src.spatial)
        rows, allows_words = positions.dims[1] - setting.placement_rows, not setting.is_long
        matrix = Matrix(
            (rows, rank) == (3, 2), Widening.of(rows, rank), setting.is_placed, setting.as_scipy, allows_words
        )
        return matrix, self.border, self.fill

    def _usual_positions(self) -> MemoryDesc:
        rank = len(self.src.spatial)
        more = Widening.ALONG_AXES.rows(rank) if self.antialias and self.algorithm is not Algorithm.NEAREST else 0
        return matrix_memory((rank + more, rank + 1), self.src.dims[0], rank, more)

    def _positions(self, given: object) -> tuple[Array, MemoryDesc]:
        batch, _, *sizes = self.src.dims
        matrix = matrix_values(given, len(sizes))
        form = matrix_memory(matrix.shape, batch, len(sizes))
        if self.antialias:
            matrix = widened(matrix, self.algorithm, self.cubic_a)
            form = MemoryDesc((form.dims[0], *matrix.shape[-2:]), form.dtype)
        return matrix[None] if matrix.ndim == 2 else matrix, form


@dataclass(frozen=True, init=False, eq=False)
class SamplingBackwardDesc(Gradient, PositionedDescriptor):
    """The gradients of a grid sample or a remap: `execute(diff_dst, src, grid, diff_src, diff_grid)`.

    It overwrites both outputs, and skips one that is None. Without `diff_grid`, `src` may be None too.
    """

    forward: GridSampleDesc | RemapDesc

    _POSITIONS: ClassVar[str] = "grid"

    def __init__(self, forward: GridSampleDesc | RemapDesc) -> None:
        if not isinstance(forward, GridSampleDesc | RemapDesc):
            raise invalid("forward", forward, "a GridSampleDesc or a RemapDesc")
        if isinstance(forward, RemapDesc) and (forward._holes or forward.algorithm is Algorithm.BSPLINE):
            raise Unsupported("bspline and nodata have no gradient in a remap")
        self._differentiate(forward)

    def _usual_positions(self) -> MemoryDesc:
        return self.forward._usual_positions()

    def _positions(self, given: object) -> tuple[Array, MemoryDesc]:
        return checked_grid(self._POSITIONS, given, self.src, self.dst)

    def _plan_for(self, positions: MemoryDesc, machine: Machine, absent: frozenset[str]) -> Plan:
        if "src" in absent and "diff_grid" not in absent:
            raise InvalidArgument("src must be an array when diff_grid is wanted; got None")
        listed = (
            Parameter("diff_dst", self.dst),
            Parameter("src", self.src, optional=True),
            Parameter("grid", positions),
            Parameter("diff_src", self.src, written=True, optional=True),
            Parameter("diff_grid", positions, written=True, optional=True),
        )
        parameters = tuple([each for each in listed if each.name not in absent])
        tensors = {each.name: Tensor.of(slot, each.memory) for slot, each in enumerate(parameters)}
        sampling, diff_dst = self.forward._sampling(tensors["grid"].slot, positions), tensors["diff_dst"]
        tasks: tuple[Task, ...] = ()
        if "diff_src" in tensors:
            tasks += plan_source_gradient(sampling, diff_dst, tensors["diff_src"], machine)
        if "diff_grid" in tensors:
            src, diff_grid = tensors["src"], tensors["diff_grid"]
            tasks += plan_position_gradient(sampling, src, diff_dst, diff_grid, positions.dims[0], machine)
        return Plan(parameters, (tasks,))
