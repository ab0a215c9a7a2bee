"""Every sort of wrong value for each argument of each public entry: a documented error, and no write."""

import enum
import importlib
import inspect
import math
import pkgutil
import time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import jitresample as jr
from tests.children import in_child
from tests.systems import cap_memory, measures_memory

from .entries import (
    MARK,
    SRC,
    array,
    core_entries,
    dask_entries,
    interop_entries,
    scipy_entries,
    torch_entries,
    transformers_entries,
)

DOCUMENTED = (jr.InvalidArgument, jr.Unsupported)
#: No argument takes this.
NONSENSE = object()
NUMBERS = [None, True, 0, -1, 1.5, 2**62, -(2**70), 10**5000, 1e300, 5e-324, math.nan, math.inf, 1j]
NUMBERS += [Fraction(1, 3), Decimal("NaN"), np.float16("nan"), np.uint64(2**64 - 1), np.datetime64("2020")]
OTHERS = [NONSENSE, "", "?", "3", "\ud800", b"\xff", int, len, Ellipsis, slice(2), {}, {"a": 1}, {1, 2}, SRC]
OTHERS += [(), [[]], [[1, 2], [3]], range(2**62), jr.Sum(), enum.Enum("Other", "A").A, np.dtype("i4,f4")]
OTHERS += [np.array(each) for each in (3, math.nan, None, "ab", [], ["a", "b"], [[1, 2], [3, 4]], [1j, 2])]


def wrong_arrays(x):
    """Arrays that differ from `x` in one way each."""
    yield from (x[0], x[None], x[..., 1:], x[:0], x[..., :0], x.ravel(), x.T, x[..., ::-1], x.tolist())
    yield from (np.asfortranarray(x), np.ma.masked_array(x), np.broadcast_to(x, x.shape))
    yield np.lib.stride_tricks.as_strided(x, strides=[0] * x.ndim)
    yield np.zeros(x.shape, [("value", x.dtype), ("odd", "u1")])["value"]
    for dtype in (x.dtype.newbyteorder(), "f8", "f2", "?", "i8", "g", "c8", "O", "U1", "m8[s]", "V0"):
        yield np.zeros(x.shape, dtype)


def wrong_values(valid, nested=False):
    yield from (*NUMBERS, *OTHERS)
    if not nested:
        yield from ([valid], iter([valid]))
    if isinstance(valid, np.ndarray):
        yield from wrong_arrays(valid)
    if isinstance(valid, list | tuple):
        yield from (valid[1:], valid * 2, valid * 1000)
        yield from ([item, *valid[1:]] for item in wrong_values(valid[0], nested=True))


def outcome(function, arguments):
    """The error of a call, or None; and whether a failed call left the arrays as they were."""
    arrays = [each for each in arguments.values() if isinstance(each, np.ndarray) and each.dtype.kind in "fu"]
    before = [each.tobytes() for each in arrays]
    try:
        function(**arguments)
    except Exception as error:
        return error, before == [each.tobytes() for each in arrays]
    return None, True


def faults_of(function, valid):
    function(**valid)
    for name, value in valid.items():
        for number, wrong in enumerate(wrong_values(value)):
            for written in {"out", "output", "dst", "diff_src"} & valid.keys():
                if isinstance(valid[written], np.ndarray):
                    valid[written].fill(MARK)
            error, untouched = outcome(function, valid | {name: wrong})
            case = f"{name}, wrong value {number} ({type(wrong).__name__})"
            if error and not isinstance(error, DOCUMENTED):
                yield f"{case}: {error!r}"
            if not untouched:
                yield f"{case}: written before the refusal"
            if wrong is NONSENSE and not (error and name.lower() in str(error).lower()):
                yield f"{case}: no error that names it, but {error!r}"


def assert_no_faults(entries):
    faults = [f"{name}: {fault}" for name, entry in entries.items() for fault in faults_of(*entry)]
    assert not faults, "\n".join(faults)


def descriptor_entries():
    return {name: entry for name, entry in core_entries().items() if not name.islower()}


def function_entries():
    """Many odd values are valid, and each of those compiles a family of kernels."""
    return {name: entry for name, entry in core_entries().items() if name.islower()}


