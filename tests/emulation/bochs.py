"""Runs x86 code in Bochs, the one emulator that has AVX-512, with neither a BIOS nor an operating system."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .memory import PAGE, Segment
from .toolchain import assembled, program

# As in bochs.s.
_ROM, _PAGE_TABLES, _STACK_TOP = 0xF_0000, 0x10_0000, 0x0F00_0000
_STACK_BYTES = 64 * 1024
_BLOCK_BYTES = 128 * 1024
_PRESENT, _WRITABLE = 1, 2

_CONFIG = """\
megs: {megabytes}
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
romimage: file=rom
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
optramimage1: file=ram, address={address:#x}
magic_break: enabled=1
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
log: log
"""


class _Ram:
    """Physical memory from the root of the page tables on."""

    def __init__(self):
        self.pages = []
        self._new_table()

    def _append(self, page):
        self.pages.append(page)
        return _PAGE_TABLES + PAGE * (len(self.pages) - 1)

    def _new_table(self):
        return self._append(np.zeros(PAGE // 8, "<u8"))

    def map(self, virtual, physical, writable):
        table = self.pages[0]
        for shift in (39, 30, 21):
            index = virtual >> shift & 511
            if not table[index]:
                table[index] = self._new_table() | _PRESENT | _WRITABLE
            table = self.pages[(int(table[index]) - _PAGE_TABLES) // PAGE]
        table[virtual >> 12 & 511] = physical | _PRESENT | _WRITABLE * writable

    def add(self, segment):
        for offset in range(0, len(segment.content), PAGE):
            physical = self._append(segment.content[offset : offset + PAGE])
            self.map(segment.address + offset, physical, segment.writable)


def run(segments):
    """Makes the calls, and returns what the writable segments then hold."""
    ram = _Ram()
    ram.map(_ROM, _ROM, False)
    for segment in (*segments, Segment(_STACK_TOP - _STACK_BYTES, bytes(_STACK_BYTES), True)):
        ram.add(segment)
    written = [segment for segment in segments if segment.writable]
    dumps = [f'writemem "{each.address}" {each.address:#x} {len(each.content)}' for each in written]
    # Bochs 2.7 loads an image as if its blocks of memory were in order, but allocates them on first use.
    touches = [f"xp {_PAGE_TABLES + offset:#x}" for offset in range(0, len(ram.pages) * PAGE, _BLOCK_BYTES)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rom").write_bytes(assembled("bochs.s", "x86_64"))
        (folder / "ram").write_bytes(b"".join(ram.pages))
        (folder / "config").write_text(
            _CONFIG.format(address=_PAGE_TABLES, megabytes=4 + len(ram.pages) * PAGE // 2**20)
        )
        (folder / "commands").write_text("\n".join([*touches, "c", *dumps, "q\n"]))
        subprocess.run(
            [program("bochs"), "-q", "-f", "config", "-rc", "commands"],
            cwd=folder,
            env=os.environ | {"TERM": "xterm"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
            check=False,
        )
        files = [folder / str(segment.address) for segment in written]
        assert all(map(Path.exists, files)), "the kernel faulted:\n" + (folder / "log").read_text()[-2500:]
        return [file.read_bytes() for file in files]
