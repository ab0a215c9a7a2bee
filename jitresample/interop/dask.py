"""A lazy resize of a chunked array.

Each output chunk reads just the source that its taps reach, and applies a slice of the whole array's tables,
so there are no seams.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ..descs.resampling import ResamplingDesc, TableResizeDesc, scaled_sizes
from ..functional.calls import result_memory
from ..functional.frames import Frame, frame_of, readable, spatial_axes
from ..functional.resize_kinds import resize_desc
from ..functional.resizing import OPTIONS, parse_resize_axes
from ..model.arrays import require_memory
from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.geometry import check_axis_limit
from ..model.memory import MemoryDesc
from ..model.parsing import integers, invalid, require_one_of
from ..model.post_ops import Eltwise
from ..pd.resize.request import FASTEST
from ..pd.resize.taps import AxisTaps, identity
from ..runtime.cpu import choose_machine
from ..runtime.launch import Job
from ..runtime.threads import threads_or_default

__all__ = ["resize"]

Region = tuple[slice, ...]
# Less than any task takes in a graph.
_TASK_BYTES = 512


def resize(
    x: Any,
    size: Sequence[int] | None = None,
    algorithm: str = "linear",
    *,
    layout: str | None = None,
    chunks: Any = None,
    factors: float | Sequence[float] | None = None,
    out_dtype: object = None,
    threads: int | None = 1,
    **options: Any,
) -> Any:
    """`jitresample.resize` as a Dask array.

    Args:
        x: A Dask array, or a store that can be sliced, such as a Zarr array. Each task reads its part of
            a store itself, so no data passes between workers.
        chunks: Those of the result, in any form that Dask takes. By default a task's source and its result
            are each no larger than about one chunk of `x`.
        threads: For each task. Dask already runs a task on each core.
        options: As for `ResamplingDesc`. The post-ops must be `Eltwise`.
    """
    if unknown := options.keys() - set(OPTIONS):
        raise Unsupported(f"dask.resize has no option {', '.join(sorted(unknown))}; it takes {', '.join(OPTIONS)}")
    if not all(hasattr(x, name) for name in ("shape", "dtype", "__getitem__")):
        raise InvalidArgument(f"x must be a Dask array, or a store that can be sliced; got {type(x).__name__}")
    if np.isnan(x.shape).any():
        raise invalid("the shape of x", x.shape, "known; call x.compute_chunk_sizes()")
    require_one_of("size and factors", size is not None, factors is not None)
    size = None if size is None else integers("size", size, minimum=1)
    axes = parse_resize_axes(layout, x.shape, size, factors)
    # The whole array has no strides: each chunk brings its own.
    frame = Frame(tuple(x.shape), (0,) * len(axes), np.dtype(x.dtype).newbyteorder("="))
    src = frame.memory("x", axes, spatial_axes(axes))
    size = size or scaled_sizes(src.spatial, factors)
    check_axis_limit("size", size)
    dst = MemoryDesc((*src.dims[:2], *size), src.dtype if out_dtype is None else parse_dtype("out_dtype", out_dtype))
    desc = resize_desc(src, dst, algorithm, options)
    if not all(isinstance(post_op, Eltwise) for post_op in desc.post_ops):
        raise Unsupported(f"dask.resize takes only Eltwise post_ops; got {desc.post_ops}")
    return _lazy(x, _Whole(desc, axes, threads_or_default(threads)), chunks)


class _Whole(NamedTuple):
    """The resize of the whole array, which all tasks share. It holds no table: each worker builds these once."""

    desc: ResamplingDesc
    axes: str
    threads: int | None

    def by_axis(self, dims: Sequence[int]) -> tuple[int, ...]:
        """`(N, C, *spatial)` in the order of the array's axes."""
        by_letter = dict(zip("nc" + spatial_axes(self.axes), dims, strict=True))
        return tuple([by_letter[axis] for axis in self.axes])

    def tables(self) -> list[AxisTaps]:
        """One for each axis of the array."""
        by_letter = dict(zip(spatial_axes(self.axes), self.desc._axes(), strict=True))
        by_letter.update(n=identity(self.desc.src.dims[0]), c=identity(self.desc.src.dims[1]))
        return [by_letter[axis] for axis in self.axes]


