"""The graph of a lazy result: a task for each tile, which is a chunk, or a part of one whose source would be large."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ...model.arrays import require_memory
from ...model.dtypes import Array
from ...model.errors import TooLarge, Unsupported
from ...model.parsing import invalid
from ...model.post_ops import Eltwise, post_ops_of
from .sources import Box, Cells, Region, Source, assembled, edges_of, merged_reads, shape_of, shape_of_box, zeros_like

# Less than any task takes in a graph.
_TASK_BYTES = 512
# A tile's source may take so many chunks, of the source or of the result, and always so many bytes.
_SOURCE_CHUNKS, _SMALL_SOURCE_BYTES = 3, 8 * 2**20
# A chunk may have so many tiles, and so many more for each that the whole source would fill.
_FEW_TILES, _MOST_PASSES = 1024, 64


class Operation(Protocol):
    """A resampling of the whole array, which all tasks share. It is pickled, so it holds no table."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def slopes(self) -> Array:
        """`[i, j]` is how far the source moves along axis `i` for one output along axis `j`, in either direction."""

    def box(self, region: Region) -> Box | None:
        """What a region of the result reads. None if it reads nothing."""

    def needed(self, region: Region, cells: Cells) -> Array:
        """Whether the region reads each cell of its box."""

    def apply(self, region: Region, box: Box | None, src: Any) -> Any:
        """The region, from the samples of its box. With no box, `src` is empty."""


def check_options(function: str, options: Mapping[str, Any], allowed: Sequence[str]) -> None:
    if unknown := options.keys() - set(allowed):
        raise Unsupported(f"dask.{function} has no option {', '.join(sorted(unknown))}; it takes {', '.join(allowed)}")
    post_ops = post_ops_of(options.get("post_ops", ()))
    if not all(isinstance(post_op, Eltwise) for post_op in post_ops):
        raise Unsupported(f"dask.{function} takes only Eltwise post_ops; got {post_ops}")


