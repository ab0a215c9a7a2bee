"""Runs 64-bit Arm code under qemu, as a Linux program that has nothing but the given segments."""

import io
import struct
import subprocess
import tempfile
from pathlib import Path

from jitresample.specs.abi import pack_words

from .memory import PAGE, Segment, in_pages
from .toolchain import assembled, program

# As in qemu.s.
_DRIVER, _DUMPS = 0x0E00_0000, 0x0F00_0000

_ELF_HEADER, _PROGRAM_HEADER = struct.Struct("<16sHHIQQQIHHH6x"), struct.Struct("<IIQQQQQQ")
_LITTLE_ENDIAN_ELF64, _EXECUTABLE, _AARCH64, _LOAD = b"\x7fELF\2\1\1", 2, 183, 1
_READ_AND_WRITE, _READ_AND_RUN = 6, 5


def _executable(segments):
    size, entry_size = _ELF_HEADER.size, _PROGRAM_HEADER.size
    kind = (_LITTLE_ENDIAN_ELF64, _EXECUTABLE, _AARCH64, 1)
    head = _ELF_HEADER.pack(*kind, _DRIVER, size, 0, 0, size, entry_size, len(segments))
    offset = len(in_pages(bytes(size + entry_size * len(segments))))
    for address, content, writable in segments:
        access = _READ_AND_WRITE if writable else _READ_AND_RUN
        head += _PROGRAM_HEADER.pack(_LOAD, access, offset, address, 0, len(content), len(content), PAGE)
        offset += len(content)
    return in_pages(head) + b"".join(segment.content for segment in segments)


def run(segments):
    """Makes the calls, and returns what the writable segments then hold."""
    written = [(segment.address, len(segment.content)) for segment in segments if segment.writable]
    dumps = pack_words([len(written), *(word for each in written for word in each)])
    driver = [
        Segment(_DRIVER, in_pages(assembled("qemu.s", "aarch64")), False),
        Segment(_DUMPS, in_pages(dumps), False),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program")
        path.write_bytes(_executable([*driver, *segments]))
        path.chmod(0o700)
        # The Cortex-A53 has the first version of the architecture and no extension.
        command = [program("qemu-aarch64"), "-cpu", "cortex-a53", path]
        finished = subprocess.run(command, cwd=folder, capture_output=True, timeout=120, check=False)
    assert finished.returncode == 0, f"the kernel faulted: {finished.stderr.decode()}"
    output = io.BytesIO(finished.stdout)
    return [output.read(length) for _, length in written]
