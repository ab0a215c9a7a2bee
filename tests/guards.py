"""Memory that catches a kernel out: arrays against protected pages, and scratch that is full of NaN."""

import ctypes
import mmap
import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np

from jitresample.model.memory import reach
from jitresample.runtime import launch
from jitresample.specs.abi import Imports

#: Every byte that belongs to no element. It is a NaN in each float type.
POISON = 0xFF

_ON_WINDOWS, _PAGE_NOACCESS = sys.platform == "win32", 1
_system = ctypes.WinDLL("kernel32", use_last_error=True) if _ON_WINDOWS else ctypes.CDLL(None, use_errno=True)


def zero_pages(size):
    """Bytes on pages of their own, which take memory only once they are written."""
    private = {} if _ON_WINDOWS else {"flags": mmap.MAP_PRIVATE}
    return np.frombuffer(mmap.mmap(-1, size, **private), np.uint8)


def protect_page(address):
    page = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if _ON_WINDOWS:
        if not _system.VirtualProtect(*page, _PAGE_NOACCESS, ctypes.byref(ctypes.c_uint32())):
            raise ctypes.WinError(ctypes.get_last_error())
    elif _system.mprotect(*page, 0):
        raise OSError(ctypes.get_errno(), "mprotect failed")


def guarded_bytes(size, *, at_end=True, slack=0):
    """`size` poisoned bytes that end, or start, `slack` bytes from a page that faults when touched."""
    page = mmap.PAGESIZE
    usable = -(-(size + slack) // page) * page
    whole = zero_pages(usable + 2 * page)
    for guard in (0, page + usable):
        protect_page(whole.ctypes.data + guard)
    whole[page : page + usable] = POISON
    start = page + (usable - size - slack if at_end else slack)
    return whole[start : start + size]


def guarded_empty(memory, **placement):
    """A poisoned array for a `MemoryDesc`, strides included. Its `.base` chain ends in all the bytes it spans."""
    if 0 in memory.shape:
        return memory.empty()
    (low, high), size = reach(memory.shape, memory.array_strides), memory.dtype.size
    raw = guarded_bytes((high - low + 1) * size, **placement)
    strides = [stride * size for stride in memory.array_strides]
    return np.ndarray(memory.shape, memory.dtype.numpy, raw, -low * size, strides)


def guarded_copy(array, **placement):
    """A dense copy of `array` against a protected page."""
    copy = guarded_bytes(array.nbytes, **placement).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def assert_gaps_untouched(array):
    """The bytes between the elements of a `guarded_empty` array are still poison. Overwrites the elements."""
    low, high = np.lib.array_utils.byte_bounds(array)
    array.view(f"u{array.itemsize}")[...] = 256**array.itemsize - 1
    assert set(ctypes.string_at(low, high - low)) <= {POISON}, "a gap in the destination was written"


_scratch_in_use = {}


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)
def _allocate(size):
    memory = guarded_bytes(size + -size % 16)
    _scratch_in_use[memory.ctypes.data] = memory
    return memory.ctypes.data


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def _free(address):
    del _scratch_in_use[address]


@contextmanager
def poisoned_scratch():
    """Primitives created in the block, and one-call functions called in it, get guarded scratch full of NaN."""
    words = launch.import_words()
    words[Imports.PyMem_RawMalloc] = ctypes.cast(_allocate, ctypes.c_void_p).value
    words[Imports.PyMem_RawFree] = ctypes.cast(_free, ctypes.c_void_p).value
    launch.launcher.cache_clear()
    try:
        with mock.patch.object(launch, "import_words", words.copy):
            yield
    finally:
        launch.launcher.cache_clear()
