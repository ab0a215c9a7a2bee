"""The front against `scipy.ndimage`. `python -m tests.interop.test_scipy_rivals COUNT [FIRST]` runs more seeds."""

import inspect
import itertools
import sys
import warnings
from importlib.metadata import version

import numpy as np
import pytest
from numpy.lib import NumpyVersion

from jitresample.interop import scipy as front
from jitresample.interop.scipy.degrees import cosine_and_sine
from jitresample.model.prefilter import poles
from tests.systems import rival_differs_on_arm

from .helpers import assert_close, noise

pytestmark = pytest.mark.rivals

MODES = ["constant", "grid-constant", "nearest", "reflect", "grid-mirror", "mirror", "wrap", "grid-wrap"]
DTYPES = ["f4", "f4", "f4", "f8", "f8", "u1", "u1", "i2", "u2", "i1", "i4", "u4", "i8", "u8", "?", "c8", "c16"]
FUNCTIONS = ["zoom", "shift", "rotate", "affine_transform", "map_coordinates", "spline_filter", "spline_filter1d"]


@pytest.fixture
def ndimage():
    return pytest.importorskip("scipy.ndimage")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def samples(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        return (rng.random(shape) + 1j * rng.random(shape)).astype(dtype)
    if dtype.itemsize == 8 and dtype.kind != "f":
        return noise(rng, shape, f"{dtype.kind}4").astype(dtype)
    return rng.random(shape) < 0.7 if dtype.kind == "b" else noise(rng, shape, dtype)


def numbers(rng, shape, low, high):
    """Half the time they are simple fractions, which make ties."""
    values, step = rng.uniform(low, high, shape), pick(rng, [0, 0, 0, 1, 0.5, 0.1])
    return np.round(values / step) * step if step else values


def draw_affine(rng, shape, moved):
    rank, kind = len(shape), pick(rng, ["full", "full", "homogeneous", "diagonal", "vector", "other rank"])
    matrix, offset = np.eye(rank), np.where(moved, numbers(rng, rank, -4, 4), 0)
    sizes = tuple(np.where(moved, rng.integers(1, 30, rank), shape).tolist())
    if kind in ("diagonal", "vector"):
        scales = numbers(rng, rank, -1, 2.5)
        scales = np.where(moved & (scales != 0), scales, 1)
        return {"matrix": np.diag(scales) if kind == "diagonal" else scales, "offset": offset, "output_shape": sizes}
    if kind == "other rank" and moved.all():
        sizes = tuple(rng.integers(1, 9, pick(rng, [each for each in (1, 2, 3, 4) if each != rank + 1])).tolist())
        return {"matrix": numbers(rng, (rank, len(sizes)), -1, 2), "offset": offset, "output_shape": sizes}
    matrix += np.outer(moved, moved) * numbers(rng, (rank, rank), -0.7, 0.7)
    if kind == "homogeneous":
        return {"matrix": np.vstack([np.c_[matrix, offset], [0] * rank + [1]])[: rank + rng.integers(2)]}
    return {"matrix": matrix, "offset": offset, "output_shape": sizes}


def draw(kinds, rng):
    """A function's name, its input and its other arguments. `kinds` draws what selects a kernel."""
    name, dtype = pick(kinds, FUNCTIONS[:5] * 3 + FUNCTIONS[5:]), np.dtype(pick(kinds, DTYPES))
    rank, others = pick(kinds, [1, 2, 2, 2, 3, 3]), pick(kinds, [0, 0, 0, 1, 1, 2, 3])
    rank, others = {"rotate": (2, others), "map_coordinates": (rank, 0)}.get(name, (rank, others))
    moved = kinds.permutation([True] * rank + [False] * others)
    longest = pick(rng, [4, 12, [300, 60, 24][rank - 1]])
    shape = np.where(moved, rng.integers(1, longest + 1, len(moved)), kinds.integers(1, 5, len(moved)))
    x = samples(rng, shape, dtype)
    x = pick(kinds, [x, x, x, np.asfortranarray(x), np.flip(x), np.repeat(x, 2, -1)[..., ::2]])
    arguments = {"order": int(kinds.integers(2 * (name == "spline_filter"), 6)), "mode": pick(kinds, MODES)}
    if name.startswith("spline_filter"):
        axis = {"axis": int(rng.integers(-x.ndim, x.ndim))} if name.endswith("1d") else {}
        return (
            name,
            x,
            arguments | axis | {"output": np.dtype("c16" if dtype.kind == "c" else pick(kinds, ["f4", "f8"]))},
        )
    arguments["prefilter"] = bool(kinds.random() < 0.8)
    arguments["cval"] = pick(rng, [0.0, samples(rng, 1, dtype)[0].item()])
    if dtype.kind == "b" or (dtype.kind != "c" and kinds.random() < 0.3):
        arguments["output"] = np.dtype(pick(kinds, ["f4", "f8", "u1", "i2", "i8"]))
    if name == "zoom":
        factors = np.where(moved, numbers(rng, len(moved), 0.3, 2.6), 1)
        # SciPy forgets `grid_mode` for complex input.
        return name, x, arguments | {"zoom": factors.tolist(), "grid_mode": bool(rng.integers(2)) and dtype.kind != "c"}
    if name == "shift":
        reach = pick(rng, [2, 8, 70])
        return name, x, arguments | {"shift": np.where(moved, numbers(rng, len(moved), -reach, reach), 0)}
    if name == "rotate":
        angle = pick(rng, [int(rng.integers(-400, 400)), 15 * int(rng.integers(-24, 24))])
        plane = tuple(rng.permutation(np.flatnonzero(moved)).tolist())
        return name, x, arguments | {"angle": angle, "axes": plane, "reshape": bool(rng.integers(2))}
    if name == "affine_transform":
        return name, x, arguments | draw_affine(rng, x.shape, moved)
    sizes, reach = rng.integers(1, 12, pick(kinds, [1, 2, 3, 4])), pick(rng, [0, 2, 40])
    points = np.array([numbers(rng, sizes, -reach, size - 1 + reach) for size in shape])
    return name, x, arguments | {"coordinates": points.astype(pick(kinds, ["f8", "f8", "f4", "i8"]))}


def error_of_old_scipy(name, x, arguments):
    """Before 1.18, its prefilter starts a reflected axis of n samples off by about z^(2n)."""
    reflected = ["reflect", "grid-mirror", *["nearest"] * name.startswith("spline_filter")]
    order, prefilters = arguments["order"], arguments.get("prefilter", True)
    if NumpyVersion(version("scipy")) >= "1.18.0" or order < 2 or not prefilters:
        return 0
    return sum(poles(order)[0] ** (2 * size) for size in x.shape if size > 1 and arguments.get("mode") in reflected)


def assert_same(ndimage, name, x, arguments, note=""):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "It is recommended")
        ours, theirs = (getattr(module, name)(x, **arguments) for module in (front, ndimage))
    assert ours.flags.c_contiguous
    note = f"{note} {name} of {x.dtype} {x.shape} with {arguments}"
    if ours.dtype.kind == "c":
        assert ours.dtype == theirs.dtype, note
        ours, theirs = (each.view(each.real.dtype) for each in (ours, theirs))
    scale = max(np.abs(each.astype(complex)).max(initial=0) for each in (x, theirs, np.array(arguments.get("cval", 0))))
    if arguments["order"] == 0 and ours.dtype == x.dtype:
        tolerance = 0
    else:
        tolerance = scale * (1e-10 if ours.itemsize == 8 else 1e-5) if ours.dtype.kind == "f" else 1
    assert_close(ours, theirs, tolerance + scale * error_of_old_scipy(name, x, arguments), note)


