"""What generated code owes to the CPU and the system: fences, float modes and an object format that loads."""

import ctypes
import ctypes.util
import platform
from contextlib import contextmanager

import llvmlite.binding as llvm
import numpy as np
import pytest

import jitresample as jr
from jitresample.model.isa import GENERIC, HOST_ARCH
from jitresample.runtime import compiler
from tests.children import in_child
from tests.running import spec

# The byte in glibc's `fenv_t` where MXCSR or FPCR starts, and the register's bits for each mode.
CONTROL_REGISTER = {
    "x86_64": (28, {"flush": 0x8040, "upward": 0x4000, "toward zero": 0x6000}),
    "aarch64": (0, {"flush": 1 << 24, "upward": 1 << 22, "toward zero": 3 << 22}),
}
sets_float_mode = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or HOST_ARCH not in CONTROL_REGISTER, reason="knows only glibc's fenv_t"
)


@contextmanager
def float_mode(name):
    libm, usual = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    changed, (offset, bits) = type(usual)(*usual), CONTROL_REGISTER[HOST_ARCH]
    changed[offset // 4] |= bits[name]
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(usual)


@sets_float_mode
@pytest.mark.parametrize(("mode", "scale"), [("flush", 1e-39), ("upward", 1), ("toward zero", 1)])
def test_workers_take_the_callers_float_mode_and_drop_it_again(mode, scale):
    x = (scale * np.random.default_rng(0).random((1, 1, 500, 500))).astype(np.float32)
    desc = jr.ResamplingDesc(jr.MemoryDesc(x.shape), jr.MemoryDesc((1, 1, 900, 900)))
    alone, shared = desc.create(threads=1), desc.create(threads=4)

    def bits():
        """Workers may miss a call, so there are many."""
        return {primitive.execute(x, desc.dst.empty()).tobytes() for primitive in [alone, *[shared] * 12]}

    before = bits()
    with float_mode(mode):
        during = bits()
    assert (len(before), len(during), len(before | during | bits())) == (1, 1, 2)


@sets_float_mode
@in_child
def test_the_callers_rounding_mode_does_not_shape_a_kernel():
    desc = jr.EltwiseDesc(jr.MemoryDesc((1, 1, 64)), "log")
    usual = desc.llvm_ir()
    with float_mode("upward"):
        assert desc.llvm_ir() == usual


@pytest.mark.parametrize("isa", ["sse41", "avx2", "avx512"])
def test_streamed_stores_are_fenced(isa):
    desc = jr.ResamplingDesc(jr.MemoryDesc((8, 8, 1024, 1024)), factors=2)
    code = desc.assembly(isa)
    assert "movnt" in code
    assert "sfence" in code


@pytest.mark.parametrize("system", ["pc-windows-msvc", "w64-windows-gnu"])
def test_windows_gets_elf_objects_with_its_own_calling_convention(system, monkeypatch):
    monkeypatch.setattr(llvm, "get_process_triple", lambda: f"{HOST_ARCH}-{system}")
    monkeypatch.setattr(compiler, "_target_machine", compiler._target_machine.__wrapped__)
    kernel = spec(jr.EltwiseDesc(jr.MemoryDesc((1, 1, 64)), "log"), "generic")
    assert compiler.compile_object(kernel, GENERIC).startswith(b"\x7fELF")
    assert "-windows-" in compiler.llvm_ir(kernel, GENERIC)
