"""`axes=`: any of an array's axes are resampled, and the others become the engine's batch and channels."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from ..model.memory import may_overlap_itself
from ..model.parsing import integer, integers, invalid, is_sequence, sequence
from ..pd.axes import memory_order
from .calls import refuse_sum, writable
from .resizers import Resizer

# From here on, a call takes longer than the turn of a Python loop.
_LOOPED_FROM_ELEMENTS = 4096


def parse_numbered_axes(given: object, ndim: int) -> tuple[int, ...]:
    allowed = f"1 to 3 different axes of the array, which has {ndim}"
    items = sequence("axes", given, allowed, 3) if is_sequence(given) else (given,)
    axes = [integer("each of axes", item) for item in items]
    if not axes or not all(-ndim <= axis < ndim for axis in axes) or len({axis % ndim for axis in axes}) < len(axes):
        raise invalid("axes", given, allowed)
    return tuple([axis % ndim for axis in axes])


def in_array_order(per_axis: Any, axes: Sequence[int]) -> Any:
    """An argument that follows `axes`. Anything but a tuple of their number is left to its own check."""
    if type(per_axis) is not tuple or len(per_axis) != len(axes):
        return per_axis
    return tuple([per_axis[axes.index(axis)] for axis in sorted(axes)])


def layout_of(array: Array, axes: Sequence[int]) -> str | None:
    """None if there are more than two other axes. The finer of two is the channels."""
    others = [axis for axis in memory_order(array.shape, array.strides) if axis not in axes]
    if len(others) > 2:
        return None
    letters = dict(zip([*others, *sorted(axes)], "nc"[2 - len(others) :] + "dhw"[-len(axes) :], strict=True))
    return "".join([letters[axis] for axis in range(array.ndim)])


def require_one_per_axis(axes: Sequence[int], size: Sequence[int] | None, factors: Any) -> None:
    name, per_axis = ("factors", factors) if size is None else ("size", size)
    if is_sequence(per_axis) and len(per_axis) != len(axes):
        raise invalid(name, per_axis, f"one number for each of the axes {axes}")


def needs_batches(array: Array, axes: Sequence[int]) -> bool:
    """A `layout` has two other axes, and is quick only if one of them is the coarsest."""
    return array.ndim - len(axes) > 1 + (memory_order(array.shape, array.strides)[0] not in axes)


def result_of_batches(resizer: Resizer, src: Array, axes: Sequence[int], request: Any, out: Any, order: Any) -> Array:
    """A new array, or that of `out` if it will do."""
    one = np.broadcast_to(np.zeros((), src.dtype), (1, 1, *[src.shape[axis] for axis in sorted(axes)]))
    sizes = dict(zip(sorted(axes), [axis.size_out for axis in resizer.geometry(one, request)], strict=True))
    shape, dtype = tuple([sizes.get(axis, size) for axis, size in enumerate(src.shape)]), resizer.dst_dtype.numpy
    if out is None:
        refuse_sum(resizer)
        return np.empty_like(src, dtype, order, shape=shape)
    dst = writable(out, [src], "x")
    if (dst.shape, dst.dtype) != (shape, dtype) or (dst.size and may_overlap_itself(dst.shape, dst.strides)):
        raise InvalidArgument(
            f"out must have shape {shape} and dtype {dtype}, and not overlap itself; got {dst.shape} and {dst.dtype}"
        )
    return dst


def size_along(axes: Sequence[int], out: Array, ndim: int) -> tuple[int, ...]:
    """In the order of `axes`."""
    if out.ndim != ndim:
        raise invalid("the shape of out", out.shape, f"{ndim} axes long, as that of x")
    return integers("the resampled sizes of out", [out.shape[axis] for axis in axes], minimum=1)


def batches(arrays: Sequence[Array], axes: Sequence[int]) -> Iterator[list[Array]]:
    """Covers arrays that differ only along `axes` with views of the form `(n, c, *resampled)`.

    Other axes are joined where the strides of all allow. If more than two remain, the shortest are looped over.
    """
    first = arrays[0]
    # Each has a length, and a stride in each array.
    joined: list[tuple[int, list[int]]] = []
    for axis in memory_order(first.shape, first.strides):
        if axis not in axes and (length := first.shape[axis]) != 1:
            strides = [array.strides[axis] for array in arrays]
            if joined and joined[-1][1] == [length * stride for stride in strides]:
                length *= joined.pop()[0]
            joined.append((length, strides))
    *outer, finest = [(1, [0] * len(arrays))] * 2 + joined
    outer.sort(key=lambda each: each[0])
    # A batch that is finer than the rows would go through transposed copies.
    is_fine = abs(outer[-1][1][0]) < abs(first.strides[max(axes)])
    if is_fine and finest[0] * math.prod([first.shape[axis] for axis in axes]) >= _LOOPED_FROM_ELEMENTS:
        outer.append((1, [0] * len(arrays)))
    joined = [*outer, finest]
    lengths, views = [length for length, _ in joined], []
    for number, array in enumerate(arrays):
        strides = [each[number] for _, each in joined] + [array.strides[axis] for axis in sorted(axes)]
        views.append(as_strided(array, lengths + [array.shape[axis] for axis in sorted(axes)], strides))
    for index in np.ndindex(*lengths[:-2]) if math.prod(lengths) else ():
        yield [view[index] for view in views]
