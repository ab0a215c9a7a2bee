"""An array at ever lower resolutions."""

import math
from collections.abc import Sequence
from typing import Any

import dask.array as da

from ...functional.resizing import OPTIONS
from ...model.parsing import integer, invalid, is_sequence, one_or_each
from .graphs import check_options, parse_chunks
from .resizing import resampled_axes, resize
from .sources import Source

# Any other would change each level again.
_OPTIONS = tuple([name for name in OPTIONS if name not in ("roi", "post_ops")])
_MOST_LEVELS = 64
# An axis up to this long, at either end of three, may well hold an image's channels.
_MOST_CHANNELS = 4


def pyramid(
    x: Any,
    levels: int,
    algorithm: str | Sequence[str] = "area",
    *,
    factors: float | Sequence[float] = 2,
    layout: str | None = None,
    axes: int | Sequence[int] | None = None,
    chunks: Any = None,
    threads: int | None = 1,
    **options: Any,
) -> list[Any]:
    """A list of `levels` Dask arrays over the same extent. The first is `x`, and each other is the one before, resized.

    Args:
        x: A Dask array, or a store that can be sliced, such as a Zarr array.
        factors: What each level divides the sizes by, rounding up: one number, or one for each resampled axis.
        layout: With neither this nor `axes`, every axis is resampled. An image with channels needs one of them.
        chunks: Those of all levels, in any form that Dask takes; by default those of `x`. They are made regular.
        options: As for `resize`, except `roi`, `post_ops` and `out_dtype`.
    """
    check_options("pyramid", options, _OPTIONS)
    source = Source.of(x)
    if integer("levels", levels, minimum=1) > _MOST_LEVELS:
        raise invalid("levels", levels, f"at most {_MOST_LEVELS}")
    if layout is None and axes is None and _is_volume(source.shape, factors):
        layout = "dhw"
    numbers, _ = resampled_axes(source.shape, layout, axes, None, factors)
    divisors = one_or_each("factors", factors, len(numbers), "axis")
    if min(divisors) < 1:
        raise invalid("factors", factors, "at least 1, since the sizes are divided by them")
    lengths = source.chunk_shape if chunks is None else map(max, parse_chunks(chunks, source.shape, source.meta.dtype))
    regular = tuple([max(length, 1) for length in lengths])

    # The second level reads a store itself. It is made even for a single level, to check the options.
    level, smaller = x, []
    for _ in range(max(levels - 1, 1)):
        size = [_divided(level.shape[number], divisor) for number, divisor in zip(numbers, divisors, strict=True)]
        level = resize(level, size, algorithm, layout=layout, axes=axes, chunks=regular, threads=threads, **options)
        smaller.append(level)
    if isinstance(x, da.Array):
        first = x.rechunk(regular)
    else:
        # `from_array` would copy a memory map whole.
        first = resize(x, None, "nearest", factors=1, axes=numbers, chunks=regular, threads=threads)
    return [first, *smaller][:levels]


def _is_volume(shape: tuple[int, ...], factors: object) -> bool:
    """One factor is for every axis, but is refused where it could blend channels."""
    return len(shape) == 3 and not is_sequence(factors) and min(shape[0], shape[-1]) > _MOST_CHANNELS


def _divided(size: int, divisor: float) -> int:
    # The margin keeps a factor such as 1.1 from gaining a sample by its own rounding.
    return max(math.ceil(size / divisor - 1e-6), 1)
