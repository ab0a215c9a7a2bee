"""One cache for tables and plans, bounded by the bytes that they hold.

Entries go into a young generation. When that is full it becomes the old one, and the old one is dropped; an old
entry that is used moves back. Each step is one dict operation, so threads and forks need no lock.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar, TypeVarTuple

GENERATION_BYTES = 28 * 2**20
# A key, an entry and the small objects around the arrays.
_ENTRY_BYTES = 2000
_MOST_KINDS = 256

_T = TypeVar("_T")
_Ts = TypeVarTuple("_Ts")


_young: dict[Hashable, tuple[Any, int]] = {}
_old: dict[Hashable, tuple[Any, int]] = {}
_young_bytes = 0
_kinds: list[Any] = []

#: A key's value and size, if it is in the young generation. It costs no Python call.
recent = _young.get


def _add(key: Hashable, entry: tuple[Any, int]) -> None:
    global _old, _young_bytes
    if entry[1] > GENERATION_BYTES:
        return
    if _young_bytes + entry[1] > GENERATION_BYTES:
        _old, _young_bytes = _young.copy(), 0
        _young.clear()
    _young[key] = entry
    _young_bytes += entry[1]


def _revived(key: Hashable) -> tuple[Any, int] | None:
    if entry := _old.pop(key, None):
        _add(key, entry)
    return entry


def find(key: Hashable) -> Any:
    """The value that is kept for a key, or None."""
    entry = _young.get(key) or _revived(key)
    return entry and entry[0]


def keep(key: Hashable, value: _T) -> _T:
    _add(key, (value, _ENTRY_BYTES + _held_bytes(value)))
    return value


def memoised(function: Callable[[*_Ts], _T]) -> Callable[[*_Ts], _T]:
    """Caches a pure function of hashable positional arguments."""

    @wraps(function)
    def cached(*arguments: *_Ts) -> _T:
        key = (function, arguments)
        entry = _young.get(key) or _revived(key)
        return entry[0] if entry else keep(key, function(*arguments))

    return cached


def kinds(function: Callable[..., _T]) -> Callable[..., _T]:
    """Caches what stands for a kind of call. Such objects are small and few, and every call looks one up."""
    _kinds.append(cached := lru_cache(maxsize=_MOST_KINDS, typed=True)(function))
    return cached


def clear() -> None:
    global _old, _young_bytes
    _old, _young_bytes = {}, 0
    _young.clear()
    for cached in _kinds:
        cached.cache_clear()


def _held_bytes(value: object) -> int:
    """The `nbytes` of a value, or of all that a tuple or a dict holds."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    return sum(map(_held_bytes, value.values() if type(value) is dict else value if isinstance(value, tuple) else ()))
