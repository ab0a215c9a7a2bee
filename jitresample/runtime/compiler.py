"""From a spec to verified LLVM IR, to object code, to an address in this process."""

import itertools
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from ..kernels.generators import generate
from ..kernels.lang import Kernel
from ..model.isa import HOST_ARCH, Isa
from ..model.specs import Spec


class ObjectCode(NamedTuple):
    image: bytes
    argument_names: tuple[str, ...]


def llvm_version() -> str:
    return ".".join(map(str, llvm.llvm_version_info))


def triple(isa: Isa) -> str:
    return str(llvm.get_process_triple()) if isa.arch == HOST_ARCH else f"{isa.arch}-unknown-linux-gnu"


@cache
def _target_machine(isa: Isa) -> Any:
    if isa.arch == HOST_ARCH:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    # A CPU's name would imply features that a virtual machine may have masked.
    return llvm.Target.from_triple(triple(isa)).create_target_machine(
        cpu="generic", features=",".join(f"+{name}" for name in isa.features), reloc="pic", codemodel="small"
    )


def _optimised(spec: Spec, isa: Isa) -> tuple[Any, tuple[str, ...]]:
    function, machine = generate(spec, isa), _target_machine(isa)
    function.module.triple, function.module.data_layout = machine.triple, str(machine.target_data)
    module = llvm.parse_assembly(str(function.module), llvm.create_context())
    module.verify()
    # Kernels arrive vectorised and unrolled, so only the passes that tidy up repay their time.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_new_gvn_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module, function.argument_names if isinstance(function, Kernel) else ()


def llvm_ir(spec: Spec, isa: Isa) -> str:
    return str(_optimised(spec, isa)[0])


def assembly(spec: Spec, isa: Isa) -> str:
    return str(_target_machine(isa).emit_assembly(_optimised(spec, isa)[0]))


def compile_object(spec: Spec, isa: Isa) -> ObjectCode:
    module, argument_names = _optimised(spec, isa)
    return ObjectCode(_target_machine(isa).emit_object(module), argument_names)


@cache
def _jit() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler()


_library_numbers = itertools.count()


def load(image: bytes) -> int:
    """Links object code into this process and returns its entry. It stays: a worker may be running it."""
    builder = llvm.JITLibraryBuilder().add_object_img(image).export_symbol(Kernel.ENTRY)
    library = builder.link(_jit(), f"kernel{next(_library_numbers)}")
    library.detach()
    return int(library[Kernel.ENTRY])
