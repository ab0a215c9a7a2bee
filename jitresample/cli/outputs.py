"""Where the results of `jitresample resize` go, and how they get there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..model.errors import InvalidArgument


def output_paths(inputs: list[Path], output: str, suffix: str | None) -> list[Path]:
    path = Path(output)
    is_folder, ends_as_folder = os.path.isdir(path), output.endswith(("/", os.sep))
    if len(inputs) == 1 and not is_folder and not ends_as_folder:
        if suffix not in (None, path.suffix.lower()):
            raise InvalidArgument(f"--format is for an output folder; end {output!r} with / to make it one")
        return [path]
    if not is_folder and (os.path.lexists(path) or (path.suffix and not ends_as_folder)):
        raise InvalidArgument(f"--output must be a folder here, such as 'out/'; got {output!r}")
    return [path / (source.stem + (suffix or source.suffix)) for source in inputs]


@contextmanager
def whole_or_nothing(target: Path, overwrite: bool) -> Iterator[BinaryIO]:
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
