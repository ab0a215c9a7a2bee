"""Runs kernels with each of their buffers on pages of its own, between two that fault when touched.

The buffers are each region of scratch, each table, the block of arguments and the list of the arrays' addresses.
"""

import ctypes
import itertools
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np

from jitresample.functional import sampling_family
from jitresample.model.arrays import address_of
from jitresample.pd import memo
from jitresample.runtime import cache, launch
from jitresample.specs.abi import Status, pack_words
from jitresample.specs.arguments import Region, Table, packed, words_of
from tests.guards import POISON, guarded_bytes
from tests.tuning import without_families

_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 5)


@contextmanager
def launching(run_tasks=None):
    """Yields a list of the tasks that the block creates. `run_tasks(tasks, isa, arrays)` replaces the launcher."""
    created, pack_job = [], launch.pack_job

    def pack(stages, machine, threads):
        tasks = [task for stage in stages for task in stage]
        created.extend(tasks)
        return (tasks, machine.isa) if run_tasks else pack_job(stages, machine, threads)

    def launcher(job, expected, *arrays):
        if expected:  # Python checks the arrays, and then calls again
            return Status.MISMATCH
        assert not any(task.spec.writes_next_stage for task in job[0]), "only the native launcher follows such a stage"
        if job[0]:
            run_tasks(*job, arrays)
        return Status.DONE

    def make_launcher(_):
        return launcher

    with ExitStack() as stack:
        for forget in (memo.clear, launch.launcher.cache_clear):
            forget()
            stack.callback(forget)
        stack.enter_context(mock.patch.object(launch, "pack_job", pack))
        if run_tasks:
            stack.enter_context(without_families())
            stack.enter_context(mock.patch.object(launch, "make_launcher", make_launcher))
            # Only the real launcher runs the first stage of a family, so each shape gets its own plan.
            stack.enter_context(mock.patch.object(sampling_family.Family, "_open"))
        yield created


def with_words(record, replace):
    """A record of arguments with `replace(word)` for each of its words."""
    fields = [with_words(field, replace) if isinstance(field, tuple) else replace(field) for field in record]
    return getattr(record, "_make", tuple)(fields)


def item_ranges(task):
    """Threads may take any ranges in any order."""
    return list(itertools.pairwise(sorted({0, task.items // 3, task.items})))[::-1]


def isolated(*, at_end):
    """In the block, each buffer ends at a protected page, or else starts at one. Yields as `launching` does."""

    def run_tasks(tasks, isa, arrays):
        for task in tasks:
            _assert_regions_fit(task)
            _run(task, isa, arrays, at_end)

    return launching(run_tasks)


def _assert_regions_fit(task):
    """A kernel that stays inside each region then stays inside real scratch, and no region spoils another."""
    regions = {id(word): word for word in words_of(task.arguments) if isinstance(word, Region)}.values()
    spans = sorted((region + region.reach.start, region + region.reach.stop) for region in regions)
    edges = [0, *itertools.chain(*spans), task.scratch_bytes]
    assert edges == sorted(edges), f"the regions {spans} do not fit {task.scratch_bytes} bytes of scratch"


def _run(task, isa, arrays, at_end):
    copies, regions = [], {}

    def copied(content):
        copies.append(guarded_bytes(len(content), at_end=at_end))
        copies[-1][:] = np.frombuffer(content, np.uint8)
        return address_of(copies[-1])

    def moved(word):
        if isinstance(word, Table):
            return copied(word.array.tobytes())
        if isinstance(word, Region):
            region = regions.setdefault(word, guarded_bytes(len(word.reach), at_end=at_end))
            return address_of(region) - word.reach.start
        return word

    kernel = _KERNEL(cache.kernel(task.spec, isa).address)
    arguments = copied(packed(with_words(task.arguments, moved)))
    addresses = copied(pack_words([address_of(array) for array in arrays]))
    for begin, end in item_ranges(task):
        for region in regions.values():
            region[:] = POISON
        # Scratch starts at address 0, so a region's offset is its address, and any other offset faults.
        kernel(arguments, addresses, begin, end, 0)
