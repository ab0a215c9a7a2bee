"""Which generator emits which spec."""

from collections.abc import Callable
from typing import Any

from ..model.isa import Isa
from ..specs.abi import LauncherSpec
from ..specs.launch import Spec
from ..specs.prefilter import PrefilterSpec
from ..specs.resize.family import PrepareSpec
from ..specs.resize.kernel import ResampleSpec
from ..specs.resize.votes import VoteSpec
from ..specs.sampling.family import FitSpec
from ..specs.sampling.gradients import PositionGradientSpec, SourceGradientSpec
from ..specs.sampling.kernel import SampleSpec
from ..specs.transpose import TransposeSpec
from .lang import Function, Kernel, Value
from .launch.launcher import emit_launcher
from .prefilter import prefilter
from .resize.prepare import prepare
from .resize.separable import resample
from .resize.votes import vote
from .sampling.fit import fit
from .sampling.forward import sample
from .sampling.gradients import position_gradient
from .sampling.scatter import source_gradient
from .transpose import transpose

_KERNELS: dict[type[Spec], Callable[[Kernel, Any], Value | None]] = {
    ResampleSpec: resample,
    PrepareSpec: prepare,
    VoteSpec: vote,
    TransposeSpec: transpose,
    PrefilterSpec: prefilter,
    SampleSpec: sample,
    FitSpec: fit,
    PositionGradientSpec: position_gradient,
    SourceGradientSpec: source_gradient,
}


def generate(spec: Spec, isa: Isa) -> Function:
    if isinstance(spec, LauncherSpec):
        return emit_launcher(spec, isa)
    k = Kernel(isa)
    result = _KERNELS[type(spec)](k, spec)
    k.finish(0 if result is None else result)
    return k
