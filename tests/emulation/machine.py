"""Makes the whole package plan for another ISA, and run its machine code in an emulator.

As a plugin it does so for any test:

    JITRESAMPLE_ISA=neon python -m pytest -p tests.emulation.machine tests/descs/test_eltwise.py
"""

import ctypes
import os
from contextlib import ExitStack, contextmanager
from unittest import mock

from numpy.lib.array_utils import byte_bounds

from jitresample.model.arrays import CACHE_LINE
from jitresample.model.isa import parse_isa
from jitresample.runtime import cpu
from jitresample.specs.abi import pack_words
from jitresample.specs.arguments import Table, packed
from tests.guards import POISON
from tests.isolation import item_ranges, launching, with_words

from . import bochs, qemu
from .memory import PAGE, AddressSpace, in_pages
from .toolchain import linked_kernel

_EMULATORS = {"x86_64": bochs, "aarch64": qemu}


def _spans(arrays):
    """The ranges of addresses that the arrays take, with those that overlap joined."""
    spans = []
    for low, high in sorted(byte_bounds(array) for array in arrays if array.size):
        if spans and low < spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], high)
        else:
            spans.append([low, high])
    return spans


def _calls(space, task, isa, arrays):
    def moved(word):
        return space.add(word.array.tobytes()) if isinstance(word, Table) else word

    kernel = space.add(linked_kernel(task.spec, isa), offset=0)
    arguments = space.add(packed(with_words(task.arguments, moved)))
    size = max(task.scratch_bytes + -task.scratch_bytes % CACHE_LINE, CACHE_LINE)
    scratch = space.add(bytes([POISON]) * size, writable=True)
    return [(kernel, arguments, arrays, *each, scratch) for each in item_ranges(task)]


def emulate(tasks, isa, arrays):
    """Runs `tasks` on `arrays`. Each keeps its place in a page, and so its distance from a guard."""
    space, spans = AddressSpace(), _spans(arrays)
    contents = [ctypes.string_at(low, high - low) for low, high in spans]
    shifts = [
        space.add(content, offset=low % PAGE, writable=True) - low
        for (low, _), content in zip(spans, contents, strict=True)
    ]

    def moved(address):
        return next((address + by for (low, high), by in zip(spans, shifts, strict=True) if low <= address < high), 0)

    addresses = space.add(pack_words([moved(array.ctypes.data) for array in arrays]))
    space.set_calls([call for task in tasks for call in _calls(space, task, isa, addresses)])
    results = _EMULATORS[isa.arch].run(space.segments)
    for (low, high), before, pages in zip(spans, contents, results, strict=False):
        after = pages[low % PAGE :][: high - low]
        assert pages == in_pages(after, low % PAGE), "the kernel wrote outside an array"
        if after != before:
            ctypes.memmove(low, after, len(after))


@contextmanager
def running_on(isa, *, emulated=True):
    """In the block, `isa` is the only ISA of this CPU. Yields a list of the tasks that it creates."""
    with (
        mock.patch.dict(os.environ, {cpu.ISA_VARIABLE: ""}),
        mock.patch.multiple(cpu, _available=lambda: (isa,), can_run=lambda _: True),
        launching(emulate if emulated else None) as created,
    ):
        yield created


def pytest_configure(config):
    stack = ExitStack()
    stack.enter_context(running_on(parse_isa(cpu.ISA_VARIABLE, os.environ.get(cpu.ISA_VARIABLE))))
    config.add_cleanup(stack.close)
