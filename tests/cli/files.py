from pathlib import Path

import numpy as np
from PIL import Image

ORIENTATION, ARTIST = 0x0112, 0x013B


def picture(mode="RGB", size=(40, 30)):
    return Image.frombytes(mode, size, np.random.default_rng(0).bytes(4 * size[0] * size[1]))


def load(path):
    with Image.open(path) as image:
        image.load()
        return image


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def noise(shape, dtype, bits=None):
    """Over the whole range of the type, or as much of it as float64 holds exactly."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        top = 2**bits - 1 if bits else min(limits.max, 2**50)
        return rng.integers(max(limits.min, -(2**50)), top, shape, dtype, endpoint=True)
    values = rng.uniform(-1000, 1000, (2, *shape))
    return (values[0] + 1j * values[1] if dtype.kind == "c" else values[0]).astype(dtype)


def block_means(samples, *factors):
    """Over blocks of these sides, along the first axes."""
    split = [part for side, factor in zip(samples.shape, factors, strict=False) for part in (side // factor, factor)]
    blocks = samples.reshape(*split, *samples.shape[len(factors) :])
    return blocks.mean(tuple(range(1, len(split), 2)), dtype=np.result_type(samples, float))
