"""How the results of `jitresample resize` get to disk."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from warnings import warn


class Result(NamedTuple):
    #: Takes an empty file, which it may also read.
    write: Callable[[BinaryIO], object]
    #: The files that go with it. None stands for one that would misdescribe it, and must go.
    beside: Mapping[Path, bytes | None] = {}


def require_free(path: Path, overwrite: bool) -> None:
    if os.path.lexists(path) and not (overwrite and path.is_file()):
        raise FileExistsError(f"{path} exists" + ("; --overwrite replaces it" if path.is_file() else ""))


def save(result: Result, target: Path, overwrite: bool) -> None:
    """No file gets its name until all are complete."""
    for path, contents in result.beside.items():
        if contents is None and not overwrite:
            raise FileExistsError(f"{path} exists, and would misdescribe the result; --overwrite removes it")
        require_free(path, overwrite)
    with ExitStack() as drafts:
        for path, contents in result.beside.items():
            if contents is not None:
                file = drafts.enter_context(_whole_or_nothing(path, overwrite))
                file.write(contents)
                file.flush()
        with _whole_or_nothing(target, overwrite) as file:
            result.write(file)
    for path, contents in result.beside.items():
        if contents is None:
            path.unlink(missing_ok=True)
            warn(f"{path} described another image, and is removed", stacklevel=1)


@contextmanager
def _whole_or_nothing(target: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """A file that gets the name `target` only once it is complete."""
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".jitresample-{os.urandom(8).hex()}{target.suffix}")
    try:
        with open(draft, "x+b") as file:
            yield file
        if not overwrite:
            # This claims the name, or fails if another program has taken it meanwhile.
            target.touch(exist_ok=False)
        elif target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
