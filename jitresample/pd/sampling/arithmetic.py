"""Chooses what becomes of the taps, and the types in which that happens."""

import math
from typing import NamedTuple

from ...model.dtypes import DType, working_float
from ...model.options import Algorithm
from ...specs.arguments import blank
from ...specs.sampling.arguments import HoleArguments
from ...specs.sampling.reducers import Reduction
from ..output import Destination
from .footprints import table_of
from .request import Sampling


class Types(NamedTuple):
    #: The float type of positions and weights.
    working: DType
    #: As in `FootprintSpec`, but a bool is still one.
    tap: DType
    value: DType


def choose_types(sampling: Sampling, src: DType, dst: Destination) -> Types:
    result = dst.tensor.dtype
    if sampling.votes:
        # Float32 weights would take totals for a tie that are a millionth of a pixel from one.
        return Types(DType.F64, DType.F64, src if src.size >= DType.S32.size else DType.S32)
    working = working_float(src, result)
    if sampling.reduces:
        return Types(working, working, src if src.is_wider_than_f64 and not result.is_float else working)
    tap = _exact_tap_dtype(sampling, src, dst) or working
    return Types(working, tap, tap)


def _exact_tap_dtype(sampling: Sampling, dtype: DType, dst: Destination) -> DType | None:
    """The type that taps are combined in if they need no floats: their own for a copy, or s32 for fixed point."""
    if dst.tensor.dtype is not dtype or dst.post_ops:
        return None
    if sampling.algorithm is Algorithm.NEAREST:
        return dtype
    if dtype.is_byte and sampling.algorithm is Algorithm.LINEAR and sampling.rank == 2:
        low, high = dtype.limits
        if all(low <= value <= high and value == int(value) for value in sampling.fill):
            return DType.S32
    return None


def plan_reduction(sampling: Sampling, dst: Destination) -> Reduction | None:
    if not (holes := sampling.holes):
        return Reduction(sampling.votes) if sampling.reduces else None
    return Reduction(
        votes=sampling.votes,
        has_nodata=holes.nodata is not None,
        nodata_is_nan=holes.nodata is math.nan,
        masked=holes.masked,
        masks_fill=sampling.masks_fill,
        marks=holes.masked or bool(dst.post_ops),
    )


def hole_arguments(sampling: Sampling, types: Types, dst: Destination) -> HoleArguments[int]:
    """The masks follow the operands in the call."""
    if not (holes := sampling.holes):
        unused: HoleArguments[int] = blank(HoleArguments)
        return unused
    slot, least = dst.tensor.slot + len(dst.operands) + 1, holes.least_share(types.working)
    return HoleArguments(table_of([holes.filling], types.value), table_of([least], types.working), slot, slot + 1)
