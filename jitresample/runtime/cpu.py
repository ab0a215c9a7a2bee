"""Which instruction sets this CPU has, and which one to use."""

import os
from contextlib import suppress
from functools import cache

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found, unused-ignore]

from ..model.errors import InvalidArgument
from ..model.isa import HOST_ARCH, ISAS, Isa, extended, parse_isa
from ..model.machine import Machine
from ..model.parsing import invalid
from .environment import ISA_VARIABLE, isa_setting
from .shield import shielded

# Where NumPy's name for a feature is not LLVM's in capitals.
_LLVM_NAMES = {"SSE41": "sse4.1", "SSE42": "sse4.2", "FMA3": "fma"}
# The first level has two caches.
_THIRD_LEVEL = "/sys/devices/system/cpu/cpu0/cache/index3/size"


@cache
def host_features() -> frozenset[str]:
    """The features that both the CPU and the operating system support, by LLVM's names.

    NumPy has read them already, whereas asking LLVM means importing it.
    """
    return frozenset(_LLVM_NAMES.get(name, name.lower()) for name, present in __cpu_features__.items() if present)


@cache
def last_cache_bytes() -> int:
    """The size of the third level, where Linux tells it, and otherwise 0."""
    with suppress(OSError, ValueError), open(_THIRD_LEVEL, "rb") as file:
        return int(file.read().removesuffix(b"K\n")) * 1024
    return 0


def cpu_name() -> str:
    def read() -> str:
        import llvmlite.binding as llvm

        return str(llvm.get_host_cpu_name())

    return shielded(read)


def can_run(isa: Isa) -> bool:
    return isa.arch == HOST_ARCH and host_features().issuperset(isa.features)


@cache
def _available() -> tuple[Isa, ...]:
    return tuple([extended(isa, host_features()) for isa in ISAS if can_run(isa)])


def _named(name: str, given: object) -> Isa:
    """A name stands for the ISA with the extensions that this CPU has."""
    isa = parse_isa(name, given)
    return isa if isa is given else next((each for each in _available() if each.name == isa.name), isa)


def available_isas() -> list[str]:
    """The names of the instruction sets that this CPU can run, with the best last."""
    return [isa.name for isa in _available()]


def choose_isa(given: object, *, to_run: bool = True) -> Isa:
    """The ISA that `given` names, else the one that the environment names, else the best."""
    name = "isa"
    if given is None:
        name, given = ISA_VARIABLE, isa_setting() and os.environ.get(ISA_VARIABLE, "").strip()
        if not given:
            return _available()[-1]
    if not to_run:
        return _named(name, given)
    with suppress(InvalidArgument):
        if can_run(isa := _named(name, given)):
            return isa
    raise invalid(name, given, "an ISA that this CPU has: " + ", ".join(available_isas()))


@cache
def machine_of(isa: Isa) -> Machine:
    nbytes = last_cache_bytes()
    return Machine(isa).with_cache(nbytes) if nbytes else Machine(isa)


def choose_machine(isa: object = None, *, to_run: bool = True) -> Machine:
    return machine_of(choose_isa(isa, to_run=to_run))
