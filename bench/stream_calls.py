"""The streams of new shapes. Each draws one call, and returns ours and the rival's. Both allocate their result."""

import math
from functools import cache, partial

import numpy as np

import jitresample as jr
from tests import reference

from .cases import MEAN, STD

_MOST_BYTES = 4_000_000
_NORMALISED = {"mean": (MEAN / 255).tolist(), "std": (STD / 255).tolist()}
_GAINS_AND_SHIFTS = list(zip((1 / STD).tolist(), (-MEAN / STD).tolist(), strict=True))


@cache
def _noise(dtype):
    return reference.random_array(np.random.default_rng(0), _MOST_BYTES // reference.DTYPES[dtype].itemsize, dtype)


@cache
def one_threaded_cv2():
    import cv2

    cv2.setNumThreads(1)
    return cv2


@cache
def _torch():
    import torch

    torch.set_num_threads(1)
    return torch


def sides(rng, low, high, count=2):
    return tuple(rng.integers(low, high, count, endpoint=True).tolist())


def dense(*shape, dtype="u8"):
    return _noise(dtype)[: math.prod(shape)].reshape(shape)


def crop(rng):
    """A view of a photograph."""
    (top, left), (height, width) = sides(rng, 0, 80), sides(rng, 60, 520)
    return dense(600, 800, 3)[top : top + height, left : left + width]


def opencv_crops(rng):
    """`interop.opencv.resize`, u8 RGB views, 60-520 to 224"""
    from jitresample.interop.opencv import resize

    view = crop(rng)
    return [partial(function, view, (224, 224)) for function in (resize, one_threaded_cv2().resize)]


def photographs(rng):
    """`resize`, u8 RGB, 300-1000 to 200-700"""
    image, size = dense(*sides(rng, 300, 1000), 3), sides(rng, 200, 700)
    return partial(jr.resize, image, size, layout="hwc"), partial(one_threaded_cv2().resize, image, size[::-1])


def masks(rng):
    """`resize`, u8 masks, nearest, 100-300 to 300-900"""
    mask, size, cv2 = dense(*sides(rng, 100, 300)), sides(rng, 300, 900), one_threaded_cv2()
    rival = partial(cv2.resize, mask, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return partial(jr.resize, mask, size, "nearest"), rival


def antialiased(rng):
    """`resize`, u8 RGB, antialiased, 150-800 to 256"""
    image, torch = dense(1, *sides(rng, 150, 800), 3), _torch()
    tensor = torch.from_numpy(image).permute(0, 3, 1, 2)
    resize = partial(torch.nn.functional.interpolate, tensor, (256, 256), mode="bilinear", antialias=True)
    return partial(jr.resize, image[0], (256, 256), layout="hwc", antialias=True), resize


def pillow(rng):
    """`interop.pillow.resize`, RGB, bicubic, 200-700 to 224"""
    from PIL import Image

    from jitresample.interop.pillow import resize

    image = Image.fromarray(dense(*sides(rng, 200, 700), 3))
    return [partial(function, image, (224, 224), Image.BICUBIC) for function in (resize, Image.Image.resize)]


def normalising(view):
    return partial(jr.preprocess, [view], (224, 224), antialias=False, **_NORMALISED)


def normalised(view):
    return normalising(view)()


def normalised_by_opencv(view):
    cv2, out = one_threaded_cv2(), np.empty((1, 3, 224, 224), np.float32)
    planes = cv2.split(cv2.resize(view, (224, 224)))
    for plane, result, (gain, shift) in zip(planes, out[0], _GAINS_AND_SHIFTS, strict=True):
        cv2.addWeighted(plane, gain, plane, 0, shift, result, cv2.CV_32F)
    return out


def normalised_by_numpy(view):
    planes = one_threaded_cv2().resize(view, (224, 224)).transpose(2, 0, 1).astype(np.float32, "C")
    planes -= MEAN[:, None, None]
    planes /= STD[:, None, None]
    return planes[None]


def preprocess(rng):
    """`preprocess` of one crop, 60-520 to 224"""
    view, _ = crop(rng), one_threaded_cv2()
    return normalising(view), partial(normalised_by_opencv, view)


def features(rng):
    """`interop.torch.interpolate`, 32 f32 channels, 12-50 to 30-100"""
    from jitresample.interop.torch import interpolate

    torch = _torch()
    tensor, size = torch.from_numpy(dense(1, 32, *sides(rng, 12, 50), dtype="f32")), sides(rng, 30, 100)
    functions = interpolate, torch.nn.functional.interpolate
    return [partial(function, tensor, size, mode="bilinear") for function in functions]


def warps(rng):
    """`interop.opencv.warpAffine`, u8 RGB, a new matrix, 150-500 to 112"""
    from jitresample.interop.opencv import warpAffine

    (height, width), cv2 = sides(rng, 150, 500), one_threaded_cv2()
    # As in aligning a face: the middle of the image, turned a little, fills the result.
    centre, scale = np.array([width, height]) / 2, 112 / (min(height, width) * rng.uniform(0.5, 0.9))
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(-30, 30), scale)
    matrix[:, 2] += 56 - centre
    return [partial(function, dense(height, width, 3), matrix, (112, 112)) for function in (warpAffine, cv2.warpAffine)]


def volumes(rng):
    """`resize`, f32 volumes, 20-100 to 48"""
    volume, size, torch = dense(*sides(rng, 20, 100, 3), dtype="f32"), (48, 48, 48), _torch()
    rival = partial(torch.nn.functional.interpolate, torch.from_numpy(volume)[None, None], size, mode="trilinear")
    return partial(jr.resize, volume, size), rival


_RIVALS = {
    opencv_crops: "OpenCV",
    photographs: "OpenCV",
    masks: "OpenCV",
    antialiased: "PyTorch",
    pillow: "Pillow",
    preprocess: "OpenCV",
    features: "PyTorch",
    warps: "OpenCV",
    volumes: "PyTorch",
}
#: By name, the function that draws a call, and the rival.
STREAMS = {draw.__name__: (draw, rival) for draw, rival in _RIVALS.items()}
