"""Which generator emits which spec."""

from collections.abc import Callable
from typing import Any

from ..model.abi import LauncherSpec
from ..model.isa import Isa
from ..model.sampling_specs import PositionGradientSpec, SampleSpec, SourceGradientSpec
from ..model.specs import ResampleSpec, Spec
from .lang import Function, Kernel
from .launcher import emit_launcher
from .sampling.forward import sample
from .sampling.gradients import position_gradient, source_gradient
from .separable import resample

_KERNELS: dict[type[Spec], Callable[[Kernel, Any], None]] = {
    ResampleSpec: resample,
    SampleSpec: sample,
    PositionGradientSpec: position_gradient,
    SourceGradientSpec: source_gradient,
}


def generate(spec: Spec, isa: Isa) -> Function:
    if isinstance(spec, LauncherSpec):
        return emit_launcher(spec, isa)
    k = Kernel(isa)
    _KERNELS[type(spec)](k, spec)
    k.finish()
    return k
