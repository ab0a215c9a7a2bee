"""Grids, maps and matrices, whose form a descriptor leaves open until the call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from ..model.arrays import as_array
from ..model.dtypes import Array, DType
from ..model.errors import InvalidArgument
from ..model.isa import Isa
from ..model.memory import MemoryDesc
from ..model.parsing import invalid
from ..model.plans import Plan
from ..runtime.cpu import choose_isa
from ..runtime.threads import threads_or_default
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
def matrix_memory(shape: tuple[int, ...]) -> MemoryDesc:
    return MemoryDesc(shape, DType.F64)


def checked_matrix(given: Any, batch: int, rank: int) -> Array:
    """`given` as a dense float64 stack of matrices."""
    try:
        matrix = np.asarray(given) if isinstance(given, list | tuple) else as_array("matrix", given)
    except InvalidArgument:
        raise
    except (TypeError, ValueError, RuntimeError):
        raise invalid("matrix", given, "an array, or rows of numbers of equal length") from None
    if matrix.dtype.kind not in "fiu" and matrix.dtype != DType.BF16.numpy:
        raise InvalidArgument(f"matrix must hold real numbers; got dtype {matrix.dtype}")
    shape = matrix.shape
    if shape[-2:] not in ((rank, rank + 1), (rank + 1, rank + 1)) or shape[:-2] not in ((), (1,), (batch,)):
        raise InvalidArgument(
            f"matrix must be {rank}x{rank + 1} or {rank + 1}x{rank + 1}, or a stack of {batch} of them; "
            f"got shape {shape}"
        )
    if shape[-2] == 4 and (matrix[..., 3, :] != (0, 0, 0, 1)).any():
        raise invalid("the last row of a 4x4 matrix", matrix[..., 3, :].tolist(), "(0, 0, 0, 1)")
    return np.ascontiguousarray(matrix if len(shape) == 3 else matrix[None], np.float64)


class PositionedDescriptor(Descriptor):
    """A descriptor with a plan for each form of its positions. It explains that of the usual form."""

    #: The name of the parameter that holds them.
    _POSITIONS: ClassVar[str]

    def _usual_positions(self) -> MemoryDesc:
        raise NotImplementedError

    def _positions(self, given: object) -> tuple[Array, MemoryDesc]:
        """The array for the kernel, and its form."""
        raise NotImplementedError

    def _plan_for(self, positions: MemoryDesc, isa: Isa, absent: frozenset[str]) -> Plan:
        raise NotImplementedError

    def _plan(self, isa: Isa, absent: frozenset[str] = frozenset()) -> Plan:
        return self._plan_for(self._usual_positions(), isa, absent)

    def create(self, isa: str | None = None, threads: int | None = None) -> Primitive:
        """Builds the machine code. Without `threads`, each call uses `get_num_threads()`."""
        return _PositionedPrimitive(self, choose_isa(isa), threads_or_default(threads))


@dataclass(frozen=True, repr=False)
class WithPositions(Descriptor):
    """A descriptor whose positions have one form."""

    desc: PositionedDescriptor
    positions: MemoryDesc

    @property
    def post_ops(self) -> object:
        return getattr(self.desc, "post_ops", ())

    def _plan(self, isa: Isa, absent: frozenset[str] = frozenset()) -> Plan:
        return self.desc._plan_for(self.positions, isa, absent)

    def __repr__(self) -> str:
        return repr(self.desc)


class _PositionedPrimitive(Primitive):
    """Runs the usual form of positions itself, and keeps a primitive for each other one that it meets."""

    def __init__(self, desc: PositionedDescriptor, isa: Isa, threads: int | None) -> None:
        super().__init__(desc, isa, threads)
        self._positioned = desc
        self._slot = [parameter.name for parameter in self._plan.parameters].index(desc._POSITIONS)
        self._by_dims: dict[tuple[int, ...], Primitive] = {}

    def _adapt_and_run(self, given: Sequence[Any]) -> None:
        arrays, slot = list(given), self._slot
        arrays[slot], form = self._positioned._positions(given[slot])
        if form.dims != self._plan.parameters[slot].memory.dims:
            if form.dims not in self._by_dims:
                self._by_dims[form.dims] = Primitive(WithPositions(self._positioned, form), self._isa, self._threads)
            self._by_dims[form.dims].execute(*arrays)
        elif self._launch(self._job, self._expected, *arrays):
            super()._adapt_and_run(arrays)
