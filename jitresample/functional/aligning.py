"""The `matrices` of `crops`: one warp of a frame that is broadcast over the batch."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ..model.dtypes import Array, DType, parse_dtype
from ..model.errors import Unsupported
from ..model.memory import MemoryDesc
from ..model.options import Algorithm
from ..model.post_ops import Binary, Eltwise, PostOp
from ..specs.sampling.stencils import TAPS
from .decoded import Decoded
from .images import Image
from .placing import Constants
from .preprocessing import preprocess
from .sampling import warp
from .targets import Target

#: A video frame is converted in pieces of at most so many pixels, each for at least so many outputs.
_PIECE_PIXELS, _FEWEST_OUTPUTS = 2**17, 2**10

#: Takes an HWC image, a stack of matrices, and the NCHW view to write.
_Warp = Callable[[Array, Array, Array], None]


def warp_batch(
    frame: Image, matrices: Array, reverse: bool, constants: Constants, target: Target, dst: Array, threads: Any
) -> None:
    rule, (height, width), side = target.placer.rule, target.placer.fitting.frame, target.patches
    if rule.algorithm not in TAPS:
        raise Unsupported(f"algorithm must be one of {', '.join(TAPS)} with matrices; got {rule.algorithm}")
    (gains, biases, fills), channels = constants.rows, constants.rows.shape[1]
    post_ops = _post_ops(frame.dtype, rule.algorithm, channels, gains.dtype if constants.normalise else None)
    options: dict[str, Any] = {"post_ops": post_ops, "fill": fills.tolist(), "threads": threads}
    if constants.normalise:
        options["operands"] = [each.reshape(1, -1, 1, 1) for each in (gains, biases)]

    def run(image: Array, stack: Array, view: Array) -> None:
        src = np.broadcast_to(image[..., :: -1 if reverse else 1], (len(stack), *image.shape[:2], channels))
        warp(src, stack, view.shape[2:], rule.algorithm, layout="nhwc", out_layout="nchw", out=view, **options)

    if not len(matrices):
        return
    if side and dst.flags.c_contiguous and not isinstance(frame, Decoded):
        # Each patch is an image of its own.
        moves = np.tile(np.eye(3), (height // side, width // side, 1, 1))
        moves[..., 1, 2], moves[..., 0, 2] = np.mgrid[:height:side, :width:side]
        stack = (matrices[:, None, None] @ moves).reshape(-1, *matrices.shape[1:])
        run(frame, stack, dst.reshape(-1, channels, side, side))
        return
    shape = (len(matrices), channels, height, width)
    batch = np.empty(shape, dst.dtype) if side else dst.transpose(0, 3, 1, 2) if target.is_channels_last else dst
    if isinstance(frame, Decoded):
        for index, matrix in enumerate(matrices):
            _warp_by_pieces(run, frame, matrix, batch[index : index + 1], threads)
    else:
        run(frame, matrices, batch)
    if side:
        cut = batch.reshape(*shape[:2], height // side, side, width // side, side)
        dst[...] = cut.transpose(0, 2, 4, 1, 3, 5).reshape(dst.shape)


@lru_cache(maxsize=64)
def _post_ops(source: Any, algorithm: Algorithm, channels: int, normalised_in: Any) -> tuple[PostOp, ...]:
    dtype: DType = parse_dtype("dtype", source)
    overshoots = algorithm not in (Algorithm.NEAREST, Algorithm.LINEAR) and not dtype.is_float
    clip = (Eltwise("clip", *dtype.limits),) if overshoots else ()
    if normalised_in is None:
        return clip
    row = MemoryDesc((1, channels, 1, 1), normalised_in)
    return (*clip, Binary("mul", row), Binary("add", row))


def _warp_by_pieces(run: _Warp, frame: Decoded, matrix: Array, view: Array, threads: Any) -> None:
    """Converts just the part of the frame that the outputs see. If that is large, it halves them first."""
    height, width = view.shape[2:]
    (top, bottom), (left, right) = _seen(matrix, height, width, frame.shape[:2])
    if (bottom - top) * (right - left) > _PIECE_PIXELS and height * width > _FEWEST_OUTPUTS:
        axis = int(height > width)
        half, later = max(height, width) // 2, matrix.copy()
        later[:, 2] += half * matrix[:, axis]
        for its_matrix, part in zip((matrix, later), np.split(view, [half], 3 - axis), strict=True):
            _warp_by_pieces(run, frame, its_matrix, part, threads)
        return
    box = (top, left, bottom - top, right - left)
    piece = preprocess([frame], box[2:], "nearest", boxes=[box], out_dtype="u8", out_layout="nhwc", threads=threads)
    moved = matrix.copy()
    moved[:2] -= np.outer((left, top), matrix[2] if len(matrix) == 3 else (0, 0, 1))
    run(piece[0], moved[None], view)


def _seen(matrix: Array, height: int, width: int, frame: tuple[int, ...]) -> list[tuple[int, int]]:
    """The range of rows, and that of columns, in which the taps lie. Neither is empty."""
    with np.errstate(all="ignore"):
        corners = matrix @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]
        depths = corners[2] if len(matrix) == 3 else np.ones(4)
        points = corners[1::-1] / depths
    if depths.min() <= 0 <= depths.max() or not np.isfinite(points).all():
        return [(0, side) for side in frame]
    margin, ranges = max(TAPS.values()), []
    for along, side in zip(points.tolist(), frame, strict=True):
        begin = int(min(max(min(along) - margin, 0), side - 1))
        ranges.append((begin, int(min(max(max(along) + margin, begin + 1), side))))
    return ranges
