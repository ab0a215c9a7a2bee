"""Activations, reorders, batches and Pillow's resizes, drawn from a seed and checked as `problems.py` does it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

import jitresample as jr
from jitresample.descs.eltwise import ReorderDesc
from jitresample.interop import pillow
from tests import reference
from tests.guards import guarded_copy
from tests.problems import (
    ALGORITHMS,
    FLOATS,
    NUMBERS,
    TensorKind,
    draw_channels,
    draw_sizes,
    guarded,
    logical_of,
    pick,
    written,
)

_ACTIVATIONS = ["relu", "elu", "tanh", "logistic", "abs", "square", "gelu_erf", "swish", "hardswish"]
_STRIDES = ["dense", "dense", "dense", "crop", "steps", "permuted"]


def _generators(seed, repeat):
    return np.random.default_rng(seed), np.random.default_rng([seed, repeat, 3])


def _draw_dims(kinds, rng, scale):
    channels = draw_channels(kinds, rng)
    sizes = draw_sizes(kinds, rng, pick(kinds, [1, 2, 2, 3]), channels, scale)
    return (pick(rng, [1, 1, 2]), channels, *map(max, *sizes))


@dataclass
class EltwiseProblem:
    desc: jr.EltwiseDesc
    is_backward: bool
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = _generators(seed, repeat)
        is_backward = kinds.random() < 0.5
        data = TensorKind.draw(kinds, FLOATS if is_backward else NUMBERS).memory(rng, _draw_dims(kinds, rng, scale))
        return EltwiseProblem(jr.EltwiseDesc(data, pick(kinds, _ACTIVATIONS)), is_backward, rng)

    def check(self):
        memory, algorithm, rng = self.desc.data, self.desc.algorithm, self.rng
        data, gradient = guarded(rng, memory), guarded(rng, memory)
        x, ones, in_place = logical_of(data, memory), rng.random() < 0.3, rng.random() < 0.3
        if self.is_backward:
            exact = reference.eltwise_backward(None if ones else logical_of(gradient, memory), x, algorithm)
            dst = gradient if in_place else guarded(rng, memory)
            self.desc.backward().create().execute(None if ones else gradient, data, dst)
        else:
            exact, dst = reference.eltwise(x, algorithm), data if in_place else gradient
            self.desc.create().execute(data, dst)
        # A gradient multiplies the derivative's error by a normal sample.
        slack = (6e-6 if self.is_backward else 1e-6) * np.maximum(np.abs(exact), 1)
        reference.assert_accurate(written(dst, memory), exact, x, gain=0, slack=slack)


@dataclass
class ReorderProblem:
    src: jr.MemoryDesc
    dst: jr.MemoryDesc
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = _generators(seed, repeat)
        dims = _draw_dims(kinds, rng, scale)
        return ReorderProblem(*[TensorKind.draw(kinds, NUMBERS).memory(rng, dims) for _ in range(2)], rng)

    def check(self):
        """`jr.reorder` allocates its result, so this runs the descriptor behind it."""
        src, dst = guarded(self.rng, self.src), guarded(self.rng, self.dst)
        ReorderDesc(self.src, self.dst).create().execute(src, dst)
        expected = reference.convert(logical_of(src, self.src), self.dst.dtype)
        np.testing.assert_array_equal(written(dst, self.dst).astype(np.float64), expected.astype(np.float64))


def fitted(image, size, algorithm="linear", fit="stretch", fill=0, antialias=True):
    """One HWC image in its frame, as exact CHW values in source units."""
    ratios = np.divide(size, image.shape[:2])
    ratio = {"stretch": ratios, "crop": ratios.max(), "letterbox": ratios.min()}[fit]
    sides = np.maximum(np.floor(np.multiply(image.shape[:2], ratio) + 0.5 + 1e-9), 1).astype(int)
    resized = reference.resample(image.transpose(2, 0, 1)[None], sides, algorithm, antialias=antialias)[0]
    if image.dtype.kind in "iu":
        resized = reference.dtypes.saturate(resized, image.dtype)
    (top, left), (rows, columns) = np.abs(sides - size) // 2, np.minimum(sides, size)
    if fit == "crop":
        return resized[:, top : top + rows, left : left + columns]
    frame = np.zeros((len(resized), *size)) + np.reshape(fill, (-1, 1, 1))
    frame[:, top : top + rows, left : left + columns] = resized
    return frame


@dataclass
class BatchProblem:
    images: list[jr.MemoryDesc]
    dst: jr.MemoryDesc
    flips: list[bool]
    reverse_channels: bool
    fitting: dict
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = _generators(seed, repeat)
        kind = TensorKind(pick(kinds, ["u8", "u8", "u8", "u16", "f32"]), "nspc", pick(kinds, _STRIDES))
        channels = pick(kinds, [1, 3, 3, 3, 4, 5, draw_channels(kinds, rng)])
        src_size, size = draw_sizes(kinds, rng, 2, channels, scale / 2)
        sizes = [[round(side * rng.uniform(0.8, 1.2)) for side in src_size] for _ in range(pick(rng, [1, 1, 2]))]
        images = [kind.memory(rng, (1, channels, *each)) for each in sizes]
        dst_kind = TensorKind(pick(kinds, ["f32", "f32", "f16", "bf16", "u8"]), pick(kinds, ["ncsp", "nspc"]), "dense")
        fitting = {"algorithm": pick(kinds, ALGORITHMS), "fit": pick(kinds, ["stretch", "crop", "letterbox"])}
        fitting |= {"antialias": bool(kinds.random() < 0.7), "fill": int(rng.integers(200))}
        flips = (rng.random(len(images)) < pick(kinds, [0, 0, 0.5])).tolist()
        dst = dst_kind.memory(rng, (len(images), channels, *size))
        return BatchProblem(images, dst, flips, bool(kinds.random() < 0.2), fitting, rng)

    def check(self):
        images, dst = [guarded(self.rng, memory)[0] for memory in self.images], guarded(self.rng, self.dst)
        means = self.rng.integers(4, size=self.dst.dims[1]) / 4
        options = {"flips": self.flips, "reverse_channels": self.reverse_channels, **self.fitting}
        options |= {"out_dtype": self.dst.dtype, "out_layout": self.dst.layout, "out": dst}
        jr.preprocess(images, self.dst.spatial, scale=0.5, mean=means, **options)
        seen = [
            image[:, :: -1 if flip else 1, :: -1 if self.reverse_channels else 1]
            for image, flip in zip(images, self.flips, strict=True)
        ]
        exact = np.stack([fitted(image, self.dst.spatial, **self.fitting) / 2 - means[:, None, None] for image in seen])
        peaks = np.concatenate([image.ravel() for image in images])
        reference.assert_accurate(written(dst, self.dst), exact, peaks, wide=True, gain=0.5, slack=2e-5)


@dataclass
class PillowProblem:
    """Only this front has Pillow's arithmetic and premultiplied alpha."""

    shape: tuple[int, ...]
    dtype: str
    size: tuple[int, int]
    resample: int
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = _generators(seed, repeat)
        dtype, *channels = pick(kinds, [("u8",), ("u8", 2), ("u8", 3), ("u8", 4), ("u16",)])
        src_size, size = draw_sizes(kinds, rng, 2, max(channels, default=1), scale)
        return PillowProblem((*src_size, *channels), dtype, size[::-1], int(kinds.integers(6)), rng)

    def check(self):
        image = guarded_copy(reference.random_array(self.rng, self.shape, self.dtype), at_end=self.rng.random() < 0.6)
        # With 16 bits, Pillow's rounding errors decide its ties, and it mangles an overshoot past 65535.
        is_wide = self.dtype == "u16"
        image >>= int(is_wide)
        expected = np.asarray(Image.fromarray(image).resize(self.size, self.resample))
        np.testing.assert_allclose(pillow.resize(image, self.size, self.resample), expected, rtol=0, atol=int(is_wide))
