"""Turns what users pass into plain Python values, or says what is wrong with it."""

import math
import numbers
import operator
import reprlib
from collections.abc import Iterable, Mapping, Sized
from enum import Enum
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from .errors import InvalidArgument

_T = TypeVar("_T")
_E = TypeVar("_E", bound=Enum)


def invalid(name: str, given: object, allowed: str) -> InvalidArgument:
    """The error for argument `name`, which is `given` but must be `allowed`."""
    return InvalidArgument(f"{name} must be {allowed}; got {shown(given)}")


def shown(given: object) -> str:
    """A short `repr`."""
    try:
        return reprlib.repr(given)
    except ValueError:  # Python refuses to print very long integers
        return "a huge integer"


def lookup(name: str, given: object, table: Mapping[str, _T]) -> _T:
    """The entry of `table` that a string of any letter case, or an enum member, names."""
    key = given.name if isinstance(given, Enum) and not isinstance(given, str) else given
    if isinstance(key, str) and key.lower() in table:
        return table[key.lower()]
    raise invalid(name, given, "one of " + ", ".join(table))


def option(name: str, given: object, choices: type[_E]) -> _E:
    if isinstance(given, choices):
        return given
    return lookup(name, given, {key.lower(): member for key, member in choices.__members__.items()})


def require_one_of(names: str, has_first: bool, has_second: bool) -> None:
    if has_first == has_second:
        raise InvalidArgument(f"give one of {names}; got {'both' if has_first else 'neither'}")


def unboxed(given: Any) -> Any:
    """The Python value in a NumPy scalar, or in an array or a tensor of no axes. Anything else as it is.

    A masked scalar has no value, though its `item` gives one.
    """
    is_box = getattr(given, "ndim", None) == 0 and hasattr(given, "item")
    return given.item() if is_box and not (isinstance(given, np.ndarray) and getattr(given, "mask", False)) else given


def flag(name: str, given: object) -> bool:
    if given is True or given is False:
        return given
    if isinstance(value := unboxed(given), int | float) and value in (0, 1):
        return bool(value)
    raise invalid(name, given, "True or False")


def integer(name: str, given: Any, minimum: int | None = None) -> int:
    try:
        value = None if isinstance(given, bool) else operator.index(given)
    except TypeError:
        value = None
    if value is None or (minimum is not None and value < minimum):
        raise invalid(name, given, "an integer" if minimum is None else f"an integer of at least {minimum}")
    if value.bit_length() > 256:
        raise invalid(name, given, "an integer of far fewer digits")
    return value


def number(name: str, given: Any, *, finite: bool = True) -> float:
    """A real number. NaN is refused, and so is infinity unless `finite` is false."""
    scalar = unboxed(given)
    try:
        value = float(scalar) if isinstance(scalar, numbers.Real) else math.nan
    except OverflowError:
        value = math.nan
    if math.isnan(value) or (finite and math.isinf(value)):
        raise invalid(name, given, "a finite number" if finite else "a number")
    return value


def number_or_nan(name: str, given: Any) -> float:
    """NaN, which marks missing data, is always the same object, so that equal descriptors compare equal."""
    scalar = unboxed(given)
    return math.nan if isinstance(scalar, numbers.Real) and scalar != scalar else number(name, given, finite=False)


def is_sequence(given: object) -> bool:
    if isinstance(given, (tuple, list)):
        return True
    if isinstance(given, str | bytes | Mapping | set | frozenset) or getattr(given, "ndim", 1) == 0:
        return False
    return isinstance(given, Iterable) and isinstance(given, Sized)


def sequence(name: str, given: Any, allowed: str, longest: int) -> tuple[Any, ...]:
    """The items of an ordered collection of at most `longest`."""
    if is_sequence(given):
        items = tuple(islice(given, longest + 1))
        if len(items) <= longest:
            return items
    raise invalid(name, given, allowed)


def integers(name: str, given: Any, minimum: int | None = None) -> tuple[int, ...]:
    """Sizes or strides: one integer for each axis of an array."""
    if type(given) is tuple or type(given) is list:
        for item in given:
            if type(item) is not int or not (minimum or 0) <= item < 2**63:
                break
        else:
            return tuple(given)
    items = sequence(name, given, "a sequence of integers, one per axis", longest=64)
    return tuple([integer(f"each of {name}", item, minimum) for item in items])


def two_sides(name: str, given: object, order: str, minimum: int = 1) -> tuple[int, int]:
    """The size of an image, in an `order` such as "(height, width)"."""
    sides = integers(name, given, minimum)
    if len(sides) != 2:
        raise invalid(name, given, order)
    return sides


def one_or_each(name: str, given: object, count: int, what: str) -> tuple[float, ...]:
    """`count` numbers, from one number or from one per `what`."""
    allowed = f"one number, or one per {what} ({count})"
    items = sequence(name, given, allowed, max(count, 1)) if is_sequence(given) else (given,)
    if len(items) not in (1, count):
        raise invalid(name, given, allowed)
    values = tuple([number(name, item) for item in items])
    return values * count if len(values) == 1 else values
