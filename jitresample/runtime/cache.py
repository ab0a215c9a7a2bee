"""The kernels of this process. Each is compiled or read from disk once.

`compiler` brings LLVM and every generator with it, so it is imported only where it is needed.
"""

from collections import Counter
from functools import partial
from typing import Literal, NamedTuple

from ..model.isa import Isa
from ..specs.launch import Spec
from . import disk, linker
from .shield import shielded


class LoadedKernel(NamedTuple):
    address: int
    #: "disk" or "compiled".
    origin: str


_loaded: dict[tuple[Spec, Isa], LoadedKernel] = {}


def kernel(spec: Spec, isa: Isa) -> LoadedKernel:
    loaded = _loaded.get((spec, isa))
    if loaded is None:
        loaded = shielded(partial(_load, spec, isa))
        disk.warn_of_refusal()
    return loaded


def is_at_hand(spec: Spec, isa: Isa) -> bool:
    return are_at_hand([spec], isa)


def are_at_hand(specs: list[Spec], isa: Isa) -> bool:
    """Whether the kernels are unlikely to need a compile."""
    keys = [disk.key_of(spec, isa) for spec in specs if (spec, isa) not in _loaded]
    return not keys or shielded(lambda: all(map(disk.read, keys)))


def object_code(spec: Spec, isa: Isa) -> tuple[bytes, str]:
    """With its origin. Call it through `shielded`."""
    key = disk.key_of(spec, isa)
    if (code := disk.read(key)) is not None:
        return code, "disk"
    from . import compiler

    disk.write(key, code := compiler.compile_object(spec, isa))
    return code, "compiled"


def _load(spec: Spec, isa: Isa) -> LoadedKernel:
    if (spec, isa) not in _loaded:
        code, origin = object_code(spec, isa)
        _loaded[spec, isa] = LoadedKernel(_link(code), origin)
    return _loaded[spec, isa]


def _link(image: bytes) -> int:
    if linker.SERVES_HOST:
        return linker.load(image)
    from . import compiler

    return compiler.load(image)


def origins() -> Counter[str]:
    """How many kernels this process has compiled, and how many it has read from disk."""
    return Counter(each.origin for each in list(_loaded.values()))


def text_of(form: Literal["llvm_ir", "assembly"], specs: list[Spec], isa: Isa) -> str:
    """The code of each distinct spec."""

    def render(spec: Spec) -> str:
        from . import compiler

        return {"llvm_ir": compiler.llvm_ir, "assembly": compiler.assembly}[form](spec, isa)

    return "\n".join([shielded(partial(render, spec)) for spec in dict.fromkeys(specs)])
