"""The one way to run a plan: a job, and the native launcher as a Python built-in."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from ..model import maths
from ..model.arrays import CACHE_LINE
from ..model.dtypes import Array
from ..model.isa import GENERIC
from ..model.machine import Machine
from ..model.memory import MemoryDesc
from ..specs.abi import WRITES_NEXT, Imports, LauncherSpec, StageHead, StageTask, Status, pack_words
from ..specs.arguments import packed
from ..specs.launch import Parameter, Plan, Sharing, Stage, threads_and_grain
from . import cache as kernels
from . import threads, verbose, warming
from .checks import expectations

Launcher = Callable[..., int]

_METH_FASTCALL = 0x80
# An expectation that no arrays meet. It sends a call that is to be logged the long way round.
_UNMET = b"\0"


def import_words() -> list[int]:
    """The launcher's `Imports`."""
    functions = [getattr(ctypes.pythonapi, each.name) for each in Imports if each >= Imports.PyLong_FromLong]
    addresses = [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]
    return [ctypes.addressof(threads.pool), id(np.ndarray), *addresses]


def make_launcher(imports: Sequence[int]) -> Launcher:
    """Wraps the launcher as a built-in, which Python calls over ten times faster than a ctypes function."""
    spec = LauncherSpec(object.__basicsize__, bytes.__basicsize__ - 1)
    if warming.is_on():
        warming.store([spec], GENERIC)
    name = ctypes.create_string_buffer(b"launch")
    method_def = (ctypes.c_int64 * 4)(ctypes.addressof(name), kernels.kernel(spec, GENERIC).address, _METH_FASTCALL)
    this = pack_words(imports)
    # The built-in only borrows its definition, and workers use the imports for as long as the process lives.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((name, method_def, this)))
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    built_in: Launcher = prototype(("PyCFunction_NewEx", ctypes.pythonapi))(method_def, this, None)
    return built_in


@cache
def launcher() -> Launcher:
    return make_launcher(import_words())


def pack_job(stages: Sequence[Stage], machine: Machine, thread_count: int | None) -> bytes:
    """Loads the tasks' kernels and lays out their job, which is valid while the tasks' tables live."""
    *earlier, last = stages
    parts = [_pack_stage(stage, machine, is_last=False) for stage in earlier]
    return b"".join([pack_words([thread_count or 0]), *parts, _pack_stage(last, machine, is_last=True)])


def _pack_stage(tasks: Stage, machine: Machine, is_last: bool) -> bytes:
    records: list[int] = []
    arguments = [packed(task.arguments) for task in tasks]
    size = 8 * (len(StageHead) + len(StageTask) * len(tasks))
    items, scratch, nanoseconds = 0, 0, 1.0
    for task, block in zip(tasks, arguments, strict=True):
        records += (kernels.kernel(task.spec, machine.isa).address, size, items, items + task.items)
        size, items = size + len(block), items + task.items
        scratch, nanoseconds = max(scratch, task.scratch_bytes), nanoseconds + task.nanoseconds
    useful_threads, grain = map(int, threads_and_grain(maths, Sharing.of(machine), items, nanoseconds))
    following = WRITES_NEXT if any(task.spec.writes_next_stage for task in tasks) else 0 if is_last else size
    head = (useful_threads, scratch + -scratch % CACHE_LINE, items, grain, following)
    return b"".join([pack_words([*head, *records]), *arguments])


def _with_temporaries(launch: Launcher, temporaries: Sequence[MemoryDesc], *arguments: object) -> int:
    return launch(*arguments, *[each.empty() for each in temporaries])


class Job:
    """A plan that is ready to run, from any number of threads. `subject` is what the log calls it."""

    def __init__(self, plan: Callable[[Machine], Plan], machine: Machine, threads: int | None, subject: object) -> None:
        self._isa, self._subject, self._is_logged = machine.isa, subject, verbose.enabled()
        warming.store_plan(plan, machine)
        with verbose.logged("create", machine.isa, subject):
            self.plan = plan(machine)
            self._launch = partial(launcher(), pack_job(self.plan.stages, machine, threads))
        if self.plan.temporaries:
            self._launch = partial(_with_temporaries, self._launch, self.plan.temporaries)
        #: As `run`, less a Python call. If it returns other than 0, nothing has run, and `run` has to follow.
        self.attempt = partial(self._launch, _UNMET if self._is_logged else b"")

    @property
    def nbytes(self) -> int:
        return self.plan.nbytes

    def checking(self) -> Launcher:
        """What runs the job on arrays that plainly match its parameters, and otherwise returns a status."""
        parameters = [*self.plan.parameters, *[Parameter("a temporary", each) for each in self.plan.temporaries]]
        return partial(self._launch, _UNMET if self._is_logged else expectations(parameters))

    def run(self, *arrays: Array) -> bool:
        """Runs on plain ndarrays that are known to be what the plan is for. False if a stage has declined."""
        status = self.attempt(*arrays)
        if status and status != Status.DECLINED:
            threads.get_num_threads()
            with verbose.logged("execute", self._isa, self._subject):
                status = self._launch(b"", *arrays)
            if status == Status.NO_MEMORY:
                raise MemoryError("no memory for a kernel's scratch rows")
        return not status
