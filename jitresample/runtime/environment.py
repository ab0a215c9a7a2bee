"""The environment variables that every call looks at."""

import os
from collections.abc import Callable
from functools import partial

ISA_VARIABLE = "JITRESAMPLE_ISA"
VERBOSE_VARIABLE = "JITRESAMPLE_VERBOSE"


def _raw_reader(name: str) -> Callable[[], object]:
    """Reads the dict behind `os.environ` where there is one: `os.environ.get` takes half as long as a small resize."""
    if hasattr(os.environ, "_data"):
        return partial(os.environ._data.get, os.environ.encodekey(name))
    return partial(os.environ.get, name)


#: Each gives its variable's value in some hashable form, or None.
isa_setting = _raw_reader(ISA_VARIABLE)
verbose_setting = _raw_reader(VERBOSE_VARIABLE)
