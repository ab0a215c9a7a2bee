import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import opencv
from tests.systems import rival_differs_on_arm

from .helpers import assert_close, noise

BORDERS = ["CONSTANT", "REPLICATE", "REFLECT", "WRAP", "REFLECT_101"]
# OpenCV 5 keeps exact positions for these; for other types it rounds them to 1/32 pixel.
IMAGES = [("u1", (3,), 1), ("f4", (), 1e-4)]
SHIFT = np.float32([[1, 0, 2], [0, 1, 1]])


@pytest.mark.rivals
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", ["NEAREST", "LINEAR", "CUBIC"])
def test_against_opencv(cv2, rng, name, border):
    flag = getattr(cv2, f"INTER_{name}")
    options = {"borderMode": getattr(cv2, f"BORDER_{border}"), "borderValue": (9, 300, 70.6)}
    for dtype, channels, tolerance in IMAGES:
        image = noise(rng, (23, 31, *channels), dtype)
        if dtype == "f4":
            options["borderValue"] = 0.5
        # More than a whole image outside, OpenCV's cubic stops following its border rule.
        points = rng.uniform(-15, 42, (19, 27, 2)).astype(np.float32)
        matrix = np.eye(3) + rng.uniform(-1, 1, (3, 3)) * [[0.3, 0.3, 6], [0.3, 0.3, 6], [0.003, 0.003, 0]]
        flags = flag | cv2.WARP_INVERSE_MAP * int(rng.integers(2))
        for function, arguments in [
            ("remap", (points, None, flag)),
            ("warpAffine", (matrix[:2], (27, 19), None, flags)),
            ("warpPerspective", (matrix, (27, 19), None, flags)),
        ]:
            results = [getattr(library, function)(image, *arguments, **options) for library in (opencv, cv2)]
            assert_close(*results, tolerance * (name != "NEAREST"), (function, dtype))


@pytest.mark.rivals
@pytest.mark.parametrize("flag", [opencv.INTER_NEAREST, opencv.INTER_LINEAR])
def test_every_form_of_map(cv2, rng, flag):
    image = noise(rng, (23, 31, 3), "u1")
    x, y = rng.uniform(-3, 33, (2, 19, 27)).astype(np.float32)
    fixed = cv2.convertMaps(x, y, cv2.CV_16SC2)
    forms = [(x, y, flag), (*fixed, flag), (fixed[0], None, 0), (x / 9, y / 9, flag | cv2.WARP_RELATIVE_MAP)]
    for index, arguments in enumerate(forms):
        assert_close(opencv.remap(image, *arguments), cv2.remap(image, *arguments), flag, index)


@pytest.mark.rivals
@pytest.mark.parametrize("matrix", [[[2, 0, 0], [0, 2, 0]], [[1, 0, 19.5], [0, -1, 9.5]], [[0, 4, 1], [2, 0, 5]]])
@pytest.mark.parametrize("border", BORDERS)
@rival_differs_on_arm
def test_nearest_ties(cv2, rng, border, matrix):
    image = noise(rng, (23, 31, 3), "u1")
    for function, rows in [("warpAffine", matrix), ("warpPerspective", [*matrix, [0, 0, 1]])]:
        arguments = (
            image,
            np.float64(rows),
            (50, 40),
            None,
            cv2.INTER_NEAREST,
            getattr(cv2, f"BORDER_{border}"),
        )
        assert_close(*[getattr(library, function)(*arguments) for library in (opencv, cv2)], note=function)


@pytest.mark.rivals
def test_a_singular_matrix(cv2, rng):
    image, matrix = noise(rng, (5, 6), "u1"), np.float32([[1, 2, 3], [2, 4, 5]])
    assert_close(opencv.warpAffine(image, matrix, (4, 4)), cv2.warpAffine(image, matrix, (4, 4)))


@pytest.mark.rivals
def test_none_stands_for_a_default(cv2, rng):
    image, points = noise(rng, (9, 8, 3), "u1"), rng.uniform(-3, 12, (5, 6, 2)).astype(np.float32)
    for name, arguments in [("remap", (points, None)), ("warpAffine", (SHIFT * 0.9, (6, 5)))]:
        ours, theirs = (getattr(module, name)(image, *arguments, None, None, None, None) for module in (opencv, cv2))
        assert_close(ours, theirs, 1, name)


def test_a_shift_in_place(rng):
    image = noise(rng, (6, 7, 3), "u1")
    expected = np.empty_like(image)
    expected[...] = 255, 0, 0
    expected[1:, 2:] = image[:-1, :-2]
    assert opencv.warpAffine(image, SHIFT, None, image, borderValue=255) is image
    assert_close(image, expected)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"flags": opencv.INTER_LANCZOS4}, jr.Unsupported, "INTER_LANCZOS4"),
        ({"borderMode": opencv.BORDER_TRANSPARENT}, jr.Unsupported, "BORDER_TRANSPARENT"),
        ({"flags": 7}, jr.InvalidArgument, "flags"),
        ({"borderMode": 9}, jr.InvalidArgument, "borderMode"),
        ({"borderValue": (1,) * 5}, jr.InvalidArgument, "borderValue"),
        ({"borderValue": "red"}, jr.InvalidArgument, "borderValue"),
        ({"M": np.eye(3)}, jr.InvalidArgument, "2x3"),
        ({"M": "rotate"}, jr.InvalidArgument, "2x3"),
    ],
)
def test_warp_errors(options, error, words):
    with pytest.raises(error, match=words):
        opencv.warpAffine(**{"src": np.zeros((4, 4), np.uint8), "M": SHIFT, "dsize": (3, 3), **options})


def test_map_errors():
    plane = np.zeros((3, 3), np.float32)
    for maps in [(plane, None), (plane, plane[:2]), (plane.astype(int), plane), (plane[:0], plane[:0])]:
        with pytest.raises(jr.InvalidArgument, match="map1"):
            opencv.remap(plane, *maps, opencv.INTER_LINEAR)
