"""The native thread pool. The caller is thread 0; workers start on demand and never enter Python.

Each worker has a seat with one state word, which moves like this:

    IDLE -> POSTED -> RUNNING -> IDLE      a launch that the worker joined
    IDLE -> POSTED -> IDLE                 the caller finished first and took its post back
    IDLE -> ASLEEP -> POSTED               the worker tired of spinning, and the next launch woke it
    RUNNING -> AWAITED -> IDLE             the caller tired of spinning, and the worker woke it

Whoever moves the word out of ASLEEP or AWAITED releases the lock that the sleeper waits on. The locks are
CPython's own, used as semaphores, so no code here depends on the operating system.
"""

from enum import auto

from ...model.dtypes import DType
from ...specs.abi import SEAT_WORDS, Imports, Pool, StageHead, StageTask, Words
from ..lang import Function, Pointer, Value
from ..lang.ops import maximum, minimum
from ..lang.thread_state import float_mode, pause, set_float_mode

# Some 50 to 150 microseconds: enough to bridge back-to-back calls, and little to take from other pools.
_SPINS = 3000


class Launch(Words):
    """One stage of a call, on the caller's stack."""

    STAGE = auto()
    ARRAYS = auto()
    SCRATCH = auto()
    THREADS = auto()
    NEXT_ITEM = auto()
    #: The caller's, which workers adopt so that the bits do not depend on who takes an item.
    FLOAT_MODE = auto()


class _Seat(Words):
    STATE = auto()
    LAUNCH = auto()
    THREAD = auto()
    IMPORTS = auto()
    WORKER_LOCK = auto()
    CALLER_LOCK = auto()


class _State(Words):
    IDLE = auto()
    POSTED = auto()
    RUNNING = auto()
    ASLEEP = auto()
    AWAITED = auto()


def words(address: Value) -> Pointer:
    return Pointer.at(address, DType.S64)


def run_on_pool(k: Function, imports: Pointer, launch: Pointer) -> None:
    """Does all items of `launch` without the GIL, on up to `Launch.THREADS` threads; alone if the pool is busy."""
    work = _emit_work(k)
    pool, helpers = words(imports[Imports.POOL]), k.variable(0)
    owner = k.variable(launch[Launch.THREADS] > 1)
    with k.when(owner.get()):
        owner.set((pool + Pool.BUSY).replace_if(0, 1))
    with k.when(owner.get()):
        _start_workers(k, imports, launch[Launch.THREADS] - 1, _emit_worker(k, work))
        helpers.set(minimum(launch[Launch.THREADS] - 1, pool[Pool.WORKERS]))
        launch[Launch.FLOAT_MODE] = float_mode(k)
    launch[Launch.THREADS] = helpers.get() + 1
    launch[Launch.NEXT_ITEM] = 0

    # Not earlier: starting a thread reads the state of whichever thread has the GIL.
    thread_state = k.call(imports[Imports.PyEval_SaveThread])
    for thread in k.loop(1, helpers.get() + 1):
        seat = pool + thread * SEAT_WORDS
        seat[_Seat.LAUNCH] = launch.address
        with k.when((seat + _Seat.STATE).exchange(_State.POSTED) == _State.ASLEEP):
            k.call(imports[Imports.PyThread_release_lock], seat[_Seat.WORKER_LOCK])
    k.call(k.address_of(work), launch.address, 0)
    for thread in k.loop(1, helpers.get() + 1):
        seat = pool + thread * SEAT_WORDS
        with k.when(~(seat + _Seat.STATE).replace_if(_State.POSTED, _State.IDLE)):
            _wait_while(k, seat, _State.RUNNING, _State.AWAITED, _Seat.CALLER_LOCK)
    with k.when(owner.get()):
        (pool + Pool.BUSY).exchange(0)
    k.call(imports[Imports.PyEval_RestoreThread], thread_state)


