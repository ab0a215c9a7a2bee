"""What the generated code is made of, and that the emulators would notice a fault."""

import re
from dataclasses import replace

import numpy as np
import pytest

import jitresample as jr
from jitresample.model.isa import AVX512, GENERIC, NEON
from jitresample.runtime import compiler
from jitresample.specs.abi import LauncherSpec
from tests.guards import guarded_copy
from tests.running import plan

from .machine import emulate
from .toolchain import link, linked_kernel


def between(kind, dtype, channels, src_size, dst_size, *arguments, out=(), **options):
    src = jr.MemoryDesc((1, channels, *src_size), dtype, "nspc")
    dst = jr.MemoryDesc((1, channels, *dst_size), *(out or (dtype, "nspc")))
    return kind(src, dst, *arguments, **options)


HD, SMALL = (1080, 1920), (224, 224)
# Each descriptor, with what its code must use in AVX-512 and in NEON.
CASES = {
    "u8 antialias": (
        between(jr.ResamplingDesc, "u8", 3, HD, SMALL, antialias=True),
        [r"vpmaddwd.*zmm", r"vpackuswb.*zmm", r"vmovdqu8.*zmm.*\{%k\d\}"],
        ["smlal2", "tbl", "sqrshrun2"],
    ),
    "u8 enlargement": (
        between(jr.ResamplingDesc, "u8", 3, (540, 960), HD),
        [r"vperm(t2|i2)?[bw].*zmm", r"vpmulhrsw.*zmm"],
        ["tbl", "sqrdmulh"],
    ),
    "f32 plane": (
        between(jr.ResamplingDesc, "f32", 1, (540, 960), (400, 700)),
        [r"vperm[ti]2(d|ps).*zmm", r"vfmadd.*zmm"],
        ["tbl", "fmla"],
    ),
    "f32 pixels to u8 planes": (
        between(jr.ResamplingDesc, "f32", 3, (540, 960), (400, 700), out=("u8", "ncsp")),
        [r"vcvtps2dq.*zmm", r"vpackssdw.*zmm"],
        ["ld3", "fcvtns", "sqxtn2"],
    ),
    "f16 channels": (
        between(jr.ResamplingDesc, "f16", 70, (50, 60), (100, 120)),
        [r"vcvtph2ps.*zmm", r"vcvtps2ph.*zmm", r"\{%k\d\}"],
        ["fcvtl2", "fcvtn2"],
    ),
    "tanh": (jr.EltwiseDesc(jr.MemoryDesc((1, 3, *SMALL)), "tanh"), [r"vfmadd.*zmm"], ["fmla"]),
    "u8 warp": (between(jr.WarpDesc, "u8", 3, HD, HD), [r"vpmaddwd.*zmm"], ["sm(ull|lal)2"]),
    "grid": (between(jr.GridSampleDesc, "f32", 64, SMALL, SMALL), [r"vfmadd.*zmm"], ["fmla"]),
    "grid gradients": (
        between(jr.GridSampleDesc, "f32", 64, SMALL, SMALL).backward(),
        [r"vfmadd.*zmm"],
        ["fmla"],
    ),
}
# Arithmetic on one float at a time.
SCALAR = {"avx512": r"v(add|sub|mul|div|fn?m(add|sub)\d+)ss\b", "neon": r"\bf(add|sub|mul|div|madd)\s+s\d"}


def innermost_loops(assembly):
    """The text from each label to a jump back to it, with no other label between."""
    return [found[0] for found in re.finditer(r"^(\.?LBB\w+):.*\n(?:[^.L\n].*\n)*?\s.*\s\1$", assembly, re.M)]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", SCALAR)
def test_the_code_uses_what_its_isa_offers(case, name):
    desc, *wanted = CASES[case]
    assembly = desc.assembly(name)
    assert [each for each in wanted[name == "neon"] if not re.search(each, assembly)] == []
    assert not re.search(r"^\s+(callq?|blr?)\s", assembly, re.M)
    loops = innermost_loops(assembly)
    assert loops or "warp" in case
    assert not [loop for loop in loops if re.search(SCALAR[name], loop)]


def resize(dtype, channels, size, *arguments, **options):
    return between(jr.ResamplingDesc, dtype, channels, HD, size, *arguments, **options)


