"""What the plans of sampling and of its gradients share: the walk over the outputs, and their windows."""

import math
from typing import NamedTuple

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
from .scratch import Scratch
from .tensors import Tensor

#: Up to this many adjacent channels, a vector is across pixels; more fill a vector by themselves.
MAX_PIXEL_RUN = 4
# Up to this size, float32 holds every index near the source with a fraction to spare.
_FLOAT32_SIZE = 2**22
# A stretch's tables and samples should stay in the L1 cache. With many planes, long runs in each matter more.
_COLUMNS, _COLUMNS_OF_PLANES, _MIN_COLUMNS = 512, 1024, 32
_SAMPLE_BYTES = 16 * 1024
_TILE_ROWS = 64
# How far below a window the source is prefetched. It has to clear the rows that a turned vector crosses.
_ROWS_AHEAD = 5
# Small outputs get lower tiles, so that threads have something to share.
_MIN_TILES = 128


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


def with_long_rows(sampling: Sampling, *tensors: Tensor) -> tuple[Sampling, list[Tensor]]:
    """The same work on three output axes, with short rows joined where no tensor has a gap between them.

    `tensors` are those besides the positions that have the output's sizes.
    """
    depth, height, width = (1, *sampling.dst_sizes)[-3:]
    views = [sampling.positions, *tensors]
    if not isinstance(sampling.kind, Matrix):
        if width == 1:
            views = [each._replace(w=each.h if height > 1 else each.d) for each in views]
        if width < _COLUMNS and all(each.h == each.w * width for each in views):
            height, width = 1, height * width
        if height == 1 and all(each.d == each.w * width for each in views):
            depth, width = 1, depth * width
    return sampling._replace(dst_sizes=(depth, height, width), positions=views[0]), views[1:]


class Tiles(NamedTuple):
    """The tiles of one image, and the pixels in their longest and shortest stretch."""

    per_image: int
    most: int
    fewest: int
    arguments: dict[str, int]

    def following(self, tensor: Tensor) -> int:
        """In a tensor of the output's sizes, the offset from a stretch to the one that is usually next."""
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
