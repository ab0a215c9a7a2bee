"""Checks the arrays of a call against a plan's parameters.

The launcher passes the usual calls by itself, from `expectations`. All others come to `checked_arrays`,
which adapts the arrays or says what is wrong.
"""

from collections.abc import Sequence

import numpy as np

from ..model.arrays import address_of, as_array, mark_written
from ..model.dtypes import Array
from ..model.errors import InvalidArgument
from ..model.memory import Layout, reach
from ..specs.abi import MAX_NDIM, pack_words
from ..specs.launch import Parameter

# Far more than views that were made by slicing need; NumPy's search is exponential at worst.
_OVERLAP_WORK = 100_000


def expectations(parameters: Sequence[Parameter]) -> bytes:
    """An `Expected` record for each parameter."""
    names = [parameter.name for parameter in parameters]
    words: list[int] = []
    for parameter in parameters:
        memory = parameter.memory
        shape, strides = memory.shape, [stride * memory.dtype.size for stride in memory.array_strides]
        low, high = reach(shape, strides)
        in_place = sum(1 << names.index(name) for name in parameter.in_place_with)
        unused = [0] * (MAX_NDIM - len(shape))
        words += (id(memory.dtype.numpy), len(shape), parameter.written, low, high + memory.dtype.size, in_place)
        words += (*shape, *unused, *strides, *unused)
    return pack_words(words)


def checked_arrays(parameters: Sequence[Parameter], given: Sequence[object]) -> list[Array]:
    """The arrays of a call that is about to run."""
    arrays = [checked_array(parameter, each) for parameter, each in zip(parameters, given, strict=True)]
    for parameter, array in zip(parameters, arrays, strict=True):
        for other, other_array in zip(parameters, arrays, strict=True) if parameter.written else ():
            in_place = other.name in parameter.in_place_with and address_of(array) == address_of(other_array)
            if other is not parameter and not in_place:
                refuse_overlap(parameter.name, array, other.name, other_array)
    for parameter, each in zip(parameters, given, strict=True):
        if parameter.written:
            mark_written(each)
    return arrays


def refuse_overlap(name: str, written: Array, other_name: str, other: Array) -> None:
    try:
        overlap = np.shares_memory(written, other, max_work=_OVERLAP_WORK)  # type: ignore[arg-type, call-arg, unused-ignore]
    except np.exceptions.TooHardError:
        overlap = True
    if overlap:
        raise InvalidArgument(f"{name} overlaps {other_name} in memory; it must be a separate array")


def refuse_read_only(name: str, array: Array) -> None:
    if not array.flags.writeable:
        raise InvalidArgument(f"{name} is read-only; it must be writable")


def checked_array(parameter: Parameter, given: object) -> Array:
    name, memory = parameter.name, parameter.memory
    array = as_array(name, given, parameter.written)
    if array.dtype != memory.dtype.numpy:
        order = "" if array.dtype.isnative else ", in swapped byte order"
        raise InvalidArgument(f"{name} must have dtype {memory.dtype.numpy} ({memory.dtype}); got {array.dtype}{order}")
    if parameter.written:
        refuse_read_only(name, array)
    strides = tuple([stride * memory.dtype.size for stride in memory.array_strides])
    views = [array]
    if memory.layout is Layout.NSPC and array.shape == memory.dims:
        views.append(np.moveaxis(array, 1, -1))
    views = [view for view in views if view.shape == memory.shape]
    if not views:
        raise InvalidArgument(f"{name} must have shape {memory.shape} ({memory.layout}); got {array.shape}")
    for view in views:
        axes = zip(view.shape, view.strides, strides, strict=True)
        if view.size == 0 or all(size == 1 or actual == wanted for size, actual, wanted in axes):
            return view
    raise InvalidArgument(
        f"{name} must have shape {memory.shape} ({memory.layout}) with byte strides {strides}; got shape "
        f"{array.shape} with {array.strides}. Describe a strided array with MemoryDesc.of(array, layout)"
    )
