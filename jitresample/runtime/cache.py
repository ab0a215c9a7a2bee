"""The kernels of this process. Each is compiled or read from disk once."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..model.isa import Isa
from ..specs.launch import Spec
from . import compiler, disk
from .shield import shielded


class LoadedKernel(NamedTuple):
    address: int
    argument_names: tuple[str, ...]
    #: "disk" or "compiled".
    origin: str


_loaded: dict[tuple[Spec, Isa], LoadedKernel] = {}


def kernel(spec: Spec, isa: Isa) -> LoadedKernel:
    return _loaded.get((spec, isa)) or shielded(partial(_load, spec, isa))


def _load(spec: Spec, isa: Isa) -> LoadedKernel:
    if (spec, isa) not in _loaded:
        key = disk.key_of(spec, isa)
        code, origin = disk.read(key), "disk"
        if code is None:
            code, origin = compiler.compile_object(spec, isa), "compiled"
            disk.write(key, code)
        _loaded[spec, isa] = LoadedKernel(compiler.load(code.image), code.argument_names, origin)
    return _loaded[spec, isa]


def origins() -> Counter[str]:
    """How many kernels this process has compiled, and how many it has read from disk."""
    return Counter(each.origin for each in list(_loaded.values()))


def text_of(render: Callable[[Spec, Isa], str], specs: list[Spec], isa: Isa) -> str:
    """`compiler.llvm_ir` or `compiler.assembly` of each distinct spec."""
    return "\n".join([shielded(partial(render, spec, isa)) for spec in dict.fromkeys(specs)])
