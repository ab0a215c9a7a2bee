"""Plans the windows of taps round each position, which sampling and its gradients share."""

import numpy as np

from ..model.borders import Border, Padding, period_and_mirror
from ..model.dtypes import DType
from ..model.isa import BLOCK_BYTES, Isa
from ..model.options import Algorithm
from ..model.plans import Table, real
from ..model.sampling_specs import (
    AXES,
    TABLE_PITCH,
    TAPS,
    WORD_POSITIONS,
    AcrossPixels,
    Extension,
    Fold,
    MatrixPositions,
    Reading,
    StoredPositions,
    WindowSpec,
)
from . import schedule
from .sampling_request import MAX_PIXEL_RUN, Grid, Matrix, Sampling
from .scratch import Scratch
from .tensors import Tensor

# Up to this size, float32 holds every index near the source with a fraction to spare.
_FLOAT32_SIZE = 2**22
# How far below a window the source is prefetched. It has to clear the rows that a turned vector crosses.
_ROWS_AHEAD = 5


def has_many_planes(tensor: Tensor, channels: int) -> bool:
    """If so, the next row would leave the cache before its turn, and the next plane is prefetched instead."""
    return channels > MAX_PIXEL_RUN and tensor.run(channels) == 1


def reading_of(tensor: Tensor, channels: int) -> Reading:
    if tensor.w == 1:
        return Reading.PLANAR
    return Reading.INTERLEAVED if (tensor.c, tensor.w) == (1, channels) else Reading.GATHERED


def plan_windows(
    sampling: Sampling, src: Tensor, working: DType, tap_dtype: DType, isa: Isa, scratch: Scratch, slopes: bool = False
) -> tuple[WindowSpec, dict[str, int]]:
    """Windows whose offsets follow the strides of `src`."""
    kind, border = sampling.kind, sampling.border
    axes = list(zip(AXES, reversed(sampling.src_sizes), (src.w, src.h, src.d), strict=False))
    ahead = src.c + src.h if has_many_planes(src, sampling.channels) else _ROWS_AHEAD * src.h
    arguments = sampling.positions.arguments("positions") | {"w.overread": 0, "plane.ahead": src.d + ahead}

    fold = Fold.NONE
    if isinstance(kind, Grid):
        arguments["grid.low"] = real(0 if kind.align_corners else -0.5)
        for axis, size, _ in axes:
            span = size - kind.align_corners
            lengths = {"half_span": span / 2, "twice_span": 2 * span, "last": size - 1}
            arguments |= {f"{axis}.{name}": real(length) for name, length in lengths.items()}
        # As in PyTorch, only cubic pads each tap; the others pad the position.
        if kind.padding is not Padding.ZEROS and sampling.algorithm is not Algorithm.CUBIC:
            fold, border = Fold.CLAMP if kind.padding is Padding.BORDER else Fold.MIRROR, Border.REPLICATE

    extension = {Border.CONSTANT: Extension.FILL, Border.REPLICATE: Extension.CLAMP}.get(border, Extension.REPEAT)
    for axis, size, stride in axes:
        arguments |= {f"{axis}.size": size, f"{axis}.stride": stride}
        if extension is Extension.REPEAT:
            arguments[f"{axis}.period"], arguments[f"{axis}.mirror"] = period_and_mirror(border, size)

    if isinstance(kind, Matrix):
        as_words = working is DType.F32 and max(sampling.src_sizes) <= WORD_POSITIONS // 2
        positions: MatrixPositions | StoredPositions = MatrixPositions(kind.perspective, as_words)
    else:
        reading = reading_of(sampling.positions, sampling.rank)
        positions = StoredPositions(sampling.positions.dtype, reading, kind is not None, fold)
    is_precise = isinstance(kind, Matrix) or max(sampling.src_sizes) > _FLOAT32_SIZE
    spec = WindowSpec(
        positions,
        sampling.rank,
        sampling.algorithm,
        extension,
        schedule.register_lanes(isa, DType.F32),
        DType.F64 if is_precise else working,
        DType.S32 if sum(abs(stride) * size for _, size, stride in axes) < 2**31 else DType.S64,
        tap_dtype,
        slopes,
    )
    scratch.add("offsets", spec.offset_dtype, TABLE_PITCH * spec.offset_rows)
    scratch.add("weights", tap_dtype, TABLE_PITCH * spec.weight_rows)
    return spec, arguments


def adjacent_channels(tensor: Tensor, channels: int) -> int:
    """How many channels one load can take from a pixel."""
    return tensor.run(channels) if tensor.c == 1 else 1


def plan_pixel_fetch(sampling: Sampling, src: Tensor, run: int) -> tuple[AcrossPixels, int]:
    """The fetch, and how many pixels past a window it may load."""
    pitch = src.w if run <= src.w <= MAX_PIXEL_RUN else 0
    piece = needed = (TAPS[sampling.algorithm] - 1) * pitch + run
    if src.w >= run and (rest := needed * src.dtype.size % BLOCK_BYTES):
        one_load = max(1 << (rest - 1).bit_length(), 4)
        piece += (one_load - rest) // src.dtype.size
    return AcrossPixels(run, pitch, piece), -(-(piece - needed) // max(src.w, 1))


def fill_table(sampling: Sampling, dtype: DType) -> Table:
    """The fill of each channel, and of those that pad the last block."""
    values = np.zeros(sampling.channels + BLOCK_BYTES)
    values[: sampling.channels] = sampling.fill
    if dtype is DType.BOOL:
        return Table(np.abs(values) > 0, dtype)
    if not dtype.is_float:
        # Python's integers, because no float64 equals the highest 64-bit one.
        low, high = dtype.limits
        whole = [round(min(max(value, low), high)) for value in np.nan_to_num(values).tolist()]
        return Table(np.array(whole, dtype.numpy), dtype)
    with np.errstate(over="ignore"):
        return Table(values, dtype)
