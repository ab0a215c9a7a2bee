import pytest

import jitresample as jr
from jitresample.runtime.cpu import choose_isa

*OLDER, BEST = jr.available_isas()


@pytest.fixture(params=[*(pytest.param(name, marks=pytest.mark.slow) for name in OLDER), BEST])
def isa(request):
    return choose_isa(request.param)
