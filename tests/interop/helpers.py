import numpy as np


def noise(rng, shape, dtype):
    """Floats in [0, 1), or integers over their whole range."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.random(shape).astype(dtype)


def sizes(rng, count, most=48):
    return tuple(rng.integers(1, most + 1, count).tolist())


def assert_close(ours, theirs, tolerance=0, note=""):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), note
    difference = np.abs(ours.astype(np.float64) - theirs.astype(np.float64)).max(initial=0)
    assert difference <= tolerance, f"off by {difference}: {note}"
