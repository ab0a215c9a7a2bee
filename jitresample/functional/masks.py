"""NumPy's masked arrays. A kernel finds a sample's flag at the sample's own offset, counted in elements."""

import sys
from typing import Any

import numpy as np

from ..model.dtypes import Array, parse_dtype
from ..model.errors import InvalidArgument, Unsupported
from ..runtime.checks import refuse_read_only
from .frames import readable


def is_masked(given: object) -> bool:
    # Importing `numpy.ma` is slow, and no masked array exists before it.
    return type(given) is not np.ndarray and isinstance(given, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def data_and_mask(name: str, given: Any) -> tuple[Array, Array]:
    """With the same strides in elements. Views of a masked array have these, and anything else takes a copy."""
    data, mask = readable(name, given.data), np.ma.getmaskarray(given)
    parse_dtype(f"the dtype of {name}", data.dtype)
    if _lie_alike(data, mask):
        return data, mask
    data = data if data.flags.forc else data.copy("K")
    matching = mask_for(data)
    matching[...] = mask
    return data, matching


def _lie_alike(data: Array, mask: Array) -> bool:
    strides = zip(data.shape, data.strides, mask.strides, strict=True)
    return not data.size or all(size == 1 or of_data == of_mask * data.itemsize for size, of_data, of_mask in strides)


def mask_for(dense: Array) -> Array:
    """An unwritten mask, with the strides in elements that `dense` has."""
    return np.empty_like(dense, bool)


def data_of_out(out: Any) -> Array | None:
    """What a call on a masked array is to write, given its `out`."""
    if out is None:
        return None
    if not is_masked(out):
        raise InvalidArgument(f"out must be a masked array, since x is one; got {type(out).__name__}")
    data: Array = np.asarray(out.data)
    if out.hardmask or not _lie_alike(data, mask_for(data)):
        raise Unsupported("a masked out must have a soft mask, and no gaps or reversed axes")
    if out.mask is not np.ma.nomask:
        refuse_read_only("the mask of out", out.mask)
    return data


def masked_result(data: Array, mask: Array, source: Any, out: Any = None) -> Any:
    """`out`, or a new masked array that keeps the source's `fill_value` if its dtype holds that."""
    if out is not None:
        out.mask = mask
        return out
    result = np.ma.MaskedArray(data, mask)
    # NumPy's default is text for a type that it does not know, such as bfloat16.
    if (wanted := np.array(source.fill_value)).dtype.kind != "S":
        with np.errstate(over="ignore", invalid="ignore"):
            held = wanted.astype(data.dtype)
        if np.array_equal(held, wanted, equal_nan=True):
            result.fill_value = held.item()
    return result