HALF, ODD = (540, 960), (700, 1243)
# Each descriptor, with the NEON instructions that one of its loops must have together.
NEON_LOOPS = {
    "u8 enlargement, across": (resize("u8", 3, (2400, 4300)), "tbl ushll2 sqrdmulh"),
    "u8 enlargement, down": (resize("u8", 3, (2400, 4300)), "sqrdmulh srsra sqrshrun2"),
    "u8 cubic": (resize("u8", 3, (2400, 4300), "cubic"), "tbl smlal2 addp srshl sqxtn2"),
    "u8 thumbnail": (resize("u8", 3, (216, 384), "lanczos", antialias=True), "ld1r smlal smlal2"),
    "u8 halves": (resize("u8", 3, HALF), "tbl tbx uaddlp uadalp sqrshrun2"),
    "u8 quarters": (resize("u8", 1, (270, 480), "area"), "uadalp addp sqrshrun2"),
    "u8 thirds": (resize("u8", 3, (384, 640)), "tbl tbx sqrdmulh"),
    "u8 steep nearest": (resize("u8", 1, (400, 711), "nearest"), "tbl"),
    "u8 to f64": (resize("u8", 1, ODD, out=("f64", "nspc")), "ucvtf fcvtl2 fmla"),
    "u8 to planes": (resize("u8", 3, HD, out=("u8", "ncsp")), "ld3"),
    "u8 bands to planes": (resize("u8", 7, HD, out=("u8", "ncsp")), "tbl tbx"),
    "f32 planes to bands": (
        jr.ResamplingDesc(jr.MemoryDesc((1, 5, *HD), "f32", "ncsp"), jr.MemoryDesc((1, 5, *ODD), "f32", "nspc")),
        "tbl tbx",
    ),
    "u16 halves": (resize("u16", 1, HALF), "uadalp fcvtns sqxtun2"),
    "f32 halves": (resize("f32", 3, HALF), "tbl tbx fmla"),
    "f32 doubled": (resize("f32", 3, (2160, 3840), "nearest"), "tbl ext"),
    "f32 plane": (resize("f32", 1, ODD), "tbl faddp"),
    "f32 area": (resize("f32", 1, (230, 410), "area"), "fcmeq fmla"),
    "f32 maximum": (resize("f32", 1, (230, 410), "max"), "fcmeq fmax"),
    "f32 to bf16": (resize("f32", 1, HD, out=("bf16", "nspc")), "uqadd"),
    "tanh": (CASES["tanh"][0], "fmin fmax fmla fdiv"),
}
MOVES_A_LANE = r"^\s+(?:(?:mov|[su]mov|ld1|st1)\s.*\[\d+\]|fmov\s+[wx]\d)"


def having(names, stretches):
    return [each for each in stretches if all(re.search(rf"^\s+{name}\s", each, re.M) for name in names.split())]


@pytest.mark.parametrize("case", NEON_LOOPS)
def test_no_neon_loop_goes_lane_by_lane(case):
    desc, wanted = NEON_LOOPS[case]
    loops = innermost_loops(desc.assembly("neon"))
    assert having(wanted, loops)
    assert re.findall(MOVES_A_LANE, "\n".join(loops), re.M) == []


NEON_GATHERS = {
    "u8 warp": (CASES["u8 warp"][0], "tbl smlal2 addp"),
    "u8 plane": (between(jr.WarpDesc, "u8", 1, HD, HD), "smlal2 addp"),
    "f32 plane": (between(jr.RemapDesc, "f32", 1, HD, HD), "ld1 uzp1 uzp2 fmla"),
}


@pytest.mark.parametrize("case", NEON_GATHERS)
def test_a_neon_gather_loads_its_lanes_straight_from_memory(case):
    desc, wanted = NEON_GATHERS[case]
    interior = min(having(wanted, re.split(r"^\.?LBB.*", desc.assembly("neon"), flags=re.M)), key=len)
    moves = [each.split()[0] for each in re.findall(MOVES_A_LANE, interior, re.M)]
    # Four outputs have two rows each, and the first load into a register needs no lane.
    assert 0 < moves.count("ld1") <= 6
    # Twelve bytes are stored in two parts.
    assert len(moves) - moves.count("ld1") <= 2


@pytest.mark.parametrize(("arch", "instruction"), [("x86_64", "pause"), ("aarch64", "isb")])
def test_the_pool_pauses_while_it_spins(arch, instruction):
    """Otherwise a spin is over in a microsecond, and every call has to wake its workers."""
    assert re.search(rf"^\s+{instruction}$", compiler.assembly(LauncherSpec(16, 32), replace(GENERIC, arch=arch)), re.M)


def test_the_pool_orders_its_accesses_on_arm():
    """An emulator on x86 orders all stores, and so cannot show an access that neither acquires nor releases."""
    assembly = compiler.assembly(LauncherSpec(16, 32), replace(GENERIC, arch="aarch64"))
    assert set(re.findall(r"\b(?:lda?xr|stl?xr|ldar)\b", assembly)) == {"ldaxr", "stlxr", "ldar"}


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_neither_the_launcher_nor_generic_code_imports_a_symbol(arch):
    generic = replace(GENERIC, arch=arch)
    specs = [task.spec for desc, *_ in CASES.values() for task in plan(desc, generic).tasks]
    assert all(linked_kernel(spec, generic) for spec in (LauncherSpec(16, 32), *specs))


@pytest.mark.slow
def test_the_linker_refuses_code_that_imports_a_symbol():
    module = compiler.llvm.parse_assembly("declare void @f()\ndefine void @kernel() { call void @f()\nret void }")
    with pytest.raises(AssertionError, match="undefined symbol"):
        link(compiler._target_machine(NEON).emit_object(module))


@pytest.mark.slow
@pytest.mark.parametrize("target", [AVX512, NEON], ids=lambda each: each.name)
@pytest.mark.parametrize("short", [0, 1])
def test_an_emulator_catches_an_access_one_element_too_far(target, short):
    tasks = plan(jr.EltwiseDesc(jr.MemoryDesc((1, 1, 37)), "abs"), target).tasks
    arrays = [guarded_copy(np.full(37 - (each == short), -1, np.float32)) for each in range(2)]
    with pytest.raises(AssertionError, match="faulted"):
        emulate(tasks, target, arrays)
