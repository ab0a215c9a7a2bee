"""Plans the last stage of a kernel: post-ops, conversion and the store."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.dtypes import DType
from ..model.memory import MemoryDesc
from ..model.post_ops import Step
from ..specs.arguments import OperandArguments, OutputArguments, ScratchRows, Table, blank
from ..specs.launch import Parameter
from ..specs.stages import Access, OperandSpec, OutputSpec, PostOpSpec, Stepping
from .scratch import Scratch
from .tensors import Tensor


class Destination(NamedTuple):
    """A tensor to write, with the post-ops on the way to it."""

    tensor: Tensor
    steps: tuple[Step, ...] = ()
    #: The operands of all steps, in order.
    operands: tuple[Tensor, ...] = ()
    #: Whether the kernel may find one of its inputs at the very place that it writes.
    in_place: bool = False

    @staticmethod
    def of(slot: int, memory: MemoryDesc, steps: tuple[Step, ...] = ()) -> "Destination":
        """For a call in which the operands follow the destination."""
        operands = [Tensor.of_operand(at, each) for at, each in enumerate(operand_memories(steps), slot + 1)]
        return Destination(Tensor.of(slot, memory), steps, tuple(operands))

    @property
    def is_read(self) -> bool:
        """Whether writing an element a second time could change it."""
        return self.in_place or any(step.reads_dst for step in self.steps)


def operand_memories(steps: Sequence[Step]) -> list[MemoryDesc]:
    return [operand for step in steps for operand in step.operands]


def output_parameters(dst: MemoryDesc, steps: Sequence[Step]) -> tuple[Parameter, ...]:
    operands = [Parameter(f"operands[{index}]", each) for index, each in enumerate(operand_memories(steps))]
    return (Parameter("dst", dst, written=True), *operands)


class OutputRows(NamedTuple):
    """The rows that a kernel hands to the output stage."""

    #: The channels of the whole tensor, and those that lie side by side in a row.
    channels: int
    run: int
    #: The most pixels in a row.
    pixels: int
    #: Whether to store through a table of offsets; `Tensor.is_dense` tells when there is no need.
    indexed: bool
    stepping: Stepping
    #: As in `OutputSpec`.
    streaming: bool = False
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
        access, row = _access(operand, rows, padded_block), blank(ScratchRows)
        if access is Access.STAGED:
            row = scratch.rows(operand.dtype, rows.pixels * rows.run)
        operands.append(OperandSpec(operand.dtype, access))
        operand_arguments.append(OperandArguments(operand.arguments, row))

    post_ops, remaining = [], iter(operands)
    for step in dst.steps:
        mine = tuple([next(remaining) for _ in step.operands])
        post_ops.append(PostOpSpec(step.formula, len(step.constants), mine, step.reads_dst))
    constants = Table(np.array([each for step in dst.steps for each in step.constants]), DType.F64)
    spec = OutputSpec(
        dtype=tensor.dtype,
        stepping=rows.stepping,
        indexed=rows.indexed,
        padded_block=padded_block,
        post_ops=tuple(post_ops),
        working=working,
        streaming=rows.streaming,
        lookahead=rows.lookahead,
        skips_padding=rows.skips_padding,
    )
    return spec, OutputArguments(rows.channels, offsets, masks, masks_pitch, constants, tuple(operand_arguments))


def _access(operand: Tensor, rows: OutputRows, padded_block: int) -> Access:
    if operand.w == 0 and (rows.run == 1 or operand.c == operand.block_stride == 0):
        return Access.SPLAT
    # A run must lie within one block, and the channels that pad the destination must exist in the operand.
    in_one_block = operand.block >= rows.run if operand.block else not padded_block
    return Access.DENSE if in_one_block and operand.is_dense(rows.run, rows.pixels) else Access.STAGED
