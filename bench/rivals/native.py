"""Finds the rivals that are C libraries. It must not import NumPy, since oneDNN has to be loaded first."""

import ctypes
import ctypes.util
import functools
import os
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def in_prefix(*names):
    """A library's path under ONEDNN_PREFIX, else the checkout's `.onednn`, else CONDA_PREFIX; or None."""
    prefixes = [os.environ.get("ONEDNN_PREFIX"), CHECKOUT / ".onednn", os.environ.get("CONDA_PREFIX")]
    paths = (Path(prefix, "lib", name) for prefix in prefixes if prefix for name in names)
    return next((path for path in paths if path.exists()), None)


@functools.cache
def load(name):
    """From a conda prefix, or else from the system."""
    path = in_prefix(f"lib{name}.so", f"lib{name}.dylib") or ctypes.util.find_library(name)
    if path is None:
        raise ImportError(f"lib{name} is not installed")
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(f"lib{name} does not load: {error}") from error
