import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import opencv
from tests.systems import ON_ARM

from .helpers import assert_close, noise, sizes

FLAGS = ["NEAREST", "NEAREST_EXACT", "LINEAR", "LINEAR_EXACT", "CUBIC", "AREA", "LANCZOS4"]


def test_dsize_is_width_first_and_one_channel_loses_its_axis():
    assert opencv.resize(np.zeros((4, 6, 1), np.uint8), (3, 8)).shape == (8, 3)
    assert opencv.resize(np.zeros((5, 7, 2), np.uint8), None, fx=0.5, fy=0.5).shape == (2, 4, 2)


def test_area_weighs_by_overlap():
    weights = opencv.resize(np.eye(5, dtype=np.float32), (3, 5), interpolation=opencv.INTER_AREA)[:, 1]
    assert weights == pytest.approx([0, 0.2, 0.6, 0.2, 0])


def test_dst_is_used_only_if_it_fits(rng):
    image = noise(rng, (9, 8, 3), np.uint8)
    expected, canvas = opencv.resize(image, (5, 4)), np.zeros((6, 7, 3), np.uint8)
    window = canvas[1:5, 1:6]
    assert opencv.resize(image, (5, 4), window) is window
    assert canvas.sum() == expected.sum()
    assert_close(window, expected)
    assert_close(opencv.resize(image, (5, 4), canvas), expected)
    assert_close(opencv.resize(image, (5, 4), image[:4, :5]), expected)


def test_any_array_and_any_sequence(rng):
    image = noise(rng, (12, 10, 3), np.uint16)
    for view in (image[::2, ::-1], image[..., ::-1], image.astype(">u2"), np.asfortranarray(image)):
        expected = opencv.resize(np.ascontiguousarray(view, np.uint16), (7, 5))
        for dsize in ((7, 5), [7, 5], np.array([7, 5]), (np.int32(7), np.array(5))):
            result = opencv.resize(view, dsize)
            assert result.flags.c_contiguous
            assert_close(result, expected, 1)


def test_none_stands_for_a_default(rng):
    image = noise(rng, (9, 8, 3), np.uint8)
    assert_close(opencv.resize(image, (5, 4), None, None, None, None), opencv.resize(image, (5, 4)))


@pytest.mark.parametrize("change", [{"dsize": (5.0, 4.0)}, {"dsize": [5.0, 4.0]}, {"interpolation": 1.0}])
def test_a_float_is_refused_even_after_the_integer_that_it_equals(change):
    arguments = {"src": np.zeros((9, 8), np.uint8), "dsize": (5, 4), "interpolation": 1}
    opencv.resize(**arguments)
    with pytest.raises(jr.InvalidArgument, match=next(iter(change))):
        opencv.resize(**arguments | change)


def test_a_repeated_call_sees_the_environment(monkeypatch):
    image = np.zeros((4, 4), np.uint8)
    opencv.resize(image, (2, 2))
    monkeypatch.setenv("JITRESAMPLE_ISA", "z80")
    with pytest.raises(jr.InvalidArgument, match="JITRESAMPLE_ISA"):
        opencv.resize(image, (2, 2))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"dsize": None}, jr.InvalidArgument, "fx and fy"),
        ({"dsize": None, "fx": 1e12, "fy": 1}, jr.InvalidArgument, "fx and fy"),
        ({"dsize": None, "fx": np.nan, "fy": 1}, jr.InvalidArgument, "fx"),
        ({"dsize": (3.5, 3)}, jr.InvalidArgument, "dsize"),
        ({"dsize": (-1, 3)}, jr.InvalidArgument, "fx and fy"),
        ({"dsize": 3}, jr.InvalidArgument, "dsize"),
        ({"dsize": (2**40, 3)}, jr.InvalidArgument, "dsize"),
        ({"interpolation": 7}, jr.InvalidArgument, "interpolation"),
        ({"dst": opencv.INTER_CUBIC}, jr.InvalidArgument, "keyword"),
        ({"src": None}, jr.InvalidArgument, "src"),
        ({"src": np.zeros((0, 4), np.uint8)}, jr.InvalidArgument, "src"),
        ({"src": np.zeros((4, 4), object)}, jr.InvalidArgument, "dtype"),
        ({"src": np.zeros((4, 4), np.int64)}, jr.Unsupported, "int64"),
    ],
)
def test_resize_errors(arguments, error, words):
    with pytest.raises(error, match=words):
        opencv.resize(**{"src": np.zeros((4, 4), np.uint8), "dsize": (3, 3), **arguments})


@pytest.mark.rivals
def test_constants(cv2):
    names = [name for name in opencv.__all__ if name.isupper()]
    assert len(names) > 20
    assert {name: getattr(opencv, name) for name in names} == {name: getattr(cv2, name) for name in names}


@pytest.mark.rivals
@pytest.mark.parametrize("by_factors", [False, True])
@pytest.mark.parametrize("name", FLAGS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("u1", 1), ("u2", 1), ("f4", 2e-5), ("f8", 2e-5)])
def test_resize(cv2, rng, dtype, tolerance, name, by_factors):
    tolerance += ON_ARM and (dtype, name) == ("u1", "LINEAR")  # where OpenCV has a coarser kernel
    for _ in range(6 if dtype == "u1" else 2):
        image = noise(rng, (*sizes(rng, 2), rng.choice([1, 3])), dtype)
        options = {"dsize": sizes(rng, 2), "interpolation": getattr(cv2, f"INTER_{name}")}
        if by_factors:
            image = np.tile(image, (4, 4, 1))[:50, :51]
            fx, fy = rng.choice([0.25, 1 / 3, 0.5, 0.77, 1, 1.3, 2], 2)
            options.update(dsize=None, fx=fx, fy=fy)
        ours, theirs = opencv.resize(image, **options), cv2.resize(image, **options)
        assert_close(ours, theirs, tolerance * ("NEAREST" not in name), (image.shape, options))


@pytest.mark.rivals
@pytest.mark.parametrize("flag", [opencv.INTER_NEAREST, opencv.INTER_NEAREST_EXACT])
def test_nearest_picks_the_same_pixels(cv2, flag):
    for old in range(1, 49):
        row = np.arange(old, dtype=np.uint8)[None]
        for new in range(1, 49):
            results = [library.resize(row, (new, 1), interpolation=flag) for library in (opencv, cv2)]
            assert_close(*results, note=(old, new))


@pytest.mark.rivals
@pytest.mark.parametrize("dsize", [(-1, -1), (-1, 5), [5, -2], (0, 2**30)])
def test_a_dsize_with_a_side_below_one_is_empty(cv2, rng, dsize):
    image = noise(rng, (8, 6), np.uint8)
    assert_close(opencv.resize(image, dsize, fx=0.5, fy=0.5), cv2.resize(image, dsize, fx=0.5, fy=0.5), 1)
    for name, matrix in [("warpAffine", np.eye(3)[:2]), ("warpPerspective", np.eye(3))]:
        assert_close(getattr(opencv, name)(image, matrix, dsize), getattr(cv2, name)(image, matrix, dsize))
