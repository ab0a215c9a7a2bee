"""The log that JITRESAMPLE_VERBOSE asks for."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ..model.isa import Isa
from . import cache
from .environment import VERBOSE_VARIABLE, verbose_setting

_OFF = ("", "0", "off", "false", "no")
_SILENT = nullcontext()


def enabled() -> bool:
    return verbose_setting() is not None and os.environ.get(VERBOSE_VARIABLE, "").strip().lower() not in _OFF


def logged(event: str, isa: Isa, subject: object) -> AbstractContextManager[None]:
    """Logs one line about the block, if the log is on and the block succeeds."""
    return _logging(event, isa, subject) if enabled() else _SILENT


@contextmanager
def _logging(event: str, isa: Isa, subject: object) -> Iterator[None]:
    before, start = cache.origins(), time.perf_counter()
    yield
    milliseconds, loaded = 1000 * (time.perf_counter() - start), cache.origins() - before
    found = "miss" if loaded["compiled"] else "disk-hit" if loaded["disk"] else "hit"
    print(f"jitresample {event} isa={isa.name} cache={found} time={milliseconds:.3f}ms {subject}", file=sys.stderr)
