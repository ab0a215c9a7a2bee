"""Applies a table to each axis of an array of any rank."""

import itertools

from ...functional.calls import Call
from ...functional.frames import Frame, frame_of
from ...model.dtypes import Array, DType, working_float
from ...pd.memo import memoised
from ...pd.resize.taps import AxisTaps, identity
from ...runtime.environment import isa_setting
from .._shared.tables import table_call


def along_any_axes(x: Array, tables: list[AxisTaps], dtype: DType) -> Array:
    """One call of the engine where its five axes can express the resize, and otherwise two axes at a time."""
    touched = [index for index, table in enumerate(tables) if not table.is_identity]
    kept_runs = sum(is_kept for is_kept, _ in itertools.groupby(table.is_identity for table in tables))
    fits_one_call = len(touched) == 3 and kept_runs <= 2
    between = dtype if all(table.picks for table in tables) else working_float(dtype)
    while len(touched) > 2 and not fits_one_call:
        x = _along(x, {index: tables[index] for index in touched[:2]}, between)
        touched = touched[2:]
    return _along(x, {index: tables[index] for index in touched}, dtype) if touched else x.astype(dtype.numpy, "C")


def _along(x: Array, tables: dict[int, AxisTaps], dtype: DType) -> Array:
    """Neighbouring axes that keep their size act as one. The last two such become channels and batch."""
    merged: list[AxisTaps] = []
    for index, size in enumerate(x.shape):
        if index not in tables and merged and merged[-1].is_identity:
            size *= merged.pop().size_in
        merged.append(tables.get(index) or identity(size))
    src = x.reshape([table.size_in for table in merged])
    y: Array = _call(frame_of(src), tuple(merged), dtype, isa_setting()).run((src,))
    return y.reshape([tables[index].size_out if index in tables else size for index, size in enumerate(x.shape)])


@memoised
def _call(x: Frame, tables: tuple[AxisTaps, ...], dtype: DType, _isa_setting: object) -> Call:
    kept = [index for index, table in enumerate(tables) if table.is_identity]
    letters = dict(zip(reversed(kept), "cn", strict=False))
    spatial = [index for index in range(len(tables)) if index not in letters]
    letters.update(zip(spatial, "dhw"[-len(spatial) :], strict=True))
    axes = "".join([letters[index] for index in range(len(tables))])
    return table_call(x, axes, [tables[index] for index in spatial], out_dtype=dtype)
