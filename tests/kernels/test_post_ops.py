"""`Sum`, `Eltwise`, `Binary` and `Select`, fused into a resize."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jitresample as jr
from tests import reference
from tests.running import ISAS, describe, in_turn, random, resized, run, spec

SRC, SIZE = random((2, 19, 3, 23)), (5, 37)
DIMS = (*SRC.shape[:2], *SIZE)
CONSTANTS = {"linear": (2, -1), "clip": (-1, 0.5), "clip_v2": (-1, 0.5), "pow": (2, 3), "relu": (0.1,)}


def broadcasts(dims):
    return list(itertools.product(*[(1, size) for size in dims]))


def check_chain(post_ops, operands=(), layout="ncsp", *, dst_dtype="f32", isa=None, src=SRC, size=SIZE):
    """Nearest is exact, so that comparisons and steps see the same numbers here as in the reference."""
    desc = describe(src, size, layout, dst_dtype=dst_dtype, algorithm="nearest", post_ops=post_ops)
    old = random(desc.dst.dims, dst_dtype, seed=1)
    exact = reference.apply_post_ops(reference.pick_nearest(src, size), post_ops, old, operands)
    slack = 1e-6 * len(post_ops) * np.maximum(np.abs(np.nan_to_num(exact)), 1)
    reference.assert_accurate(run(desc, src, *operands, old=old, isa=isa), exact, src, slack=slack)


@pytest.mark.parametrize(("index", "dtype"), list(enumerate(["f32", "bf16", "f64", "u8", "s16"])))
def test_sum_adds_the_old_destination_once(index, dtype):
    layout, isa = in_turn(reference.LAYOUTS, index), in_turn(ISAS, index)
    for width in (32, 33, 37, 63):
        check_chain([jr.Sum(0.5, 3)], layout=layout, dst_dtype=dtype, isa=isa, size=(5, width))
    assert jr.Sum() == jr.Sum(scale=1.0, zero_point=0)


@pytest.mark.parametrize(("index", "algorithm"), list(enumerate(reference.ACTIVATIONS)))
def test_each_activation(index, algorithm):
    post_op = jr.Eltwise(algorithm, *CONSTANTS.get(algorithm, ()))
    check_chain([post_op], layout=in_turn(reference.LAYOUTS, index), isa=in_turn(ISAS, index))


@pytest.mark.parametrize(("index", "algorithm"), list(enumerate(reference.BINARY)))
def test_each_binary_algorithm_with_ties_zeros_and_nan(index, algorithm):
    rng, values = np.random.default_rng(0), np.array([-2, -1, 0, 1, 2, np.inf, np.nan], np.float32)
    src, operand = rng.choice(values, SRC.shape), rng.choice(values, DIMS)
    check_chain([jr.Binary(algorithm, jr.MemoryDesc(DIMS))], [operand], src=src, isa=in_turn(ISAS, index))


@pytest.mark.parametrize("layout", reference.LAYOUTS)
def test_binary_takes_every_broadcast_in_every_layout(layout):
    for dims, operand_layout in itertools.product(broadcasts(DIMS), reference.LAYOUTS):
        post_op = jr.Binary("sub", jr.MemoryDesc(dims, "f32", operand_layout))
        check_chain([post_op], [random(dims, seed=2)], layout)


@pytest.mark.parametrize("layout", ["ncsp", "nspc", "blocked8"])
@pytest.mark.parametrize("src_size", [(23,), (2, 3, 23), (3, 5, 37)], ids=["1D", "3D", "unfiltered"])
def test_binary_takes_every_broadcast_in_other_ranks(src_size, layout):
    src, size = random((2, 19, *src_size)), (3, 5, 37)[-len(src_size) :]
    for dims in broadcasts((2, 19, *size)):
        post_op = jr.Binary("sub", jr.MemoryDesc(dims, "f32", layout))
        check_chain([post_op], [random(dims, seed=2)], layout, src=src, size=size)


@pytest.mark.parametrize("layout", ["ncsp", "nspc", "blocked16"])
def test_select_takes_every_broadcast_of_both_operands(layout):
    shapes = broadcasts(DIMS)
    for condition, other in [*zip(shapes, shapes, strict=True), *zip(shapes, shapes[::-1], strict=True)]:
        post_op = jr.Select(jr.MemoryDesc(condition, "u8", layout), jr.MemoryDesc(other, "f32", layout))
        check_chain([post_op], [random(condition, "u8") % 3, random(other, seed=2)], layout)


def test_a_condition_may_be_bool():
    post_op = jr.Select(jr.MemoryDesc(DIMS, bool), jr.MemoryDesc((1, 1, 1, 1)))
    check_chain([post_op], [random(DIMS) > 0, random((1, 1, 1, 1))])


def test_an_operand_has_its_own_type():
    operands = [np.abs(random(DIMS, dtype, seed)) for seed, dtype in enumerate(reference.DTYPES)]
    operands = [each // 2 ** (8 * each.itemsize - 4) if each.dtype.kind in "iu" else each for each in operands]
    check_chain([jr.Binary("add", jr.MemoryDesc(DIMS, each.dtype)) for each in operands], operands)


@pytest.mark.parametrize("layout", ["blocked8", "blocked16"])
@pytest.mark.parametrize("dtype", ["f32", "u8"])
def test_padding_stays_zero_after_a_chain_that_moves_zero(layout, dtype):
    """`run` checks the padding, which is not zero beforehand."""
    for channels in (1, 7, 9, 15, 17):
        dims = (1, channels, 1, 1)
        chain = [jr.Eltwise("exp"), jr.Binary("div", jr.MemoryDesc(dims)), jr.Sum(0.5, -3)]
        check_chain(chain, [1 + random(dims) ** 2], layout, dst_dtype=dtype, src=SRC[:, :channels])


def test_32_post_ops_run_in_order_with_their_operands_in_order():
    per_channel, full = jr.MemoryDesc((1, 19, 1, 1)), jr.MemoryDesc(DIMS)
    four = [jr.Binary("sub", per_channel), jr.Eltwise("relu", 0.5), jr.Sum(-0.25), jr.Binary("max", full)]
    operands = [random(each.dims, seed=seed) - seed / 4 for seed, each in enumerate([per_channel, full] * 8)]
    check_chain(four * 8, operands)
    with pytest.raises(jr.InvalidArgument, match=r"post_ops.*32"):
        describe(SRC, SIZE, post_ops=[*four * 8, jr.Sum()])


def test_the_chain_sees_values_before_they_are_rounded_or_saturated():
    chain = [jr.Eltwise("linear", 1000, -500), jr.Eltwise("linear", 0.004, 2)]
    result = resized(np.array([[[0, 1]]], np.uint8), (4,), post_ops=chain)
    assert_array_equal(result, [[[0, 1, 3, 4]]])


def test_the_chain_of_f64_data_runs_in_float64():
    src = random((1, 1, 40), "f64")
    result = resized(src, (70,), post_ops=[jr.Eltwise("linear", 1 + 2**-40, 0.1)])
    assert_allclose(result, reference.resample(src, (70,)) * (1 + 2**-40) + 0.1, rtol=0, atol=1e-14)


def test_constants_are_not_part_of_the_kernel():
    def chain(a, b):
        return [jr.Sum(a, b), jr.Eltwise("relu", a), jr.Eltwise("linear", a, b), jr.Eltwise("clip", -a, b)]

    chains = [chain(a, b) for a, b in [(0, 0), (1, 0), (1, 1), (0.3, 7)]]
    assert len({spec(describe(SRC, SIZE, post_ops=each), ISAS[-1]) for each in chains}) == 1
    for each in chains:
        check_chain(each)


@pytest.mark.parametrize("dims", [(2, 19, 3, 23), (1, 2, 1, 1), (1, 19, 1), (1, 19, 1, 1, 1)])
def test_an_operand_must_broadcast_to_the_destination(dims):
    with pytest.raises(jr.InvalidArgument, match=r"post_ops\[1\]"):
        describe(SRC, SIZE, post_ops=[jr.Sum(), jr.Binary("add", jr.MemoryDesc(dims))])
