"""The arrays of a one-call function: how they lie in memory, and the letters that `layout` gives their axes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..model.arrays import aligned_empty, as_array, converted, require_memory
from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..model.memory import MemoryDesc, dense_strides, element_strides
from ..model.options import Algorithm
from ..model.parsing import flag, invalid, is_sequence, option

#: Below this, aligning an array takes longer than its stores gain.
ALIGNED_FROM_BYTES = 128 * 1024
# Pillow's modes whose array holds what a blend makes nonsense of.
_UNBLENDABLE_MODES = {"P": "a palette", "PA": "a palette", "LAB": "mode LAB, with signed values in unsigned bytes"}
_LETTERS = "a letter for each axis, from n, c and d, h, w (such as 'hwc' or 'nchw')"


class Frame(NamedTuple):
    """All that a plan needs to know of an array."""

    shape: tuple[int, ...]
    #: In bytes.
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    def memory(self, name: str, axes: str, spatial: str) -> MemoryDesc:
        """The array, whose axes are `axes`, as the tensor (n, c, *spatial)."""
        dtype = parse_dtype(f"the dtype of {name}", self.dtype)
        sizes = dict(zip(axes, self.shape, strict=True))
        strides = dict(zip(axes, element_strides(name, self.shape, self.strides, dtype), strict=True))
        if any(sizes[axis] == 0 for axis in spatial):
            raise invalid(f"the shape of {name}", self.shape, f"at least 1 along the resampled axes ({spatial})")
        order = "nc" + spatial
        dims = [sizes.get(axis, 1) for axis in order]
        return MemoryDesc(dims, dtype, "ncsp", [strides.get(axis, 0) for axis in order])


def frame_of(array: Array) -> Frame:
    return Frame(array.shape, array.strides, array.dtype)


def has_channels_last(dims: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether an `(N, C, *spatial)` tensor lies in memory as `(N, *spatial, C)`, with or without gaps."""
    if dims[-1] > 1 and strides[1] >= strides[-1]:
        return False
    finest_first = [strides[axis] for axis in range(len(dims) - 1, 1, -1) if dims[axis] > 1] or [strides[-1]]
    if not (dims[1] > 1 and 0 < strides[1] < finest_first[0]):
        return False
    if dims[0] > 1:
        finest_first.append(strides[0])
    return all(finer <= coarser for finer, coarser in pairwise(finest_first))


def readable(name: str, given: Any) -> Array:
    """`given` as an array that a kernel can read. Only swapped bytes and odd strides take a copy."""
    if type(given) is not np.ndarray:
        only_converts = not hasattr(given, "__dlpack__") and (
            hasattr(given, "__array__") or hasattr(type(given), "__array_interface__")
        )
        given = converted(name, given) if only_converts else as_array(name, given)
    array: Array = given
    if not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    return array if array.flags.aligned or not any(s % array.itemsize for s in array.strides) else array.copy()


def readable_source(x: Any, algorithm: object, name: str = "x", labels: object = False) -> Array:
    """As `readable`, for what `algorithm` is to resample."""
    src = readable(name, x)
    has_codes = src is not x and hasattr(x, "getbands") and x.mode in _UNBLENDABLE_MODES
    if has_codes and _blends(algorithm) and not flag("labels", labels):
        raise Unsupported(
            f"{name} is an image with {_UNBLENDABLE_MODES[x.mode]}, which only nearest and labels take; "
            f"pass {name}.convert('RGB')"
        )
    return src


def _blends(algorithm: Any) -> bool:
    """For one name, or one for each axis."""
    names = algorithm if is_sequence(algorithm) else [algorithm]
    return any(option("algorithm", name, Algorithm) not in (Algorithm.NEAREST, Algorithm.MODE) for name in names)


def parse_axes(name: str, layout: object, shape: tuple[int, ...], rank: int | None) -> str:
    """The letters of an array's axes. `rank` is the number of resampled axes, if something else has told it."""
    if not (layout is None or isinstance(layout, str)):
        raise invalid(name, layout, _LETTERS)
    return _parse_axes(name, layout, len(shape), rank)


