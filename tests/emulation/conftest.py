from dataclasses import replace

import pytest

from jitresample.model.isa import AVX512, ISAS, NEON
from jitresample.runtime import cpu

from .machine import running_on

_BEST = cpu._available()[-1]
#: The plan of AVX-512, with its masks and permutes, in portable operations that LLVM splits for this CPU.
PORTABLE_512 = replace(
    _BEST,
    name="portable512",
    lowering="portable",
    **{
        fact: getattr(AVX512, fact)
        for fact in ("vector_bytes", "integer_bytes", "has_masks", "permute_sizes", "permute_sources")
    },
    has_byte_shuffle=True,
)
EMULATED = [isa for isa in ISAS if isa in (AVX512, NEON) or not cpu.can_run(isa)]


@pytest.fixture(params=[*EMULATED, PORTABLE_512], ids=lambda isa: isa.name)
def isa(request):
    return request.param


@pytest.fixture
def tasks(isa):
    """Runs the test on `isa`. Holds the tasks that the test has created so far."""
    with running_on(isa, emulated=isa is not PORTABLE_512) as created:
        yield created
