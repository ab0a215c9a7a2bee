"""A thread's pending stores, float mode and spinning. These go by architecture, since the launcher has no ISA."""

from ...model.dtypes import DType
from .control import Function
from .values import Value


def store_fence(k: Function) -> None:
    """Other threads see every earlier store, streamed ones too, before any later one."""
    if k.isa.arch == "x86_64":
        # LLVM's own fence may become a locked instruction, which need not order streamed stores.
        k.effect("llvm.x86.sse.sfence")
    else:
        k.builder.fence("seq_cst")


def pause(k: Function) -> None:
    """Idles for some tens of nanoseconds, in a spin loop."""
    if k.isa.arch == "x86_64":
        k.effect("llvm.x86.sse2.pause")
    elif k.isa.arch == "aarch64":
        # `yield` takes no time on most cores; a flush of the pipeline is the usual stand-in.
        full_system = k.constant(15, DType.S32)
        k.effect("llvm.aarch64.isb", full_system)


def float_mode(k: Function) -> Value:
    """How this thread rounds and whether it flushes denormals: MXCSR or FPCR. 0 on other architectures."""
    if k.isa.arch == "x86_64":
        register = k.stack_array(DType.S32, 1)
        k.effect("llvm.x86.sse.stmxcsr", register)
        return k.index(register[0])
    return k.intrinsic("llvm.aarch64.get.fpcr", k.index(0)) if k.isa.arch == "aarch64" else k.index(0)


def set_float_mode(k: Function, mode: Value) -> None:
    """LLVM may move arithmetic across this, so do the arithmetic in a function that is called afterwards."""
    if k.isa.arch == "x86_64":
        register = k.stack_array(DType.S32, 1)
        register[0] = mode.cast(DType.S32)
        k.effect("llvm.x86.sse.ldmxcsr", register)
    elif k.isa.arch == "aarch64":
        k.effect("llvm.aarch64.set.fpcr", mode)