def check(ndimage, seed, repeats=4):
    for repeat in range(repeats):
        problem = draw(np.random.default_rng(seed), np.random.default_rng([seed, repeat]))
        assert_same(ndimage, *problem, f"seed {seed}, repeat {repeat}:")


@pytest.mark.parametrize("seed", range(24))
def test_random_arguments(ndimage, seed):
    check(ndimage, seed)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_every_order_and_mode_far_outside_short_axes(ndimage, rng, order, mode):
    for size in (1, 2, 3, 4, 9):
        line = {"matrix": [0.25], "offset": -20, "output_shape": (180,)}
        assert_same(ndimage, "affine_transform", rng.random(size), line | {"order": order, "mode": mode, "cval": 0.7})


@pytest.mark.parametrize("order", [3, 4, 5])
@pytest.mark.parametrize("dtype", ["f4", "u2"])
def test_a_checkerboard_has_the_largest_coefficients(ndimage, dtype, order):
    x = (np.indices((12, 13, 14)).sum(0) % 2 * 65535).astype(dtype)
    for each in (x, x[0]):
        assert_same(ndimage, "zoom", each, {"zoom": 1.7, "order": order})


def test_a_last_position_that_rounds_past_the_edge_is_fill(ndimage):
    size, new = next(
        pair for pair in itertools.permutations(range(1, 60), 2) if pair[1] * (pair[0] / pair[1]) > pair[0]
    )
    x, arguments = np.ones(size + 1), {"zoom": (new + 1) / (size + 1), "order": 1}
    assert front.zoom(x, **arguments)[-1] == 0
    assert_same(ndimage, "zoom", x, arguments)


@pytest.mark.parametrize("mode", ["reflect", "grid-wrap"])
def test_short_axes_that_stay_beside_three_that_move(ndimage, rng, mode):
    """The last position lies on the last sample, whose next tap wraps."""
    x = rng.random((4, 2, 5, 6, 3))
    for order in (1, 3):
        assert_same(ndimage, "zoom", x, {"zoom": (0.5, 1, 2, 1.5, 1), "order": order, "mode": mode})


@pytest.mark.parametrize("kind", [np.float32, np.float16, np.int16, lambda value: np.array(value, np.float32)])
def test_the_type_of_an_angle_or_a_shift_rounds_as_in_scipy(ndimage, rng, kind):
    x = rng.random((41, 37))
    if kind(0).itemsize == 4:  # SciPy's releases disagree on the narrower types
        assert_same(ndimage, "rotate", x, {"angle": kind(31.7), "order": 1})
    assert_same(ndimage, "shift", x, {"shift": kind(3.3), "order": 1})


@rival_differs_on_arm
def test_whole_degrees_have_scipys_bits():
    special = pytest.importorskip("scipy.special")
    for angle in range(-720, 721):
        assert cosine_and_sine(angle) == (special.cosdg(angle), special.sindg(angle))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures(ndimage, name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters.values() for module in (front, ndimage))
    assert [(each.name, each.kind, each.default) for each in ours] == [
        (each.name, each.kind, each.default) for each in theirs
    ]


if __name__ == "__main__":
    from scipy import ndimage as rival

    count, first = (*map(int, sys.argv[1:]), 0)[:2]
    for seed in range(first, first + count):
        try:
            check(rival, seed)
        except Exception as error:
            print(seed, type(error).__name__, " ".join(str(error).split())[:400], flush=True)
