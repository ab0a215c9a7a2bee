"""A function under construction: its constants, variables, loops, branches and calls.

Python's `for` over `range` unrolls and its `if` specialises. `k.loop` and `k.when` act at run time.
Never `break` or `return` out of an emitted loop, and carry values round it in a `k.variable`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from ...model.dtypes import DType
from ...model.isa import Isa
from ...specs.stages import Stepping, Tail
from .hoisting import hoist_invariants
from .memory import POINTER, Pointer, Span
from .neon import Neon
from .portable import Portable
from .values import SCALAR, Value, llvm_type
from .x86 import X86

_LOWERINGS = {"portable": Portable, "x86": X86, "neon": Neon}


class Variable:
    """A stack slot, which LLVM turns into a register."""

    def __init__(self, initial: Value) -> None:
        self._initial = initial
        with initial.k.at_entry():
            self._slot = initial.k.builder.alloca(initial.ir.type)
        self.set(initial)

    def get(self) -> Value:
        return self._initial.like(self._initial.k.builder.load(self._slot, typ=self._initial.ir.type))

    def set(self, value: Value | int) -> None:
        like = self._initial
        value = value if isinstance(value, Value) else like.k.constant(value, like.dtype, like.lanes)
        like.k.builder.store(value.ir, self._slot)


class Function:
    """A function whose parameters and result are 64-bit integers. Addresses travel as integers too."""

    def __init__(self, isa: Isa, name: str, parameters: int, beside: "Function | None" = None) -> None:
        self.isa = isa
        self.target = _LOWERINGS[isa.lowering]()
        self.module: Any = beside.module if beside else ir.Module()
        self._function = ir.Function(self.module, _word_function(parameters), name)
        self._function.attributes.add("nounwind")
        self._entry = self._function.append_basic_block("entry")
        self.builder: Any = ir.IRBuilder(self._entry)
        body = self._function.append_basic_block("body")
        self.builder.branch(body)
        self.builder.position_at_end(body)
        self.parameters = [Value(self, argument, DType.S64) for argument in self._function.args]

    def finish(self, result: Value | int = 0) -> None:
        self.builder.ret(self.index(result).ir)

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        """Emits at the start of the function, so that the values are usable everywhere."""
        with self.builder.goto_block(self._entry):
            yield

    def constant(self, number: float, dtype: DType, lanes: int = SCALAR) -> Value:
        element = llvm_type(dtype)
        if isinstance(element, ir.IntType) and number != int(number):
            raise TypeError(f"{number} is not a {dtype}")
        scalar = element(int(number) if isinstance(element, ir.IntType) else float(number))
        if lanes:
            return Value(self, _vector_literal(llvm_type(dtype, lanes), f"splat ({scalar})"), dtype, lanes)
        return Value(self, scalar, dtype)

    def vector(self, numbers: Sequence[float], dtype: DType) -> Value:
        text = ", ".join([str(self.constant(number, dtype).ir) for number in numbers])
        return Value(self, _vector_literal(llvm_type(dtype, len(numbers)), f"<{text}>"), dtype, len(numbers))

    def iota(self, lanes: int, dtype: DType = DType.S32) -> Value:
        return self.vector(range(lanes), dtype)

    def index(self, number: Value | int) -> Value:
        """`number` as the 64-bit integer that sizes and offsets are."""
        return number.cast(DType.S64) if isinstance(number, Value) else self.constant(number, DType.S64)

    def variable(self, initial: Value | int) -> Variable:
        return Variable(initial if isinstance(initial, Value) else self.index(initial))

    def stack_array(self, dtype: DType, count: int) -> Pointer:
        with self.at_entry():
            slot = self.builder.alloca(llvm_type(dtype), count)
            slot.type = POINTER
        return Pointer(self, slot, dtype)

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        with self.builder.if_then(condition.ir, likely):
            yield

    def either(self, condition: Value, likely: bool | None = None) -> Iterator[bool]:
        """Yields True to emit the code for when `condition` holds, then False for when it does not."""
        with self.builder.if_else(condition.ir, likely) as branches:
            for outcome, branch in zip((True, False), branches, strict=True):
                with branch:
                    yield outcome

    def repeat_while(self, condition: Callable[[], Value]) -> Iterator[None]:
        test, body, after = (self.builder.append_basic_block(name) for name in ("while", "do", "done"))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().ir, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    def loop(self, begin: Value | int, end: Value | int, step: Value | int = 1) -> Iterator[Value]:
        with self.when(self.index(begin) < end):
            yield from self.nonempty_loop(begin, end, step)

    def nonempty_loop(
        self, begin: Value | int, end: Value | int, step: Value | int | Variable = 1, *, ends_on: Value | None = None
    ) -> Iterator[Value]:
        """A loop that runs at least once, and so needs no test on the way in. Its body may set a variable step.

        If its last counter is below `ends_on`, it runs once more with that one, at no cost to the other turns.
        """
        builder = self.builder
        first, before, body = self.index(begin), builder.block, builder.append_basic_block("loop")
        builder.branch(body)
        builder.position_at_end(body)
        first_block = len(self._function.blocks) - 1
        counter = first.like(builder.phi(first.ir.type))
        counter.ir.add_incoming(first.ir, before)
        yield counter
        step = step.get() if isinstance(step, Variable) else step
        following = counter + step
        counter.ir.add_incoming(following.ir, builder.block)
        after = builder.append_basic_block("next")
        builder.cbranch((following < end).ir, body, after)
        if ends_on is not None:
            builder.position_at_end(after)
            counter.ir.add_incoming(ends_on.ir, after)
            after = builder.append_basic_block("next")
            builder.cbranch((following < ends_on + step).ir, body, after)
        hoist_invariants(self._function.blocks[first_block:-1], before)
        builder.position_at_end(after)

    def vectors(self, count: Value | int, stepping: Stepping) -> Iterator[Span]:
        """Covers `count` > 0 elements with spans. The body is emitted once for each kind of span."""
        lanes, tail = stepping.lanes, stepping.tail
        if isinstance(count, int) and (count == lanes or tail is Tail.UNROLL):
            for first in range(0, count, lanes):
                width = min(lanes, 1 << (count - first - 1).bit_length())
                yield Span(min(first, count - width), width)
        elif tail is Tail.OVERRUN:
            yield from (Span(x, lanes) for x in self.nonempty_loop(0, count, lanes))
        elif tail is Tail.OVERLAP:
            last = self.index(count - lanes)
            yield from (Span(x, lanes) for x in self.nonempty_loop(0, last + 1, lanes, ends_on=last))
        elif tail is Tail.PEEL:
            yield Span(0, lanes, edge=0)
            yield from (Span(x, lanes) for x in self.loop(lanes, count - lanes, lanes))
            yield Span(count - lanes, lanes, edge=1)
        else:
            rest = self.index(count) & (lanes - 1)
            # The tail goes first, so that its store has left the store buffer when a load overlaps it.
            with self.when(rest > 0):
                if tail is Tail.MASK:
                    # Given a constant mask of one lane, LLVM stores a narrowed element at its old width, past the row.
                    with self.at_entry():
                        hidden_zero = self.index(0).opaque()
                    yield Span(count - rest, lanes, live=rest + hidden_zero)
                else:
                    yield Span(count - lanes, lanes, fresh=self.iota(lanes, DType.S16) >= lanes - rest.cast(DType.S16))
            yield from (Span(x, lanes) for x in self.loop(0, count - rest, lanes))

    def address_of(self, function: "Function") -> Value:
        return Value(self, self.builder.ptrtoint(function._function, llvm_type(DType.S64)), DType.S64)

    def call(self, address: Value, *arguments: Value | int) -> Value:
        """Calls the C function at `address`, whose parameters and result are integers or pointers."""
        callee = self.builder.inttoptr(address.ir, _word_function(len(arguments)).as_pointer())
        return address.like(self.builder.call(callee, [self.index(argument).ir for argument in arguments]))

    def intrinsic(
        self, name: str, like: Value, *arguments: Value | Pointer, overloaded: Sequence[Value | Pointer] = ()
    ) -> Value:
        """Calls an LLVM intrinsic whose result has the type of `like`. `overloaded` completes its name."""
        return like.like(self._call_intrinsic(name, like.ir.type, arguments, overloaded))

    def effect(self, name: str, *arguments: Value | Pointer, overloaded: Sequence[Value | Pointer] = ()) -> None:
        """Calls an LLVM intrinsic that has no result."""
        self._call_intrinsic(name, ir.VoidType(), arguments, overloaded)

    def _call_intrinsic(
        self, name: str, result: Any, arguments: Sequence[Value | Pointer], overloaded: Sequence[Value | Pointer]
    ) -> Any:
        name = ".".join([name, *map(_mangled, overloaded)])
        values = [argument.ir for argument in arguments]
        declared = self.module.globals.get(name)
        if declared is None:
            declared = ir.Function(self.module, ir.FunctionType(result, [value.type for value in values]), name)
        return self.builder.call(declared, values)


def _vector_literal(vector_type: Any, text: str) -> Any:
    """llvmlite would take the text for one element, and repeat it in every lane."""
    literal = ir.FormattedConstant(vector_type.element, text)
    literal.type = vector_type
    return literal


def _word_function(parameters: int) -> Any:
    return ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * parameters)


def _mangled(value: Value | Pointer) -> str:
    if isinstance(value, Pointer):
        return "p0"
    element = f"{'f' if value.dtype in (DType.F32, DType.F64) else 'i'}{value.dtype.bits}"
    return f"v{value.lanes}{element}" if value.lanes else element
