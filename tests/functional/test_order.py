"""Arrays may have their axes in any order in memory, which changes no 8-bit result."""

import itertools

import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import opencv, pillow
from jitresample.pd.transpose import plan_transpose
from jitresample.runtime import cpu
from jitresample.runtime.launch import Job
from tests.guards import guarded_copy
from tests.running import FILTERS, ISAS, assert_same_bits, in_turn, random


def in_order(array, order, **placement):
    """The same values, with the axes from the coarsest to the finest in `order`."""
    return guarded_copy(array.transpose(order), **placement).transpose(np.argsort(order))


def cases(count, quick):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, count))]


@pytest.mark.parametrize("seed", cases(24, 2))
def test_any_order_gives_the_result_of_c_order(seed):
    rng = np.random.default_rng(seed)
    layout, dtype = (
        in_turn(["hw", "dhw", "hwc", "dhw", "nchw"], seed),
        in_turn(["u8", "u8", "f32", "u8", "s16", "u8"], seed),
    )
    options = {"layout": layout, **in_turn(list(FILTERS.values()), seed + 1)}
    for _ in range(3):
        sides = [70, 150] if len(layout.strip("nc")) == 2 else [17, 40]
        x = random([3 if axis in "nc" else rng.integers(*sides) for axis in layout], dtype, seed)
        kept = [size for size, axis in zip(x.shape, layout, strict=True) if axis in "dhw"]
        size = [each if rng.random() < 0.15 else int(rng.integers(sides[0] // 4, 2 * sides[1])) for each in kept]
        expected = jr.resize(x, size, **options)
        src = in_order(x, rng.permutation(x.ndim), at_end=rng.random() < 0.5)
        out = in_order(np.zeros_like(expected), rng.permutation(x.ndim))
        for result in (
            jr.resize(src, size, **options),
            jr.resize(src, size, order="K", **options),
            jr.resize(src, out=out, **options),
        ):
            if dtype == "u8":
                assert_same_bits(result, expected)
            else:
                np.testing.assert_allclose(
                    result, expected, rtol=0, atol=1 if dtype == "s16" else 1e-5 * np.abs(x).max()
                )


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))])
def test_k_keeps_the_order_of_the_source(order):
    x = in_order(random((4, 5, 6)), order)
    for source in (x, x[1:, :, ::-1]):
        assert jr.resize(source, (3, 7, 5), "nearest", order="K").transpose(order).flags.c_contiguous
    assert jr.resize(x, (3, 7, 5), "nearest").flags.c_contiguous


def test_c_and_f_are_as_in_numpy():
    x = random((8, 9, 3)).transpose(2, 0, 1)
    results = {order: jr.resize(x, (5, 6), "nearest", layout="chw", order=order) for order in (None, "C", "F")}
    assert [result.strides for result in results.values()] == [(4, 72, 12), (120, 24, 4), (4, 12, 60)]
    with pytest.raises(jr.InvalidArgument, match="order must be"):
        jr.resize(x, (5, 6), layout="chw", order="A")


@pytest.mark.parametrize("size", [(40, 170), (150, 30)])
def test_the_fronts_keep_their_bytes_on_a_turned_image(size):
    turned = np.rot90(random((90, 70, 3), "u8"))
    for resize in (opencv.resize, pillow.resize):
        assert_same_bits(resize(turned, size), resize(turned.copy(), size))


@pytest.mark.parametrize("isa", [ISAS[-1], *(pytest.param(isa, marks=pytest.mark.slow) for isa in ISAS[:-1])])
@pytest.mark.parametrize("dtype", ["u8", "s16", "f32", "f64"])
def test_a_transpose_copies_each_element(dtype, isa):
    rng = np.random.default_rng(0)
    for shape in [(17, 70), (65, 131), (16, 16), (3, 40), (33, 18, 3), (1, 1), (2, 19, 3, 21), (2, 2, 17, 2, 16)] * 3:
        x = random(shape, dtype)
        src, dst = (
            in_order(each, rng.permutation(x.ndim), at_end=rng.random() < 0.5) for each in (x, np.zeros_like(x))
        )
        machine = cpu.choose_machine(isa)
        plan = plan_transpose(shape, src.strides, dst.strides, x.itemsize, machine)
        Job(lambda _, plan=plan: plan, machine, 2, "a test").run(src, dst)
        assert_same_bits(dst, x)
