"""A JIT, ISA-specialised CPU engine for resizing and warping images, tensors and volumes.

The names in `__all__`, and the modules of `jitresample.interop`, are public. Everything else is private.
"""

from .descs.base import Primitive
from .descs.eltwise import EltwiseBackwardDesc, EltwiseDesc
from .descs.resampling import ResamplingBackwardDesc, ResamplingDesc
from .functional.resizing import reorder, resize
from .model.dtypes import DType
from .model.errors import InvalidArgument, Unsupported
from .model.memory import Layout, MemoryDesc
from .model.options import Algorithm, Coordinates, Edge, Fit, Rounding
from .model.post_ops import Binary, Eltwise, Select, Sum
from .runtime.cpu import available_isas
from .runtime.threads import get_num_threads, set_num_threads

__version__ = "0.1.0"

__all__ = [
    "Algorithm",
    "Binary",
    "Coordinates",
    "DType",
    "Edge",
    "Eltwise",
    "EltwiseBackwardDesc",
    "EltwiseDesc",
    "Fit",
    "InvalidArgument",
    "Layout",
    "MemoryDesc",
    "Primitive",
    "ResamplingBackwardDesc",
    "ResamplingDesc",
    "Rounding",
    "Select",
    "Sum",
    "Unsupported",
    "available_isas",
    "get_num_threads",
    "reorder",
    "resize",
    "set_num_threads",
]
