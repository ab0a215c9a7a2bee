"""Assembles and links code for any architecture into flat images."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from jitresample.runtime import compiler

HERE = Path(__file__).parent


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; .ci/run installs it")


def link(object_code):
    """An image that runs from its first byte at any page. Fails if the code needs a symbol from outside."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(object_code)
        file.flush()
        command = [program("ld.lld"), "--oformat=binary", "--script", HERE / "flat.ld", file.name, "-o", "-"]
        linked = subprocess.run(command, capture_output=True, check=False)
    assert linked.returncode == 0, linked.stderr.decode()
    return linked.stdout


@functools.cache
def assembled(name, arch):
    command = [program("llvm-mc"), f"--triple={arch}-linux-gnu", "--filetype=obj", HERE / name]
    return link(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@functools.cache
def linked_kernel(spec, isa):
    """The image of the very object code that a CPU with `isa` would load."""
    return link(compiler.compile_object(spec, isa))
