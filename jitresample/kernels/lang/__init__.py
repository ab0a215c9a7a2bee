"""A thin typed language over LLVM IR, and the only code that sees an IRBuilder.

`values` has the operators, `ops` the functions of lanes, `shuffles` the functions across lanes,
`memory` the pointers, `control` the loops, and `portable`, `x86` and `neon` the hard operations.
`lookups` has the irregular shuffles of NEON. `convert` changes types, `records` reads the arguments,
`kernel` has the signature, and `thread_state` the fences and the float mode.
"""

from .control import Function, Variable
from .kernel import Kernel
from .memory import Pointer, Span
from .values import MASK, Operand, Value

__all__ = ["MASK", "Function", "Kernel", "Operand", "Pointer", "Span", "Value", "Variable"]
