"""Grids, maps and matrices, whose form a descriptor leaves open until the call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from ..model.arrays import as_array, refuse_masked
from ..model.dtypes import Array, DType
from ..model.errors import InvalidArgument
from ..model.machine import Machine
from ..model.memory import MemoryDesc
from ..model.parsing import invalid
from ..runtime.cpu import choose_machine
from ..runtime.launch import Launcher
from ..runtime.threads import threads_or_default
from ..specs.launch import Plan
from ..specs.sampling.positions import Placement
from .base import Descriptor, Primitive


@lru_cache(maxsize=256)
def grid_memory(src: MemoryDesc, dst: MemoryDesc, batch: int) -> MemoryDesc:
    dtype = DType.F64 if src.dtype is DType.F64 else DType.F32
    return MemoryDesc((batch, len(dst.spatial), *dst.spatial), dtype, "nspc")


def checked_grid(name: str, given: object, src: MemoryDesc, dst: MemoryDesc) -> tuple[Array, MemoryDesc]:
    grid, batch = as_array(name, given), src.dims[0]
    memory = grid_memory(src, dst, 1 if grid.shape[:1] == (1,) else batch)
    if grid.shape != memory.shape:
        shared = "" if batch == 1 else ", or that with a batch of 1"
        raise InvalidArgument(f"{name} must have shape {(batch, *memory.shape[1:])}{shared}; got {grid.shape}")
    if not grid.flags.c_contiguous:
        raise InvalidArgument(f"{name} must be C-contiguous; got byte strides {grid.strides}")
    return grid, memory


@lru_cache(maxsize=256)
def matrix_memory(shape: tuple[int, ...], batch: int, rank: int, more_rows: int = 0) -> MemoryDesc:
    """A matrix or a stack of them, as a stack. It has `more_rows` than the caller gave."""
    if more_rows:
        count, rows, columns = matrix_memory((*shape[:-2], shape[-2] - more_rows, shape[-1]), batch, rank).dims
        return MemoryDesc((count, rows + more_rows, columns), DType.F64)
    if shape[-2:] not in ((rank, rank + 1), (rank + 1, rank + 1)) or shape[:-2] not in ((), (1,), (batch,)):
        raise InvalidArgument(
            f"matrix must be {rank}x{rank + 1} or {rank + 1}x{rank + 1}, or a stack of {batch} of them; "
            f"got shape {shape}"
        )
    return MemoryDesc((1, *shape)[-3:], DType.F64)


def check_matrix_shape(matrix: Array, rank: int) -> None:
    """Before the batch is known, a stack may have any length."""
    matrix_memory(matrix.shape, len(matrix) if matrix.ndim == 3 else 1, rank)


def matrix_values(given: Any, rank: int) -> Array:
    """`given` as a dense float64 array, whose shape is for `matrix_memory` to check."""
    matrix = given if type(given) is np.ndarray else _matrix_array(given)
    if matrix.dtype.kind not in "fiu" and matrix.dtype != DType.BF16.numpy:
        raise InvalidArgument(f"matrix must hold real numbers; got dtype {matrix.dtype}")
    if rank == 3 and matrix.shape[-2:] == (4, 4) and (matrix[..., 3, :] != (0, 0, 0, 1)).any():
        raise invalid("the last row of a 4x4 matrix", matrix[..., 3, :].tolist(), "(0, 0, 0, 1)")
    return np.asarray(matrix, np.float64, "C")


def placed(matrix: Array, dst_origin: Sequence[float], src_origin: Sequence[int], whole: Sequence[int]) -> Array:
    """A matrix or a stack, followed by the rows of a `Placement`. The axes are given in the array's order."""
    rank = len(whole)
    rows = rank if matrix.shape[-2:] == (4, 4) else matrix.shape[-2]
    result = np.zeros((*matrix.shape[:-2], rows + len(Placement), rank + 1))
    result[..., :rows, :] = matrix[..., :rows, :]
    result[..., rows:, :rank] = dst_origin[::-1], src_origin[::-1], whole[::-1]
    return result


def with_margin(matrix: Array, margin: int) -> Array:
    """What `placed` gave, for a whole source and a part that have both been padded at each end."""
    result = matrix.copy()
    result[..., Placement.WHOLE - len(Placement), :] += 2 * margin
    return result


