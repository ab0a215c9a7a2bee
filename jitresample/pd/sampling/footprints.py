"""Plans the footprints of taps round each position, which sampling and its gradients share."""

import numpy as np

from ...model.borders import Border, Padding, period_and_mirror
from ...model.dtypes import DType
from ...model.isa import SEGMENT_BYTES
from ...model.machine import Machine, SamplingTuning
from ...model.options import Algorithm
from ...specs.arguments import Table, blank
from ...specs.sampling.arguments import FootprintArguments, SourceAxis
from ...specs.sampling.fetches import PIXEL_LANES, AcrossPixels, WholePixels
from ...specs.sampling.kernel import TABLE_PITCH, TAPS, Extension, FootprintSpec
from ...specs.sampling.positions import WORD_POSITIONS, Confinement, MatrixPositions, Reading, StoredPositions
from ..scratch import Scratch
from ..tensors import Tensor
from .request import Grid, Matrix, Sampling
from .tiles import Tiles

# Up to this size, float32 holds every index near the source with a fraction to spare.
_FLOAT32_SIZE = 2**22
# No weighted sum of values below this overflows.
_MODEST_FILL = 2.0**120
_EXTENSIONS = {Border.CONSTANT: Extension.FILL, Border.REPLICATE: Extension.CLAMP}


def has_many_planes(tensor: Tensor, channels: int, tuning: SamplingTuning) -> bool:
    """If so, the next row would leave the cache before its turn, and the next plane is prefetched instead."""
    return channels > tuning.few_planes and tensor.run(channels) == 1


def reading_of(tensor: Tensor, channels: int) -> Reading:
    if tensor.w == 1:
        return Reading.PLANAR
    return Reading.INTERLEAVED if (tensor.c, tensor.w) == (1, channels) else Reading.GATHERED


def plan_footprints(
    sampling: Sampling,
    src: Tensor,
    working: DType,
    tiles: Tiles,
    machine: Machine,
    scratch: Scratch,
    *,
    tap_dtype: DType | None = None,
    pieces: AcrossPixels | WholePixels | None = None,
    slopes: bool = False,
) -> tuple[FootprintSpec, FootprintArguments[int, float]]:
    """Footprints whose offsets follow the strides of `src`. `pieces` is the fetch, if it loads pieces of rows."""
    confinement = _confinement(sampling)
    border = sampling.border if confinement is Confinement.NONE else Border.REPLICATE
    extension = _EXTENSIONS.get(border, Extension.REPEAT)
    axes = list(zip(reversed(sampling.src_sizes), (src.w, src.h, src.d), strict=False))
    is_precise = isinstance(sampling.kind, Matrix) or max(sampling.src_sizes) > _FLOAT32_SIZE
    # Under any other border, the two taps of a row are one pixel or neighbours.
    has_pairs = sampling.algorithm is Algorithm.LINEAR and border is not Border.WRAP
    spec = FootprintSpec(
        positions=_positions(sampling, working, confinement),
        rank=sampling.rank,
        algorithm=sampling.algorithm,
        extension=extension,
        lanes=machine.isa.lanes(DType.F32),
        position_dtype=DType.F64 if is_precise else working,
        offset_dtype=DType.S32 if sum(abs(stride) * size for size, stride in axes) < 2**31 else DType.S64,
        tap_dtype=tap_dtype or working,
        slopes=slopes,
        loads_pairs=has_pairs and pieces is not None and pieces.pitch > 0,
        is_finite=not src.dtype.is_float and all(abs(value) < _MODEST_FILL for value in sampling.fill),
    )
    tuning, grid = machine.sampling, sampling.kind if isinstance(sampling.kind, Grid) else None
    inset = int(grid is not None and grid.align_corners)
    along = [
        _source_axis(size, stride, border if extension is Extension.REPEAT else None, inset) for size, stride in axes
    ]
    ahead = src.c + src.h if has_many_planes(src, sampling.channels, tuning) else tuning.rows_ahead * src.h
    return spec, FootprintArguments(
        positions=sampling.positions.arguments,
        axes=(along[0], along[1], along[2] if sampling.rank == 3 else blank(SourceAxis)),
        grid_low=0.0 if inset else -0.5,
        overread=_overread(pieces, spec.taps, src) if pieces else 0,
        positions_ahead=tiles.following(sampling.positions),
        plane_ahead=src.d + ahead,
        offsets=scratch.rows(spec.offset_dtype, TABLE_PITCH * spec.offset_rows).offset,
        weights=scratch.rows(spec.tap_dtype, TABLE_PITCH * spec.weight_rows).offset,
    )


def _confinement(sampling: Sampling) -> Confinement:
    """As in PyTorch, only cubic pads each tap; the others pad the position."""
    if not isinstance(sampling.kind, Grid) or sampling.algorithm is Algorithm.CUBIC:
        return Confinement.NONE
    return {Padding.ZEROS: Confinement.NONE, Padding.BORDER: Confinement.CLAMP, Padding.REFLECTION: Confinement.MIRROR}[
        sampling.kind.padding
    ]


def _positions(sampling: Sampling, working: DType, confinement: Confinement) -> MatrixPositions | StoredPositions:
    kind, tensor = sampling.kind, sampling.positions
    if isinstance(kind, Matrix):
        as_words = working is DType.F32 and max(sampling.src_sizes) <= WORD_POSITIONS // 2
        return MatrixPositions(kind.perspective, as_words)
    return StoredPositions(tensor.dtype, reading_of(tensor, sampling.rank), isinstance(kind, Grid), confinement)


def _source_axis(size: int, stride: int, repeating: Border | None, inset: int) -> SourceAxis[int, float]:
    """A grid spans `inset` pixels fewer than the size."""
    period, mirror = period_and_mirror(repeating, size) if repeating else (0, 0)
    return SourceAxis(size, stride, period, mirror, (size - inset) / 2, 2 * (size - inset), size - 1)


def _overread(fetch: AcrossPixels | WholePixels, taps: int, src: Tensor) -> int:
    """How many pixels past a footprint the fetch may load."""
    spare = fetch.piece - ((taps - 1) * fetch.pitch + fetch.run)
    return -(-spare // max(src.w, 1))


def adjacent_channels(tensor: Tensor, channels: int) -> int:
    """How many channels one load can take from a pixel."""
    return tensor.run(channels) if tensor.c == 1 else 1


def plan_pixel_fetch(sampling: Sampling, src: Tensor, run: int) -> AcrossPixels:
    pitch = src.w if run <= src.w <= PIXEL_LANES else 0
    piece = (TAPS[sampling.algorithm] - 1) * pitch + run
    # What is left after whole blocks is rounded up to one load, of at least a 32-bit lane.
    if src.w >= run and (rest := piece * src.dtype.size % SEGMENT_BYTES):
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