class _Chunk:
    """The task that makes one region of the result."""

    def __init__(self, whole: _Whole, region: Region) -> None:
        self.whole, self.region = whole, region
        self.source: Region = tuple([source for source, _ in self._parts()])

    def _parts(self) -> list[tuple[slice, AxisTaps]]:
        axes = zip(self.whole.tables(), self.region, strict=True)
        return [table.part(span.start, span.stop) for table, span in axes]

    def from_store(self, store: Any) -> Array:
        return self._resized(store[self.source])

    def from_pieces(self, pieces: list[Any]) -> Array:
        return self._resized(np.block(pieces))

    def _resized(self, source: Any) -> Array:
        desc, axes, threads = self.whole
        src = readable("a chunk of x", source)
        if src.shape != (shape := tuple([span.stop - span.start for span in self.source])):
            raise invalid("the shape of a part of x", src.shape, f"{shape}, as the shape and the chunks of x say")
        if not np.can_cast(src.dtype, declared := desc.src.dtype.numpy):
            raise InvalidArgument(f"a chunk of x has dtype {src.dtype}, but x declares {declared}; correct its dtype")
        src = src.astype(declared, copy=False)
        tables = tuple([table for (_, table), axis in zip(self._parts(), axes, strict=True) if axis not in "nc"])
        memory = frame_of(src).memory("a chunk of x", axes, spatial_axes(axes))
        dst, new = result_memory(memory, axes, [table.size_out for table in tables], None, desc.dst.dtype, axes)
        part = TableResizeDesc(memory, dst, tables, FASTEST, desc.post_ops)
        Job(part._plan, choose_machine(), threads, part).run(src, result := new.make())
        return result


def _lazy(x: Any, whole: _Whole, chunks: Any) -> Any:
    shape, dtype = whole.by_axis(whole.desc.dst.dims), whole.desc.dst.dtype.numpy
    chunks = _parse_chunks(_default_chunks(x, whole) if chunks is None else chunks, shape, dtype)
    if 0 in shape:
        return da.empty(shape, dtype=dtype, chunks=chunks)
    chunks = tuple([tuple(filter(None, lengths)) for lengths in chunks])

    name, is_dask = f"jitresample-{tokenize(x, whole, chunks)}", isinstance(x, da.Array)
    graph: dict[Any, Any] = {} if is_dask else {f"store-{name}": x}
    spans = [_spans(lengths) for lengths in chunks]
    for index in np.ndindex(*map(len, chunks)):
        chunk = _Chunk(whole, tuple([along[i] for along, i in zip(spans, index, strict=True)]))
        if is_dask:
            graph[name, *index] = (chunk.from_pieces, _pieces(graph, f"piece-{name}", x, chunk.source))
        else:
            graph[name, *index] = (chunk.from_store, f"store-{name}")
    layers = HighLevelGraph.from_collections(name, graph, [x] if is_dask else [])
    return da.Array(layers, name, chunks, meta=np.empty((0,) * len(shape), dtype))


def _parse_chunks(given: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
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


def _default_chunks(x: Any, whole: _Whole) -> tuple[int, ...]:
    """Regular, as Zarr needs them. A store's own chunks may be tiny, so Dask chooses a multiple of them."""
    own: Any = getattr(x, "chunks", None)
    source = own if isinstance(x, da.Array) else normalize_chunks("auto", x.shape, dtype=x.dtype, previous_chunks=own)
    desc = whole.desc
    spans = [math.ceil(stop - start) for start, stop in desc.roi] if desc.roi else desc.src.spatial
    axes = zip(source, whole.by_axis((*desc.src.dims[:2], *spans)), whole.by_axis(desc.dst.dims), strict=True)
    return tuple([max(round(max(along) * size / max(read, size, 1)), 1) for along, read, size in axes])


def _spans(lengths: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(lengths, initial=0))]


def _pieces(graph: dict[Any, Any], name: str, x: Any, region: Region) -> list[Any]:
    """Adds a task for the part of `region` in each chunk of `x`, and returns their keys as nested lists.

    A piece is cut where its chunk lies, so that only a thin halo has to pass between workers.
    """
    overlaps = [_overlaps(lengths, span) for lengths, span in zip(x.chunks, region, strict=True)]
    keys = np.empty([len(along) for along in overlaps], object)
    for place in np.ndindex(keys.shape):
        index, cut = zip(*[along[i] for along, i in zip(overlaps, place, strict=True)], strict=True)
        keys[place] = key = (name, len(graph))
        graph[key] = (_cut, (x.name, *index), cut)
    nested: list[Any] = keys.tolist()
    return nested


def _overlaps(lengths: Sequence[int], wanted: slice) -> list[tuple[int, slice]]:
    """The chunks of one axis that `wanted` meets, and the part of each."""
    ends = np.cumsum(lengths)
    first, last = np.searchsorted(ends, [wanted.start, wanted.stop - 1], side="right").tolist()
    starts = {index: int(ends[index]) - lengths[index] for index in range(first, last + 1)}
    return [(index, slice(max(wanted.start - start, 0), wanted.stop - start)) for index, start in starts.items()]


def _cut(block: Any, cut: Region) -> Array:
    piece = readable("a chunk of x", block[cut])
    # A view would keep its whole chunk in memory.
    return piece.copy() if 2 * piece.size < block.size else piece
