"""Moves what does not change in a loop out of it, so that kernels can compute each value where they use it.

llvmlite offers LLVM's own pass only within a full pipeline, which would double the time of a compile.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

# These cannot fault, so they may run even if the branch that they were in would not have.
_PURE = {
    *("add", "sub", "mul", "shl", "ashr", "lshr", "and", "or", "xor", "icmp", "select", "getelementptr"),
    *("fadd", "fsub", "fmul", "fdiv", "fneg", "fcmp", "insertelement", "shufflevector"),
    *("trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr", "fpext", "fptrunc", "sitofp"),
}


def hoist_invariants(blocks: Sequence[Any], before: Any) -> None:
    """`blocks` are all those of a loop, in the order of their making, and `before` is the one way into it."""
    inside, hoisted = set(blocks), []
    for block in blocks:
        staying = []
        for instruction in block.instructions:
            if instruction.opname in _PURE and not any(
                isinstance(operand, ir.Instruction) and operand.parent in inside for operand in instruction.operands
            ):
                instruction.parent = before
                hoisted.append(instruction)
            else:
                staying.append(instruction)
        block.instructions[:] = staying
    before.instructions[-1:-1] = hoisted
