"""Works on several files at once, with a bound on the memory that they take together."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")
#: Of decoded sources and results. Codecs and conversions take a few times as much for a moment.
SHARED_BYTES = 2**29
# How far the threads may get ahead of a slow file, whose outcome is reported first.
_AHEAD = 4096


class _Budget:
    def __init__(self) -> None:
        self._changed, self._is_stopped = threading.Condition(), False
        #: By thread, in the order in which their files were begun.
        self._held: dict[int, int] = {}

    def run(self, work: Callable[[_Item], _Outcome], item: _Item) -> _Outcome:
        _budget.set(self)
        with self._changed:
            self._held[threading.get_ident()] = 0
        try:
            return work(item)
        finally:
            with self._changed:
                del self._held[threading.get_ident()]
                self._changed.notify_all()

    def claim(self, nbytes: int) -> None:
        me = threading.get_ident()

        def may_go_on() -> bool:
            # The oldest file never waits, so one of any size gets done.
            return not nbytes or me == next(iter(self._held)) or sum(self._held.values()) + nbytes <= SHARED_BYTES

        with self._changed:
            self._changed.wait_for(lambda: self._is_stopped or may_go_on())
            if self._is_stopped:
                raise CancelledError
            self._held[me] += nbytes

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


def claim(nbytes: int) -> None:
    """Waits until the file in hand may take that much more memory, which it then holds until it is done."""
    if budget := _budget.get():
        budget.claim(nbytes)


def check_interrupt() -> None:
    """Gives up the file in hand after Ctrl-C, which only the main thread hears."""
    claim(0)


def in_order(
    work: Callable[[_Item], _Outcome], items: Sequence[_Item], threads: int
) -> Generator[_Outcome, None, None]:
    """`map` on threads. Closing it drops the items that are left, and waits for the threads to clean up."""
    if min(threads, len(items)) == 1:
        yield from map(work, items)
        return
    budget, pool = _Budget(), ThreadPoolExecutor(threads, "jitresample-files")
    pending: deque[Future[_Outcome]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(budget.run, work, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        budget.stop()
        pool.shutdown(cancel_futures=True)
