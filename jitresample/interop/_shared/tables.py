"""What the fronts share: a resize by given tables, made ready to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...descs.base import Descriptor, parse_destination
from ...descs.resampling import resize_plan
from ...functional.calls import Call, result_memory
from ...functional.frames import Frame, spatial_axes
from ...model.dtypes import Array
from ...model.errors import Unsupported
from ...model.machine import Machine
from ...model.memory import MemoryDesc
from ...model.post_ops import PostOp
from ...model.precision import Precision
from ...pd.resize.taps import AxisTaps
from ...runtime.cpu import choose_machine
from ...specs.launch import Plan
from ...specs.stages import SourceStage


class Arithmetic(NamedTuple):
    """The fields of `Resize` that follow a library's own rounding. By default the engine chooses."""

    precision: Precision | None = None
    source_stage: SourceStage | None = None
    height_last: bool | None = None


FASTEST = Arithmetic()


@dataclass(frozen=True, repr=False)
class TableResizeDesc(Descriptor):
    src: MemoryDesc
    dst: MemoryDesc
    tables: tuple[AxisTaps, ...]
    arithmetic: Arithmetic
    post_ops: tuple[PostOp, ...]

    def __post_init__(self) -> None:
        for dtype in (self.src.dtype, self.dst.dtype):
            if dtype.is_label and not all(table.whole.picks for table in self.tables):
                raise Unsupported(f"dtype {dtype.numpy} can only be resized with nearest")

    def __repr__(self) -> str:
        return f"TableResizeDesc(src={self.src}, dst={self.dst}, taps={[each.taps for each in self.tables]})"

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        return resize_plan(self.src, self.dst, self.tables, self.post_ops, machine, **self.arithmetic._asdict())


def table_call(
    x: Frame,
    axes: str,
    tables: Sequence[AxisTaps],
    arithmetic: Arithmetic = FASTEST,
    *,
    out: Frame | None = None,
    out_dtype: object = None,
    post_ops: tuple[PostOp, ...] = (),
    threads: int | None = None,
) -> Call:
    """The call that applies a table to each resampled one of `axes`. A new result is C-contiguous.

    It depends on the ISA, so a function that caches it takes `isa_setting()` as an argument.
    """
    src = x.memory("the source", axes, spatial_axes(axes))
    assert src.spatial == tuple([table.size_in for table in tables])
    dst, result = result_memory(src, axes, [table.size_out for table in tables], out, out_dtype, axes)
    desc = TableResizeDesc(src, parse_destination("dst", dst), tuple(tables), arithmetic, post_ops)
    return Call.of(desc, choose_machine(), threads, result, out)


class Shortcut:
    """Runs a `table_call` into a new array, with a microsecond less of Python than `Call.run`."""

    def __init__(self, call: Call) -> None:
        self.nbytes = call.nbytes
        self._job, self._launch = call.job, call.job.attempt
        shape, dtype, transpose, aligned = call.result
        self._new = call.result.make if transpose or aligned else partial(np.empty, shape, dtype)

    def run(self, src: Array) -> Array:
        dst: Array = self._new()
        if self._launch(src, dst):
            self._job.run(src, dst)
        return dst
