"""A JIT, ISA-specialised CPU engine for resizing and warping images, tensors and volumes.

The names in `__all__`, and the modules of `jitresample.interop`, are public. Everything else is private.
"""

import os as _os
import typing as _typing
from importlib import import_module as _import_module

# Its fork handlers must exist before the one below runs.
from .runtime import shield as _shield  # noqa: F401

if _typing.TYPE_CHECKING:
    from .descs.base import Primitive
    from .descs.eltwise import EltwiseBackwardDesc, EltwiseDesc
    from .descs.resampling import ResamplingBackwardDesc, ResamplingDesc
    from .descs.sampling import GridSampleDesc, RemapDesc, SamplingBackwardDesc, WarpDesc
    from .functional.cropping import crops
    from .functional.decoded import Yuv
    from .functional.preprocessing import placement, preprocess
    from .functional.resizing import reorder, resize
    from .functional.sampling import grid_sample, remap, warp
    from .model.borders import Border, Padding
    from .model.dtypes import DType
    from .model.errors import InvalidArgument, Unsupported
    from .model.fitting import Placement
    from .model.memory import Layout, MemoryDesc
    from .model.options import Algorithm, Coordinates, Edge, Fit, Rounding
    from .model.post_ops import Binary, Eltwise, Select, Sum
    from .runtime.cpu import available_isas
    from .runtime.threads import get_num_threads, set_num_threads

__version__ = "0.1.0"

__all__ = [
    "Algorithm",
    "Binary",
    "Border",
    "Coordinates",
    "DType",
    "Edge",
    "Eltwise",
    "EltwiseBackwardDesc",
    "EltwiseDesc",
    "Fit",
    "GridSampleDesc",
    "InvalidArgument",
    "Layout",
    "MemoryDesc",
    "Padding",
    "Placement",
    "Primitive",
    "RemapDesc",
    "ResamplingBackwardDesc",
    "ResamplingDesc",
    "Rounding",
    "SamplingBackwardDesc",
    "Select",
    "Sum",
    "Unsupported",
    "WarpDesc",
    "Yuv",
    "available_isas",
    "crops",
    "get_num_threads",
    "grid_sample",
    "placement",
    "preprocess",
    "remap",
    "reorder",
    "resize",
    "set_num_threads",
    "warp",
]

# A name is imported on its first use, so that a program pays only for what it calls.
_NAMES_BY_MODULE = {
    ".descs.base": ["Primitive"],
    ".descs.eltwise": ["EltwiseBackwardDesc", "EltwiseDesc"],
    ".descs.resampling": ["ResamplingBackwardDesc", "ResamplingDesc"],
    ".descs.sampling": ["GridSampleDesc", "RemapDesc", "SamplingBackwardDesc", "WarpDesc"],
    ".functional.cropping": ["crops"],
    ".functional.decoded": ["Yuv"],
    ".functional.preprocessing": ["placement", "preprocess"],
    ".functional.resizing": ["reorder", "resize"],
    ".functional.sampling": ["grid_sample", "remap", "warp"],
    ".model.borders": ["Border", "Padding"],
    ".model.dtypes": ["DType"],
    ".model.errors": ["InvalidArgument", "Unsupported"],
    ".model.fitting": ["Placement"],
    ".model.memory": ["Layout", "MemoryDesc"],
    ".model.options": ["Algorithm", "Coordinates", "Edge", "Fit", "Rounding"],
    ".model.post_ops": ["Binary", "Eltwise", "Select", "Sum"],
    ".runtime.cpu": ["available_isas"],
    ".runtime.threads": ["get_num_threads", "set_num_threads"],
}

if not _typing.TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return globals().setdefault(name, getattr(_import_module(module, __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _import_everything() -> None:
    """Before a fork: or each child would import it again, or wait for ever for an import that a thread had begun."""
    on_demand = ".runtime.compiler", ".pd.explain", ".pd.resize.vote_members", ".functional.coefficients"
    for module in (*_NAMES_BY_MODULE, *on_demand):
        _import_module(module, __name__)


if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(before=_import_everything)
