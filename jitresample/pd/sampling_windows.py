"""Plans the windows of taps round each position, which sampling and its gradients share."""

import numpy as np

from ..model.borders import Border, Padding, period_and_mirror
from ..model.dtypes import DType
from ..model.isa import BLOCK_BYTES, Isa
from ..model.options import Algorithm
from ..specs.launch import Table, real
from ..specs.sampling import (
    AXES,
    TABLE_PITCH,
    TAPS,
    WORD_POSITIONS,
    AcrossPixels,
    Extension,
    Fold,
    InSlots,
    MatrixPositions,
    Reading,
    StoredPositions,
    WindowSpec,
)
from . import sampling_schedule as tuned
from . import schedule
from .sampling_request import Grid, Matrix, Sampling
from .scratch import Scratch
from .tensors import Tensor

# Up to this size, float32 holds every index near the source with a fraction to spare.
_FLOAT32_SIZE = 2**22
# No weighted sum of values below this overflows.
_MODEST_FILL = 2.0**120
_EXTENSIONS = {Border.CONSTANT: Extension.FILL, Border.REPLICATE: Extension.CLAMP}


def has_many_planes(tensor: Tensor, channels: int) -> bool:
    """If so, the next row would leave the cache before its turn, and the next plane is prefetched instead."""
    return channels > tuned.FEW_PLANES and tensor.run(channels) == 1


def reading_of(tensor: Tensor, channels: int) -> Reading:
    if tensor.w == 1:
        return Reading.PLANAR
    return Reading.INTERLEAVED if (tensor.c, tensor.w) == (1, channels) else Reading.GATHERED


def plan_windows(
    sampling: Sampling,
    src: Tensor,
    working: DType,
    isa: Isa,
    scratch: Scratch,
    *,
    tap_dtype: DType | None = None,
    pieces: AcrossPixels | InSlots | None = None,
    slopes: bool = False,
) -> tuple[WindowSpec, dict[str, int]]:
    """Windows whose offsets follow the strides of `src`. `pieces` is the fetch, if it loads pieces of rows."""
    fold = _fold(sampling)
    border = sampling.border if fold is Fold.NONE else Border.REPLICATE
    extension = _EXTENSIONS.get(border, Extension.REPEAT)
    axes = list(zip(AXES, reversed(sampling.src_sizes), (src.w, src.h, src.d), strict=False))
    is_precise = isinstance(sampling.kind, Matrix) or max(sampling.src_sizes) > _FLOAT32_SIZE
    # Under any other border, the two taps of a row are one pixel or neighbours.
    has_pairs = sampling.algorithm is Algorithm.LINEAR and border is not Border.WRAP
    spec = WindowSpec(
        positions=_positions(sampling, working, fold),
        rank=sampling.rank,
        algorithm=sampling.algorithm,
        extension=extension,
        lanes=schedule.register_lanes(isa, DType.F32),
        position_dtype=DType.F64 if is_precise else working,
        offset_dtype=DType.S32 if sum(abs(stride) * size for _, size, stride in axes) < 2**31 else DType.S64,
        tap_dtype=tap_dtype or working,
        slopes=slopes,
        loads_pairs=has_pairs and pieces is not None and pieces.pitch > 0,
        is_finite=not src.dtype.is_float and all(abs(value) < _MODEST_FILL for value in sampling.fill),
    )
    scratch.add("offsets", spec.offset_dtype, TABLE_PITCH * spec.offset_rows)
    scratch.add("weights", spec.tap_dtype, TABLE_PITCH * spec.weight_rows)

    arguments = sampling.positions.arguments("positions")
    ahead = src.c + src.h if has_many_planes(src, sampling.channels) else tuned.ROWS_AHEAD * src.h
    arguments["plane.ahead"] = src.d + ahead
    arguments["w.overread"] = _overread(pieces, spec.taps, src) if pieces else 0
    for axis, size, stride in axes:
        arguments |= {f"{axis}.size": size, f"{axis}.stride": stride}
        if extension is Extension.REPEAT:
            arguments[f"{axis}.period"], arguments[f"{axis}.mirror"] = period_and_mirror(border, size)
        if isinstance(sampling.kind, Grid):
            arguments |= _grid_lengths(sampling.kind, axis, size)
    return spec, arguments


def _fold(sampling: Sampling) -> Fold:
    """As in PyTorch, only cubic pads each tap; the others pad the position."""
    if not isinstance(sampling.kind, Grid) or sampling.algorithm is Algorithm.CUBIC:
        return Fold.NONE
    return {Padding.ZEROS: Fold.NONE, Padding.BORDER: Fold.CLAMP, Padding.REFLECTION: Fold.MIRROR}[
        sampling.kind.padding
    ]


def _positions(sampling: Sampling, working: DType, fold: Fold) -> MatrixPositions | StoredPositions:
    kind, tensor = sampling.kind, sampling.positions
    if isinstance(kind, Matrix):
        as_words = working is DType.F32 and max(sampling.src_sizes) <= WORD_POSITIONS // 2
        return MatrixPositions(kind.perspective, as_words)
    return StoredPositions(tensor.dtype, reading_of(tensor, sampling.rank), isinstance(kind, Grid), fold)


def _grid_lengths(grid: Grid, axis: str, size: int) -> dict[str, int]:
    """In pixels. The span is from the grid's -1, which is at `low`, to its 1."""
    low, span = (0, size - 1) if grid.align_corners else (-0.5, size)
    lengths = {"half_span": span / 2, "twice_span": 2 * span, "last": size - 1}
    return {"grid.low": real(low)} | {f"{axis}.{name}": real(length) for name, length in lengths.items()}


def _overread(fetch: AcrossPixels | InSlots, taps: int, src: Tensor) -> int:
    """How many pixels past a window the fetch may load."""
    spare = fetch.piece - ((taps - 1) * fetch.pitch + fetch.run)
    return -(-spare // max(src.w, 1))


def adjacent_channels(tensor: Tensor, channels: int) -> int:
    """How many channels one load can take from a pixel."""
    return tensor.run(channels) if tensor.c == 1 else 1


def plan_pixel_fetch(sampling: Sampling, src: Tensor, run: int) -> AcrossPixels:
    pitch = src.w if run <= src.w <= tuned.MAX_PIXEL_RUN else 0
    piece = (TAPS[sampling.algorithm] - 1) * pitch + run
    # What is left after whole blocks is rounded up to one load, of at least a 32-bit lane.
    if src.w >= run and (rest := piece * src.dtype.size % BLOCK_BYTES):
        one_load = max(1 << (rest - 1).bit_length(), DType.U32.size)
        piece += (one_load - rest) // src.dtype.size
    return AcrossPixels(run, pitch, piece)


def fill_table(sampling: Sampling, dtype: DType, length: int) -> Table:
    """The fill of each channel, then zeros up to the `length` that the kernel reads."""
    values = np.zeros(length)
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
