"""The IR replay tells a change from no change."""

import shutil

import pytest

from tests import replay
from tests.children import CHECKOUT

# Changes the code of one ISA, through nothing but a public method.
_CHANGE = """
EltwiseDesc = __getattr__("EltwiseDesc")
_llvm_ir = EltwiseDesc.llvm_ir
EltwiseDesc.llvm_ir = lambda desc, isa: _llvm_ir(desc, isa).replace("fmul", "fadd" if isa == "neon" else "fmul")
"""


@pytest.mark.slow
def test_only_the_problem_whose_code_changed_is_reported(tmp_path):
    package = shutil.copytree(CHECKOUT / "jitresample", tmp_path / "jitresample")
    with (package / "__init__.py").open("a") as file:
        file.write(_CHANGE)
    same, changed = (
        f"jr.EltwiseDesc(jr.MemoryDesc((1, 1, 99)), 'square').llvm_ir({isa!r})" for isa in ("avx2", "neon")
    )
    found = replay.differences(tmp_path, CHECKOUT, [same, changed])
    assert list(found) == [changed]
    assert {line[0] for line in found[changed].splitlines() if "fadd" in line} == {"-"}
    assert {line[0] for line in found[changed].splitlines() if "fmul" in line} == {"+"}
