"""Resize images, TIFF stacks, GeoTIFF rasters, NIfTI scans and .npy arrays, or folders of them."""

import argparse
import os
import stat
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..model.errors import InvalidArgument
from ..runtime.cpu import choose_isa
from ..runtime.threads import get_num_threads
from . import outputs, workers
from .console import console, noting
from .inputs import Task, tasks_of
from .kinds import kind_of, resizer_of
from .request import Request


class _Outcome(NamedTuple):
    is_written: bool
    lines: list[str]


def run(arguments: argparse.Namespace) -> int:
    # A bad setting in the environment is one error, and not one for each file.
    choose_isa(None)
    threads, request = get_num_threads(), Request.of(arguments)
    tasks, notes = tasks_of(arguments.inputs, arguments.output, arguments.format, request.layout is not None)
    # Results of one stem may be one file, or share the files beside them, so one thread makes them in turn.
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(os.path.splitext(_key(task.target))[0], []).append(task)
    outcomes = workers.in_order(_Batch(tasks, request, arguments.overwrite).do, list(groups.values()), threads)
    written = 0
    with console(len(tasks)) as (advance, say), closing(outcomes):
        for note in notes:
            say(note)
        for outcome in chain.from_iterable(outcomes):
            for line in outcome.lines:
                say(line)
            written += outcome.is_written
            advance()
    return 0 if written == len(tasks) else 1


def _key(path: Path) -> str:
    """Equal for paths that may be one file. Whether letter case counts, only the file system can tell."""
    return os.path.realpath(path).casefold()


def _is_same(one: Path, other: Path) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


class _Batch:
    def __init__(self, tasks: list[Task], request: Request, overwrite: bool) -> None:
        self._request, self._overwrite = request, overwrite
        self._sources: dict[str, list[Path]] = {}
        for task in tasks:
            self._sources.setdefault(_key(task.source), []).append(task.source)

    def do(self, tasks: list[Task]) -> list[_Outcome]:
        """Of tasks whose results collide, the first that succeeds keeps the name."""
        outcomes, written = [], list[Task]()
        for task in tasks:
            try:
                with noting() as notes:
                    self._check(task, written)
                    self._convert(task.source, task.target)
                written.append(task)
                outcomes.append(_Outcome(True, [f"{task.source}: note: {note}" for note in notes]))
            # Decoders raise almost any type on a broken file, and none may stop the other files.
            except Exception as error:
                outcomes.append(_Outcome(False, [f"{task.source}: {_reason(error, task)}"]))
        return outcomes

    def _check(self, task: Task, written: list[Task]) -> None:
        source, target, error = task
        if error:
            raise error
        for other in written:
            if _key(target) == _key(other.target) and _is_same(target, other.target):
                raise FileExistsError(f"{target} is already the result of {other.source}")
        is_own = _key(target) == _key(source) and _is_same(target, source)
        if not is_own and any(_is_same(target, other) for other in self._sources.get(_key(target), ())):
            raise FileExistsError(f"{target} is another input")
        if not stat.S_ISREG(source.stat().st_mode):
            raise InvalidArgument("is not a file")
        outputs.require_free(target, self._overwrite)
        if kind_of(source) is not kind_of(target):
            raise InvalidArgument(f"{kind_of(source).value}; got the output {target}")

    def _convert(self, source: Path, target: Path) -> None:
        workers.check_interrupt()
        result = resizer_of(kind_of(source))(source, target, self._request)
        workers.check_interrupt()
        outputs.save(result, target, self._overwrite)


def _reason(error: Exception, task: Task) -> str:
    if isinstance(error, OSError) and error.strerror:
        reading = error.filename is not None and Path(error.filename) == task.source
        return error.strerror if reading else f"cannot write {task.target}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return " ".join(str(error).split()) or type(error).__name__
