"""Whole resize problems drawn from a seed, and their check against the reference.

Each repeat keeps a seed's types, layouts and options and draws new sizes, strides and data, so that most repeats need
no new kernel. `scale` multiplies the number of elements.
"""

import math
from dataclasses import dataclass, fields

import numpy as np

import jitresample as jr
from tests import reference
from tests.guards import assert_gaps_untouched, guarded_empty, poisoned_scratch

FLOATS = ["f32", "f32", "f32", "f16", "bf16", "f64"]
NUMBERS = [*FLOATS, "u8", "u8", "u8", "u8", "s8", "s16", "u16", "s32"]
LAYOUTS = ["ncsp", "ncsp", "nspc", "nspc", "nspc", "blocked8", "blocked16"]
CHANNELS = [1, 1, 2, 3, 3, 3, 4, 4, 5, 7, 8, 9, 16, 17, 21, 32, 40, 70]
ALGORITHMS = ["nearest", "nearest", "linear", "linear", "linear", "cubic", "lanczos", "area"]
_FEWEST_PIXELS = 24


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_channels(kinds, rng):
    """Wide pixels share kernels, so each repeat has a count of its own, up to some thousands."""
    fewest = pick(kinds, [64, 128, 512, 2048])
    return int(rng.integers(fewest, 2 * fewest + 2)) if kinds.random() < 0.15 else pick(kinds, CHANNELS)


def draw_strides(rng, shape, kind):
    """Those of a view of a larger dense array: "dense", "crop", "steps" (reversals too) or "permuted"."""
    if kind == "dense":
        return None
    order = rng.permutation(len(shape)) if kind == "permuted" else range(len(shape))
    strides, covered = [0] * len(shape), 1
    for axis in reversed(order):
        step = pick(rng, [1, 1, 1, 2, -1, -1, -2]) if kind == "steps" else 1
        strides[axis] = step * covered
        covered *= abs(step) * shape[axis] + pick(rng, [0, 0, 1, 3])
    return strides


@dataclass
class TensorKind:
    dtype: str
    layout: str
    strides: str

    @staticmethod
    def draw(rng, dtypes, like=None):
        dtype = like.dtype if like and rng.random() < 0.6 else pick(rng, dtypes)
        layout = like.layout if like and rng.random() < 0.6 else pick(rng, LAYOUTS)
        return TensorKind(dtype, layout, pick(rng, ["dense"] * 6 + ["crop", "crop", "steps", "steps", "permuted"]))

    def memory(self, rng, dims):
        shape = jr.MemoryDesc(dims, self.dtype, self.layout).shape
        return jr.MemoryDesc(dims, self.dtype, self.layout, draw_strides(rng, shape, self.strides))


def guarded(rng, memory):
    """An array of random data against a protected page, with poison as its padding."""
    array = guarded_empty(memory, at_end=rng.random() < 0.6, slack=pick(rng, [0, 0, 0, 1, 5]))
    logical = reference.random_array(rng, memory.dims, memory.dtype)
    array[...] = reference.to_layout(logical, memory.layout, math.nan if memory.dtype.is_float else 99)
    return array


def logical_of(array, memory):
    return reference.from_layout(array, memory.layout, memory.dims[1]).copy()


def written(array, memory):
    """The logical result, from a destination whose padding must be zero and whose gaps must be untouched."""
    result = reference.from_layout(array, memory.layout).copy()
    assert not result[:, memory.dims[1] :].any(), "the padding of the last block is not zero"
    assert_gaps_untouched(array)
    return result[:, : memory.dims[1]]


def operands_of(desc):
    values = [getattr(post_op, field.name) for post_op in desc.post_ops for field in fields(post_op)]
    return [value for value in values if isinstance(value, jr.MemoryDesc)]


def draw_post_op(kinds, rng, dst_kind, dims):
    """One whose slope is at most 1, so that the error of the resize carries through the chain unchanged."""

    def operand():
        broadcast = kinds.random(len(dims)) < pick(kinds, [0, 0.5, 0.5, 1])
        kind = TensorKind.draw(kinds, NUMBERS, dst_kind)
        return kind.memory(rng, [1 if one else size for one, size in zip(broadcast, dims, strict=True)])

    makers = [
        lambda: jr.Sum(rng.uniform(-1, 1), rng.integers(3)),
        lambda: jr.Eltwise("relu", rng.uniform(0, 1)),
        lambda: jr.Eltwise("linear", rng.uniform(-1, 1), 1.5),
        lambda: jr.Eltwise(pick(kinds, ["tanh", "abs", "logistic"])),
        lambda: jr.Binary(pick(kinds, ["add", "sub", "min", "max"]), operand()),
        lambda: jr.Select(operand(), operand()),
    ]
    return pick(kinds, makers)()


