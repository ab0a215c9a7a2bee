"""What the fronts share: a resize by given tables, made ready to run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..descs.base import Descriptor, parse_destination
from ..functional.calls import Call, result_memory
from ..functional.frames import Frame, spatial_axes
from ..model.dtypes import Array
from ..model.errors import Unsupported
from ..model.filters import Filter
from ..model.isa import Isa
from ..model.memory import MemoryDesc
from ..model.options import Edge
from ..model.plans import Parameter, Plan
from ..model.post_ops import PostOp, steps_of
from ..model.precision import Precision
from ..pd.output import Destination, output_parameters
from ..pd.resampling import Resize, plan_resize
from ..pd.taps import AxisTaps, filtered
from ..pd.tensors import Tensor
from ..runtime.cpu import ISA_VARIABLE, choose_isa
from ..runtime.launch import launcher

#: The raw value of JITRESAMPLE_ISA, for the key of a cached call. It reads the dict behind `os.environ`,
#: whose own `get` takes half as long as OpenCV does to resize a small image.
isa_setting: Callable[[], object] = partial(vars(os.environ)["_data"].get, os.environ.encodekey(ISA_VARIABLE))


class Arithmetic(NamedTuple):
    """The fields of `Resize` that follow a library's own rounding. By default the engine chooses."""

    precision: Precision | None = None
    premultiply: bool = False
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

    def _plan(self, isa: Isa, absent: frozenset[str] = frozenset()) -> Plan:
        steps = steps_of(self.post_ops)
        batch, channels = self.src.dims[:2]
        src, dst = Tensor.of(0, self.src), Destination.of(1, self.dst, steps)
        resize = Resize(batch, channels, src, dst, self.tables, **self.arithmetic._asdict())
        parameters = (Parameter("src", self.src), *output_parameters(self.dst, steps))
        return Plan(parameters, plan_resize(resize, isa))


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

    Cache it under a key that holds `isa_setting()`.
    """
    src = x.memory("the source", axes, spatial_axes(axes))
    assert src.spatial == tuple([table.size_in for table in tables])
    dst, result = result_memory(src, axes, [table.size_out for table in tables], out, out_dtype, axes)
    desc = TableResizeDesc(src, parse_destination("dst", dst), tuple(tables), arithmetic, post_ops)
    return Call.of(desc, choose_isa(None), threads, result, out)


class Shortcut:
    """Runs a `table_call` into a new array, with a microsecond less of Python than `Call.run`."""

    def __init__(self, call: Call) -> None:
        self._call, self._job, self._launch, self.nbytes = call, call.job, launcher(), call.nbytes
        shape, dtype, transpose, aligned = call.result
        self._new = call.result.make if transpose or aligned else partial(np.empty, shape, dtype)
        self._logged = call.logged

    def run(self, src: Array) -> Array:
        dst: Array = self._new()
        if self._logged or self._launch(self._job, b"", src, dst):
            self._call.run((src,), dst)
        return dst


def filtered_at(
    size_in: int, positions: Array, kernel: Filter, stretch: float = 1, edge: Edge = Edge.CLAMP
) -> AxisTaps:
    """The table of a filter at positions that a library has rounded in its own way."""
    # Past the filter's reach all positions give the edge sample, and none may overflow an index.
    reach = kernel.radius * stretch + 1
    positions = np.clip(positions.astype(np.float64), -reach, size_in + reach)
    floors = np.floor(positions)
    return filtered(size_in, floors.astype(np.int64), positions - floors, kernel, stretch, edge)
