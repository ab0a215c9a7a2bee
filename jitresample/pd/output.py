"""Plans the end of a kernel: post-ops and the sink."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.dtypes import DType
from ..model.memory import MemoryDesc
from ..model.post_ops import PlannedPostOp
from ..specs.arguments import OperandArguments, OutputArguments, ScratchRows, Table, blank
from ..specs.launch import Parameter
from ..specs.stages import STORE, Access, OperandSpec, OutputSpec, PostOpSpec, Sink, Stepping, Streaming
from .scratch import Scratch
from .tensors import Tensor


class Ending(NamedTuple):
    sink: Sink = STORE
    constants: tuple[float, ...] = ()


PLAIN = Ending()


class Destination(NamedTuple):
    """A tensor to write, with the post-ops on the way to it."""

    tensor: Tensor
    post_ops: tuple[PlannedPostOp, ...] = ()
    #: The operands of all post-ops, in order.
    operands: tuple[Tensor, ...] = ()
    #: Whether the kernel may find one of its inputs at the very place that it writes.
    in_place: bool = False
    sink: Sink = STORE
    sink_constants: tuple[float, ...] = ()

    @staticmethod
    def of(
        slot: int, memory: MemoryDesc, post_ops: tuple[PlannedPostOp, ...] = (), ending: Ending = PLAIN
    ) -> "Destination":
        return Destination.before_operands(Tensor.of(slot, memory), post_ops, ending)

    @staticmethod
    def before_operands(tensor: Tensor, post_ops: tuple[PlannedPostOp, ...], ending: Ending = PLAIN) -> "Destination":
        """For a call in which the operands follow the destination."""
        memories = enumerate(operand_memories(post_ops), tensor.slot + 1)
        operands = tuple([Tensor.of_operand(slot, each) for slot, each in memories])
        return Destination(tensor, post_ops, operands, False, *ending)

    @property
    def result_dtype(self) -> DType:
        """The type that has to be computed."""
        return self.sink.dtype or self.tensor.dtype

    @property
    def only_stores(self) -> bool:
        return not self.post_ops and self.sink == STORE

    @property
    def is_read(self) -> bool:
        """Whether writing an element a second time could change it."""
        return self.in_place or self.sink.joins_channels or any(post_op.reads_dst for post_op in self.post_ops)


def operand_memories(post_ops: Sequence[PlannedPostOp]) -> list[MemoryDesc]:
    return [operand for post_op in post_ops for operand in post_op.operands]


def output_parameters(dst: MemoryDesc, post_ops: Sequence[PlannedPostOp]) -> tuple[Parameter, ...]:
    operands = [Parameter(f"operands[{index}]", each) for index, each in enumerate(operand_memories(post_ops))]
    return (Parameter("dst", dst, written=True), *operands)


class OutputRows(NamedTuple):
    """The rows that a kernel hands to its output."""

    #: The channels of the whole tensor, and those that lie side by side in a row.
    channels: int
    run: int
    #: The most pixels in a row.
    pixels: int
    #: Whether to store through a table of offsets; `Tensor.is_dense` tells when there is no need.
    indexed: bool
    stepping: Stepping
    #: As in `OutputSpec`.
    streaming: Streaming = Streaming.NEVER
    lookahead: int = 0
    skips_padding: bool = False


def plan_output(
    dst: Destination, rows: OutputRows, working: DType, scratch: Scratch
) -> tuple[OutputSpec, OutputArguments[int]]:
    tensor, masks, masks_pitch = dst.tensor, 0, 0
    offsets = tensor.row_offsets(rows.run, rows.pixels) if rows.indexed else 0
    padded_block = tensor.block if tensor.block and rows.channels % tensor.block else 0
    if padded_block:
        masks_pitch = padded_block + rows.stepping.lanes
        real_lanes = np.arange(masks_pitch) % padded_block < np.array([[padded_block], [rows.channels % padded_block]])
        masks = Table(real_lanes * -1, DType.integer(tensor.dtype.size, signed=True))

    operands, operand_arguments = [], []
    for operand in dst.operands:
        way, row = access(operand, rows.run, padded_block > 0, rows.pixels), blank(ScratchRows)
        if way is Access.BUFFERED:
            row = scratch.rows(operand.dtype, rows.pixels * rows.run)
        operands.append(OperandSpec(operand.dtype, way))
        operand_arguments.append(OperandArguments(operand.arguments, row))

    specs, remaining = [], iter(operands)
    for post_op in dst.post_ops:
        mine = tuple([next(remaining) for _ in post_op.operands])
        specs.append(PostOpSpec(post_op.formula, len(post_op.constants), mine, post_op.reads_dst))
    numbers = [each for post_op in dst.post_ops for each in post_op.constants] + [*dst.sink_constants]
    constants = Table(np.array(numbers), DType.F64)
    joined = scratch.rows(DType.S64, rows.pixels) if dst.sink.keeps_a_row else blank(ScratchRows)
    spec = OutputSpec(
        dtype=tensor.dtype,
        stepping=rows.stepping,
        indexed=rows.indexed,
        padded_block=padded_block,
        post_ops=tuple(specs),
        working=working,
        streaming=rows.streaming,
        lookahead=rows.lookahead,
        skips_padding=rows.skips_padding,
        sink=dst.sink,
    )
    arguments = OutputArguments(rows.channels, offsets, masks, masks_pitch, joined, constants, tuple(operand_arguments))
    return spec, arguments


def access(operand: Tensor, run: int, dst_is_padded: bool, pixels: int | None = None) -> Access:
    if operand.w == 0 and (run == 1 or operand.c == operand.block_stride == 0):
        return Access.SPLAT
    # A run must lie within one block, and the channels that pad the destination must exist in the operand.
    in_one_block = operand.block >= run if operand.block else not dst_is_padded
    return Access.DENSE if in_one_block and operand.is_dense(run, pixels) else Access.BUFFERED
