"""Has the first stage of a resize put each table that it builds against a protected page of its own."""

import mmap
from contextlib import contextmanager
from functools import cache
from unittest import mock

import numpy as np

from jitresample.functional import families
from jitresample.kernels import generators
from jitresample.kernels.arena import Arena
from jitresample.kernels.lang import Pointer
from jitresample.kernels.resize import prepare
from jitresample.model.frozen import frozen
from jitresample.pd.resize import family
from jitresample.specs.abi import Status
from jitresample.specs.resize.family import PrepareSpec
from tests.guards import protect_page, zero_pages

CELL_BYTES, CELLS = 2**21, 512


class _PagedArena(Arena):
    """Each part ends where a cell's last page begins. The first cell holds the requests."""

    def __init__(self, k, begin, end):
        super().__init__(k, (begin + CELL_BYTES) & -CELL_BYTES, end)
        self._limit = self.kept_to.get() + (CELLS - 1) * CELL_BYTES

    def keep(self, dtype, count):
        self.kept_to.set(self.kept_to.get() + CELL_BYTES)
        with self._k.when((self.kept_to.get() > self._limit) | (self._k.index(count) * dtype.size > CELL_BYTES // 2)):
            self._k.finish(Status.DECLINED)
        return Pointer.at(self.kept_to.get() - mmap.PAGESIZE - count * dtype.size, dtype)

    lend = keep


@frozen
class PagedSpec(PrepareSpec):
    """Another key, so that no cache mistakes its kernel for the usual one."""


def _prepare(k, spec):
    with mock.patch.object(prepare, "Arena", _PagedArena):
        return prepare.prepare(k, spec)


@cache
def _memory():
    whole = zero_pages((CELLS + 1) * CELL_BYTES)
    cells = whole[-whole.ctypes.data % CELL_BYTES :][: CELLS * CELL_BYTES]
    for cell in range(1, CELLS + 1):
        protect_page(cells.ctypes.data + cell * CELL_BYTES - mmap.PAGESIZE)
    return cells.view(np.int64)


@contextmanager
def paged_tables():
    """For families that are made in the block, and called from one thread."""
    numpy = mock.Mock(empty=lambda words, dtype: _memory()[: min(words, 4096)], int64=np.int64)
    with (
        mock.patch.dict(generators._KERNELS, {PagedSpec: _prepare}),
        mock.patch.object(family, "PrepareSpec", PagedSpec),
        mock.patch.object(families, "np", numpy),
    ):
        yield
