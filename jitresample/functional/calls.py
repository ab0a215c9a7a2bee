"""What the one-call functions share: arguments as cache keys, and the checks of `out` and of operands."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..model.arrays import as_array, mark_written
from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument
from ..model.memory import MemoryDesc
from ..model.parsing import invalid, is_sequence, sequence, unboxed
from ..model.post_ops import PostOp, has_sum
from ..runtime.checks import checked_arrays, refuse_overlap, refuse_read_only
from ..specs.launch import Parameter
from .frames import Frame, NewArray, frame_of, has_channels_last, parse_out_axes, spatial_axes

#: Keyword options in a form that can be a cache key.
Options = tuple[tuple[str, Any], ...]
NO_OPERANDS: tuple[Any, ...] = ()
_NUMBERS = frozenset([int, float])
_PLAIN = frozenset([type(None), bool, int, str])
_FROZEN = (str, int, PostOp, np.dtype, type)


class _NegativeZero(float):
    """Python holds -0.0 equal to 0.0. Another hash keeps their cache entries apart."""

    __hash__ = object.__hash__


_NEGATIVE_ZERO = _NegativeZero(-0.0)


def freeze_options(function: str, options: Mapping[str, object], allowed: Sequence[str]) -> Options:
    for name in options:
        if name not in allowed:
            raise InvalidArgument(f"{function} has no option {name!r}; it takes {', '.join(allowed)}")
    return tuple([(name, freeze(name, value)) for name, value in options.items()])


def freeze_each(names: Sequence[str], values: Sequence[object]) -> list[Hashable]:
    return [each if type(each) in _PLAIN else freeze(name, each) for name, each in zip(names, values, strict=True)]


def freeze(name: str, value: Any, depth: int = 2) -> Hashable:
    """`value` as a cache key: Python's own scalars, in tuples up to `depth` deep.

    A tensor of no axes must not stay in it: that hashes by its identity, whatever it comes to hold.
    """
    if value is None or isinstance(value, _FROZEN):
        return value
    if type(value) is float and value != value:
        # NaN equals only the very same object.
        return math.nan
    if type(value) is float:
        return _NEGATIVE_ZERO if value == 0 and math.copysign(1, value) < 0 else value
    if type(value) in (list, tuple) and _NUMBERS.issuperset(map(type, value)) and all(value):
        return tuple(value)
    if is_sequence(value) and depth:
        return tuple([freeze(name, item, depth - 1) for item in sequence(name, value, "a shorter sequence", 2**20)])
    scalar: Hashable = unboxed(value)
    try:
        hash(scalar)
    except TypeError:
        raise invalid(name, value, "a name, a number, or a sequence of numbers") from None
    return freeze(name, scalar) if type(scalar) is float else scalar


def out_frame(out: object) -> Frame | None:
    return None if out is None else frame_of(as_array("out", out, written=True))


def writable(out: object, inputs: Sequence[Array], input_name: str) -> Array:
    """`out` as an array that is about to be written. `input_name` may have a `{}` for an input's index."""
    dst = as_array("out", out, written=True)
    refuse_read_only("out", dst)
    for index, array in enumerate(inputs):
        refuse_overlap("out", dst, input_name.format(index), array)
    mark_written(out)
    return dst


def result_memory(
    src: MemoryDesc,
    axes: str,
    size: Sequence[int],
    out: Frame | None,
    out_dtype: object = None,
    out_layout: object = None,
) -> tuple[MemoryDesc, NewArray]:
    """The result for a source whose array has `axes`: `out`, checked, or else a new array."""
    spatial, out_axes = spatial_axes(axes), parse_out_axes(out_layout, axes)
    dtype = (out.dtype if out else src.dtype.numpy) if out_dtype is None else parse_dtype("out_dtype", out_dtype).numpy
    channels_last = out_layout is None and has_channels_last(src.dims, [abs(each) for each in src.array_strides])
    new = NewArray.of(dict(zip("nc" + spatial, (*src.dims[:2], *size), strict=True)), out_axes, dtype, channels_last)
    return new.memory(out, out_axes, spatial), new


def refuse_sum(desc: object) -> None:
    if has_sum(getattr(desc, "post_ops", ())):
        raise InvalidArgument("a Sum post-op adds to what out holds, so out must be given")


def checked_operands(wanted: Sequence[Parameter], operands: object) -> list[Array]:
    if not isinstance(operands, list | tuple) or len(operands) != len(wanted):
        raise invalid("operands", operands, f"a list of the {len(wanted)} arrays that post_ops take")
    return checked_arrays(wanted, operands)
