"""8-bit results are those that were recorded, on every ISA."""

import json

import pytest

import jitresample as jr
from tests.golden.cases import DIGESTS, GROUPS, digests

RECORDED = json.loads(DIGESTS.read_text())
ISAS = jr.available_isas()
QUICK = ["order_of_linear", "order_of_wider_filters", "photographs"]


def _case(name, isa):
    marks = [] if name in QUICK and isa == ISAS[-1] else [pytest.mark.slow]
    return pytest.param(name, isa, marks=[*marks, pytest.mark.rivals] if "torch" in name else marks)


@pytest.mark.parametrize(("name", "isa"), [_case(name, isa) for isa in ISAS for name in GROUPS | RECORDED])
def test_bytes_are_as_recorded(name, isa, monkeypatch):
    if "torch" in name:
        pytest.importorskip("torch")
    monkeypatch.setenv("JITRESAMPLE_ISA", isa)
    assert digests(name) == RECORDED[name]