def draw_sizes(kinds, rng, rank, channels, scale=1):
    """Source and destination sizes. `kinds` settles each axis's rough length and ratio."""
    sizes, budget = [], max(scale * pick(kinds, [3000, 20_000, 20_000, 150_000]) / channels, _FEWEST_PIXELS)
    for axis in reversed(range(rank)):
        longest = max(2, budget ** kinds.uniform(0.3 if axis == rank - 1 else 0.1, 0.8 if axis else 1))
        ratio = pick(kinds, [1, 2, 0.5, 3, 1 / 3, 1.5, 0.7, 0.9, 1.1, 6, 0.15, 0.03, 30, 0.002])
        longer = max(1, round(longest * rng.uniform(0.7, 1)))
        shorter = max(1, round(longer * min(ratio, 1 / ratio)))
        sizes.insert(0, (shorter, longer) if ratio > 1 else (longer, shorter))
        budget /= longer
    return zip(*sizes, strict=True)


def draw_options(kinds, rng, algorithm, src_size):
    options = {"rounding": pick(rng, [None, "half_up", "half_down", "floor", "ceil"])} if algorithm == "nearest" else {}
    if algorithm != "area":
        options["edge"] = pick(rng, [None, "clamp", "renormalize"])
        if kinds.random() < 0.3:
            return options | {"coordinates": pick(rng, ["align_corners", "asymmetric"])}
        options["antialias"] = bool(kinds.random() < 0.5)
    if kinds.random() < 0.15:
        options["roi"] = [(rng.uniform(0, 0.3) * size, rng.uniform(0.7, 1) * size) for size in src_size]
    return options


@dataclass
class Problem:
    forward: jr.ResamplingDesc
    options: dict
    is_backward: bool
    isa: str
    threads: int
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = np.random.default_rng(seed), np.random.default_rng([seed, repeat, 1])
        isa = pick(kinds, jr.available_isas() + jr.available_isas()[-1:] * 2)
        algorithm, is_backward = pick(kinds, ALGORITHMS), kinds.random() < 0.15
        src_kind = TensorKind.draw(kinds, FLOATS if is_backward else NUMBERS)
        dst_kind = TensorKind.draw(kinds, FLOATS if is_backward else NUMBERS, src_kind)
        # The usual request, which keeps its type and layout, has the most fast paths.
        is_usual = seed % 3 == 2
        dst_kind = src_kind if is_usual else dst_kind
        outer = (pick(rng, [1, 1, 2]), draw_channels(kinds, rng))
        src_size, dst_size = draw_sizes(kinds, rng, pick(kinds, [1, 2, 2, 2, 3]), outer[1], scale)
        src, dst = src_kind.memory(rng, outer + src_size), dst_kind.memory(rng, outer + dst_size)
        chain = 0 if is_backward or is_usual else pick(kinds, [0, 0, 0, 1, 1, 3])
        post_ops = [draw_post_op(kinds, rng, dst_kind, dst.dims) for _ in range(chain)]
        options = draw_options(kinds, rng, algorithm, src_size)
        forward = jr.ResamplingDesc(src, dst, algorithm, post_ops=post_ops, **options)
        return Problem(forward, options, is_backward, isa, pick(rng, [1, 2, 3]), rng)

    @property
    def desc(self):
        return self.forward.backward() if self.is_backward else self.forward

    def check(self):
        """Runs the problem on its own ISA and threads, and holds the result to the accuracy rules."""
        forward = self.forward
        memories = [forward.dst, forward.src] if self.is_backward else [forward.src, forward.dst, *operands_of(forward)]
        arrays = [guarded(self.rng, memory) for memory in memories]
        src, old, *operands = map(logical_of, arrays, memories)
        with poisoned_scratch():
            self.desc.create(self.isa, self.threads).execute(*arrays)
        self._assert_accurate(written(arrays[1], memories[1]), src, old, operands)

    def _assert_accurate(self, result, src, old, operands):
        forward, algorithm = self.forward, self.forward.algorithm.value
        wide = forward.antialias or algorithm == "area"
        if self.is_backward:
            exact = reference.resample_backward(src, forward.src.spatial, algorithm, **self.options)
            sizes = zip(forward.src.spatial, forward.dst.spatial, strict=True)
            gain = math.prod(1.5 * max(1, size_out / size_in) for size_in, size_out in sizes)
            reference.assert_accurate(result, exact, src, wide=True, gain=gain)
            return
        exact = reference.resample(src, forward.dst.spatial, algorithm, **self.options)
        slack = 0.0
        if forward.post_ops:
            # The chain itself rounds, relative to the largest number that passes through it.
            slack = 2e-6 * max(2, *(np.abs(each.astype(np.float64)).max() for each in (exact, old, *operands)))
            exact = reference.apply_post_ops(exact, forward.post_ops, old, operands)
        reference.assert_accurate(result, exact, src, wide=wide, slack=slack)
