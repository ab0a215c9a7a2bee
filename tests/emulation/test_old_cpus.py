"""The whole package under qemu as an older CPU, which faults on any instruction that it lacks."""

from dataclasses import replace

import pytest

import jitresample as jr
from jitresample.cli import main
from jitresample.model.isa import HOST_ARCH
from tests.children import python_calling, run
from tests.problems import Problem

from .toolchain import program

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(HOST_ARCH != "x86_64", reason="runs the host's own Python"),
]

CPUS = {
    "Nehalem": ["generic", "sse41"],
    "SandyBridge": ["generic", "sse41", "avx"],
    "Haswell": ["generic", "sse41", "avx", "avx2"],
    # CPUID leaf 0xB is empty, as in some virtual machines. Importing cpufeature there divides by zero.
    "Haswell,cpuid-0xb=off": ["generic", "sse41", "avx", "avx2"],
}


def detect_and_run(isas):
    assert jr.available_isas() == isas
    assert main(["info"]) == 0
    for seed in range(3):
        problem = replace(Problem.draw(seed), isa=None, threads=2)
        assert problem.desc.create().isa == isas[-1]
        problem.check()
    with pytest.raises(jr.InvalidArgument, match=", ".join(isas)):
        problem.desc.create("avx512")


@pytest.mark.parametrize("cpu", CPUS)
def test_an_older_cpu_is_detected_and_runs_its_best_isa(cpu):
    command = [program("qemu-x86_64"), "-cpu", cpu, *python_calling(detect_and_run, CPUS[cpu])]
    # A variable that forces OpenBLAS's kernels would force instructions on NumPy too.
    output = run(command, env={"JITRESAMPLE_ISA": None, "OPENBLAS_CORETYPE": None})
    assert " ".join(CPUS[cpu]) in output