@lru_cache(maxsize=256)
def _parse_axes(name: str, layout: str | None, ndim: int, rank: int | None) -> str:
    if layout is None:
        if ndim == rank or (rank is None and ndim == 1):
            return "dhw"[-ndim:]
        raise _missing_layout(name, ndim, rank)
    by_rank = "dhw"[-(ndim - 2) :] if ndim > 2 else "w"
    axes = {"ncsp": "nc" + by_rank, "nspc": f"n{by_rank}c"}.get(layout.lower(), layout.lower())
    if len(set(axes)) != len(axes) or not set(axes) <= set("ncdhw") or not spatial_axes(axes):
        raise invalid(name, layout, _LETTERS)
    if len(axes) != ndim:
        raise invalid(name, layout, f"{ndim} letters long, one for each axis of the array")
    if rank not in (None, len(spatial_axes(axes))):
        raise invalid(name, layout, f"one with {rank} of d, h and w, as that many axes are resampled")
    return axes


def _missing_layout(name: str, ndim: int, rank: int | None) -> InvalidArgument:
    spatial = "dhw"[-(rank or 2) :]
    by_other_axes = {1: [f"{spatial}c", f"c{spatial}", f"n{spatial}"], 2: [f"nc{spatial}", f"n{spatial}c"]}
    choices = by_other_axes.get(ndim - len(spatial), [])
    if rank is None and 1 < ndim <= 3:
        choices.append("dhw"[-ndim:])
    if not choices:
        return InvalidArgument(
            f"the array must have {len(spatial)} resampled axes, and at most n and c; got {ndim} axes"
        )
    hint = " or ".join(f"{name}={choice!r}" for choice in choices)
    return InvalidArgument(f"{name} must say which of the array's {ndim} axes are resampled; pass {hint}")


def spatial_axes(axes: str) -> str:
    """The resampled axes, in the array's order."""
    return "".join([axis for axis in axes if axis in "dhw"])


def parse_out_axes(layout: object, axes: str) -> str:
    """An `out_layout`: the same letters in any order."""
    if layout is None:
        return axes
    out_axes = _parse_axes("out_layout", layout, len(axes), None) if isinstance(layout, str) else ""
    if sorted(out_axes) != sorted(axes):
        raise invalid("out_layout", layout, f"the letters of {axes!r} in some order")
    return out_axes


class NewArray(NamedTuple):
    """A recipe for a result: a dense array, perhaps seen through a transpose."""

    dense_shape: tuple[int, ...]
    dtype: np.dtype[Any]
    transpose: tuple[int, ...] | None
    aligned: bool

    @staticmethod
    def of(sizes: dict[str, int], axes: str, dtype: np.dtype[Any], channels_last: bool = False) -> "NewArray":
        in_memory = axes.replace("c", "") + "c" if channels_last and "c" in axes else axes
        shape = tuple([sizes[axis] for axis in in_memory])
        transpose = None if in_memory == axes else tuple([in_memory.index(axis) for axis in axes])
        return NewArray(shape, dtype, transpose, aligned=math.prod(shape) * dtype.itemsize >= ALIGNED_FROM_BYTES)

    def frame(self) -> Frame:
        strides = [stride * self.dtype.itemsize for stride in dense_strides(self.dense_shape)]
        order: Sequence[int] = self.transpose or range(len(strides))
        return Frame(tuple([self.dense_shape[i] for i in order]), tuple([strides[i] for i in order]), self.dtype)

    def memory(self, out: Frame | None, axes: str, spatial: str) -> MemoryDesc:
        """That of `out`, which has to be such a result; or else that of a new one, which has to fit in memory."""
        frame = self.frame()
        if out and (out.shape, out.dtype) != (frame.shape, frame.dtype):
            raise InvalidArgument(
                f"out must have shape {frame.shape} and dtype {frame.dtype}; got {out.shape} and {out.dtype}"
            )
        memory = (out or frame).memory("out", axes, spatial)
        if out is None:
            require_memory("the result", frame.shape, self.dtype.itemsize)
        return memory

    def make(self) -> Array:
        array = aligned_empty(self.dense_shape, self.dtype) if self.aligned else np.empty(self.dense_shape, self.dtype)
        return array.transpose(self.transpose) if self.transpose else array
