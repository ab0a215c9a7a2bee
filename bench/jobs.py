"""Whole jobs that feed a model, on one thread. Each result is checked against the rival's.

Boxes and faces are new in each call. OpenCV cuts or warps each, and `blobFromImages` makes the batch.
"""

from itertools import cycle

import cv2
import numpy as np
import torch

import jitresample as jr

from .process import run_fresh, settle_heap
from .tables import Table, microseconds, times
from .timing import race

SECONDS, FRAMES, OBJECTS = 0.6, 300, 40
MEAN, STD = (0.485, 0.456, 0.406), 0.226
OURS = {"mean": MEAN, "std": STD, "antialias": False}


def picture(height, width):
    """Smooth, so that the rules of two libraries for edges and for chroma matter little."""
    coarse = np.random.default_rng(0).integers(0, 256, (height // 60, width // 60, 3), np.uint8)
    return cv2.resize(coarse, (width, height))


def blob(images, size, swap=False):
    return cv2.dnn.blobFromImages(images, 1 / (255 * STD), size[::-1], [255 * each for each in MEAN], swap)


def boxes(rng):
    """40 boxes of a 1080p BGR frame to 128x64"""
    frame, size = picture(1080, 1920), (128, 64)
    inputs = rng.uniform((2, 2, 80, 40), (700, 1700, 360, 180), (FRAMES, OBJECTS, 4)).astype(np.float32)

    def rival(boxes):
        edges = np.rint(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])).astype(int).tolist()
        return blob([frame[top:bottom, left:right] for top, left, bottom, right in edges], size, True)

    return inputs, lambda boxes: jr.crops(frame, size, boxes=boxes, reverse_channels=True, **OURS), rival


def faces(rng):
    """40 aligned faces of a 1080p BGR frame to 112x112"""
    frame, size, flags = picture(1080, 1920), (112, 112), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    angle, zoom, x, y = rng.uniform((-0.5, 0.6, 150, 150), (0.5, 2, 1600, 750), (FRAMES, OBJECTS, 4)).transpose(2, 0, 1)
    cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
    inputs = np.stack([cos, -sin, x, sin, cos, y], axis=-1).reshape(FRAMES, OBJECTS, 2, 3)
    return (
        inputs,
        lambda matrices: jr.crops(frame, size, matrices=matrices, reverse_channels=True, **OURS),
        lambda matrices: blob([cv2.warpAffine(frame, each, size, flags=flags) for each in matrices], size, True),
    )


def _video(size):
    return (
        [cv2.cvtColor(picture(720, 1280), cv2.COLOR_RGB2YUV_I420)],
        lambda data: jr.preprocess([jr.Yuv(data, "i420")], size, **OURS),
        lambda data: blob([cv2.cvtColor(data, cv2.COLOR_YUV2RGB_I420)], size),
    )


def video_for_a_classifier(_):
    """A 720p I420 frame to 224x224"""
    return _video((224, 224))


def video_for_a_detector(_):
    """A 720p I420 frame to 640x640"""
    return _video((640, 640))


def patches(_):
    """8 images to 224x224 in patches of 14"""
    return (
        [[picture(375 + 8 * each, 500) for each in range(8)]],
        lambda images: jr.preprocess(images, 224, patches=14, **OURS),
        lambda images: torch.nn.functional.unfold(
            torch.from_numpy(jr.preprocess(images, 224, **OURS)), 14, stride=14
        ).transpose(1, 2),
    )


#: The rival of each, and the ratio to reach.
JOBS = {
    boxes: ("OpenCV", 2),
    faces: ("OpenCV", 1.5),
    video_for_a_classifier: ("OpenCV", 2),
    video_for_a_detector: ("OpenCV", 2),
    patches: ("preprocess, unfold", 1),
}


def measure(name):
    """Our seconds, and the rival's."""
    for library in (jr.set_num_threads, cv2.setNumThreads, torch.set_num_threads):
        library(1)
    inputs, ours, rival = globals()[name](np.random.default_rng(0))
    for each in inputs[:3]:
        levels = np.abs(ours(each) - np.asarray(rival(each))) * (255 * STD)
        # OpenCV can only cut at whole pixels.
        assert levels.max() <= (6 if name == "boxes" else 3), f"{name} differs by {levels.max()} levels"
    settle_heap()
    mine, its = cycle(inputs), cycle(inputs)
    seconds = race({"ours": lambda: ours(next(mine)), "rival": lambda: rival(next(its))}, SECONDS)
    return seconds["ours"], seconds["rival"]


def run():
    table = Table({"Job": "<50", "Rival": "<18", "Ours, us": ">8", "Its us": ">7", "Ratio": ">6", "Goal": ">6"})
    for job, (rival, goal) in JOBS.items():
        ours, theirs = run_fresh(measure, job.__name__)
        table.add(job.__doc__, rival, microseconds(ours), microseconds(theirs), times(theirs / ours), times(goal))
    return table


if __name__ == "__main__":
    run()
