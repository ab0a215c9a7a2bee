"""The fixed shuffles, and the hard operations that each ISA lowers in its own way, against NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from jitresample.kernels.lang import Function, ops, shuffles
from jitresample.model.dtypes import DType
from jitresample.model.isa import AVX2, AVX512, ISAS, SEGMENT_BYTES, SSE41, extended

from .running import assert_same, check, evaluate, register, samples

SIZES = ["u8", "s16", "f32", "f64"]


def segments(x):
    return x.reshape(len(x), -1, SEGMENT_BYTES // x.itemsize)


def rows(x):
    return x.reshape(len(x), -1)


def side_by_side(*arrays):
    """Each segment of the result holds that segment of each array."""
    return rows(np.concatenate([segments(each) for each in arrays], axis=-1))


def saturated(x, dtype):
    return np.clip(x.astype(np.int64), *DType(dtype).limits).astype(DType(dtype).numpy)


@pytest.mark.parametrize("dtype", SIZES)
def test_fixed_shuffles(isa, dtype):
    lanes = register(isa, dtype)
    order = np.random.default_rng(0).integers(2 * lanes, size=lanes + 1).tolist()
    cases = {
        "shuffle": (lambda a, b: shuffles.shuffle(a, order, b), lambda a, b: np.hstack([a, b])[:, order]),
        "concat": (lambda a, b: shuffles.concat([a, b, a]), lambda a, b: np.hstack([a, b, a])),
        "split": (lambda a, b: shuffles.split(a, lanes // 2)[1], lambda a, b: a[:, lanes // 2 :]),
        "resized": (lambda a, b: shuffles.resized(shuffles.resized(a, lanes + 3), lanes - 1), lambda a, b: a[:, :-1]),
        "splat": (lambda a, b: a.lane(1).splat(lanes), lambda a, b: a[:, [1] * lanes]),
        "from_scalars": (
            lambda a, b: shuffles.from_scalars([b.lane(1), a.lane(0)]),
            lambda a, b: np.stack([b[:, 1], a[:, 0]], axis=1),
        ),
        "any_lane": (lambda a, b: ops.any_lane(a == b), lambda a, b: (a == b).any(axis=1)),
        "all_lanes": (lambda a, b: ops.all_lanes(a != b), lambda a, b: (a != b).all(axis=1)),
    }
    for is_whole in (False, True):
        cases[f"weave {is_whole}"] = (
            lambda a, b, is_whole=is_whole: a.k.target.weave([a, b, a], is_stored_whole=is_whole),
            lambda a, b: rows(np.stack([a, b, a], axis=-1)),
        )
    for half in (0, 1):
        cases[f"interleave {half}"] = (
            lambda a, b, half=half: shuffles.interleave(a, b)[half],
            lambda a, b, half=half: rows(np.split(np.stack([segments(a), segments(b)], axis=-1), 2, axis=2)[half]),
        )
        cases[f"deinterleave {half}"] = (
            lambda a, b, half=half: shuffles.deinterleave(a, b)[half],
            lambda a, b, half=half: side_by_side(a, b)[:, half::2],
        )
    check(isa, cases, *samples(dtype, lanes, 2))


@pytest.mark.parametrize("dtype", SIZES)
def test_transpose(isa, dtype):
    side = min(register(isa, dtype), 16)
    matrix = samples(dtype, side, side)
    assert_same(np.array(evaluate(isa, lambda *each: shuffles.transpose(each), *matrix)), np.array(matrix).T)


@pytest.mark.parametrize("side", [4, 8])
def test_transpose_squares(isa, side):
    matrix = np.array(samples("s32", 16, side))
    squares = matrix.reshape(side, -1, side).swapaxes(0, 2).reshape(matrix.shape)
    assert_same(np.array(evaluate(isa, lambda *each: shuffles.transpose_squares(each), *matrix)), squares)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("dtype", ["s32", "f32"])
def test_add_neighbours(isa, dtype, count):
    vectors = np.random.default_rng(0).integers(999, size=(count, 9, register(isa, dtype))).astype(DType(dtype).numpy)
    (result,) = evaluate(isa, lambda *each: shuffles.add_neighbours(each, count), *vectors)
    assert_same(result, side_by_side(*vectors).reshape(9, -1, count).sum(axis=-1, dtype=vectors.dtype))


@pytest.mark.parametrize("registers", [1, 2])
def test_shuffle_bytes(isa, registers):
    data, indices = samples("u8", registers * register(isa, "u8"), 2)
    formulas = (
        lambda a, i: a.k.target.shuffle_bytes(a, i),
        lambda a, i: rows(np.take_along_axis(segments(a), segments(i), 2)),
    )
    check(isa, {"shuffle_bytes": formulas}, data, indices % SEGMENT_BYTES)


@pytest.mark.parametrize("dtype", ["u8", "s8"])
def test_scale_bytes(isa, dtype):
    def picked(a):
        order = a.k.target.order_byte_pairs(a.k.iota(a.lanes, DType.U8) % SEGMENT_BYTES)
        return a.k.target.shuffle_bytes(a.bitcast(DType.U8), order).bitcast(a.dtype)

    cases = {
        which: (
            lambda a, which=which: a.k.target.scale_bytes(picked(a), which, 6),
            lambda a, which=which: a[:, which::2].astype(np.int16) << 6,
        )
        for which in (0, 1)
    }
    check(isa, cases, *samples(dtype, register(isa, dtype)))


@pytest.mark.parametrize("dtype", ["u8", "s8"])
def test_bytes_come_apart_and_together(isa, dtype):
    places, target = np.array([9, 0, 2, 12]), Function(isa, "bytes", 0).target
    cases = {
        f"pick {tap}": (
            lambda a, tap=tap: target.pick_byte_pairs(a, places.tolist(), 3)[tap],
            lambda a, tap=tap: rows(segments(a)[..., places + 3 * tap]),
        )
        for tap in (0, 1)
    }
    cases["join"] = (
        lambda a: target.join_bytes(shuffles.split(a, a.lanes // 4)),
        lambda a: rows(a.reshape(len(a), 4, -1, 4).swapaxes(1, 2)),
    )
    check(isa, cases, *samples(dtype, 4 * register(isa, "f32")))


@pytest.mark.parametrize("dtype", SIZES)
def test_gathered(isa, dtype):
    lanes, rng = register(isa, dtype), np.random.default_rng(0)
    orders = {
        "any": rng.integers(6 * lanes, size=2 * lanes),
        "ragged": rng.integers(6 * lanes, size=lanes + 1),
        "thirds": np.arange(1, 6 * lanes, 3),
        "halves": np.arange(1, 6 * lanes, 2),
        "a run and any": np.hstack([np.arange(1, lanes + 1), rng.integers(lanes, size=lanes)]),
    }
    cases = {
        name: (
            lambda a, order=order: shuffles.gathered(shuffles.concat([a, shuffles.resized(a, lanes)]), order.tolist()),
            lambda a, order=order: a[:, order % (5 * lanes)],
        )
        for name, order in orders.items()
    }
    check(isa, cases, *samples(dtype, 5 * lanes))


@pytest.mark.parametrize("lanes", [4, 32])
@pytest.mark.parametrize("dtype", ["u8", "u16"])
def test_add_unsigned_pairs(isa, dtype, lanes):
    wide = f"i{2 * DType(dtype).size}"
    formulas = (lambda a: a.k.target.add_unsigned_pairs(a, 16), lambda a: (a[:, ::2].astype(wide) + a[:, 1::2]) * 16)
    check(isa, {"add_unsigned_pairs": formulas}, *samples(dtype, lanes))


@pytest.mark.parametrize("lanes", [3, 16])
def test_rounding_shifts_of_every_s16(isa, lanes):
    def half_up(a):
        return np.floor(a / 64 + 0.5).astype(np.int32)

    cases = {
        "to even": (lambda a: a.k.target.shift_half_to_even(a, 6), lambda a: np.rint(a / 64).astype(np.int16)),
        "up": (lambda a: a.k.target.shift_half_up(a.cast(DType.S32), 6), half_up),
        "by a value": (
            lambda a: a.k.target.shift_half_up(a.cast(DType.S32), a.k.index(6).opaque().cast(DType.S32)),
            half_up,
        ),
    }
    check(isa, cases, np.resize(np.arange(1 - 2**15, 2**15, dtype=np.int16), (2**16 // lanes + 1, lanes)))


CLAIMANTS = [*ISAS, extended(AVX512, {"avx512vbmi"})]


def claimed_permutes(isa):
    """`(bytes of a lane, source registers)`."""
    return [(size, sources) for size in isa.permute_sizes for sources in range(1, isa.permute_sources + 1)]


def test_permutes(isa):
    if not (permutes := [(4, 1), (2, 2)] if isa.lowering == "portable" else claimed_permutes(isa)):
        pytest.skip(f"{isa.name} claims no permute")
    for size, sources in permutes:
        lanes = isa.integer_bytes // size
        (window,) = samples({1: "u8", 2: "s16", 4: "f32", 8: "f64"}[size], sources * lanes)
        indices = np.random.default_rng(0).integers(sources * lanes, size=(len(window), lanes), dtype=f"u{size}")
        formulas = (lambda a, i: a.k.target.permute(a, i), lambda a, i: np.take_along_axis(a, i.astype(int), 1))
        check(isa, {f"{sources} of {size}": formulas}, window, indices)


def ir_of_permute(isa, size, sources):
    k, dtype, lanes = Function(isa, "permute", 0), DType.integer(size, signed=False), isa.integer_bytes // size
    k.target.permute(k.iota(sources * lanes, dtype), k.iota(lanes, dtype))
    return str(k.module)


@pytest.mark.parametrize(
    ("claimant", "size", "sources"),
    [(isa, *claim) for isa in CLAIMANTS for claim in claimed_permutes(isa)],
)
def test_a_claimed_permute_is_one_instruction(claimant, size, sources):
    text = ir_of_permute(claimant, size, sources)
    assert text.count(" call ") == 1
    assert "extractelement" not in text


@pytest.mark.parametrize(("base", "size", "sources"), [(AVX2, 1, 1), (AVX2, 2, 1), (AVX2, 4, 2), (SSE41, 4, 1)])
def test_a_claimed_permute_with_no_instruction_is_an_error(base, size, sources):
    with pytest.raises(NotImplementedError, match=f"{base.name} has no permute"):
        ir_of_permute(replace(base, permute_sizes=(size,), permute_sources=sources), size, sources)


@pytest.mark.parametrize("segments", [1, 2, 3, 4, 8])
def test_products_of_s16(isa, segments):
    def pairs(a, b):
        return (a.astype(np.int32) * b).reshape(len(a), -1, 2).sum(axis=-1, dtype=np.int32)

    def accumulated(a, b):
        target = a.k.target
        return target.pair_sums(target.add_pair_products(target.add_pair_products(None, a, b), b, b))

    cases = {
        "multiply_add_pairs": (lambda a, b: a.k.target.multiply_add_pairs(a, b), pairs),
        "add_pair_products": (accumulated, lambda a, b: pairs(a, b) + pairs(b, b)),
        "add_small_pairs": (
            lambda a, b: a.k.target.add_small_pairs(a >> 1),
            lambda a, b: a[:, ::2] // 2 + a[:, 1::2] // 2,
        ),
        "multiply_q15": (
            lambda a, b: a.k.target.multiply_q15(a, b),
            lambda a, b: np.floor(a * (b / 2**15) + 0.5).astype(np.int16),
        ),
    }
    a, b = samples("s16", segments * 8, 2)
    check(isa, cases, a, np.maximum(b, 1 - 2**15))


@pytest.mark.parametrize("dtype", ["u8", "s8", "s16"])
def test_weighed_rows_come_back_in_order(isa, dtype):
    a, b = samples(dtype, register(isa, dtype), 2)
    weights = np.random.default_rng(0).integers(-9000, 9000, (len(a), 2), np.int16)

    def formula(a, b, pair):
        target = a.k.target
        sums = target.weigh_two_rows(target.weigh_two_rows(None, a, b, pair), b, b, pair)
        return [target.pack_rows([each >> 6 for each in sums])]

    (result,) = evaluate(isa, formula, a, b, weights.view(np.int32).ravel())
    first, second = np.hsplit(weights.astype(np.int64), 2)
    assert_same(result, saturated((a * first + b * (first + 2 * second)) >> 6, "s16"))


@pytest.mark.parametrize("lanes", [3, 8])
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_samples_without_weight_are_replaced(isa, dtype, lanes):
    x, weights = samples(dtype, lanes, 2)
    weights[::3] = 0
    cases = {
        "each": (lambda a, w: a.k.target.where_weighed(w, a, 7), lambda a, w: np.where(w != 0, a, 7)),
        "all": (lambda a, w: a.k.target.where_weighed(w.lane(0), a, 7), lambda a, w: np.where(w[:, :1] != 0, a, 7)),
    }
    check(isa, cases, x, weights)


def test_pack(isa):
    formulas = (lambda a, b: a.k.target.pack(a, b), lambda a, b: saturated(side_by_side(a, b), "s16"))
    check(isa, {"pack": formulas}, *samples("s32", register(isa, "s32"), 2))


@pytest.mark.parametrize("dtype", ["s16", "s32"])
def test_saturate_several_registers(isa, dtype):
    cases = {
        to: (lambda a, to=to: a.k.target.saturate(a, DType(to)), lambda a, to=to: saturated(a, to))
        for to in ("u8", "s8", "u16", "s16")
    }
    check(isa, cases, *samples(dtype, 4 * register(isa, dtype)))


@pytest.mark.parametrize("lanes", [0, 2, 4, 16])
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_round_to_s32(isa, dtype, lanes):
    (x,) = samples(dtype, lanes)
    formulas = (lambda a: a.k.target.round_to_s32(a), lambda a: np.rint(a).astype(np.int32))
    check(isa, {"round_to_s32": formulas}, np.where((x >= -(2**31)) & (x < 2**31), x, 0))