def _matrix_array(given: object) -> Array:
    if not isinstance(given, list | tuple):
        return as_array("matrix", given)
    for part in given:
        refuse_masked("a part of matrix", part)
    try:
        return np.asarray(given)
    except (TypeError, ValueError, RuntimeError):
        raise invalid("matrix", given, "an array, or rows of numbers of equal length") from None


class PositionedDescriptor(Descriptor):
    """A descriptor with a plan for each form of its positions. It explains that of the usual form."""

    #: The name of the parameter that holds them.
    _POSITIONS: ClassVar[str]

    @property
    def _adapts_positions(self) -> bool:
        """Whether the array for the kernel depends on the values that are given."""
        return False

    def _usual_positions(self) -> MemoryDesc:
        raise NotImplementedError

    def _positions(self, given: object) -> tuple[Array, MemoryDesc]:
        """The array for the kernel, and its form."""
        raise NotImplementedError

    def _plan_for(self, positions: MemoryDesc, machine: Machine, absent: frozenset[str]) -> Plan:
        raise NotImplementedError

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        return self._plan_for(self._usual_positions(), machine, absent)

    def create(self, isa: str | None = None, threads: int | None = None) -> Primitive:
        """Builds the machine code. Without `threads`, each call uses `get_num_threads()`."""
        kind = _AdaptingPrimitive if self._adapts_positions else _PositionedPrimitive
        return kind(self, choose_machine(isa), threads_or_default(threads))


@dataclass(frozen=True, repr=False, eq=False)
class WithPositions(Descriptor):
    """A descriptor whose positions have one form."""

    desc: PositionedDescriptor
    positions: MemoryDesc

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        return self.desc._plan_for(self.positions, machine, absent)

    def __repr__(self) -> str:
        return repr(self.desc)


class _PositionedPrimitive(Primitive):
    """Runs the usual form of positions itself, and keeps a primitive for each other one that it meets."""

    def __init__(self, desc: PositionedDescriptor, machine: Machine, threads: int | None) -> None:
        super().__init__(desc, machine, threads)
        self._positioned = desc
        self._slot = [parameter.name for parameter in self._parameters].index(desc._POSITIONS)
        self._by_dims: dict[tuple[int, ...], Primitive] = {}
        #: For each shape of positions that has run: what runs it, and the shape that this expects.
        self._shortcuts: dict[tuple[int, ...], tuple[Launcher, tuple[int, ...]]] = {}

    def execute(self, *arrays: Any, **named: Any) -> Any:
        """Runs on the arrays that the descriptor lists, and returns the destination, or a tuple of several."""
        if named or (self._launch(*arrays) and not self._ran_by_shortcut(arrays)):
            arrays = self._in_order(arrays, named)
            self._adapt_and_run(arrays)
        return arrays[self._result]

    def _ran_by_shortcut(self, arrays: tuple[Any, ...]) -> bool:
        """A lone matrix is the usual case, and checking it in Python would take longer than a small warp."""
        slot = self._slot
        positions = arrays[slot] if len(arrays) > slot else None
        if type(positions) is not np.ndarray or positions.shape not in self._shortcuts:
            return False
        launch, shape = self._shortcuts[positions.shape]
        return not launch(*arrays[:slot], positions.reshape(shape), *arrays[slot + 1 :])

    def _adapt_and_run(self, given: Sequence[Any]) -> None:
        arrays, slot = list(given), self._slot
        arrays[slot], form = self._positioned._positions(given[slot])
        primitive: Primitive = self
        if form.dims != self._parameters[slot].memory.dims:
            if form.dims not in self._by_dims:
                self._by_dims[form.dims] = Primitive(
                    WithPositions(self._positioned, form), self._machine, self._threads
                )
            primitive = self._by_dims[form.dims]
        # The launcher checks no values, so the last row of a 4x4 matrix has to come this way each time.
        if type(given[slot]) is np.ndarray and given[slot].dtype == arrays[slot].dtype and form.shape[-2:] != (4, 4):
            self._shortcuts[given[slot].shape] = primitive._launch, form.shape
        if primitive._launch(*arrays):
            Primitive._adapt_and_run(primitive, arrays)


class _AdaptingPrimitive(_PositionedPrimitive):
    def execute(self, *arrays: Any, **named: Any) -> Any:
        """Runs on the arrays that the descriptor lists, and returns the destination."""
        arrays = self._in_order(arrays, named)
        self._adapt_and_run(arrays)
        return arrays[self._result]
