"""Sums the taps of a footprint by their weights."""

import operator
from functools import reduce

from ...model.dtypes import DType
from ...specs.sampling.kernel import FootprintSpec
from ..lang import Value
from ..lang.convert import convert
from ..lang.ops import fma, where
from .fetches import Taps
from .footprints import Tap, Watch, Zone
from .weights import FIXED_ONE

# Adding this to a small float rounds it to even, and leaves the integer in the low bits.
_ROUNDER = 1.5 * 2**23


def interpolate(taps: Taps, dtype: DType, watch: Watch) -> list[Value]:
    spec = taps.footprint.spec
    if taps.footprint.zone is Zone.OUTSIDE:
        values = taps.fill
    elif spec.taps == 1:
        values = taps.row([0] * (spec.rank - 1))[0]
    elif spec.is_fixed_point:
        return _in_fixed_point(taps, dtype)
    else:
        values = _weighted_sums(taps, slopes=False)[0]
        watch(reduce(operator.add, values))
    return [convert(value, dtype) for value in values]


def derivatives(taps: Taps) -> list[list[Value]]:
    """For each axis, those of the interpolated values by the position along it."""
    return _weighted_sums(taps, slopes=True)[1:]


def _weighted_sums(taps: Taps, *, slopes: bool) -> list[list[Value]]:
    """The interpolated values; then, with `slopes`, their derivatives along each axis.

    Every zone, and every fetch of `Taps`, sums in this one order, so the bits of a result depend on neither.
    """
    footprint, k, spec = taps.footprint, taps.footprint.k, taps.footprint.spec

    def along(axis: int, outer: tuple[Tap, ...]) -> list[list[Value]]:
        # Adding to minus zero changes nothing, so LLVM drops it.
        zero = k.constant(-0.0, spec.tap_dtype, taps.fill[0].lanes)
        sums = [[k.variable(zero) for _ in taps.fill] for _ in range(axis + 2 if slopes else 1)]
        row = [] if axis else taps.row(outer)
        for tap in footprint.each_tap() if axis else range(spec.taps):
            inner = along(axis - 1, (tap, *outer)) if axis else [row.pop(0)]
            weight = footprint.weight(axis, tap)
            terms = [(values, weight, footprint.may_vanish(tap)) for values in inner]
            if slopes:
                terms.append((inner[0], footprint.slope(axis, tap), footprint.needs_masks))
            for totals, (values, factor, may_vanish) in zip(sums, terms, strict=True):
                for total, value in zip(totals, values, strict=True):
                    total.set(add_term(spec, total.get(), value, factor, may_vanish))
        return [[total.get() for total in totals] for totals in sums]

    return along(spec.rank - 1, ())


def add_term(spec: FootprintSpec, total: Value, value: Value, factor: Value, may_vanish: bool) -> Value:
    """With `may_vanish`, a factor of zero adds nothing, even of a value that is not finite."""

    def added(value: Value) -> Value:
        return fma(value, factor, total) if spec.may_fuse else value * factor + total

    if not may_vanish:
        return added(value)
    counts = factor.splat(value.lanes) != 0
    return where(counts, added(value), total) if value.k.isa.has_masks else added(where(counts, value, 0))


def _in_fixed_point(taps: Taps, dtype: DType) -> list[Value]:
    footprint, target = taps.footprint, taps.footprint.k.target

    def weighted(left: Value, right: Value, weights: Value) -> Value:
        pairs = ((left & 0xFFFF) | (right << 16)).bitcast(DType.S16)
        return target.add_pair_products(None, pairs, weights.splat(left.lanes).bitcast(DType.S16))

    upper, lower = (
        [weighted(left, right, weights) for left, right in zip(*taps.loaded([y]), strict=True)]
        for y, weights in enumerate(footprint.weight_pairs)
    )
    totals = [target.pair_sums(a + b) for a, b in zip(upper, lower, strict=True)]
    if footprint.meets_fill:
        totals = [total + fill * footprint.fill_weight() for total, fill in zip(totals, taps.fill, strict=True)]
    # No weight is negative, so nothing needs saturating.
    return [fma(total.cast(DType.F32), 1 / FIXED_ONE, _ROUNDER).bitcast(DType.S32).cast(dtype) for total in totals]
