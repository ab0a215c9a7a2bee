"""Makes the whole package plan for another ISA, and run its machine code in an emulator.

As a plugin it does so for any test:

    JITRESAMPLE_ISA=neon python -m pytest -p tests.emulation.machine tests/descs/test_eltwise.py
"""

import ctypes
import itertools
import os
from contextlib import ExitStack, contextmanager
from unittest import mock

from numpy.lib.array_utils import byte_bounds

from jitresample.model.arrays import CACHE_LINE
from jitresample.model.isa import parse_isa
from jitresample.pd import memo
from jitresample.runtime import cpu, launch
from jitresample.specs.abi import Status, pack_words
from jitresample.specs.arguments import Table, packed
from tests.guards import POISON, with_words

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
    # Threads may take any ranges in any order.
    edges = sorted({0, task.items // 3, task.items})
    return [(kernel, arguments, arrays, *each, scratch) for each in itertools.pairwise(edges)][::-1]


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


def _launch(job, expected, *arrays):
    if expected:  # Python checks the arrays, and then calls again
        return Status.MISMATCH
    tasks, isa = job
    if tasks:
        emulate(tasks, isa, arrays)
    return Status.DONE


@contextmanager
def running_on(isa, *, emulated=True):
    """In the block, `isa` is the only ISA of this CPU. Yields a list of the tasks that it creates."""
    planned, pack_job = [], launch.pack_job

    def pack(stages, machine, threads):
        tasks = [task for stage in stages for task in stage]
        planned.extend(tasks)
        return (tasks, machine.isa) if emulated else pack_job(stages, machine, threads)

    with ExitStack() as stack:
        for forget in (memo.clear, launch.launcher.cache_clear):
            forget()
            stack.callback(forget)
        stack.enter_context(mock.patch.object(launch, "pack_job", pack))
        stack.enter_context(mock.patch.dict(os.environ, {cpu.ISA_VARIABLE: ""}))
        stack.enter_context(mock.patch.multiple(cpu, _available=lambda: (isa,), can_run=lambda _: True))
        if emulated:
            stack.enter_context(mock.patch.object(launch, "make_launcher", return_value=_launch))
        yield planned


def pytest_configure(config):
    stack = ExitStack()
    stack.enter_context(running_on(parse_isa(cpu.ISA_VARIABLE, os.environ.get(cpu.ISA_VARIABLE))))
    config.add_cleanup(stack.close)
