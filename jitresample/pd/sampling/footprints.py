"""Plans the footprints of taps round each position, which sampling and its gradients share."""

from collections.abc import Sequence

import numpy as np

from ...model.borders import REPEATS, Border
from ...model.dtypes import DType
from ...model.machine import Machine, SamplingTuning
from ...model.options import Algorithm
from ...specs.arguments import Table
from ...specs.sampling.arguments import FootprintArguments, Sizes
from ...specs.sampling.family import MODEST_REACH, MODEST_SIZE
from ...specs.sampling.kernel import Extension, FootprintSpec
from ...specs.sampling.positions import Confinement
from ..scratch import Scratch
from ..tensors import Tensor
from .request import Sampling
from .tiles import Tiles

# Up to this size, float32 holds every index near the source with a fraction to spare.
_FLOAT32_SIZE = 2**22
# No weighted sum of values below this overflows.
_MODEST_FILL = 2.0**120
_EXTENSIONS = {Border.CONSTANT: Extension.FILL, Border.REPLICATE: Extension.CLAMP}


def has_many_planes(tensor: Tensor, channels: int, tuning: SamplingTuning) -> bool:
    """If so, the next row would leave the cache before its turn, and the next plane is prefetched instead."""
    return channels > tuning.few_planes and tensor.run(channels) == 1


def plan_footprints(
    sampling: Sampling,
    src: Tensor,
    pitch: int,
    working: DType,
    machine: Machine,
    *,
    tap_dtype: DType | None = None,
    value_dtype: DType | None = None,
    slopes: bool = False,
    may_fuse: bool = True,
) -> FootprintSpec:
    """Footprints whose offsets follow the strides of `src`. `pitch` is that of the fetch."""
    algorithm, longest, tuning = sampling.algorithm, max(sampling.src_sizes), machine.sampling
    fits_words = working is DType.F32 and longest <= MODEST_SIZE
    positions = sampling.meaning.spec(sampling.positions, sampling.rank, algorithm, fits_words)
    border = sampling.border if positions.confinement is Confinement.NONE else Border.REPLICATE
    axes = zip(reversed(sampling.src_sizes), (src.w, src.h, src.d), strict=False)
    # A spline is to match SciPy's, which rounds no position. Float32 ones are exact until they are folded or moved.
    is_exact = sampling.stencil.degree is not None and (
        sampling.positions.dtype is DType.F64 or sampling.fold or sampling.stencil.has_knots_between_samples
    )
    needs_f64 = is_exact or sampling.meaning.is_computed or longest > _FLOAT32_SIZE
    windows_pay = sampling.channels >= tuning.window_planes and machine.isa.lanes(DType.S32) >= tuning.window_lanes
    return FootprintSpec(
        positions=positions,
        rank=sampling.rank,
        stencil=sampling.stencil,
        extension=_EXTENSIONS.get(border, Extension.REPEAT),
        fold=sampling.fold,
        margin=sampling.margin,
        lanes=machine.isa.lanes(DType.F32),
        position_dtype=DType.F64 if needs_f64 else working,
        offset_dtype=DType.S32 if sum(size * abs(stride) for size, stride in axes) < MODEST_REACH else DType.S64,
        tap_dtype=tap_dtype or working,
        value_dtype=value_dtype or tap_dtype or working,
        keeps_fractions=sampling.holes is not None and algorithm is Algorithm.CUBIC,
        slopes=slopes,
        # Under any other border, the two taps of a row are one pixel or neighbours.
        loads_pairs=pitch > 0 and algorithm is Algorithm.LINEAR and border is not Border.WRAP,
        finds_windows=pitch == 1 and windows_pay and not (sampling.reduces or algorithm is Algorithm.BSPLINE),
        is_finite=not src.dtype.is_float and all(abs(value) < _MODEST_FILL for value in sampling.fill),
        may_fuse=may_fuse,
    )


def footprint_arguments(
    spec: FootprintSpec,
    sampling: Sampling,
    src: Tensor,
    dst: Tensor,
    overread: int,
    tiles: Tiles,
    tuning: SamplingTuning,
    scratch: Scratch,
) -> FootprintArguments[int]:
    """`overread` is that of the fetch, in elements."""
    (*_, src_d, src_h, src_w), (d, h, w) = (1, 1, *sampling.src_sizes), sampling.dst_sizes
    by_planes = has_many_planes(src, sampling.channels, tuning)
    return FootprintArguments(
        sizes=Sizes(src.arguments, sampling.positions.arguments, dst.arguments, (src_d, src_h, src_w), (d, h, w)),
        tile_rows=tiles.rows,
        tile_columns=tiles.columns,
        repeat=REPEATS.get(sampling.border, (0, 0, 0)),
        align_corners=sampling.meaning.align_corners,
        overread=-(-overread // max(src.w, 1)),
        planes_ahead=by_planes,
        slices_ahead=1 if by_planes else spec.taps + tuning.slices_ahead,
        rows_ahead=1 if by_planes else tuning.rows_ahead,
        tables=scratch.rows(DType.U8, spec.integer_bytes + spec.weight_bytes).offset,
    )


def fill_table(sampling: Sampling, dtype: DType, length: int) -> Table:
    """The fill of each channel, then zeros up to the `length` that the kernel reads."""
    fills = sampling.fill * sampling.channels if len(sampling.fill) == 1 else sampling.fill
    return table_of([*fills, *[0] * (length - sampling.channels)], dtype)


def table_of(values: Sequence[float], dtype: DType) -> Table:
    """The numbers as an array of `dtype` would hold them, rounded and saturated."""
    if dtype is DType.BOOL:
        return Table(np.array([abs(value) > 0 for value in values]), dtype)
    if not dtype.is_float:
        # Python's integers, because no float64 equals the highest 64-bit one.
        low, high = dtype.limits
        whole = [round(min(max(value, low), high)) if value == value else 0 for value in values]
        return Table(np.array(whole, dtype.numpy), dtype)
    with np.errstate(over="ignore"):
        return Table(np.array(values, np.float64), dtype)
