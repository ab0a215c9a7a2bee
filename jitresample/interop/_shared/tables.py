"""A resize by tables that no rule makes: those of a gradient, or of a part of an array."""

from collections.abc import Sequence

from ...descs.base import parse_destination
from ...descs.resampling import TableResizeDesc
from ...functional.calls import Call, result_memory
from ...functional.frames import Frame, spatial_axes
from ...model.post_ops import PostOp
from ...pd.resize.request import FASTEST
from ...pd.resize.taps import AxisTaps
from ...runtime.cpu import choose_machine


def table_call(
    x: Frame,
    axes: str,
    tables: Sequence[AxisTaps],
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
    desc = TableResizeDesc(src, parse_destination("dst", dst), tuple(tables), FASTEST, post_ops)
    return Call.of(desc, choose_machine(), threads, result, out)
