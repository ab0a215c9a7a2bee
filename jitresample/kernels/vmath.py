"""Mathematics on float vectors: the namespace `m` of the formulas in `model/`.

Every function takes f32 or f64 lanes, calls no library, and returns NaN for NaN. The errors
stated are those of f32, with or without FMA; f64 is as good in its own ulps unless a function says otherwise.

Each polynomial is a minimax fit: Remez exchange in mpmath at 50 digits, on 500 Chebyshev points of the
interval that `_Format` gives, with the coefficients then rounded to the type. A fit minimises the relative
error of the left side of its equation; that of `expm1` minimises the absolute error of P.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.dtypes import DType
from .lang import Operand, Value
from .lang.ops import copysign, fma, maximum, minimum, rint, sqrt, where

__all__ = [
    "clip",
    "constant",
    "exp",
    "exp_nonpositive",
    "expm1_nonpositive",
    "fma",
    "gaussian",
    "log",
    "log1p_unit",
    "maximum",
    "minimum",
    "normal_cdf",
    "power",
    "rint",
    "sqrt",
    "tanh",
    "to_f64",
    "where",
    "where_sign_bit",
]

_LN2 = math.log(2)
# ln 2 in two parts. The first is short, so that its product with any exponent is exact.
_LN2_HIGH = 22713 / 2**15
_LN2_LOW = 1.4286068203094173e-06
# Up to this whole exponent, multiplying is faster than a logarithm and an exponential.
_MOST_FACTORS = 16


@dataclass(frozen=True)
class _Format:
    """What the functions need to know of a float type. Coefficients start at the constant term."""

    integer: DType
    fraction_bits: int
    exponent_bias: int
    #: e^x rounds to zero at the first, and to infinity at the second.
    exp_limits: tuple[float, float]
    #: tanh rounds to one from here up.
    tanh_limit: float
    #: e^r - 1 = r + r^2 P(r), for |r| <= ln(2) / 2.
    expm1: tuple[float, ...]
    #: tanh r = r + r^3 P(r^2), for |r| <= ln(2) / 4.
    tanh: tuple[float, ...]
    #: 2 atanh s = 2s + s^3 P(s^2), for |s| <= 3 - 2 sqrt(2).
    atanh: tuple[float, ...]
    #: normal_cdf(-t) = gaussian(t) P((t - 4) / (t + 4)) / (t + 4), for 0 <= t <= 15 in f32, or 39 in f64.
    normal_tail: tuple[float, ...]

    @property
    def whole(self) -> float:
        """The least float whose neighbours above are one apart."""
        return math.ldexp(1, self.fraction_bits)


# fmt: off
_FORMATS = {
    DType.F32: _Format(
        integer=DType.U32,
        fraction_bits=23,
        exponent_bias=127,
        exp_limits=(-105, 89),
        tanh_limit=10,
        expm1=(0.5, 0.16666576, 0.041666374, 0.008363181, 0.001394113),
        tanh=(-0.33331272, 0.13110629),
        atanh=(0.66666776, 0.39977536, 0.2987186),
        normal_tail=(
            0.7552852, -0.6078967, 0.38713348, -0.18652053, 0.060443893, -0.0075348173, -0.0036704538,
            0.0015294002, 0.00038514496,
        ),
    ),
    DType.F64: _Format(
        integer=DType.U64,
        fraction_bits=52,
        exponent_bias=1023,
        exp_limits=(-746, 710),
        tanh_limit=20,
        expm1=(
            0.5, 0.1666666666666667, 0.041666666666666685, 0.008333333333326134, 0.0013888888888874402,
            0.00019841269874822562, 2.4801587347333383e-05, 2.7557255398084503e-06, 2.755725291586264e-07,
            2.510521778585395e-08, 2.0921588916199966e-09,
        ),
        tanh=(
            -0.3333333333333249, 0.13333333332783764, -0.05396825278203939, 0.021869370716486803,
            -0.008857308827282319, 0.003444838462002221,
        ),
        atanh=(
            0.6666666666666734, 0.3999999999941434, 0.2857142874247142, 0.22222198563847956,
            0.18183564847570377, 0.15314036329626224, 0.14796100441295515,
        ),
        normal_tail=(
            0.7552851304157515, -0.6078966419718907, 0.3871374007422231, -0.18652185795979845,
            0.060396574890530366, -0.007540188962434683, -0.0034796923594592167, 0.0016308183983756305,
            0.00013334422828558033, -0.00023109448964031125, -1.9077100999001706e-06, 3.5142687269941935e-05,
            7.143426456126149e-07, -5.914621818634548e-06, -6.23186096014344e-07, 1.012055181035011e-06,
            2.5987330383559544e-07, -1.4558943405986856e-07, -7.169707818678722e-08, 9.110269808659392e-09,
            1.0675755235402904e-08, 1.559682179723233e-09,
        ),
    ),
}
# fmt: on


def constant(number: float, like: Value) -> Value:
    return like.k.constant(number, like.dtype, like.lanes)


def to_f64(x: Value) -> Value:
    return x.cast(DType.F64)


def clip(x: Value, low: Operand, high: Operand) -> Value:
    """`x` held to [low, high]. Unlike `clamp`, it keeps NaN."""
    return minimum(high, maximum(low, x))


def where_sign_bit(x: Value, if_set: Operand, if_clear: Operand) -> Value:
    """Chooses by the sign of `x`, that of a zero or a NaN included. x86 needs no comparison for it."""
    signed = DType.S32 if x.dtype is DType.F32 else DType.S64
    return where(x.bitcast(signed) < 0, if_set, if_clear)


def exp(x: Value) -> Value:
    """e^x, within 1.5 ulp, denormal results included."""
    form = _FORMATS[x.dtype]
    x = clip(x, *form.exp_limits)
    n, exponent = _nearest_whole(x, 1 / _LN2, 2 * form.exponent_bias)
    return _scale_in_halves(_exp_near_zero(_minus_ln2_times(x, n)), exponent)


def exp_nonpositive(x: Value) -> Value:
    """`exp` for x <= 0, in fewer operations."""
    form = _FORMATS[x.dtype]
    x = maximum(form.exp_limits[0], x)
    # 2^n may be denormal, so part of it moves into the polynomial's coefficients.
    moved = 2 * form.fraction_bits
    n, exponent = _nearest_whole(x, 1 / _LN2, form.exponent_bias + moved)
    return _exp_near_zero(_minus_ln2_times(x, n), scale=2.0**-moved) * _power_of_two(exponent, x)


def expm1_nonpositive(x: Value) -> Value:
    """e^x - 1 for x <= 0, within 2 ulp."""
    form = _FORMATS[x.dtype]
    x = maximum(-2 * form.tanh_limit, x)
    n, exponent = _nearest_whole(x, 1 / _LN2, form.exponent_bias)
    r, scale = _minus_ln2_times(x, n), _power_of_two(exponent, x)
    # Negating 1 - scale gives the zero that keeps the sign of x = -0.
    return fma(scale, r * _polynomial(r, (1, *form.expm1)), -(1 - scale))


def tanh(x: Value) -> Value:
    """The hyperbolic tangent, within 4 ulp. It is exactly odd, and never beyond 1.

    With x = n ln(2) / 2 + r, the addition theorem joins tanh r to tanh(n ln(2) / 2) = (2^n - 1) / (2^n + 1).
    tanh flattens faster than the error of r grows with n, so ln 2 needs no second part.
    """
    form = _FORMATS[x.dtype]
    x = clip(x, -form.tanh_limit, form.tanh_limit)
    n, exponent = _nearest_whole(x, 2 / _LN2, form.exponent_bias)
    r = fma(n, -_LN2 / 2, x)
    tanh_r = r * _polynomial(r * r, (1, *form.tanh))
    scale = _power_of_two(exponent, x)
    minus_one, plus_one = -(1 - scale), scale + 1
    return fma(plus_one, tanh_r, minus_one) / fma(minus_one, tanh_r, plus_one)


def log(x: Value) -> Value:
    """The natural logarithm, within 1.5 ulp: minus infinity at zero, and NaN below it."""
    n, significand = _split_exponent(x)
    regular = fma(n, _LN2_HIGH, fma(n, _LN2_LOW, _log1p_near_zero(significand - 1)))
    special = where(x == 0, -math.inf, where(x < 0, math.nan, x))
    return where((x > 0) & (x < math.inf), regular, special)


def log1p_unit(x: Value) -> Value:
    """ln(1 + x) for 0 <= x <= 1, within 2 ulp."""
    is_halved = x > math.sqrt(2) - 1
    return _log1p_near_zero(where(is_halved, fma(x, 0.5, -0.5), x)) + where(is_halved, constant(_LN2, x), 0)


def gaussian(x: Value) -> Value:
    """e^(-x^2 / 2). The rounding of the square adds up to x^2 / 2 ulp to the error of `exp`."""
    return exp_nonpositive(x * x * -0.5)


def normal_cdf(x: Value) -> Value:
    """(1 + erf(x / sqrt 2)) / 2, free of cancellation: in the lower tail it is as good as `gaussian`."""
    reciprocal = 1 / (abs(x) + 4)
    tail = gaussian(x) * (reciprocal * _polynomial(fma(reciprocal, -8, 1), _FORMATS[x.dtype].normal_tail))
    return where_sign_bit(x, tail, 1 - tail)


def power(x: Value, y: Value) -> Value:
    """x^y for f64 lanes and a finite scalar y, to about 2 + |y| ulp. Edge cases are C's, but NaN^0 is NaN."""
    result = x.k.variable(x)
    for is_small_and_whole in x.k.either((rint(y) == y) & (abs(y) <= _MOST_FACTORS)):
        result.set(_repeated_product(x, y) if is_small_and_whole else _any_power(x, y))
    return result.get()


