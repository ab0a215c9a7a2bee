"""The built-in function through which Python runs every kernel.

`launch(job, expected, *arrays)` returns a `Status`. `job` and `expected` are bytes that hold the records of
`specs/abi.py`. If `expected` is empty, Python has checked the arrays already. The function's `self` is
the bytes of its `Imports`.
"""

from enum import auto

from ...model.arrays import CACHE_LINE
from ...model.dtypes import DType
from ...model.isa import Isa
from ...specs.abi import (
    EXPECTED_WORDS,
    MAX_NDIM,
    WRITES_NEXT,
    Expected,
    Imports,
    JobHead,
    LauncherSpec,
    Pool,
    StageHead,
    StageTask,
    Status,
    Words,
)
from ..lang import Function, Kernel, Pointer, Value, Variable
from ..lang.ops import minimum, where
from .pool import Launch, run_on_pool, words


class _Ndarray(Words):
    """NumPy's array object after the object header. This layout is part of NumPy's stable ABI."""

    DATA = auto()
    NDIM = auto()
    SHAPE = auto()
    STRIDES = auto()
    BASE = auto()
    DTYPE = auto()
    FLAGS = auto()


_WRITEABLE = 0x400
_WORD_BYTES = DType.S64.size
# Each array has two words in the table that kernels get.
_ENTRY_BYTES = 2 * _WORD_BYTES


def emit_launcher(spec: LauncherSpec, isa: Isa) -> Function:
    k = Function(isa, Kernel.ENTRY, 3)
    this, arguments, count = k.parameters[0], words(k.parameters[1]), k.parameters[2] - 2
    imports, job, expected = (words(each + spec.bytes_header) for each in (this, arguments[0], arguments[1]))
    arrays, status = arguments + 2, k.variable(Status.DONE)

    expected_bytes = words(arguments[1] + spec.object_header)[0]
    with k.when(expected_bytes != 0):
        _require(status, expected_bytes == count * (_WORD_BYTES * EXPECTED_WORDS))
        _check_each(k, spec, imports, expected, arrays, count, status)
        _check_overlap(k, spec, expected, arrays, count, status)

    default = words(imports[Imports.POOL])[Pool.DEFAULT_THREADS]
    threads = where(job[JobHead.THREADS] == 0, default, job[JobHead.THREADS])
    status.set(where((status.get() == Status.DONE) & (threads == 0), Status.NO_DEFAULT_THREADS, status.get()))

    # From here on `status` may also be the address of the next stage, which is greater than any `Status`.
    with k.when(status.get() == Status.DONE):
        status.set((job + len(JobHead)).address)
    for _ in k.repeat_while(lambda: status.get() >= len(Status)):
        stage = words(status.get())
        useful = minimum(threads, stage[StageHead.USEFUL_THREADS])
        # Scratch belongs to the call, so that one primitive can run from many threads.
        size = _ENTRY_BYTES * count + CACHE_LINE + useful * stage[StageHead.SCRATCH_BYTES]
        memory = k.call(imports[Imports.PyMem_RawMalloc], size)
        status.set(Status.NO_MEMORY)
        with k.when(memory != 0):
            # The address of each array's data, and in mirror image that of its shape and strides.
            table, scratch = words(memory) + count, (memory + _ENTRY_BYTES * count + CACHE_LINE - 1) & -CACHE_LINE
            for index in k.loop(0, count):
                fields = _fields(spec, arrays[index])
                table[index], table[-1 - index] = fields[_Ndarray.DATA], (fields + _Ndarray.SHAPE).address
            status.set(_run_stage(k, imports, stage, table.address, scratch, useful))
            k.call(imports[Imports.PyMem_RawFree], memory)
    k.finish(k.call(imports[Imports.PyLong_FromLong], status.get()))
    return k


def _run_stage(k: Function, imports: Pointer, stage: Pointer, arrays: Value, scratch: Value, threads: Value) -> Value:
    """Returns the address of the next stage, or else a status."""
    distance = stage[StageHead.NEXT]
    following = k.variable(where(distance == 0, Status.DONE, stage.address + distance))
    for writes_next in k.either(distance == WRITES_NEXT):
        if writes_next:
            # It keeps the GIL, which another thread might hold on to for far longer than the stage takes.
            task = stage + len(StageHead)
            arguments = stage.address + task[StageTask.ARGUMENTS]
            following.set(k.call(task[StageTask.KERNEL], arguments, arrays, 0, task[StageTask.END], scratch))
        else:
            launch = k.stack_array(DType.S64, len(Launch))
            launch[Launch.STAGE], launch[Launch.ARRAYS] = stage.address, arrays
            launch[Launch.SCRATCH], launch[Launch.THREADS] = scratch, threads
            run_on_pool(k, imports, launch)
    return following.get()


def _fields(spec: LauncherSpec, array: Value) -> Pointer:
    return words(array + spec.object_header)


def _require(status: Variable, condition: Value) -> None:
    status.set(where(condition, status.get(), Status.MISMATCH))


def _check_each(
    k: Function,
    spec: LauncherSpec,
    imports: Pointer,
    expected: Pointer,
    arrays: Pointer,
    count: Value,
    status: Variable,
) -> None:
    for index in k.loop(0, where(status.get() == Status.DONE, count, 0)):
        array, wanted = _fields(spec, arrays[index]), expected + index * EXPECTED_WORDS
        # An object's type is the last word of its header.
        _require(status, array[-1] == imports[Imports.NDARRAY_TYPE])
        with k.when(status.get() == Status.DONE):
            ndim, flags = (k.index((array + field).cast(DType.S32)[0]) for field in (_Ndarray.NDIM, _Ndarray.FLAGS))
            _require(status, (array[_Ndarray.DTYPE] == wanted[Expected.DTYPE]) & (ndim == wanted[Expected.NDIM]))
            _require(status, (wanted[Expected.WRITTEN] == 0) | ((flags & _WRITEABLE) != 0))
            for axis in k.loop(0, minimum(ndim, wanted[Expected.NDIM])):
                size, stride = words(array[_Ndarray.SHAPE])[axis], words(array[_Ndarray.STRIDES])[axis]
                _require(status, size == wanted[len(Expected) + axis])
                _require(status, (size == 1) | (stride == wanted[len(Expected) + MAX_NDIM + axis]))


def _check_overlap(
    k: Function, spec: LauncherSpec, expected: Pointer, arrays: Pointer, count: Value, status: Variable
) -> None:
    """Passes written arrays whose span no other enters. Python tells interleaved views from overlaps."""
    for index in k.loop(0, where(status.get() == Status.DONE, count, 0)):
        mine, data = expected + index * EXPECTED_WORDS, _fields(spec, arrays[index])[_Ndarray.DATA]
        for other in k.loop(0, mine[Expected.WRITTEN] * count):
            theirs, start = expected + other * EXPECTED_WORDS, _fields(spec, arrays[other])[_Ndarray.DATA]
            below = data + mine[Expected.HIGH] <= start + theirs[Expected.LOW]
            above = data + mine[Expected.LOW] >= start + theirs[Expected.HIGH]
            in_place = (data == start) & (((mine[Expected.IN_PLACE] >> minimum(other, 63)) & 1) != 0)
            _require(status, (other == index) | below | above | in_place)
