"""The drop-in functions against their originals: wrapper and allocation included, on one thread."""

import argparse
import itertools
from functools import partial

import numpy as np

import jitresample as jr
from tests import reference

from .cases import agrees, aligned
from .problems import workloads
from .process import settle_heap
from .rivals.pillow import FILTERS
from .tables import Table, microseconds, times
from .timing import race

SECONDS = 0.1
SIZES = [((64, 64), (32, 32)), ((64, 64), (128, 128)), ((375, 500), (224, 224)), ((720, 1280), (1080, 1920))]
MODES = ("nearest", "bilinear", "bicubic")


def _image(size, dtype):
    return aligned(reference.random_array(np.random.default_rng(0), (*size, 3), dtype))


def _label(*words, src, dst):
    return " ".join([*words, f"{src[0]}x{src[1]}>{dst[0]}x{dst[1]}"])


def torch_calls():
    """Yields `(label, ours, original)`, like the next two."""
    import torch

    from jitresample.interop.torch import interpolate

    torch.set_num_threads(1)
    for (src, dst), mode, (dtype, layout) in itertools.product(SIZES, MODES, [("f32", "nchw"), ("u8", "nhwc")]):
        tensor = torch.from_numpy(_image(src, dtype))[None].permute(0, 3, 1, 2)
        tensor = tensor.contiguous() if layout == "nchw" else tensor
        calls = [
            partial(function, tensor, dst, mode=mode) for function in (interpolate, torch.nn.functional.interpolate)
        ]
        yield _label("torch", mode, dtype, layout, src=src, dst=dst), *calls


def opencv_calls():
    import cv2

    from jitresample.interop.opencv import resize

    cv2.setNumThreads(1)
    for (src, dst), mode, dtype in itertools.product(SIZES, ["NEAREST", "LINEAR", "CUBIC", "AREA"], ["f32", "u8"]):
        image, flag = _image(src, dtype), getattr(cv2, f"INTER_{mode}")
        calls = [partial(function, image, dst[::-1], interpolation=flag) for function in (resize, cv2.resize)]
        yield _label("opencv", mode.lower(), dtype, src=src, dst=dst), *calls


def pillow_calls():
    from PIL import Image

    from jitresample.interop.pillow import resize

    for problem in workloads():
        if problem.antialias and problem.dtype == "u8":
            image = Image.fromarray(_image(problem.src[2:], "u8"))
            arguments = problem.dst[::-1], Image.Resampling[FILTERS[problem.algorithm]]
            yield (
                f"pillow {problem.name}",
                partial(resize, image, *arguments),
                partial(image.resize, *arguments),
            )


FRONTS = {"torch": torch_calls, "opencv": opencv_calls, "pillow": pillow_calls}


def run(fronts=FRONTS, seconds=SECONDS):
    settle_heap()
    jr.set_num_threads(1)
    table = Table({"Call": "<46", "Ours, us": ">9", "Original, us": ">12", "Ratio": ">7"})
    for front in fronts:
        try:
            for label, ours, original in FRONTS[front]():
                assert agrees(np.asarray(ours()), np.asarray(original()), share=0.95), f"{label} differs"
                medians = race({"ours": ours, "original": original}, seconds)
                table.add(label, *map(microseconds, medians.values()), times(medians["original"] / medians["ours"]))
        except ImportError as error:
            table.add(f"{front} is missing: {error}", "-", "-", "-")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.interop", description=__doc__)
    parser.add_argument("--only", choices=FRONTS, action="append", help="may be repeated")
    parser.add_argument("--seconds", type=float, default=SECONDS, help=f"timing per call (default: {SECONDS})")
    arguments = parser.parse_args()
    run(arguments.only or FRONTS, arguments.seconds)
