"""A JIT, ISA-specialised CPU engine for resizing and warping images, tensors and volumes.

The names in `__all__`, and the modules of `jitresample.interop`, are public. Everything else is private.
"""

from .descs.base import Primitive
from .descs.eltwise import EltwiseBackwardDesc, EltwiseDesc
from .descs.resampling import ResamplingBackwardDesc, ResamplingDesc
from .descs.sampling import GridSampleDesc, RemapDesc, SamplingBackwardDesc, WarpDesc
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
    "available_isas",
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
