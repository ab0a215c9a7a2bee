"""The element types by name, ideal conversion to each, and random data of each."""

import ml_dtypes
import numpy as np

DTYPES = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f64": np.dtype(np.float64),
    "s32": np.dtype(np.int32),
    "s16": np.dtype(np.int16),
    "u16": np.dtype(np.uint16),
    "s8": np.dtype(np.int8),
    "u8": np.dtype(np.uint8),
}
_LABEL_DTYPES = {"u32": np.uint32, "s64": np.int64, "u64": np.uint64}


def numpy_dtype(dtype):
    return np.dtype((DTYPES | _LABEL_DTYPES).get(dtype, dtype))


def saturate(values, dtype):
    """Clamp to an integer type's range, with NaN as zero, without rounding."""
    limits = np.iinfo(dtype)
    return np.clip(np.where(np.isnan(values), 0.0, values), limits.min, limits.max)


def convert(values, dtype):
    """Round to nearest even and saturate. The 16-bit floats are rounded from the float32 value."""
    dtype = numpy_dtype(dtype)
    values = np.asarray(values, np.float64)
    if dtype.kind in "iu":
        return np.rint(saturate(values, dtype)).astype(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(np.float32 if dtype.itemsize < 8 else dtype).astype(dtype)


def random_array(rng, shape, dtype="f32"):
    """Normal floats, or integers uniform over the whole type."""
    dtype = numpy_dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    drawn = np.float64 if dtype.itemsize == 8 else np.float32
    return rng.standard_normal(shape, drawn).astype(dtype, copy=False)
