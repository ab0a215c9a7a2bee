"""The gradients of sampling. `test_sampling.py` also draws random backward problems."""

import itertools

import numpy as np
import pytest

import jitresample as jr
from tests import reference
from tests.descs.test_sampling import WILD
from tests.guards import guarded_copy, poisoned_scratch
from tests.sampling_problems import ALGORITHMS, BORDERS, ISAS_AND_LAYOUTS, PADDINGS, Problem


def arrays_for(desc, batch=None):
    """`diff_dst`, `src` and a grid that reaches a little outside."""
    rng, dtype = np.random.default_rng(0), "f64" if desc.src.dtype == "f64" else "f32"
    shape = (desc.src.dims[0] if batch is None else batch, *desc.dst.spatial, len(desc.dst.spatial))
    tensors = [reference.random_array(rng, each.shape, each.dtype) for each in (desc.dst, desc.src)]
    return *tensors, rng.uniform(-1.3, 1.3, shape).astype(reference.DTYPES[dtype])


def gradients(desc, diff_dst, src, grid, **options):
    outputs = (guarded_copy(np.full_like(each, np.nan)) for each in (src, grid))
    return desc.backward().create(**options).execute(diff_dst, src, grid, *outputs)


@pytest.mark.slow
@pytest.mark.parametrize(("isa", "layout", "channels"), ISAS_AND_LAYOUTS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_border(isa, layout, channels, algorithm):
    memory, rng = jr.MemoryDesc((2, channels, 13, 41), "f32", layout), np.random.default_rng(0)
    descs = [jr.RemapDesc(memory, memory, algorithm, border=border, fill=2) for border in BORDERS]
    descs += [jr.GridSampleDesc(memory, memory, algorithm, padding=padding) for padding in PADDINGS]
    for desc in descs:
        Problem(desc, isa, rng, is_backward=True).check()


@pytest.mark.parametrize(
    ("algorithm", "size", "padding"), [("cubic", (6, 7), "zeros"), ("linear", (4, 5, 6), "reflection")]
)
def test_finite_differences(algorithm, size, padding):
    memory, step = jr.MemoryDesc((2, 2, *size), "f64"), 1e-7
    desc = jr.GridSampleDesc(memory, memory, algorithm, padding=padding)
    diff_dst, src, grid = arrays_for(desc)
    diff_src, diff_grid = gradients(desc, diff_dst, src, grid)
    execute = desc.create().execute

    def loss(src, grid):
        return (execute(src, grid, memory.empty()) * diff_dst).sum(axis=1)

    assert (diff_src * src[::-1]).sum() == pytest.approx(loss(src[::-1].copy(), grid).sum(), rel=1e-12)
    for axis, nudge in enumerate(np.eye(len(size)) * step):
        slope = (loss(src, grid + nudge) - loss(src, grid - nudge)) / (2 * step)
        np.testing.assert_allclose(diff_grid[..., axis], slope, atol=1e-6)


@pytest.mark.parametrize(
    ("layout", "channels", "dtype"), [("ncsp", 1, "f32"), ("ncsp", 17, "f32"), ("nspc", 20, "bf16")]
)
def test_bits_do_not_depend_on_threads(layout, channels, dtype):
    desc = jr.GridSampleDesc(*(jr.MemoryDesc((2, channels, size, size), dtype, layout) for size in (24, 256)))
    diff_dst, src, grid = arrays_for(desc, batch=1)
    smooth = np.stack(np.meshgrid(*[np.linspace(-1.1, 1.1, 256, dtype=np.float32)] * 2), axis=-1)[None]
    for points in (grid, smooth, np.full_like(grid, 0.01)):
        one, *others = (gradients(desc, diff_dst, src, points, threads=count) for count in (1, 2, 4))
        for other in others:
            assert [each.tobytes() for each in other] == [each.tobytes() for each in one]


@pytest.mark.parametrize(
    ("isa", "dtype", "algorithm", "size"),
    [
        (None, "f32", "linear", (13, 41)),
        pytest.param(None, "f16", "cubic", (9, 3), marks=pytest.mark.slow),
        *(pytest.param(isa, "f32", "linear", (5, 7, 19), marks=pytest.mark.slow) for isa in jr.available_isas()),
    ],
)
def test_many_planes_are_summed_side_by_side(isa, dtype, algorithm, size):
    for channels in (16, 19):
        memory = jr.MemoryDesc((2, channels, *size), dtype)
        desc = jr.GridSampleDesc(memory, memory, algorithm)
        assert "planes interleaved" in desc.backward().explain(isa)
        Problem(desc, isa, np.random.default_rng(0), is_backward=True).check()


def test_a_16_bit_gradient_is_summed_in_float32():
    desc = jr.RemapDesc(*(jr.MemoryDesc((1, 1, size, size), "f16") for size in (2, 64)))
    diff_dst, points = np.ones(desc.dst.shape, np.float16), np.zeros((1, 64, 64, 2), np.float32)
    diff_src, _ = desc.backward().create().execute(diff_dst, None, points, desc.src.empty(), None)
    assert diff_src.ravel().tolist() == [4096, 0, 0, 0]


DESC = jr.GridSampleDesc(jr.MemoryDesc((3, 1, 9, 11)), jr.MemoryDesc((3, 1, 20, 64)))


def test_each_output_is_optional():
    diff_dst, src, grid = arrays_for(DESC)
    diff_src, diff_grid = gradients(DESC, diff_dst, src, grid)
    execute = DESC.backward().create().execute
    np.testing.assert_array_equal(execute(diff_dst, src, grid, np.ones_like(src), None)[0], diff_src)
    np.testing.assert_array_equal(execute(diff_dst, src, grid, None, np.ones_like(grid))[1], diff_grid)
    assert execute(diff_dst, src, grid, None, None) == (None, None)


def test_a_shared_grid_gets_the_sum():
    diff_dst, src, grid = arrays_for(DESC, batch=1)
    shared, apart = (gradients(DESC, diff_dst, src, each) for each in (grid, grid.repeat(3, axis=0)))
    np.testing.assert_array_equal(shared[0], apart[0])
    np.testing.assert_allclose(shared[1], apart[1].sum(axis=0, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("outer", [(0, 1), (3, 0)])
def test_an_empty_sum_is_zero(outer):
    desc = jr.GridSampleDesc(*(jr.MemoryDesc((*outer, *each.spatial)) for each in (DESC.src, DESC.dst)))
    assert not gradients(desc, *arrays_for(desc, batch=1))[1].any()


@pytest.mark.parametrize("padding", ["zeros", "reflection"])
def test_wild_positions_give_finite_gradients(padding):
    desc = jr.GridSampleDesc(DESC.src, DESC.dst, padding=padding)
    diff_dst, src, grid = arrays_for(desc)
    pairs = list(itertools.product([*WILD, 0.25], repeat=2))
    grid.reshape(-1, 2)[: 3 * len(pairs) : 3] = pairs
    with poisoned_scratch():
        assert all(np.isfinite(each).all() for each in gradients(desc, diff_dst, guarded_copy(src), grid))


def test_errors():
    diff_dst, src, grid = arrays_for(DESC)
    execute = DESC.backward().create().execute
    with pytest.raises(jr.InvalidArgument, match="src must be an array"):
        execute(diff_dst, None, grid, None, grid.copy())
    with pytest.raises(jr.InvalidArgument, match="diff_grid must have shape"):
        execute(diff_dst, src, grid[:1], None, grid.copy())
    with pytest.raises(jr.InvalidArgument, match="diff_src overlaps src"):
        execute(diff_dst, src, grid, src, None)
    with pytest.raises(jr.Unsupported, match="float types"):
        jr.RemapDesc(jr.MemoryDesc(DESC.src.dims, "u8"), DESC.dst).backward()
    with pytest.raises(jr.Unsupported, match="post_ops"):
        jr.RemapDesc(DESC.src, DESC.dst, post_ops=[jr.Sum()]).backward()
