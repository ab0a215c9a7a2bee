"""The arguments of a lazy resize."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
from dask.array.core import normalize_chunks

from ...descs.filtering import Filtering
from ...descs.resampling import parse_roi, scaled_sizes
from ...functional.calls import freeze
from ...functional.frames import Frame, spatial_axes
from ...functional.masks import is_masked
from ...functional.other_axes import in_array_order, parse_numbered_axes, require_one_per_axis
from ...functional.resize_kinds import resize_desc
from ...functional.resizing import OPTIONS, parse_resize_axes
from ...model.dtypes import parse_dtype
from ...model.errors import InvalidArgument
from ...model.geometry import Axis, check_axis_limit
from ...model.memory import MemoryDesc
from ...model.parsing import integers, require_one_of
from ...model.post_ops import post_ops_of
from ...pd.output import PLAIN
from ...runtime.threads import threads_or_default
from .graphs import check_options, lazy
from .resize_tiles import TiledResize
from .sources import Source


def resize(
    x: Any,
    size: Sequence[int] | None = None,
    algorithm: str | Sequence[str] = "linear",
    *,
    layout: str | None = None,
    axes: int | Sequence[int] | None = None,
    chunks: Any = None,
    factors: float | Sequence[float] | None = None,
    out_dtype: object = None,
    threads: int | None = 1,
    **options: Any,
) -> Any:
    """`jitresample.resize` as a Dask array, which is masked if `x` is.

    Args:
        x: A Dask array, or a store that can be sliced, such as a Zarr array. Each task reads its part of
            a store itself, so no data passes between workers.
        chunks: Those of the result, in any form that Dask takes. By default a task's source and its result
            are each no larger than about one chunk of `x`.
        threads: For each task. Dask already runs a task on each core.
        options: As for `ResamplingDesc`. The post-ops must be `Eltwise`.
    """
    check_options("resize", options, OPTIONS)
    source = Source.of(x)
    require_one_of("size and factors", size is not None, factors is not None)
    size = None if size is None else integers("size", size, minimum=1)
    numbers, letters = resampled_axes(source.shape, layout, axes, size, factors)
    given = {"size": size, "factors": factors, "algorithm": algorithm, "roi": options.pop("roi", None)}
    size, factors, algorithm, roi = [in_array_order(freeze(*each), numbers) for each in given.items()]

    numbers, dtype = tuple(sorted(numbers)), source.meta.dtype
    sizes, spatial = tuple([source.shape[axis] for axis in numbers]), "dhw"[-len(numbers) :]
    src = Frame(sizes, (0,) * len(sizes), dtype).memory("x", spatial, spatial)
    size = size or scaled_sizes(sizes, factors)
    check_axis_limit("size", size)
    dst = MemoryDesc((1, 1, *size), src.dtype if out_dtype is None else parse_dtype("out_dtype", out_dtype))
    parse = _parser(src, dst, algorithm, roi, is_masked(source.meta), options)
    geometry = map(Axis.of, sizes, size, [None] * len(size) if roi is None else parse_roi(roi, sizes))
    by_number = dict(zip(numbers, geometry, strict=True))
    operation = TiledResize(source.shape, by_number, letters, parse, threads_or_default(threads))
    return lazy(x, source, operation, _default_chunks(x, source, operation) if chunks is None else chunks)


def resampled_axes(
    shape: tuple[int, ...], layout: object, axes: object, size: Sequence[int] | None, factors: Any
) -> tuple[tuple[int, ...], str | None]:
    """Their numbers, in the order of the arguments for each axis; and the letters, unless `axes` is given."""
    if axes is None:
        letters = parse_resize_axes(layout, shape, size, factors)
        return tuple(map(letters.index, spatial_axes(letters))), letters
    if layout is not None:
        raise InvalidArgument("give one of layout and axes; got both")
    numbers = parse_numbered_axes(axes, len(shape))
    require_one_per_axis(numbers, size, factors)
    return numbers, None


def _parser(
    src: MemoryDesc, dst: MemoryDesc, algorithm: Any, roi: Any, masked: bool, options: Mapping[str, Any]
) -> Callable[[], Filtering]:
    """Of options that have been checked."""
    others: dict[str, Any] = {name: freeze(name, value) for name, value in options.items()}
    post_ops, names = post_ops_of(others.pop("post_ops", ())), ("x", "the result")
    arguments = algorithm, len(src.spatial), src.dtype, dst.dtype, post_ops, PLAIN, names
    parse = partial(Filtering.parse, *arguments, masked=masked, **others)
    parse()
    # The descriptor checks what depends on the sizes. It has no mask, without which it would refuse a `min_valid`.
    resize_desc(src, dst, algorithm, others | {"roi": roi, "post_ops": post_ops, "min_valid": None})
    return parse


def _default_chunks(x: Any, source: Source, operation: TiledResize) -> tuple[int, ...]:
    """Regular, as Zarr needs them. A store's own chunks may be tiny, so Dask chooses a multiple of them."""
    own: Any = getattr(x, "chunks", None)
    lengths = own if isinstance(x, da.Array) else normalize_chunks("auto", x.shape, dtype=x.dtype, previous_chunks=own)
    spans = {number: math.ceil(axis.stop - axis.start) for number, axis in operation.geometry.items()}
    reads = [spans.get(number, size) for number, size in enumerate(source.shape)]
    axes = zip(lengths, reads, operation.shape, strict=True)
    return tuple([max(round(max(along) * size / max(read, size, 1)), 1) for along, read, size in axes])
