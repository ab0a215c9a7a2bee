"""Benchmarks against other libraries. `python -m bench --help` lists the commands."""

import contextlib
import os

from .rivals import onednn_library

# The reference multiplies matrices; idle BLAS workers would spin through the timings that follow.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# This must precede any import of NumPy. A failure is reported when oneDNN is asked to run.
with contextlib.suppress(ImportError):
    onednn_library.load()
