"""Private records that are quick to define. `dataclass` compiles each method at import, which slows every start-up."""

from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True)
def frozen(cls: _Class) -> _Class:
    """As `dataclass(frozen=True)`, for fields with plain defaults. Subclasses must use it too."""
    # Without a docstring, `dataclass` takes the time to write one.
    cls.__doc__ = cls.__doc__ or cls.__name__
    record: Any = dataclass(init=False, repr=False, eq=False)(cls)
    names = [field.name for field in fields(record)]
    defaults = {field.name: field.default for field in fields(record) if field.default is not MISSING}
    identity, wanted = attrgetter("__class__", *names), set(names)

    def initialise(self: object, *positional: object, **named: object) -> None:
        given = dict(zip(names, positional, strict=False), **named)
        values = defaults | given
        if values.keys() != wanted or len(given) != len(positional) + len(named):
            raise TypeError(f"{cls.__name__} takes {names}; got {len(positional)} arguments and {list(named)}")
        self.__dict__.update(values)

    def equals(self: object, other: object) -> Any:
        return identity(self) == identity(other) if type(self) is type(other) else NotImplemented

    def show(self: object) -> str:
        return f"{type(self).__qualname__}({', '.join([f'{name}={getattr(self, name)!r}' for name in names])})"

    methods = {"__init__": initialise, "__eq__": equals, "__hash__": lambda self: hash(identity(self))}
    for name, method in (methods | {"__repr__": show, "__setattr__": _refuse, "__delattr__": _refuse}).items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return cls


def _refuse(self: object, name: str, *_: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change field {name!r}")
