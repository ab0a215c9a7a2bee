"""SciPy's arguments, with the types of exception that its callers catch."""

import operator
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from ...functional.frames import readable
from ...model.arrays import as_array, converted, mark_written, require_memory
from ...model.borders import SCIPY_MODES
from ...model.dtypes import Array, parse_dtype
from ...model.errors import InvalidArgument
from ...model.memory import may_overlap_itself
from ...model.parsing import integer, number, number_or_nan, shown, unboxed
from ...runtime.checks import refuse_read_only


class Refused(InvalidArgument, RuntimeError):
    """For what SciPy refuses with a RuntimeError."""


class WrongType(InvalidArgument, TypeError):
    """For what SciPy refuses with a TypeError."""


class WrongAxis(InvalidArgument, np.exceptions.AxisError):
    """For what SciPy refuses with an AxisError."""


def parse_array(name: str, given: Any, least_rank: int = 0) -> Array:
    try:
        array = readable(name, converted(name, given))
    except InvalidArgument:
        raise
    except (TypeError, ValueError, MemoryError) as error:
        raise InvalidArgument(f"{name} must be an array, or nested lists of numbers ({error!r})") from None
    _check_dtype(name, array.dtype)
    if array.ndim < least_rank:
        raise Refused(f"{name} must have at least {least_rank} axis; got the shape {array.shape}")
    return array


def _check_dtype(name: str, dtype: np.dtype[Any]) -> None:
    try:
        parse_dtype(f"the dtype of {name}", np.finfo(dtype).dtype if dtype.kind == "c" else dtype.newbyteorder("="))
    except InvalidArgument as error:
        raise Refused(*error.args) from None


def parse_order(given: Any, lowest: int = 0) -> int:
    try:
        order = operator.index(given)
    except TypeError:
        raise WrongType(f"order must be an integer; got {shown(given)}") from None
    if not lowest <= order <= 5:
        raise Refused(f"order must be from {lowest} to 5; got {shown(given)}")
    return order


def parse_mode(given: object) -> str:
    if not isinstance(given, str) or given not in SCIPY_MODES:
        raise Refused(f"mode must be one of {', '.join(SCIPY_MODES)}; got {shown(given)}")
    return given


def parse_cval(given: Any, is_complex: bool) -> complex:
    if not isinstance(given := unboxed(given), complex):
        return number_or_nan("cval", given)
    if not is_complex:
        raise WrongType(f"cval must be real, as the input is; got {given}")
    return given


def parse_axis(given: object, rank: int) -> int:
    axis = integer("axis", given)
    if not -rank <= axis < rank:
        raise WrongAxis(axis, rank)
    return axis % rank


def per_axis(name: str, given: Any, rank: int) -> list[Any]:
    """Finite floats. A float32 stays one, since SciPy rounds a zoomed size in its arithmetic."""
    items = list(islice(given, rank + 1)) if np.iterable(given) and not isinstance(given, str) else [given] * rank
    if len(items) != rank:
        raise Refused(f"{name} must be one number, or one for each of the input's {rank} axes; got {shown(given)}")
    return [type(item)(number(name, item)) if isinstance(item, np.floating) else number(name, item) for item in items]


def parse_output(given: Any, src: Array, shape: tuple[int, ...]) -> Array:
    """The array that `given` is, or a new one of the type that it names."""
    is_complex = src.dtype.kind == "c"
    if names_a_type(given):
        try:
            dtype = src.dtype if given is None else np.dtype(given)
        except (TypeError, ValueError, SyntaxError):
            raise WrongType(f"output must be an array or a dtype; got {shown(given)}") from None
        if is_complex and dtype.kind != "c" and not isinstance(given, str):
            warnings.warn("promoting specified output dtype to complex", stacklevel=3)
            dtype = np.promote_types(dtype, np.complex64)
        _check_dtype("output", dtype)
        require_memory("the result", shape, dtype.itemsize)
        output = np.empty(shape, dtype)
    else:
        output = as_array("output", given, written=True)
        _check_dtype("output", output.dtype)
        if output.shape != shape:
            raise Refused(f"output must have the shape {shape}; got {output.shape}")
        refuse_read_only("output", output)
        mark_written(given)
    if is_complex != (output.dtype.kind == "c"):
        raise Refused(f"output must have {'a complex' if is_complex else 'a real'} dtype; got {output.dtype}")
    return output


def names_a_type(output: object) -> bool:
    return output is None or isinstance(output, type | np.dtype | str)


def returned(given: Any, output: Array) -> Any:
    return output if names_a_type(given) else given


@contextmanager
def written(output: Array, *inputs: Array) -> Iterator[Array]:
    """An array for a kernel to write in the place of `output`, which may be an input too, or oddly stored."""
    is_plain = output.flags.aligned and output.dtype.isnative
    is_plain = is_plain and (output.flags.forc or not may_overlap_itself(output.shape, output.strides))
    if is_plain and not any(np.may_share_memory(output, each) for each in inputs):
        yield output
    else:
        yield (result := np.empty(output.shape, output.dtype.newbyteorder("=")))
        output[...] = result
