"""Routes PyTorch's own two functions here.

It exchanges their code and not their names. They stay the same objects, so a name that was imported earlier follows,
and TorchScript, `torch.compile`, `torch.fx` and `__torch_function__`, which know them by identity, notice nothing.
"""

import inspect
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ...model.errors import Unsupported


def _detour(*arguments: Any, _route: Callable[..., Any], **options: Any) -> Any:
    """Its code runs with PyTorch's globals, and so it may use no name of this module."""
    return _route(*arguments, **options)


def _real_function(module: Any, name: str) -> FunctionType:
    """The module's own function, under any wrappers that others have put in its place."""
    function = inspect.unwrap(getattr(module, name), stop=lambda each: _is_own(module, each))
    if not _is_own(module, function):
        raise Unsupported(f"{module.__name__}.{name} has been replaced by {function!r}; call patch() before that")
    assert isinstance(function, FunctionType)
    return function


def _is_own(module: Any, function: object) -> bool:
    return isinstance(function, FunctionType) and function.__globals__ is vars(module) and not function.__closure__


class Detours:
    """They are in place while any `Patch` holds them. `routes` gives each function's route from a copy of it."""

    def __init__(self, module: Any, routes: dict[str, Callable[[Any], Callable[..., Any]]]) -> None:
        self._module, self._routes, self._lock = module, routes, threading.RLock()
        self._holders: set[object] = set()
        self._originals: dict[FunctionType, FunctionType] = {}

    def hold(self, holder: object) -> None:
        with self._lock:
            if not self._holders:
                for name, function in [(name, _real_function(self._module, name)) for name in self._routes]:
                    original = FunctionType(function.__code__, function.__globals__, name, function.__defaults__)
                    original.__annotations__ = function.__annotations__
                    self._originals[function] = original
                    # `inspect`, and so TorchScript, reads the signature and the source from `__wrapped__`.
                    vars(function)["__wrapped__"] = original
                    route = self._routes[name](original)
                    route.__qualname__, function.__kwdefaults__ = name, {"_route": route}
                    function.__code__ = _detour.__code__
            self._holders.add(holder)

    def release(self, holder: object) -> None:
        with self._lock:
            self._holders.discard(holder)
            while self._originals and not self._holders:
                # The default stays, for a call that another thread has just begun. The original code ignores it.
                function, original = self._originals.popitem()
                function.__code__ = original.__code__
                del vars(function)["__wrapped__"]


class Patch:
    """What `patch()` returns. It holds until `undo()`, or until its `with` block ends."""

    def __init__(self, detours: Detours) -> None:
        self._detours = detours
        detours.hold(self)

    def undo(self) -> None:
        """A second call does nothing."""
        self._detours.release(self)

    def __enter__(self) -> "Patch":
        self._detours.hold(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()
