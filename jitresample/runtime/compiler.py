"""From a spec to verified LLVM IR, to object code, to an address in this process.

Call what uses LLVM through `shield.shielded`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ..kernels.generators import generate
from ..kernels.lang import Kernel
from ..model.isa import GENERIC, HOST_ARCH, Isa
from ..specs.launch import Spec

# Windows grows a stack a page at a time, so a large frame first calls this with its size in rax. It may change only r10
# and r11. Each object has its own, because llvmlite's loader aborts on a call to the system's.
_STACK_PROBE = """
    __chkstk:
    ___chkstk_ms:
        leaq 8(%rsp), %r10
        movq %r10, %r11
        subq %rax, %r11
    1:  subq $4096, %r10
        cmpq %r11, %r10
        cmovbq %r11, %r10
        testb %al, (%r10)
        cmpq %r11, %r10
        ja 1b
        retq
"""


def llvm_version() -> str:
    return ".".join(map(str, llvm.llvm_version_info))


def triple(isa: Isa) -> str:
    if isa.arch != HOST_ARCH:
        return f"{isa.arch}-unknown-linux-gnu"
    host = str(llvm.get_process_triple())
    # LLVM's loader aborts on some COFF objects. The suffix changes the format and keeps the calling convention.
    return f"{host}-elf" if "-windows-" in host else host


def _new_target_machine(isa: Isa) -> Any:
    if isa.arch == HOST_ARCH:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    # Without this hint, LLVM splits a dot product into a multiplication and an addition.
    features = [*isa.features, *["fast-dpwssd"] * isa.has_dot_product]
    # A CPU's name would imply features that a virtual machine may have masked.
    return llvm.Target.from_triple(triple(isa)).create_target_machine(
        cpu="generic", features=",".join(f"+{name}" for name in features), reloc="pic", codemodel="small"
    )


_target_machine = cache(_new_target_machine)


@contextmanager
def _optimised(spec: Spec, isa: Isa) -> Iterator[Any]:
    function, machine = generate(spec, isa), _target_machine(isa)
    function.module.triple, function.module.data_layout = machine.triple, str(machine.target_data)
    text = str(function.module)
    if isa.arch == "x86_64" and "-windows-" in machine.triple:
        text += f'\nmodule asm "{_STACK_PROBE}"'
    # A module must be freed before its context, and the garbage collector keeps no order.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        _tidy(module, machine)
        yield module


def _tidy(module: Any, machine: Any) -> None:
    """Kernels arrive vectorised and unrolled, so only the passes that tidy up repay their time."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_new_gvn_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def llvm_ir(spec: Spec, isa: Isa) -> str:
    with _optimised(spec, isa) as module:
        return str(module)


def assembly(spec: Spec, isa: Isa) -> str:
    with _optimised(spec, isa) as module:
        return str(_target_machine(isa).emit_assembly(module))


def compile_object(spec: Spec, isa: Isa) -> bytes:
    with _optimised(spec, isa) as module:
        return bytes(_target_machine(isa).emit_object(module))


def load(image: bytes) -> int:
    """Links object code into this process and returns its entry. It stays: a worker may be running it.

    Code reaches its constants by 32-bit offsets, so they must lie close. llvmlite's memory manager (`use_lmm`) puts
    all sections of an object in one mapping, on every system. Each object gets an engine, as all have one entry name.
    """
    # The engine ignores a refusal to make its pages executable, such as that of macOS's hardened runtime.
    llvm.check_jit_execution()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_target_machine(GENERIC), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(image))
    engine.finalize_object()
    address = int(engine.get_function_address(Kernel.ENTRY))
    engine.detach()
    return address
