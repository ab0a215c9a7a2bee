"""Benchmarks against other libraries. `python -m bench --help` lists the commands."""

import contextlib
import os

from .rivals import native, onednn_library

# The reference multiplies matrices; idle BLAS workers would spin through the timings that follow.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# These need conda's libstdc++, so they must precede NumPy. A failure is reported when they are asked to run.
with contextlib.suppress(ImportError):
    onednn_library.load()
with contextlib.suppress(ImportError):
    native.load("zimg")
