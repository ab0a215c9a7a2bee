"""The array that is resampled, and the pieces in which a task reads a box of it."""

import itertools
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks

from ...functional.frames import readable
from ...functional.masks import is_masked, masked_result
from ...model.dtypes import Array
from ...model.errors import InvalidArgument
from ...model.parsing import integers, invalid

Region = tuple[slice, ...]
#: For each axis, the ranges of the source that are laid end to end. Only a border that wraps makes more than one.
Box = Sequence[Sequence[range]]


class Cell(NamedTuple):
    """Along one axis, the part of a box that lies in one chunk."""

    chunk: int
    #: In the source, in its chunk, and in the box.
    span: slice
    in_chunk: slice
    in_box: slice


#: Those of each axis.
Cells = Sequence[Sequence[Cell]]


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple([span.stop - span.start for span in region])


def shape_of_box(box: Box) -> tuple[int, ...]:
    return tuple([sum(map(len, ranges)) for ranges in box])


class Source(NamedTuple):
    """All that a task needs to know of `x`."""

    shape: tuple[int, ...]
    #: An empty array of the dtype that `x` declares, which is masked if `x` is.
    meta: Any
    #: For each axis, where its chunks meet, with both ends. None for a store without chunks.
    edges: tuple[Sequence[int], ...] | None

    @staticmethod
    def of(x: Any) -> "Source":
        if not all(hasattr(x, name) for name in ("shape", "dtype", "__getitem__")):
            raise InvalidArgument(f"x must be a Dask array, or a store that can be sliced; got {type(x).__name__}")
        if isinstance(x, da.Array) and np.isnan(x.shape).any():
            raise invalid("the shape of x", x.shape, "known; call x.compute_chunk_sizes()")
        try:
            dtype = np.dtype(x.dtype).newbyteorder("=")
        except (TypeError, ValueError):
            raise invalid("the dtype of x", x.dtype, "one of NumPy's; pass a tensor as x.numpy()") from None
        shape = integers("the shape of x", x.shape, minimum=0)
        meta = zeros_like(x._meta if isinstance(x, da.Array) else x, (0,) * len(shape), dtype)
        if (own := getattr(x, "chunks", None)) is None:
            return Source(shape, meta, None)
        return Source(shape, meta, tuple(map(edges_of, normalize_chunks(own, shape, dtype=meta.dtype))))

    @property
    def chunk_shape(self) -> tuple[int, ...]:
        """The longest chunk along each axis. Dask chooses for a store that has none."""
        if self.edges is None:
            return tuple(map(max, normalize_chunks("auto", self.shape, dtype=self.meta.dtype)))
        return tuple([int(np.diff(along).max()) for along in self.edges])

    def cells(self, box: Box) -> list[list[Cell]]:
        edges = self.edges or [(0, size) for size in self.shape]
        return [list(_cells(along, ranges)) for along, ranges in zip(edges, box, strict=True)]

    def checked(self, piece: Any, shape: tuple[int, ...]) -> Any:
        """What slicing `x` gave, as an array of the dtype that `x` declares."""
        if is_masked(piece) and not is_masked(self.meta):
            raise InvalidArgument(
                "a chunk of x is masked, but x does not declare it; pass dask.array.ma.masked_array(x)"
            )
        array = piece if is_masked(piece) else readable("a chunk of x", piece)
        if array.shape != shape:
            raise invalid("the shape of a part of x", array.shape, f"{shape}, as the shape and the chunks of x say")
        if not np.can_cast(array.dtype, declared := self.meta.dtype):
            raise InvalidArgument(f"a chunk of x has dtype {array.dtype}, but x declares {declared}; correct its dtype")
        return array.astype(declared, copy=False)


def edges_of(lengths: Sequence[int]) -> list[int]:
    return list(itertools.accumulate(lengths, initial=0))


def _cells(edges: Sequence[int], ranges: Sequence[range]) -> Iterator[Cell]:
    place = 0
    for wanted in ranges:
        for chunk in range(bisect_right(edges, wanted.start) - 1, bisect_left(edges, wanted.stop)):
            first = edges[chunk]
            start, stop = max(wanted.start, first), min(wanted.stop, edges[chunk + 1])
            if start < stop:
                in_box = slice(place, place := place + stop - start)
                yield Cell(chunk, slice(start, stop), slice(start - first, stop - first), in_box)


def merged_reads(cells: Cells, needed: Array) -> list[tuple[Region, Region]]:
    """Few slices of a store that cover just the needed cells, and the place of each in the box."""
    runs = _runs(cells, needed)
    return [(tuple([span for span, _ in run]), tuple([place for _, place in run])) for run in runs]


def _runs(cells: Cells, needed: Array) -> list[list[tuple[slice, slice]]]:
    """Neighbours along the first axis are read together if they need the same cells along the others."""
    if not cells:
        return [[]] if needed else []
    along, *others = cells
    joins = [a.span.stop == b.span.start for a, b in itertools.pairwise(along)]
    same = (needed[1:] == needed[:-1]).reshape(len(joins), math.prod(needed.shape[1:])).all(axis=1) & np.bool_(joins)
    runs = []
    for begin, end in itertools.pairwise([0, *(np.flatnonzero(~same) + 1).tolist(), len(along)]):
        first, last = along[begin], along[end - 1]
        head = slice(first.span.start, last.span.stop), slice(first.in_box.start, last.in_box.stop)
        runs += [[head, *rest] for rest in _runs(others, needed[begin])]
    return runs


def zeros_like(like: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """If `like` is masked they have a mask too, and with its dtype they have its `fill_value`."""
    data = np.zeros(shape, dtype)
    return masked_result(data, np.zeros(shape, bool), like) if is_masked(like) else data


def assembled(meta: Any, shape: tuple[int, ...], places: Sequence[Region], pieces: Iterable[Any]) -> Any:
    """One array of the kind of `meta`, with zeros where no piece lies. It takes the pieces one at a time."""
    whole = None
    for place, piece in zip(places, pieces, strict=True):
        if piece.shape == shape and is_masked(piece) == is_masked(meta):
            return piece
        if whole is None:
            whole = zeros_like(piece if is_masked(piece) else meta, shape, meta.dtype)
        whole[place] = piece
    return zeros_like(meta, shape, meta.dtype) if whole is None else whole
