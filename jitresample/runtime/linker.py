"""Loads an x86-64 ELF object on Linux without LLVM, which takes longer to import than all the rest of a start-up.

A kernel imports no symbol and writes no global. So all its sections go into one read-only mapping, where its 32-bit
offsets always reach, followed by a global offset table with a word for each symbol.
"""

import ctypes
import mmap
import os
import struct
import sys
from typing import NamedTuple

from ..model.isa import HOST_ARCH

SERVES_HOST = sys.platform == "linux" and HOST_ARCH == "x86_64"

# The layouts and numbers are those of the System V ABI and its x86-64 supplement.
_HEADER = struct.Struct("<40xQ12xH2x")  # where the section headers are, and how many
_SECTION = struct.Struct("<4xIQ8xQQIIQ8x")
_SYMBOL = struct.Struct("<I2xHQ8x")  # its name's offset, its section, and its offset there
_RELOCATION = struct.Struct("<QIIq")  # its offset, kind, symbol and addend
_SHT_SYMTAB, _SHT_RELA = 2, 4
_SHF_ALLOC = 2
_TO_SYMBOL = (2, 4)  # PC32 and PLT32
_TO_TABLE = (9, 41, 42)  # GOTPCREL and its two relaxable forms
_ENTRY = b"kernel\0"  # `Kernel.ENTRY`, whose module would import LLVM
_WORD_BYTES = 8
_MAP_FAILED = ctypes.c_void_p(-1).value


class _Section(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int

    def content(self, image: bytes) -> bytes:
        return image[self.offset : self.offset + self.size]


def load(image: bytes) -> int:
    """Links object code into this process for good, and returns its entry."""
    first, count = _HEADER.unpack_from(image)
    sections = list(map(_Section._make, _SECTION.iter_unpack(image[first : first + count * _SECTION.size])))
    memory, starts = bytearray(), {}
    for index, section in enumerate(sections):
        if section.flags & _SHF_ALLOC:
            starts[index] = _append(memory, section.content(image), section.alignment)

    (symbol_table,) = (section for section in sections if section.kind == _SHT_SYMTAB)
    symbols = list(_SYMBOL.iter_unpack(symbol_table.content(image)))
    places = {index: starts[home] + offset for index, (_, home, offset) in enumerate(symbols) if home in starts}
    table = _append(memory, bytes(_WORD_BYTES * len(symbols)), _WORD_BYTES)
    for section in sections:
        if section.kind == _SHT_RELA and section.info in starts:
            for offset, kind, symbol, addend in _RELOCATION.iter_unpack(section.content(image)):
                if kind not in _TO_SYMBOL + _TO_TABLE or symbol not in places:
                    raise RuntimeError(f"a kernel imports a symbol, or has a relocation of an unknown kind ({kind})")
                target = table + _WORD_BYTES * symbol if kind in _TO_TABLE else places[symbol]
                field = starts[section.info] + offset
                struct.pack_into("<i", memory, field, target + addend - field)

    base = _allocate(len(memory))
    for symbol, place in places.items():
        struct.pack_into("<Q", memory, table + _WORD_BYTES * symbol, base + place)
    _install(base, bytes(memory))
    names = sections[symbol_table.link].content(image)
    (found,) = (place for symbol, place in places.items() if names.startswith(_ENTRY, symbols[symbol][0]))
    return base + int(found)


def _append(memory: bytearray, content: bytes, alignment: int) -> int:
    memory += bytes(-len(memory) % max(alignment, 1)) + content
    return len(memory) - len(content)


def _allocate(size: int) -> int:
    """Pages that outlive the interpreter, as a worker may. Those of an `mmap.mmap` would not."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    base: int = libc.mmap(None, ctypes.c_size_t(size), access, flags, -1, ctypes.c_long(0))
    if base == _MAP_FAILED:
        raise MemoryError("no memory for a kernel's code")
    return base


def _install(base: int, code: bytes) -> None:
    ctypes.memmove(base, code, len(code))
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(code)), mmap.PROT_READ | mmap.PROT_EXEC):
        error = ctypes.get_errno()
        raise OSError(error, f"the system does not let a kernel's code run: {os.strerror(error)}")
