"""The pickle format of descriptors: a version, a public class name and constructor arguments.

A pickle names nothing private but `load`, which must therefore keep its module and its name. The public classes
that pickle in the usual way set their `__module__` to the package.
"""

import dataclasses
import importlib
from enum import Enum
from typing import Any

from .errors import Unsupported

FORMAT_VERSION = 1
#: Marks a field that came after the format. If None or False it is left out, so earlier releases read the rest.
OPTIONAL = {"optional": True}


class Stored:
    """Base of the public frozen dataclasses, whose fields are their constructor's arguments."""

    def _set(self, **fields: object) -> None:
        self.__dict__.update(fields)

    def __reduce__(self) -> tuple[Any, ...]:
        every = dataclasses.fields(self)  # type: ignore[arg-type]
        values = {each: getattr(self, each.name) for each in every}
        fields = {
            each.name: value
            for each, value in values.items()
            if not (each.metadata and (value is None or value is False))
        }
        plain = {name: value.value if isinstance(value, Enum) else value for name, value in fields.items()}
        return load, (FORMAT_VERSION, type(self).__name__, plain)


def check_version(version: int, class_name: str) -> None:
    if version > FORMAT_VERSION:
        raise Unsupported(
            f"this {class_name} was stored in format {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade jitresample"
        )


def load(version: int, class_name: str, arguments: dict[str, Any]) -> object:
    check_version(version, class_name)
    return getattr(importlib.import_module("jitresample"), class_name)(**arguments)
