"""Plans sampling at given positions, and the parts of that which its gradients share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.borders import Border, Padding, period_and_mirror
from ..model.dtypes import DType, working_float
from ..model.isa import BLOCK_BYTES, Isa
from ..model.options import Algorithm
from ..model.plans import Table, Task, real
from ..model.sampling_specs import (
    AXES,
    TABLE_PITCH,
    TAPS,
    AcrossChannels,
    AcrossPixels,
    Extension,
    Fold,
    MatrixPositions,
    Reading,
    SampleSpec,
    StoredPositions,
    WindowSpec,
)
from ..model.specs import Relayout
from . import schedule
from .output import Destination, OutputRows, plan_output
from .scratch import Scratch
from .tensors import Tensor

#: Up to this many adjacent channels, a vector is across pixels; more fill a vector by themselves.
MAX_PIXEL_RUN = 4
# Channel counts up to this are compiled in, so that a pixel needs no loop.
_FEW_CHANNELS = 16
# Up to this size, float32 holds every index near the source with a fraction to spare.
_FLOAT32_SIZE = 2**22
# A stretch's tables and samples should stay in the L1 cache. With many planes, the long runs that the hardware
# prefetcher needs in each matter more.
_COLUMNS, _COLUMNS_OF_PLANES, _MIN_COLUMNS = 256, 1024, 32
_SAMPLE_BYTES = 16 * 1024
_TILE_ROWS = 16
# How far below a window the source is prefetched. It has to clear the rows that a turned vector crosses.
_ROWS_AHEAD = 5
# Small outputs get lower tiles, so that threads have something to share.
_MIN_TILES = 32


class Grid(NamedTuple):
    padding: Padding
    align_corners: bool


class Matrix(NamedTuple):
    perspective: bool


class Sampling(NamedTuple):
    """What the forward pass and the gradients have in common."""

    batch: int
    channels: int
    #: The spatial sizes, outermost first.
    src_sizes: tuple[int, ...]
    dst_sizes: tuple[int, ...]
    algorithm: Algorithm
    #: A tensor with a channel for each axis, or for each row of a matrix.
    positions: Tensor
    #: None for a map.
    kind: Grid | Matrix | None
    border: Border
    #: One value, or one per channel.
    fill: tuple[float, ...]

    @property
    def rank(self) -> int:
        return len(self.src_sizes)

    def nanoseconds(self, per_tap: float) -> float:
        """`per_tap` is for one tap of one channel."""
        taps = TAPS[self.algorithm] ** self.rank
        return float(self.batch * math.prod(self.dst_sizes) * (0.4 + per_tap * taps * self.channels))


def border_of(grid: Grid) -> Border:
    """The rule for each tap that a padding amounts to."""
    mirror = Border.REFLECT_101 if grid.align_corners else Border.REFLECT
    return {Padding.ZEROS: Border.CONSTANT, Padding.BORDER: Border.REPLICATE}.get(grid.padding, mirror)


def with_long_rows(sampling: Sampling, tensors: Sequence[Tensor]) -> Sampling:
    """Joins the output's rows where these are short, and where the positions and `tensors` have no gaps between."""
    depth, height, width = (1, *sampling.dst_sizes)[-3:]
    tensors = [sampling.positions, *tensors]
    if not isinstance(sampling.kind, Matrix):
        if width < _COLUMNS and all(each.h == each.w * width for each in tensors):
            height, width = 1, height * width
        if height == 1 and all(each.d == each.w * width for each in tensors):
            depth, width = 1, depth * width
    return sampling._replace(dst_sizes=(depth, height, width))


def along_rows(tensor: Tensor, sampling: Sampling) -> Tensor:
    """A tensor of the output's sizes, with the stride that a single column has once it is joined into a row."""
    if isinstance(sampling.kind, Matrix) or sampling.dst_sizes[-1] > 1:
        return tensor
    return tensor._replace(w=tensor.h if sampling.dst_sizes[-2] > 1 else tensor.d)


