"""Finds and loads oneDNN 3, which must come before NumPy: it needs a newer libstdc++ than NumPy loads."""

import ctypes
import functools
import os
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
INSTALL = "micromamba create -p ./.onednn -c conda-forge onednn"


def find():
    """The library's path under ONEDNN_PREFIX, else the checkout's `.onednn`, else CONDA_PREFIX; or None."""
    prefixes = [os.environ.get("ONEDNN_PREFIX"), CHECKOUT / ".onednn", os.environ.get("CONDA_PREFIX")]
    names = ["libdnnl.so.3", "libdnnl.3.dylib"]
    paths = (Path(prefix, "lib", name) for prefix in prefixes if prefix for name in names)
    return next((path for path in paths if path.exists()), None)


@functools.cache
def load():
    path = find()
    if path is None:
        raise ImportError(f"oneDNN is not installed; run `{INSTALL}` or set ONEDNN_PREFIX")
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(f"oneDNN does not load (it must be loaded before NumPy): {error}") from error


def version():
    query = load().dnnl_version
    query.restype = ctypes.POINTER(ctypes.c_int * 3)
    return ".".join(map(str, query().contents))
