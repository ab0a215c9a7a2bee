"""What `jitresample resize` shows while it runs. A warning, ours or a library's, becomes a note on the file in hand."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from contextvars import ContextVar

_STDERR = 2
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def console(total: int) -> Iterator[tuple[Callable[[], object], Callable[[str], None]]]:
    """Functions that count a file and print a line. This changes the whole process, so it surrounds all threads."""
    with _decoders_muted(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        warnings.filterwarnings("always", module=r"jitresample\.runtime")
        warnings.showwarning = _note
        try:
            from tqdm import tqdm
        except ImportError:
            yield lambda: None, lambda line: print(f"jitresample: {line}", file=sys.stderr)
            return
        # The bar needs several files and a terminal.
        with tqdm(total=total, unit="file", disable=True if total == 1 else None) as bar:
            yield bar.update, lambda line: bar.write(f"jitresample: {line}", sys.stderr)


@contextmanager
def noting() -> Iterator[list[str]]:
    """The warnings of this thread, each once."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def _note(message: Warning | str, *_origin: object, **_named: object) -> None:
    notes, text = _notes.get(), " ".join(str(message).split())
    if notes is not None and text not in notes:
        notes.append(text)


@contextmanager
def _decoders_muted() -> Iterator[None]:
    """Their own complaints name no file. What matters in them comes back as an exception."""
    with ExitStack() as stack:
        saved = os.dup(_STDERR)
        stack.callback(os.close, saved)
        stack.callback(os.dup2, saved, _STDERR)
        # Python's stderr, unless it has been led elsewhere, goes on through the copy.
        with suppress(OSError, AttributeError):
            if sys.stderr.fileno() == _STDERR:
                copy = open(saved, "w", 1, sys.stderr.encoding, "backslashreplace", closefd=False)  # noqa: SIM115
                stack.enter_context(redirect_stderr(stack.enter_context(copy)))
        # Without any handler, Python would print what they log.
        logging.root.addHandler(handler := logging.NullHandler())
        stack.callback(logging.root.removeHandler, handler)
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
