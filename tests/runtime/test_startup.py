"""A first result imports only what it needs, and what stands in for LLVM agrees with it."""

import ast
import inspect
import sys

import llvmlite.binding as llvm
import pytest

import jitresample as jr
from jitresample.model.isa import EXTENSIONS, GENERIC, HOST_ARCH, ISAS
from jitresample.runtime import compiler, cpu, linker
from tests.children import run
from tests.systems import forks

own_linker = pytest.mark.skipif(not linker.SERVES_HOST, reason="LLVM loads the kernels here")


def modules_after(code):
    return run([sys.executable, "-c", f"import sys, numpy, jitresample as jr\n{code}\nprint(*sys.modules)"]).split()


@own_linker
def test_a_cache_hit_imports_neither_llvm_nor_a_generator():
    code = "from jitresample.interop import opencv; x = numpy.ones((9, 9), 'u1')\n"
    code += "assert jr.resize(x, (4, 4)).sum() == opencv.resize(x, (4, 4)).sum() == 16"
    modules_after(code)
    unwanted = ("llvmlite.binding", "llvmlite.ir", "jitresample.kernels", "jitresample.descs.sampling")
    assert [name for name in modules_after(code) if name.startswith(unwanted)] == []


def test_the_command_does_not_import_llvm_to_start():
    assert "llvmlite.binding" not in modules_after("import jitresample.cli")


@forks
def test_a_forked_worker_has_nothing_left_to_import():
    loaded = modules_after("import os; os.fork() or os._exit(0); os.wait()")
    assert {"jitresample.kernels.generators", "jitresample.functional.resizing"} <= set(loaded)


def test_type_checkers_see_the_names_that_programs_get():
    nodes = ast.walk(ast.parse(inspect.getsource(jr)))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.level]
    declared = {(f".{node.module}", alias.name) for node in imports for alias in node.names if not alias.asname}
    assert declared == {(module, name) for module, names in jr._NAMES_BY_MODULE.items() for name in names}
    assert sorted(getattr(jr, name).__name__ for _, name in declared) == sorted(jr.__all__)
    assert not hasattr(jr, "rescale")


@pytest.mark.skipif(HOST_ARCH != "x86_64", reason="LLVM reads the features of few other CPUs")
def test_the_cpu_is_read_as_llvm_reads_it():
    used = {feature for isa in ISAS for feature in isa.features} | {feature for _, feature, _ in EXTENSIONS}
    assert cpu.host_features() & used == {name for name, has in llvm.get_host_cpu_features().items() if has} & used


@own_linker
def test_the_linker_refuses_code_that_imports_a_symbol():
    module = llvm.parse_assembly("declare void @f()\ndefine void @kernel() { call void @f()\nret void }")
    with pytest.raises(RuntimeError, match="imports a symbol"):
        linker.load(compiler._target_machine(GENERIC).emit_object(module))