def parse_chunks(given: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """The lengths along each axis. The result need not fit in memory, but its graph and each chunk must."""
    # Dask takes seconds to spell out millions of equal lengths, so those are counted first.
    each = given if isinstance(given, tuple | list) else [given] * len(shape)
    counts = [size // length for size, length in zip(shape, each, strict=False) if type(length) is int and length > 0]
    require_memory("the graph of so many chunks", counts, _TASK_BYTES)
    try:
        chunks = normalize_chunks(given, shape, dtype=dtype)
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise invalid("chunks", given, f"chunks of the shape {shape} ({error})") from None
    require_memory("the graph of so many chunks", map(len, chunks), _TASK_BYTES)
    require_memory("a chunk of the result", map(max, chunks), dtype.itemsize)
    return chunks


def lazy(x: Any, source: Source, operation: Operation, chunks: Any) -> Any:
    shape, meta = operation.shape, zeros_like(source.meta, source.meta.shape, operation.dtype)
    chunks = parse_chunks(chunks, shape, meta.dtype)
    if 0 in shape:
        return da.from_array(zeros_like(meta, shape, meta.dtype), chunks)
    chunks = tuple([tuple(filter(None, lengths)) for lengths in chunks])

    graph = _Graph(f"jitresample-{tokenize(x, operation, chunks)}", x, source, operation)
    tiling = _Tiling(source, operation, math.prod(map(max, chunks)) * meta.itemsize)
    spans = [[slice(*ends) for ends in itertools.pairwise(edges_of(lengths))] for lengths in chunks]
    for index, region in zip(np.ndindex(*map(len, chunks)), itertools.product(*spans), strict=True):
        graph.add_chunk(index, region, tiling.tiles(region), meta)
    layers = HighLevelGraph.from_collections(graph.name, graph.tasks, [x] if isinstance(x, da.Array) else [])
    return da.Array(layers, graph.name, chunks, meta=meta)


class _Tiling:
    """Halves a chunk until the source of each part is small enough."""

    def __init__(self, source: Source, operation: Operation, chunk_bytes: int) -> None:
        self._operation, itemsize, chunk_shape = operation, source.meta.itemsize, source.chunk_shape
        largest = max(math.prod(chunk_shape) * itemsize, chunk_bytes)
        self._most_samples = max(_SOURCE_CHUNKS * largest, _SMALL_SOURCE_BYTES) // itemsize
        self._most_tiles = _FEW_TILES + _MOST_PASSES * math.prod(source.shape) // self._most_samples
        self._slopes = operation.slopes()
        #: The chunks of the source that one output passes, along each axis. Cuts across many spare the most reads.
        self._crossings = (self._slopes / np.array(chunk_shape)[:, None]).sum(axis=0)

    def tiles(self, chunk: Region) -> list[tuple[Region, Box | None]]:
        tiles = list(itertools.islice(self._halved(chunk), self._most_tiles + 1))
        if len(tiles) > self._most_tiles:
            raise TooLarge(
                f"a chunk of {shape_of(chunk)} passes over x so often that it would take more than "
                f"{self._most_tiles} tasks; give smaller chunks, or shrink x first"
            )
        return tiles

    def _halved(self, region: Region) -> Iterator[tuple[Region, Box | None]]:
        box = self._operation.box(region)
        if box is None or (axis := self._axis_to_halve(region, shape_of_box(box))) is None:
            yield region, box
            return
        span = region[axis]
        middle = (span.start + span.stop) // 2
        for half in slice(span.start, middle), slice(middle, span.stop):
            yield from self._halved((*region[:axis], half, *region[axis + 1 :]))

    def _axis_to_halve(self, region: Region, read: tuple[int, ...]) -> int | None:
        if math.prod(read) <= self._most_samples:
            return None
        steps = np.array(shape_of(region)) - 1
        # Where the filter's own reach makes most of the box, halves would each read nearly all of it again.
        helps = (4 * self._slopes * steps >= np.array(read)[:, None]).any(axis=0)
        return int(np.argmax(self._crossings * steps * helps)) if helps.any() else None


class _Graph:
    def __init__(self, name: str, x: Any, source: Source, operation: Operation) -> None:
        self.name, self._x, self._source, self._operation = name, x, source, operation
        self.tasks: dict[Any, Any] = {}

    def add_chunk(
        self, index: tuple[int, ...], region: Region, tiles: Sequence[tuple[Region, Box | None]], meta: Any
    ) -> None:
        if len(tiles) == 1:
            self.tasks[self.name, *index] = self._task(*tiles[0])
            return
        places = [_within(region, tile) for tile, _ in tiles]
        keys = [self._added("tile", self._task(*tile)) for tile in tiles]
        self.tasks[self.name, *index] = (partial(assembled, meta, shape_of(region), places), keys)

    def _added(self, kind: str, task: tuple[Any, ...]) -> tuple[str, int]:
        key = (f"{kind}-{self.name}", len(self.tasks))
        self.tasks[key] = task
        return key

    def _task(self, region: Region, box: Box | None) -> tuple[Any, ...]:
        source, operation = self._source, self._operation
        if box is None:
            return (partial(operation.apply, region, None, source.meta),)
        if not isinstance(self._x, da.Array):
            store = f"store-{self.name}"
            self.tasks.setdefault(store, _Store(self._x, source))
            return partial(_from_store, operation, region, box), store
        cells, places, keys = source.cells(box), [], []
        for at in np.argwhere(operation.needed(region, cells)).tolist():
            chunk, _, cut, place = zip(*map(list.__getitem__, cells, at), strict=True)
            places.append(place)
            keys.append(self._piece(chunk, cut))
        return partial(_from_pieces, source._replace(edges=None), operation, region, box, places), keys

    def _piece(self, chunk: tuple[int, ...], cut: Region) -> Any:
        """A piece is cut where its chunk lies, so that only a thin halo has to pass between workers."""
        key, lengths = (self._x.name, *chunk), map(tuple.__getitem__, self._x.chunks, chunk)
        return key if shape_of(cut) == tuple(lengths) else self._added("piece", (partial(_cut, cut), key))


def _within(outer: Region, inner: Region) -> Region:
    return tuple([slice(its.start - at.start, its.stop - at.start) for at, its in zip(outer, inner, strict=True)])


def _cut(cut: Region, block: Any) -> Any:
    piece = block[cut]
    # A view would keep its whole chunk in memory.
    return piece.copy() if 2 * piece.size < block.size else piece


@dataclass(eq=False)
class _Store:
    """It stands once in a graph, however many tasks read it."""

    x: Any
    source: Source


def _from_store(operation: Operation, region: Region, box: Box, store: _Store) -> Any:
    cells = store.source.cells(box)
    reads = merged_reads(cells, operation.needed(region, cells))
    pieces = (store.x[span] for span, _ in reads)
    return _from_pieces(store.source, operation, region, box, [place for _, place in reads], pieces)


def _from_pieces(
    source: Source, operation: Operation, region: Region, box: Box, places: Sequence[Region], pieces: Any
) -> Any:
    checked = map(source.checked, pieces, map(shape_of, places))
    return operation.apply(region, box, assembled(source.meta, shape_of_box(box), places, checked))
