"""What generated code owes to Windows and macOS."""

import ctypes
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import llvmlite.binding as llvm
import pytest

import jitresample as jr
from jitresample.kernels.lang import Kernel
from jitresample.model.dtypes import DType
from jitresample.model.isa import GENERIC, HOST_ARCH
from jitresample.runtime import cache, compiler, linker
from tests.children import in_child, python_calling, run
from tests.problems import Problem
from tests.systems import needs_linux

MACH_O = b"\xcf\xfa\xed\xfe"
_PR_SET_MDWE, _PR_GET_MDWE, _REFUSE_EXEC_GAIN = 65, 66, 1


def test_a_frame_of_many_pages_runs_on_a_new_thread(monkeypatch):
    """Windows grows a stack a page at a time, so there the code has to touch each in turn."""
    k, words = Kernel(GENERIC), 2**14
    frame = k.stack_array(DType.S64, words)
    for index in k.loop(0, k.end):
        frame[index] = index * 3
    k.finish(frame[k.begin])
    monkeypatch.setattr(compiler, "generate", lambda *_: k)
    assert bool(re.search(r"call.*chkstk", compiler.assembly(None, GENERIC))) == (sys.platform == "win32")
    kernel = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(cache._link(compiler.compile_object(None, GENERIC)))
    with ThreadPoolExecutor(1) as another:
        assert another.submit(kernel, 0, 0, 1000, words, 0).result() == 3000


@pytest.mark.skipif(HOST_ARCH != "x86_64", reason="is about x86-64")
def test_a_kernel_for_windows_restores_the_vector_registers_that_belong_to_its_caller(monkeypatch):
    monkeypatch.setattr(llvm, "get_process_triple", lambda: "x86_64-pc-windows-msvc")
    monkeypatch.setattr(compiler, "_target_machine", compiler._new_target_machine)
    code = jr.EltwiseDesc(jr.MemoryDesc((1, 1, 640)), "gelu_erf").assembly("avx2")
    used = {int(each) for each in re.findall(r"%[xy]mm(\d+)", code)} & {*range(6, 16)}
    slot, register = r"(-?\d*\(%r[sb]p\))", r"%xmm(\d+)"
    saved = set(re.findall(rf"vmov\w+\s+{register}, {slot}", code))
    restored = {each[::-1] for each in re.findall(rf"vmov\w+\s+{slot}, {register}", code)}
    assert used
    assert used <= {int(number) for number, _ in saved & restored}


def _with_the_objects_of_macos(count):
    arch = {"aarch64": "arm64"}.get(HOST_ARCH, HOST_ARCH)
    llvm.get_process_triple, linker.SERVES_HOST = lambda: f"{arch}-apple-darwin24.0.0", False
    with mock.patch.object(compiler, "load", wraps=compiler.load) as load:
        for seed in range(count):
            replace(Problem.draw(seed), isa=None, threads=2).check()
        memory = jr.MemoryDesc((1, 8, 300, 300))
        ones = memory.empty()
        ones[...] = 1
        assert not jr.EltwiseDesc(memory, "log").create(threads=2).execute(ones, ones).any()
    assert {call.args[0][:4] for call in load.call_args_list} == {MACH_O}


@needs_linux
@pytest.mark.slow
def test_the_mach_o_objects_of_macos_load_and_run():
    """LLVM's loader takes that format on any system, and kernels pass only words, which macOS passes as Linux does."""
    run(python_calling(_with_the_objects_of_macos, 3), env={"JITRESAMPLE_CACHE_DIR": "off"})


def _may_refuse_new_code():
    return sys.platform == "linux" and ctypes.CDLL(None).prctl(_PR_GET_MDWE, 0, 0, 0, 0) == 0


@pytest.mark.skipif(not _may_refuse_new_code(), reason="needs Linux 6.3, where a process can forgo new code")
@pytest.mark.parametrize("own_linker", sorted({False, linker.SERVES_HOST}))
@in_child
def test_a_system_that_lets_no_new_code_run_gives_an_error(own_linker):
    """So does the hardened runtime of macOS, to a program that lacks the entitlement."""
    linker.SERVES_HOST = own_linker
    assert ctypes.CDLL(None).prctl(_PR_SET_MDWE, _REFUSE_EXEC_GAIN, 0, 0, 0) == 0
    with pytest.raises(OSError, match=r"executable memory|does not let a kernel's code run"):
        jr.resize(b"ab", [3])
