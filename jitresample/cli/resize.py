"""Resize image files and .npy arrays."""

import argparse
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..model.errors import InvalidArgument
from ..runtime.cpu import choose_isa
from ..runtime.threads import get_num_threads
from . import arrays
from .outputs import output_paths, whole_or_nothing
from .request import Request

_ARRAY_SUFFIX = ".npy"


def run(arguments: argparse.Namespace) -> int:
    # A bad setting in the environment is one error, and not one for each file.
    choose_isa(None)
    get_num_threads()
    request = Request(arguments.size, arguments.scale, arguments.filter, arguments.layout, arguments.quality)
    targets = output_paths(arguments.inputs, arguments.output, arguments.format)
    inputs = {os.path.realpath(source) for source in arguments.inputs}
    written: dict[Path, Path] = {}
    with _progress(len(targets)) as (advance, say):
        for source, target in zip(arguments.inputs, targets, strict=True):
            try:
                if target in written:
                    raise FileExistsError(f"{target} is already the result of {written[target]}")
                if (real := os.path.realpath(target)) in inputs and real != os.path.realpath(source):
                    raise FileExistsError(f"{target} is another input")
                for note in _convert(source, target, request, arguments.overwrite):
                    say(f"jitresample: {source}: note: {note}")
                written[target] = source
            # Decoders raise almost any type on a broken file, and none may stop the other files.
            except Exception as error:
                say(f"jitresample: {source}: {_reason(error, source, target)}")
            advance()
    return 0 if len(written) == len(targets) else 1


@contextmanager
def _progress(total: int) -> Iterator[tuple[Callable[[], object], Callable[[str], None]]]:
    """Functions that count a file and print a line. The bar needs several files and a terminal."""
    try:
        from tqdm import tqdm
    except ImportError:
        yield lambda: None, lambda line: print(line, file=sys.stderr)
        return
    with tqdm(total=total, unit="file", disable=True if total == 1 else None) as bar:
        yield bar.update, lambda line: bar.write(line, sys.stderr)


def _reason(error: Exception, source: Path, target: Path) -> str:
    if isinstance(error, OSError) and error.strerror:
        reading = error.filename is not None and Path(error.filename) == source
        return error.strerror if reading else f"cannot write {target}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return " ".join(str(error).split()) or type(error).__name__


def _convert(source: Path, target: Path, request: Request, overwrite: bool) -> list[str]:
    """Writes one result, and returns what the user should know about it."""
    if not stat.S_ISREG(source.stat().st_mode):
        raise InvalidArgument("is a folder; name the files in it" if source.is_dir() else "is not a file")
    if os.path.lexists(target) and not (overwrite and target.is_file()):
        raise FileExistsError(f"{target} exists" + ("; --overwrite replaces it" if target.is_file() else ""))
    is_array = source.suffix.lower() == _ARRAY_SUFFIX
    if is_array != (target.suffix.lower() == _ARRAY_SUFFIX):
        raise InvalidArgument(f"an array stays .npy and an image stays an image; got the output {target}")
    if is_array:
        array = arrays.resized(source, request)
        with whole_or_nothing(target, overwrite) as file:
            np.save(file, array)
        return []
    try:
        from . import images
    except ModuleNotFoundError as error:
        raise InvalidArgument(f"images need {error.name}: in a clone of jitresample, pip install '.[cli]'") from None
    encoded, notes = images.resized(source, target.suffix, request)
    with whole_or_nothing(target, overwrite) as file:
        file.write(encoded)
    return notes
