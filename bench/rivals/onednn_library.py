"""Finds and loads oneDNN 3, which must come before NumPy: it needs a newer libstdc++ than NumPy loads."""

import ctypes
import functools

from .native import in_prefix

INSTALL = "micromamba create -p ./.onednn -c conda-forge onednn"


def find():
    return in_prefix("libdnnl.so.3", "libdnnl.3.dylib")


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