def _start_workers(k: Function, imports: Pointer, wanted: Value, worker: Function) -> None:
    """Starts workers until there are `wanted`, or the system refuses one."""
    pool = words(imports[Imports.POOL])
    refused = k.variable(0)
    for _ in k.repeat_while(lambda: (pool[Pool.WORKERS] < wanted) & (refused.get() == 0)):
        thread = pool[Pool.WORKERS] + 1
        seat = pool + thread * SEAT_WORDS
        seat[_Seat.THREAD] = thread
        seat[_Seat.IMPORTS] = imports.address
        for lock in (_Seat.WORKER_LOCK, _Seat.CALLER_LOCK):
            with k.when(seat[lock] == 0):
                seat[lock] = k.call(imports[Imports.PyThread_allocate_lock])
                with k.when(seat[lock] != 0):
                    k.call(imports[Imports.PyThread_acquire_lock], seat[lock], 1)
        refused.set(1)
        with k.when((seat[_Seat.WORKER_LOCK] != 0) & (seat[_Seat.CALLER_LOCK] != 0)):
            started = k.call(imports[Imports.PyThread_start_new_thread], k.address_of(worker), seat.address)
            with k.when(started.cast(DType.S32) != -1):
                pool[Pool.WORKERS] = thread
                refused.set(0)


def _wait_while(k: Function, seat: Pointer, state: _State, parked: _State, lock: _Seat) -> None:
    word, spins = seat + _Seat.STATE, k.variable(0)
    for _ in k.repeat_while(lambda: (word.atomic_load() == state) & (spins.get() < _SPINS)):
        spins.set(spins.get() + 1)
        pause(k)
    with k.when(word.replace_if(state, parked)):
        k.call(words(seat[_Seat.IMPORTS])[Imports.PyThread_acquire_lock], seat[lock], 1)


def _emit_worker(beside: Function, work: Function) -> Function:
    """worker(seat): the life of a worker thread."""
    k = Function(beside.isa, "worker", 1, beside)
    seat = words(k.parameters[0])
    for _ in k.repeat_while(lambda: k.constant(1, DType.BOOL)):
        _wait_while(k, seat, _State.IDLE, _State.ASLEEP, _Seat.WORKER_LOCK)
        with k.when((seat + _Seat.STATE).replace_if(_State.POSTED, _State.RUNNING)):
            set_float_mode(k, words(seat[_Seat.LAUNCH])[Launch.FLOAT_MODE])
            k.call(k.address_of(work), seat[_Seat.LAUNCH], seat[_Seat.THREAD])
            with k.when((seat + _Seat.STATE).exchange(_State.IDLE) == _State.AWAITED):
                k.call(words(seat[_Seat.IMPORTS])[Imports.PyThread_release_lock], seat[_Seat.CALLER_LOCK])
    k.finish()
    return k


def _emit_work(beside: Function) -> Function:
    """work(launch, thread): takes ranges of items until none is left.

    Ranges shrink with the work that remains, so there are few of them and threads still finish together.
    """
    k = Function(beside.isa, "work", 2, beside)
    launch, thread = words(k.parameters[0]), k.parameters[1]
    stage, next_item = words(launch[Launch.STAGE]), launch + Launch.NEXT_ITEM
    scratch = launch[Launch.SCRATCH] + thread * stage[StageHead.SCRATCH_BYTES]
    items, shares = stage[StageHead.ITEMS], 2 * launch[Launch.THREADS] - 1
    cursor, taken = k.variable(len(StageHead)), k.variable(next_item.atomic_load())
    for _ in k.repeat_while(lambda: taken.get() < items):
        for _ in k.repeat_while(lambda: stage[cursor.get() + StageTask.END] <= taken.get()):
            cursor.set(cursor.get() + len(StageTask))
        begin, task = taken.get(), stage + cursor.get()
        end = minimum(begin + maximum((items - begin) // shares, stage[StageHead.GRAIN]), task[StageTask.END])
        with k.when(next_item.replace_if(begin, end)):
            first, arguments = task[StageTask.BEGIN], stage.address + task[StageTask.ARGUMENTS]
            k.call(task[StageTask.KERNEL], arguments, launch[Launch.ARRAYS], begin - first, end - first, scratch)
        taken.set(next_item.atomic_load())
    k.finish()
    return k
