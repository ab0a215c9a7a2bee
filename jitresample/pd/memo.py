"""One cache for tables and plans, bounded by the bytes that they hold.

Entries go into a young generation. When that is full it becomes the old one, and the old one is dropped; an old
entry that is used moves back. Each step is one dict operation, so threads and forks need no lock.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

GENERATION_BYTES = 28 * 2**20
# A key, an entry and the small objects around the arrays.
_ENTRY_BYTES = 2000

_T = TypeVar("_T")
_Ts = TypeVarTuple("_Ts")


class _Generations:
    def __init__(self) -> None:
        self.young: dict[Hashable, tuple[Any, int]] = {}
        self.old: dict[Hashable, tuple[Any, int]] = {}
        self.young_bytes = 0

    def add(self, key: Hashable, entry: tuple[Any, int]) -> None:
        size = entry[1]
        if size > GENERATION_BYTES:
            return
        if self.young_bytes + size > GENERATION_BYTES:
            self.old, self.young, self.young_bytes = self.young, {}, 0
        self.young[key] = entry
        self.young_bytes += size


_entries = _Generations()


def memoised(function: Callable[[*_Ts], _T]) -> Callable[[*_Ts], _T]:
    """Caches a pure function of hashable positional arguments."""

    @wraps(function)
    def cached(*arguments: *_Ts) -> _T:
        key = (function, arguments)
        entry = _entries.young.get(key)
        if entry is None:
            entry = _entries.old.pop(key, None)
            if entry is None:
                made = function(*arguments)
                entry = made, _ENTRY_BYTES + _held_bytes(made)
            _entries.add(key, entry)
        result: _T = entry[0]
        return result

    return cached


def clear() -> None:
    _entries.young, _entries.old, _entries.young_bytes = {}, {}, 0


def _held_bytes(value: object) -> int:
    """The `nbytes` of a value, or of all that a tuple or a dict holds."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    return sum(map(_held_bytes, value.values() if type(value) is dict else value if isinstance(value, tuple) else ()))
