"""Finds the files that `jitresample resize` is to read, and gives each the path of its result."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..model.errors import InvalidArgument
from .kinds import Kind, is_image, kind_of, suffix_of

_SUFFIXES_NAMED = 6


class Task(NamedTuple):
    source: Path
    target: Path
    #: Why nothing can be made of it, if the search has shown that.
    error: Exception | None = None


def tasks_of(inputs: list[Path], output: str, suffix: str | None, has_layout: bool) -> tuple[list[Task], list[str]]:
    """The tasks, and notes on what is left out. All are found before any is done, so no result becomes a source."""
    path, has_folders = Path(output), any(map(os.path.isdir, inputs))
    is_folder, ends_as_folder = os.path.isdir(path), output.endswith(("/", os.sep))
    if len(inputs) == 1 and not (has_folders or is_folder or ends_as_folder):
        if suffix not in (None, suffix_of(path).lower()):
            raise InvalidArgument(f"--format is for an output folder; end {output!r} with / to make it one")
        return [Task(inputs[0], path)], []
    # A folder's name may have a dot, as scans_0.5mm has.
    is_named_as_file = (is_image(path) or kind_of(path) is Kind.ARRAY) if has_folders else bool(path.suffix)
    if not is_folder and (os.path.lexists(path) or (is_named_as_file and not ends_as_folder)):
        raise InvalidArgument(f"--output must be a folder here, such as 'out/'; got {output!r}")

    def task(source: Path, root: Path) -> Task:
        name = source.name.removesuffix(suffix_of(source)) + suffix if suffix else source.name
        return Task(source, path / source.parent.relative_to(root) / name)

    tasks, notes = [], []
    for given in inputs:
        if not os.path.isdir(given):
            tasks.append(task(given, given.parent))
            continue
        search = _Search(given, Path(os.path.realpath(path)))
        tasks += [task(source, given) for source in search.sources(has_layout)]
        tasks += [Task(folder, folder, error) for folder, error in search.errors.items()]
        notes += search.notes
    return tasks, notes


@dataclass
class _Search:
    root: Path
    #: Without links.
    output: Path
    errors: dict[Path, Exception] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def sources(self, has_layout: bool) -> list[Path]:
        files = list(self._files(self.root, (Path(os.path.realpath(self.root)),)))
        taken = set(filter(is_image, files))
        # Arrays among images are more often poses or boxes than pictures.
        if has_layout or not taken:
            taken |= {file for file in files if kind_of(file) is Kind.ARRAY}
        if not taken:
            self.errors.setdefault(self.root, InvalidArgument("is a folder without images"))
        elif others := [file.suffix.lower() or "no suffix" for file in files if file not in taken]:
            suffixes = sorted(set(others))
            named = ", ".join(suffixes[:_SUFFIXES_NAMED]) + ", ..." * (len(suffixes) > _SUFFIXES_NAMED)
            self.notes.append(f"{self.root}: note: {len(others)} of its files are not taken as images ({named})")
        return [file for file in files if file in taken]

    def _files(self, folder: Path, trail: tuple[Path, ...]) -> Iterator[Path]:
        """`trail` has the folders that the search is in, without links."""
        try:
            # Hidden files are drafts, caches and macOS's resource forks, whatever their suffix.
            paths = [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        except OSError as error:
            self.errors[folder] = error
            return
        for path in paths:
            if not os.path.isdir(path):
                yield path
                continue
            real = Path(os.path.realpath(path))
            if any(each.is_relative_to(real) for each in trail):
                self.notes.append(f"{path}: note: it links to a folder that it lies in, and is not followed")
            elif trail[0].is_relative_to(self.output) or not real.is_relative_to(self.output):
                yield from self._files(path, (*trail, real))
