import pytest

import jitresample as jr
from jitresample.model.isa import parse_isa

*OLDER, BEST = jr.available_isas()


@pytest.fixture(params=[*(pytest.param(name, marks=pytest.mark.slow) for name in OLDER), BEST])
def isa(request):
    return parse_isa("isa", request.param)
