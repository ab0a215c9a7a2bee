"""Which generator emits which spec."""

from collections.abc import Callable
from typing import Any

from ..model.abi import LauncherSpec
from ..model.isa import Isa
from ..model.specs import ResampleSpec, Spec
from .lang import Function, Kernel
from .launcher import emit_launcher
from .separable import resample

_KERNELS: dict[type[Spec], Callable[[Kernel, Any], None]] = {
    ResampleSpec: resample,
}


def generate(spec: Spec, isa: Isa) -> Function:
    if isinstance(spec, LauncherSpec):
        return emit_launcher(spec, isa)
    k = Kernel(isa)
    _KERNELS[type(spec)](k, spec)
    k.finish()
    return k
