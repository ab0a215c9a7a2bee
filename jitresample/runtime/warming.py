"""What a process does besides its work under `jitresample warmup`, which tells it and its children by a variable."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from ..model.isa import Isa, parse_isa
from ..model.machine import Machine
from ..specs.launch import Plan, Spec
from . import cache, disk
from .cpu import machine_of
from .shield import shielded

#: The names of the ISAs to store kernels for.
VARIABLE = "_JITRESAMPLE_WARMUP"

_stored: set[tuple[Spec, Isa]] = set()


def machines() -> list[Machine]:
    """None outside a warm-up. This CPU need not run them."""
    return [machine_of(parse_isa(VARIABLE, name)) for name in os.environ.get(VARIABLE, "").split()]


def store_plan(plan: Callable[[Machine], Plan], running: Machine) -> None:
    """Stores a job's kernels for each machine. `running` is one of them, as a call may name its own ISA."""
    if others := machines():
        for machine in dict.fromkeys([running, *others]):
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
