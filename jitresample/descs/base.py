"""What all descriptors share, and the primitive that they create."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any, Literal

from ..model.errors import InvalidArgument, Unsupported
from ..model.machine import Machine
from ..model.memory import MemoryDesc, may_overlap_itself, parse_memory
from ..model.stored import FORMAT_VERSION, Stored, check_version
from ..runtime import cache
from ..runtime.checks import checked_arrays
from ..runtime.cpu import choose_machine
from ..runtime.launch import Job
from ..runtime.threads import threads_or_default
from ..specs.launch import Plan


class Descriptor(Stored):
    """An immutable, hashable and picklable request. Each kind is a dataclass with `eq=False`."""

    def _values(self: Any) -> tuple[object, ...]:
        return tuple([getattr(self, each.name) for each in fields(self)])

    def __eq__(self, other: object) -> bool:
        # A NaN is always `math.nan`, which tuples find equal to itself. From Python 3.13 on, dataclasses do not.
        return self._values() == other._values() if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values())

    def _plan(self, machine: Machine, absent: frozenset[str] = frozenset()) -> Plan:
        """`absent` names the optional parameters that are None, which the plan then leaves out."""
        raise NotImplementedError

    def create(self, isa: str | None = None, threads: int | None = None) -> "Primitive":
        """Builds the tables and the machine code. Without `threads`, each call uses `get_num_threads()`."""
        return Primitive(self, _machine(isa), threads_or_default(threads))

    def explain(self, isa: str | None = None) -> str:
        """The plan in a few lines."""
        from ..pd.explain import explain  # it knows every kind of spec, which a first call need not import

        target = _machine(isa, to_run=False)
        lines = [line for task in self._plan(target).tasks for line in explain(task)]
        head = f"{type(self).__name__} on {target.isa.name}, with {8 * target.isa.vector_bytes}-bit vectors"
        return "\n  ".join([head, *(lines or ["nothing to do"])])

    def llvm_ir(self, isa: str | None = None) -> str:
        """The generated code as LLVM IR, for any ISA on any host."""
        return self._text("llvm_ir", isa)

    def assembly(self, isa: str | None = None) -> str:
        """The generated code as assembly, for any ISA on any host."""
        return self._text("assembly", isa)

    def _text(self, form: Literal["llvm_ir", "assembly"], isa: str | None) -> str:
        target = _machine(isa, to_run=False)
        return cache.text_of(form, [task.spec for task in self._plan(target).tasks], target.isa)

    def backward(self) -> "Descriptor":
        """The descriptor of the gradient."""
        raise Unsupported(f"{type(self).__name__} has no gradient")


def _machine(isa: str | None, *, to_run: bool = True) -> Machine:
    return choose_machine(isa, to_run=to_run)._replace(may_fix_sizes=True)


class Gradient(Descriptor):
    """The gradient of a resize or a sampling, which keeps the forward descriptor in the field `forward`."""

    forward: Any

    def _differentiate(self, forward: Any) -> None:
        if forward.post_ops:
            raise Unsupported(f"backward takes no post_ops; got {forward.post_ops}")
        require_floats("backward", src=forward.src, dst=forward.dst)
        parse_destination("diff_src, which is laid out as src,", forward.src)
        self._set(forward=forward)

    @property
    def src(self) -> MemoryDesc:
        """The forward source, which describes `diff_src` too."""
        memory: MemoryDesc = self.forward.src
        return memory

    @property
    def dst(self) -> MemoryDesc:
        """The forward destination, which describes `diff_dst` too."""
        memory: MemoryDesc = self.forward.dst
        return memory


def parse_destination(name: str, given: object) -> MemoryDesc:
    memory = parse_memory(name, given)
    if memory.strides and may_overlap_itself(memory.shape, memory.strides):
        raise InvalidArgument(
            f"{name} overlaps itself: shape {memory.shape} with strides {memory.strides}; "
            "each axis must step over all the finer ones"
        )
    return memory


def require_same_batch_and_channels(src: MemoryDesc, dst: MemoryDesc) -> None:
    if len(src.dims) != len(dst.dims) or src.dims[:2] != dst.dims[:2]:
        raise InvalidArgument(f"dst must have the rank, N and C of src {src.dims}; got dims {dst.dims}")


def require_floats(what: str, **tensors: MemoryDesc) -> None:
    for name, memory in tensors.items():
        if not memory.dtype.is_float:
            raise Unsupported(f"{what} needs float types (f32, f16, bf16, f64); {name} is {memory.dtype}")


class Primitive:
    """A descriptor with its tables and machine code. It may run from many threads at once."""

    __module__ = "jitresample"

    def __init__(
        self, desc: Descriptor, machine: Machine, threads: int | None, absent: frozenset[str] = frozenset()
    ) -> None:
        self._desc, self._machine, self._threads = desc, machine, threads
        self._job = Job(partial(desc._plan, absent=absent), machine, threads, desc)
        self._launch, self._parameters = self._job.checking(), self._job.plan.parameters
        written = [index for index, parameter in enumerate(self._parameters) if parameter.written]
        self._result = written[0] if len(written) == 1 else slice(written[0], written[-1] + 1)
        self._without: dict[frozenset[str], Primitive] = {}

    @property
    def desc(self) -> Descriptor:
        return self._desc

    @property
    def isa(self) -> str:
        return self._machine.isa.name

    @property
    def nbytes(self) -> int:
        """Roughly the memory that the primitive's tables take."""
        return self._job.nbytes

    def execute(self, *arrays: Any, **named: Any) -> Any:
        """Runs on the arrays that the descriptor lists, and returns the destination, or a tuple of several."""
        if named or self._launch(*arrays):
            arrays = self._in_order(arrays, named)
            self._adapt_and_run(arrays)
        return arrays[self._result]

    def _in_order(self, arrays: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = [parameter.name for parameter in self._parameters]
        if len(arrays) + len(named) != len(names) or named.keys() != set(names[len(arrays) :]):
            keywords = f" and {', '.join(named)}" if named else ""
            raise InvalidArgument(
                f"execute takes {len(names)} arrays ({', '.join(names)}); got {len(arrays)}{keywords}"
            )
        return (*arrays, *[named[name] for name in names[len(arrays) :]])

    def _adapt_and_run(self, given: Sequence[Any]) -> None:
        parameters = self._parameters
        pairs = list(zip(parameters, given, strict=True))
        if absent := frozenset([parameter.name for parameter, each in pairs if parameter.optional and each is None]):
            present = [(parameter, each) for parameter, each in pairs if parameter.name not in absent]
            if not any(parameter.written for parameter, _ in present):
                checked_arrays(*zip(*present, strict=True))
                return
            if absent not in self._without:
                self._without[absent] = Primitive(self._desc, self._machine, self._threads, absent)
            self._without[absent].execute(*[each for _, each in present])
            return
        self._job.run(*checked_arrays(parameters, given))

    def __repr__(self) -> str:
        return f"<Primitive on {self.isa} of {self._desc!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Primitive._load, (FORMAT_VERSION, self._desc, self._threads)

    @staticmethod
    def _load(version: int, desc: Descriptor, threads: int | None) -> "Primitive":
        """Pickles name this method, so it must keep its name."""
        check_version(version, "Primitive")
        return desc.create(threads=threads)

    _load.__func__.__module__ = "jitresample"  # type: ignore[attr-defined]