class Tiles(NamedTuple):
    """The tiles of one image, and the pixels in their longest and shortest stretch."""

    per_image: int
    most: int
    fewest: int
    arguments: dict[str, int]

    def following(self, tensor: Tensor) -> int:
        """The offset from a stretch of a tensor with the output's sizes to the one that usually comes next."""
        return tensor.h if self.arguments["tile_rows"] > 1 else tensor.w * self.most


def plan_tiles(sampling: Sampling, planes: int, pixel_bytes: int = 1) -> Tiles:
    """`planes` counts the passes over a stretch, and `pixel_bytes` is the scratch that each pixel takes."""
    depth, height, width = sampling.dst_sizes
    columns = _COLUMNS_OF_PLANES if planes > MAX_PIXEL_RUN else _COLUMNS
    columns = max(min(columns, _SAMPLE_BYTES // pixel_bytes) // _MIN_COLUMNS, 1) * _MIN_COLUMNS
    # The last tile takes in a remainder that is too short for a tile of its own.
    across = max((width - _MIN_COLUMNS) // columns, 0) + 1
    last = width - (across - 1) * columns
    widths = (last, columns) if across > 1 else (last,)
    rows = min(max(sampling.batch * depth * height * across // _MIN_TILES, 1), _TILE_ROWS, height)
    down = -(-height // rows)
    arguments = {"depth": depth, "height": height, "width": width, "tile_columns": columns, "tile_rows": rows}
    arguments.update(tiles_across=across, tiles_down=down)
    tiles = Tiles(depth * down * across, max(widths), min(widths), arguments)
    arguments["positions.ahead"] = tiles.following(sampling.positions)
    return tiles


def has_many_planes(tensor: Tensor, channels: int) -> bool:
    """If so, the next row would leave the cache before its turn, and the next plane is prefetched instead."""
    return channels > MAX_PIXEL_RUN and tensor.run(channels) == 1


def reading_of(tensor: Tensor, channels: int) -> Reading:
    if tensor.w == 1:
        return Reading.PLANAR
    return Reading.INTERLEAVED if (tensor.c, tensor.w) == (1, channels) else Reading.GATHERED


def plan_windows(
    sampling: Sampling,
    src: Tensor,
    working: DType,
    tap_dtype: DType,
    isa: Isa,
    scratch: Scratch,
    slopes: bool = False,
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

    extension = {Border.CONSTANT: Extension.FILL, Border.REPLICATE: Extension.CLAMP}.get(
        border, Extension.REPEAT
    )
    for axis, size, stride in axes:
        arguments |= {f"{axis}.size": size, f"{axis}.stride": stride}
        if extension is Extension.REPEAT:
            arguments[f"{axis}.period"], arguments[f"{axis}.mirror"] = period_and_mirror(border, size)

    if isinstance(kind, Matrix):
        positions: MatrixPositions | StoredPositions = MatrixPositions(kind.perspective)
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
        values = np.abs(values) > 0
    elif not dtype.is_float:
        # Python's integers, because no float64 equals the highest 64-bit one.
        low, high = dtype.limits
        whole = [round(min(max(value, low), high)) for value in np.nan_to_num(values).tolist()]
        return Table(np.array(whole, dtype.numpy), dtype)
    with np.errstate(over="ignore"):
        return Table(values, dtype)


def _arithmetic(sampling: Sampling, src: DType, dst: Destination) -> tuple[DType, DType]:
    """The type in which taps are combined, and that of the results."""
    working = working_float(src, dst.tensor.dtype)
    keeps_type = dst.tensor.dtype is src and not dst.steps
    if sampling.algorithm is Algorithm.NEAREST and keeps_type:
        return src, src
    if src.size == 1 and (sampling.algorithm, sampling.rank) == (Algorithm.LINEAR, 2) and keeps_type:
        low, high = src.limits
        if all(low <= value <= high and value == int(value) for value in sampling.fill):
            return DType.S32, src
    return working, working


def plan_sampling(sampling: Sampling, src: Tensor, dst: Destination, isa: Isa) -> tuple[Task, ...]:
    channels, scratch = sampling.channels, Scratch()
    if sampling.batch == 0 or channels == 0:
        return ()
    positions, tensor, *operands = [
        along_rows(each, sampling) for each in (sampling.positions, dst.tensor, *dst.operands)
    ]
    dst = dst._replace(tensor=tensor, operands=tuple(operands))
    sampling = with_long_rows(sampling._replace(positions=positions), [tensor, *operands])

    working = working_float(src.dtype, tensor.dtype)
    tap_dtype, sample_dtype = _arithmetic(sampling, src.dtype, dst)
    tap_bits, sample_bits = (DType.U8 if each is DType.BOOL else each for each in (tap_dtype, sample_dtype))
    windows, arguments = plan_windows(sampling, src, working, tap_bits, isa, scratch)

    src_run, dst_run = adjacent_channels(src, channels), tensor.run(channels)
    interleaved = (src_run > 1 and not src.block) or (dst_run > 1 and not tensor.block)
    group = channels if interleaved else max(src_run, dst_run)
    is_dense = tensor.is_dense(dst_run, sampling.dst_sizes[-1])
    direct = src_run == dst_run and is_dense and not dst.steps
    if direct:
        sample_bits = DType.U8 if tensor.dtype is DType.BOOL else tensor.dtype
    tiles = plan_tiles(sampling, channels // src_run, 1 if direct else group * sample_dtype.size)

    fetch: AcrossPixels | AcrossChannels
    if src_run <= MAX_PIXEL_RUN:
        fetch, arguments["w.overread"] = plan_pixel_fetch(sampling, src, src_run)
    else:
        register = schedule.register_lanes(isa, tap_bits)
        lanes = schedule.channel_lanes(min(2 * register, schedule.MAX_STEP_LANES), src_run, register)
        # Four lanes are the narrowest that every vector operation has.
        fetch = AcrossChannels(schedule.exact_stepping(isa, max(lanes, 4), src_run, indexed=False))

    if direct and isinstance(fetch, AcrossChannels):
        stepping = fetch.stepping
    else:
        lanes = schedule.step_lanes(isa, sample_bits, tensor.dtype)
        count = tiles.fewest * dst_run
        stepping = schedule.exact_stepping(
            isa, lanes, count, indexed=not is_dense, output_is_read=dst.is_read
        )
        # No store of a fetch or a relayout goes further past its row than this many pixels.
        pixels = tiles.most + schedule.MAX_STEP_LANES
        scratch.add("samples", sample_bits, pixels * group)
        for name, run in (("src_runs", src_run), ("dst_runs", dst_run)):
            if run != group:
                scratch.add(name, sample_bits, pixels * run, -(-group // run))
    rows = OutputRows(channels, dst_run, tiles.most, not is_dense, stepping)
    output, output_arguments = plan_output(dst, rows, working, scratch)

    arguments |= output_arguments | tiles.arguments | scratch.arguments | src.arguments("src")
    arguments.update(group_channels=group, fill=fill_table(sampling, tap_dtype))
    arguments["dst.ahead"] = tensor.c if has_many_planes(tensor, channels) else tiles.following(tensor)
    spec = SampleSpec(
        windows,
        src.dtype,
        fetch,
        sample_bits,
        group if group <= _FEW_CHANNELS else 0,
        direct,
        None if src_run == group else Relayout(src_run, to_runs=False),
        None if dst_run == group else Relayout(dst_run, to_runs=True),
        output,
    )
    time = sampling.nanoseconds(0.1 if src_run <= MAX_PIXEL_RUN else 0.04)
    return (Task(spec, arguments, sampling.batch * tiles.per_image, scratch.size, time),)
