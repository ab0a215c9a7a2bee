"""The records of `specs/arguments.py`, as they lie in memory."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Generic, TypeVar, get_args, get_origin

from ...model.dtypes import DType
from ...specs.arguments import KnownWords, R, Record, W, members, word_codes, words_of
from .control import Function
from .memory import Pointer
from .values import MASK, Value

_T = TypeVar("_T")


class _View:
    """Has the fields of a record, and loads each when it is asked for."""

    def __init__(self, words: Pointer, kind: Any, first: int, at_entry: bool, known: Mapping[int, int]) -> None:
        self._words, self._kind, self._first, self._at_entry = words, kind, first, at_entry
        self._known = known
        self._held: dict[str | int, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return self[name]

    def __getitem__(self, field: str | int) -> Any:
        if field in self._held:
            return self._held[field]
        kind, offset = _place(self._kind, field)
        if kind not in (W, R):
            view = _View(self._words, kind, self._first + offset, self._at_entry, self._known)
            return self._held.setdefault(field, view)
        if self._first + offset in self._known:
            return self._words.k.index(self._known[self._first + offset])
        with self._words.k.at_entry() if self._at_entry else nullcontext():
            word = self._words.cast(DType.S64 if kind is W else DType.F64)[self._first + offset]
        return self._held.setdefault(field, word) if self._at_entry else word


def _place(kind: Any, field: str | int) -> tuple[Any, int]:
    """The type of a field, and its first word."""
    if get_origin(kind) is tuple and isinstance(field, int) and not members(kind):
        item = get_args(kind)[0]
        return item, field * word_count(item)
    offset = 0
    for name, member in members(kind).items():
        if name == field:
            return member, offset
        offset += word_count(member)
    raise (IndexError if isinstance(field, int) else AttributeError)(f"{kind} has no field {field!r}")


def word_count(kind: Any) -> int:
    return len(word_codes(kind))


def record_at(
    words: Pointer, kind: Any, index: Value | int = 0, *, at_entry: bool = False, known: KnownWords = ()
) -> Any:
    """Record `index` of those at `words`. With `at_entry`, a field is loaded once, where the function starts."""
    return _View(words.cast(DType.S64) + index * word_count(kind), kind, 0, at_entry, dict(known))


def store_record(words: Pointer, record: Record, index: Value | int = 0) -> None:
    codes = word_codes(type(record))
    first = words.cast(DType.S64) + index * len(codes)
    for offset, (code, word) in enumerate(zip(codes, words_of(record), strict=True)):
        first.cast(DType.S64 if code == "q" else DType.F64)[offset] = word


def store_field(record: Any, field: str, value: Record | Value | int) -> None:
    """`record` comes from `record_at`."""
    kind, offset = _place(record._kind, field)
    words = record._words + (record._first + offset)
    if isinstance(value, tuple):
        store_record(words, value)
    else:
        words.cast(DType.S64 if kind is W else DType.F64)[0] = value


def loaded(record: Any) -> Any:
    """What `record_at` gave, with every field loaded here. No later store then makes a loop load one again."""
    fields = [record[name] for name in members(record._kind)]
    make = get_origin(record._kind) or record._kind
    return make(*[loaded(each) if type(each) is _View else each for each in fields])


class Indexed(Generic[_T]):
    """A list on the stack, for a run-time loop to fill. An item is a NamedTuple of scalars, pointers or more such."""

    def __init__(self, k: Function, length: int) -> None:
        self._k, self._length = k, length
        self._like: Any = None

    def __setitem__(self, index: Value | int, item: _T) -> None:
        leaves = [each.address if isinstance(each, Pointer) else each for each in words_of(item)]  # type: ignore[arg-type]
        if self._like is None:
            self._like, self._columns = item, [self._k.stack_array(each.dtype.stored, self._length) for each in leaves]
        for column, leaf in zip(self._columns, leaves, strict=True):
            column[index] = leaf.cast(column.dtype)

    def __getitem__(self, index: Value | int) -> _T:
        columns = iter(self._columns)

        def read(like: Any) -> Any:
            if isinstance(like, tuple):
                return type(like)(*map(read, like))
            word = next(columns)[index]
            if isinstance(like, Pointer):
                return Pointer.at(word, like.dtype)
            return word != 0 if like.dtype is MASK else word

        item: _T = read(self._like)
        return item