@pytest.mark.parametrize(
    "entries",
    [
        descriptor_entries,
        *(pytest.param(each, marks=pytest.mark.slow) for each in (function_entries, interop_entries, scipy_entries)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_only_documented_errors_come_and_before_any_write(entries):
    try:
        assert_no_faults(entries())
    finally:
        jr.set_num_threads(None)


@pytest.mark.rivals
@pytest.mark.parametrize(
    ("library", "entries"),
    [
        ("torch", torch_entries),
        ("dask.array", dask_entries),
        pytest.param("transformers", transformers_entries, marks=pytest.mark.slow),
    ],
)
def test_only_documented_errors_come_from_the_calls_for_other_libraries(library, entries):
    assert_no_faults(entries(pytest.importorskip(library)))


@pytest.mark.rivals
@pytest.mark.slow
def test_every_public_entry_that_takes_arguments_is_listed():
    libraries = torch_entries(pytest.importorskip("torch")) | dask_entries(pytest.importorskip("dask.array"))
    libraries |= transformers_entries(pytest.importorskip("transformers"))
    public = {name: getattr(jr, name) for name in jr.__all__ if name not in ("Primitive", "Placement")}
    for found in pkgutil.iter_modules(jr.interop.__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"jitresample.interop.{found.name}")
            public |= {f"{found.name}.{name}": getattr(module, name) for name in module.__all__}
    entries = {
        name
        for name, each in public.items()
        if callable(each)
        and not (isinstance(each, type) and issubclass(each, enum.Enum | Exception))
        and inspect.signature(each).parameters
    }
    assert entries <= (core_entries() | interop_entries() | scipy_entries() | libraries).keys()


def test_a_destination_that_cannot_be_written_safely_is_refused():
    tested = 0
    for function, valid in core_entries().values():
        names = [name for name in ("out", "dst", "diff_src", "diff_grid") if isinstance(valid.get(name), np.ndarray)]
        for name in names:
            dst = valid[name]
            read_only, onto_itself = (
                np.broadcast_to(dst, dst.shape),
                np.lib.stride_tricks.as_strided(dst, strides=[0] * dst.ndim),
            )
            for wrong in (read_only, onto_itself, dst[1:], dst.astype(dst.dtype.newbyteorder())):
                error, untouched = outcome(function, valid | {name: wrong})
                assert isinstance(error, DOCUMENTED), (function, name, error)
                assert untouched
            first, source = next((key, each) for key, each in valid.items() if isinstance(each, np.ndarray | list))
            if isinstance(source, np.ndarray):
                shared = array(source.size + dst.size)
                overlapping = {
                    first: shared[: source.size].reshape(source.shape),
                    name: shared[1 : 1 + dst.size].reshape(dst.shape),
                }
                with pytest.raises(jr.InvalidArgument, match="overlap"):
                    function(**valid | overlapping)
            tested += 1
    assert tested == 15


def past_the_limits():
    """Calls that ask for more than a stated limit."""
    long, entries = 2**27 + 1, core_entries() | interop_entries()
    long_row = np.broadcast_to(np.float32(0), (2, 3, 1, long))
    long_image = np.broadcast_to(np.uint8(0), (1, long, 3))
    changes = {
        "size": [(2, long), (long, 2), (2**62, 2**62)],
        "dsize": [(2, long)],
        "sizes": [(2, long)],
        "factors": [1e12, (1, 1e300), math.inf, math.nan, -1e20],
        "fx": [1e12],
        "scales": [[1, 1, 1, 1e12]],
        "x": [long_row],
        "X": [long_row],
        "image": [long_image],
        "images": [[long_image] * 2],
        "grid": [np.broadcast_to(np.float32(0), (2, 1, long, 2))],
        "map_xy": [np.broadcast_to(np.float32(0), (2, 1, long, 2))],
        "post_ops": [[jr.Eltwise("abs")] * 33, range(2**62)],
        "dims": [(2**40, 2**40, 2**40)],
    }
    for function, valid in entries.values():
        for name in valid.keys() & changes.keys():
            without_result = {
                key: None for key in ("out", "dst") if isinstance(valid.get(key), np.ndarray) and "x" in valid
            }
            yield from ((function, valid | without_result | {name: value}) for value in changes[name])
        if valid.get("dst").__class__ is jr.MemoryDesc:
            yield from ((function, valid | {name: jr.MemoryDesc(long_row.shape)}) for name in ("src", "dst"))


@pytest.mark.slow
@measures_memory
@in_child
def test_past_a_limit_the_refusal_is_quick_and_needs_no_memory():
    calls = list(past_the_limits())
    assert len(calls) > 50
    cap_memory(2 * 2**30)
    for function, arguments in calls:
        start = time.process_time()
        with pytest.raises(DOCUMENTED):
            function(**arguments)
        assert time.process_time() - start < 1
