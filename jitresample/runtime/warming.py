"""What a process does besides its work under `jitresample warmup`, which tells it and its children by a variable."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from ..model.isa import Isa, extended, parse_isa
from ..model.machine import Machine
from ..specs.launch import Plan, Spec
from . import cache, disk
from .shield import shielded

_VARIABLE = "_JITRESAMPLE_WARMUP"

_stored: set[tuple[Spec, Isa]] = set()


def environment(isas: Iterable[Isa]) -> dict[str, str]:
    """What makes a process store kernels for these ISAs. Its CPU need not run them."""
    return {_VARIABLE: " ".join(["+".join([isa.name, *isa.features]) for isa in isas])}


def is_on() -> bool:
    return _VARIABLE in os.environ


def machines(running: Machine) -> list[Machine]:
    """Those to store for, which is none outside a warm-up. They include `running`, as a call may name its own ISA."""
    wanted = [each.split("+") for each in os.environ.get(_VARIABLE, "").split()]
    others = [running._replace(isa=extended(parse_isa(_VARIABLE, name), features)) for name, *features in wanted]
    return [running, *(each for each in others if each != running)] if others else []


def store_plan(plan: Callable[[Machine], Plan], running: Machine) -> None:
    for machine in machines(running):
        store([task.spec for task in plan(machine).tasks], machine.isa)


def store(specs: Iterable[Spec], isa: Isa) -> None:
    """Puts kernels on disk for good, and loads none."""
    for spec in specs:
        if (spec, isa) not in _stored:
            shielded(partial(_store, spec, isa))
            _stored.add((spec, isa))


def _store(spec: Spec, isa: Isa) -> None:
    disk.pin(disk.key_of(spec, isa))
    cache.object_code(spec, isa)