def _repeated_product(x: Value, count: Value) -> Value:
    k = x.k
    factor, product = k.variable(x), k.variable(where(x != x, x, 1))
    with k.when(count < 0):
        factor.set(1 / x)
    for _ in k.loop(0, abs(count).cast(DType.S64)):
        product.set(product.get() * factor.get())
    return product.get()


def _any_power(x: Value, y: Value) -> Value:
    # From this exponent on, every base but 1 overflows or underflows, and the exponent stays even.
    y = clip(y.splat(x.lanes), -(2.0**64), 2.0**64)
    base = abs(x)
    is_regular = (base > 0) & (base < math.inf)
    limit = where((base > 1) ^ (y < 0), constant(math.inf, x), 0)
    magnitude = where(is_regular, _positive_power(base, y), limit)
    is_whole = rint(y) == y
    is_odd = is_whole & (rint(y * 0.5) != y * 0.5)
    is_undefined = (x != x) | ((x < 0) & is_regular & ~is_whole)
    return where(is_undefined, math.nan, where(is_odd, copysign(magnitude, x), magnitude))


def _positive_power(x: Value, y: Value) -> Value:
    """With x = 2^e f, the result is 2^(y e) e^(y ln f). The large product y e is formed without rounding."""
    form = _FORMATS[x.dtype]
    e, significand = _split_exponent(x)
    small = y * _log1p_near_zero(significand - 1)
    estimate = clip(fma(y * _LN2, e, small), *form.exp_limits)
    n, exponent = _nearest_whole(estimate, 1 / _LN2, 2 * form.exponent_bias)
    y_high = (y.bitcast(form.integer) >> 12 << 12).bitcast(y.dtype)
    r = fma(fma(y - y_high, e, fma(y_high, e, -n)), _LN2, small)
    # r is large only if the estimate was clipped, and then any r of that sign gives the zero or the infinity.
    return _scale_in_halves(_exp_near_zero(clip(r, -1, 1)), exponent)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = constant(coefficients[-1], x)
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def _nearest_whole(x: Value, factor: float, bias: int) -> tuple[Value, Value]:
    """n = rint(x * factor) as a float, and an integer whose low bits are n + bias.

    Adding a float that has no room for a fraction rounds, and leaves the integer in the sum's bits.
    """
    form = _FORMATS[x.dtype]
    shifter = 1.5 * form.whole + bias
    shifted = fma(x, factor, shifter)
    return shifted - shifter, shifted.bitcast(form.integer)


