"""Shows arrays of any rank to the engines, which take a batch, channels, and up to three resampled axes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...model.dtypes import Array
from ...pd.axes import memory_order


def batches(src: Array, dst: Array, axes: Sequence[int], wants_planes: bool) -> Iterator[tuple[Array, Array, str]]:
    """Views that between them cover both arrays, and the letters of their axes. All but `axes` stay as they are.

    Of those, the finest becomes the channels if it is interleaved, or if the engine `wants_planes` to share its work.
    """
    letters = "dhw"[-len(axes) :]
    if len(axes) == src.ndim:
        yield src, dst, letters
        return
    kept = [axis for axis in memory_order(src.shape, src.strides) if axis not in axes]
    sizes: list[int] = []
    finer = None
    for axis in reversed([axis for axis in kept if src.shape[axis] > 1]):
        if finer is not None and all(x.strides[axis] == x.strides[finer] * x.shape[finer] for x in (src, dst)):
            sizes[0] *= src.shape[axis]
        else:
            sizes.insert(0, src.shape[axis])
        finer = axis
    src, dst = (x.transpose(*kept, *axes).reshape(*sizes, *[x.shape[axis] for axis in axes]) for x in (src, dst))
    is_interleaved = any(memory_order(x.shape, x.strides)[-1] == len(sizes) - 1 for x in (src, dst))
    others = "nc"[max(2 - len(sizes), 0) :] if wants_planes or is_interleaved else "nc"[: len(sizes)]
    for index in np.ndindex(*sizes[:-2]):
        yield src[index], dst[index], others + letters
