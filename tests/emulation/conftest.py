import pytest

from jitresample.model.isa import AVX512, ISAS, NEON
from jitresample.runtime import cpu
from tests.tuning import PORTABLE_512

from .machine import running_on

EMULATED = [isa for isa in ISAS if isa in (AVX512, NEON) or not cpu.can_run(isa)]


@pytest.fixture(params=[*EMULATED, PORTABLE_512], ids=lambda isa: isa.name)
def isa(request):
    return request.param


@pytest.fixture
def tasks(isa):
    """Runs the test on `isa`. Holds the tasks that the test has created so far."""
    with running_on(isa, emulated=isa is not PORTABLE_512) as created:
        yield created