def _power_of_two(biased_exponent: Value, like: Value) -> Value:
    return (biased_exponent << _FORMATS[like.dtype].fraction_bits).bitcast(like.dtype)


def _scale_in_halves(x: Value, twice_biased_exponent: Value) -> Value:
    """x 2^n. Each half of 2^n is a normal float, so only the last product overflows or becomes denormal."""
    half = twice_biased_exponent >> 1
    return x * _power_of_two(half, x) * _power_of_two(twice_biased_exponent - half, x)


def _minus_ln2_times(x: Value, n: Value) -> Value:
    return fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))


def _exp_near_zero(r: Value, scale: float = 1) -> Value:
    return _polynomial(r, [scale * coefficient for coefficient in (1, 1, *_FORMATS[r.dtype].expm1)])


def _log1p_near_zero(f: Value) -> Value:
    """ln(1 + f) = 2 atanh s, where s = f / (2 + f). Writing 2s as f - s f keeps the leading term exact."""
    s = f / (f + 2)
    return fma(s, fma(s * s, _polynomial(s * s, _FORMATS[f.dtype].atanh), -f), f)


def _split_exponent(x: Value) -> tuple[Value, Value]:
    """The whole n, and the f between sqrt(1/2) and sqrt(2), of a positive and finite x = 2^n f."""
    form = _FORMATS[x.dtype]

    def bits_of(number: float) -> Value:
        return constant(number, x).bitcast(form.integer)

    is_denormal = x < 2.0 ** (1 - form.exponent_bias)
    normal = x * where(is_denormal, constant(form.whole, x), 1)
    # The offset carries into the exponent exactly when the significand is at least sqrt(2).
    bits = normal.bitcast(form.integer) + (bits_of(1) - bits_of(math.sqrt(0.5)))
    significand = ((bits & (1 << form.fraction_bits) - 1) + bits_of(math.sqrt(0.5))).bitcast(x.dtype)
    # The reverse of `_nearest_whole`, as few ISAs convert vectors of 64-bit integers.
    shifted = ((bits >> form.fraction_bits) | bits_of(form.whole)).bitcast(x.dtype)
    shifter = form.whole + form.exponent_bias
    return shifted - where(is_denormal, constant(shifter + form.fraction_bits, x), shifter), significand
