"""The operators, functions and conversions that treat each lane alike, against NumPy."""

import operator
from fractions import Fraction

import numpy as np
import pytest

from jitresample.kernels.lang import Function, ops
from jitresample.kernels.lang.convert import convert
from jitresample.model.dtypes import DType
from jitresample.model.isa import GENERIC
from tests import reference

from .running import assert_same, check, evaluate, register, samples

INTEGERS = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"]
FLOATS = ["f32", "f64"]
scalar_and_vector = pytest.mark.parametrize("registers", [pytest.param(0, marks=pytest.mark.slow), 1])


def alike(**formulas):
    """Formulas that read the same in NumPy."""
    return {name: (formula, formula) for name, formula in formulas.items()}


ANY_NUMBER = {
    **alike(**{name: getattr(operator, name) for name in ("add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne")}),
    **alike(neg=lambda a, b: -a, abs=lambda a, b: abs(a), literals=lambda a, b: 3 - (1 + 2 * a)),
    **alike(masks=lambda a, b: ~(a < b) & (a > 1) | (b == 0)),
    "where": (lambda a, b: ops.where(a < 1, b, 7), lambda a, b: np.where(a < 1, b, 7)),
    "minimum": (ops.minimum, lambda a, b: np.where(a < b, a, b)),
    "maximum": (ops.maximum, lambda a, b: np.where(a > b, a, b)),
    "at most": (lambda a, b: ops.minimum(100, a), lambda a, b: np.where(a > 100, 100, a)),
    "at least": (lambda a, b: ops.maximum(2, a), lambda a, b: np.where(a < 2, 2, a)),
    "at least zero": (lambda a, b: ops.maximum(0, a), lambda a, b: np.where(a < 0, 0, a)),
    "clamp": (lambda a, b: ops.clamp(a, 2, 100), lambda a, b: np.fmin(np.fmax(a, 2), 100)),
}


@scalar_and_vector
@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(isa, dtype, registers):
    cases = ANY_NUMBER | alike(divide=operator.truediv, reciprocal=lambda a, b: 1 / a)
    for name, formula in {"least": np.minimum, "greatest": np.maximum}.items():
        # Adding zero makes every zero positive.
        cases[name] = (
            lambda a, b, name=name: a.k.target.extreme(a, b, is_least=name == "least", may_be_nan=True) + 0,
            lambda a, b, formula=formula: formula(a, b) + 0,
        )
    cases["copysign"] = ops.copysign, np.copysign
    cases["sqrt"] = (lambda a, b: ops.sqrt(a)), (lambda a, b: np.sqrt(a))
    cases["rint"] = (lambda a, b: ops.rint(a)), (lambda a, b: np.rint(a))
    cases["floor"] = (lambda a, b: ops.floor(a)), (lambda a, b: np.floor(a))
    check(isa, cases, *samples(dtype, registers * register(isa, dtype), 2))


@scalar_and_vector
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(isa, dtype, registers):
    bits, high = DType(dtype).bits, DType(dtype).limits[1]
    cases = ANY_NUMBER | alike(both=operator.and_, either=operator.or_, xor=operator.xor, invert=lambda a, b: ~a)
    cases |= alike(left=lambda a, b: a << (b & bits - 1), right=lambda a, b: a >> (b & bits - 1))
    cases |= alike(quotient=lambda a, b: (a & high) // 7, remainder=lambda a, b: (a & high) % (b & high | 1))
    cases["fma"] = (lambda a, b: ops.fma(a, b, a)), (lambda a, b: a * b + a)
    if dtype.startswith("u"):
        cases["saturating_add"] = ops.saturating_add, lambda a, b: a + np.minimum(b, high - a)
    check(isa, cases, *samples(dtype, registers * register(isa, dtype), 2))


@pytest.mark.parametrize("dtype", FLOATS)
def test_fma_rounds_once_where_the_isa_says_so(isa, dtype):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 4, register(isa, dtype))).astype(DType(dtype).numpy)
    exact = np.vectorize(lambda x: Fraction(float(x)), [object])
    rounding_error = (exact(a) * exact(b) - exact(a * b)).astype(a.dtype)
    (result,) = evaluate(isa, lambda *values: [ops.fma(*values)], a, b, -(a * b))
    assert rounding_error.any()
    np.testing.assert_array_equal(result, rounding_error * isa.has_fma)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_casts(isa, dtype):
    (x,) = samples(dtype, 8)
    if dtype in FLOATS:
        x = np.fmin(np.abs(x), 127.9)
    cases = {
        to: (lambda a, to=to: a.cast(DType(to)), lambda a, to=to: a.astype(DType(to).numpy)) for to in FLOATS + INTEGERS
    }
    cases["bitcast"] = (lambda a: a.bitcast(DType.U16)), (lambda a: a.view(np.uint16))
    check(isa, cases, x)


def converted(x, dtype):
    if x.dtype == dtype.numpy:
        return x
    if dtype is DType.BOOL:
        return ((x < 0) | (x > 0)).astype(np.uint8)
    if dtype.is_float:
        return x.astype(np.float32 if dtype.size < 8 else np.float64).astype(dtype.numpy)
    whole = x if x.dtype.kind in "iu" else np.rint(np.nan_to_num(x.astype(np.float64)))
    low, high = dtype.limits
    return np.array([min(max(int(each), low), high) for each in whole.flat], dtype.numpy).reshape(x.shape)


@pytest.mark.parametrize("lanes", [*(pytest.param(lanes, marks=pytest.mark.slow) for lanes in (0, 2)), 16])
@pytest.mark.parametrize("dtype", [*FLOATS, "f16", "bf16", "u8", "s8", "u16", "s16", "s32"])
def test_conversions_round_to_even_and_saturate(isa, dtype, lanes):
    cases = {to: (lambda a, to=to: convert(a, to), lambda a, to=to: converted(a, to)) for to in DType}
    check(isa, cases, *samples(dtype, lanes))


@pytest.mark.parametrize("dtype", [DType.F16, DType.BF16])
def test_every_short_float_and_every_tie_between_two(isa, dtype):
    every = np.arange(2**16, dtype=np.uint16).view(dtype.numpy).reshape(-1, 8)
    with np.errstate(all="ignore"):
        wide = every.astype(np.float32)
        ties = wide / 2 + np.roll(wide, 1) / 2
        assert_same(*evaluate(isa, lambda x: [convert(x, DType.F32)], every), wide)
        x = np.concatenate([wide, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
        assert_same(*evaluate(isa, lambda x: [convert(x, dtype)], x), x.astype(dtype.numpy))


def test_conversions_of_sums_of_small_integers(isa):
    x = np.random.default_rng(0).integers(-600, 600, (64, 16)).astype(np.float32) / 2
    x[32:] *= 301
    cases = {
        to: (lambda a, to=to: convert(a, DType(to), DType.S16), lambda a, to=to: reference.convert(a, to))
        for to in ("u8", "s8", "u16", "s16", "s32", "bf16")
    }
    check(isa, cases, x)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: x + x.cast(DType.F32), "cannot mix"),
        (lambda x: x + 0.5, "is not a s32"),
        (lambda x: x / x, "not defined"),
        (lambda x: x + x.k.iota(8), "lanes do not match"),
        (lambda x: bool(x > 0), "cannot steer"),
    ],
)
def test_mistakes_are_refused(mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(Function(GENERIC, "mistaken", 0).iota(4))
