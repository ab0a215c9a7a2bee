"""What a spec makes its generator emit, as a set that tests can cover."""

import dataclasses
from enum import Enum


def traits(value, path=""):
    """Each (path, choice) of a spec: classes, enum members and flags. A number is 0, 1, or 2 for more."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_asdict"):
        fields = (value._asdict() if hasattr(value, "_asdict") else vars(value)).items()
        inner = [traits(item, f"{path}.{name}".lstrip(".")) for name, item in fields]
        return {(path, type(value))}.union(*inner)
    if isinstance(value, tuple):
        return set().union(*[traits(item, path) for item in value])
    is_number = isinstance(value, int) and not isinstance(value, Enum)
    return {(path, min(value, 2) if is_number else value)}


def choices(tasks, path):
    """The choices that `tasks` have made at `path`."""
    return {choice for task in tasks for where, choice in traits(task.spec) if where == path}


def covering(cases, traits_of):
    """Few of `cases` that together have every trait that any of them has."""
    remaining, chosen = [(case, traits_of(case)) for case in cases], []
    while remaining:
        case, covered = max(remaining, key=lambda each: len(each[1]))
        chosen.append(case)
        remaining = [(other, rest) for other, own in remaining if (rest := own - covered)]
    return chosen
