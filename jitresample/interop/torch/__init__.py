"""`interpolate` and `grid_sample` of `torch.nn.functional` for CPU tensors, and `patch` to have PyTorch call them."""

import torch

from .functions import grid_sample, interpolate
from .patching import Detours, Patch
from .routes import route_grid_sample, route_interpolate

__all__ = ["grid_sample", "interpolate", "patch"]

_DETOURS = Detours(torch.nn.functional, {"interpolate": route_interpolate, "grid_sample": route_grid_sample})


def patch() -> Patch:
    """Routes `F.interpolate` and `F.grid_sample` here, in all threads. What is not offered goes to PyTorch's own.

    The result has `undo()`, and is a context manager. Patches may overlap, and the last to end restores PyTorch.
    """
    return Patch(_DETOURS)
